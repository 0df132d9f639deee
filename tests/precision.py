"""Making the backbone compute in a given type, on any processor."""

import torch

from napari_endoscc.features.device import compute_dtype


def force_dtype(monkeypatch, dtype):
    if dtype == torch.bfloat16 and compute_dtype(torch.device("cpu")) != dtype:
        # Only plain convolutions can emulate it.
        monkeypatch.setattr("napari_endoscc.features.backbone.can_fuse", lambda _: False)
    monkeypatch.setattr("napari_endoscc.features.backbone.compute_dtype", lambda _: dtype)

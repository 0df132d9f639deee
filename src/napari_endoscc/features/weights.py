"""Pretrained weights: from the user's folder or the cache, else fetched once from the hub."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_endoscc.errors import EndosccError
from napari_endoscc.progress import Progress

if TYPE_CHECKING:
    import torch

FOLDER_VARIABLE = "ENDOSCC_WEIGHTS"
_HUB_FILE = "model.safetensors"


def load_weights(name: str, progress: Progress) -> "dict[str, torch.Tensor]":
    """The state dict of a timm model such as "inception_v3.tv_in1k"."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    path = find_weights(name, progress)
    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise EndosccError(
            f"{path} is not a complete weights file ({error}). Delete it and fetch it again."
        ) from error


def find_weights(name: str, progress: Progress) -> Path:
    """With `ENDOSCC_WEIGHTS` set, only that folder is looked at and the network is never used."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder) / f"{name}.safetensors"
        if not path.is_file():
            raise EndosccError(f"{path} is missing. {_how_to_supply(name)}")
        return path

    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(f"timm/{name}", _HUB_FILE)
    return Path(cached) if isinstance(cached, str) else _download(name, progress)


def _download(name: str, progress: Progress) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.errors import HTTPError
    from tqdm import tqdm

    stage = f"Downloading {name} (MB)"

    class Bar(tqdm):
        def __init__(self, **settings: Any) -> None:
            super().__init__(**settings | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            progress.report(stage, round(self.n / 1e6), round((self.total or 0) / 1e6))

    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    progress.report(stage)
    try:
        # Ask once first: offline, the download itself would retry for minutes.
        hub.get_hf_file_metadata(hub.hf_hub_url(f"timm/{name}", _HUB_FILE), token=False)
        return Path(hub.hf_hub_download(f"timm/{name}", _HUB_FILE, token=False, tqdm_class=Bar))
    except (OSError, HTTPError) as error:
        raise EndosccError(
            f"The pretrained weights {name} are not on this computer and could not be "
            f"downloaded ({type(error).__name__}). {_how_to_supply(name)}"
        ) from error


def _how_to_supply(name: str) -> str:
    return (
        f"To work offline, download https://huggingface.co/timm/{name}/resolve/main/{_HUB_FILE} "
        f"on another computer, save it as {name}.safetensors in a folder, and set the "
        f"environment variable {FOLDER_VARIABLE} to that folder."
    )

import numpy as np
import pytest
import torch

from napari_endoscc.errors import EndosccError
from napari_endoscc.features.device import choose_device, compute_dtype, to_device


def pretend(monkeypatch, cuda, mps):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_takes_the_best_device_present(monkeypatch, cuda, mps, expected):
    pretend(monkeypatch, cuda, mps)
    assert choose_device("auto").type == expected
    assert choose_device("cpu").type == "cpu"


def test_an_absent_device_gets_a_plain_message(monkeypatch):
    pretend(monkeypatch, cuda=False, mps=True)
    with pytest.raises(EndosccError, match=r"no cuda device.*Choose mps or cpu"):
        choose_device("cuda")


def test_bf16_is_used_only_where_it_is_native_and_allowed(monkeypatch):
    cuda = torch.device("cuda")
    monkeypatch.delenv("ENDOSCC_BF16", raising=False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    assert compute_dtype(torch.device("cpu")) == torch.float32
    assert compute_dtype(cuda) == torch.bfloat16
    monkeypatch.setenv("ENDOSCC_BF16", "0")
    assert compute_dtype(cuda) == torch.float32


def test_float64_is_cast_before_it_is_moved(monkeypatch):
    moved = []
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device: moved.append(tensor.dtype))
    to_device(np.ones(3, dtype=np.float64)[::-1], torch.device("mps"))
    assert moved == [torch.float32]

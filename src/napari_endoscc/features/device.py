"""Where networks run, and at what precision. Importing this module imports torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from napari_endoscc.errors import EndosccError


def choose_device(name: str = "auto") -> torch.device:
    """The named device. "auto" takes the first of CUDA, MPS and the CPU that is there."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [kind for kind, found in present.items() if found]
    if name == "auto":
        return torch.device(usable[0])
    if name not in usable:
        raise EndosccError(
            f"PyTorch finds no {name} device on this computer. Choose {' or '.join(usable)}."
        )
    return torch.device(name)


def compute_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it, since emulating it is slower than float32."""
    if os.environ.get("ENDOSCC_BF16") == "0":
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        native = (
            torch.backends.cpu.get_cpu_capability() == "AVX512"
            and torch.cpu._is_avx512_bf16_supported()
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )
    else:
        native = False
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context in which float32 networks compute in `compute_dtype`."""
    return torch.autocast(
        device.type, torch.bfloat16, enabled=compute_dtype(device) == torch.bfloat16
    )


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Send an array. Floats become float32 first: Apple's GPUs refuse float64 on arrival."""
    dtype = np.float32 if array.dtype.kind == "f" else array.dtype
    return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(device)


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS and some CUDA libraries raise a plain RuntimeError for it."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


@contextmanager
def memory_explained(device: torch.device) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise EndosccError(
            f"The {device.type} device is out of memory. Close other programs that use it, "
            "or choose the cpu device."
        ) from error

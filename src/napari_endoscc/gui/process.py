"""Settings of the whole process that working beside napari calls for."""

import ctypes
import sys


def prepare_process() -> None:
    _keep_triton_out()


def _keep_triton_out() -> None:
    """PyTorch's optimisers import Triton, whose own LLVM crashes beside the one in Mesa's OpenGL.

    We compile nothing with it, and PyTorch copes with its absence.
    """
    if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]

"""Settings of the whole process that keep the window alive and responsive while workers run."""

import ctypes
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path

import numpy as np
from napari.layers import Labels, Shapes

from napari_endoscc.threads import CORES, thread_pools

# Drawing gives up Python's lock hundreds of times, and waits this long for a worker each time.
SWITCH_SECONDS = 0.0002
MODULES_WORTH_FREEZING = 50
SURVIVORS_WORTH_FREEZING = 100_000
_USUAL_THRESHOLDS = gc.get_threshold()


def prepare_process() -> None:
    _tune_interpreter()
    if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        # PyTorch's optimisers import Triton if they can, and its LLVM crashes beside the one in
        # Mesa's OpenGL. We compile nothing with it.
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def postpone_collections(postponed: bool) -> None:
    """A full garbage collection can take 150 ms, so none should fall in another slow step."""
    young, middle, old = _USUAL_THRESHOLDS
    gc.set_threshold(young, middle, 1000 * old if postponed else old)


def half_the_cores() -> AbstractContextManager:
    """Limit PyTorch on this thread. Its threads wait for each other, so none may share a core."""
    torch = sys.modules.get("torch")
    if torch is None or not hasattr(torch, "get_num_threads"):  # another job may be importing it
        return nullcontext()
    usual = torch.get_num_threads()  # PyTorch's first call on a thread would undo the limit
    return thread_pools("openmp").limit(limits=min(usual, max(1, CORES // 2)))


@cache
def warm_up_shapes() -> None:
    """napari imports pandas and more for its first Shapes layer. A worker can do that instead."""
    Shapes([np.array([[0, 0], [1, 1]])], features={"name": ["a"]}, text="name")


@cache
def warm_up_labels() -> None:
    """Likewise numba and parts of SciPy, for the first Labels layer."""
    Labels(np.zeros((2, 2), np.uint8), colormap={None: "transparent", 1: "red"})


@cache
def _tune_interpreter() -> None:
    sys.setswitchinterval(min(sys.getswitchinterval(), SWITCH_SECONDS))
    # PyTorch's threads would spin between operations, on the cores that drawing needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    gc.callbacks.append(_Freezer())
    if sys.platform == "linux" and "torch" not in sys.modules:
        sys.meta_path.insert(0, _TorchPreloader())


class _Freezer:
    """Spares full collections, which napari forces, from searching what is there to stay.

    With napari and PyTorch loaded that takes half a second, and no other thread can run.
    """

    def __init__(self) -> None:
        self._modules = 0

    def __call__(self, phase: str, details: dict[str, int]) -> None:
        if details["generation"] < 2:
            return
        if phase == "start" and len(sys.modules) >= self._modules + MODULES_WORTH_FREEZING:
            self._modules = len(sys.modules)
            gc.freeze()
        elif phase == "stop" and len(gc.get_objects()) >= SURVIVORS_WORTH_FREEZING:
            gc.freeze()


class _TorchPreloader:
    """Finds no module, but loads PyTorch's large libraries just before PyTorch would.

    An import holds Python's lock while a library loads. A call through ctypes does not.
    """

    def __init__(self) -> None:
        self._done = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if not self._done and path and name.startswith("torch."):
            self._done = True
            folder, load = Path(path[0], "lib"), ctypes.CDLL(None).dlopen
            if load(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
                load(bytes(folder / "libtorch.so"), os.RTLD_NOW)

"""Running GIL-free kernels on all cores.

numba's own `parallel=True` aborts the process when two jobs use it at once, so we use threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import pairwise
from typing import cast

from threadpoolctl import ThreadpoolController

_USABLE = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
CORES = min(_USABLE or 1, 8)
_PIXELS_WORTH_A_THREAD = 100_000
_blas_limited = threading.Lock()


def in_bands(work: Callable[[int, int], object], rows: int, pixels: int) -> None:
    """Call `work(first, stop)` on bands that cover `rows`, in parallel if the image is large."""
    count = max(1, min(CORES, rows, pixels // _PIXELS_WORTH_A_THREAD))
    own, *others = pairwise(rows * band // count for band in range(count + 1))
    futures = [_pool(os.getpid()).submit(work, *band) for band in others]
    work(*own)
    for future in futures:
        future.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: a fork copies the pool but not its threads."""
    return ThreadPoolExecutor(CORES, thread_name_prefix="endoscc-kernel")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep NumPy's matrix products on the calling thread.

    OpenBLAS's own threads spin for a while after each product, on the cores that the next frame's
    kernels need. On two cores that adds half to the time of a map.
    """
    with ExitStack() as stack:
        # The limit is the whole process's. A second holder would save 1 and later restore that.
        if _blas_limited.acquire(blocking=False):
            stack.callback(_blas_limited.release)
            stack.enter_context(thread_pools("blas").limit(limits=1))
        yield


@cache
def thread_pools(api: str) -> ThreadpoolController:
    """The "blas" or "openmp" libraries that are loaded at the first call. Finding them is slow."""
    return ThreadpoolController().select(user_api=api)


def read_ahead[T](items: Iterable[T], depth: int = 3) -> Iterator[T]:
    """Produce the next few items on another thread while the caller works on this one."""
    source, end = iter(items), object()
    with ThreadPoolExecutor(1, thread_name_prefix="endoscc-reader") as reader:
        coming = deque(reader.submit(next, source, end) for _ in range(depth))
        while (item := coming.popleft().result()) is not end:
            coming.append(reader.submit(next, source, end))
            yield cast(T, item)

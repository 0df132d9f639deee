"""Running independent tasks, in this process or on a Dask cluster, by the same code."""

import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from napari_endoscc.errors import EndosccError
from napari_endoscc.progress import Progress

CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2


def run_tasks[Item, Result](
    function: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    *,
    scheduler: str | None,
    progress: Progress,
    stage: str = "Task",
) -> Iterator[tuple[int, Result]]:
    """Yield each item's index and `function(item, progress)`, in the order that they finish.

    On a cluster a task may run twice, and its worker may have another working directory: so
    write atomically, and give absolute paths.
    """
    if scheduler:
        yield from _run_on_cluster(function, items, scheduler, progress, stage)
        return
    for index, item in enumerate(items):
        progress.check()
        step = _Step(progress, f"{stage} {index + 1} of {len(items)}")
        yield index, function(item, step if len(items) > 1 else progress)


class _Step(Progress):
    """Reports to the whole job, saying which task is speaking."""

    def __init__(self, job: Progress, title: str) -> None:
        super().__init__(
            lambda now: job.report(f"{title}: {now.stage}", now.done, now.total, **now.values),
            job.note,
        )
        self._job = job

    def check(self) -> None:
        self._job.check()


def _run_on_cluster[Item, Result](
    function: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    address: str,
    progress: Progress,
    stage: str,
) -> Iterator[tuple[int, Result]]:
    progress.report(f"Connecting to {address}")
    with _connect(address) as client:
        if not client.nthreads():
            progress.note(f"The scheduler at {address} has no workers yet: waiting for one.")
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        pending = {}
        for index, item in enumerate(items):
            progress.check()
            future = client.submit(_Task(function, item), pure=False)
            future.add_done_callback(finished.put)
            pending[future] = index
        while pending:
            progress.report(f"{stage}s on the cluster", len(items) - len(pending), len(items))
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            result, notes = _collect(future, address)
            for note in notes:
                progress.note(note)
            yield pending.pop(future), result
        progress.report(f"{stage}s on the cluster", len(items), len(items))


class _Task:
    """Hides the item from Dask, which would otherwise search it for tasks and rebuild it."""

    def __init__(self, function: Callable[[Any, Progress], Any], item: Any) -> None:
        self._function = function
        self._item = item

    def __call__(self) -> tuple[Any, list[str]]:
        notes: list[str] = []
        return self._function(self._item, Progress(on_note=notes.append)), notes


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise EndosccError(
            'Running on a scheduler needs Dask. Install it with: pip install "dask[distributed]"'
        ) from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EndosccError(
            f"Cannot reach a Dask scheduler at {address}. Check that it is running, and that "
            "the address has the form tcp://HOST:PORT."
        ) from error


def _collect(future: Any, address: str) -> tuple[Any, list[str]]:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        raise EndosccError(
            f"Several workers of {address} died on the same task; they may need more memory. "
            "Finished work is kept: run the command again to resume."
        ) from error
    except CancelledError as error:
        raise EndosccError(
            f"Lost the Dask scheduler at {address}. "
            "Finished work is kept: run the command again to resume."
        ) from error

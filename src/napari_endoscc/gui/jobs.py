"""All background work: napari function workers with progress, Cancel and plain messages.

`work` runs in a worker and must touch no widget. Every callback runs on the GUI thread.
"""

import atexit
import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from napari.qt.threading import FunctionWorker
from qtpy.QtCore import QObject, Qt, QThreadPool, Signal

from napari_endoscc.errors import Cancelled, EndosccError
from napari_endoscc.gui.process import warm_up_shapes
from napari_endoscc.progress import Progress, Update

SLOW_SECONDS = 0.5
_WARMING_UP = threading.Lock()
LONGEST_HOLD_SECONDS = 2
MIN_THREADS = 12  # Qt allows one a core, so on a laptop training would hold up the slider


@dataclass(eq=False)
class Job:
    name: str
    work: Callable[[Progress], Any]
    on_done: Callable[[Any], object] | None
    on_error: Callable[[str], object]
    on_update: Callable[[Update], object] | None = None
    shown_after: float = 0.0  # seconds
    wanted: bool = True
    started: float = 0.0
    update: Update | None = None
    progress: Progress = field(default_factory=Progress)

    def cancel(self) -> None:
        self.wanted = False
        self.progress.cancel()


class Jobs(QObject):
    """Runs at most one job of each name. A cancelled job's result is never delivered."""

    changed = Signal()  # a job from `start` began or ended
    busy = Signal()  # any job began
    _posted = Signal(object)

    def __init__(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        super().__init__()
        self._say, self._warn = say, warn
        self._active: dict[str, Job] = {}
        self._waiting: dict[str, Job] = {}
        self._closed = False
        self._favoured: str | None = None
        self._released = threading.Event()
        self._released.set()
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        pool = QThreadPool.globalInstance()
        pool.setMaxThreadCount(max(pool.maxThreadCount(), MIN_THREADS))
        atexit.register(self._finish_before_exit)

    @property
    def active(self) -> list[Job]:
        return list(self._active.values())

    def running(self, name: str) -> bool:
        return name in self._active

    def will_deliver(self, name: str) -> bool:
        return name in self._waiting or (self.running(name) and self._active[name].wanted)

    def start[T](
        self,
        name: str,
        work: Callable[[Progress], T],
        on_done: Callable[[T], object] | None = None,
        *,
        on_update: Callable[[Update], object] | None = None,
        on_error: Callable[[str], object] | None = None,
    ) -> bool:
        """Start a job, unless one of that name is running. The user sees `name`."""
        if self.running(name):
            return False
        self._launch(Job(name, work, on_done, on_error or self._warn, on_update))
        return True

    def latest[T](
        self,
        name: str,
        work: Callable[[Progress], T],
        on_done: Callable[[T], object] | None = None,
        *,
        on_error: Callable[[str], object] | None = None,
        unseen: bool = False,
    ) -> None:
        """For work that follows the user: a new request cancels and replaces earlier ones.

        It is shown only if it turns out to be slow, or if `unseen`, never.
        """
        delay = math.inf if unseen else SLOW_SECONDS
        job = Job(name, work, on_done, on_error or self._warn, shown_after=delay)
        if self.running(name):
            self._active[name].cancel()
            self._waiting[name] = job
        else:
            self._launch(job)

    def cancel(self, name: str) -> None:
        self._waiting.pop(name, None)
        if self.running(name):
            self._active[name].cancel()

    def hold_all_but(self, name: str | None) -> None:
        """Keep other jobs' results back, or with None let them come again."""
        self._favoured = name
        if name is None:
            self._released.set()
        else:
            self._released.clear()

    def give_way(self) -> None:
        """For a worker to call between pieces of work: waits while jobs are held."""
        self._released.wait(LONGEST_HOLD_SECONDS)

    def post(self, call: Callable[[], object]) -> None:
        """Have the GUI thread make a call, so that a worker can hand over early results."""
        if not self._closed:
            self._posted.emit(call)

    def close(self) -> None:
        self._closed = True
        self.hold_all_but(None)
        for name in list(self._active):
            self.cancel(name)

    def _launch(self, job: Job) -> None:
        if self._closed:
            return
        job.progress = Progress(
            partial(self._report, job), lambda note: self.post(partial(self._say, note))
        )
        job.started = time.monotonic()
        self._active[job.name] = job
        FunctionWorker(self._run, job).start()
        self.busy.emit()
        if not job.shown_after:
            self.changed.emit()

    def _report(self, job: Job, update: Update) -> None:
        job.update = update  # the bar polls this, so a fast loop cannot flood the GUI thread
        if job.on_update is not None:
            self.post(partial(job.on_update, update))

    def _run(self, job: Job) -> None:
        outcome: Callable[[], object] | None = None
        try:
            with _WARMING_UP:  # before any job, since any may end in showing patches
                warm_up_shapes()
            job.progress.check()
            result = job.work(job.progress)
            outcome = job.on_done and partial(job.on_done, result)
        except Cancelled:
            pass
        except EndosccError as error:
            outcome = partial(job.on_error, str(error))
        except Exception as error:  # a fault of ours must still end the job and be seen
            logging.getLogger(__name__).exception("%s failed", job.name)
            outcome = partial(job.on_error, f"{job.name} failed: {type(error).__name__}: {error}")
        if job.wanted and job.name != self._favoured:
            self.give_way()
        self.post(partial(self._end, job, outcome))

    def _end(self, job: Job, outcome: Callable[[], object] | None) -> None:
        del self._active[job.name]
        if job.name in self._waiting:
            self._launch(self._waiting.pop(job.name))
        if job.wanted and outcome is not None:
            outcome()
        if not job.shown_after:
            self.changed.emit()

    def _deliver(self, call: Callable[[], object]) -> None:
        if not self._closed:
            call()

    def _finish_before_exit(self) -> None:
        """A worker that outlived the interpreter would crash it."""
        self.close()
        if self._active and (pool := QThreadPool.globalInstance()) is not None:
            pool.waitForDone()

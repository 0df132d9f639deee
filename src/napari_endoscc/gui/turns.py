"""Slow steps that only the GUI thread may take, one at a time.

napari holds up the window for about a tenth of a second to add, select or remove a layer, or to
draw it for the first time. A pause before each step lets the window draw and answer.
"""

import threading
from collections.abc import Hashable, Iterator

from qtpy.QtCore import QTimer

from napari_endoscc.gui.jobs import Jobs
from napari_endoscc.gui.process import postpone_collections

PAUSING = "Adding layers"
PAUSE_MS = 15


class Turns:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._queue: dict[Hashable, Iterator[None]] = {}
        self._closed = False

    def __contains__(self, key: Hashable) -> bool:
        return key in self._queue

    def add(self, key: Hashable, steps: Iterator[None]) -> None:
        """Queue a generator that yields between its steps, unless one with that key is queued."""
        if not self._closed:
            self._queue.setdefault(key, steps)
            self._pause()

    def close(self) -> None:
        self._closed = True
        self._clear_the_way(False)

    def _clear_the_way(self, is_needed: bool) -> None:
        postpone_collections(is_needed)
        self._jobs.hold_all_but(PAUSING if is_needed else None)

    def _pause(self) -> None:
        self._clear_the_way(True)
        if not self._jobs.running(PAUSING):
            rested = threading.Event()  # by a timer, which fires only once the window is free
            QTimer.singleShot(PAUSE_MS, lambda: rested.set())
            self._jobs.latest(PAUSING, lambda _: rested.wait(1), self._step, unseen=True)

    def _step(self, _: object) -> None:
        if not self._queue:
            self._clear_the_way(False)
            return
        key, steps = next(iter(self._queue.items()))
        try:
            next(steps)
        except StopIteration:
            del self._queue[key]
        finally:
            self._pause()

"""Slow steps that only the GUI thread may take, one at a time.

napari holds up the window for about a tenth of a second to add a layer, to select it, or to draw
it for the first time. A pause before each step lets the window draw and answer.
"""

import time
from collections.abc import Hashable, Iterator

from napari_endoscc.gui.jobs import Jobs

PAUSING = "Adding layers"
PAUSE_SECONDS = 0.02


class Turns:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._queue: dict[Hashable, Iterator[None]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._queue

    def add(self, key: Hashable, steps: Iterator[None]) -> None:
        """Queue a generator that yields between its steps, unless one with that key is queued."""
        self._queue.setdefault(key, steps)
        self._pause()

    def _pause(self) -> None:
        if self._queue and not self._jobs.running(PAUSING):
            self._jobs.latest(PAUSING, lambda _: time.sleep(PAUSE_SECONDS), self._step, unseen=True)

    def _step(self, _: None) -> None:
        key, steps = next(iter(self._queue.items()))
        try:
            next(steps)
        except StopIteration:
            del self._queue[key]
        finally:
            self._pause()

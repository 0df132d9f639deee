"""Computing the maps of the frames that the slider is about to reach."""

import math
import time
from collections import deque
from collections.abc import Callable

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.jobs import Jobs
from napari_endoscc.gui.maps.source import MapRequest, MapSource
from napari_endoscc.gui.process import half_the_cores
from napari_endoscc.progress import Progress

READING_AHEAD = "Reading ahead"
FRAMES_AHEAD = 6
LONGEST_LEAD = 8
RUSH_SECONDS = 0.2  # frames that change faster than this are being played or scrubbed


class ReadAhead:
    """One job outlasts the slider's steps: the busy GUI thread would be slow to start another."""

    def __init__(
        self, jobs: Jobs, source: MapSource, requests: Callable[[int], list[MapRequest]]
    ) -> None:
        self._jobs, self._source, self._requests = jobs, source, requests
        self._frame, self._moved, self._way, self._speed = 0, 0.0, 1, 0.0
        self._wanted: deque[MapRequest] = deque()
        self._map_seconds = 0.0

    @property
    def rushing(self) -> bool:
        return self._speed > 0 and time.monotonic() - self._moved < RUSH_SECONDS

    def follow(self, frame: int) -> None:
        now, steps = time.monotonic(), frame - self._frame
        pause = max(now - self._moved, 1e-3)
        self._way = -1 if steps < 0 else 1
        self._speed = abs(steps) / pause if pause < RUSH_SECONDS else 0
        self._frame, self._moved = frame, now

    def start(self, frame_count: int, may_skip: bool) -> None:
        """Begin with the first frame that the slider will not pass before its map is ready."""
        passed = math.ceil(self._speed * self._map_seconds) if may_skip and self.rushing else 0
        lead = min(1 + passed, LONGEST_LEAD)
        ahead = (self._frame + self._way * step for step in range(lead, lead + FRAMES_AHEAD))
        wanted = (request for at in ahead for request in self._requests(at % frame_count))
        self._wanted = deque(request for request in wanted if self._source.peek(request) is None)
        self._go_on()

    def awaits(self, frame: int) -> bool:
        """Whether waiting may still bring a map that the frame lacks."""
        is_working = self._jobs.will_deliver(READING_AHEAD)
        return is_working and not all(map(self._source.peek, self._requests(frame)))

    def stop(self) -> None:
        self._wanted = deque()

    def _go_on(self, _: None = None) -> None:
        if self._wanted and not self._jobs.will_deliver(READING_AHEAD):
            self._jobs.latest(READING_AHEAD, self._work, self._go_on, unseen=True)

    def _work(self, progress: Progress) -> None:
        with half_the_cores():
            while wanted := self._wanted:  # the GUI thread replaces it, and never takes from it
                progress.check()
                request, start = wanted.popleft(), time.monotonic()
                if self._source.peek(request) is not None:
                    continue
                try:
                    self._source.compute(request)
                except EndosccError:
                    wanted.clear()  # the user is told on reaching that frame
                self._map_seconds = time.monotonic() - start

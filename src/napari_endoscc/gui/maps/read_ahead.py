"""Computing the maps of the frames that the slider is about to reach."""

import time
from collections import deque
from collections.abc import Callable

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.jobs import Jobs
from napari_endoscc.gui.maps.source import MAPS_AT_ONCE, MapRequest, MapSource
from napari_endoscc.gui.process import half_the_cores
from napari_endoscc.progress import Progress

READERS = [f"Reading ahead {number + 1}" for number in range(MAPS_AT_ONCE)]
FRAMES_AHEAD = 6
RUSH_SECONDS = 0.2  # frames that change faster than this are being played or scrubbed


class ReadAhead:
    """Jobs outlast the slider's steps: the busy GUI thread would be slow to start more."""

    def __init__(
        self, jobs: Jobs, source: MapSource, requests: Callable[[int], list[MapRequest]]
    ) -> None:
        self._jobs, self._source, self._requests = jobs, source, requests
        self._frame, self._way, self._moved, self._was_quick = 0, 1, 0.0, False
        self._wanted: deque[MapRequest] = deque()

    @property
    def rushing(self) -> bool:
        return self._was_quick and time.monotonic() - self._moved < RUSH_SECONDS

    def follow(self, frame: int) -> None:
        now = time.monotonic()
        self._way = -1 if frame < self._frame else 1
        self._was_quick = frame != self._frame and now - self._moved < RUSH_SECONDS
        self._frame, self._moved = frame, now

    def go_on(self, frame_count: int) -> None:
        """Read on from the slider, in the direction of its last step."""
        self.start(self._frame + self._way, self._way, frame_count)

    def start(self, first: int, way: int, frame_count: int) -> None:
        ahead = (first + way * step for step in range(FRAMES_AHEAD))
        wanted = (request for at in ahead for request in self._requests(at % frame_count))
        self._wanted = deque(request for request in wanted if self._source.peek(request) is None)
        self._hire()

    def may_bring(self, request: MapRequest) -> bool:
        """Whether a missing map is still worth waiting for."""
        return any(map(self._jobs.will_deliver, READERS)) or self._source.is_under_way(request)

    def stop(self) -> None:
        self._wanted = deque()

    def _hire(self, _: None = None) -> None:
        for name in READERS:
            if self._wanted and not self._jobs.will_deliver(name):
                self._jobs.latest(name, self._work, self._hire, unseen=True)

    def _next(self) -> MapRequest | None:
        """The GUI thread replaces the queue, and another reader may empty it at any moment."""
        try:
            return self._wanted.popleft()
        except IndexError:
            return None

    def _work(self, progress: Progress) -> None:
        with half_the_cores():
            for request in iter(self._next, None):
                self._jobs.give_way()
                progress.check()
                try:
                    if not self._source.is_under_way(request):
                        self._source.compute(request)
                except EndosccError:
                    self.stop()  # the user is told on reaching that frame

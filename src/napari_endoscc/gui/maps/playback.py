"""Making napari's playback wait for maps. Left alone it keeps time, and most maps come too late."""

from napari_endoscc.gui.canvas import FRAME_AXIS
from napari_endoscc.gui.internals import PlaybackGate
from napari_endoscc.gui.maps.read_ahead import ReadAhead
lazy from napari_endoscc.gui.workspace import Workspace

WAITING = "Playback waits for each map. To play at full speed, hide the map's layers."
TICKS_UNNOTICED = 3


class Playback:
    def __init__(self, workspace: Workspace, ahead: ReadAhead) -> None:
        self._workspace, self._ahead = workspace, ahead
        self._awaited: object = None
        self._ticks = 0
        self._gate = PlaybackGate(workspace.viewer, self._must_wait)

    def close(self) -> None:
        self._gate.remove()

    def _must_wait(self, axis: int, step: int, way: int) -> bool:
        workspace, dims = self._workspace, self._workspace.viewer.dims
        maps, frames, span = workspace.maps, workspace.frames, dims.range[axis]
        frame = round(span.start + step * span.step)
        if frames is None or axis != dims.ndim + FRAME_AXIS or not 0 <= frame < len(frames):
            return False
        requests = maps.requests(frame) if maps.kinds and frame != workspace.frame else []
        missing = [request for request in requests if maps.source.peek(request) is None]
        if not missing:
            self._awaited = None
            return False
        if requests != self._awaited:  # one try, so that a frame without a map cannot halt it
            self._awaited, self._ticks = requests, 0
            self._ahead.start(frame, way, len(frames))
        self._ticks += 1
        if self._ticks == TICKS_UNNOTICED + 1:
            workspace.say(WAITING)
        return any(map(self._ahead.may_bring, missing))

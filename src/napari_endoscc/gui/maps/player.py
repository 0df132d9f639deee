"""Playback that waits for each frame's map. napari's own keeps time and leaves late maps out."""

import time
from typing import TYPE_CHECKING

from napari.settings import get_settings
from qtpy.QtCore import QObject, Qt, QTimer, Signal

from napari_endoscc.gui.maps.read_ahead import ReadAhead

if TYPE_CHECKING:
    from napari_endoscc.gui.workspace import Workspace

POLL_MS = 5


class Player(QObject):
    changed = Signal()

    def __init__(self, workspace: "Workspace", ahead: ReadAhead) -> None:
        super().__init__(workspace)
        self._workspace, self._ahead = workspace, ahead
        self._due = 0.0
        self._timer = QTimer(self, interval=POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._step)
        workspace.sequence_changed.connect(self.stop)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def play(self) -> None:
        """To the sequence's end, no faster than napari's own playback speed."""
        if (frames := self._workspace.frames) is None:
            return
        if self._workspace.frame == len(frames) - 1:
            self._workspace.go_to(0)
        self._due = time.monotonic() + _period()
        self._timer.start()
        self._workspace.maps.read_ahead()
        self.changed.emit()

    def stop(self) -> None:
        self._timer.stop()
        self.changed.emit()

    def _step(self) -> None:
        workspace, frames = self._workspace, self._workspace.frames
        now, following = time.monotonic(), workspace.frame + 1
        if workspace.closed or frames is None or following == len(frames):
            self.stop()
        elif now >= self._due and not (workspace.maps.pending or self._ahead.awaits(following)):
            self._due = max(self._due + _period(), now)
            workspace.go_to(following)


def _period() -> float:
    return 1 / (abs(get_settings().application.playback_fps) or 1)

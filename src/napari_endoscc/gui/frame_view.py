"""Which recording and frame the viewer shows."""

from pathlib import Path

from napari import Viewer
from napari.layers import Layer
from napari.utils.events import Event
from qtpy.QtCore import QObject, Signal

from napari_endoscc.gui.canvas import FRAMES, Canvas
from napari_endoscc.gui.frames import Frames
from napari_endoscc.gui.jobs import Jobs
from napari_endoscc.gui.turns import Turns


class FrameView(QObject):
    message = Signal(str, bool)  # the text, and whether it is a warning
    sequence_changed = Signal()
    frame_changed = Signal()  # also follows every `sequence_changed`

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.jobs = Jobs(self.say, self.warn)
        self.turns = Turns(self.jobs)
        self.canvas = Canvas(viewer, self.turns)
        self.frames: Frames | None = None
        self.frame = 0
        self.closed = False
        self._switching = False
        viewer.dims.events.point.connect(self._follow_slider)
        viewer.layers.events.removed.connect(self._notice_removal)
        viewer.layers.events.inserted.connect(self._notice_insertion)
        for layer in viewer.layers:
            self._adopt_later(layer)

    @property
    def place(self) -> tuple[Path, int] | None:
        """The file that holds the frame on show, and the frame's number in that file."""
        return None if self.frames is None else self.frames.recording.locate(self.frame)

    def say(self, text: str) -> None:
        self.message.emit(text, False)

    def warn(self, text: str) -> None:
        self.message.emit(text, True)

    def go_to(self, index: int) -> None:
        if self.frames is not None:
            self.canvas.set_frame(min(max(index, 0), len(self.frames) - 1))

    def show_frames(self, frames: Frames | None, index: int = 0) -> None:
        self._switching = True  # the slider moves while its range changes
        self.frames, self.frame = frames, index
        if frames is None:
            self.canvas.remove(FRAMES)
        else:
            frames.on_error = lambda text: self.jobs.post(lambda: self.warn(text))
            self.canvas.show_frames(frames, index)
            for warning in frames.recording.warnings:
                self.warn(warning)
        self._switching = False
        self.sequence_changed.emit()
        self.frame_changed.emit()

    def close(self) -> None:
        self.closed = True
        self.jobs.close()
        self.turns.close()
        self.blockSignals(True)
        self.viewer.dims.events.point.disconnect(self._follow_slider)
        self.viewer.layers.events.removed.disconnect(self._notice_removal)
        self.viewer.layers.events.inserted.disconnect(self._notice_insertion)

    def _follow_slider(self) -> None:
        if self.frames is None or self._switching or self.canvas.get(FRAMES) is None:
            return
        index = min(max(self.canvas.frame(), 0), len(self.frames) - 1)
        if index != self.frame:
            self.frame = index
            self.frame_changed.emit()

    def _notice_removal(self, event: Event) -> None:
        if self.frames is not None and event.value.data is self.frames:
            self.jobs.post(self._forget_deleted_frames)  # not while napari edits its list

    def _forget_deleted_frames(self) -> None:
        if self.frames is not None and self.canvas.get(FRAMES) is None:
            self.show_frames(None)

    def _notice_insertion(self, event: Event) -> None:
        self._adopt_later(event.value)

    def _adopt_later(self, layer: Layer) -> None:
        if isinstance(layer.data, Frames) and layer.data is not self.frames:
            self.jobs.post(lambda: self._adopt(layer) if layer in self.viewer.layers else None)

    def _adopt(self, layer: Layer) -> None:
        """Take over a layer that our reader or File > Open Sample has made."""
        self.canvas.adopt(FRAMES, layer)
        self.show_frames(layer.data)

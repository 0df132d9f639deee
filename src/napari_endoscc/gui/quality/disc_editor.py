"""Correcting the field of view by dragging a circle. Every change is stored at once."""

import numpy as np
from napari.layers import Shapes
from napari.utils.events import Event
from qtpy.QtGui import QHideEvent
from qtpy.QtWidgets import QHBoxLayout, QWidget

from napari_endoscc.gui.canvas import FRAMES
from napari_endoscc.gui.quality.survey import recordings_shown
from napari_endoscc.gui.widgets import Button
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.field import cle_field
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.imaging.prepare import as_grey

CIRCLE = "Disc"
FINDING = "Finding the disc"
MIN_RADIUS = 8


class DiscEditor(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.correct = Button("Correct the disc", self._toggle, "Drag the circle or its corners")
        self.correct.setCheckable(True)
        self.detect = Button("Detect it again", lambda: self._store(None), "Drop the correction")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.correct)
        layout.addWidget(self.detect)
        workspace.sequence_changed.connect(self._stop)
        workspace.study_edited.connect(self._follow_study)
        self._require()

    def hideEvent(self, event: QHideEvent) -> None:
        if not self._workspace.closed and not event.spontaneous():
            self._stop()

    def _require(self) -> None:
        shown = recordings_shown(self._workspace)
        missing = "" if shown else "Open a recording of a study first."
        corrected = any(entry.disc for entry in shown)
        self.correct.require(missing)
        self.detect.require(missing or ("" if corrected else "The disc has not been corrected."))

    def _toggle(self) -> None:
        if self.correct.isChecked():
            self._workspace.say("Drag the circle to move it, or a corner to resize it.")
            self._place_circle()
        else:
            self._stop()

    def _stop(self) -> None:
        self.correct.setChecked(False)
        self._workspace.jobs.cancel(FINDING)
        canvas = self._workspace.canvas
        if canvas.get(CIRCLE) is not None:
            canvas.remove(CIRCLE)
            self._workspace.viewer.layers.selection.active = canvas.get(FRAMES)
        self._require()

    def _follow_study(self) -> None:
        if self.isVisible() or "recordings" in self._workspace.edited_tables:
            self._require()
        if self.correct.isChecked():
            self._place_circle()

    def _place_circle(self) -> None:
        workspace = self._workspace
        frames, index, place = workspace.frames, workspace.frame, workspace.place
        if frames is None or place is None:
            return
        corrected = workspace.disc_of(place[0])

        def find(_: object) -> Disc:
            grey = as_grey(frames.read(index))
            height, width = grey.shape
            middle = Disc((width - 1) / 2, (height - 1) / 2, 0.45 * min(height, width))
            return cle_field(grey, corrected)[1] or middle

        workspace.jobs.latest(FINDING, find, self._draw)

    def _draw(self, disc: Disc) -> None:
        corners = (disc.y, disc.x) + disc.radius * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
        style = {"edge_color": "#f2d024", "face_color": "transparent", "edge_width": 2}
        layer = Shapes([corners], shape_type="ellipse", name=CIRCLE, **style)
        self._workspace.canvas.add(layer)
        self._workspace.viewer.layers.selection.active = layer
        layer.mode = "select"
        layer.selected_data = {0}
        layer.events.data.connect(self._notice_drag)

    def _notice_drag(self, event: Event) -> None:
        if event.action == "changed":
            corners = event.source.data[0]
            y, x = corners.mean(axis=0).round(1).tolist()
            sides = np.linalg.norm(np.diff(corners[:3], axis=0), axis=1)
            disc = Disc(x, y, max(round(float(sides.mean()) / 2, 1), MIN_RADIUS))
            self._workspace.jobs.post(lambda: self._store(disc))  # once napari has let go
        elif event.action in ("added", "removed"):
            self._place_circle()

    def _store(self, disc: Disc | None) -> None:
        study, shown = self._workspace.study, recordings_shown(self._workspace)
        if study is not None and shown:
            self._workspace.edit(lambda: study.set_disc([entry.id for entry in shown], disc))

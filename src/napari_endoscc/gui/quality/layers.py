"""Tick boxes that show the steps of preparation as layers, which follow the frame."""

from functools import partial

from napari.utils.events import Event
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QGridLayout, QWidget

from napari_endoscc.gui.quality.pictures import STEPS, Picture
from napari_endoscc.gui.quality.survey import modality_for
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.progress import Progress

PREPARING = "Preparing the frame"


class PreparationLayers(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown: set[str] = set()
        self.boxes = {name: QCheckBox(name, toolTip=step.tip) for name, step in STEPS.items()}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        for number, box in enumerate(self.boxes.values()):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.toggled.connect(self._redraw)
            grid.addWidget(box, number % 3, number // 3)
        workspace.frame_changed.connect(self._follow_frame)
        workspace.study_edited.connect(self._follow_edit)
        workspace.viewer.layers.events.removed.connect(self._notice_removal)

    def _follow_frame(self) -> None:
        for name in self._shown:
            self._workspace.canvas.withhold(name)
        self._redraw()

    def _follow_edit(self) -> None:
        if self._workspace.edited_tables & {"recordings", "settings"}:
            self._redraw()

    def _notice_removal(self, event: Event) -> None:
        for name in [name for name in self._shown if self._workspace.canvas.get(name) is None]:
            self._shown.discard(name)
            self._workspace.jobs.post(partial(self.boxes[name].setChecked, False))

    def _redraw(self) -> None:
        workspace = self._workspace
        study, frames, index, place = (
            workspace.study,
            workspace.frames,
            workspace.frame,
            workspace.place,
        )
        wanted = [name for name, box in self.boxes.items() if box.isChecked() and place]
        for name in self._shown.difference(wanted):
            self._shown.discard(name)
            workspace.canvas.remove(name)
        if not wanted or frames is None or place is None:
            workspace.jobs.cancel(PREPARING)
            return
        disc = workspace.disc_of(place[0])

        def draw(progress: Progress) -> dict[str, Picture]:
            prepared = prepare_frame(frames.read(index), modality_for(study, frames), disc)
            steps = progress.track(wanted, PREPARING, len(wanted))
            return {name: STEPS[name].draw(prepared) for name in steps}

        workspace.jobs.latest(PREPARING, draw, self._show)

    def _show(self, pictures: dict[str, Picture]) -> None:
        canvas = self._workspace.canvas
        later = [name for name in pictures if canvas.get(name) is None][1:]  # adding is slow
        for name, picture in pictures.items():
            if name in later:
                continue
            if colours := STEPS[name].colours:
                colormap = dict([(None, "transparent"), *enumerate(colours, start=1)])
                canvas.show_labels(name, *picture, colormap=colormap, opacity=0.8)
            else:
                canvas.show_image(name, *picture)
            self._shown.add(name)
        if later:
            self._redraw()

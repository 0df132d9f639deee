"""The training examples that look most like the place under the cursor."""

import numpy as np
from qtpy.QtCore import QSize, QTimer
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QListView, QListWidget, QListWidgetItem

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.widgets import Readout, Stack, plain_tip, qt_image
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.model import Device, Model
from napari_endoscc.progress import Progress
from napari_endoscc.study.store import Study
lazy from napari_endoscc.methods.explanations import Match, SimilarExamples

SEARCHING = "Finding similar examples"
HINT = "Rest the cursor on the frame."
DWELL_MS = 250  # so that the way from the frame to this list does not change it
PICTURE = 88


class SimilarView(Stack):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.note, self.gallery = Readout(HINT), QListWidget()
        super().__init__(self.note, self.gallery)
        self.matches: list[Match] = []
        self._index: tuple[object, SimilarExamples] | None = None
        self._edits = 0
        self.gallery.setViewMode(QListView.ViewMode.IconMode)
        self.gallery.setMovement(QListView.Movement.Static)
        self.gallery.setResizeMode(QListView.ResizeMode.Adjust)
        self.gallery.setIconSize(QSize(PICTURE, PICTURE))
        self.gallery.setGridSize(QSize(PICTURE + 20, PICTURE + 24))
        self.gallery.setFixedHeight(2 * (PICTURE + 24) + 8)
        self.gallery.itemDoubleClicked.connect(self._visit)
        self._dwell = QTimer(self, interval=DWELL_MS, singleShot=True)
        self._dwell.timeout.connect(self._search)
        workspace.viewer.mouse_move_callbacks.append(self._wait_for_rest)
        workspace.study_edited.connect(self._count_edit)
        for change in (workspace.study_changed, workspace.model_changed, workspace.frame_changed):
            change.connect(self._clear)

    def _count_edit(self) -> None:
        self._edits += 1

    def _clear(self) -> None:
        self._workspace.jobs.cancel(SEARCHING)
        self.gallery.clear()
        self.note.show_text(HINT)

    def _wait_for_rest(self, *_: object) -> None:
        if not self._workspace.closed and self.isVisible():
            self._dwell.start()

    def _search(self) -> None:
        workspace, study = self._workspace, self._workspace.study
        if study is None:
            self.note.show_text("A model holds no pictures: open the study that it learnt from.")
            return
        if (pointed := workspace.maps.under_cursor()) is None:
            return
        request, _, (y, x) = pointed
        basis = study, self._edits, request.model

        def search(progress: Progress) -> list[Match]:
            if self._index is None or self._index[0] != basis:
                self._index = basis, _index(study, request.model, workspace.device, progress)
            return self._index[1].at(request.frames.read(request.index), y, x, disc=request.disc)

        def show(matches: list[Match]) -> None:
            found = f"Most like x {x}, y {y}. Double-click one to go there."
            self.note.show_text(found if matches else "This place cannot be assessed.")
            self._fill(matches)

        workspace.jobs.latest(SEARCHING, search, show, on_error=self.note.show_text)

    def _fill(self, matches: list[Match]) -> None:
        self.matches = matches
        self.gallery.clear()
        for match in matches:
            example = match.example
            item = QListWidgetItem(_icon(match.image), f"{match.similarity:.2f} {example.label}")
            where = f"{example.patient or example.path.name}, frame {example.frame}"
            item.setToolTip(plain_tip(f"{example.label}: {where}"))
            self.gallery.addItem(item)

    def _visit(self, item: QListWidgetItem) -> None:
        example = self.matches[self.gallery.row(item)].example
        self._workspace.show(example.path, example.frame, example.box)


def _index(study: Study, model: Model, device: Device, progress: Progress) -> SimilarExamples:
    examples, trained_on = study.examples(), set(model.card.trained_on)
    used = {path for path in {row.path for row in examples} if fingerprint(path) in trained_on}
    if not used:
        raise EndosccError("This study holds none of the files that the model was trained on.")
    training = examples.subset(n for n, row in enumerate(examples) if row.path in used)
    return SimilarExamples(training, model.card, progress, device)


def _icon(pixels: np.ndarray) -> QIcon:
    return QIcon(QPixmap.fromImage(qt_image(pixels)))

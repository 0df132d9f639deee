"""The class-by-patient table, in which a dash shows what is missing."""

from collections import Counter
from typing import Any

from natsort import natsorted
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, QTimer
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.widgets import plain_tip, swatch

Counts = Counter[tuple[str | None, str]]
PAUSE_MS = 250
_Role = Qt.ItemDataRole


class _Model(QAbstractTableModel):
    """The first row is the total."""

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._reading = reading
        self.patients: list[str | None] = []
        self._classes: list[str] = []
        self._rows: list[list[int]] = []

    def fill(self, counts: Counts, patients: list[str | None]) -> None:
        self.beginResetModel()
        self.patients, self._classes = patients, list(self._reading.colours)
        rows = [[counts[patient, name] for name in self._classes] for patient in patients]
        self._rows = [[sum(column) for column in zip(*rows, strict=True)], *rows] if rows else []
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self._rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self._classes)

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole:
            count = self._rows[index.row()][index.column()]
            return f"{count:,}" if count else "–"
        return Qt.AlignmentFlag.AlignCenter if role == _Role.TextAlignmentRole else None

    def headerData(self, section: int, side: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if side == Qt.Orientation.Vertical:
            if role != _Role.DisplayRole:
                return None
            return (self.patients[section - 1] or "(none)")[:14] if section else "All"
        name = self._classes[section]
        if role == _Role.DecorationRole:
            return swatch(self._reading.colour_of(name))
        return {_Role.DisplayRole: name[:4], _Role.ToolTipRole: plain_tip(name)}.get(role)


class CountTable(QTableView):
    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._reading, self._workspace = reading, reading.workspace
        self._model = _Model(reading)
        self.setModel(self._model)
        self.setMinimumHeight(130)
        self.setToolTip("Patches and frames that training would use. Click a row to go there.")
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setMinimumSectionSize(56)
        self.verticalHeader().setDefaultSectionSize(20)
        self._pause = QTimer(self, interval=PAUSE_MS, singleShot=True)
        self._pause.timeout.connect(self._count)
        for signal in (
            self._workspace.study_changed,
            self._workspace.study_edited,
            reading.reader_changed,
        ):
            signal.connect(self._pause.start)
        self.clicked.connect(lambda index: self._go_to(index.row()))
        self.verticalHeader().sectionClicked.connect(self._go_to)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._count()

    def _count(self) -> None:
        study = self._workspace.study
        if study is not None and self.isVisible() and not self._workspace.closed:
            reader = self._reading.reader if self._workspace.blind else None
            self._workspace.jobs.latest(
                "Counting labels", lambda _: study.counts(reader), self._show
            )

    def _show(self, counts: Counts) -> None:
        if study := self._workspace.study:
            patients = {entry.patient for entry in study.recordings()}
            position = self.verticalScrollBar().value()
            self._model.fill(counts, self._in_order(patients))
            self.verticalScrollBar().setValue(position)

    def _in_order(self, patients: set[str | None]) -> list[str | None]:
        known = self._model.patients
        return known if patients == set(known) else natsorted(patients, key=lambda name: name or "")

    def _go_to(self, row: int) -> None:
        if row and (study := self._workspace.study):
            patient = self._model.patients[row - 1]
            for entry in [one for one in study.recordings() if one.patient == patient][:1]:
                self._workspace.show(entry.path)

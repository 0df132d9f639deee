"""Which tiles to show."""

from collections.abc import Iterable, Mapping

from natsort import natsorted
from qtpy.QtCore import Signal

from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.review.tiles import Doubt, Query, View, Where
from napari_endoscc.gui.widgets import Choice, Stack, row

BLIND_VIEWS = (View.LABELS, View.UNREAD)  # the others would show a model or another reader


class Filters(Stack):
    changed = Signal()

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._reading = reading
        self.view = Choice()
        self.label, self.patient, self.reader = (
            Choice("Any class"),
            Choice("Any patient"),
            Choice("Any reader"),
        )
        self.add(row(self.view, self.label), row(self.patient, self.reader))
        for choice in (self.view, self.label, self.patient, self.reader):
            choice.currentIndexChanged.connect(self.changed)
        self.offer([])

    @property
    def shown(self) -> View:
        return View(self.view.currentText())

    def offer(self, readers: Iterable[str]) -> None:
        """Bring the lists up to date, keeping each choice that still exists."""
        workspace = self._reading.workspace
        files = workspace.study.recordings() if workspace.study else []
        _refill(self.view, 0, BLIND_VIEWS if workspace.blind else View)
        _refill(self.label, 1, self._reading.colours)
        _refill(self.patient, 1, natsorted({file.patient for file in files if file.patient}))
        _refill(self.reader, 1, () if workspace.blind else readers)

    def query(self, doubts: Mapping[Where, Doubt]) -> Query:
        label, patient, reader = (
            choice.currentText() if choice.currentIndex() > 0 else None
            for choice in (self.label, self.patient, self.reader)
        )
        blind = self._reading.workspace.blind
        return Query(self.shown, self._reading.reader, blind, label, patient, reader, doubts)


def _refill(choice: Choice, fixed: int, entries: Iterable[str]) -> None:
    present = [choice.itemText(index) for index in range(choice.count())]
    wanted, chosen = [*present[:fixed], *map(str, entries)], choice.currentText()
    if wanted != present:
        choice.blockSignals(True)
        choice.clear()
        choice.addItems(wanted)
        choice.setCurrentIndex(wanted.index(chosen) if chosen in wanted else 0)
        choice.blockSignals(False)
        if chosen and chosen not in wanted:
            choice.currentIndexChanged.emit(0)

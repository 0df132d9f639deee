"""What the colours and hatchings of a map mean, and how much of the frame each takes."""

import numpy as np
from qtpy.QtGui import QColor, QPixmap
from qtpy.QtWidgets import QGridLayout, QLabel, QWidget

from napari_endoscc.gui.maps.layers import STATUS_COLOURS
from napari_endoscc.gui.maps.pictures import hatching
from napari_endoscc.gui.widgets import Text, qt_image
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.confidence import Scores, Status
from napari_endoscc.methods.score_map import ScoreMap

SWATCH, SWATCH_GREY = (16, 24), 64
MEANINGS = {
    Status.UNSURE: "unsure",
    Status.UNFAMILIAR: "unfamiliar: unlike the training data",
    Status.NOT_ASSESSABLE: "not assessable: glare, dark or edge",
}


def verdict(card: ModelCard, scores: Scores, tau: float) -> str:
    """One case's result in words."""
    status = Status(int(scores.status(tau)))
    if status == Status.NOT_ASSESSABLE:
        return "not assessable"
    best = int(scores.predicted)
    name, probability = card.classes[best], scores.probabilities[best]
    if status == Status.UNFAMILIAR:
        return "unfamiliar, so no result"
    lead = "unsure, perhaps " if status == Status.UNSURE else ""
    return f"{lead}{name} (p {probability:.2f}, confidence {scores.confidence:.2f})"


def frame_verdict(card: ModelCard, scores: ScoreMap, tau: float) -> str:
    """A frame's result is a mean, in which a small lesion vanishes, so that is told separately."""
    is_unsure = scores.frame.status(tau) == Status.UNSURE
    text = "unsure, so no result" if is_unsure else verdict(card, scores.frame, tau)
    if card.positive in card.classes and scores.cells.assessable.any():
        accepted = scores.cells.status(tau) == Status.ACCEPTED
        positive = accepted & (scores.cells.predicted == card.classes.index(card.positive))
        if share := positive.sum() / scores.cells.assessable.sum():
            text += f". Accepted as {card.positive}: {share:.1%} of its area"
    return text


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(1)
        self._grid.setColumnStretch(1, 1)
        self._classes: dict[str, str] = {}
        self.shares: dict[str, QLabel] = {}

    def show_classes(self, card: ModelCard, numbers: list[int]) -> None:
        named = zip(numbers, card.classes, strict=True)
        classes = {f"{number} {name}": card.colours[name] for number, name in named}
        if list(classes.items()) == list(self._classes.items()):
            return
        self._classes, self.shares = classes, {}
        while (item := self._grid.takeAt(0)) is not None:
            item.widget().hide()
            item.widget().deleteLater()
        for name, colour in classes.items():
            self._add(name, colour, np.ones(SWATCH, dtype=bool))
        for status, meaning in MEANINGS.items():
            self._add(meaning, STATUS_COLOURS[status], hatching(SWATCH, 8) >> status & 1)

    def show_shares(self, cells: Scores | None, tau: float) -> None:
        """The share of the assessable cells that each class and each kind of doubt takes."""
        texts = [""] * len(self.shares)
        if cells is not None and cells.assessable.any():
            status, classes = cells.status(tau), len(self._classes)
            entries = np.where(status == Status.ACCEPTED, cells.predicted, classes - 1 + status)
            counts = np.bincount(entries[cells.assessable], minlength=classes + 2)
            texts = [f"{count / counts.sum():.0%}" for count in counts] + [""]
        for label, text in zip(self.shares.values(), texts, strict=False):
            label.setText(text)

    def _add(self, name: str, colour: str, pattern: np.ndarray) -> None:
        pixels = np.where(pattern[..., None], QColor(colour).getRgb()[:3], SWATCH_GREY)
        swatch, line = QLabel(), len(self.shares)
        swatch.setPixmap(QPixmap.fromImage(qt_image(pixels.astype(np.uint8))))
        share = self.shares[name] = QLabel()
        share.setFixedSize(share.fontMetrics().horizontalAdvance("100%") + 16, SWATCH[0])
        for column, widget in enumerate((swatch, Text(name), share)):
            self._grid.addWidget(widget, line, column)

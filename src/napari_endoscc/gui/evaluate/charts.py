"""The confusion matrix and the accuracy of each patient, both to be clicked."""

from collections.abc import Sequence

from qtpy.QtCore import QModelIndex, Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
)

from napari_endoscc.gui.widgets import plain_tip

RIGHT, WRONG = "#2f7fe6", "#d55e00"
_MOST_ROWS_SHOWN = 6
_SHARE = Qt.ItemDataRole.UserRole


class _Chart(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.verticalHeader().setMaximumWidth(170)

    def _lay_out(self, rows: Sequence[str], columns: Sequence[str]) -> None:
        self.clear()
        self.setRowCount(len(rows))
        self.setColumnCount(len(columns))
        self.setVerticalHeaderLabels(rows)
        self.setHorizontalHeaderLabels(columns)
        line = self.verticalHeader().defaultSectionSize()
        self.horizontalHeader().setFixedHeight(line)
        self.setFixedHeight((min(len(rows), _MOST_ROWS_SHOWN) + 1) * line + 8)


class ConfusionMatrix(_Chart):
    """Rows are labels and columns are the model's answers, numbered like the rows."""

    def fill(
        self, classes: Sequence[str], numbers: Sequence[str], matrix: Sequence[Sequence[int]]
    ) -> None:
        self._lay_out([" ".join(pair) for pair in zip(numbers, classes, strict=True)], numbers)
        for row, counts in enumerate(matrix):
            for column, count in enumerate(counts):
                shade = QColor(RIGHT if row == column else WRONG)
                shade.setAlphaF(0.15 + 0.6 * count / sum(counts) if count else 0)
                item = QTableWidgetItem(f"{count:,}")
                item.setBackground(shade)
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                item.setToolTip(plain_tip(f"Labelled {classes[row]}, called {classes[column]}"))
                self.setItem(row, column, item)


class PatientBars(_Chart):
    def __init__(self) -> None:
        super().__init__()
        self.setItemDelegate(_Bar(self))

    def fill(self, bars: Sequence[tuple[str, float, str]]) -> None:
        """Each bar is a name, a share and its text."""
        self._lay_out([name for name, _, _ in bars], ["Right, weakest first"])
        for row, (_, share, text) in enumerate(bars):
            item = QTableWidgetItem(text)
            item.setData(_SHARE, share)
            self.setItem(row, 0, item)


class _Bar(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        bar, colour = option.rect.adjusted(0, 2, 0, -2), QColor(RIGHT)
        bar.setWidth(round(bar.width() * index.data(_SHARE)))
        colour.setAlphaF(0.6)
        painter.fillRect(bar, colour)
        super().paint(painter, option, index)

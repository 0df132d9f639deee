"""The grid of thumbnails. Python sees only the tiles in view, however many there are."""

from qtpy.QtCore import (
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QRect,
    QSize,
    QStringListModel,
    Qt,
    QTimer,
    Signal,
)
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.review.thumbnails import SIDE, Thumbnails
from napari_endoscc.gui.review.tiles import Tile

MARGIN, LINE = 2, 15
CELL = QSize(SIDE + 2 * MARGIN, SIDE + 2 * MARGIN + 2 * LINE)
_Select = QItemSelectionModel.SelectionFlag


class Gallery(QListView):
    chosen = Signal()  # the user has gone to another tile

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self.reading = reading
        self.tiles: list[Tile] = []
        self.patients: dict[str, str] = {}  # by recording
        self.thumbnails = Thumbnails(reading.workspace)
        self._rows = QStringListModel(self)  # blank rows, which Qt can lay out without Python
        self.setModel(self._rows)
        self.setItemDelegate(_TilePainter(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setMinimumHeight(CELL.height() + 60)
        self.loader = QTimer(self, interval=20, singleShot=True)
        self.loader.timeout.connect(self._load_view)
        self.thumbnails.arrived.connect(self.viewport().update)
        self.selectionModel().currentChanged.connect(self.chosen)

    @property
    def current(self) -> Tile | None:
        row = self.currentIndex().row()
        return self.tiles[row] if row >= 0 else None

    def selected(self) -> list[Tile]:
        return [self.tiles[row] for row in self._selected_rows()]

    def advance(self) -> None:
        """Go on to the tile after those selected, so that the next key answers for that."""
        following = max(self._selected_rows(), default=-1) + 1
        if following < len(self.tiles):
            self.selectionModel().setCurrentIndex(
                self._rows.index(following), _Select.ClearAndSelect
            )
        else:
            self.clearSelection()

    def fill(self, tiles: list[Tile], keep_place: bool) -> None:
        """Show other tiles. With `keep_place`, the selection stays on the same pictures."""
        chosen = {tile.where for tile in self.selected()} if keep_place else set()
        current = self.current
        position = self.verticalScrollBar().value() if keep_place else 0
        self.blockSignals(True)
        self.selectionModel().clear()
        self.tiles = tiles
        if len(tiles) != self._rows.rowCount():
            self._rows.setStringList([""] * len(tiles))
            self.executeDelayedItemsLayout()
        rows = [row for row, tile in enumerate(tiles) if tile.where in chosen] if chosen else []
        self._select(
            rows, next((r for r in rows if current and tiles[r].where == current.where), -1)
        )
        self.blockSignals(False)
        self.verticalScrollBar().setValue(position)
        self.loader.start()
        self.viewport().update()

    def rows_in_view(self) -> range:
        first = max(self.indexAt(self.viewport().rect().topLeft()).row(), 0)
        across = max(self.viewport().width() // CELL.width(), 1)
        down = self.viewport().height() // CELL.height() + 2
        return range(first, min(first + across * down, len(self.tiles)))

    def _selected_rows(self) -> list[int]:
        spans = self.selectionModel().selection()
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})

    def _select(self, rows: list[int], current: int) -> None:
        selection, chosen = QItemSelection(), set(rows)
        starts = (row for row in rows if row - 1 not in chosen)
        ends = (row for row in rows if row + 1 not in chosen)
        for start, end in zip(starts, ends, strict=True):
            selection.select(self._rows.index(start), self._rows.index(end))
        self.selectionModel().setCurrentIndex(self._rows.index(current), _Select.NoUpdate)
        self.selectionModel().select(selection, _Select.Select)

    def _load_view(self) -> None:
        rows = self.rows_in_view()
        with_next_page = self.tiles[rows.start : rows.stop + len(rows)]
        self.thumbnails.request(tile.where for tile in with_next_page)


class _TilePainter(QStyledItemDelegate):
    def __init__(self, gallery: Gallery) -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return CELL

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        gallery, tile = self._gallery, self._gallery.tiles[index.row()]
        cell = option.rect.adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN)
        picture = QRect(cell.left(), cell.top(), SIDE, SIDE)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.fillRect(cell, QColor("#3b5bdb" if selected else "#17191f"))
        painter.setPen(QColor("white"))
        self._paint_picture(painter, picture, tile)
        for number, (label, text) in enumerate(self._captions(tile)):
            line = QRect(cell.left() + 2, picture.bottom() + 1 + number * LINE, SIDE - 3, LINE)
            if label:
                colour = QColor(gallery.reading.colour_of(label))
                painter.fillRect(line.left(), line.top() + 3, 8, LINE - 6, colour)
                line.setLeft(line.left() + 11)
            short = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, short)
        if selected:
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawRect(cell)
        painter.restore()

    def _paint_picture(self, painter: QPainter, area: QRect, tile: Tile) -> None:
        image = self._gallery.thumbnails.get(tile.where)
        if image is None:
            if not self._gallery.loader.isActive():
                self._gallery.loader.start()
        elif image.isNull():
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, "⚠ file missing\nor changed")
        else:
            painter.drawImage(area.center() - image.rect().center(), image)

    def _captions(self, tile: Tile) -> list[tuple[str | None, str]]:
        """Two lines, each with the class whose colour it carries."""
        place, label = tile.place, tile.place.label
        said = [label] if label else dict.fromkeys(one.label for one in place.opinions)
        lines: list[tuple[str | None, str]] = [(name, name) for name in said]
        if tile.suggested:
            lines.append((tile.suggested, f"? {tile.suggested}"))
        extent = "" if place.box else f" ×{place.last - place.frame + 1}"
        return [*lines, (None, self._gallery.patients.get(place.recording, "") + extent)][:2]

"""The square that follows the pointer. Qt paints it over the canvas, so napari redraws nothing."""

from qtpy.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

WARNING = "#ff9f1a"


class Preview(QWidget):
    left = Signal()  # the pointer has left the canvas

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        self.caption = ""
        self.has_pointer = True
        self._square = QRectF()
        self._outline = QPolygonF()
        self._pen = QPen()
        canvas.installEventFilter(self)

    def show_square(self, square: QRectF, colour: str, caption: str, faults: list[str]) -> None:
        self._square, self._outline = square, QPolygonF()
        self.caption = f"{caption}  ⚠ {', '.join(faults)}" if faults else caption
        style = Qt.PenStyle.DashLine if faults else Qt.PenStyle.SolidLine
        self._present(QPen(QColor(WARNING if faults else colour), 2, style))

    def show_outline(self, points: list[QPointF], colour: str) -> None:
        self._outline, self.caption = QPolygonF(points), ""
        self._present(QPen(QColor(colour), 2))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.has_pointer = False
            self.left.emit()
        elif event.type() == QEvent.Type.MouseMove:
            self.has_pointer = True
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setPen(self._pen)
        if not self._outline.isEmpty():
            painter.drawPolygon(self._outline)
            return
        painter.drawRect(self._square)
        label = QRectF(painter.fontMetrics().boundingRect(self.caption)).adjusted(-4, -2, 4, 2)
        left = min(max(self._square.left(), 0), self.width() - label.width())
        above = self._square.top() - label.height() - 3
        label.moveTo(left, above if above >= 0 else self._square.bottom() + 3)
        painter.fillRect(label, QColor(0, 0, 0, 190))
        painter.setPen(QColor("white"))
        painter.drawText(label, Qt.AlignmentFlag.AlignCenter, self.caption)

    def _present(self, pen: QPen) -> None:
        self._pen = pen
        self.setGeometry(self.parentWidget().rect())
        self.show()
        self.update()

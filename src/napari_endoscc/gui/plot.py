"""A small plot in napari's theme. Its curves are drawn once, so a moving cursor costs little."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from qtpy.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_endoscc.gui.plot_axis import Axis

COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#0072b2")
DASHES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DashDotLine, Qt.PenStyle.DotLine)
THRESHOLD_COLOUR = "#e8554e"
GRAB_PIXELS = 6
Align = Qt.AlignmentFlag


@dataclass(frozen=True)
class Series:
    """A curve, broken wherever `y` is NaN. One with a name is listed in the legend."""

    name: str
    x: np.ndarray
    y: np.ndarray
    colour: str | None = None
    style: Literal["line", "dots"] = "line"


class Plot(QWidget):
    clicked = Signal(float)  # the x value, also while dragging
    threshold_moved = Signal(float)

    def __init__(self, x: Axis, y: Axis, height: int = 150) -> None:
        super().__init__()
        self.x_axis, self.y_axis = x, y
        self.series: Sequence[Series] = ()
        self.cursor_at: float | None = None
        self.threshold: float | None = None
        self._threshold_on: Literal["x", "y"] = "y"
        self._shaded: Sequence[tuple[float, float]] = ()
        self._dragging = False
        self._picture: QPixmap | None = None
        self._area = QRectF(0, 0, 1, 1)
        self.setFixedHeight(height)

    def set_series(self, series: Sequence[Series]) -> None:
        """Replace the curves. Call it too after changing an axis's label, range or scale."""
        self.series = series
        self.x_axis.fit([curve.x for curve in series])
        self.y_axis.fit([curve.y for curve in series])
        self._redraw()

    def set_shaded(self, spans: Sequence[tuple[float, float]]) -> None:
        self._shaded = spans
        self._redraw()

    def set_cursor(self, x: float | None) -> None:
        self.cursor_at = x
        self.update()

    def set_threshold(self, value: float | None, on: Literal["x", "y"] = "y") -> None:
        """Show a line that the user can drag."""
        self.threshold, self._threshold_on = value, on
        self.update()

    def point(self, x: float, y: float) -> QPointF:
        """Where a value is drawn."""
        return QPointF(float(self._across(x)), float(self._down(y)))

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.size() * self.devicePixelRatioF()
        if self._picture is None or self._picture.size() != size:
            self._picture = QPixmap(size)
            self._picture.setDevicePixelRatio(self.devicePixelRatioF())
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as painter:
                painter.setFont(self.font())
                self._draw_axes(painter, self._draw_legend(painter))
                self._draw_curves(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if self.cursor_at is not None and self.series:
                painter.setPen(self._ink())
                painter.drawLine(self._line("x", self.cursor_at))
            if self.threshold is not None:
                painter.setPen(QPen(QColor(THRESHOLD_COLOUR), 2, Qt.PenStyle.DashLine))
                painter.drawLine(self._line(self._threshold_on, self.threshold))

    def changeEvent(self, event: QEvent) -> None:
        self._picture = None  # the theme or font may have changed

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragging = False
        if self.threshold is not None:
            gap = self._line(self._threshold_on, self.threshold).p1() - event.position()
            self._dragging = abs(gap.x() if self._threshold_on == "x" else gap.y()) <= GRAB_PIXELS
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        area, at = self._area, event.position()
        x = self.x_axis.value((at.x() - area.left()) / area.width())
        y = self.y_axis.value((area.bottom() - at.y()) / area.height())
        if self._dragging:
            self.set_threshold(x if self._threshold_on == "x" else y, self._threshold_on)
            self.threshold_moved.emit(self.threshold)
        elif self.series:
            self.clicked.emit(x)

    def _redraw(self) -> None:
        self._picture = None
        self.update()

    def _ink(self, alpha: int = 255) -> QColor:
        colour = QColor(self.palette().color(self.foregroundRole()))
        colour.setAlpha(alpha)
        return colour

    def _across(self, x: np.ndarray | float) -> np.ndarray:
        return self._area.left() + self._area.width() * self.x_axis.share(x)

    def _down(self, y: np.ndarray | float) -> np.ndarray:
        return self._area.bottom() - self._area.height() * self.y_axis.share(y)

    def _line(self, on: str, value: float) -> QLineF:
        area = self._area
        if on == "x":
            x = float(np.clip(self._across(value), area.left(), area.right()))
            return QLineF(x, area.top(), x, area.bottom())
        y = float(np.clip(self._down(value), area.top(), area.bottom()))
        return QLineF(area.left(), y, area.right(), y)

    def _pen(self, index: int) -> QPen:
        curve = self.series[index]
        colour = QColor(curve.colour or COLOURS[index % len(COLOURS)])
        if curve.style == "dots":
            return QPen(colour, 5, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap)
        return QPen(colour, 1, DASHES[index % len(DASHES)])

    def _draw_legend(self, painter: QPainter) -> float:
        """Draw the y label and the curves' names along the top, and return the height used."""
        metrics = painter.fontMetrics()
        painter.setPen(self._ink())
        painter.drawText(0, metrics.ascent(), self.y_axis.label)
        x, y = metrics.horizontalAdvance(self.y_axis.label) + 10, 0
        for index, curve in enumerate(self.series):
            if not curve.name:
                continue
            width = metrics.horizontalAdvance(curve.name) + 28
            if x + width > self.width():
                x, y = 0, y + metrics.height()
            if y > self.height() / 2:
                break
            middle = y + metrics.height() // 2
            painter.setPen(self._pen(index))
            painter.drawLine(x + 15 if curve.style == "dots" else x, middle, x + 16, middle)
            painter.setPen(self._ink())
            painter.drawText(x + 20, y + metrics.ascent(), curve.name)
            x += width
        return float(y + metrics.height())

    def _draw_axes(self, painter: QPainter, top: float) -> None:
        metrics = painter.fontMetrics()
        line = metrics.height()
        left = 6 + max([metrics.horizontalAdvance(text) for _, text in self.y_axis.ticks()] or [0])
        width, height = self.width() - left - 12, self.height() - top - 2.5 * line
        area = self._area = QRectF(left, top + line / 2, max(width, 1), max(height, 1))
        painter.setPen(self._ink(50))
        painter.drawRect(area)
        for value, _ in self.y_axis.ticks():
            painter.drawLine(self._line("y", value))
        painter.setPen(self._ink(200))
        for value, text in self.y_axis.ticks():
            box = QRectF(0, float(self._down(value)) - line / 2, left - 4, line)
            painter.drawText(box, Align.AlignRight, text)
        for value, text in self.x_axis.ticks():
            box = QRectF(float(self._across(value)) - 40, area.bottom(), 80, line)
            painter.drawText(box, Align.AlignHCenter, text)
        box = QRectF(0, area.bottom() + line, self.width(), line)
        painter.drawText(box, Align.AlignHCenter, self.x_axis.label)

    def _draw_curves(self, painter: QPainter) -> None:
        painter.setClipRect(self._area.adjusted(-3, -3, 3, 3))
        for start, stop in self._shaded:
            span = QRectF(self._line("x", start).p1(), self._line("x", stop).p2())
            painter.fillRect(span.adjusted(0, 0, 1, 0), self._ink(60))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index, curve in enumerate(self.series):
            painter.setPen(self._pen(index))
            points = np.column_stack([self._across(curve.x), self._down(curve.y)])
            if curve.style == "dots":
                painter.drawPoints(_polygon(np.unique(_finite(points).round(), axis=0)))
                continue
            for stretch in _stretches(points, self.width()):
                if len(stretch) == 1:
                    painter.drawEllipse(QPointF(*stretch[0]), 1.5, 1.5)
                painter.drawPolyline(_polygon(stretch))


def _finite(points: np.ndarray) -> np.ndarray:
    return points[np.isfinite(points).all(axis=1)]


def _stretches(points: np.ndarray, width: int) -> list[np.ndarray]:
    """The unbroken parts of a curve. A long one is first cut down to each column's extremes."""
    if len(points) > 4 * width:
        starts = np.linspace(0, len(points), width, endpoint=False).astype(int)
        extremes = [pick.reduceat(points[:, 1], starts) for pick in (np.fmin, np.fmax)]
        points = np.column_stack([points[starts, 0].repeat(2), np.column_stack(extremes).ravel()])
    known = np.isfinite(points).all(axis=1)
    parts = np.split(points, np.flatnonzero(np.diff(known)) + 1)
    return [part for part in parts if len(part) and np.isfinite(part[0]).all()]


def _polygon(points: np.ndarray) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])

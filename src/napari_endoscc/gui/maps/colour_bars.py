"""The scales of the shaded layers, in a corner of the canvas.

napari's own colour bar takes a fifth of a second to appear, and then slows every frame.
"""

import numpy as np
from napari import Viewer
from napari.layers import Image
from qtpy.QtCore import QRect, Qt
from qtpy.QtGui import QColor, QPainter, QPixmap
from qtpy.QtWidgets import QLabel

from napari_endoscc.gui.internals import canvas_widget
from napari_endoscc.gui.widgets import qt_image

WIDTH, STRIP, MARGIN = 190, 10, 4
_ALIGN = Qt.AlignmentFlag


class ColourBars(QLabel):
    """Follows what the user does to a layer: its colours, limits, gamma, name and visibility."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(canvas_widget(viewer))
        self._viewer = viewer
        self._layers: list[Image] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("padding: 0; margin: 0; border: 0")
        self.move(MARGIN, MARGIN)
        self.hide()
        viewer.layers.events.removed.connect(self._redraw)

    def follow(self, layer: Image) -> None:
        self._layers.append(layer)
        for change in ("visible", "opacity", "name", "colormap", "contrast_limits", "gamma"):
            layer.events[change].connect(self._redraw)

    def _redraw(self) -> None:
        self._layers = [layer for layer in self._layers if layer in self._viewer.layers]
        shown = [layer for layer in self._layers if layer.visible and layer.opacity]
        self.setVisible(bool(shown))
        if not shown:
            return
        height, ratio = 2 * self.fontMetrics().height() + STRIP + MARGIN, self.devicePixelRatioF()
        self.setFixedSize(WIDTH + 2 * MARGIN, len(shown) * height)
        picture = QPixmap(self.size() * ratio)
        picture.setDevicePixelRatio(ratio)
        picture.fill(QColor("black"))
        painter = QPainter(picture)
        painter.setFont(self.font())
        painter.setPen(QColor("white"))
        for number, layer in enumerate(shown):
            _paint_bar(painter, layer, number * height)
        painter.end()
        self.setPixmap(picture)


def _paint_bar(painter: QPainter, layer: Image, top: int) -> None:
    metrics = painter.fontMetrics()
    title = QRect(MARGIN, top, WIDTH, metrics.height())
    strip = QRect(MARGIN, title.bottom() + 1, WIDTH, STRIP)
    name = metrics.elidedText(layer.name, Qt.TextElideMode.ElideMiddle, WIDTH)
    painter.drawText(title, _ALIGN.AlignLeft, name)
    colours = layer.colormap.map(np.linspace(0, 1, WIDTH) ** layer.gamma)[None, :, :3]
    painter.drawImage(strip, qt_image(np.rint(255 * colours).astype(np.uint8)))
    ticks = title.translated(0, title.height() + STRIP)
    places = _ALIGN.AlignLeft, _ALIGN.AlignHCenter, _ALIGN.AlignRight
    low, high = layer.contrast_limits
    for place, value in zip(places, (low, (low + high) / 2, high), strict=True):
        painter.drawText(ticks, place, f"{value:.3g}")

"""Drives a shown napari window with mouse and key events."""

import napari
from qtpy.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QThreadPool, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication

from napari_endoscc.gui.dock import open_dock

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


class Window:
    def __init__(self, qtbot, live):
        self.qtbot = qtbot
        self.viewer = napari.Viewer(show=False)
        self.dock = open_dock(self.viewer)
        self.workspace = self.dock.workspace
        self.workspace.set_live(live)
        self.messages = []
        self.workspace.message.connect(lambda text, _: self.messages.append(text))
        self.main = self.viewer.window._qt_window
        self._canvas = self.viewer.window._qt_viewer.canvas
        self.canvas = self._canvas.native
        self.main.setGeometry(0, 0, 1366, 768)
        self.main.show()
        qtbot.waitExposed(self.main)
        self._open = True

    def close(self):
        if self._open:
            self._open = False
            self.viewer.close()
            QThreadPool.globalInstance().waitForDone()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def wait(self, condition, seconds=60):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=1000 * seconds)

    def settle(self, seconds=120):
        """Wait until every job has ended and its result is shown."""
        QApplication.processEvents()
        self.wait(lambda: not self.workspace.jobs.active, seconds)
        QApplication.processEvents()

    def step(self, name):
        """Click a step's button, and return its panel."""
        self.click(self.dock.buttons[name])
        return self.dock.open_step(name)

    def click(self, target):
        """Click a widget, or the visible button with this text."""
        if isinstance(target, str):
            buttons = self.dock.findChildren(QAbstractButton)
            (target,) = [b for b in buttons if b.text() == target and b.isVisible()]
        QApplication.processEvents()
        assert target.isEnabled(), target.toolTip()
        near_left = QPoint(8, target.height() // 2)  # on a check box's mark
        QTest.mouseClick(target, LEFT, NO_KEYS, near_left)

    def key(self, key, modifiers=NO_KEYS):
        """Press a key, such as "2" or Qt.Key.Key_Delete, over the canvas."""
        QTest.keyClick(self.canvas, key, modifiers)

    def point(self, y, x):
        """Where a pixel of the frame is on the canvas."""
        QApplication.processEvents()
        world_y, world_x = self.workspace.canvas.position_of(y, x)
        to_canvas = self._canvas.view.transform * self._canvas.view.scene.transform
        return QPointF(*map(float, to_canvas.map([world_x, world_y])[:2]))

    def hover(self, y, x):
        self._mouse(QEvent.Type.MouseMove, self.point(y, x), NO_BUTTON, NO_BUTTON)

    def click_pixel(self, y, x, button=LEFT, modifiers=NO_KEYS):
        self.drag((y, x), button=button, modifiers=modifiers)

    def drag(self, start, *through, button=LEFT, modifiers=NO_KEYS):
        """Press on one pixel (y, x), move through the others, and release."""
        points = [self.point(*pixel) for pixel in (start, *through)]
        self._mouse(QEvent.Type.MouseButtonPress, points[0], button, button, modifiers)
        for point in points[1:]:
            self.qtbot.wait(20)  # napari ignores moves that come faster than it draws
            self._mouse(QEvent.Type.MouseMove, point, NO_BUTTON, button, modifiers)
        if through:
            self.qtbot.wait(20)
        self._mouse(QEvent.Type.MouseButtonRelease, points[-1], button, NO_BUTTON, modifiers)

    def drop(self, *paths):
        """Drop files on the viewer."""
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        details = (Qt.DropAction.CopyAction, data, LEFT, NO_KEYS)
        view = self.viewer.window._qt_viewer
        QApplication.sendEvent(view, QDragEnterEvent(QPoint(200, 200), *details))
        QApplication.sendEvent(view, QDropEvent(QPointF(200, 200), *details))

    def colours_at(self, *pixels):
        """The RGB that the canvas shows at each pixel (y, x) of the frame."""
        points = [self.point(*pixel) * self.canvas.devicePixelRatioF() for pixel in pixels]
        picture = self.viewer.screenshot(canvas_only=True, flash=False)
        return [tuple(picture[int(at.y()), int(at.x()), :3].tolist()) for at in points]

    def _mouse(self, kind, point, button, held, modifiers=NO_KEYS):
        event = QMouseEvent(kind, point, self.canvas.mapToGlobal(point), button, held, modifiers)
        QApplication.sendEvent(self.canvas, event)

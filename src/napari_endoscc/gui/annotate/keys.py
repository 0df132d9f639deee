"""A panel's keys. They are caught before napari sees them, whichever layer is selected."""

from collections.abc import Callable, Mapping
from functools import partial

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QTextEdit,
    QWidget,
)

Bindings = Mapping[str, Callable[[], object]]  # by names such as "D" or "Ctrl+Shift+Z"

CLASS_KEYS = "1234567890"
_FIELDS = (QLineEdit, QAbstractSpinBox, QComboBox)
_FOR_TYPING = (*_FIELDS, QTextEdit, QPlainTextEdit)
_Modifier = Qt.KeyboardModifier


def class_keys(choose: Callable[[int], object]) -> Bindings:
    return {key: partial(choose, number) for number, key in enumerate(CLASS_KEYS)}


class Keys(QObject):
    """Active while the panel is on show, except where the user is typing."""

    def __init__(
        self, panel: QWidget, canvas: QWidget, bindings: Bindings, *inner: QWidget
    ) -> None:
        super().__init__(panel)
        self._panel, self._canvas, self._bindings = panel, canvas, bindings
        for widget in (panel, *inner):
            widget.installEventFilter(self)
        QApplication.instance().focusChanged.connect(self._follow_focus)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Show and watched is self._panel:
            for widget in filter(None, (self._canvas, QApplication.focusWidget())):
                self._follow_focus(None, widget)
        if kind == QEvent.Type.Enter and watched is self._canvas and self._should_take_focus():
            watched.setFocus()  # or the class's number would be typed into the reader's name
        if kind not in (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride):
            return False
        action = self._bindings.get(_name(event))
        typing = watched is self._panel and isinstance(QApplication.focusWidget(), _FOR_TYPING)
        if action is None or typing or not self._panel.isVisible():
            return False
        event.accept()  # for a ShortcutOverride, this keeps the key from napari's menus
        if kind == QEvent.Type.KeyPress:
            action()
        return True

    def _should_take_focus(self) -> bool:
        """From any one-line field, ours or napari's. The console keeps it."""
        return self._panel.isVisible() and isinstance(QApplication.focusWidget(), _FIELDS)

    def _follow_focus(self, _: QWidget | None, widget: QWidget | None) -> None:
        if widget is None or isinstance(widget, _FOR_TYPING):
            return
        if widget.window() in (self._panel.window(), self._panel.window().parentWidget()):
            widget.installEventFilter(self)


def _name(event: QKeyEvent) -> str:
    key = QKeySequence(event.key()).toString()
    held = {"Ctrl+": _Modifier.ControlModifier, "Alt+": _Modifier.AltModifier}
    if not key.isdigit():  # French keyboards need Shift for digits
        held["Shift+"] = _Modifier.ShiftModifier
    return "".join(name for name, flag in held.items() if event.modifiers() & flag) + key

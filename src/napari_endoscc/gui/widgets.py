"""Small widgets that every panel uses."""

import html
from collections.abc import Callable
from pathlib import Path

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QImage, QPixmap
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from napari_endoscc.imaging.prepare import as_rgb


class Text(QLabel):
    """Wrapping plain text: a name that a user typed is never read as markup."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumWidth(1)  # a long path must not widen the dock


class Heading(Text):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.setStyleSheet("font-weight: bold; margin-top: 6px")


class Readout(Text):
    """Text that changes with every frame. It never shrinks, so what is below it stays put."""

    def show_text(self, text: str) -> None:
        if text != self.text():
            self.setText(text)
            self.setFixedHeight(max(self.minimumHeight(), self.heightForWidth(self.width())))


class Button(QPushButton):
    """A button that says what is missing while it is disabled."""

    def __init__(self, text: str, on_click: Callable[[], object], tip: str = "") -> None:
        super().__init__(text)
        self._tip = tip
        self.missing = ""
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the canvas
        self.clicked.connect(lambda: on_click())
        self.require("")

    def require(self, missing: str) -> None:
        """Disable the button with `missing` as the reason, or enable it if that is empty."""
        self.missing = missing
        self.setEnabled(not missing)
        self.setToolTip(plain_tip(missing or self._tip))


class Choice(QComboBox):
    """A drop-down list that long entries do not widen."""

    def __init__(self, *entries: str) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self.addItems(entries)


class Stack(QWidget):
    """A part of a panel: widgets from top to bottom, with no margin."""

    def __init__(self, *widgets: QWidget) -> None:
        super().__init__()
        _fill(QVBoxLayout(self), *widgets)

    def add(self, *widgets: QWidget) -> None:
        _fill(self.layout(), *widgets)


class Fold(QWidget):
    """Options that stay folded away until asked for."""

    def __init__(self, title: str, *contents: QWidget, expanded: bool = False) -> None:
        super().__init__()
        self.body = Stack(*contents)
        self.toggle = QToolButton()
        self.toggle.setText(title)
        self.toggle.setCheckable(True)
        self.toggle.setStyleSheet("border: none; background: transparent; font-weight: bold")
        self.toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.toggled.connect(self.expand)
        _fill(QVBoxLayout(self), self.toggle, self.body)
        self.expand(expanded)

    def expand(self, expanded: bool = True) -> None:
        self.toggle.setChecked(expanded)
        self.toggle.setArrowType(Qt.ArrowType.DownArrow if expanded else Qt.ArrowType.RightArrow)
        self.body.setVisible(expanded)


class Panel(QWidget):
    """One step of the dock: widgets from top to bottom. The dock makes it scroll."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(4, 4, 4, 4)
        self._layout.setSpacing(4)
        self._layout.addStretch()

    def add(self, *widgets: QWidget, stretch: int = 0) -> None:
        for widget in widgets:
            self._layout.insertWidget(self._layout.count() - 1, widget, stretch)


def row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    _fill(QHBoxLayout(holder), *widgets)
    return holder


def form(fields: dict[str, QWidget]) -> QWidget:
    holder = QWidget()
    layout = QFormLayout(holder)
    _fill(layout)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for label, widget in fields.items():
        widget.setSizePolicy(QSizePolicy.Policy.Expanding, widget.sizePolicy().verticalPolicy())
        layout.addRow(label, widget)
    return holder


def _fill(layout: QLayout, *widgets: QWidget) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)


def plain_tip(text: str) -> str:
    """Tooltips have no plain-text mode, so the text is escaped."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(12, 12)
    pixmap.fill(QColor(colour))
    return QIcon(pixmap)


def qt_image(pixels: np.ndarray) -> QImage:
    """A copy of 8-bit grey or RGB pixels."""
    rgb = np.ascontiguousarray(as_rgb(pixels))
    return QImage(rgb.data, *rgb.shape[1::-1], rgb.strides[0], QImage.Format.Format_RGB888).copy()


def confirm(parent: QWidget, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    box = QMessageBox(
        QMessageBox.Icon.Question, "EndoSCC", question, buttons.Yes | buttons.Cancel, parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    return bool(box.exec() == buttons.Yes)


def ask_open(parent: QWidget, title: str, pattern: str = "") -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, "", pattern)
    return Path(name) if name else None


def ask_open_many(parent: QWidget, title: str, pattern: str = "") -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, "", pattern)
    return [Path(name) for name in names]


def ask_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def ask_save(parent: QWidget, title: str, suffix: str) -> Path | None:
    """A path that ends in `suffix`. The user has agreed to replace any file that is there."""
    name, _ = QFileDialog.getSaveFileName(parent, title, "", f"*{suffix}")
    if not name or name.endswith(suffix):
        return Path(name) if name else None
    path = Path(name + suffix)  # the dialog has not asked about this name
    return None if path.exists() and not confirm(parent, f"Replace {path.name}?") else path

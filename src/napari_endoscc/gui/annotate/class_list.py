"""The classes as buttons, and the form that edits them."""

from collections.abc import Callable
from functools import partial

from qtpy.QtGui import QColor
from qtpy.QtWidgets import QColorDialog, QGridLayout, QLineEdit, QSizePolicy, QSpinBox, QWidget

from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.widgets import Button, Choice, Fold, form, row, swatch
from napari_endoscc.study.settings import PATCH_SIZES
from napari_endoscc.study.store import Study


class ClassButtons(QWidget):
    """One button a class, with its key. With `marked`, the chosen class's stays down."""

    def __init__(self, reading: Reading, on_click: Callable[[int], object], marked: bool) -> None:
        super().__init__()
        self._reading, self._on_click, self._marked = reading, on_click, marked
        self.buttons: dict[str, Button] = {}
        self._listed: list[tuple[str, str]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        reading.class_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        if self._listed != list(self._reading.colours.items()):
            self._listed = list(self._reading.colours.items())
            for button in self.buttons.values():
                button.hide()
                button.deleteLater()
            self.buttons = {
                name: self._add(n, name) for n, name in enumerate(self._reading.colours)
            }
        for name, button in self.buttons.items():
            button.setChecked(name == self._reading.label)

    def _add(self, number: int, name: str) -> Button:
        title = f"{self._reading.key_of(name)}  {name}".replace("&", "&&")
        button = Button(title, partial(self._on_click, number), name)
        button.setIcon(swatch(self._reading.colour_of(name)))
        button.setCheckable(self._marked)
        button.setStyleSheet("QPushButton { text-align: left } :checked { border: 2px solid }")
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._grid.addWidget(button, *divmod(number, 2))
        return button


class ClassEditor(Fold):
    def __init__(self, reading: Reading) -> None:
        self.name = QLineEdit(placeholderText="A name to add, or to give the chosen class")
        self.positive = Choice()
        self.patch_size = QSpinBox(keyboardTracking=False, suffix=" pixels")
        self.patch_size.setRange(PATCH_SIZES[0], PATCH_SIZES[-1])
        buttons = row(
            Button("Add", self._add),
            Button("Rename", self._rename),
            Button("Colour…", self._recolour),
            Button("Remove", self._remove),
        )
        options = form({"Positive class": self.positive, "Patch size": self.patch_size})
        super().__init__("Edit classes", self.name, buttons, options)
        self._reading, self._workspace = reading, reading.workspace
        self.name.returnPressed.connect(self._add)
        self.positive.activated.connect(self._set_positive)
        self.patch_size.valueChanged.connect(self._set_patch_size)
        self._workspace.study_changed.connect(self._refresh)
        self._workspace.study_edited.connect(self._follow_edit)
        self._refresh()

    def _follow_edit(self) -> None:
        if self._workspace.edited_tables & {"classes", "settings"}:
            self._refresh()

    def _refresh(self) -> None:
        if study := self._workspace.study:
            names = [None, *study.colours()]
            self.positive.clear()
            for name in names:
                self.positive.addItem(name or "(none)", name)
            self.positive.setCurrentIndex(names.index(study.positive))
            self.patch_size.blockSignals(True)
            self.patch_size.setValue(study.patch_size)
            self.patch_size.blockSignals(False)

    def _edit(self, change: Callable[..., object], *values: object) -> None:
        self._workspace.edit(partial(change, self._workspace.study, *values))
        self._refresh()

    def _add(self) -> None:
        self._edit(Study.add_class, self.name.text())
        self.name.clear()

    def _rename(self) -> None:
        self._edit(Study.rename_class, self._reading.label or "", self.name.text())
        self.name.clear()

    def _recolour(self) -> None:
        colour = QColorDialog.getColor(QColor(self._reading.colour_of(self._reading.label)), self)
        if colour.isValid():
            self._edit(Study.recolour_class, self._reading.label or "", colour.name())

    def _remove(self) -> None:
        self._edit(Study.remove_class, self._reading.label or "")

    def _set_positive(self) -> None:
        self._edit(Study.set_positive, self.positive.currentData())

    def _set_patch_size(self, size: int) -> None:
        self._edit(Study.set_patch_size, size)

"""Who is reading, on what basis, and whether blind."""

from typing import get_args

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QLineEdit, QWidget

from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.widgets import Choice
from napari_endoscc.study.records import Basis


class ReaderForm(QWidget):
    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._reading = reading
        self.name = QLineEdit(toolTip="Your labels are signed with this name")
        self.name.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.basis = Choice(*get_args(Basis))
        self.basis.setToolTip("What your labels rest on")
        self.basis.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.blind = QCheckBox("Blind", toolTip="Hide the model, and other readers' labels")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (QLabel("Reader"), self.name, self.basis, self.blind):
            layout.addWidget(widget, stretch=widget in (self.name, self.basis))
        self.name.editingFinished.connect(self._rename)
        self.basis.currentTextChanged.connect(reading.set_basis)
        self.blind.clicked.connect(reading.workspace.set_blind)
        reading.reader_changed.connect(self._refresh)
        self._refresh()

    def _rename(self) -> None:
        if self.name.isModified():
            self._reading.set_reader(self.name.text())
        self.name.clearFocus()  # so that the next key chooses a class

    def _refresh(self) -> None:
        self.name.setText(self._reading.reader)
        self.blind.setChecked(self._reading.workspace.blind)

"""Undo and Redo, for every panel that edits the study."""

from qtpy.QtWidgets import QHBoxLayout, QWidget

from napari_endoscc.gui.widgets import Button
from napari_endoscc.gui.workspace import Workspace


class UndoButtons(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.undo = Button("Undo", self._undo, "Ctrl+Z")
        self.redo = Button("Redo", self._redo, "Ctrl+Shift+Z")
        self.keys = {"Ctrl+Z": self._undo, "Ctrl+Shift+Z": self._redo, "Ctrl+Y": self._redo}
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.undo)
        layout.addWidget(self.redo)
        workspace.study_changed.connect(self._refresh)
        workspace.study_edited.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        study = self._workspace.study
        self.undo.require("" if study and study.undo_title() else "There is nothing to undo.")
        self.redo.require("" if study and study.redo_title() else "There is nothing to redo.")

    def _undo(self) -> None:
        if (study := self._workspace.study) and (title := self._workspace.edit(study.undo)):
            self._workspace.say(f"Undone: {title}.")

    def _redo(self) -> None:
        if (study := self._workspace.study) and (title := self._workspace.edit(study.redo)):
            self._workspace.say(f"Redone: {title}.")

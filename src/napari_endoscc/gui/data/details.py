"""Saying whose the selected recordings are."""

from functools import partial

from qtpy.QtWidgets import QLineEdit

from napari_endoscc.gui.data.recording_tree import MIXED, SHOWN_DETAILS, RecordingTree, shared_value
from napari_endoscc.gui.widgets import Stack, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.study.records import StudyRecording


class Details(Stack):
    """What is typed is stored on Enter or on leaving the field, like every other edit."""

    def __init__(self, workspace: Workspace, tree: RecordingTree) -> None:
        super().__init__()
        self._workspace, self._tree = workspace, tree
        self._files: list[StudyRecording] = []
        self.fields = {name: QLineEdit() for name in SHOWN_DETAILS}
        for name, field in self.fields.items():
            field.editingFinished.connect(partial(self._store, name))
        self.add(row(*self.fields.values()))
        tree.itemSelectionChanged.connect(self._follow_selection)
        self._follow_selection()

    def _follow_selection(self) -> None:
        self._files = self._tree.selected()
        for name, field in self.fields.items():
            value = shared_value(self._files, name)
            field.setText("" if value == MIXED else value)
            field.setPlaceholderText(f"{name.title()} {MIXED}" if value == MIXED else name.title())
            field.setEnabled(bool(self._files))
            field.setToolTip(f"The {name} of the rows selected above")

    def _store(self, name: str) -> None:
        field, study = self.fields[name], self._workspace.study
        if study is not None and field.isModified():
            field.setModified(False)
            keys = [file.id for file in self._files]
            self._workspace.edit(lambda: study.set_details(keys, **{name: field.text()}))

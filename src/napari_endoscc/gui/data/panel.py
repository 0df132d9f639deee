"""The Data step."""

from pathlib import Path

from napari_endoscc.gui.annotate.keys import Keys
from napari_endoscc.gui.annotate.patch_layer import PatchLayer
from napari_endoscc.gui.annotate.undo import UndoButtons
from napari_endoscc.gui.data.details import Details
from napari_endoscc.gui.data.lost_files import LostFiles
from napari_endoscc.gui.data.preferences import recall, remember
from napari_endoscc.gui.data.recording_tree import RecordingTree
from napari_endoscc.gui.data.sharing import Sharing
from napari_endoscc.gui.widgets import (
    Button,
    Choice,
    Fold,
    Heading,
    Panel,
    Stack,
    Text,
    ask_folder,
    ask_open,
    ask_open_many,
    ask_save,
    form,
    row,
)
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.study.classes import PRESETS
from napari_endoscc.study.layouts import LAYOUTS
from napari_endoscc.study.schema import SUFFIX

WELCOME = (
    "A study is one file that holds your labels, and every change is stored in it at once. "
    "Keep it beside your recordings, so that they can move together."
)


class DataPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        PatchLayer.of(workspace)  # labels are on show from the first step
        self.title, self.summary = Heading(""), Text()
        self.reopen = Button("Reopen", self._reopen)
        self.tree = RecordingTree(lambda file: workspace.show(file.path))
        self.details = Details(workspace, self.tree)
        self.lost = LostFiles(workspace)
        self.sharing = Sharing(workspace)
        self.remove = Button("Remove", self._remove, "With their labels. The files themselves stay")
        self.layout_choice = Choice("work it out", *LAYOUTS)
        self.modality = Choice(*map(str.upper, PRESETS))
        self._build()
        self.modality.activated.connect(self._set_modality)
        self.tree.itemSelectionChanged.connect(self._follow_selection)
        self.lost.checked.connect(self._list)
        workspace.study_changed.connect(self._follow_study)
        workspace.study_edited.connect(self._follow_edit)
        self._follow_study()

    def _build(self) -> None:
        undo = UndoButtons(self._workspace)
        Keys(self, self._workspace.canvas.widget, undo.keys)
        options = form({"Sub-folders are": self.layout_choice, "Modality": self.modality})
        self._body = Stack(
            row(
                Button("Add files…", self._add_files, "Images, recordings or a manifest"),
                Button("Add folder…", self._add_folder, "With all its sub-folders"),
            ),
            self.lost,
            self.tree,
            self.details,
            row(self.remove, undo),
            self.sharing,
            Fold("Options", options),
        )
        studies = row(Button("New study…", self._create), Button("Open study…", self._open))
        self.add(studies, self.reopen, self.title, self.summary)
        self.add(self._body, stretch=1)

    def _follow_study(self) -> None:
        study = self._workspace.study
        last = Path(str(recall().get("study", "")))
        self.reopen.setText(f"Reopen {last.stem[:40]}".replace("&", "&&"))
        self.reopen.setVisible(study is None and last.suffix == SUFFIX)
        self._body.setVisible(study is not None)
        self.title.setText(study.path.stem if study else "No study is open")
        if study is None:
            self.summary.setText(WELCOME)
            return
        remember(study=str(study.path))
        self._workspace.edit(study.database.claim)  # says at once if it can only be read
        self._list()
        self.lost.check()

    def _follow_edit(self) -> None:
        if self._workspace.edited_tables & {"recordings", "settings"}:
            self._list()
            self.lost.check()

    def _list(self) -> None:
        if study := self._workspace.study:
            files = study.recordings()
            patients = len({file.patient for file in files} - {None})
            text = f"Files: {len(files):,}. Patients: {patients:,}. Double-click a row to see it."
            if nameless := sum(file.patient is None for file in files):
                text += f" Without a patient: {nameless:,}. Select rows, and type a name below."
            self.summary.setText(text if files else "Add recordings, or drop them on the viewer.")
            self.modality.setCurrentText((study.modality or "nbi").upper())
            self.tree.fill(study.sequences(), self.lost.problems)

    def _follow_selection(self) -> None:
        self.remove.require("" if self.tree.selectedItems() else "Select rows first.")

    def _create(self) -> None:
        if path := ask_save(self, "New study", SUFFIX):
            self._workspace.create_study(path)

    def _open(self) -> None:
        if path := ask_open(self, "Open study", f"*{SUFFIX}"):
            self._workspace.open_study(path)

    def _reopen(self) -> None:
        self._workspace.open_study(Path(recall().get("study", "")))

    def _add_files(self) -> None:
        self._workspace.open_paths(ask_open_many(self, "Add images, recordings or a manifest"))

    def _add_folder(self) -> None:
        if folder := ask_folder(self, "Add a folder"):
            layout = self.layout_choice.currentText()
            self._workspace.open_paths([folder], layout if layout in LAYOUTS else None)

    def _remove(self) -> None:
        if study := self._workspace.study:
            keys = [file.id for file in self.tree.selected()]
            self._workspace.edit(lambda: study.remove_recordings(keys))

    def _set_modality(self) -> None:
        if study := self._workspace.study:
            self._workspace.edit(lambda: study.set_modality(self.modality.currentText().lower()))

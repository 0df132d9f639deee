"""The Annotate step."""

from collections.abc import Callable
from functools import partial

from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QLabel

from napari_endoscc.gui.annotate.bare_tissue import BareTissue
from napari_endoscc.gui.annotate.class_list import ClassButtons, ClassEditor
from napari_endoscc.gui.annotate.counts import CountTable
from napari_endoscc.gui.annotate.frame_labels import FrameLabels
from napari_endoscc.gui.annotate.keys import Bindings, Keys, class_keys
from napari_endoscc.gui.annotate.pointer import Pointer
from napari_endoscc.gui.annotate.reader_form import ReaderForm
from napari_endoscc.gui.annotate.reading import Reading
from napari_endoscc.gui.annotate.undo import UndoButtons
from napari_endoscc.gui.widgets import Fold, Panel, Stack, Text
from napari_endoscc.gui.workspace import Workspace

HELP = {
    "1 2 3 …": "choose a class",
    "Click": "add a patch (Ctrl: overlap)",
    "Drag": "move a patch, or the view",
    "Shift+drag": "outline a region to fill",
    "Delete, E": "delete, relabel at the pointer",
    "A D, ← →": "previous, next frame",
    "Q, S": "previous, next sequence",
    "F, R R, W": "label frame, range, whole",
    "C, X": "clear label, exclude frame",
    "M, H": "hide the maps, fit the frame",
    "Ctrl+Z": "undo (with Shift: redo)",
}


class AnnotatePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        reading = self.reading = Reading.of(workspace)
        self.pointer: Pointer | None = None
        self._tissue = BareTissue(workspace)
        self.reader = ReaderForm(reading)
        self.classes = ClassButtons(reading, reading.choose, marked=True)
        self.frame_labels = FrameLabels(reading)
        self.counts = CountTable(reading)
        self.editor = ClassEditor(reading)
        self.undo = UndoButtons(workspace)
        self._no_study = Text("Create or open a study in the Data step, to hold your labels.")
        self._body = Stack(
            self.reader,
            self.classes,
            self.frame_labels,
            self.undo,
            Fold("Keys", _key_list(), expanded=True),
            Fold("Counts by patient", self.counts, expanded=True),
            self.editor,
        )
        self.add(self._no_study, self._body)
        Keys(self, workspace.canvas.widget, self._bindings())
        workspace.study_changed.connect(self._follow_study)
        self._follow_study()

    def showEvent(self, event: QShowEvent) -> None:
        if self.pointer is None:
            self.pointer = Pointer(self._workspace)
        self.pointer.set_active(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._tissue.restore_maps()
        if self.pointer is not None:
            self.pointer.set_active(False)

    def _bindings(self) -> Bindings:
        step = self._workspace.step
        actions: Bindings = {
            **class_keys(self.reading.choose),
            **self.frame_labels.keys,
            **self.undo.keys,
            **dict.fromkeys(("Del", "Backspace"), partial(self._point, Pointer.delete)),
            "M": self._tissue.toggle,
            "H": self._workspace.canvas.fit,
            "E": partial(self._point, Pointer.relabel),
            **dict.fromkeys(("D", "Right"), partial(step, 1)),
            **dict.fromkeys(("A", "Left"), partial(step, -1)),
            **dict.fromkeys(("S", "PgDown"), partial(self._step_sequence, 1)),
            **dict.fromkeys(("Q", "PgUp"), partial(self._step_sequence, -1)),
        }
        return {key: partial(self._workspace.when_shown, one) for key, one in actions.items()}

    def _point(self, action: Callable[[Pointer], None]) -> None:
        if self.pointer is not None:
            action(self.pointer)

    def _step_sequence(self, by: int) -> None:
        if spot := self.reading.spot:
            sequences = spot.study.sequences()
            here = next(n for n, one in enumerate(sequences) if spot.recording in one.recordings)
            if 0 <= here + by < len(sequences):
                self._workspace.show(sequences[here + by].recordings[0].path)

    def _follow_study(self) -> None:
        self._no_study.setVisible(self._workspace.study is None)
        self._body.setVisible(self._workspace.study is not None)


def _key_list() -> QLabel:
    line = "<tr><td><b>{}</b>&nbsp;&nbsp;</td><td>{}</td></tr>"
    label = QLabel(f"<table>{''.join(line.format(*entry) for entry in HELP.items())}</table>")
    label.setMinimumWidth(1)
    return label

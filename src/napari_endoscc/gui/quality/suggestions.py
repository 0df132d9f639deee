"""Suggests the frames of a sequence that are most worth labelling, and steps through them."""

import numpy as np
from qtpy.QtWidgets import QSpinBox

from napari_endoscc.gui.quality.survey import modality_for, recordings_shown
from napari_endoscc.gui.widgets import Button, Stack, Text, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.picking import pick_frames
from napari_endoscc.imaging.prepare import Prepared, prepare_frame
from napari_endoscc.media.opening import read_frame
from napari_endoscc.progress import Progress

PICKING = "Picking frames"


class FrameSuggestions(Stack):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.picked: list[int] = []
        self.count = QSpinBox(minimum=1, maximum=100, value=8, toolTip="How many at most")
        tip = "Sharp, well-lit frames of this sequence that differ from each other"
        self.suggest = Button("Suggest frames to label", self._suggest, tip)
        self.next = Button("Next", self._go_to_next, "Go to the next suggested frame")
        self.text = Text()
        self.add(row(self.suggest, self.count, self.next), self.text)
        workspace.sequence_changed.connect(self._forget)
        self._forget()

    def _forget(self) -> None:
        self._workspace.jobs.cancel(PICKING)
        self.suggest.require("" if self._workspace.frames else "Open a recording first.")
        self._set([], "")

    def _suggest(self) -> None:
        study, frames, count = self._workspace.study, self._workspace.frames, self.count.value()
        assert frames is not None
        entries = {entry.path: entry for entry in recordings_shown(self._workspace)}

        def pick(progress: Progress) -> list[int]:
            modality = modality_for(study, frames)
            excluded = study.excluded_frames() if study else {}
            out = {(path, n) for path, entry in entries.items() for n in excluded.get(entry.id, ())}
            locate = frames.recording.locate

            def read(index: int) -> tuple[np.ndarray, Prepared]:
                path, number = locate(index)
                frame, entry = read_frame(path, number), entries.get(path)
                return frame, prepare_frame(frame, modality, entry.disc if entry else None)

            candidates = [index for index in range(len(frames)) if locate(index) not in out]
            return pick_frames(read, candidates, count, progress)

        self._workspace.jobs.start(PICKING, pick, self._show)

    def _show(self, picked: list[int]) -> None:
        if picked:
            self._set(picked, f"Suggested frames: {', '.join(map(str, picked))}")
            self._workspace.go_to(picked[0])
        else:
            self._set([], "Every frame of this sequence is flagged or excluded.")

    def _set(self, picked: list[int], text: str) -> None:
        self.picked = picked
        self.text.setText(text)
        self.text.setVisible(bool(text))
        self.next.require("" if picked else "Ask for suggestions first.")

    def _go_to_next(self) -> None:
        later = (index for index in self.picked if index > self._workspace.frame)
        self._workspace.go_to(next(later, self.picked[0]))

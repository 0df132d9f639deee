"""Choosing frames by a rule, seeing what that would cost each class, and excluding them."""

from itertools import compress

import numpy as np
from qtpy.QtCore import QSignalBlocker, Signal
from qtpy.QtWidgets import QSpinBox

from napari_endoscc.gui.annotate.undo import UndoButtons
from napari_endoscc.gui.quality.survey import Survey
from napari_endoscc.gui.quality.table import Table
from napari_endoscc.gui.widgets import Button, Choice, Stack, Text, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.imaging.quality import NOISY_RAW_MEDIAN, Flag

BELOW, THIS_FRAME, RANGE, ANY_FLAG = "Median below", "This frame", "Frames from", "Any flag"
FLAG_NAMES: dict[Flag, str] = {
    "noisy": "Noisy",
    "motion": "Motion streaks",
    "lost_contact": "Lost contact",
    "doubled": "Doubled",
    "blurred": "Blurred",
    "dark": "Too dark",
    "overexposed": "Overexposed",
    "no_field": "No field of view",
}
UNFINISHED = "Not every frame is measured yet."
_FLAG_OF = {name: flag for flag, name in FLAG_NAMES.items()}


class Exclusion(Stack):
    previewed = Signal()

    def __init__(self, workspace: Workspace, survey: Survey) -> None:
        super().__init__()
        self._workspace, self._survey = workspace, survey
        self._thresholds = {True: NOISY_RAW_MEDIAN, False: 0}  # for raw and for display values
        self.chosen: np.ndarray | None = None
        self.rule = Choice(BELOW, THIS_FRAME, RANGE, ANY_FLAG, *FLAG_NAMES.values())
        self.threshold = QSpinBox(maximum=2**16 - 1, toolTip="Or drag the red line in the plot")
        self.first, self.last = QSpinBox(), QSpinBox(prefix="to ")
        self.preview = Text()
        self.exclude = Button("Exclude", lambda: self._apply(True), "Never train on these frames")
        self.include = Button("Include", lambda: self._apply(False), "Take these frames back in")
        self.history = UndoButtons(workspace)
        self.add(
            row(self.rule, self.threshold, self.first, self.last),
            row(self.exclude, self.include, self.history),
            self.preview,
        )
        self.threshold.valueChanged.connect(self.set_threshold)
        self.rule.currentIndexChanged.connect(self._change_rule)
        for signal in (self.first.valueChanged, self.last.valueChanged, survey.changed):
            signal.connect(self._preview)
        workspace.frame_changed.connect(self._follow_frame)

    def set_threshold(self, value: float) -> None:
        if self._survey.table is not None:
            self._thresholds[self._survey.table.shows_raw] = max(0, round(value))
            self.rule.setCurrentText(BELOW)
            self._preview()

    def toggle_frame(self) -> None:
        """Exclude the frame on show, or take it back in."""
        study, place = self._workspace.study, self._workspace.place
        if study and place and (entry := study.recording_at(place[0])):
            self._workspace.edit(lambda: study.toggle_excluded(entry.id, place[1]))

    def _change_rule(self) -> None:
        if self.rule.currentText() == RANGE:
            self.first.setValue(self._workspace.frame)
            self.last.setValue(self._workspace.frame)
        self._preview()

    def _follow_frame(self) -> None:
        if self.rule.currentText() == THIS_FRAME and self.isVisible():
            self._preview()

    def _preview(self) -> None:
        table, rule = self._survey.table, self.rule.currentText()
        self.threshold.setVisible(rule == BELOW)
        for end in (self.first, self.last):
            end.setVisible(rule == RANGE)
        if table is None:
            self.chosen = None
            self.preview.clear()
        else:
            self._fit_inputs(table)
            self.chosen = self._choose(table, rule)
            caveat = "" if self._is_settled(rule) else f"{UNFINISHED}\n"
            self.preview.setText(caveat + table.summary(self.chosen))
        self._require(table, rule)
        self.previewed.emit()

    def _fit_inputs(self, table: Table) -> None:
        if self.threshold.value() != self._thresholds[table.shows_raw]:
            with QSignalBlocker(self.threshold):
                self.threshold.setValue(self._thresholds[table.shows_raw])
        for end in (self.first, self.last):
            end.setMaximum(table.shown - 1)

    def _choose(self, table: Table, rule: str) -> np.ndarray:
        if rule == BELOW:
            return table.below(self.threshold.value())
        if rule == THIS_FRAME:
            return table.between(self._workspace.frame, self._workspace.frame)
        if rule == RANGE:
            return table.between(self.first.value(), self.last.value())
        return table.flagged() if rule == ANY_FLAG else table.flags[_FLAG_OF[rule]]

    def _is_settled(self, rule: str) -> bool:
        return self._survey.complete or rule in (THIS_FRAME, RANGE)

    def _require(self, table: Table | None, rule: str) -> None:
        if table is None or self.chosen is None:
            to_exclude = to_include = "Open a recording first."
        elif not table.keys[0][0]:
            to_exclude = to_include = "Add these frames to a study first, in the Data step."
        elif not self._is_settled(rule):
            to_exclude = to_include = UNFINISHED
        else:
            out = table.excluded[self.chosen]
            to_exclude = "The rule picks no frame that is still in." if out.all() else ""
            to_include = "" if out.any() else "The rule picks no frame that is excluded."
        self.exclude.require(to_exclude)
        self.include.require(to_include)

    def _apply(self, excluded: bool) -> None:
        study, table = self._workspace.study, self._survey.table
        assert study and table and self.chosen is not None
        keys = list(compress(table.keys, self.chosen & (table.excluded != excluded)))

        count = f"{len(keys):,} frame{'s' * (len(keys) != 1)}"
        self._workspace.jobs.start(
            "Storing the exclusions",
            lambda _: study.set_excluded(keys, excluded),
            lambda _: self._workspace.say(f"{'Excluded' if excluded else 'Included'} {count}."),
        )

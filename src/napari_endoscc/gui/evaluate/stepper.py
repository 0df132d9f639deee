"""Stepping through tested cases, each under the map of the model that never saw its patient."""

from pathlib import Path

import numpy as np
from qtpy.QtGui import QHideEvent

from napari_endoscc.evaluation.cases import Cases
from napari_endoscc.evaluation.results import Evaluation
from napari_endoscc.gui.inspect.legend import verdict
from napari_endoscc.gui.widgets import Button, Readout, Stack, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.methods.model import Model
from napari_endoscc.methods.model_file import load_model

LOADING = "Loading the fold's model"
HINT = "Click a cell or a bar to step through its cases."


class Stepper(Stack):
    def __init__(self, workspace: Workspace, evaluation: Evaluation) -> None:
        self._workspace, self._evaluation = workspace, evaluation
        self.cases: Cases | None = None
        self._position = 0
        self._loaded: tuple[Path, Model] | None = None
        self._unseen: set[Path] = set()  # the files that the model on show was tested on
        self.text = Readout()
        self.text.setMinimumHeight(3 * self.text.fontMetrics().lineSpacing())
        self.back = Button("Previous", lambda: self._move(-1))
        self.forward = Button("Next", lambda: self._move(1))
        self.done = Button("Done", self.stop, "Go back to the map of your own model.")
        super().__init__(row(self.back, self.forward, self.done), self.text)
        workspace.frame_changed.connect(self._follow_frame)
        self.stop()

    def hideEvent(self, event: QHideEvent) -> None:
        """Elsewhere nothing would say that the map is a fold's, and not the user's own model's."""
        if not event.spontaneous() and not self._workspace.closed:
            self.stop()

    def start(self, cases: Cases) -> None:
        """Mistakes come first, the most confident of them before the rest."""
        self.stop()
        if len(cases):
            self._position = 0
            self.cases = cases[np.lexsort((-cases.confidence, cases.correct))]
            self._move(0)

    def stop(self) -> None:
        self.cases, self._unseen = None, set()
        self._workspace.jobs.cancel(LOADING)
        self._workspace.maps.set_stand_in(None)
        self._describe(HINT)

    def _move(self, by: int) -> None:
        assert self.cases is not None
        self._position = (self._position + by) % len(self.cases)
        workspace = self._workspace
        fold = self._evaluation.results[0].folds[self.cases.folds[self._position]]
        if fold.failure:
            self._show(None)
        elif self._loaded is not None and self._loaded[0] == fold.model_path:
            self._show(self._loaded[1])
        else:
            device = workspace.device

            def keep(model: Model) -> None:
                self._loaded = fold.model_path, model
                self._show(model)

            workspace.jobs.latest(LOADING, lambda _: load_model(fold.model_path, device), keep)

    def _show(self, model: Model | None) -> None:
        assert self.cases is not None
        workspace, examples = self._workspace, self._evaluation.examples
        result, case = self._evaluation.results[0], self.cases[self._position]
        example, split = examples[int(case.rows)], result.trial.experiment.splits[int(case.folds)]
        fold = result.folds[int(case.folds)]
        if model is None or fold.scores is None:
            said = f"No answer: {fold.failure}"
        else:
            scores = fold.scores[split.test.searchsorted(case.rows)]
            answer = verdict(model.card, scores, float(case.tau))
            said = f"The model that never saw this patient: {answer}."
        self._describe(
            f"{self._position + 1} of {len(self.cases):,}: {example.patient or example.fold}, "
            f"labelled {example.label}.\n{said}"
        )
        workspace.jobs.cancel(LOADING)
        self._unseen = {examples[number].path for number in split.test}
        workspace.maps.set_stand_in(model)
        workspace.show(example.path, example.frame, example.box)

    def _follow_frame(self) -> None:
        """On another patient's frame the fold's model would be mapping its own training data."""
        place = self._workspace.place
        if self._unseen and place is not None and place[0] not in self._unseen:
            self._unseen = set()
            self._workspace.maps.set_stand_in(None)
            self._describe("You have left these cases, so any map is your own model's again.")

    def _describe(self, text: str) -> None:
        self.text.show_text(text)
        for button in (self.back, self.forward, self.done):
            button.require(HINT if self.cases is None else "")

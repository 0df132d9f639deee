"""Going to the patches and frames on which the model and the label differ."""

from dataclasses import dataclass
from functools import partial

from napari_endoscc.gui.inspect.legend import verdict
from napari_endoscc.gui.widgets import Button, Stack, Text, row
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.confidence import Scores
from napari_endoscc.methods.mismatches import find_mismatches
from napari_endoscc.methods.model import Model
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Example
from napari_endoscc.study.store import Study

COMPARING = "Comparing with the labels"
OUTDATED = "⚠ This list is from before your latest edits. Press Find to renew it."


@dataclass(frozen=True)
class Differences:
    model: Model
    cases: list[tuple[Example, Scores]]  # the most confident first
    summary: str


def find_differences(model: Model, study: Study, progress: Progress) -> Differences:
    card, labelled = model.card, study.examples()
    cases, examples, assessable = find_mismatches(model, labelled, progress)
    summary = f"They differ on {len(cases):,} of {assessable:,} assessable examples."
    if unknown := len(labelled) - len(examples):
        summary += f" {unknown:,} more have a class that the model does not know."
    if set(card.trained_on) & {fingerprint(path) for path in {row.path for row in examples}}:
        summary += " The model was trained on some of them, so this is not its accuracy."
    return Differences(model, cases, summary)


class ErrorFinder(Stack):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.found: Differences | None = None
        self._position = -1
        self.search = Button("Find", self._find)
        self.back = Button("Previous", lambda: self._move(-1))
        self.forward = Button("Next", lambda: self._move(1))
        self.summary, self.case = Text(), Text()
        super().__init__(row(self.search, self.back, self.forward), self.summary, self.case)
        workspace.study_changed.connect(self._forget)
        workspace.study_edited.connect(self._follow_edit)
        workspace.model_changed.connect(self._follow_model)
        workspace.jobs.changed.connect(self._refresh)
        self._refresh()

    def _find(self) -> None:
        workspace = self._workspace
        assert workspace.model is not None
        assert workspace.study is not None
        work = partial(find_differences, workspace.model, workspace.study)
        workspace.jobs.start(COMPARING, work, self._use)

    def _use(self, found: Differences) -> None:
        self.found, self._position = found, -1
        self.summary.setText(found.summary)
        self.case.clear()
        if found.cases:
            self._move(1)

    def _follow_edit(self) -> None:
        if self.found is not None and "annotations" in self._workspace.edited_tables:
            self.summary.setText(f"{OUTDATED} {self.found.summary}")

    def _follow_model(self) -> None:
        """In live mode the list outlasts refits, or each correction would wipe it."""
        if not self._workspace.live:
            self._forget()
        self._refresh()

    def _forget(self) -> None:
        self._workspace.jobs.cancel(COMPARING)
        self.found = None
        self.summary.clear()
        self.case.clear()
        self._refresh()

    def _move(self, by: int) -> None:
        assert self.found is not None
        count = len(self.found.cases)
        self._position = (self._position + by) % count
        example, scores = self.found.cases[self._position]
        said = verdict(self.found.model.card, scores, self._workspace.tau)
        self.case.setText(
            f"{self._position + 1} of {count}: labelled {example.label}. Model: {said}."
        )
        self._workspace.show(example.path, example.frame, example.box)

    def _refresh(self) -> None:
        workspace = self._workspace
        missing = "" if workspace.study and workspace.model else "It takes a model and a study."
        self.search.require("It is under way." if workspace.jobs.running(COMPARING) else missing)
        for button in (self.back, self.forward):
            button.require("" if self.found and self.found.cases else "None have been found.")

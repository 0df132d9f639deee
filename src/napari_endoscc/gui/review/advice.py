"""Asking a model what to label next, and which labels to look at again."""

from collections.abc import Callable, Iterable
from functools import partial

from qtpy.QtCore import Signal

from napari_endoscc.errors import EndosccError
from napari_endoscc.gui.review.tiles import Doubt, View, Where
from napari_endoscc.gui.widgets import Button
from napari_endoscc.gui.workspace import Workspace
from napari_endoscc.methods.mismatches import find_mismatches
from napari_endoscc.methods.model import Device, Model
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Example
from napari_endoscc.study.searching import frames_to_search
from napari_endoscc.study.store import Study
lazy from napari_endoscc.methods.suggestions import SearchFrame, doubt_labels, propose_patches

Doubts = dict[Where, Doubt]
SEARCHED_FRAMES, PROPOSED_PATCHES = 12, 24
TITLES = {
    View.PROPOSALS: "Propose patches",
    View.ERRORS: "Look for label errors",
    View.MODEL: "Compare with the model",
}


class Advice(Button):
    """The button of those views that a model fills."""

    arrived = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("", self._ask)
        self._workspace, self._view = workspace, View.LABELS
        self._patient: str | None = None
        self.doubts: dict[View, Doubts] = {}
        workspace.study_changed.connect(self.doubts.clear)
        self._model, self._was_live = workspace.model, workspace.live
        workspace.model_changed.connect(self._follow_model)

    def set_view(self, view: View, patient: str | None) -> None:
        self._view, self._patient = view, patient
        self._refresh()

    def _follow_model(self) -> None:
        """In live mode the list outlasts refits, or each correction would wipe it."""
        workspace = self._workspace
        if workspace.model is not self._model:
            is_refit = self._was_live and workspace.live
            self._model, self._was_live = workspace.model, workspace.live
            if not is_refit:
                workspace.jobs.cancel(TITLES[View.MODEL])
                if self.doubts.pop(View.MODEL, None):
                    self.arrived.emit()
        self._refresh()

    def _refresh(self) -> None:
        self.setText(TITLES.get(self._view, ""))
        self.setVisible(self._view in TITLES and self._workspace.study is not None)
        lacks_model = self._view is View.MODEL and self._workspace.model is None
        self.require("Train or load a model first." if lacks_model else "")

    def _ask(self) -> None:
        workspace, study, view = self._workspace, self._workspace.study, self._view
        assert study is not None
        work: Callable[[Progress], Doubts]
        if view is View.MODEL and workspace.model:
            work = partial(_model_doubts, study, workspace.model)
        elif view is View.ERRORS:
            work = partial(_likely_errors, study, workspace.device)
        else:
            work = partial(_propose, study, self._patient, workspace.model, workspace.device)
        workspace.jobs.start(TITLES[view], work, partial(self._keep, view))

    def _keep(self, view: View, doubts: Doubts) -> None:
        self.doubts[view] = doubts
        if not doubts and view is not View.PROPOSALS:
            self._workspace.say("No label is in doubt.")
        self.arrived.emit()


def _propose(
    study: Study, patient: str | None, model: Model | None, device: Device, progress: Progress
) -> Doubts:
    frames = frames_to_search(study, SEARCHED_FRAMES, patient)
    key_of = {entry.path: entry.id for entry, _, _ in frames}
    found = propose_patches(
        [SearchFrame(entry.path, frame, taken, entry.disc) for entry, frame, taken in frames],
        PROPOSED_PATCHES,
        progress,
        modality=study.modality or "nbi",
        model=model,
        patch_size=study.patch_size,
        device=device,
    )
    if not found:
        raise EndosccError("No free tissue was found in the frames that were searched.")
    found.sort(key=lambda one: one.source[:2])  # so that each frame is opened once
    study.add_proposals(
        (key_of[one.source.path], one.source.frame, one.box, one.label) for one in found
    )
    return {}


def _likely_errors(study: Study, device: Device, progress: Progress) -> Doubts:
    examples = study.examples()
    found = doubt_labels(examples, progress, device)
    return _doubts(study, ((examples[one.index], one.likeliest) for one in found))


def _model_doubts(study: Study, model: Model, progress: Progress) -> Doubts:
    cases, classes = find_mismatches(model, study.examples(), progress).cases, model.card.classes
    return _doubts(study, ((row, classes[int(scores.predicted)]) for row, scores in cases))


def _doubts(study: Study, suggestions: Iterable[tuple[Example, str]]) -> Doubts:
    return {
        (entry.id, row.frame, row.box): Doubt(row.label, suggested)
        for row, suggested in suggestions
        if suggested != row.label and (entry := study.recording_at(row.path))
    }

"""Fitting models to the open study: when the user asks, and in live mode after every edit."""

from dataclasses import fields
from functools import partial
from pathlib import Path

from qtpy.QtCore import QObject, Signal

from napari_endoscc.errors import EndosccError
from napari_endoscc.methods.model import Device, Method, Model
from napari_endoscc.methods.model_file import MODEL_SUFFIX, save_model
from napari_endoscc.methods.registry import DEFAULT_METHOD, method_class
from napari_endoscc.progress import Progress, Update
from napari_endoscc.study.examples import Examples
from napari_endoscc.study.store import Study
from napari_endoscc.threads import one_blas_thread
lazy from napari_endoscc.features.backbone import WEIGHTS
lazy from napari_endoscc.features.weights import find_weights
lazy from napari_endoscc.gui.workspace import Workspace

TRAINING, REFITTING = "Training", "Live mode"
OFFLINE_METHOD = "texture"
FAILED = "The last refit failed, so the map lacks your latest edits."
MAX_LIVE_EXAMPLES = 5000
TRAINING_TABLES = {"annotations", "classes", "exclusions", "recordings", "settings"}


def kept_model_path(study: Study) -> Path:
    return study.path.with_name(f"{study.path.stem}.last-trained{MODEL_SUFFIX}")


class Trainer(QObject):
    updated = Signal(object)  # each `Update` of a training run, for the curves
    live_note_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.seed = 0
        self.live_note = ""
        self._method: Method | None = None
        self._has_weights: bool | None = None
        self._edited_meanwhile = False
        self._fitted: Examples | None = None
        workspace.study_changed.connect(self._begin_study)
        workspace.study_edited.connect(self._follow_edit)
        workspace.live_changed.connect(self.refit)

    @property
    def method(self) -> Method:
        """What the Train step has chosen."""
        return self._method or method_class(DEFAULT_METHOD)()

    @property
    def _live_method(self) -> Method:
        """Networks take minutes to fit, so live mode uses the default method in their place."""
        is_network = any(option.name == "epochs" for option in fields(self.method))
        return method_class(DEFAULT_METHOD)() if is_network else self.method

    def train(self, method: Method) -> None:
        """The model in use is replaced only by a fit that has succeeded."""
        workspace, study = self._workspace, self._workspace.study
        assert study is not None
        workspace.jobs.start(
            TRAINING,
            partial(_train, study, method, self.seed, workspace.device),
            self._use_trained,
            on_update=self._pass_on,
        )
        workspace.jobs.cancel(REFITTING)

    def choose(self, method: Method) -> None:
        before, self._method = self._live_method, method
        if self._live_method != before:
            self.refit()

    def refit(self) -> None:
        self._fitted = None
        self._refit_if_changed()

    def _pass_on(self, update: Update) -> None:
        if update.values:
            self.updated.emit(update)

    def _use_trained(self, result: tuple[Model, list[str]]) -> None:
        model, notes = result
        self._workspace.jobs.cancel(REFITTING)
        self._workspace.set_model(model, "trained")
        count = sum(model.card.examples.values())
        for text in (*notes, f"Trained {model.card.method} on {count:,} examples."):
            self._workspace.say(text)  # alone, the last would clear what training warned of

    def _begin_study(self) -> None:
        workspace = self._workspace
        assert workspace.study is not None
        if workspace.model_origin == "loaded":
            return
        kept = kept_model_path(workspace.study)
        workspace.set_model(None, "trained" if kept.exists() else "live")
        if kept.exists():
            workspace.open_model(kept, "trained")
        self.refit()

    def _follow_edit(self) -> None:
        if self._workspace.edited_tables & TRAINING_TABLES:
            self._refit_if_changed()

    def _refit_if_changed(self) -> None:
        """A fit under way is left to finish, or fast clicking would never see a map."""
        workspace = self._workspace
        if not workspace.live or workspace.study is None:
            workspace.jobs.cancel(REFITTING)
        elif workspace.jobs.will_deliver(REFITTING):
            self._edited_meanwhile = True
        else:
            self._edited_meanwhile = False
            work = partial(self._fit_live, workspace.study, workspace.device, self._fitted)
            workspace.jobs.latest(REFITTING, work, self._use_live, on_error=self._fail_live)

    @one_blas_thread()  # the map is drawn next
    def _fit_live(
        self, study: Study, device: Device, fitted: Examples | None, progress: Progress
    ) -> tuple[Examples, Model | None, str] | None:
        examples = study.examples()
        progress.check()
        if examples == fitted:
            return None
        if len(examples.classes) < 2:
            return examples, None, "The first map comes once two classes have a label."
        if len(examples) > MAX_LIVE_EXAMPLES:
            return examples, None, f"Over {MAX_LIVE_EXAMPLES:,} examples: press Train instead."
        # Its notes stay in the Train step, rather than come with every click.
        quietly = Progress(lambda at: progress.report(at.stage, at.done, at.total))
        method = self._live_method
        if method.name == DEFAULT_METHOD and not self._finds_weights(progress):
            method = method_class(OFFLINE_METHOD)()
            quietly.note(f"Using {OFFLINE_METHOD}, since {DEFAULT_METHOD} lacks its weights.")
        return examples, method.fit(examples, quietly, self.seed, device), " ".join(quietly.notes)

    def _finds_weights(self, progress: Progress) -> bool:
        """Asked once, so that no click waits for a network that is not there."""
        if self._has_weights is None:
            progress.report("Loading PyTorch")
            try:
                self._has_weights = bool(find_weights(WEIGHTS, progress))
            except EndosccError as error:
                self._has_weights = False
                progress.note(f"Live mode uses {OFFLINE_METHOD} for now. {error}")
        return self._has_weights

    def _use_live(self, result: tuple[Examples, Model | None, str] | None) -> None:
        if result is not None and self._workspace.live:
            self._fitted, model, note = result
            if self.live_note == FAILED:
                self._workspace.say("")  # the warning no longer holds
            self._workspace.set_model(model, "live")
            self._end_live(note)
        else:
            self._end_live(self.live_note)

    def _fail_live(self, problem: str) -> None:
        self._workspace.warn(f"{REFITTING}: {problem}")
        self._end_live(FAILED)

    def _end_live(self, note: str) -> None:
        self.live_note = note
        self.live_note_changed.emit()
        if self._edited_meanwhile:
            self._refit_if_changed()


def _train(
    study: Study, method: Method, seed: int, device: Device, progress: Progress
) -> tuple[Model, list[str]]:
    examples = study.examples()
    for note in examples.notes:
        progress.note(note)
    model = method.fit(examples, progress, seed, device)
    progress.report("Saving")
    try:
        save_model(model, kept_model_path(study))
    except EndosccError as error:
        progress.note(f"{error} Use Save model to keep this model.")
    return model, progress.notes

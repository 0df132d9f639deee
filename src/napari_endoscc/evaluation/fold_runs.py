"""Training and testing one fold, and keeping it so that an interrupted run resumes."""

import hashlib
import json
import re
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from napari_endoscc.errors import EndosccError
from napari_endoscc.evaluation.splits import Split
from napari_endoscc.files import atomic_path
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.confidence import Scores
from napari_endoscc.methods.error_rate import ErrorThreshold, tau_for_error
from napari_endoscc.methods.model import Device, Method, Model
from napari_endoscc.methods.model_file import load_model, save_model
from napari_endoscc.methods.training import library_versions
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples

_KEY_LENGTH = 24
# What a library raises when one fold's data defeats it. The other folds and methods may be fine.
_NUMERICAL_FAULTS = (ArithmeticError, MemoryError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Settings:
    """What every fold of a run shares."""

    seed: int
    device: Device
    tau: float
    max_error: float | None


@dataclass(frozen=True)
class FoldTask:
    method: Method
    train: Examples
    test: Examples
    settings: Settings
    model_path: Path

    @property
    def scores_path(self) -> Path:
        return self.model_path.with_suffix(".scores")


@dataclass(frozen=True)
class FoldResult:
    """A fold's test scores in its model's own classes, or else the reason that it has none."""

    model_path: Path
    classes: tuple[str, ...] = ()
    scores: Scores | None = None
    threshold: ErrorThreshold | None = None
    failure: str | None = None
    resumed: bool = False


class FoldStore:
    """The folder of finished folds. A name covers everything that the fold's result depends on."""

    def __init__(self, out: Path, examples: Examples, settings: Settings) -> None:
        self.data_key = data_fingerprint(examples)
        self._folder = out.absolute() / "folds" / self.data_key
        try:  # now, and not after the first fold's hours of training
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise EndosccError(f"Cannot write to {out}: {error.strerror}.") from error
        self._settings = settings
        rows = tuple(replace(row, path=row.path.absolute()) for row in examples)
        self._examples = replace(examples, rows=rows)

    def task(self, method: Method, split: Split) -> FoldTask:
        settings = self._settings
        recipe = [method.name, asdict(method), settings.seed, settings.device, library_versions()]
        key = _digest([recipe, split.train.tolist(), split.test.tolist()])
        train, test = self._examples.subset(split.train), self._examples.subset(split.test)
        return FoldTask(method, train, test, settings, self._folder / f"{key}.endoscc-model")

    def drop_other_data(self) -> None:
        """Folds of earlier labels can never be resumed, and would pile up with every edit."""
        for folder in self._folder.parent.glob("*"):
            if folder != self._folder and re.fullmatch(f"[0-9a-f]{{{_KEY_LENGTH}}}", folder.name):
                shutil.rmtree(folder, ignore_errors=True)


def run_fold(task: FoldTask, progress: Progress) -> FoldResult:
    settings = task.settings
    result, model = _read_finished(task), None
    if result is None:
        progress.report("Training")
        try:
            model = task.method.fit(task.train, progress, settings.seed, settings.device)
            scores = model.score_examples(task.test, progress)
        except EndosccError as error:
            return FoldResult(task.model_path, failure=str(error))
        except _NUMERICAL_FAULTS as error:
            return FoldResult(task.model_path, failure=f"{type(error).__name__}: {error}")
        _keep(task, model, scores)
        result = FoldResult(task.model_path, model.card.classes, scores)
    if settings.max_error is None:
        return result
    try:
        model = model or load_model(task.model_path, settings.device)
        return replace(result, threshold=tau_for_error(model, settings.max_error))
    except EndosccError as error:
        return FoldResult(task.model_path, failure=str(error))


def data_fingerprint(examples: Examples) -> str:
    """Changes with any pixel, label or grouping, but not when the files are moved."""
    content = {path: fingerprint(path) for path in {row.path for row in examples}}
    rows = [
        (content[row.path], row.frame, row.box, row.disc, row.label, row.patient, row.fold)
        for row in examples
    ]
    return _digest([examples.classes, examples.modality, examples.positive, rows])


def _digest(value: object) -> str:
    text = json.dumps(value, default=np.generic.item)
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_LENGTH]


def _keep(task: FoldTask, model: Model, scores: Scores) -> None:
    save_model(model, task.model_path)
    arrays = {name: np.ascontiguousarray(array) for name, array in vars(scores).items()}
    with atomic_path(task.scores_path) as partial:
        partial.write_bytes(save(arrays, {"classes": json.dumps(model.card.classes)}))


def _read_finished(task: FoldTask) -> FoldResult | None:
    if not task.model_path.is_file():
        return None
    try:
        with safe_open(task.scores_path, "numpy") as file:
            classes = tuple(json.loads(file.metadata()["classes"]))
            scores = Scores(file.get_tensor("probabilities"), file.get_tensor("familiar"))
    except (OSError, SafetensorError):
        return None
    return FoldResult(task.model_path, classes, scores, resumed=True)

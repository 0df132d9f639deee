"""Evaluating the open study in a worker, and recognising the model that the result describes."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.fingerprint import fingerprint
from napari_endoscc.methods.card import ModelCard
from napari_endoscc.methods.model import Device, Method
from napari_endoscc.progress import Progress
from napari_endoscc.study.store import Study
lazy from napari_endoscc.evaluation.results import Evaluation, TrialResult
lazy from napari_endoscc.workflows.evaluate import evaluate


@dataclass(frozen=True)
class Outcome:
    evaluation: "Evaluation"  # noqa: UP037 (unquoted, the dataclass would import it now)
    files: frozenset[str]  # fingerprints

    @property
    def result(self) -> TrialResult:
        return self.evaluation.results[0]

    def describes(self, card: ModelCard) -> bool:
        """Whether a model is the evaluated method, trained on the evaluated data."""
        method, examples = self.result.trial.method, self.evaluation.examples
        return (
            (card.method, card.options) == (method.name, asdict(method))
            and set(card.trained_on) == self.files
            and card.examples == Counter(row.label for row in examples)
            and (card.patients, card.positive) == (len(examples.patients), examples.positive)
        )


def evaluation_folder(study: Study) -> Path:
    return study.path.with_name(f"{study.path.stem}.evaluation")


def as_typed(method: Method) -> str:
    """`NAME[:KEY=VALUE,...]`, with the options that are not at their defaults."""
    defaults = asdict(type(method)())
    changed = [f"{key}={value}" for key, value in asdict(method).items() if value != defaults[key]]
    return f"{method.name}:{','.join(changed)}" if changed else method.name


def evaluate_study(
    study: Study,
    method: Method,
    progress: Progress,
    *,
    split: str | None,
    device: Device,
    seed: int,
    tau: float,
) -> Outcome:
    examples = study.examples()
    if examples.groups is None:
        unnamed = {row.path for row in examples if not row.patient}
        raise EndosccError(
            f"Evaluation keeps patients apart, but {len(unnamed)} of the labelled files have no "
            f"patient, such as {min(unnamed).name}. Say whose they are in the Data step."
        )
    evaluation = evaluate(
        examples,
        evaluation_folder(study),
        methods=[as_typed(method)],
        split=split,
        device=device,
        seed=seed,
        tau=tau,
        progress=progress,
    )
    return Outcome(evaluation, frozenset(map(fingerprint, {row.path for row in examples})))

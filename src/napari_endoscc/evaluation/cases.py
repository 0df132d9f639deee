"""Test predictions, pooled over the folds of one trial."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from napari_endoscc.evaluation.codes import patient_numbers
from napari_endoscc.evaluation.fold_runs import FoldResult
from napari_endoscc.evaluation.splits import Experiment
from napari_endoscc.methods.confidence import Scores, Status
from napari_endoscc.study.examples import Examples


@dataclass(frozen=True)
class Cases(Scores):
    """One entry for each tested example, with a column for every class of the data."""

    own_confidence: np.ndarray
    tau: np.ndarray  # that of the case's fold
    rows: np.ndarray  # in the examples
    labels: np.ndarray
    patients: np.ndarray  # -1 for none
    folds: np.ndarray  # in the experiment's splits
    failed: np.ndarray  # True where the fold has no model; these are not assessable

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> "Cases":
        return Cases(*(np.asarray(getattr(self, part.name)[index]) for part in fields(self)))

    @property
    def confidence(self) -> np.ndarray:
        """As the fold's model gave it: a zero column for a class it lacks would raise the Gini."""
        return self.own_confidence

    @property
    def class_count(self) -> int:
        return self.probabilities.shape[-1]

    @property
    def correct(self) -> np.ndarray:
        return self.predicted == self.labels

    @property
    def statuses(self) -> np.ndarray:
        return self.status(self.tau)  # type: ignore[arg-type]

    @property
    def accepted(self) -> np.ndarray:
        return self.statuses == Status.ACCEPTED

    @property
    def has_patients(self) -> bool:
        return bool((self.patients >= 0).all())

    def split_by(self, keys: np.ndarray) -> dict[int, "Cases"]:
        order = np.argsort(keys, kind="stable")
        values, starts = np.unique(keys[order], return_index=True)
        parts = np.split(order, starts[1:])
        return {int(value): self[part] for value, part in zip(values, parts, strict=False)}


def pool_folds(
    examples: Examples, experiment: Experiment, results: Sequence[FoldResult], tau: float
) -> Cases:
    rows = np.concatenate([split.test for split in experiment.splits])
    folds = np.repeat(np.arange(len(results)), [len(split.test) for split in experiment.splits])
    scores = Scores.blank((len(rows),), len(examples.classes))
    confidence, taus = np.full(len(rows), np.nan), np.full(len(rows), tau)
    for number, result in enumerate(results):
        if result.scores is None:
            continue
        probabilities = np.zeros((len(result.scores.familiar), len(examples.classes)))
        columns = [examples.classes.index(name) for name in result.classes]
        probabilities[:, columns] = result.scores.probabilities
        probabilities[~result.scores.assessable] = np.nan
        here = folds == number
        scores[here] = Scores(probabilities, result.scores.familiar)
        confidence[here] = result.scores.confidence
        if result.threshold:
            taus[here] = result.threshold.tau
    return Cases(
        scores.probabilities,
        scores.familiar,
        confidence,
        taus,
        rows,
        examples.labels[rows],
        patient_numbers(examples)[rows],
        folds,
        failed=np.array([result.scores is None for result in results])[folds],
    )

"""What the classifiers share: their training table, and tuning on held-out patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from napari_endoscc.methods.folds import Split, grouped_folds
from napari_endoscc.methods.training import balanced_sample, balanced_weights
from napari_endoscc.progress import Progress

INNER_FOLDS = 3


@dataclass(frozen=True)
class Table:
    """Standardised features in which every class from 0 to the highest label occurs."""

    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    seed: int

    def __getitem__(self, rows: np.ndarray) -> "Table":
        return Table(self.features[rows], self.labels[rows], self.groups[rows], self.seed)

    def sample(self, rows: int) -> "Table":
        return self[balanced_sample(self.labels, self.groups, rows, self.seed)]

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def weights(self) -> np.ndarray:
        return balanced_weights(self.labels)

    @cached_property
    def folds(self) -> list[Split]:
        """Inner splits by patient, without those whose training side lacks a class."""
        splits = grouped_folds(self.labels, self.groups, INNER_FOLDS, self.seed)
        return [split for split in splits if len(np.unique(self.labels[split[0]])) == self.classes]

    def held_out(self, predict: Callable[[Split], np.ndarray], columns: int) -> np.ndarray:
        """Each row's result from the fold that left it out, or NaN if none did."""
        results = np.full((len(self.labels), columns), np.nan)
        for split in self.folds:
            results[split[1]] = predict(split)
        return results


class Classifier(Protocol):
    @classmethod
    def fit(cls, table: Table, progress: Progress) -> tuple[Self, np.ndarray]:
        """The tuned classifier, and the held-out probabilities of the table's rows."""

    def probabilities(self, features: np.ndarray) -> np.ndarray: ...


def tune[Setting, Trained: Classifier](
    train: Callable[[Table, Setting], Trained],
    settings: Sequence[Setting],
    table: Table,
    progress: Progress,
) -> tuple[Trained, np.ndarray]:
    """Train with the setting whose held-out balanced accuracy is best."""

    def try_out(setting: Setting) -> np.ndarray:
        def predict(split: Split) -> np.ndarray:
            progress.check()
            return train(table[split[0]], setting).probabilities(table.features[split[1]])

        return table.held_out(predict, table.classes)

    trials = [try_out(setting) for setting in progress.track(settings, "Tuning", len(settings))]
    best = int(np.argmax([weighted_hits(table, trial) for trial in trials]))
    return train(table, settings[best]), trials[best]


def weighted_hits(table: Table, scores: np.ndarray) -> float:
    hits = (scores.argmax(axis=1) == table.labels) & ~np.isnan(scores[:, 0])
    return float(hits @ table.weights)


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = rows @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)

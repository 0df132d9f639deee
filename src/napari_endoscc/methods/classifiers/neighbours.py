"""k nearest neighbours, with k from 2 to 10."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_endoscc.methods.classifiers.base import Table, squared_distances, tune
from napari_endoscc.progress import Progress

# Odd values first: they win ties in tuning, and cannot split two classes evenly.
NEIGHBOURS = (5, 3, 7, 9, 4, 6, 8, 10, 2)


@dataclass(frozen=True)
class NearestNeighbours:
    vectors: np.ndarray
    votes: np.ndarray  # (vectors, classes): rarer classes vote with more weight
    count: int

    @classmethod
    def fit(cls, table: Table, progress: Progress) -> tuple[Self, np.ndarray]:
        return tune(cls.train, NEIGHBOURS, table, progress)

    @classmethod
    def train(cls, table: Table, count: int) -> Self:
        votes = np.eye(table.classes)[table.labels] * table.weights[:, None]
        # With more neighbours than the rarest class has examples, it could be outvoted anywhere.
        return cls(table.features, votes, min(count, int(np.bincount(table.labels).min())))

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        nearest = squared_distances(features, self.vectors).argpartition(self.count - 1, axis=1)
        votes = self.votes[nearest[:, : self.count]].sum(axis=1)
        return votes / votes.sum(axis=1, keepdims=True)

"""Gaussian classifiers with equal priors: naive Bayes and linear discriminant analysis."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_endoscc.methods.classifiers.base import Table, softmax, tune
from napari_endoscc.progress import Progress

_LEAST_VARIANCE = 1e-6  # of standardised features; keeps a constant one from dividing by zero


@dataclass(frozen=True)
class NaiveBayes:
    means: np.ndarray  # (classes, features)
    variances: np.ndarray

    @classmethod
    def fit(cls, table: Table, progress: Progress) -> tuple[Self, np.ndarray]:
        return tune(cls.train, [_LEAST_VARIANCE], table, progress)

    @classmethod
    def train(cls, table: Table, least_variance: float) -> Self:
        variances = np.stack([rows.var(axis=0) for rows in _by_class(table)])
        return cls(_means(table), variances + least_variance)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        misfit = (features[:, None] - self.means) ** 2 / self.variances + np.log(self.variances)
        return softmax(-misfit.sum(axis=-1) / 2)


@dataclass(frozen=True)
class LinearDiscriminant:
    weights: np.ndarray  # (features, classes)
    intercepts: np.ndarray

    @classmethod
    def fit(cls, table: Table, progress: Progress) -> tuple[Self, np.ndarray]:
        return tune(cls.train, [_LEAST_VARIANCE, 1e-2, 1e-1], table, progress)

    @classmethod
    def train(cls, table: Table, ridge: float) -> Self:
        means = _means(table)
        spread = table.features - means[table.labels]
        covariance = (spread.T * table.weights) @ spread / len(spread)
        weights = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), means.T)
        return cls(weights, -np.einsum("cf,fc->c", means, weights) / 2)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return softmax(features @ self.weights + self.intercepts)


def _by_class(table: Table) -> list[np.ndarray]:
    return [table.features[table.labels == label] for label in range(table.classes)]


def _means(table: Table) -> np.ndarray:
    return np.stack([rows.mean(axis=0) for rows in _by_class(table)])

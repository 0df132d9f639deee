"""A shrunken linear discriminant: it has a closed form, so it refits between two clicks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from napari_endoscc.methods.classifiers.base import softmax
from napari_endoscc.methods.folds import Split
from napari_endoscc.methods.training import balanced_weights

_DOUBT = 0.25  # imagined cases of each class, added to every calibration target
_RARE_ERRORS = 0.05
_MANY_PATIENTS = 60


@dataclass(frozen=True)
class LinearHead:
    weights: np.ndarray  # (features, classes)
    bias: np.ndarray

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, groups: np.ndarray, shrinkage: float
    ) -> "LinearHead":
        """Classes count equally, and so do the patients of a class. Every class must occur."""
        shares = (balanced_weights(labels, groups) / len(labels)).astype(np.float32)
        members = np.eye(labels.max() + 1, dtype=np.float32)[labels] * shares[:, None]
        means = (members / members.sum(axis=0)).T @ features
        residuals = features - means[labels]
        residuals *= np.sqrt(shares)[:, None]
        variance = np.einsum("rf,rf->f", residuals, residuals) + means.var(axis=0)
        spread = np.sqrt(variance + 1e-3 * np.median(variance) + 1e-9)
        residuals /= spread
        centre = means.mean(axis=0)
        weights = _solve(residuals, ((means - centre) / spread).T, shrinkage) / spread[:, None]
        return cls(weights, -np.einsum("kf,fk->k", (means + centre) / 2, weights))

    def logits(self, features: np.ndarray) -> np.ndarray:
        return (features @ self.weights + self.bias).astype(np.float64)

    def sharpened(self, factor: float) -> "LinearHead":
        return LinearHead(self.weights * np.float32(factor), self.bias * np.float32(factor))


def _solve(residuals: np.ndarray, targets: np.ndarray, shrinkage: float) -> np.ndarray:
    """(covariance + shrinkage)⁻¹ targets, by Woodbury's identity when there are few rows."""
    few = len(residuals) < residuals.shape[1]
    system = residuals @ residuals.T if few else residuals.T @ residuals
    system[np.diag_indices_from(system)] += shrinkage
    if few:
        return (targets - residuals.T @ np.linalg.solve(system, residuals @ targets)) / shrinkage
    return np.linalg.solve(system, targets)


def held_out_logits(
    features: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    splits: Iterable[Split],
    shrinkage: float,
) -> np.ndarray:
    """Each row's logits from the split that left it out. NaN if that split lost a whole class."""
    classes = labels.max() + 1
    logits = np.full((len(labels), classes), np.nan)
    for train, test in splits:
        if len(np.unique(labels[train])) == classes:
            head = LinearHead.fit(features[train], labels[train], groups[train], shrinkage)
            logits[test] = head.logits(features[test])
    return logits


def calibrating_factor(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The factor on the logits that gives the least log loss.

    As in Platt scaling the targets stop short of certainty, by more when cases are few, so that
    a handful of right answers cannot make the model sure of everything.
    """
    from scipy.optimize import minimize_scalar

    count, classes = logits.shape
    targets = (count * np.eye(classes)[labels] + _DOUBT) / (count + _DOUBT * classes)
    unit = 1 / max(float(logits.std(axis=1).mean()), 1e-6)

    def loss(log_factor: float) -> float:
        probabilities = softmax(logits * unit * np.exp(log_factor))
        return -weights @ (targets * np.log(probabilities + 1e-300)).sum(axis=1)

    return float(unit * np.exp(minimize_scalar(loss, bounds=(-2, 3), method="bounded").x))


def steadied_factor(
    factor: float, trained: np.ndarray, held_out: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> float:
    """Pull a factor fitted on few patients' whole frames towards a cautious default.

    A patient's frames go wrong together, so one patient can halve or double the fitted factor.
    The default gives a typical training frame, of the `trained` logits, odds of one patient in
    all. The fitted factor takes over with many patients, or when the held-out error is either
    rare or near chance.
    """
    patients = len(np.unique(groups))
    error = np.average(held_out.argmax(axis=1) != labels, weights=balanced_weights(labels, groups))
    chance = 1 - 1 / held_out.shape[1]
    clear_cut = max(1 - error / _RARE_ERRORS, min(1, 4 * error / chance - 3))
    trust = max(patients / (patients + _MANY_PATIENTS), clear_cut)
    lead = np.diff(np.sort(trained, axis=1)[:, -2:]).mean()
    default = np.log(patients + 1) / max(lead, 1e-6)
    return float(factor**trust * default ** (1 - trust))

"""The NBI paper's classifier: an RBF SVM, one against one, with coupled Platt probabilities."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, Self

import numpy as np

from napari_endoscc.methods.card import MAX_CLASSES
from napari_endoscc.methods.classifiers.base import Table, squared_distances
from napari_endoscc.methods.classifiers.coupling import couple, fit_platt, sigmoid
from napari_endoscc.methods.folds import Split
from napari_endoscc.progress import Progress

GAMMAS = np.logspace(-7, -1, 6).tolist()
COSTS = np.logspace(-3, 3, 6).tolist()
UNTUNED_COST = 10.0
TUNING_ROWS = 1000  # the search's cost grows with the square of this


@dataclass(frozen=True)
class Svm:
    gamma: float
    vectors: np.ndarray  # (support vectors, features)
    weights: np.ndarray  # (support vectors, class pairs)
    intercepts: np.ndarray  # (class pairs)
    sigmoids: np.ndarray  # (class pairs, 2): slope and offset
    classes: int

    def __post_init__(self) -> None:
        pairs = self.classes * (self.classes - 1) // 2
        if self.weights.shape != (len(self.vectors), pairs) or self.classes > MAX_CLASSES:
            raise ValueError("the weights do not match the classes")

    @classmethod
    def fit(cls, table: Table, progress: Progress) -> tuple[Self, np.ndarray]:
        gamma, cost = _search(table.sample(TUNING_ROWS), progress)
        kernel = np.exp(-gamma * squared_distances(table.features, table.features))
        (decisions,) = _held_out_decisions(table, kernel, [cost], progress)
        machine = _train(table, kernel, cost)
        sigmoids = _calibrate(table, decisions, _decide(machine, kernel))
        svm = cls.from_machine(machine, table.features, gamma, sigmoids)
        held_out = np.full((len(decisions), table.classes), np.nan)
        tested = ~np.isnan(decisions[:, 0])
        held_out[tested] = _probabilities(decisions[tested], sigmoids, table.classes)
        return svm, held_out

    @classmethod
    def from_machine(
        cls, machine: Any, features: np.ndarray, gamma: float, sigmoids: np.ndarray
    ) -> Self:
        """Take the arrays out of a scikit-learn SVC that was fitted on `features`."""
        weights, intercepts = _pair_weights(machine)
        classes = len(machine.classes_)
        return cls(gamma, features[machine.support_], weights, intercepts, sigmoids, classes)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        kernel = np.exp(-self.gamma * squared_distances(features, self.vectors))
        return _probabilities(kernel @ self.weights + self.intercepts, self.sigmoids, self.classes)


def _search(table: Table, progress: Progress) -> tuple[float, float]:
    """The best γ and C on the paper's grid, or usual values if no patient can be held out."""
    if not table.folds:
        return 1 / table.features.shape[1], UNTUNED_COST
    distances = squared_distances(table.features, table.features)
    losses = [
        _log_loss(table, decisions)
        for gamma in progress.track(GAMMAS, "Tuning", len(GAMMAS))
        for decisions in _held_out_decisions(table, np.exp(-gamma * distances), COSTS, progress)
    ]
    return list(product(GAMMAS, COSTS))[np.argmin(losses)]


def _held_out_decisions(
    table: Table, kernel: np.ndarray, costs: list[float], progress: Progress
) -> list[np.ndarray]:
    """For each cost, every row's decision values from a machine that never saw its patient."""

    def predict(split: Split) -> np.ndarray:
        train, test = split
        own, held_out = kernel[np.ix_(train, train)], kernel[np.ix_(test, train)]
        decisions = []
        for cost in costs:
            progress.check()
            decisions.append(_decide(_train(table[train], own, cost), held_out))
        return np.hstack(decisions)

    pairs = table.classes * (table.classes - 1) // 2
    return np.hsplit(table.held_out(predict, pairs * len(costs)), len(costs))


def _train(table: Table, kernel: np.ndarray, cost: float) -> Any:
    from sklearn.svm import SVC

    return SVC(kernel="precomputed", C=cost, class_weight="balanced").fit(kernel, table.labels)


def _decide(machine: Any, kernel: np.ndarray) -> np.ndarray:
    weights, intercepts = _pair_weights(machine)
    return kernel[:, machine.support_] @ weights + intercepts


def _pair_weights(machine: Any) -> tuple[np.ndarray, np.ndarray]:
    """Unfold libsvm's coefficients, so that a positive decision favours a pair's first class."""
    classes = len(machine.classes_)
    owner = np.repeat(np.arange(classes), machine.n_support_)
    coefficients = machine.dual_coef_
    weights = [
        coefficients[second - 1] * (owner == first) + coefficients[first] * (owner == second)
        for first, second in combinations(range(classes), 2)
    ]
    sign = -1 if classes == 2 else 1  # scikit-learn flips the two-class case
    return sign * np.column_stack(weights), sign * machine.intercept_


def _log_loss(table: Table, decisions: np.ndarray) -> float:
    """How well calibrated decisions fit held-out labels. Less noisy than counting hits."""
    tested = ~np.isnan(decisions[:, 0])
    sigmoids = _calibrate(table, decisions, np.zeros_like(decisions))
    truth = _probabilities(decisions[tested], sigmoids, table.classes)
    truth = truth[np.arange(len(truth)), table.labels[tested]]
    return float(-np.log(truth + 1e-6) @ table.weights[tested])


def _probabilities(decisions: np.ndarray, sigmoids: np.ndarray, classes: int) -> np.ndarray:
    return couple(sigmoid(decisions * sigmoids[:, 0] + sigmoids[:, 1]), classes)


def _calibrate(table: Table, held_out: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Fit each pair's sigmoid on held-out patients, or on its own rows if none can be spared."""
    sigmoids = []
    for pair, (first, second) in enumerate(combinations(range(table.classes), 2)):
        rows = np.isin(table.labels, (first, second))
        tested = rows & ~np.isnan(held_out[:, pair])
        decisions = own
        if len(np.unique(table.labels[tested])) == 2:
            rows, decisions = tested, held_out
        sigmoids.append(fit_platt(decisions[rows, pair], table.labels[rows] == first))
    return np.array(sigmoids)

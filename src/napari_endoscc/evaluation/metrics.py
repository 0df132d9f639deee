"""Measures of a classifier. One that is undefined is NaN, never 0 or 1.

Those that take a confusion matrix (true class by predicted class) also take a stack of them.
"""

import numpy as np

CALIBRATION_BINS = 10


def ratio(part: np.ndarray | float, whole: np.ndarray | float) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(np.greater(whole, 0), np.true_divide(part, whole), np.nan)


def confusions(
    labels: np.ndarray, predicted: np.ndarray, classes: int, groups: np.ndarray, group_count: int
) -> np.ndarray:
    """One confusion matrix for each group."""
    cells = (groups * classes + labels) * classes + predicted
    return np.bincount(cells, minlength=group_count * classes**2).reshape(-1, classes, classes)


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return confusions(labels, predicted, classes, np.zeros_like(labels), 1)[0]


def accuracy(matrix: np.ndarray) -> np.ndarray:
    return ratio(_hits(matrix).sum(axis=-1), matrix.sum(axis=(-2, -1)))


def recall(matrix: np.ndarray) -> np.ndarray:
    return ratio(_hits(matrix), matrix.sum(axis=-1))


def specificity(matrix: np.ndarray) -> np.ndarray:
    others = _others(matrix)
    return ratio(others - (matrix.sum(axis=-2) - _hits(matrix)), others)


def precision(matrix: np.ndarray) -> np.ndarray:
    return _where_contested(matrix, ratio(_hits(matrix), matrix.sum(axis=-2)))


def f1(matrix: np.ndarray) -> np.ndarray:
    involved = matrix.sum(axis=-2) + matrix.sum(axis=-1)
    return _where_contested(matrix, ratio(2 * _hits(matrix), involved))


def wrong_calls(matrix: np.ndarray) -> np.ndarray:
    """Of the cases called each class, the share that were something else."""
    return 1 - ratio(_hits(matrix), matrix.sum(axis=-2))


def macro(per_class: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """The mean over the `tested` classes. Undefined for one class, or if any of them is."""
    if len(tested) < 2:
        return np.full(per_class.shape[:-1], np.nan)
    return per_class[..., tested].mean(axis=-1)


class Ranking:
    """One class's scores, sorted once for any number of reweightings."""

    def __init__(self, is_class: np.ndarray, scores: np.ndarray) -> None:
        levels, ranks = np.unique(-scores, return_inverse=True)
        self._levels = len(levels)
        self._cells = ranks + self._levels * is_class

    def auc(self, weights: np.ndarray | None = None) -> float:
        negatives, positives = self._counts(weights)
        pairs = positives.sum() * negatives.sum()
        return float(negatives @ (positives.cumsum() - positives / 2) / pairs) if pairs else np.nan

    def roc(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """False and true positive rates, from the strictest threshold down."""
        negatives, positives = (np.append(0, counts.cumsum()) for counts in self._counts(weights))
        return ratio(negatives, negatives[-1]), ratio(positives, positives[-1])

    def _counts(self, weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._cells, weights, 2 * self._levels).reshape(2, self._levels)


def rankings(labels: np.ndarray, probabilities: np.ndarray) -> list[Ranking]:
    """Each class against the rest."""
    return [Ranking(labels == number, scores) for number, scores in enumerate(probabilities.T)]


def brier(labels: np.ndarray, probabilities: np.ndarray) -> float:
    truth = np.eye(probabilities.shape[1])[labels]
    return float(ratio(((probabilities - truth) ** 2).sum(), len(labels)))


def reliability(
    correct: np.ndarray, stated: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the stated probability: cases, mean probability and share right."""
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], stated)
    cases, probability, right = (
        np.bincount(bins, weights, CALIBRATION_BINS) for weights in (None, stated, correct)
    )
    return cases, ratio(probability, cases), ratio(right, cases)


def wilcoxon(first: np.ndarray, second: np.ndarray) -> tuple[float, int]:
    """The two-sided signed-rank p-value over the pairs where both are defined, and their number."""
    from scipy import stats

    # Unrounded, equal differences of two ratios would be ranked by their floating-point error.
    differences = (first - second)[~np.isnan(first - second)].round(12)
    if len(differences) < 2 or not differences.any():
        return np.nan, len(differences)
    return float(stats.wilcoxon(differences).pvalue), len(differences)


def _hits(matrix: np.ndarray) -> np.ndarray:
    return np.diagonal(matrix, axis1=-2, axis2=-1)


def _others(matrix: np.ndarray) -> np.ndarray:
    return matrix.sum(axis=(-2, -1))[..., None] - matrix.sum(axis=-1)


def _where_contested(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Without cases of both a class and its rivals, precision could only be 0 or 1."""
    return np.where((matrix.sum(axis=-1) > 0) & (_others(matrix) > 0), values, np.nan)

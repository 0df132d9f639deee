"""95% intervals from resampling whole patients, since one patient's frames are near copies."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from napari_endoscc.evaluation import metrics
from napari_endoscc.evaluation.cases import Cases

RESAMPLES = 1000
FEWEST_PATIENTS = 3
_TAIL = 0.025

Interval = tuple[float, float] | None


def patient_draws(patients: int, seed: int) -> np.ndarray:
    """How often each resample draws each patient."""
    chances = np.full(patients, 1 / patients)
    return np.random.default_rng(seed).multinomial(patients, chances, RESAMPLES).astype(float)


class Bootstrap:
    """Resamples of the patients of `cases`, all of which must be assessable."""

    def __init__(self, cases: Cases, tested: np.ndarray, seed: int) -> None:
        names, patients = np.unique(cases.patients, return_inverse=True)
        count = len(names)
        draws = patient_draws(count, seed)
        matrices = metrics.confusions(
            cases.labels, cases.predicted, cases.class_count, patients, count
        )
        rankings = metrics.rankings(cases.labels, cases.probabilities)
        weights = (draw[patients] for draw in draws)
        self._aucs = np.array([[ranking.auc(each) for ranking in rankings] for each in weights])
        self._matrices = np.tensordot(draws, matrices, axes=1)
        self._matrix = matrices.sum(axis=0)
        self._holds = matrices.sum(axis=-1) > 0  # (patients, classes)
        self._tested = tested

    def overall(self) -> dict[str, Interval]:
        scarcest = self._holds.sum(axis=0)[self._tested].min()
        sizes = self._matrix.sum(axis=1)[self._tested]
        # A mean of class recalls is as precise as a plain share of this many cases.
        effective = len(sizes) ** 2 / metrics.ratio(1, sizes).sum()
        return {
            "accuracy": self._share(metrics.accuracy, len(self._holds), self._matrix.sum()),
            "balanced_accuracy": self._share(
                lambda matrix: metrics.macro(metrics.recall(matrix), self._tested),
                scarcest,
                effective,
            ),
            "auc": _auc_interval(metrics.macro(self._aucs, self._tested), scarcest),
        }

    def of_class(self, number: int) -> dict[str, Interval]:
        inside = int(self._holds[:, number].sum())
        outside = int(np.delete(self._holds, number, axis=1).any(axis=1).sum())
        cases, everything = self._matrix[number].sum(), self._matrix.sum()
        return {
            "recall": self._share(lambda m: metrics.recall(m)[..., number], inside, cases),
            "specificity": self._share(
                lambda m: metrics.specificity(m)[..., number], outside, everything - cases
            ),
            "auc": _auc_interval(self._aucs[:, number], min(inside, outside)),
        }

    def _share(
        self, metric: Callable[[np.ndarray], np.ndarray], patients: int, cases: float
    ) -> Interval:
        share = float(metric(self._matrix))
        if patients < FEWEST_PATIENTS or np.isnan(share):
            return None
        if share in (0, 1):  # resampling cannot vary, so use the exact bound for the patients
            bound = float(_TAIL ** (1 / patients))
            return (bound, 1.0) if share else (0.0, 1 - bound)
        # Patients that happen to agree must not make it narrower than independent cases would.
        ends = (*_percentiles(metric(self._matrices), patients), *_wilson(share, cases))
        return min(ends), max(ends)


def _auc_interval(resampled: np.ndarray, patients: int) -> Interval:
    if patients < FEWEST_PATIENTS or np.isnan(resampled).all():
        return None
    low, high = _percentiles(resampled, patients)
    return (low, high) if high - low > 1e-9 else None


def _percentiles(resampled: np.ndarray, patients: int) -> tuple[float, float]:
    """Plain percentiles are too narrow for a few patients: widen them as Student's t would."""
    tail = ndtr(np.sqrt(patients / (patients - 1)) * stdtrit(patients - 1, _TAIL))
    low, high = np.nanquantile(resampled, [tail, 1 - tail])
    return float(low), float(high)


def _wilson(share: float, cases: float) -> tuple[float, float]:
    weight = ndtri(_TAIL) ** 2 / cases
    centre, reach = share + weight / 2, np.sqrt(weight * (share * (1 - share) + weight / 4))
    return float((centre - reach) / (1 + weight)), float((centre + reach) / (1 + weight))

"""95% intervals from resampling whole patients, since one patient's frames are near copies."""

import numpy as np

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
        self._holds = matrices.sum(axis=-1) > 0  # (patients, classes)
        self._tested = tested

    def overall(self) -> dict[str, Interval]:
        scarcest = self._holds.sum(axis=0)[self._tested].min()
        balanced = metrics.macro(metrics.recall(self._matrices), self._tested)
        return {
            "accuracy": _share_interval(metrics.accuracy(self._matrices), len(self._holds)),
            "balanced_accuracy": _share_interval(balanced, scarcest),
            "auc": _interval(metrics.macro(self._aucs, self._tested), scarcest),
        }

    def of_class(self, number: int) -> dict[str, Interval]:
        inside = self._holds[:, number].sum()
        outside = np.delete(self._holds, number, axis=1).any(axis=1).sum()
        return {
            "recall": _share_interval(metrics.recall(self._matrices)[:, number], inside),
            "specificity": _share_interval(metrics.specificity(self._matrices)[:, number], outside),
            "auc": _interval(self._aucs[:, number], min(inside, outside)),
        }


def _interval(resampled: np.ndarray, patients: int) -> Interval:
    defined = resampled[~np.isnan(resampled)]
    if patients < FEWEST_PATIENTS or not len(defined):
        return None
    low, high = np.quantile(defined, [_TAIL, 1 - _TAIL])
    return (float(low), float(high)) if high - low > 1e-9 else None


def _share_interval(resampled: np.ndarray, patients: int) -> Interval:
    """When every patient is all right or all wrong resampling cannot vary: use the exact bound."""
    outcomes = set(resampled[~np.isnan(resampled)])
    if patients >= FEWEST_PATIENTS and outcomes in ({0}, {1}):
        bound = float(_TAIL ** (1 / patients))
        return (bound, 1.0) if outcomes == {1} else (0.0, 1 - bound)
    return _interval(resampled, patients)

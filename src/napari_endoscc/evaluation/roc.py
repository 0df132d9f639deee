"""The macro-average ROC curve, and how much it varies."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from napari_endoscc.evaluation import metrics
from napari_endoscc.evaluation.cases import Cases
from napari_endoscc.evaluation.intervals import FEWEST_PATIENTS, patient_draws

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)
_RESAMPLES = 200

Roc = tuple[np.ndarray, float]  # sensitivity at each of FALSE_POSITIVE_RATES, and the area


@dataclass(frozen=True)
class MacroRoc:
    curve: np.ndarray
    auc: float
    spread_over: str = ""  # empty when the spread is unknown
    curve_sd: np.ndarray | float = np.nan
    auc_sd: float = np.nan


def macro_roc(cases: Cases, seed: int) -> MacroRoc:
    """The mean over folds, as in the NBI paper; or pooled, if a fold lacks a class."""
    tested, assessed = np.unique(cases.labels), cases[cases.assessable]
    folds = _defined(_roc(_rankings(own, tested)) for own in cases.split_by(cases.folds).values())
    if len(folds) == cases.folds.max() + 1 > 1:
        curves, aucs = zip(*folds, strict=True)
        return _with_spread((np.mean(curves, axis=0), np.mean(aucs)), folds, "folds")
    rankings = _rankings(assessed, tested)
    pooled = _roc(rankings)
    names, patients = np.unique(assessed.patients, return_inverse=True)
    if not cases.has_patients or len(names) < FEWEST_PATIENTS or np.isnan(pooled[1]):
        return MacroRoc(*pooled)
    draws = patient_draws(len(names), seed)[:_RESAMPLES]
    resampled = _defined(_roc(rankings, draw[patients]) for draw in draws)
    return _with_spread(pooled, resampled, "resamples of the patients")


def _rankings(cases: Cases, tested: np.ndarray) -> list[metrics.Ranking]:
    rankings = metrics.rankings(
        cases.labels[cases.assessable], cases.probabilities[cases.assessable]
    )
    return [rankings[number] for number in tested]


def _roc(rankings: list[metrics.Ranking], weights: np.ndarray | None = None) -> Roc:
    auc = float(np.mean([ranking.auc(weights) for ranking in rankings]))
    if np.isnan(auc):
        return np.full_like(FALSE_POSITIVE_RATES, np.nan), auc
    curves = [np.interp(FALSE_POSITIVE_RATES, *ranking.roc(weights)) for ranking in rankings]
    return np.mean(curves, axis=0), auc


def _defined(rocs: Iterable[Roc]) -> list[Roc]:
    return [roc for roc in rocs if not np.isnan(roc[1])]


def _with_spread(centre: Roc, samples: list[Roc], over: str) -> MacroRoc:
    curves, aucs = zip(*samples, strict=True)
    return MacroRoc(*centre, over, np.std(curves, axis=0), float(np.std(aucs)))

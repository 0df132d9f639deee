"""Turning "at most 2% wrong" into a τ, from a model's held-out patients."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from napari_endoscc.errors import EndosccError
from napari_endoscc.methods.confidence import gini
from napari_endoscc.methods.model import HeldOut, Model

_MAX_CANDIDATES = 500


@dataclass(frozen=True)
class ErrorThreshold:
    tau: float
    promised: bool  # whether enough patients stand behind it
    message: str


def tau_for_error(model: Model, rate: float) -> ErrorThreshold:
    """The lowest τ that keeps the error among accepted cases within `rate` for every class.

    A class is judged twice: by the cases that belong to it, and by those that are given it.
    One imagined failure is added to what was seen, as in conformal risk control: a whole
    patient when there are enough for that, otherwise a single case.
    """
    check_threshold(0, rate)
    held_out = model.held_out
    if held_out is None:
        raise EndosccError(
            "This model was trained on too few known patients to hold any out, so its error "
            "rate is unknown. Set τ instead, or train on more patients."
        )
    confidence = gini(held_out.probabilities)
    wrong = held_out.probabilities.argmax(axis=1) != held_out.labels
    # The error can only fall where a wrong case drops out.
    steps = np.unique(np.append(confidence[wrong] + 1e-6, 0).round(6))
    candidates = np.append(steps[: -1 : ceil(len(steps) / _MAX_CANDIDATES)], steps[-1])
    classes = len(model.card.classes)

    by_patient = _lowest_tau(held_out, held_out.groups, candidates, classes, rate)
    by_case = _lowest_tau(held_out, np.arange(len(wrong)), candidates, classes, rate)
    tau = float(candidates[-1])
    if by_case is not None:
        tau = by_case if by_patient is None else max(by_case, by_patient)
    kept = confidence >= tau
    message = (
        f"τ = {tau:.3f} accepted {kept.sum()} of {len(kept)} held-out cases, "
        f"{(kept & wrong).sum()} of them wrongly."
    )
    promised = by_case is not None and by_patient is not None
    if not promised:
        fewest = min(len(set(held_out.groups[held_out.labels == c])) for c in range(classes))
        unit = "patients" if model.card.patients else "folds"
        message += (
            f" There are too few patients to promise {100 * rate:g}% on new ones: that takes at "
            f"least {ceil(1 / rate) - 1} with accepted cases in every class, and the rarest class "
            f"has {fewest} {unit}."
        )
    return ErrorThreshold(tau, promised, message)


def choose_tau(model: Model, tau: float, max_error: float | None) -> ErrorThreshold:
    """The threshold that a command's `--tau` or `--max-error` asks for."""
    check_threshold(tau, max_error)
    return ErrorThreshold(tau, False, "") if max_error is None else tau_for_error(model, max_error)


def check_threshold(tau: float, max_error: float | None) -> None:
    if not 0 <= tau <= 1:
        raise EndosccError(f"τ must be between 0 and 1, not {tau:g}.")
    if max_error is not None and not 0 < max_error < 1:
        raise EndosccError(
            f"The error rate must be between 0 and 1 (0.02 for 2%), not {max_error:g}."
        )


def _lowest_tau(
    held_out: HeldOut, units: np.ndarray, candidates: np.ndarray, classes: int, rate: float
) -> float | None:
    confidence = gini(held_out.probabilities)
    predicted = held_out.probabilities.argmax(axis=1)
    wrong = predicted != held_out.labels
    members = [side == c for side in (held_out.labels, predicted) for c in range(classes)]
    for tau in candidates:
        accepted = confidence >= tau
        if all(_risk(wrong[accepted & m], units[accepted & m]) <= rate for m in members):
            return float(tau)
    return None


def _risk(wrong: np.ndarray, units: np.ndarray) -> float:
    """The mean error rate of the units, after adding one that is wholly wrong."""
    cases = np.bincount(units)
    rates = np.bincount(units, wrong)[cases > 0] / cases[cases > 0]
    return (rates.sum() + 1) / (len(rates) + 1)

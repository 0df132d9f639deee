"""Results patient by patient, and histograms of the probabilities."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from napari_endoscc.evaluation.cases import Cases
from napari_endoscc.evaluation.codes import patient_code
from napari_endoscc.report import drawing
from napari_endoscc.report.drawing import DASHES, Picture, finish, panels, shortened

_MOST_PATIENTS = 50
_MOST_CLASS_PANELS = 6
_BINS = np.linspace(0, 1, 11)
_OUTCOMES: dict[str, dict[str, Any]] = {
    "right, accepted": {"facecolor": "#1f6fb5"},
    "right, rejected": {"facecolor": "#a9cbe8"},
    "no answer": {"facecolor": "#d9dde3", "hatch": "..."},
    "wrong, rejected": {"facecolor": "#f6c9a0", "hatch": "///"},
    "wrong, accepted": {"facecolor": "#c8500a", "hatch": "///"},
}


def accuracy_per_patient(cases: Cases) -> Picture:
    patients, which = _weakest_patients(cases)
    shares = np.array([_outcome_shares(own) for own in patients.values()])
    figure, (axes,) = panels(1, 3.3)
    places, bottoms = np.arange(len(patients)), shares.cumsum(axis=1) - shares
    bars = [
        axes.bar(places, shares[:, n], bottom=bottoms[:, n], edgecolor="white", lw=0, **style)
        for n, style in enumerate(_OUTCOMES.values())
    ]
    ticks = [f"{patient_code(number)} ({len(own)})" for number, own in patients.items()]
    axes.set_xticks(places, ticks, rotation=90 if len(ticks) > 10 else 0, fontsize=8)
    axes.set(ylim=(0, 1), xlim=(-0.6, len(places) - 0.4), xlabel="Patient (cases)")
    drawing.share_axis(axes, "y", "Share of the patient's cases")
    above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": len(bars)}
    axes.legend(bars, _OUTCOMES, frameon=False, **above)
    return finish(figure, "patients", f"Accuracy for {which}, from the weakest.")


def class_histograms(cases: Cases, colours: Mapping[str, str], positive: str | None) -> Picture:
    values, label = _probability_shown(cases, list(colours), positive)
    figure, (axes,) = panels(1, 2.7)
    bins, entries = np.linspace(0, 1, 21), []
    for (number, name), dash in zip(enumerate(colours), cycle(DASHES)):
        if len(own := values[cases.assessable & (cases.labels == number)]):
            shares = np.histogram(own, bins)[0] / len(own)
            steps = axes.stairs(shares, bins, color=colours[name], linestyle=dash, linewidth=1.8)
            entries.append((steps, f"truly {shortened(name)}"))
    drawing.legend(axes, entries)
    axes.set(xlabel=label, xlim=(-0.01, 1.01))
    drawing.share_axis(axes, "y", "Share of the class")
    return finish(figure, "probabilities", "Histogram of the probabilities in each true class.")


def patient_histograms(cases: Cases, classes: list[str], positive: str | None) -> Picture:
    patients, which = _weakest_patients(cases)
    labels = np.unique(cases.labels)[:_MOST_CLASS_PANELS]
    members = [{n: own for n, own in patients.items() if label in own.labels} for label in labels]
    rows = max(map(len, members))
    figure, axes = panels(len(labels), 1.2 + 0.24 * rows)
    for each, label, own in zip(axes, labels, members, strict=True):
        for place, part in enumerate(own.values()):
            values, _ = _probability_shown(part[part.labels == label], classes, positive)
            _draw_ridge(each, rows - place - 1, values[~np.isnan(values)])
        each.set_yticks(rows - 0.7 - np.arange(len(own)), map(patient_code, own), fontsize=8)
        each.set_title(f"Truly {shortened(classes[label], 20)}", fontsize=10)
        each.set(xlim=(0, 1), ylim=(-0.1, rows))
        each.tick_params(axis="y", length=0)
    figure.supxlabel(_probability_shown(cases, classes, positive)[1], fontsize=10)
    caption = f"The same histogram for {which}, each scaled to its tallest bar."
    return finish(figure, "patient-probabilities", caption)


def _weakest_patients(cases: Cases) -> tuple[dict[int, Cases], str]:
    ranked = sorted(cases.split_by(cases.patients).items(), key=lambda item: item[1].correct.mean())
    if len(ranked) <= _MOST_PATIENTS:
        return dict(ranked), "each patient"
    return dict(ranked[:_MOST_PATIENTS]), f"the weakest {_MOST_PATIENTS} of {len(ranked)} patients"


def _outcome_shares(cases: Cases) -> list[float]:
    right, accepted = cases.correct, cases.accepted
    wrong = cases.assessable & ~right
    parts = (right & accepted, right & ~accepted, ~cases.assessable, wrong & ~accepted)
    return [part.mean() for part in (*parts, wrong & accepted)]


def _probability_shown(
    cases: Cases, classes: list[str], positive: str | None
) -> tuple[np.ndarray, str]:
    """The positive class's when it has one rival, as in the CLE paper; else the true class's."""
    if positive and len(classes) == 2:
        values, label = cases.probabilities[:, classes.index(positive)], shortened(positive)
    else:
        values, label = cases.probabilities[np.arange(len(cases)), cases.labels], "the true class"
    return values.clip(0, 1), f"Probability given to {label}"


def _draw_ridge(axes: Axes, base: int, values: np.ndarray) -> None:
    counts = np.histogram(values, _BINS)[0]
    heights = base + 0.85 * counts / counts.max(initial=1)
    axes.stairs(heights, _BINS, baseline=base, fill=True, fc="#1f6fb5", ec="#c9ced6", lw=0.5)

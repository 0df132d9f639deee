"""All the figures of one trial, as they appear in metrics.json."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_endoscc.evaluation import metrics
from napari_endoscc.evaluation.cases import Cases
from napari_endoscc.evaluation.codes import patient_code
from napari_endoscc.evaluation.intervals import Bootstrap
from napari_endoscc.methods.confidence import Status
from napari_endoscc.study.examples import Examples

Figures = dict[str, Any]

PAPER_TAUS = (0.6, 0.7, 0.8, 0.9)
_SHARES_KEPT = np.linspace(0.05, 1, 20)
_OVER_FOLDS = {"recall": metrics.recall, "precision": metrics.precision, "f1": metrics.f1}


def measure(cases: Cases, examples: Examples, tau: float, seed: int) -> Figures:
    assessed = cases[cases.assessable]
    return {
        "counts": count_statuses(cases),
        "accuracy_counting_unanswered": cases.correct.mean() if len(assessed) else np.nan,
        "assessed": performance(cases, cases.assessable, examples, seed),
        "accepted": performance(cases, cases.accepted, examples, seed),
        "by_tau": [
            {"tau": each, **performance(cases, cases.status(each) == Status.ACCEPTED, examples)}
            for each in sorted({*PAPER_TAUS, tau})
        ],
        "error_against_kept": _error_against_kept(assessed, examples.classes),
        "calibration": _calibration(assessed),
        "patients": _patients(cases, examples.classes) if cases.has_patients else None,
        "recordings": _recordings(cases, examples) if cases.has_patients else None,
    }


def count_statuses(cases: Cases) -> dict[str, int]:
    """The five outcomes add up to `cases`."""
    counts = np.bincount(cases.statuses[~cases.failed], minlength=len(Status))
    named = {str(status): int(counts[status]) for status in Status}
    return {"cases": len(cases), **named, "failed": int(cases.failed.sum())}


def performance(
    cases: Cases, chosen: np.ndarray, examples: Examples, seed: int | None = None
) -> Figures:
    """How well the `chosen` cases were classified. With a seed, intervals are added."""
    kept, tested = cases[chosen], np.unique(cases.labels)
    matrix = metrics.confusion(kept.labels, kept.predicted, cases.class_count)
    per_class = {
        "cases": matrix.sum(axis=1),
        "kept": metrics.ratio(matrix.sum(axis=1), np.bincount(cases.labels, None, len(matrix))),
        "recall": metrics.recall(matrix),
        "specificity": metrics.specificity(matrix),
        "precision": metrics.precision(matrix),
        "f1": metrics.f1(matrix),
        "auc": np.array([each.auc() for each in metrics.rankings(kept.labels, kept.probabilities)]),
        "error": 1 - metrics.recall(matrix),
        "wrong_calls": metrics.wrong_calls(matrix),
    }
    classes: Figures = {
        name: {key: values[number] for key, values in per_class.items()}
        for number, name in enumerate(examples.classes)
    }
    positive = classes.get(examples.positive or "", {})
    # A median over only the classes that are left would hide that one has gone.
    no_class_lost = per_class["cases"][tested].all()
    figures = {
        "cases": len(kept),
        "kept": len(kept) / len(cases),
        "accuracy": metrics.accuracy(matrix),
        "balanced_accuracy": metrics.macro(per_class["recall"], tested),
        "auc": metrics.macro(per_class["auc"], tested),
        "sensitivity": positive.get("recall"),
        "specificity": positive.get("specificity"),
        "classes": classes,
        "confusion": matrix,
        "over_classes_and_folds": {
            name: _quartiles(values if no_class_lost else values[:0])
            for name, values in by_fold_and_class(cases, chosen).items()
        },
    }
    if seed is not None and cases.has_patients and len(kept):
        bootstrap = Bootstrap(kept, tested, seed)
        figures["intervals"] = bootstrap.overall()
        for number, name in enumerate(examples.classes):
            classes[name]["intervals"] = bootstrap.of_class(number)
    return figures


def by_fold_and_class(cases: Cases, chosen: np.ndarray) -> dict[str, np.ndarray]:
    """Recall, precision and F1 of each class in each fold: what the NBI paper takes medians of."""
    kept = cases[chosen]
    matrices = metrics.confusions(
        kept.labels, kept.predicted, cases.class_count, kept.folds, cases.folds.max() + 1
    )
    return {name: metric(matrices).ravel() for name, metric in _OVER_FOLDS.items()}


def outcome_of(cases: Cases) -> Figures:
    """The short figures for one fold or one patient."""
    right = cases.correct
    return {
        "counts": count_statuses(cases),
        "accuracy": metrics.ratio(right.sum(), cases.assessable.sum()),
        "accepted_accuracy": metrics.ratio(right[cases.accepted].sum(), cases.accepted.sum()),
    }


def _quartiles(values: np.ndarray) -> Figures:
    defined = values[~np.isnan(values)]
    low, median, high = np.quantile(defined, [0.25, 0.5, 0.75]) if len(defined) else [np.nan] * 3
    return {"median": median, "q1": low, "q3": high, "values": defined}


def _error_against_kept(assessed: Cases, classes: Sequence[str]) -> list[Figures]:
    """Keep the most confident share. Cases of equal confidence stay or go together."""
    if not len(assessed):
        return []
    points = []
    cuts = np.quantile(assessed.confidence, 1 - _SHARES_KEPT, method="higher")
    for cut in dict.fromkeys(cuts):
        kept = assessed[assessed.confidence >= cut]
        matrix = metrics.confusion(kept.labels, kept.predicted, len(classes))
        points.append(
            {
                "confidence": cut,
                "kept": len(kept) / len(assessed),
                "error": 1 - metrics.accuracy(matrix),
                "class_error": dict(zip(classes, 1 - metrics.recall(matrix), strict=True)),
            }
        )
    return points


def _calibration(assessed: Cases) -> Figures:
    cases, stated, right = metrics.reliability(assessed.correct, assessed.probabilities.max(axis=1))
    return {
        "expected_error": metrics.ratio(np.nansum(cases * np.abs(stated - right)), cases.sum()),
        "brier": metrics.brier(assessed.labels, assessed.probabilities),
        "bins": [
            {"cases": cases[each], "probability": stated[each], "accuracy": right[each]}
            for each in np.flatnonzero(cases)
        ],
    }


def _patients(cases: Cases, classes: Sequence[str]) -> list[Figures]:
    return [
        {
            "patient": patient_code(number),
            "classes": [classes[label] for label in np.unique(own.labels)],
            **outcome_of(own),
        }
        for number, own in cases.split_by(cases.patients).items()
    ]


def _recordings(cases: Cases, examples: Examples) -> Figures:
    """One answer for each recording and label: the mean of its accepted cases."""
    entries = []
    for number, own in cases.split_by(recording_numbers(examples)[cases.rows]).items():
        for label, part in own.split_by(own.labels).items():
            accepted = part.probabilities[part.accepted]
            answer = examples.classes[accepted.mean(axis=0).argmax()] if len(accepted) else None
            entries.append(
                {
                    "recording": f"rec-{number + 1}",
                    "patient": patient_code(part.patients[0]),
                    "label": examples.classes[label],
                    "predicted": answer,
                    "cases": len(part),
                    "accepted": len(accepted),
                }
            )
    answered = sum(entry["predicted"] is not None for entry in entries)
    right = sum(entry["predicted"] == entry["label"] for entry in entries)
    return {
        "answered": answered,
        "unanswered": len(entries) - answered,
        "accuracy": metrics.ratio(right, answered),
        "each": entries,
    }


def recording_numbers(examples: Examples) -> np.ndarray:
    """A file of several frames is a recording, and so are one patient's stills in one folder."""
    sequences = {row.path for row in examples if row.frame > 0}
    keys = [
        (row.patient, row.path if row.path in sequences else row.path.parent) for row in examples
    ]
    number = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    return np.array([number[key] for key in keys])

"""What an evaluation returns, and the layout of metrics.json."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from napari_endoscc.evaluation import metrics
from napari_endoscc.evaluation.audit.findings import Finding
from napari_endoscc.evaluation.cases import Cases, pool_folds
from napari_endoscc.evaluation.fold_runs import FoldResult, Settings
from napari_endoscc.evaluation.measures import Figures, by_fold_and_class, measure, outcome_of
from napari_endoscc.evaluation.plans import Plan, Trial
from napari_endoscc.methods.training import library_versions
from napari_endoscc.study.examples import Examples

FORMAT_VERSION = 1


@dataclass(frozen=True)
class TrialResult:
    trial: Trial
    folds: tuple[FoldResult, ...]
    cases: Cases
    figures: Figures  # this trial's entry in metrics.json

    def card_summary(self) -> Figures:
        """The short by-patient figures for `ModelCard.evaluation`. They name no patient."""
        assessed, accepted = self.figures["assessed"], self.figures["accepted"]
        shares = ("accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity")
        return {
            "scheme": self.figures["scheme"],
            "patients": len(self.figures["patients"] or ()),
            **self.figures["counts"],
            **{name: assessed[name] for name in shares},
            "accuracy_interval": assessed.get("intervals", {}).get("accuracy"),
            "accepted_accuracy": accepted["accuracy"],
            "tau": self.figures["tau"],
            "max_error": self.figures["max_error"],
        }


@dataclass(frozen=True)
class Evaluation:
    folder: Path
    examples: Examples
    data_fingerprint: str
    protocol: str | None
    plan: Plan
    settings: Settings
    findings: tuple[Finding, ...]
    results: tuple[TrialResult, ...]

    @property
    def report_path(self) -> Path:
        return self.folder / "report.html"

    @property
    def problems(self) -> list[str]:
        """The methods whose result is incomplete, each with its first failure."""
        return [
            f"{result.trial.title} failed on {len(failures)} of {len(result.folds)} folds. "
            f"{failures[0]}"
            for result in self.results
            if (failures := [fold.failure for fold in result.folds if fold.failure])
        ]

    @cached_property
    def metrics(self) -> Figures:
        """The content of metrics.json. It names no file, and patients only by code."""
        run = {"protocol": self.protocol, **asdict(self.settings), "versions": library_versions()}
        return _plain(
            {
                "format": FORMAT_VERSION,
                "run": run,
                "data": {"fingerprint": self.data_fingerprint, **_describe(self.examples)},
                "audit": [
                    {"check": each.check, "message": each.message, "examples": len(each.rows)}
                    for each in self.findings
                ],
                "results": [result.figures for result in self.results],
                "comparisons": [
                    _compare(title, numbers, self.results)
                    for title, numbers in self.plan.comparisons.items()
                ],
            }
        )


def gather_trial(
    trial: Trial, folds: Sequence[FoldResult], examples: Examples, settings: Settings
) -> TrialResult:
    cases = pool_folds(examples, trial.experiment, folds, settings.tau)
    by_fold = cases.split_by(cases.folds).values()
    figures = {
        "method": trial.name,
        "options": asdict(trial.method),
        "experiment": trial.experiment.name or None,
        "scheme": trial.experiment.scheme,
        "tau": settings.tau if settings.max_error is None else None,
        "max_error": settings.max_error,
        **measure(cases, examples, settings.tau, settings.seed),
        "folds": [
            {
                "fold": split.title,
                "trained_on": len(split.train),
                "failed": fold.failure is not None,
                "tau": None if fold.failure else own.tau[0],
                "promised": fold.threshold.promised if fold.threshold else None,
                **outcome_of(own),
            }
            for split, fold, own in zip(trial.experiment.splits, folds, by_fold, strict=True)
        ],
    }
    return TrialResult(trial, tuple(folds), cases, _plain(figures))


def _describe(examples: Examples) -> Figures:
    return {
        "modality": examples.modality,
        "positive": examples.positive,
        "examples": len(examples),
        "patients": len(examples.patients),
        "classes": {
            name: {
                "examples": np.sum(examples.labels == number),
                "patients": len({row.patient for row in examples if row.label == name} - {None}),
                "excluded_frames": examples.excluded.get(name, 0),
            }
            for number, name in enumerate(examples.classes)
        },
    }


def _compare(title: str, numbers: Sequence[int], results: Sequence[TrialResult]) -> Figures:
    """As in the NBI paper: the best median recall against each other method."""

    def median(number: int) -> float:
        figures = results[number].figures["assessed"]
        return figures["over_classes_and_folds"]["recall"]["median"] or 0

    def recalls(number: int) -> np.ndarray:
        cases = results[number].cases
        return by_fold_and_class(cases, cases.assessable)["recall"]

    best = max(numbers, key=median)
    tests = {
        number: metrics.wilcoxon(recalls(best), recalls(number))
        for number in numbers
        if number != best
    }
    return {
        "title": title,
        "results": numbers,
        "best": best,
        "wilcoxon": [{"result": n, "p": p, "pairs": pairs} for n, (p, pairs) in tests.items()],
    }


def _plain(value: Any) -> Any:
    """Python's own types throughout, with None for what is undefined."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and np.isnan(value) else value

"""Which methods run on which splits: the user's own comparison, or a paper's protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from natsort import natsorted

from napari_endoscc.errors import EndosccError
from napari_endoscc.evaluation.splits import (
    Experiment,
    Split,
    check_separation,
    column,
    leave_one_out,
)
from napari_endoscc.methods.model import Method
from napari_endoscc.methods.registry import DEFAULT_METHOD, parse_method
from napari_endoscc.study.examples import Examples

PROTOCOLS = ("nbi-paper", "cle-paper")

_NBI_FEATURES = ("stat", "glcm", "glcm+stat", "lbp", "lbp+stat")
_NBI_CLASSIFIERS = ("knn", "bayes", "forest", "svm")
_CLE_METHODS = ("ppf", "inception-cam")


@dataclass(frozen=True)
class Trial:
    """One method on one experiment."""

    name: str  # the method as typed
    method: Method
    experiment: Experiment
    detailed: bool = True  # whether the report draws every figure for it

    @property
    def title(self) -> str:
        return f"{self.name}, {self.experiment.name}" if self.experiment.name else self.name


@dataclass(frozen=True)
class Plan:
    trials: tuple[Trial, ...]  # the report's summary is about the first
    comparisons: dict[str, tuple[int, ...]] = field(default_factory=dict)  # title: trial numbers

    @property
    def experiments(self) -> list[Experiment]:
        return list({id(trial.experiment): trial.experiment for trial in self.trials}.values())


def compare_methods(methods: Sequence[str], experiment: Experiment) -> Plan:
    trials = _trials(methods or [DEFAULT_METHOD], experiment)
    return Plan(trials, {"Methods": tuple(range(len(trials)))} if len(trials) > 1 else {})


def nbi_paper(examples: Examples, methods: Sequence[str], experiment: Experiment) -> Plan:
    """Moccia et al.: tables 3 to 5 and the vessel baseline. `methods` join the last comparison."""
    proposed = _texture("lbp+stat", "svm")
    groups = {
        "Feature sets, with the SVM (table 3)": [_texture(name, "svm") for name in _NBI_FEATURES],
        "Classifiers, on LBP + statistics (table 4)": [
            _texture("lbp+stat", name) for name in _NBI_CLASSIFIERS
        ],
        "Against the vessel baseline": list(dict.fromkeys([proposed, "vessels", *methods])),
    }
    names = list(dict.fromkeys([proposed, *(name for group in groups.values() for name in group)]))
    trials = [
        replace(trial, detailed=trial.name in (proposed, *methods))
        for trial in _trials(names, experiment)
    ]
    comparisons = {title: tuple(map(names.index, group)) for title, group in groups.items()}
    return Plan((*trials, *_vessels_without_leukoplakia(examples, experiment)), comparisons)


def cle_paper(examples: Examples, methods: Sequence[str]) -> Plan:
    """Aubreville et al.: within each cohort, from each to the other, and both together."""
    cohorts = column(examples, "cohort")
    names = natsorted(set(cohorts.tolist()))
    if len(names) != 2:
        raise EndosccError(
            f"The cle-paper protocol needs exactly two cohorts, but there are {len(names)}: "
            f"{', '.join(names)}."
        )
    rows = {name: np.flatnonzero(cohorts == name) for name in names}
    everyone = leave_one_out(examples, np.arange(len(examples)))
    experiments = [replace(everyone, name=" + ".join(names))]
    experiments += [replace(leave_one_out(examples, rows[name]), name=name) for name in names]
    for source, target in (names, names[::-1]):
        split = Split(target, target, rows[source], rows[target])
        scheme = f"trained on cohort {source} and tested on cohort {target}"
        experiments.append(Experiment(scheme, (split,), f"{source} → {target}"))

    trials: list[Trial] = []
    comparisons = {}
    for experiment in experiments:
        check_separation(examples, experiment)
        added = _trials(methods or _CLE_METHODS, experiment)
        if len(added) > 1:
            numbers = range(len(trials), len(trials) + len(added))
            comparisons[f"Methods on {experiment.name}"] = tuple(numbers)
        trials += added
    return Plan(tuple(trials), comparisons)


def _trials(methods: Sequence[str], experiment: Experiment) -> tuple[Trial, ...]:
    return tuple(Trial(name, parse_method(name), experiment) for name in dict.fromkeys(methods))


def _texture(features: str, classifier: str) -> str:
    return f"texture:features={features},classifier={classifier}"


def _vessels_without_leukoplakia(examples: Examples, experiment: Experiment) -> list[Trial]:
    """Leukoplakia hides the vessels, so the paper repeats its baseline without that class."""
    hidden = [
        name
        for name in examples.classes
        if name.casefold() == "le" or name.casefold().startswith(("leukopla", "leucopla"))
    ]
    if not hidden or len(examples.classes) - len(hidden) < 2:
        return []
    rows = np.flatnonzero([row.label not in hidden for row in examples])
    name = f"vessels without {' and '.join(hidden)}"
    return [Trial(name, parse_method("vessels"), experiment.within(rows, ""), detailed=False)]

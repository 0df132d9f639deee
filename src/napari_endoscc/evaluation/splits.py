"""Dividing examples into training and test sides that share no patient."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from natsort import natsorted

from napari_endoscc.errors import EndosccError
from napari_endoscc.methods.folds import grouped_folds
from napari_endoscc.study.examples import Examples
from napari_endoscc.study.listing import name_key

MOST_GROUPS_LEFT_OUT_SINGLY = 20
DEFAULT_FOLD_COUNT = 5

_PLAIN_FOLD_NAME = re.compile(r"(fold[ _-]?)?\d{1,2}", re.IGNORECASE)


@dataclass(frozen=True)
class Split:
    name: str  # as the user typed it, for local working files
    title: str  # safe to publish
    train: np.ndarray  # row numbers
    test: np.ndarray


@dataclass(frozen=True)
class Experiment:
    """Splits whose test predictions are pooled. No row is tested twice."""

    scheme: str  # in words
    splits: tuple[Split, ...]
    name: str = ""  # tells the experiments of one protocol apart

    def within(self, rows: np.ndarray, name: str) -> "Experiment":
        """The same splits with only `rows` on either side."""
        splits = [
            replace(
                split,
                train=np.intersect1d(split.train, rows),
                test=np.intersect1d(split.test, rows),
            )
            for split in self.splits
        ]
        return Experiment(self.scheme, tuple(split for split in splits if len(split.test)), name)


def make_experiment(examples: Examples, scheme: str | int | None, seed: int) -> Experiment:
    """`scheme` is "folds", "leave-one-out", "cohort", a number of folds or None (default)."""
    scheme = _default_scheme(examples) if scheme is None else str(scheme)
    if scheme == "folds":
        experiment = _given_folds(examples)
    elif scheme == "cohort":
        splits = _hold_out_each(column(examples, "cohort"), titled_as_typed=True)
        experiment = Experiment("each cohort tested by a model trained on the rest", splits)
    elif scheme == "leave-one-out":
        experiment = leave_one_out(examples, np.arange(len(examples)))
    elif scheme.isdecimal():
        experiment = _grouped(examples, int(scheme), seed)
    else:
        raise EndosccError(
            f"Unknown split '{scheme}'. Use folds, leave-one-out, cohort or a number of folds."
        )
    check_separation(examples, experiment)
    return experiment


def leave_one_out(examples: Examples, rows: np.ndarray) -> Experiment:
    groups = _groups(examples)[rows]
    splits = tuple(
        _numbered(number, rows[split.train], rows[split.test])
        for number, split in enumerate(_hold_out_each(groups, titled_as_typed=False), start=1)
    )
    return Experiment(f"leaving out one {_group_noun(examples)} at a time", splits)


def join_test_set(training: Examples, test: Examples) -> tuple[Examples, Experiment]:
    """Both tables as one, and the single split between them."""
    test = _spelled_like(training, test)
    if not set(training.classes) & set(test.classes):
        raise EndosccError(
            f"The test set's classes ({', '.join(test.classes)}) are not among the training "
            f"classes ({', '.join(training.classes)}). Spell them the same way in both."
        )
    if test.modality != training.modality:
        raise EndosccError(
            f"The training set looks like {training.modality.upper()} and the test set like "
            f"{test.modality.upper()}. If they are the same kind, give --modality."
        )
    excluded = {
        name: training.excluded.get(name, 0) + test.excluded.get(name, 0)
        for name in (*training.excluded, *test.excluded)
    }
    joined = replace(
        training,
        rows=training.rows + test.rows,
        classes=tuple(dict.fromkeys(training.classes + test.classes)),
        colours={**test.colours, **training.colours},
        excluded=excluded,
        notes=training.notes + test.notes,
    )
    rows = np.arange(len(joined))
    split = Split("test", "test set", rows[: len(training)], rows[len(training) :])
    experiment = Experiment("trained on one data set and tested on another", (split,))
    check_separation(joined, experiment)
    return joined, experiment


def check_separation(examples: Examples, experiment: Experiment) -> None:
    """Refuse any split that has one patient on both sides."""
    names, patients = np.unique([row.patient or "" for row in examples], return_inverse=True)
    for split in experiment.splits:
        both = np.intersect1d(patients[split.train], patients[split.test])
        shared = [name for name in names[both] if name]
        if shared:
            more = f" (and {len(shared) - 1} more)" if len(shared) > 1 else ""
            raise EndosccError(
                f"Patient '{shared[0]}'{more} is on both the training and the test side when "
                f"testing on '{split.name}', which would inflate every figure. Keep each patient "
                "on one side, or, if these are different people, give them different ids."
            )


def column(examples: Examples, name: str) -> np.ndarray:
    """Every row's fold or cohort. There must be no gaps, and at least two values."""
    values = [getattr(row, name) for row in examples]
    if not all(values):
        missing = [row for row, value in zip(examples, values, strict=True) if not value]
        raise EndosccError(
            f"Cannot split by {name}: {len(missing)} of {len(values)} examples have none, such as "
            f"{missing[0].path}. Give every example a {name} (a '{name}' column in a manifest)."
        )
    if len(set(values)) < 2:
        raise EndosccError(f"Cannot split by {name}: every example is in {name} '{values[0]}'.")
    return np.array(values)


def _spelled_like(training: Examples, test: Examples) -> Examples:
    """Two files may write one patient or class in two ways, such as "p 01" and "P01"."""
    classes = {name_key(name): name for name in training.classes}
    labels = {name: classes.get(name_key(name), name) for name in test.classes}
    patients = {name_key(name): name for name in training.patients}
    rows = tuple(
        replace(
            row,
            label=labels[row.label],
            patient=patients.get(name_key(row.patient or ""), row.patient),
        )
        for row in test
    )
    return replace(test, rows=rows, classes=tuple(labels.values()))


def _default_scheme(examples: Examples) -> str:
    folds = {row.fold for row in examples}
    if all(folds) and len(folds) > 1:
        return "folds"
    few = len(set(_groups(examples))) <= MOST_GROUPS_LEFT_OUT_SINGLY
    return "leave-one-out" if few else str(DEFAULT_FOLD_COUNT)


def _groups(examples: Examples) -> np.ndarray:
    if examples.groups is None:
        unnamed = [row.path for row in examples if not row.patient]
        raise EndosccError(
            f"Cannot evaluate by patient: {len(unnamed)} of {len(examples)} examples have no "
            f"patient, such as {unnamed[0]}, and there are no folds to use instead. Splitting by "
            "frame would give falsely good figures. Set each recording's patient in the study, "
            "add a 'patient' or 'fold' column to the manifest, or arrange the folders as "
            "<patient>/<class>/<image>."
        )
    return examples.groups


def _group_noun(examples: Examples) -> str:
    return "patient" if all(row.patient for row in examples) else "given fold"


def _given_folds(examples: Examples) -> Experiment:
    folds = column(examples, "fold")
    names = set(folds)
    # A fold named in free text may be named after its patient.
    plain = all(map(_PLAIN_FOLD_NAME.fullmatch, names)) and not names <= examples.patients
    splits = tuple(
        replace(split, title=f"fold {split.title}") if split.title.isdecimal() else split
        for split in _hold_out_each(folds, plain)
    )
    return Experiment(f"the {len(names)} given folds", splits)


def _grouped(examples: Examples, count: int, seed: int) -> Experiment:
    groups, noun = _groups(examples), _group_noun(examples)
    if not 2 <= count <= len(set(groups)):
        raise EndosccError(
            f"Cannot make {count} folds from {len(set(groups))} {noun}s: there must be at least "
            f"2 folds, and a {noun} for each."
        )
    folds = grouped_folds(examples.labels, groups, count, seed)
    splits = tuple(_numbered(number, *fold) for number, fold in enumerate(folds, start=1))
    return Experiment(f"{len(splits)} folds that keep each {noun} whole", splits)


def _hold_out_each(values: np.ndarray, titled_as_typed: bool) -> tuple[Split, ...]:
    names: Sequence[str] = natsorted(set(values.tolist()))
    if len(names) < 2:
        raise EndosccError(
            f"Cannot evaluate on '{names[0]}' alone: a test on new patients needs at least two "
            "patients or folds."
        )
    return tuple(
        Split(
            name,
            name if titled_as_typed else f"fold {number}",
            np.flatnonzero(values != name),
            np.flatnonzero(values == name),
        )
        for number, name in enumerate(names, start=1)
    )


def _numbered(number: int, train: np.ndarray, test: np.ndarray) -> Split:
    return Split(str(number), f"fold {number}", train, test)

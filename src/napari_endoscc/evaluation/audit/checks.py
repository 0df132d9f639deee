"""The whole audit, and its checks that need only the table of examples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from napari_endoscc.evaluation.audit.confounds import find_confounds
from napari_endoscc.evaluation.audit.duplicates import find_duplicates, refuse_identical
from napari_endoscc.evaluation.audit.findings import Finding, listed
from napari_endoscc.evaluation.audit.overlap import find_overlap
from napari_endoscc.evaluation.audit.survey import Survey, survey
from napari_endoscc.evaluation.codes import patient_code, patient_numbers
from napari_endoscc.evaluation.intervals import FEWEST_PATIENTS
from napari_endoscc.evaluation.splits import Experiment, Split
from napari_endoscc.progress import Progress
from napari_endoscc.study.examples import Examples


def audit(
    examples: Examples, experiments: Sequence[Experiment], progress: Progress
) -> tuple[Finding, ...]:
    """Raises if identical images are on both sides of a split."""
    splits = [split for experiment in experiments for split in experiment.splits]
    pixels = survey(examples, progress)
    refuse_identical(examples, pixels, splits)
    owners = _owners(examples, experiments[0])
    return (
        *find_duplicates(pixels, owners, progress),
        *find_overlap(examples, splits),
        *find_confounds(examples, pixels, owners),
        *_scarce_classes(examples),
        *(finding for each in experiments for finding in _missing_classes(examples, each)),
        *_exclusions(examples),
        *_reading_warnings(examples, pixels),
    )


def _owners(examples: Examples, experiment: Experiment) -> np.ndarray:
    """Each row's patient code, or where patients are not all known, its side of the split."""
    patients = patient_numbers(examples)
    if (patients >= 0).all():
        return np.array([patient_code(number) for number in range(patients.max() + 1)])[patients]
    titles = np.full(len(examples), "training set", dtype=object)
    for split in experiment.splits:
        titles[split.test] = split.title
    return titles.astype(str)


def _scarce_classes(examples: Examples) -> Iterator[Finding]:
    patients = patient_numbers(examples)
    if (patients < 0).any():
        return
    for label in np.unique(examples.labels):
        count = len(np.unique(patients[examples.labels == label]))
        if count < FEWEST_PATIENTS:
            yield Finding(
                "coverage",
                f"'{examples.classes[label]}' comes from only {count} "
                f"{'patient' if count == 1 else 'patients'}: too few to tell the class from the "
                "person, or to give an interval.",
            )


def _missing_classes(examples: Examples, experiment: Experiment) -> Iterator[Finding]:
    patients = patient_numbers(examples)

    def is_one_patient(split: Split) -> bool:
        return patients[split.test].min() == patients[split.test].max() >= 0

    splits = experiment.splits
    # Leaving one patient out, nobody expects that patient to have every class.
    singly = len(splits) > 1 and all(map(is_one_patient, splits))
    where = f" of experiment {experiment.name}" if experiment.name else ""
    labels = examples.labels
    for label in np.unique(labels[np.append(splits[0].train, splits[0].test)]):
        name = examples.classes[label]
        if untaught := [split.title for split in splits if label not in labels[split.train]]:
            yield Finding(
                "coverage",
                f"There is no '{name}' to train on for {listed(untaught)}{where}, so no such "
                "case there can be right.",
            )
        untested = [split.title for split in splits if label not in labels[split.test]]
        if untested and not singly:
            yield Finding("coverage", f"There is no '{name}' to test in {listed(untested)}{where}.")


def _exclusions(examples: Examples) -> Iterator[Finding]:
    if not any(examples.excluded.values()):
        return
    parts = []
    for name in dict.fromkeys([*examples.classes, *examples.excluded]):
        excluded = examples.excluded.get(name, 0)
        total = excluded + len({(row.path, row.frame) for row in examples if row.label == name})
        if total:
            parts.append(f"{excluded} of {total} '{name}' ({excluded / total:.0%})")
    yield Finding(
        "exclusions",
        f"Frames excluded for quality: {', '.join(parts)}. The figures say nothing about such "
        "frames, and flatter a class that lost more than the others.",
    )


def _reading_warnings(examples: Examples, pixels: Survey) -> Iterator[Finding]:
    """What the readers said, such as "is interlaced", without the file's name before it."""
    concerned: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(examples):
        for warning in pixels.warnings[row.path]:
            concerned[warning.removeprefix(f"{row.path} ")].append(index)
    for predicate, rows in concerned.items():
        count = len({examples[index].path for index in rows})
        subject = "One file" if count == 1 else f"Each of {count:,} files"
        yield Finding("files", f"{subject} {predicate}", tuple(rows))

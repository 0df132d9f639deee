"""Folder trees whose sub-folders name classes, patients or folds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.opening import find_media
from napari_endoscc.study.layouts import guess_layout, parse_layout
from napari_endoscc.study.listing import Listing, Row, make_listing

_PATIENT = re.compile(r"(?<![a-z0-9])(p|pt|pat|patient|case|subj|subject)[-_ ]?\d+", re.I)
_LAST_P_NUMBER = re.compile(r"(.+)[-_ ](p\d+)", re.I)
_PATIENTS_SHOWN = 3


def read_tree(folder: Path, layout: str | None = None, *, expect_labels: bool = True) -> Listing:
    """List the media under a folder. Without `layout`, the sub-folders must make it plain.

    Sub-folders with names such as "Smith" could be classes or patients. They are read as classes
    only with `expect_labels`, or when the file names already hold the patients.
    """
    branches = {file: file.relative_to(folder).parts[:-1] for file in find_media(folder)}
    if not branches:
        raise EndosccError(f"There are no images or recordings in {folder}.")
    filed = set(filter(None, branches.values()))
    levels = parse_layout(layout) if layout else guess_layout(folder, filed) if filed else ()
    named = not layout and "patient" not in levels and _names_hold_patients(list(branches))
    if not layout and not levels and len(filed) > 1 and (expect_labels or named):
        levels = ("class",)
    depth = len([level for level in levels if level != "name"])
    placed = {file: branch for file, branch in branches.items() if len(branch) >= depth}
    if not placed:
        raise EndosccError(f"{folder} has too few levels of sub-folders for the layout {layout}.")
    rows = [_row(file, dict(zip(levels, branch, strict=False))) for file, branch in placed.items()]
    if not layout and "patient" in levels:
        _check_folders_keep_patients(folder, rows)
    if "name" in levels or named:
        _check_p_means_patient(placed)
        rows = [replace(row, patient=_patient_in_name(row.path)) for row in rows]
        levels = (*levels[:depth], "name")
    listing = make_listing(folder, rows + [Row(file) for file in branches if file not in placed])
    note = _describe(folder, levels, listing.rows)
    if not layout and not depth and len(filed) > 1:
        note += " If its sub-folders are classes or patients, give --layout class or patient."
    return replace(listing, notes=(note, *listing.notes))


def _row(file: Path, names: dict[str, str]) -> Row:
    label, patient, site, cohort, fold = (
        names.get(level, "").strip() or None
        for level in ("class", "patient", "site", "cohort", "fold")
    )
    return Row(file, label, patient=patient, site=site, cohort=cohort, fold=fold)


def _names_hold_patients(files: Sequence[Path]) -> bool:
    if not all(_PATIENT.search(file.stem) for file in files):
        return False
    # If no number repeats in a folder, p1, p2... may as well count patches.
    return len({(file.parent, _patient_in_name(file)) for file in files}) < len(files)


def _check_folders_keep_patients(folder: Path, rows: Sequence[Row]) -> None:
    """Folders such as clip1 and clip2 look like patients, but may be two of one patient."""
    if not _names_hold_patients([row.path for row in rows]):
        return
    seen: dict[str, str | None] = {}
    for row in rows:
        name = _patient_in_name(row.path)
        if seen.setdefault(name, row.patient) != row.patient:
            raise EndosccError(
                f"Cannot tell who the patients in {folder} are: files named {name} are under both "
                f"{seen[name]} and {row.patient}. Give --layout, such as class/name or "
                "class/patient."
            )


def _check_p_means_patient(files: Iterable[Path]) -> None:
    """Among 007_p1, 007_p2 and 008_p1, either part could be the patient."""
    numbers: dict[Path, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for file in files:
        if (match := _LAST_P_NUMBER.fullmatch(file.stem)) and not _PATIENT.search(match[1]):
            numbers[file.parent][match[1]].add(match[2])
    for folder, starts in numbers.items():
        start = max(starts, key=lambda start: len(starts[start]))
        if len(starts) > 1 and len(starts[start]) > 1:
            raise EndosccError(
                f"Cannot tell whether {start} or {min(starts[start])} is a patient in the file "
                f"names of {folder}. Give a manifest, or --layout class to do without patients."
            )


def _patient_in_name(file: Path) -> str:
    if match := _PATIENT.search(file.stem) or re.match(r"[^_ ]+(?=[_ ])", file.stem):
        return match[0]
    raise EndosccError(f"The name of {file} does not start with a patient, as P01_1.png does.")


def _describe(folder: Path, levels: Sequence[str], rows: Sequence[Row]) -> str:
    def names(column: str) -> list[str]:
        return list(dict.fromkeys(filter(None, (getattr(row, column) for row in rows))))

    found = [
        f"{len(rows):,} files",
        f"classes {', '.join(names('label'))}" if names("label") else "no classes",
        f"{len(names('patient')) or 'no'} patients",
    ]
    if patients := names("patient"):
        found[-1] += f", such as {', '.join(patients[:_PATIENTS_SHOWN])}"
    if names("fold"):
        found.append(f"{len(names('fold'))} folds")
    return f"Read {folder} with the layout {'/'.join(levels) or 'none'}: {'; '.join(found)}."

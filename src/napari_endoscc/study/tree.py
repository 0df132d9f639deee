"""Folder trees whose sub-folders name classes, patients or folds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.media.opening import find_media
from napari_endoscc.study.layouts import guess_layout, parse_layout
from napari_endoscc.study.listing import Listing, Row, make_listing

_PATIENT = re.compile(r"(?<![a-z0-9])(p|pt|pat|patient|case|subj|subject)[-_ ]?\d+", re.I)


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
    if "name" in levels or named:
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
    if names("fold"):
        found.append(f"{len(names('fold'))} folds")
    return f"Read {folder} with the layout {'/'.join(levels) or 'none'}: {'; '.join(found)}."

"""Manifests: tables with one row for each labelled file, frame or patch."""

import os
import re
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import PATCH_SIZE, Box
from napari_endoscc.media.opening import MEDIA_SUFFIXES, find_stills
from napari_endoscc.study.listing import NAME_COLUMNS, Listing, Row, make_listing, name_key
from napari_endoscc.study.spreadsheet import read_table

MANIFEST_SUFFIXES = (".csv", ".tsv", ".xlsx")

_COLUMNS = ("path", *NAME_COLUMNS, "frame", "x", "y", "size")
_SYNONYMS = {"patientid": "patient", "filepath": "path"}
_NO_NUMBER = ("", "na", "n/a", "nan", "null", "none", "-")
_WHOLE_NUMBER = re.compile(r"(\d{1,9})([.,]00?)?")  # not 1.000, which may be a thousand
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


def read_manifest(path: Path) -> Listing:
    table = read_table(path, lambda cells: {"path", "label"} <= set(map(_column, cells)))
    if not table:
        raise EndosccError(f"{path} has no header row with the columns path, patient and label.")
    (_, titles), *lines = table
    header = [_column(title) for title in titles]
    if repeated := [name for name in _COLUMNS if header.count(name) > 1]:
        raise EndosccError(f"{path} has more than one {repeated[0]} column.")
    rows, notes = [], []
    if unused := [title for title in titles if title and _column(title) not in _COLUMNS]:
        notes.append(f"Columns of {path} not used: {', '.join(unused)}.")
    for number, cells in lines:
        try:
            record = _record(header, cells)
            if cells == titles or _is_remark(path.parent, record):
                notes.append(f"Left out line {number} of {path}, which names no file.")
            else:
                rows.append(_row(path.parent, record))
        except ValueError as error:
            raise EndosccError(f"{path}, line {number}: {error}.") from error
    if not rows:
        raise EndosccError(f"{path} has no rows under its header.")
    return make_listing(path, _file_by_file(rows), notes)


def listed_path(folder: Path, text: str) -> Path:
    """A path written with either slash, relative to `folder`."""
    path, decomposed = (
        Path(os.path.normpath(folder / unicodedata.normalize(form, text).replace("\\", "/")))
        for form in ("NFC", "NFD")  # files copied from a Mac may store their accents apart
    )
    return decomposed if decomposed != path and decomposed.exists() else path


def _file_by_file(rows: list[Row]) -> list[Row]:
    """Turn rows for folders into rows for their stills. A label for one still wins."""
    stills = {path: find_stills(path) for path in {row.path for row in rows} if path.is_dir()}
    rows = [_in_still(row, stills[row.path]) if row.path in stills else row for row in rows]
    labelled = {row.path for row in rows if row.label and not row.box}
    return [
        replace(row, path=path, label=None if path != row.path and path in labelled else row.label)
        for row in rows
        for path in stills.get(row.path, [row.path])
    ]


def _in_still(row: Row, stills: list[Path]) -> Row:
    """The row for the one still that it means, or as it is if it means them all."""
    if row.frame is None and not row.box:
        return row
    (frame,) = row.frames_among(len(stills))
    return replace(row, path=stills[frame], frame=None)


def _column(title: str) -> str:
    key = name_key(title).replace("_", "").replace("-", "")
    return _SYNONYMS.get(key, key)


def _record(header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise ValueError("it has more cells than the header. Put quotes round text with commas")
    record = dict.fromkeys(_COLUMNS, "")
    record.update(pair for pair in zip(header, cells, strict=False) if pair[0] in _COLUMNS)
    for column, text in record.items():
        if _SPREADSHEET_ERROR.fullmatch(text):
            raise ValueError(f"{column} holds the spreadsheet error {text}")
        if "\n" in text:
            raise ValueError(f"{column} runs over several lines; a quotation mark may be missing")
        if re.search(r"[\0-\x08\x0e-\x1f]", text):
            raise ValueError(f"{column} holds a control character")
    return record


def _is_remark(folder: Path, record: dict[str, str]) -> bool:
    """A total, a row of units or a footnote."""
    if record["label"] or record["patient"]:
        return False
    path = listed_path(folder, record["path"])
    return not record["path"] or not (
        path.suffix.lower() in MEDIA_SUFFIXES or os.path.lexists(path)
    )


def _row(folder: Path, record: dict[str, str]) -> Row:
    if not record["path"]:
        raise ValueError("the path is empty")
    frame, x, y, size = (_number(record, column) for column in ("frame", "x", "y", "size"))
    box = None
    if x is not None and y is not None and size != 0:
        box = Box(x, y, size or PATCH_SIZE)
    elif (x, y, size) != (None, None, None):
        raise ValueError("a patch needs both x and y, and a size above 0")
    names: dict[str, Any] = {column: record[column] or None for column in NAME_COLUMNS}
    return Row(listed_path(folder, record["path"]), frame=frame, box=box, **names)


def _number(record: dict[str, str], column: str) -> int | None:
    text = record[column]
    if text.lower() in _NO_NUMBER:
        return None
    if match := _WHOLE_NUMBER.fullmatch(text):
        return int(match[1])
    raise ValueError(f"{column} is “{text}”, but must be a whole number from 0 up, as in 1200")

"""Manifests: tables with one row for each labelled file, frame or patch."""

import os
import re
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import PATCH_SIZE, Box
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
    rows = []
    for number, cells in lines:
        try:
            if cells != titles:  # tables joined end to end repeat their header
                rows.append(_row(path.parent, _record(header, cells)))
        except ValueError as error:
            raise EndosccError(f"{path}, line {number}: {error}.") from error
    if not rows:
        raise EndosccError(f"{path} has no rows under its header.")
    unused = ", ".join(title for title in titles if title and _column(title) not in _COLUMNS)
    return make_listing(path, rows, [f"Columns of {path} not used: {unused}."] if unused else [])


def listed_path(folder: Path, text: str) -> Path:
    """A path written with either slash, relative to `folder`."""
    return Path(os.path.normpath(folder / text.replace("\\", "/")))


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
        if re.search(r"[\n\0]", text):
            raise ValueError(f"{column} runs over several lines. Is a quotation mark missing")
    return record


def _row(folder: Path, record: dict[str, str]) -> Row:
    if not record["path"]:
        raise ValueError("the path is empty")
    frame, x, y, size = (_number(record, column) for column in ("frame", "x", "y", "size"))
    box = None
    if x is not None and y is not None and size != 0:
        box = Box(x, y, size or PATCH_SIZE)
    elif (x, y, size) != (None, None, None):
        raise ValueError("a patch needs both x and y, and a size above 0")
    names = {column: record[column] or None for column in NAME_COLUMNS}
    return Row(listed_path(folder, record["path"]), frame=frame, box=box, **names)


def _number(record: dict[str, str], column: str) -> int | None:
    text = record[column]
    if text.lower() in _NO_NUMBER:
        return None
    if match := _WHOLE_NUMBER.fullmatch(text):
        return int(match[1])
    raise ValueError(f"{column} is “{text}”, but must be a whole number from 0 up, as in 1200")

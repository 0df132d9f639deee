"""CSV and XLSX files as rows of text."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import unescape_cell
from napari_endoscc.media.recording import reading

MAX_TABLE_BYTES = 256 * 2**20

Line = tuple[int, list[str]]  # its number in the file, and its cells


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> list[Line]:
    """The header and the filled lines under it, or nothing if there is no such header."""
    with reading(path):
        check_table_size(path, path.stat().st_size)
        if zipfile.is_zipfile(path):
            tables = [_from_header(sheet, is_header) for sheet in _sheets(path)]
        else:
            tables = [_csv_table(path, is_header)]
    tables = [table for table in tables if table]
    if len(tables) > 1:
        raise EndosccError(f"{path} has a table on {len(tables)} sheets. Keep just one of them.")
    return tables[0] if tables else []


def check_table_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise EndosccError(f"Cannot read {path}: the limit is {MAX_TABLE_BYTES // 2**20} MiB.")


def _from_header(lines: Iterator[Line], is_header: Callable[[list[str]], bool]) -> list[Line]:
    for number, cells in lines:
        if is_header(cells):
            return [(number, cells), *(line for line in lines if any(line[1]))]
    return []


def _csv_table(path: Path, is_header: Callable[[list[str]], bool]) -> list[Line]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise EndosccError(
            f"Cannot read {path}: it is not UTF-8 text. Save it as “CSV UTF-8” or as XLSX."
        ) from error
    tables = (_from_header(_csv_lines(text, delimiter), is_header) for delimiter in ",;\t|")
    return next(filter(None, tables), [])


def _csv_lines(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, [_clean(unescape_cell(cell)) for cell in cells]


def _sheets(path: Path) -> Iterator[Iterator[Line]]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise EndosccError(f"Cannot read {path}: save it as “CSV UTF-8” or as XLSX.")
        check_table_size(path, sum(member.file_size for member in archive.infolist()))
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
        workbook = openpyxl.load_workbook(file, data_only=True)
    return (_sheet_lines(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible")


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    # A cell merged downwards stands for every row that it covers.
    merged = {
        (row, area.min_col): sheet.cell(area.min_row, area.min_col)
        for area in sheet.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        yield number, [_shown(merged.get((number, cell.column), cell)) for cell in cells]


def _shown(cell: Any) -> str:
    """A cell's text as the user sees it: 7 under the format 000 is 007."""
    value = cell.value
    if cell.data_type == "n" and value is not None and value == int(value):
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 1
        return f"{int(value):0{digits}d}"
    return "" if value is None else _clean(str(value))


def _clean(text: str) -> str:
    """Compose accents, and drop the invisible characters that come with pasted text."""
    text = unicodedata.normalize("NFC", text)
    return re.sub("[\u200b\u200e\u200f\u202a\u202c\ufeff]", "", text).strip()

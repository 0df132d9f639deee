"""Writing files so that a crash leaves the old one and a spreadsheet runs no formula."""

import csv
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from napari_endoscc.errors import EndosccError

_FORMULA = re.compile(r"'*\s*[=+\-@]")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write to, which replaces `path` only once it is complete."""
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise EndosccError(f"Cannot write {path}: {error.strerror or error}.") from error


def located(path: Path) -> Path:
    """An absolute path. A link to a file keeps its own name and folder."""
    return path.parent.resolve() / path.name


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Stream rows to a CSV file. Strings stay text, numbers stay numbers and None is empty."""
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(escape_cell, header))
        writer.writerows(
            [escape_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )

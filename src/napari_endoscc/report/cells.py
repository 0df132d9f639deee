"""A table whose cells read well in the page and stay numbers in a spreadsheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_endoscc.evaluation.measures import Figures
from napari_endoscc.files import write_table
from napari_endoscc.report.wording import UNDEFINED, decimal, percent, points, span


@dataclass(frozen=True)
class Cell:
    text: str
    values: dict[str, object]  # one CSV column each, by what is added to the column's title
    aside: str = ""  # in small print
    is_number: bool = True


@dataclass(frozen=True)
class Table:
    name: str  # of its file
    title: str
    rows: Sequence[dict[str, Cell]]  # by column title
    note: str = ""

    def write_csv(self, path: Path) -> None:
        header = [title + part for title, cell in self.rows[0].items() for part in cell.values]
        rows = (
            [UNDEFINED if v is None else v for cell in row.values() for v in cell.values.values()]
            for row in self.rows
        )
        write_table(path, header, rows)


def text(value: str) -> Cell:
    return Cell(value, {"": value}, is_number=False)


def count(value: int) -> Cell:
    return Cell(f"{value:,}", {"": value})


def share(value: float | None) -> Cell:
    return Cell(percent(value), {"": value})


def number(value: float | None) -> Cell:
    return Cell(decimal(value), {"": value})


def estimate(figures: Figures, key: str) -> Cell:
    """A figure with its interval over patients."""
    value, interval = figures[key], figures.get("intervals", {}).get(key)
    low, high = interval or (None, None)
    values = {"": value, " low": low, " high": high}
    if key == "auc":
        return Cell(
            decimal(value), values, f"{decimal(low)} to {decimal(high)}" if interval else ""
        )
    return Cell(percent(value), values, span(interval) if interval else "")


def quartiles(figures: Figures) -> Cell:
    median, low, high = figures["median"], figures["q1"], figures["q3"]
    values = {" median": median, " q1": low, " q3": high, " values": len(figures["values"])}
    aside = "" if median is None else f"{points(low)}–{points(high)}"
    return Cell(percent(median), values, aside)

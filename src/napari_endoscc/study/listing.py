"""What a manifest, a folder tree or a COCO file says about files, before any is opened."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.media.recording import Recording
from napari_endoscc.study.examples import Example

NAME_COLUMNS = ("patient", "label", "site", "cohort", "fold")


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    label: str | None = None
    frame: int | None = None  # None stands for every frame
    box: Box | None = None
    patient: str | None = None
    site: str | None = None
    cohort: str | None = None
    fold: str | None = None
    shape: tuple[int, ...] | None = None  # the height and width that the labels were drawn on
    source: Path | None = None  # the file that states that shape

    def frames_in(self, recording: Recording) -> range:
        """The frames that the row means, once it is checked against its file."""
        frames, (height, width) = self.frames_among(len(recording)), recording.frame_shape[:2]
        if self.shape and self.shape != (height, width):
            raise EndosccError(
                f"{self.path} is {width}×{height} when upright, "
                f"but its labels in {self.source} were drawn on {self.shape[1]}×{self.shape[0]}."
            )
        if self.box and not self.box.fits(recording.frame_shape):
            raise EndosccError(
                f"The {self.box.size}×{self.box.size} patch at x={self.box.x}, y={self.box.y} "
                f"does not fit in {self.path}, which is {width}×{height}."
            )
        return frames

    def frames_among(self, count: int) -> range:
        if self.frame is not None and self.frame >= count:
            raise EndosccError(
                f"{self.path} has no frame {self.frame}: its frames are numbered 0 to {count - 1}."
            )
        if self.box and self.frame is None and count > 1:
            raise EndosccError(f"{self.path} has {count} frames: say which one holds each patch.")
        return range(count) if self.frame is None else range(self.frame, self.frame + 1)

    def examples_in(self, recording: Recording) -> list[Example]:
        if self.label is None:
            return []
        frames = self.frames_in(recording)
        owners = self.patient, self.site, self.cohort, self.fold
        return [Example(self.path, self.label, frame, self.box, *owners) for frame in frames]


@dataclass(frozen=True)
class Listing:
    rows: tuple[Row, ...]
    notes: tuple[str, ...] = ()  # how the source was read, for the user

    def by_file(self) -> dict[Path, list[Row]]:
        files: dict[Path, list[Row]] = {}
        for row in self.rows:
            files.setdefault(row.path, []).append(row)
        return files


def make_listing(source: Path, rows: Iterable[Row], notes: Iterable[str] = ()) -> Listing:
    """Give each name one spelling, drop repeated rows, and refuse rows that disagree."""
    rows, notes = list(rows), list(notes)
    for column in NAME_COLUMNS:
        if merged := _other_spellings(getattr(row, column) for row in rows):
            rows = [_respell(row, column, merged) for row in rows]
            notes += [f"Read {column} “{old}” as “{new}”." for old, new in merged.items()]
    unique = tuple(dict.fromkeys(rows))
    if len(unique) < len(rows):
        notes.append(f"Left out {len(rows) - len(unique)} repeated rows of {source}.")
    check_agreement(source, unique)
    return Listing(unique, tuple(notes))


def name_key(name: str) -> str:
    """Equal for names that differ only by case, spaces, encoding, or a last "." or ".0"."""
    key = "".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r"(?<=\d)\.0$|(?<=\w)\.$", "", key)


def _other_spellings(names: Iterable[str | None]) -> dict[str, str]:
    """Map each rarer spelling of a name to its commonest one."""
    usual: dict[str, str] = {}
    counts = Counter(filter(None, names)).most_common()
    chosen = {name: usual.setdefault(name_key(name), name) for name, _ in counts}
    return {name: spelling for name, spelling in chosen.items() if name != spelling}


def _respell(row: Row, column: str, spellings: dict[str, str]) -> Row:
    name = getattr(row, column)
    changes: dict[str, Any] = {column: spellings.get(name, name)}
    return replace(row, **changes)


def check_agreement(source: Path, rows: Iterable[Row]) -> None:
    said: dict[tuple[object, ...], str] = {}
    for row in rows:
        claims = (
            ("patients", (row.path,), row.patient),
            ("labels", (row.path, row.frame, row.box), row.label),
        )
        for what, place, name in claims:
            if name and said.setdefault(place, name) != name:
                raise EndosccError(
                    f"{source} gives {row.path} two {what}, “{said[place]}” and “{name}”."
                )

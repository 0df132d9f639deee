"""Labelling patches, frames, ranges and recordings."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.catalogue import Catalogue
from napari_endoscc.study.history import new_id
from napari_endoscc.study.records import Annotation, Basis, NewAnnotation, StudyRecording
from napari_endoscc.study.schema import Row

DEFAULT_READER = os.environ.get("USER") or os.environ.get("USERNAME") or "Reader"

_PLACE = ("recording", "frame", "last", "x", "y", "size", "reader", "verdict")
_SAME_PLACE = " AND ".join(f"{column} IS ?" for column in _PLACE)
_SELECT = """SELECT id, recording, class, frame, last, x, y, size, reader, time, basis, proposed,
    verdict FROM annotations"""


class Annotations(Catalogue):
    """New and changed labels are signed with `reader` and `basis`.

    A reader has one label for one place: labelling it again replaces the first.
    """

    reader: str = DEFAULT_READER
    basis: Basis = "appearance"

    def annotations(self, recording: str | None = None) -> list[Annotation]:
        if recording is None:
            return self._annotations("ORDER BY rowid")
        return self._annotations("WHERE recording = ? ORDER BY rowid", recording)

    def annotations_on(self, recording: str, frame: int) -> list[Annotation]:
        """A frame's patches, and the frame, range and recording labels that cover it."""
        condition = "WHERE recording = ? AND frame <= ? AND last >= ? ORDER BY rowid"
        return self._annotations(condition, recording, int(frame), int(frame))

    def readers(self) -> list[str]:
        found = self.database.execute("SELECT DISTINCT reader FROM annotations ORDER BY reader")
        return [reader for (reader,) in found]

    def add_patch(self, recording: str, frame: int, x: float, y: float, label: str) -> str:
        """Add a patch by its top-left pixel, pushed inside the frame if it sticks out."""
        box = place_box(self.recording(recording), x, y, self.patch_size)
        return self.add_annotations([NewAnnotation(recording, label, frame, box)], "Add patch")[0]

    def add_annotations(
        self,
        labels: Iterable[NewAnnotation],
        title: str = "Add labels",
        *,
        proposed: bool = False,
        verdict: bool = False,
    ) -> list[str]:
        """Add labels in one step and return their ids. Their classes must exist."""
        flags = {"proposed": proposed, "verdict": verdict}
        with self.edit(title):
            return [self._store(self._annotation_row(label) | flags) for label in labels]

    def contradicting(self, span: NewAnnotation) -> list[Annotation]:
        """The reader's own frame and range labels inside a span that give another class."""
        row = self._annotation_row(span)
        condition = """WHERE recording = ? AND frame >= ? AND last <= ? AND reader = ?
            AND class != ? AND size IS NULL AND NOT verdict"""
        names = ("recording", "frame", "last", "reader", "class")
        return self._annotations(condition, *(row[name] for name in names))

    def move_patch(self, key: str, x: float, y: float) -> None:
        with self.edit("Move patch"):
            row = self._existing("annotations", key)
            box = place_box(self.recording(row["recording"]), x, y, row["size"])
            if (box.x, box.y) != (row["x"], row["y"]):
                self._store(row | box._asdict() | {"time": _now()})

    def relabel(self, keys: Iterable[str], label: str) -> None:
        """Change labels. They become the current reader's."""
        with self.edit("Relabel"):
            tissue = self._class_id(label)
            for row in [self._existing("annotations", key) for key in keys]:
                if row["class"] != tissue:
                    self._store(row | {"class": tissue} | self._signature())

    def delete(self, keys: Iterable[str]) -> None:
        with self.edit("Delete"):
            for key in keys:
                self.drop("annotations", key)

    def _store(self, row: Row) -> str:
        """Write a label in place of any other that its reader gave the same place."""
        rivals = self.database.rows("annotations", _SAME_PLACE, *(row[name] for name in _PLACE))
        if "id" not in row:
            same = [rival["id"] for rival in rivals if _says(rival) == _says(row)]
            if same and len(rivals) == 1:
                return same[0]
            row = row | {"id": rivals[0]["id"] if rivals else new_id()}
        for rival in rivals:
            if rival["id"] != row["id"]:
                self.drop("annotations", rival["id"])
        self.put("annotations", row)
        return row["id"]

    def _signature(self) -> Row:
        return {"reader": self.reader, "basis": self.basis, "time": _now()}

    def _annotation_row(self, label: NewAnnotation) -> Row:
        recording = self.recording(label.recording)
        if label.frame is None and label.box is None:
            first, last = 0, recording.frames - 1
        else:
            first = label.frame or 0
            last = first if label.last is None or label.box else label.last
        first, last = sorted(self._checked_frame(recording, frame) for frame in (first, last))
        place = {"recording": recording.id, "frame": first, "last": last}
        box = checked_box(recording, label.box) if label.box else dict.fromkeys(Box._fields)
        return place | box | {"class": self._class_id(label.label)} | self._signature()

    def _annotations(self, condition: str, *values: object) -> list[Annotation]:
        with self.database.lock:
            names = self._class_names()
            rows = self.database.execute(f"{_SELECT} {condition}", *values)
        return [
            Annotation(
                *(key, recording, names[tissue], frame, last, Box(x, y, size) if size else None),
                *(reader, time, basis, bool(proposed), bool(verdict)),
            )
            for key, recording, tissue, frame, last, x, y, size, reader, time, basis, proposed, verdict in rows  # noqa: E501
        ]


def place_box(recording: StudyRecording, x: float, y: float, size: int) -> Box:
    """The box nearest to a top-left corner that lies inside the frame."""
    height, width = recording.shape
    if size > min(height, width):
        raise EndosccError(
            f"{recording.path} is {width}×{height}: too small for a {size}-pixel patch."
        )
    return Box(min(max(round(x), 0), width - size), min(max(round(y), 0), height - size), size)


def checked_box(recording: StudyRecording, box: Box) -> Row:
    if box.size < 1 or not box.fits(recording.shape):
        height, width = recording.shape
        raise EndosccError(
            f"The {box.size}-pixel patch at x={box.x}, y={box.y} does not fit in "
            f"{recording.path}, which is {width}×{height}."
        )
    return {name: int(value) for name, value in box._asdict().items()}


def _says(row: Row) -> tuple[str, str]:
    return row["class"], row["basis"]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")

"""Patches that a model suggests. They have their own table, which training never reads."""

from collections.abc import Iterable

from napari_endoscc.errors import EndosccError
from napari_endoscc.imaging.geometry import Box
from napari_endoscc.study.annotations import Annotations, checked_box
from napari_endoscc.study.history import new_id
from napari_endoscc.study.records import NewAnnotation, Proposal


class Proposals(Annotations):
    def proposals(self, *, skipped: bool = False) -> list[Proposal]:
        """Those waiting for an answer, in the order proposed; or those that were skipped."""
        with self.database.lock:
            names = self._class_names()
            rows = self.database.rows("proposals", "skipped = ? ORDER BY position", skipped)
        return [
            Proposal(
                row["id"],
                row["recording"],
                names.get(row["class"]),
                row["frame"],
                Box(row["x"], row["y"], row["size"]),
            )
            for row in rows
        ]

    def add_proposals(self, patches: Iterable[tuple[str, int, Box, str | None]]) -> None:
        """Queue (recording, frame, box, likeliest class) tuples."""
        with self.edit("Propose patches"):
            [(last,)] = self.database.execute("SELECT coalesce(max(position), 0) FROM proposals")
            for position, (key, frame, box, label) in enumerate(patches, start=last + 1):
                recording = self.recording(key)
                row = {
                    "id": new_id(),
                    "recording": key,
                    "class": self._class_id(label) if label and label in self.colours() else None,
                    "frame": self._checked_frame(recording, frame),
                    "position": position,
                    "skipped": False,
                }
                self.put("proposals", row | checked_box(recording, box))

    def accept_proposals(self, keys: Iterable[str], label: str | None = None) -> list[str]:
        """Turn proposals into the current reader's labels, corrected to `label` if given."""
        with self.edit("Accept proposals"):
            labels = []
            for key in keys:
                row = self._existing("proposals", key)
                name = label or self._class_names().get(row["class"])
                if name is None:
                    raise EndosccError("This proposal has no class yet. Choose one for it.")
                box = Box(row["x"], row["y"], row["size"])
                labels.append(NewAnnotation(row["recording"], name, row["frame"], box))
                self.drop("proposals", key)
            return self.add_annotations(labels, proposed=True)

    def skip_proposals(self, keys: Iterable[str]) -> None:
        with self.edit("Skip proposals"):
            for key in keys:
                self.put("proposals", self._existing("proposals", key) | {"skipped": True})

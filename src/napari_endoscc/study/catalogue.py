"""A study's recordings: their files, whose they are, and which frames are excluded."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from natsort import natsorted

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import located
from napari_endoscc.imaging.geometry import Disc
from napari_endoscc.study.history import new_id
from napari_endoscc.study.listing import name_key
from napari_endoscc.study.records import FrameSequence, NewRecording, StudyRecording
from napari_endoscc.study.schema import Row
from napari_endoscc.study.settings import Settings

DETAILS = ("patient", "site", "cohort", "fold")
DISC_COLUMNS = ("disc_x", "disc_y", "disc_radius")


class Catalogue(Settings):
    def recordings(self) -> list[StudyRecording]:
        """Every file, in natural order."""
        return list(self._recordings().values())

    def recording(self, key: str) -> StudyRecording:
        return self._recordings().get(key) or self._to_recording(self._existing("recordings", key))

    def recording_at(self, path: Path) -> StudyRecording | None:
        by_path = self._remember(
            "recordings", "paths", lambda: {entry.path: entry for entry in self.recordings()}
        )
        return by_path.get(path) or by_path.get(located(path))

    def sequences(self) -> list[FrameSequence]:
        return list(self._remember("recordings", "sequences", lambda: _group(self.recordings())))

    def add_recordings(self, files: Iterable[NewRecording]) -> list[str]:
        """Add files and return their ids. One that is already there takes the details given."""
        files = list(files)
        with self.edit("Add recordings"):
            known = {entry.path: entry.id for entry in self.recordings()}
            keys = []
            for file in files:
                key = known.setdefault(located(file.path), new_id())
                self.put("recordings", self._row_for(key, file))
                keys.append(key)
            if self.modality is None and files and files[0].modality:
                self.set_modality(files[0].modality)
        return keys

    def remove_recordings(self, keys: Iterable[str]) -> None:
        """Take files out of the study, with their labels. The files themselves stay."""
        with self.edit("Remove recordings"):
            for key in keys:
                for table in ("annotations", "proposals", "exclusions"):
                    for row in self.database.rows(table, "recording = ?", key):
                        self.drop(table, row["id"])
                self.drop("recordings", key)

    def set_details(self, keys: Iterable[str], **details: str | None) -> None:
        """Set any of patient, site, cohort and fold for many recordings. Blank clears one."""
        if unknown := set(details) - set(DETAILS):
            raise TypeError(f"A recording has no {unknown.pop()}")
        keys = set(keys)
        others = [entry for entry in self.recordings() if entry.id not in keys]
        values = {}
        for name, typed in details.items():
            # "p01" beside "P01" would put one patient on both sides of a split.
            spellings = {name_key(text): text for one in others if (text := getattr(one, name))}
            values[name] = spellings.get(name_key(typed or ""), _text(typed))
        self._update_recordings(f"Set {' and '.join(details)}", keys, values)

    def set_disc(self, keys: Iterable[str], disc: Disc | None) -> None:
        """Correct the field of view. None goes back to detecting it."""
        self._update_recordings("Correct field of view", keys, _disc_values(disc))

    def set_paths(self, paths: dict[str, Path]) -> None:
        """Point recordings at other files. `relink` checks the content first."""
        with self.edit("Relink"):
            for key, path in paths.items():
                self._update_recordings("Relink", [key], {"path": self.stored_path(path)})

    def accept_changed(self, key: str, file: NewRecording) -> None:
        """Keep a recording's labels for its changed file, on the user's word that they fit."""
        entry = self.recording(key)
        if (file.frames, tuple(file.shape[:2])) != (entry.frames, entry.shape):
            raise EndosccError(
                f"{entry.path} now has another size or number of frames, so its labels do not "
                "fit it. Relink to the original, or remove it and add it again."
            )
        self._update_recordings("Accept changed file", [key], {"fingerprint": file.fingerprint})

    def excluded_frames(self) -> dict[str, set[int]]:
        """The excluded frames of each recording that has any."""
        frames = defaultdict(set)
        for key, frame in self.database.execute("SELECT recording, frame FROM exclusions"):
            frames[key].add(frame)
        return dict(frames)

    def is_excluded(self, recording: str, frame: int) -> bool:
        return self.database.row("exclusions", f"{recording}:{frame}") is not None

    def set_excluded(self, frames: Iterable[tuple[str, int]], excluded: bool = True) -> None:
        """Exclude (recording, frame) pairs from training, or take them back in."""
        with self.edit("Exclude frames" if excluded else "Include frames"):
            for recording, number in frames:
                frame = self._checked_frame(self.recording(recording), number)
                key = f"{recording}:{frame}"
                if not excluded:
                    self.drop("exclusions", key)
                elif not self.is_excluded(recording, frame):
                    self.put("exclusions", {"id": key, "recording": recording, "frame": frame})

    def toggle_excluded(self, recording: str, frame: int) -> None:
        self.set_excluded([(recording, frame)], not self.is_excluded(recording, frame))

    def stored_path(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(located(path), self.database.path.parent)).as_posix()
        except ValueError:  # on another Windows drive
            return located(path).as_posix()

    def _checked_frame(self, recording: StudyRecording, frame: int) -> int:
        if not 0 <= frame < recording.frames:
            raise EndosccError(
                f"{recording.path} has no frame {frame}: its last is {recording.frames - 1}."
            )
        return int(frame)

    def _update_recordings(self, title: str, keys: Iterable[str], values: Row) -> None:
        with self.edit(title):
            for key in keys:
                self.put("recordings", self._existing("recordings", key) | values)

    def _row_for(self, key: str, file: NewRecording) -> Row:
        row = self.database.row("recordings", key) or {
            "id": key,
            "path": self.stored_path(file.path),
            "fingerprint": file.fingerprint,
            "frames": int(file.frames),
            "height": int(file.shape[0]),
            "width": int(file.shape[1]),
        }
        if row["fingerprint"] != file.fingerprint:
            raise EndosccError(f"{file.path} has changed since it was added to the study.")
        row |= {name: text for name in DETAILS if (text := _text(getattr(file, name)))}
        if identifier := _text(file.identifier):
            row["identity"] = self.patient_for_identifier(identifier)
            row["patient"] = row.get("patient") or self._name_given_to(row["identity"])
        return row | (_disc_values(file.disc) if file.disc else {})

    def _name_given_to(self, identity: str) -> str:
        """A patient whom the user has renamed must not come back as a second one."""
        sql = "SELECT DISTINCT patient FROM recordings WHERE identity = ? AND patient IS NOT NULL"
        names = self.database.execute(sql, identity)
        return names[0][0] if len(names) == 1 else identity

    def _recordings(self) -> dict[str, StudyRecording]:
        def read() -> dict[str, StudyRecording]:
            rows = natsorted(self.database.rows("recordings"), key=lambda row: row["path"])
            return {row["id"]: self._to_recording(row) for row in rows}

        return self._remember("recordings", "all", read)

    def _to_recording(self, row: Row) -> StudyRecording:
        return StudyRecording(
            row["id"],
            Path(os.path.normpath(self.database.path.parent / row["path"])),
            row["fingerprint"],
            row["frames"],
            (row["height"], row["width"]),
            disc=Disc(*(row[name] for name in DISC_COLUMNS)) if row["disc_radius"] else None,
            **{name: row[name] for name in DETAILS},
        )


def _text(value: str | None) -> str | None:
    return (value or "").strip() or None


def _disc_values(disc: Disc | None) -> Row:
    if disc is None:
        return dict.fromkeys(DISC_COLUMNS)
    return dict(zip(DISC_COLUMNS, map(float, disc), strict=True))


def _group(recordings: list[StudyRecording]) -> list[FrameSequence]:
    groups: dict[object, list[StudyRecording]] = defaultdict(list)
    for entry in recordings:
        is_still = entry.frames == 1
        groups[(entry.path.parent, entry.patient, entry.shape) if is_still else entry.id].append(
            entry
        )
    in_folder = Counter(files[0].path.parent for files in groups.values() if files[1:])

    def name(files: list[StudyRecording]) -> str:
        first = files[0].path
        if len(files) == 1:
            return first.name
        return first.parent.name if in_folder[first.parent] == 1 else f"{first.name} …"

    return [FrameSequence(name(files), tuple(files)) for files in groups.values()]

"""A study: one SQLite file in which every edit is stored at once and can be undone.

`Study` adds up the editing in history, settings, catalogue, annotations and proposals. Any
thread may use it.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Self

from napari_endoscc.errors import EndosccError
from napari_endoscc.files import atomic_path
from napari_endoscc.imaging.prepare import Modality
from napari_endoscc.study.classes import PRESETS
from napari_endoscc.study.consensus import Place, places
from napari_endoscc.study.database import Database
from napari_endoscc.study.examples import Example, Examples
from napari_endoscc.study.history import new_id
from napari_endoscc.study.proposals import Proposals
from napari_endoscc.study.records import NewAnnotation
from napari_endoscc.study.relinking import require_intact
from napari_endoscc.study.schema import create_tables


class Study(Proposals):
    @classmethod
    def create(cls, path: Path | str, modality: Modality | None = None) -> Self:
        """Start a study with the preset classes. An existing file is never replaced."""
        path = Path(path)
        if path.exists():
            raise EndosccError(f"{path} already exists. Open it, or choose another name.")
        with atomic_path(path) as draft:
            try:
                with closing(sqlite3.connect(draft)) as connection, connection:
                    connection.execute("BEGIN")
                    create_tables(connection)
            except sqlite3.Error as error:
                raise EndosccError(
                    f"Cannot create {path}: its folder is read-only or the disk is full ({error})."
                ) from error
            with cls.open(draft) as study:
                study._begin(modality)
        return cls.open(path)

    @classmethod
    def open(cls, path: Path | str) -> Self:
        """Open for reading. The first edit claims the study for writing, until `close`."""
        return cls(Database(Path(path).resolve()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @property
    def path(self) -> Path:
        return self.database.path

    def places(self, recording: str | None = None) -> list[Place]:
        """Every labelled patch and run of frames, in order, with what each reader said."""
        if recording is None:
            return [place for entry in self.recordings() for place in self.places(entry.id)]
        return self._remember(recording, "places", lambda: places(self.annotations(recording)))

    def counts(self, reader: str | None = None) -> Counter[tuple[str | None, str]]:
        """How many examples each (patient, class) has, by all readers or by one alone."""
        counts: Counter[tuple[str | None, str]] = Counter()
        for entry in self.recordings():
            count = partial(self._count, entry.id, reader)
            for label, number in self._remember(entry.id, ("counts", reader), count).items():
                counts[entry.patient, label] += number
        return counts

    def disagreements(self) -> list[Place]:
        return [place for place in self.places() if place.label is None]

    def settle(self, disputed: Iterable[Place], label: str) -> None:
        """Give places their final label. The readers' own labels stay, and so does κ."""
        with self.edit("Settle disagreement"):
            for place in disputed:
                self.delete(
                    one.id
                    for one in place.opinions
                    if one.verdict and (one.frame, one.last) == (place.frame, place.last)
                )
                self.add_annotations([_covering(place, label)], verdict=True)

    def correct(self, wrong: Iterable[Place], label: str) -> None:
        """Give places another label. Where several readers have spoken, this is a verdict."""
        with self.edit("Relabel"):
            for place in wrong:
                spans = [(one.frame, one.last) for one in place.opinions]
                if spans == [(place.frame, place.last)]:
                    self.relabel([place.opinions[0].id], label)
                elif place.as_read_by(self.reader).opinions == place.opinions:
                    self.add_annotations([_covering(place, label)])
                elif place.label != label:
                    self.settle([place], label)

    def examples(self) -> Examples:
        """The agreed labels outside excluded frames. Refuses if their files are not intact."""
        self.places()  # the slow part, one recording at a time so that edits can go on meanwhile
        with self.database.lock:
            recordings = {entry.id: entry for entry in self.recordings()}
            labelled, excluded = self.places(), self.excluded_frames()
            colours, positive = self.colours(), self.positive
        rows, used, left_out, disputed = [], {}, set(), 0
        for place in labelled:
            entry, label = recordings[place.recording], place.label
            if label is None:
                disputed += 1
                continue
            details = entry.patient, entry.site, entry.cohort, entry.fold, entry.disc
            for frame in range(place.frame, place.last + 1):
                if frame in excluded.get(entry.id, ()):
                    left_out.add((label, entry.id, frame))
                else:
                    rows.append(Example(entry.path, label, frame, place.box, *details))
                    used[entry.id] = entry
        require_intact(list(used.values()))
        present = {row.label for row in rows}
        return Examples(
            tuple(rows),
            tuple(name for name in colours if name in present),
            self.modality or "nbi",
            positive if positive in present else None,
            {name: colour for name, colour in colours.items() if name in present},
            dict(Counter(label for label, _, _ in sorted(left_out))),
            (f"Places where readers disagree, left out until settled: {disputed}.",)
            * bool(disputed),
        )

    def _count(self, recording: str, reader: str | None) -> Counter[str]:
        rows = self.database.rows("exclusions", "recording = ?", recording)
        excluded, counts = {row["frame"] for row in rows}, Counter[str]()
        for place in self.places(recording):
            if label := (place.as_read_by(reader) if reader else place).label:
                counts[label] += len(set(range(place.frame, place.last + 1)) - excluded)
        return counts

    def _begin(self, modality: Modality | None) -> None:
        with self.database.transaction():
            with self.edit("Create study"):
                self._set("salt", new_id())
                self._set("modality", modality)
                self._replace_classes(PRESETS[modality or "nbi"])
            self.database.execute("DELETE FROM history")


def _covering(place: Place, label: str) -> NewAnnotation:
    return NewAnnotation(place.recording, label, place.frame, place.box, place.last)

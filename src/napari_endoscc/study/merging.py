"""Merging another copy of a study into this one, as one undo step.

A row goes only if the other copy deleted or replaced that very revision of it. So an edit outlives
a deletion, and a label changed in both copies stays twice, to be settled like any disagreement.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_endoscc.errors import EndosccError
from napari_endoscc.study.catalogue import DETAILS, DISC_COLUMNS
from napari_endoscc.study.history import new_id
from napari_endoscc.study.listing import name_key
from napari_endoscc.study.relinking import problem_with
from napari_endoscc.study.schema import TABLES, Row
from napari_endoscc.study.store import Study

_PLACE = ("recording", "frame", "x", "y", "size")
# What makes two rows duplicates, in the tables that hang on a recording.
_CONTENT = {
    "annotations": (*_PLACE, "last", "class", "reader", "basis", "verdict"),
    "proposals": (*_PLACE, "skipped"),
    "exclusions": ("recording", "frame"),
}


@dataclass
class MergeReport:
    added: int = 0  # labels, new or changed there
    removed: int = 0  # labels, deleted or changed there
    recordings: int = 0
    notes: list[str] = field(default_factory=list)


def merge(study: Study, copy: Path) -> MergeReport:
    """Take in the work done in `copy`, which is only read."""
    with Study.open(copy) as other:
        if other.path == study.path:
            raise EndosccError(f"{copy} is the open study itself. Choose another copy of it.")
        if study.modality and other.modality not in (None, study.modality):
            raise EndosccError(f"{copy} and {study.path} are studies of different modalities.")
        with study.edit("Merge", merging=True):
            return _Merge(study, other).run()


class _Merge:
    def __init__(self, study: Study, other: Study) -> None:
        self.study, self.other, self.report = study, other, MergeReport()
        self.ours = {table: study.database.rows(table) for table in TABLES}
        self.theirs = {table: other.database.rows(table) for table in TABLES}
        self.retired_here, self.retired_there = study.retired(), other.retired()
        self.twins = self._match_classes() | self._match_recordings()  # their id to our row

    def run(self) -> MergeReport:
        for table in _CONTENT:
            self._merge_leaves(table)
        self._merge_recordings()
        self._merge_classes()
        self._merge_settings()
        for revision in self.retired_there - self.retired_here:
            self.study.retire(revision)
        return self.report

    def _match_classes(self) -> dict[str, Row]:
        by_id = {row["id"]: row for row in self.ours["classes"]}
        by_name = {name_key(row["name"]): row for row in self.ours["classes"]}
        pairs = (
            (row["id"], by_id.get(row["id"]) or by_name.get(name_key(row["name"])))
            for row in self.theirs["classes"]
        )
        return {key: twin for key, twin in pairs if twin}

    def _match_recordings(self) -> dict[str, Row]:
        """By id, or by content for a file that was added to each copy separately."""
        twins: dict[str, Row] = {}
        for columns in (("id",), ("fingerprint", "path"), ("fingerprint",)):
            taken, free = {row["id"] for row in twins.values()}, defaultdict(list)
            for row in self.ours["recordings"]:
                if row["id"] not in taken:
                    free[_values(row, columns)].append(row)
            for row in self.theirs["recordings"]:
                if row["id"] not in twins and (alike := free[_values(row, columns)]):
                    twins[row["id"]] = alike.pop(0)
        return twins

    def _our_id(self, key: str | None) -> str | None:
        return self.twins[key]["id"] if key in self.twins else key

    def _merge_leaves(self, table: str) -> None:
        gone = [row for row in self.ours[table] if row["revision"] in self.retired_there]
        kept = [row for row in self.ours[table] if row["revision"] not in self.retired_there]
        for row in gone:
            self.study.drop(table, row["id"])
        known = self.retired_here | {row["revision"] for row in kept}
        contents = {_values(row, _CONTENT[table]) for row in kept}
        added = 0
        for row in self.theirs[table]:
            row = row | {
                name: self._our_id(row[name]) for name in {"recording", "class"} & set(row)
            }
            if row["revision"] in known or _values(row, _CONTENT[table]) in contents:
                continue
            if table == "exclusions":
                row["id"] = f"{row['recording']}:{row['frame']}"
            elif self.study.database.row(table, row["id"]):
                row["id"] = new_id()
            self.study.put(table, row)
            added += 1
        if table == "annotations":
            self.report.added, self.report.removed = added, len(gone)

    def _merge_recordings(self) -> None:
        names = defaultdict(set)
        for row in self.theirs["recordings"]:
            if ours := self.twins.get(row["id"]):
                merged = self._merged_recording(ours, row)
                self.study.put("recordings", merged)
                for side in (ours, row):
                    names[side["patient"]].add(merged["patient"])
        used = self._in_use("recording", *_CONTENT)
        for row in self._arrivals("recordings", used):
            self.study.put("recordings", row | {"path": self._our_path(row)})
            self.report.recordings += 1
        self._drop_departures("recordings", used)
        self._unite_patients(names)

    def _unite_patients(self, names: dict[str | None, set[str | None]]) -> None:
        """One patient keeps one name, though a copy renamed them or spelled them otherwise."""
        surviving = set().union(*names.values())
        renamed = {
            old: next(iter(new))
            for old, new in names.items()
            if old and old not in surviving and len(new) == 1
        }
        spellings: dict[str, str] = {}
        for row in self.study.database.rows("recordings", "patient IS NOT NULL ORDER BY rowid"):
            name = renamed.get(row["patient"]) or row["patient"]
            name = spellings.setdefault(name_key(name), name)
            if name != row["patient"]:
                self.study.put("recordings", row | {"patient": name, "revision": new_id()})
                self.study.retire(row["revision"])
                self.report.notes.append(
                    f"{row['path']}: patient “{row['patient']}” is now “{name}”."
                )

    def _merged_recording(self, ours: Row, theirs: Row) -> Row:
        columns = (*DETAILS, *DISC_COLUMNS)
        if self._is_outdated(theirs, ours):
            return ours
        if ours["revision"] in self.retired_there and ours["id"] == theirs["id"]:
            return theirs | {"path": ours["path"]}
        for name in DETAILS:
            if ours[name] and theirs[name] not in (None, ours[name]):
                self._note_conflict(f"The {name} of {ours['path']}", ours[name], theirs[name])
        blanks = {name: theirs[name] for name in columns if ours[name] is None}
        return ours if ours | blanks == ours else ours | blanks | {"revision": new_id()}

    def _our_path(self, row: Row) -> str:
        """Where their file is from here: at the same relative path, else where they have it."""
        there = self.other.recording(row["id"])
        here = replace(there, path=self.study.path.parent / row["path"])
        use_theirs = problem_with(here) and not problem_with(there)
        return self.study.stored_path(there.path) if use_theirs else row["path"]

    def _merge_classes(self) -> None:
        used = self._in_use("class", "annotations", "proposals")
        self._drop_departures("classes", used)
        arrivals = self._arrivals("classes", used)
        for row in self.theirs["classes"]:
            ours = self.twins.get(row["id"])
            if ours and ours["id"] == row["id"] and not self._is_outdated(row, ours):
                is_free = row["name"] == ours["name"] or row["name"] not in self.study.colours()
                if ours["revision"] in self.retired_there and is_free:
                    self.study.put("classes", row)
                elif row["name"] != ours["name"]:
                    self._note_conflict("A class's name", ours["name"], row["name"])
        for row in arrivals:
            self.study.put("classes", row)

    def _merge_settings(self) -> None:
        settings = {row["id"]: row for row in self.ours["settings"]}
        for row in self.theirs["settings"]:
            ours = settings.get(row["id"])
            if row["id"] == "salt":
                if ours and ours["value"] != row["value"]:
                    self.report.notes.append(
                        "The two studies were created separately, so patients were matched by "
                        "shared files and by name. Check that each patient appears once."
                    )
            elif ours is None or (
                ours["revision"] in self.retired_there and not self._is_outdated(row, ours)
            ):
                self.study.put("settings", row | {"value": self._our_id(row["value"])})

    def _is_outdated(self, theirs: Row, ours: Row) -> bool:
        return theirs["revision"] == ours["revision"] or theirs["revision"] in self.retired_here

    def _in_use(self, column: str, *tables: str) -> set[str]:
        queries = (f"SELECT DISTINCT {column} FROM {table}" for table in tables)
        return {key for sql in queries for (key,) in self.study.database.execute(sql)}

    def _arrivals(self, table: str, used: set[str]) -> list[Row]:
        """Their rows that we lack, except those that we deleted and no label needs."""
        unmatched = (row for row in self.theirs[table] if row["id"] not in self.twins)
        return [
            row
            for row in unmatched
            if row["revision"] not in self.retired_here or row["id"] in used
        ]

    def _drop_departures(self, table: str, used: set[str]) -> None:
        staying = used | {row["id"] for row in self.twins.values()}
        for row in self.ours[table]:
            if row["revision"] in self.retired_there and row["id"] not in staying:
                self.study.drop(table, row["id"])

    def _note_conflict(self, what: str, ours: str, theirs: str) -> None:
        self.report.notes.append(f"{what} is “{theirs}” in the other copy; “{ours}” was kept.")


def _values(row: Row, columns: tuple[str, ...]) -> tuple[object, ...]:
    return tuple(row[name] for name in columns)

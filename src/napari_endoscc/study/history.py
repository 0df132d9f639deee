"""Edits as rows before and after, so that each can be undone, redone and merged.

Every write gives its row a new revision and retires the old one. That is how a merge tells
"deleted there" from "added here". A merge itself copies revisions as they are.
"""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from napari_endoscc.errors import EndosccError
from napari_endoscc.study.database import Database
from napari_endoscc.study.schema import TABLES, Row, columns_of

KEPT_STEPS = 1000

Change = tuple[str, str, Row | None, Row | None]  # table, id, before, after


def new_id() -> str:
    return secrets.token_hex(12)


class History:
    def __init__(self, database: Database) -> None:
        self.database = database
        # Called after each edit, undo and redo, on its thread, with the tables that it changed.
        self.listeners: list[Callable[[set[str]], None]] = []
        self._changes: list[Change] | None = None
        self._merging = False
        self._remembered: dict[str, dict[object, Any]] = {}
        self._data_version: object = None

    @contextmanager
    def edit(self, title: str, *, merging: bool = False) -> Iterator[None]:
        """Make all the edits inside one transaction and one undo step. Other threads wait."""
        with self.database.lock:
            outermost = self._changes is None
            changes = self._changes = [] if self._changes is None else self._changes
            start = len(changes)
            if outermost:
                self._merging = merging
            assert outermost or not merging, "a merge is a step of its own"
            try:
                with self.database.transaction():
                    yield
                    if outermost and changes:
                        self._record(title, changes)
            except BaseException:
                del changes[start:]
                self._remembered.clear()
                raise
            finally:
                if outermost:
                    self._changes = None
        if outermost and changes:
            self._announce(changes)

    def undo(self) -> str | None:
        """Take back the last edit and return its title, or None if there is none."""
        return self._replay(undo=True)

    def redo(self) -> str | None:
        return self._replay(undo=False)

    def undo_title(self) -> str | None:
        return self._next_step(undo=True)[1]

    def redo_title(self) -> str | None:
        return self._next_step(undo=False)[1]

    def put(self, table: str, row: Row) -> None:
        """Add or replace a row. For use inside `edit`."""
        self._change(table, row["id"], row)

    def drop(self, table: str, key: str) -> None:
        self._change(table, key, None)

    def retired(self) -> set[str]:
        return {revision for (revision,) in self.database.execute("SELECT revision FROM retired")}

    def retire(self, revision: str) -> None:
        """Learn that another copy has replaced or deleted a revision. For use inside `edit`."""
        assert self._changes is not None
        self._mark(revision, retired=True)
        self._changes.append(("retired", revision, None, None))

    def _mark(self, revision: object, retired: bool) -> None:
        insert = "INSERT OR IGNORE INTO retired VALUES (?)"
        self.database.execute(
            insert if retired else "DELETE FROM retired WHERE revision = ?", revision
        )

    def _change(self, table: str, key: str, after: Row | None) -> None:
        assert self._changes is not None
        before = self.database.row(table, key)
        if before != after:
            self._write(table, key, before, after, self._merging)
            self._changes.append((table, key, before, after))

    def _write(self, table: str, key: str, old: Row | None, new: Row | None, merged: bool) -> None:
        execute = self.database.execute
        self._forget(table, old, new)
        if old is not None and not merged:
            self._mark(old["revision"], retired=True)
        if new is None:
            execute(f"DELETE FROM {table} WHERE id = ?", key)
            return
        row = new if merged else new | {"revision": new_id()}
        values = [row.get(column) for column in columns_of(table)]
        execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def _record(self, title: str, changes: list[Change]) -> None:
        execute = self.database.execute
        execute("DELETE FROM history WHERE undone")
        text = json.dumps(changes, separators=(",", ":"))
        execute("INSERT INTO history VALUES (NULL, ?, 0, ?, ?)", title, self._merging, text)
        execute("DELETE FROM history WHERE step <= last_insert_rowid() - ?", KEPT_STEPS)

    def _next_step(self, undo: bool) -> tuple[int | None, str | None]:
        which = "NOT undone ORDER BY step DESC" if undo else "undone ORDER BY step"
        found = self.database.execute(f"SELECT step, title FROM history WHERE {which} LIMIT 1")
        return found[0] if found else (None, None)

    def _replay(self, undo: bool) -> str | None:
        execute = self.database.execute
        with self.database.transaction():
            step, title = self._next_step(undo)
            if step is None:
                return None
            [(merged, text)] = execute("SELECT merged, changes FROM history WHERE step = ?", step)
            changes = self._parse(text)
            for table, key, before, after in reversed(changes) if undo else changes:
                if table == "retired":
                    self._mark(key, retired=not undo)
                    continue
                wanted = before if undo else after
                self._write(table, key, self.database.row(table, key), wanted, merged)
                if merged:  # edits made and undone since must not count as deleting their rows
                    for row in filter(None, (before, after)):
                        self._mark(row.get("revision"), retired=False)
            execute("UPDATE history SET undone = ? WHERE step = ?", undo, step)
        self._announce(changes)
        return title

    def _parse(self, text: str) -> list[Change]:
        """History is data from the file: it may name only our own tables."""
        try:
            changes = [(table, key, old, new) for table, key, old, new in json.loads(text)]
            if all(
                table in (*TABLES, "retired")
                and isinstance(old, dict | None)
                and isinstance(new, dict | None)
                for table, _, old, new in changes
            ):
                return changes
        except (ValueError, TypeError):
            pass
        raise EndosccError(f"The history in {self.database.path} is damaged. Nothing was changed.")

    def _announce(self, changes: list[Change]) -> None:
        tables = {change[0] for change in changes}
        for listener in list(self.listeners):
            listener(tables)

    def _forget(self, table: str, old: Row | None, new: Row | None) -> None:
        if table == "classes":  # labels are remembered by name
            self._remembered.clear()
        for scope in (table, *(row.get("recording", "") for row in (old, new) if row)):
            self._remembered.pop(scope, None)

    def _remember[T](self, scope: str, name: object, compute: Callable[[], T]) -> T:
        """Keep a result until any process changes its scope: a table, or a recording's rows."""
        with self.database.lock:
            version = self.database.outside_version()
            if version != self._data_version:
                self._remembered, self._data_version = {}, version
            results = self._remembered.setdefault(scope, {})
            if name not in results:
                results[name] = compute()
            return results[name]

    def _existing(self, table: str, key: str) -> Row:
        row = self.database.row(table, key)
        if row is None:
            raise EndosccError(f"That {table[:-1]} is no longer in {self.database.path}.")
        return row

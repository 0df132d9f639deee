"""The SQLite connection: shared between threads, with one writer and plain error messages."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from napari_endoscc.errors import EndosccError
from napari_endoscc.study.schema import Row, check_tables, columns_of

BUSY_SECONDS = 5

_READ_ONLY = "the file or its folder is read-only. Copy the study to a folder that you can write to"
_CAUSES = {
    sqlite3.SQLITE_BUSY: "another program is using it. Try again in a moment",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: "the file or its folder is out of reach or read-only",
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again",
    sqlite3.SQLITE_IOERR: "the disk failed, is full or was disconnected",
    sqlite3.SQLITE_NOTADB: "it is not a study",
    sqlite3.SQLITE_CORRUPT: "the file is damaged",
}


class Database:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise EndosccError(f"There is no study at {path}.")
        self.path = path
        self.lock = threading.RLock()
        self._writer = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        self._depth = 0
        self._alone = False
        self._version: object = None
        with self._explained("open"):
            self._connection = sqlite3.connect(
                path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            with self._explained("open"):
                for pragma in ("trusted_schema = OFF", "foreign_keys = ON", "secure_delete = ON"):
                    self._connection.execute(f"PRAGMA {pragma}")
                check_tables(self._connection, path)
        except EndosccError:
            self.close()
            raise

    def close(self) -> None:
        with self.lock:
            self._connection.close()
            if self._writer.is_locked:
                self._writer.release(force=True)
                with suppress(OSError):
                    Path(self._writer.lock_file).unlink()

    def claim(self) -> None:
        """Become the one writer until closed. The system frees the lock if the process dies."""
        if self._writer.is_locked:
            return
        if not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)):
            raise EndosccError(f"Cannot change {self.path}: {_READ_ONLY}.")
        try:
            self._writer.acquire(timeout=0)
        except Timeout:
            raise EndosccError(
                f"Cannot change {self.path}: it is being edited in another window or program. "
                "Close it there, or work on a copy and merge the two later."
            ) from None
        except OSError as error:
            raise EndosccError(f"Cannot change {self.path}: {error.strerror}.") from error

    def outside_version(self) -> object:
        """Changes when another writer commits. The one writer need not ask the disk again."""
        if not self._alone:
            self._alone = self._writer.is_locked
            self._version = self.execute("PRAGMA data_version")
        return self._version

    def execute(self, sql: str, *values: object) -> list[Any]:
        with self.lock:
            try:
                return self._connection.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise self._explain("change" if self._depth else "read", error) from error

    def rows(self, table: str, condition: str = "1", *values: object) -> list[Row]:
        columns = columns_of(table)
        found = self.execute(f"SELECT * FROM {table} WHERE {condition}", *values)
        return [dict(zip(columns, row, strict=True)) for row in found]

    def row(self, table: str, key: str) -> Row | None:
        return next(iter(self.rows(table, "id = ?", key)), None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. A failure in a nested one takes back only that one's part."""
        with self.lock:
            self.claim()
            nested = self._depth > 0
            self._depth += 1
            try:
                if nested and not self._connection.in_transaction:
                    raise EndosccError(f"Cannot change {self.path}: part of this edit failed.")
                self.execute("SAVEPOINT part" if nested else "BEGIN IMMEDIATE")
                try:
                    yield
                    self.execute("RELEASE part" if nested else "COMMIT")
                except BaseException:
                    self._roll_back(nested)
                    raise
            finally:
                self._depth -= 1

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def _roll_back(self, nested: bool) -> None:
        if self.in_transaction:  # SQLite has already rolled back after a full disk
            for sql in ("ROLLBACK TO part", "RELEASE part") if nested else ("ROLLBACK",):
                self.execute(sql)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(action, error) from error

    def _explain(self, action: str, error: sqlite3.Error) -> EndosccError:
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, str(error).rstrip("."))
        comfort = " This edit was not stored; earlier ones are safe." if action == "change" else ""
        return EndosccError(f"Cannot {action} {self.path}: {cause}.{comfort}")

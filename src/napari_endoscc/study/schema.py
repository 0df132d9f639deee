"""The study file's tables, and the check that a file holds those and nothing else."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from napari_endoscc.errors import EndosccError

SUFFIX = ".endoscc"
APPLICATION_ID = 0x45534343  # "ESCC"
VERSION = 1

Row = dict[str, Any]

_RECORDING = "recording TEXT NOT NULL REFERENCES recordings DEFERRABLE INITIALLY DEFERRED"
_CLASS = "REFERENCES classes DEFERRABLE INITIALLY DEFERRED"

# The tables that edits change. Each also has an `id`, and a `revision` that is new at every write.
TABLES = {
    "settings": "value",
    "classes": "name TEXT NOT NULL, colour TEXT NOT NULL, position INTEGER NOT NULL",
    "recordings": """path TEXT NOT NULL, fingerprint TEXT NOT NULL, frames INTEGER NOT NULL,
        height INTEGER NOT NULL, width INTEGER NOT NULL, patient TEXT, site TEXT, cohort TEXT,
        fold TEXT, identity TEXT, disc_x REAL, disc_y REAL, disc_radius REAL""",
    "annotations": f"""{_RECORDING}, class TEXT NOT NULL {_CLASS}, frame INTEGER NOT NULL,
        last INTEGER NOT NULL, x INTEGER, y INTEGER, size INTEGER, reader TEXT NOT NULL,
        time TEXT NOT NULL, basis TEXT NOT NULL, proposed INTEGER NOT NULL,
        verdict INTEGER NOT NULL""",
    "proposals": f"""{_RECORDING}, class TEXT {_CLASS}, frame INTEGER NOT NULL,
        x INTEGER NOT NULL, y INTEGER NOT NULL, size INTEGER NOT NULL, position INTEGER NOT NULL,
        skipped INTEGER NOT NULL""",
    "exclusions": f"{_RECORDING}, frame INTEGER NOT NULL",
}

STATEMENTS = (
    *(
        f"CREATE TABLE {name} (id TEXT NOT NULL PRIMARY KEY, {columns}, revision TEXT NOT NULL)"
        for name, columns in TABLES.items()
    ),
    "CREATE INDEX annotations_by_frame ON annotations (recording, frame)",
    "CREATE INDEX proposals_by_frame ON proposals (recording, frame)",
    "CREATE INDEX exclusions_by_frame ON exclusions (recording, frame)",
    "CREATE TABLE retired (revision TEXT NOT NULL PRIMARY KEY) WITHOUT ROWID",
    """CREATE TABLE history (step INTEGER PRIMARY KEY, title TEXT NOT NULL,
        undone INTEGER NOT NULL, merged INTEGER NOT NULL, changes TEXT NOT NULL)""",
)


MAX_FRAMES = 10_000_000
# Rows that no edit of ours can have written.
_FAULTS = (
    "PRAGMA foreign_key_check",
    f"SELECT 1 FROM classes WHERE colour NOT GLOB '#{'[0-9a-fA-F]' * 6}'",
    f"""SELECT 1 FROM recordings WHERE typeof(frames + height + width) != 'integer'
        OR frames NOT BETWEEN 1 AND {MAX_FRAMES}""",
    """SELECT 1 FROM annotations JOIN recordings ON recordings.id = recording
        WHERE frame NOT BETWEEN 0 AND last OR last >= frames OR size IS NOT NULL AND NOT coalesce(
        size > 0 AND x BETWEEN 0 AND width - size AND y BETWEEN 0 AND height - size, 0)""",
)


def create_tables(connection: sqlite3.Connection) -> None:
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
    for statement in STATEMENTS:
        connection.execute(statement)


def check_tables(connection: sqlite3.Connection, path: Path) -> None:
    """Refuse other files, and studies with added triggers or views, which SQLite would run."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise EndosccError(f"{path} is not a study.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise EndosccError(
            f"{path} has study format {version}, and this napari-endoscc reads format {VERSION}. "
            "Upgrade napari-endoscc to open it."
        )
    if _definitions(connection) != {_squeeze(statement) for statement in STATEMENTS}:
        raise EndosccError(f"{path} cannot be opened: another program has altered its tables.")
    if any(connection.execute(sql).fetchall() for sql in _FAULTS):
        raise EndosccError(f"{path} is damaged: it holds labels or recordings that cannot be.")


@cache
def columns_of(table: str) -> tuple[str, ...]:
    with closing(sqlite3.connect(":memory:")) as connection:
        create_tables(connection)
        found = connection.execute("SELECT name FROM pragma_table_info(?)", (table,))
        return tuple(name for (name,) in found)


def _definitions(connection: sqlite3.Connection) -> set[str]:
    found = connection.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    return {_squeeze(sql) for (sql,) in found}


def _squeeze(sql: str) -> str:
    return " ".join(sql.split())

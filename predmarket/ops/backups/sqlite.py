"""Copies a SQLite database while it is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

from core.errors import Refusal


def snapshot(database: Path, target: Path) -> None:
    """Copy the database in one read transaction, which holds up no writer."""
    try:
        with closing(sqlite3.connect(database, timeout=30)) as source, closing(sqlite3.connect(target)) as copy:
            source.backup(copy)
            (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise Refusal("backup_failed", f"cannot copy {database}: {' '.join(verdict.split())}")


def is_in_use(database: Path) -> bool:
    """Whether a server has the file open: it holds a shared lock even when idle. False for a damaged file."""
    if not database.exists():
        return False
    try:
        with closing(sqlite3.connect(database, timeout=0)) as probe:
            probe.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False

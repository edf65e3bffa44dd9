"""Getting what can still be read out of a SQLite file with damaged pages or missing tables."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

# The last is what Python raises when SQLite's message quotes a damaged schema.
DAMAGE = sqlite3.DatabaseError, UnicodeDecodeError
_CODES = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG
_MOST_MISSES = 10_000  # how many row numbers are tried past the last that is known to exist


def is_damage(error: Exception) -> bool:
    """Whether the file's content caused the error, and not the disk, a permission or a lock."""
    return bool(getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _CODES)


def is_sound(connection: sqlite3.Connection, tables: Iterable[str]) -> bool:
    """Whether the file has the tables, and passes SQLite's own check."""
    try:
        for table in tables:
            connection.execute(f"SELECT * FROM {table} LIMIT 0")
        return bool(connection.execute("PRAGMA integrity_check(1)").fetchall() == [(b"ok",)])
    except DAMAGE as error:
        if not is_damage(error):
            raise
        return False


def copy_readable(source: sqlite3.Connection, target: sqlite3.Connection, table: str, values: str) -> None:
    """Copy a table's rows one by one, since a scan would end at the first damaged page. `values` is INSERT's."""
    last, number = 0, 1
    with suppress(*DAMAGE):
        last = source.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0] or 0
    (pages,) = source.execute("PRAGMA page_count").fetchone()
    last = min(last, pages * 100)  # a damaged row can have any number
    while number <= last + _MOST_MISSES:
        with suppress(*DAMAGE):
            for row in source.execute(f"SELECT * FROM {table} WHERE rowid = ?", (number,)).fetchall():
                target.execute(f"INSERT OR REPLACE INTO {table} VALUES ({values})", row)
                last = max(last, number)
        number += 1

"""Connecting to a trial store of any release, so that the rest of the code sees only the current tables."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from milrun.experiment.store.records import FORMAT, refuse_newer

# The statements that take a store from each format to the next, starting from an empty file.
_MIGRATIONS = (
    """CREATE TABLE trials (key TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE last_run (id INTEGER PRIMARY KEY CHECK (id = 1), info TEXT NOT NULL, rows TEXT NOT NULL);""",
    "CREATE TABLE predictions (key TEXT PRIMARY KEY, content BLOB NOT NULL);",
    "",  # format 3 has the same tables, and packs predictions of any outcome
    "",  # format 4 packs their covariates, patients and companions too
)


@contextmanager
def connect(path: Path, writing: bool) -> Iterator[sqlite3.Connection]:
    """A connection to the store in the current format. A store of a newer format raises an `InputError`.

    For `writing`, an older file is migrated in one transaction. Otherwise it stays as it is, and a copy in memory is
    migrated.
    """
    with closing(sqlite3.connect(path)) as file, closing(sqlite3.connect(":memory:")) as copy:
        (version,) = file.execute("PRAGMA user_version").fetchone()
        refuse_newer(version, path)
        connection = file
        if version < FORMAT:
            if not writing:
                file.backup(copy)
                connection = copy
            steps = " ".join(_MIGRATIONS[version:])
            connection.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT}; COMMIT;")
        yield connection

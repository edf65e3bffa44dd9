"""The trial store: one SQLite file in the run's folder, written by the coordinating process alone."""

import json
import shutil
import sqlite3
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from milrun.core.errors import InputError
from milrun.core.files import DRAFTS
from milrun.experiment.store.packing import check_packed, unpacked
from milrun.experiment.store.predictions_file import read_predictions
from milrun.experiment.store.records import (
    FAILED,
    FORMAT,
    NUMBERS,
    PENDING,
    DamagedError,
    Run,
    outcome_of,
    read_info,
    read_records,
    refuse_newer,
    to_frame,
)
from milrun.experiment.store.salvage import copy_readable, is_damage, is_sound
from milrun.experiment.store.shapes import check_info, check_places, check_record

STORE_NAME = "trials.sqlite"
PREDICTIONS = "predictions"  # the entry of a record that is kept apart from the rest: its packed `Predictions`
# The statements that take a store from each format to the next, starting from an empty file.
_MIGRATIONS = (
    """CREATE TABLE trials (key TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE last_run (id INTEGER PRIMARY KEY CHECK (id = 1), info TEXT NOT NULL, rows TEXT NOT NULL);""",
    "CREATE TABLE predictions (key TEXT PRIMARY KEY, content BLOB NOT NULL);",
    "",  # format 3 packs predictions of any outcome, and still unpacks those of format 2
)
# For each table: the format that brought it, and how to insert a row that was read as bytes.
_TABLES = {
    "trials": (1, "CAST(? AS TEXT), CAST(? AS TEXT)"),
    "last_run": (1, "?, CAST(? AS TEXT), CAST(? AS TEXT)"),
    "predictions": (2, "CAST(? AS TEXT), ?"),
}
_CHECKSUM = "crc32"  # an entry of a stored record. Older records lack it, and older readers pass over it.
_DAMAGED = f"{FAILED}: its record in {STORE_NAME} is damaged; run the config again"
_MOST_NAMED = 10


def _checksum(key: str, record: dict[str, Any], predictions: bytes | None) -> int:
    return zlib.crc32(json.dumps([key, record]).encode() + (predictions or b""))


class Store:
    """Every trial ever run in the folder, by key, and the plan of the last run."""

    def __init__(self, connection: sqlite3.Connection, path: Path, version: int = FORMAT) -> None:
        self._connection, self._path, self._version = connection, path, version

    def _select(self, query: str, since: int, *values: str) -> list[Any]:
        """The query's rows; none if its table came with the format `since`, and this store is older."""
        return self._connection.execute(query, values).fetchall() if self._version >= since else []

    def _record(self, key: str) -> dict[str, Any] | None:
        """A trial's record with its packed predictions, if it is stored. A damaged one raises a `ValueError`."""
        if not (found := self._select("SELECT CAST(record AS BLOB) FROM trials WHERE key = ?", 1, key)):
            return None
        record: dict[str, Any] = json.loads(found[0][0] or b"")
        check_record(record, NUMBERS)
        found = self._select("SELECT CAST(content AS BLOB) FROM predictions WHERE key = ?", 2, key)
        packed = found[0][0] if found else None
        if _CHECKSUM in record:
            if record.pop(_CHECKSUM) != _checksum(key, record, packed):
                raise ValueError("it or its predictions differ from what was stored")
        elif packed is not None:
            check_packed(packed)
        return record | {PREDICTIONS: packed}

    def records(self, rows: Iterable[dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
        """The key and record of each of a plan's rows that is stored. A damaged one is warned of, and has failed."""
        damaged = []
        for key, row in {row["key"]: row for row in rows if "key" in row}.items():
            try:
                record = self._record(key)
            except ValueError:
                damaged.append(", ".join(f"{name} {value}" for name, value in row.items() if name != "key"))
                record = {"status": _DAMAGED}
            if record:
                yield key, record
        if damaged:
            if len(damaged) > _MOST_NAMED:
                damaged[_MOST_NAMED:] = [f"and {len(damaged) - _MOST_NAMED} more"]
            text = f"{self._path} has damaged records, which are not used; the others are kept. Damaged:"
            warnings.warn("\n  ".join([text, *damaged]), stacklevel=1)

    def add(self, records: dict[str, dict[str, Any]]) -> None:
        """Store the records, all or none. One with a key that is already there replaces the old."""
        with self._connection:
            for key, record in records.items():
                rest = {name: value for name, value in record.items() if name != PREDICTIONS}
                content = record.get(PREDICTIONS)
                text = json.dumps(rest | {_CHECKSUM: _checksum(key, rest, content)})
                self._connection.execute("INSERT OR REPLACE INTO trials VALUES (?, ?)", (key, text))
                self._connection.execute("DELETE FROM predictions WHERE key = ?", (key,))
                if content:
                    self._connection.execute("INSERT INTO predictions VALUES (?, ?)", (key, content))

    def set_plan(self, info: dict[str, Any], rows: list[dict[str, Any]]) -> None:
        """Remember a plan's `info` and `rows`, which say what the report covers."""
        with self._connection:
            entry = json.dumps(info), json.dumps(rows)
            self._connection.execute("INSERT OR REPLACE INTO last_run VALUES (1, ?, ?)", entry)

    def last_run(self) -> Run | None:
        """The last plan with the records that it has so far; its other trials are pending."""
        found = self._select("SELECT CAST(info AS BLOB), CAST(rows AS BLOB) FROM last_run", 1)
        if not found:
            return None
        try:
            info, rows = (json.loads(text or b"") for text in found[0])
            check_info(info)
            check_places(rows, info)
        except ValueError as error:
            raise InputError(
                f"the list of the last run's trials in {self._path} is damaged ({error}); "
                "run the config again, which reuses the stored trials"
            ) from error
        stored = dict(self.records(rows))
        records = [{"status": PENDING, **stored.get(row.get("key"), {}), **row} for row in rows]
        outcomes = {name: outcome_of(facts) for name, facts in info["datasets"].items()}
        said = {
            row: unpacked(record[PREDICTIONS], outcomes[record["dataset"]])
            for row, record in enumerate(records)
            if record.get(PREDICTIONS)
        }
        return Run(to_frame(records, info["settings"]), info | _tracebacks(records), said)


def _tracebacks(records: list[dict[str, Any]]) -> dict[str, Any]:
    """The entry of run.json for plug-ins' failures. Those in the same lines count as one, whatever their messages."""
    found: dict[tuple[str, ...], dict[str, Any]] = {}
    for record in records:
        if text := record.get("traceback"):
            lines = tuple(line for line in text.splitlines() if line.startswith("  File "))
            found.setdefault(lines, {"method": record["method"], "text": text, "trials": 0})["trials"] += 1
    return {"tracebacks": list(found.values())} if found else {}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other milrun processes out of the folder. The system frees the lock if this one is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another milrun is already running in {folder}; wait for it, or use another --out") from None
    try:
        for draft in folder.glob(DRAFTS):  # left by a process that was killed while writing
            draft.unlink()
        yield
    finally:
        lock.release()


@contextmanager
def open_store(folder: Path, writing: bool = True) -> Iterator[Store]:
    """The folder's store, or what can be read of a damaged one. A newer or unreadable one raises an `InputError`.

    For `writing`, it is made if there is none, and an older one is brought to this format in one transaction.
    """
    path = folder / STORE_NAME
    _check_run_json(folder)
    try:
        with closing(_connect(path)) as found:
            version = _version(found, path)
            sound = is_sound(found, [table for table, (since, _) in _TABLES.items() if since <= version])
            rescued = None if sound else _rescued(found)
        if rescued:
            version = FORMAT
            kept = f"; the damaged file is kept as {_replace(path, rescued).name}" if writing else ""
            warnings.warn(f"{path} is damaged, and only the trials that can still be read are used{kept}", stacklevel=1)
        with closing(rescued if rescued and not writing else _connect(path)) as connection:
            if writing and version < FORMAT:
                _migrate(connection, version)
            yield Store(connection, path, FORMAT if writing else version)
    except sqlite3.DatabaseError as error:
        raise InputError(_cause(error, path, writing)) from error


def _cause(error: sqlite3.DatabaseError, path: Path, writing: bool) -> str:
    if is_damage(error):
        return f"{path} is damaged ({error}); move it away to start afresh"
    if writing and error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return f"cannot write {path}: {error}. If the disk is full, make room and run again; stored trials are kept"
    return f"cannot {'write' if writing else 'read'} {path}: {error}; stored trials are kept"


def _check_run_json(folder: Path) -> None:
    """Refuse a run.json of a newer format. A damaged one is refused too, unless a store is there to rebuild it."""
    if (folder / "run.json").is_file():
        try:
            read_info(folder)
        except DamagedError as error:
            if not (folder / STORE_NAME).is_file():
                raise
            warnings.warn(f"{error}; {STORE_NAME} is used in its place", stacklevel=1)


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path)
    connection.text_factory = bytes  # damaged text need not be UTF-8
    return connection


def _version(connection: sqlite3.Connection, path: Path) -> int:
    connection.execute("PRAGMA writable_schema = ON")  # without which SQLite reads nothing of a file that was cut short
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    connection.execute("PRAGMA writable_schema = RESET")
    refuse_newer(version, path)
    return version


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    connection.executescript(f"BEGIN; {' '.join(_MIGRATIONS[version:])} PRAGMA user_version = {FORMAT}; COMMIT;")


def _rescued(damaged: sqlite3.Connection) -> sqlite3.Connection:
    """A store in memory with every row that can be read."""
    damaged.execute("PRAGMA writable_schema = ON")
    rescued = _connect(":memory:")
    _migrate(rescued, 0)
    with rescued:
        for table, (_, values) in _TABLES.items():
            copy_readable(damaged, rescued, table, values)
    return rescued


def _replace(path: Path, rescued: sqlite3.Connection) -> Path:
    """Put the rescued store in the damaged one's place, and return where that one is kept."""
    draft, kept = path.with_name(f".{path.name}.milrun-part"), path.with_name(f"{path.name}.damaged")
    with closing(rescued), closing(_connect(draft)) as file:
        rescued.backup(file)
    shutil.copyfile(path, kept)
    draft.replace(path)
    return kept


def holds_run(folder: Path) -> bool:
    """Whether a run has ever begun in the folder."""
    return (folder / STORE_NAME).is_file() or (folder / "run.json").is_file()


def load_run(folder: Path) -> Run:
    """The last run in a folder: from its store or, where that was not kept, from the files made from it."""
    if (folder / STORE_NAME).is_file():
        with open_store(folder, writing=False) as store:
            if run := store.last_run():
                return run
    if not (folder / "run.json").is_file():
        again = "; run the config again, which reuses any stored trials" if holds_run(folder) else ""
        raise InputError(f"{folder} holds no run to report{again}")
    run = read_records(folder)
    return replace(run, predictions=read_predictions(run, folder))

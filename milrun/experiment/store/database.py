"""The trial store: one SQLite file in the run's folder, written by the coordinating process alone.

Each record has a checksum, so one that is damaged is run again by itself. A file that SQLite finds damaged is moved
aside, and all its trials are run again.
"""

import json
import sqlite3
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from milrun.core.errors import InputError
from milrun.evaluation.drivers import over_splits
from milrun.experiment.store.migrations import connect
from milrun.experiment.store.predictions import read_predictions, unpacked
from milrun.experiment.store.records import (
    FAILED,
    PENDING,
    Run,
    outcome_of,
    parsing,
    read_records,
    to_frame,
)
from milrun.files import DRAFTS

STORE_NAME = "trials.sqlite"
PREDICTIONS = "predictions"  # the key of a record's packed predictions, which are stored in a table of their own
_CHECKSUM = "crc32"  # the key of the checksum in stored JSON. What early releases stored lacks it.
_DAMAGED_STATUS = f"{FAILED}: its record in {STORE_NAME} is damaged; run the config again"
# Text is read as bytes, since damaged text need not be UTF-8.
_SELECT_RECORDS = "SELECT CAST(record AS BLOB), CAST(content AS BLOB) FROM trials LEFT JOIN predictions USING (key)"
_SELECT_PLAN = "SELECT CAST(info AS BLOB), CAST(rows AS BLOB) FROM last_run"
# The errors that a file's content causes, as opposed to the disk, a permission or a lock.
_DAMAGE_CODES = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG


def _checksum(key: str, content: dict[str, Any], attached: bytes | None) -> int:
    return zlib.crc32(json.dumps([key, content]).encode() + (attached or b""))


def _to_json(key: str, content: dict[str, Any], attached: bytes | None) -> str:
    """`content` as JSON, with a checksum that also covers its key and the bytes that are stored beside it."""
    return json.dumps(content | {_CHECKSUM: _checksum(key, content, attached)})


def _from_json(key: str, text: bytes, attached: bytes | None) -> dict[str, Any]:
    """The reverse of `_to_json`. Damage raises a `ValueError` or a `TypeError`."""
    content = dict(json.loads(text))
    stored = content.pop(_CHECKSUM, None)
    if stored is not None and stored != _checksum(key, content, attached):
        raise ValueError("its checksum is wrong")
    return content


class Store:
    """The record of every trial ever run in the folder, by key, and the plan of the last run."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._path = connection, path

    def records(self, keys: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each of these keys that is stored, with its record. A damaged record is warned of, and counts as failed."""
        damaged = 0
        for key in keys:
            for text, predictions in self._connection.execute(f"{_SELECT_RECORDS} WHERE key = ?", (key,)).fetchall():
                try:
                    record = _from_json(key, text, predictions) | {PREDICTIONS: predictions}
                except (ValueError, TypeError):
                    record = {"status": _DAMAGED_STATUS}
                    damaged += 1
                yield key, record
        if damaged:
            warnings.warn(f"{self._path} has damaged records ({damaged}); only the others are used", stacklevel=1)

    def add(self, records: dict[str, dict[str, Any]]) -> None:
        """Store the records, all or none. One with a key that is already there replaces the old."""
        with self._connection:
            for key, record in records.items():
                predictions = record.get(PREDICTIONS)
                text = _to_json(key, {name: record[name] for name in record if name != PREDICTIONS}, predictions)
                self._connection.execute("INSERT OR REPLACE INTO trials VALUES (?, ?)", (key, text))
                self._connection.execute("DELETE FROM predictions WHERE key = ?", (key,))
                if predictions:
                    self._connection.execute("INSERT INTO predictions VALUES (?, ?)", (key, predictions))

    def set_plan(self, info: dict[str, Any], trials: list[dict[str, Any]]) -> None:
        """Remember a plan's `info` and its list of trials, which say what the report covers."""
        trials_text = json.dumps(trials)
        info_text = _to_json("last_run", info, trials_text.encode())
        with self._connection:
            self._connection.execute("INSERT OR REPLACE INTO last_run VALUES (1, ?, ?)", (info_text, trials_text))

    def last_run(self) -> Run | None:
        """The last plan with the records that it has so far; its other trials are pending."""
        if not (plan := self._connection.execute(_SELECT_PLAN).fetchone()):
            return None
        info_text, trials_text = plan
        complaint = f"the list of the last run's trials in {self._path} is damaged"
        with parsing(complaint, advice="; run the config again, which reuses the stored trials"):
            info, planned = _from_json("last_run", info_text, trials_text), json.loads(trials_text)
            stored = dict(self.records({trial["key"] for trial in planned if "key" in trial}))
            records = [{"status": PENDING, **stored.get(trial.get("key"), {}), **trial} for trial in planned]
            outcomes = {name: outcome_of(facts) for name, facts in info["datasets"].items()}
            with_predictions = [(row, record) for row, record in enumerate(records) if record.get(PREDICTIONS)]
            predictions = {row: unpacked(own[PREDICTIONS], outcomes[own["dataset"]]) for row, own in with_predictions}
            _add_drivers(info, records)
            return Run(to_frame(records, info["settings"]), info | _tracebacks(records), predictions)


def _add_drivers(info: dict[str, Any], records: list[dict[str, Any]]) -> None:
    """Put each method's drivers into its part of run.json, by dataset."""
    splits = defaultdict(list)
    for record in records:
        if "drivers" in record:
            splits[record["method"], record["dataset"]].append(record["drivers"])
    for (method, dataset), found in splits.items():
        info["methods"][method].setdefault("drivers", {})[dataset] = over_splits(found)


def _tracebacks(records: list[dict[str, Any]]) -> dict[str, Any]:
    """The part of run.json on plug-ins' failures. Those in the same lines count as one, whatever their messages."""
    by_lines: dict[tuple[str, ...], dict[str, Any]] = {}
    for record in records:
        if text := record.get("traceback"):
            lines = tuple(line for line in text.splitlines() if line.startswith("  File "))
            by_lines.setdefault(lines, {"method": record["method"], "text": text, "trials": 0})["trials"] += 1
    return {"tracebacks": list(by_lines.values())} if by_lines else {}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other milrun processes out of the folder. The system frees the lock if this one is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"another milrun is already running in {folder}; wait for it, or use another --out") from None
    with held:
        for draft in folder.glob(DRAFTS):  # left by a process that was killed while writing
            draft.unlink()
        yield


@contextmanager
def open_store(folder: Path, writing: bool = True) -> Iterator[Store]:
    """The folder's store. One that is newer, unreadable or damaged raises an `InputError`.

    For `writing`, a damaged one is moved aside instead, and a new one is made if there is none.
    """
    path = folder / STORE_NAME
    try:
        if path.is_file() and (damage := _find_damage(path)):
            message = f"{path} is damaged ({damage})"
            if not writing:
                raise InputError(f"{message}; run its config again, or move it away to report from trials.csv")
            warnings.warn(f"{message}; it is kept as {_move_aside(path)}, and its trials are run again", stacklevel=1)
        with connect(path, writing) as connection:
            yield Store(connection, path)
    except sqlite3.DatabaseError as error:
        perhaps_full = writing and _error_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
        advice = ". If the disk is full, make room and run again" if perhaps_full else ""
        raise InputError(f"cannot use {path}: {error}{advice}; stored trials are kept") from error


def _find_damage(path: Path) -> str | None:
    """What is wrong with a store; None if it has its tables and passes SQLite's own check."""
    try:
        with connect(path, writing=False) as connection:
            connection.execute(f"{_SELECT_RECORDS} LIMIT 0")
            connection.execute(_SELECT_PLAN)
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # the latter when SQLite's message quotes the damage
        if _error_code(error) not in _DAMAGE_CODES:
            raise
        return str(error)
    return None if verdict == "ok" else "it fails SQLite's integrity check"


def _error_code(error: Exception) -> int:
    """SQLite's primary result code, which is the low byte of its extended one."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


def _move_aside(path: Path) -> str:
    """Rename a damaged store, never over one that was moved aside earlier, and return its new name."""
    places = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
    return path.rename(next(place for place in places if not place.exists())).name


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
        raise InputError(f"{folder} holds no run to report; run the config again, which reuses any stored trials")
    run = read_records(folder)
    return replace(run, predictions=read_predictions(run, folder))

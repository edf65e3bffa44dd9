"""A trial's predictions: packed in the store, and for all trials as predictions.parquet."""

import hashlib
import json
import math
import zlib
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.core.outcomes.outcome import Outcome
from milrun.core.table import BagTable
from milrun.evaluation.screens import PERMUTED
from milrun.experiment.store.records import Run
from milrun.files import remove_stale, write_atomically
from milrun.learning.covariates import as_categories
from milrun.learning.predictions import INSTANCES, Predictions

_LENGTH_BYTES = 4
PREDICTIONS_NAME = "predictions.parquet"
_INDEX_KEY = b"milrun"
_BLOCK_ROWS = 250_000
_NUMBER_COLUMNS = ("score", "probability", "prediction", "low", "high", "training_mean")  # by how their names start
_CODES = {"groups": "group", "patients": "patient"}  # fields of a `BagTable`, with their columns
_FRAMES = {"subgroups": "subgroup_", "covariates": "covariate_"}  # and with what their columns start with
_COMPANIONS = {name: f"predictions-{name}.parquet" for name in (INSTANCES, PERMUTED)}


def packed(predictions: Predictions) -> bytes:
    """The predictions and their companions as bytes, without their outcome or their instances' scores."""
    table, scores = predictions.table, predictions.scores
    groups, patients = (None if codes is None else codes.tolist() for codes in (table.groups, table.patients))
    subgroups, covariates = map(_as_json, (table.subgroups, _plain_covariates(table.covariates)))
    companions = {name: packed(companion) for name, companion in predictions.companions.items()}
    sizes = {name: len(content) for name, content in companions.items()}
    facts = [table.ids, table.labels.tolist(), scores.shape, groups, subgroups, patients, covariates, sizes]
    header = zlib.compress(json.dumps(facts).encode())
    calibrated = b"" if predictions.calibrated is None else predictions.calibrated.astype("<f4").tobytes()
    parts = [header, *companions.values(), scores.astype("<f8").tobytes(), calibrated]
    return len(header).to_bytes(_LENGTH_BYTES, "little") + b"".join(parts)


def _as_json(frame: pd.DataFrame | None) -> Any:
    return None if frame is None else json.loads(frame.to_json(orient="split", index=False, double_precision=15))


def _plain_covariates(frame: pd.DataFrame | None) -> pd.DataFrame | None:
    """With numbers as floats and categories as text, which every file keeps apart."""
    if frame is None:
        return None
    return frame.apply(lambda own: own.astype(float) if pd.api.types.is_numeric_dtype(own) else as_categories(own))


def unpacked(content: bytes, outcome: Outcome) -> Predictions:
    """The reverse of `packed`."""
    start = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    (table, shape, sizes), companions = _read_header(content[_LENGTH_BYTES:start], outcome), {}
    for name, size in sizes.items():
        companions[name], start = unpacked(content[start : start + size], outcome), start + size
    scores = np.frombuffer(content, "<f8", math.prod(shape), start).reshape(shape)
    rest = np.frombuffer(content, "<f4", offset=start + scores.nbytes)
    calibrated = rest.reshape(len(scores), -1) if len(rest) else None
    if calibrated is not None and calibrated.shape[1] < outcome.calibrated_width:
        calibrated = np.c_[1 - calibrated, calibrated]  # format 2 kept only the positive one of two classes
    return Predictions(table, scores, calibrated, companions=companions)


@lru_cache(maxsize=1024)  # the methods of a split have the same header
def _read_header(header: bytes, outcome: Outcome) -> tuple[BagTable, list[int], dict[str, int]]:
    """The test bags' table, the shape of their scores, and the bytes of each companion."""
    ids, labels, shape, *since_format_3 = json.loads(zlib.decompress(header))
    groups, subgroups, patients, covariates, sizes = since_format_3 + [None] * (5 - len(since_format_3))
    groups, patients = (None if codes is None else np.array(codes) for codes in (groups, patients))
    subgroups, covariates = (None if frame is None else pd.DataFrame(**frame) for frame in (subgroups, covariates))
    table = BagTable(ids, outcome, outcome.checked(labels), groups, None, None, covariates, subgroups, patients)
    return table, shape, sizes or {}


def _run_hash(run: Run) -> str:
    """Tells one run's trials from another's, whether they come from the store or from trials.csv."""
    columns = [run.trials[name].tolist() for name in ("dataset", "method", "trial")]
    return hashlib.sha256(json.dumps([*columns, run.trials["seconds"].round(3).tolist()]).encode()).hexdigest()


def _read_index(path: Path) -> dict[str, Any] | None:
    """The file's index; None if there is no such file, or milrun did not write it."""
    try:
        index = json.loads((pq.read_schema(path).metadata or {})[_INDEX_KEY])
        return {"run": index["run"], "rows": index["rows"]}
    except (OSError, KeyError, TypeError, ValueError, pa.ArrowException):
        return None


def write_predictions(run: Run, folder: Path) -> None:
    """Write the run's predictions or, if it has none, remove those of an earlier run."""
    _write(run, run.predictions or {}, folder / PREDICTIONS_NAME)
    for name, file in _COMPANIONS.items():
        trials = (run.predictions or {}).items()
        _write(run, {row: own.companions[name] for row, own in trials if name in own.companions}, folder / file)


def _write(run: Run, predictions: dict[int, Predictions], path: Path) -> None:
    if not predictions:
        if (index := _read_index(path)) and index["run"] != _run_hash(run):
            remove_stale([path])
        return
    row_counts = {trial: _row_count(predictions[trial]) for trial in sorted(predictions)}
    blocks, content = _blocks(run, predictions, row_counts), pa.BufferOutputStream()
    first = next(blocks)
    index = {"run": _run_hash(run), "rows": list(row_counts.items())}
    schema = first.schema.with_metadata({_INDEX_KEY: json.dumps(index)})
    repetitive = [name for name in schema.names if not name.startswith(("score", "probability"))]
    with pq.ParquetWriter(content, schema, use_dictionary=repetitive, write_page_checksum=True) as file:
        for block in chain([first], blocks):
            file.write_table(block)
    write_atomically(path, content.getvalue().to_pybytes())


def _row_count(predictions: Predictions) -> int:
    return len(predictions.table) * len(predictions.outcome.targets(predictions.truth))


def _blocks(run: Run, predictions: dict[int, Predictions], row_counts: dict[int, int]) -> Iterator[pa.Table]:
    """The file's rows, in blocks that are each of one dataset, so that they need not all be in memory at once."""
    dataset_of = run.trials["dataset"].tolist()
    one_of_each_dataset = {dataset_of[trial]: predictions[trial] for trial in row_counts}
    types = _column_types(map(_bag_columns, one_of_each_dataset.values()))
    trial_columns = _trial_columns(run, taken_names=types)
    block_of = dict(zip(row_counts, np.cumsum(list(row_counts.values())) // _BLOCK_ROWS, strict=True))
    for _, members in groupby(row_counts, lambda trial: (dataset_of[trial], block_of[trial])):
        trials = list(members)
        block = trial_columns.take(np.repeat(trials, [row_counts[trial] for trial in trials]))
        columns = _bag_columns(Predictions.joined([predictions[trial] for trial in trials]))
        for name, kind in types.items():
            values = columns[name].cast(kind) if name in columns else pa.nulls(len(block), kind)
            block = block.append_column(name, values)
        yield block


def _trial_columns(run: Run, taken_names: Container[str]) -> pa.Table:
    """The first columns, which say what trial a row is of."""
    frame = run.trials[["dataset", *run.settings, "method", "trial"]]
    frame = frame.astype({name: str for name, column in frame.items() if column.dtype.kind not in "biuf"})
    return pa.table({f"setting_{name}" if name in taken_names else name: frame[name].tolist() for name in frame})


def _bag_columns(predictions: Predictions) -> dict[str, pa.Array]:
    """The other columns: what the outcome shows of each bag, and the rest of the bag's row of the table."""
    table = predictions.table
    ids = np.array(table.ids, dtype=object)
    columns = table.outcome.tested_columns(ids, predictions.scores, predictions.calibrated, predictions.truth)
    bag_of_row = np.repeat(np.arange(len(table)), _row_count(predictions) // len(table))
    for field, name in _CODES.items():
        if (codes := getattr(table, field)) is not None:
            columns[name] = codes[bag_of_row].astype(np.int64)
    for field, start in _FRAMES.items():
        frame = pd.DataFrame(getattr(table, field)).infer_objects()
        columns |= {f"{start}{name}": values.to_numpy()[bag_of_row] for name, values in frame.items()}
    return {name: pa.array(values, from_pandas=True) for name, values in columns.items()}


def _column_types(examples: Iterable[dict[str, pa.Array]]) -> dict[str, pa.DataType]:
    """A column has one type. Where the datasets' types differ, as for 0/1 beside names of classes, it is text."""
    types: dict[str, pa.DataType] = {}
    for columns in examples:
        for name, values in columns.items():
            kind = pa.float32() if name.startswith("probability") else values.type
            types[name] = kind if kind != pa.null() and types.get(name, kind) == kind else pa.string()
    return types


def read_predictions(run: Run, folder: Path) -> dict[int, Predictions] | None:
    """What `write_predictions` wrote for this very run; None if the folder does not have that."""
    if (predictions := _read(run, folder / PREDICTIONS_NAME)) is None:
        return None
    for name, file in _COMPANIONS.items():
        for row, companion in (_read(run, folder / file) or {}).items():
            predictions[row].companions[name] = companion
    return predictions


def _read(run: Run, path: Path) -> dict[int, Predictions] | None:
    if not (index := _read_index(path)) or index["run"] != _run_hash(run):
        return None
    try:
        return _split_by_trial(pq.read_table(path, page_checksum_verification=True), run, dict(index["rows"]))
    except (OSError, LookupError, TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged ({error}); move it away") from error


def _split_by_trial(table: pa.Table, run: Run, row_counts: dict[int, int]) -> dict[int, Predictions]:
    # The first columns are the trial's: its dataset, settings, method and number.
    columns = {name: table[name].to_numpy() for name in table.column_names[len(run.settings) + 3 :]}
    # A column of numbers is stored as text if some dataset leaves it blank, or has targets of several kinds.
    stored_as_text = [name for name in columns if name.startswith(_NUMBER_COLUMNS) and columns[name].dtype == object]
    columns |= {name: columns[name].astype(float) for name in stored_as_text}
    outcomes = {name: run.outcome(name) for name in run.info["datasets"]}
    dataset_of, predictions, start = run.trials["dataset"].tolist(), {}, 0
    for trial, count in row_counts.items():
        rows = {name: column[start : start + count] for name, column in columns.items()}
        predictions[trial] = _from_bag_columns(rows, outcomes[dataset_of[trial]])
        start += count
    return predictions


def _from_bag_columns(columns: dict[str, Array], outcome: Outcome) -> Predictions:
    """The reverse of `_bag_columns`."""
    ids, scores, calibrated, truth = outcome.from_tested_columns(columns)
    by_bag = {name: column[:: len(column) // len(ids)] for name, column in columns.items()}
    filled = {name: column for name, column in by_bag.items() if pd.notna(column).any()}
    fields: dict[str, Any] = {field: filled.get(name) for field, name in _CODES.items()}
    for field, start in _FRAMES.items():
        frame = {name.removeprefix(start): filled[name] for name in filled if name.startswith(start)}
        fields[field] = pd.DataFrame(frame) if frame else None
    table = BagTable(ids.tolist(), outcome, truth, **fields)
    return Predictions(table, scores, None if np.isnan(calibrated).all() else calibrated)

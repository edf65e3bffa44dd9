"""predictions.parquet: a row for each test bag of each trial."""

import hashlib
import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from milrun.core.errors import InputError
from milrun.core.files import remove_stale, write_atomically
from milrun.core.table import BagTable
from milrun.experiment.store.records import Run
from milrun.learning.predictions import Predictions

PREDICTIONS_NAME = "predictions.parquet"
_NOTE = b"milrun"  # in the file's metadata: the run that it belongs to, and each trial's number of rows
_BLOCK_ROWS = 250_000
_NUMBERS = ("score", "probability", "prediction", "low", "high", "training_mean")
_GROUP, _SUBGROUP = "group", "subgroup_"


def _stamp(run: Run) -> str:
    """Tells one run's trials from another's, whether they come from the store or from trials.csv."""
    columns = [run.trials[name].tolist() for name in ("dataset", "method", "trial")]
    return hashlib.sha256(json.dumps([*columns, run.trials["seconds"].round(3).tolist()]).encode()).hexdigest()


def _note(path: Path) -> dict[str, Any] | None:
    try:
        note = json.loads((pq.read_schema(path).metadata or {})[_NOTE])
        return {"run": note["run"], "rows": note["rows"]}
    except (OSError, KeyError, TypeError, ValueError, pa.ArrowException):
        return None


def write_predictions(run: Run, folder: Path) -> None:
    """Write the run's predictions or, if it has none, remove those of an earlier run."""
    path = folder / PREDICTIONS_NAME
    if not run.predictions:
        if (note := _note(path)) and note["run"] != _stamp(run):
            remove_stale([path])
        return
    sizes = [(row, _row_count(run.predictions[row])) for row in sorted(run.predictions)]
    note = {"run": _stamp(run), "rows": sizes}
    tables, content = _tables(run, sizes), pa.BufferOutputStream()
    first = next(tables)
    repeating = [field.name for field in first.schema if not field.name.startswith(("score", "probability"))]
    with pq.ParquetWriter(
        content,
        first.schema.with_metadata({_NOTE: json.dumps(note)}),
        use_dictionary=repeating,
        write_page_checksum=True,
    ) as file:
        file.write_table(first)
        for table in tables:
            file.write_table(table)
    write_atomically(path, content.getvalue().to_pybytes())


def _row_count(said: Predictions) -> int:
    return len(said.ids) * len(said.outcome.targets(said.truth))


def _tables(run: Run, sizes: list[tuple[int, int]]) -> Iterator[pa.Table]:
    """The file's rows, in blocks that are each of one dataset."""
    assert run.predictions is not None
    datasets, trials = run.trials["dataset"].tolist(), run.predictions
    examples = {datasets[row]: trials[row] for row, _ in sizes}
    types = _column_types([_columns(said) for said in examples.values()])
    places = run.trials[["dataset", *run.settings, "method", "trial"]]
    places = places.astype({name: str for name, column in places.items() if column.dtype.kind not in "biuf"})
    keys = pa.table({f"setting_{name}" if name in types else name: column.tolist() for name, column in places.items()})
    blocks = np.cumsum([size for _, size in sizes]) // _BLOCK_ROWS
    for _, members in groupby(range(len(sizes)), lambda n: (datasets[sizes[n][0]], blocks[n])):
        rows, counts = zip(*(sizes[n] for n in members), strict=True)
        found, table = _columns(Predictions.joined([trials[row] for row in rows])), keys.take(np.repeat(rows, counts))
        for name, kind in types.items():
            table = table.append_column(name, found[name].cast(kind) if name in found else pa.nulls(len(table), kind))
        yield table


def _columns(said: Predictions) -> dict[str, pa.Array]:
    table = said.table
    columns = said.outcome.tested_columns(np.array(said.ids, dtype=object), said.scores, said.calibrated, said.truth)
    rows = np.repeat(np.arange(len(table)), _row_count(said) // len(table))
    if table.groups is not None:
        columns[_GROUP] = table.groups[rows].astype(np.int64)
    if table.subgroups is not None:
        columns |= {f"{_SUBGROUP}{name}": values.to_numpy()[rows] for name, values in table.subgroups.items()}
    return {name: pa.array(values, from_pandas=True) for name, values in columns.items()}


def _column_types(examples: list[dict[str, pa.Array]]) -> dict[str, pa.DataType]:
    """A column has one type. Where the datasets' types differ, as for 0/1 beside names of classes, it is text."""
    types: dict[str, pa.DataType] = {}
    for columns in examples:
        for name, values in columns.items():
            kind = pa.float32() if name.startswith("probability") else values.type
            types[name] = kind if types.get(name, kind) == kind != pa.null() else pa.string()
    return types


def read_predictions(run: Run, folder: Path) -> dict[int, Predictions] | None:
    """What `write_predictions` wrote for this very run; None if the folder does not have that."""
    path = folder / PREDICTIONS_NAME
    if not (note := _note(path)) or note["run"] != _stamp(run):
        return None
    try:
        return _by_trial(pq.read_table(path, page_checksum_verification=True), run, note["rows"])
    except (OSError, LookupError, TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged ({error}); move it away") from error


def _by_trial(table: pa.Table, run: Run, sizes: list[list[int]]) -> dict[int, Predictions]:
    columns = {name: table[name].to_numpy() for name in table.column_names[len(run.settings) + 3 :]}
    # A column of numbers is stored as text if some dataset leaves it blank, or has targets of several kinds.
    numbers = [name for name in columns if name.startswith(_NUMBERS) and columns[name].dtype == object]
    columns |= {name: columns[name].astype(float) for name in numbers}
    outcomes = {name: run.outcome(name) for name in run.info["datasets"]}
    datasets, found, end = run.trials["dataset"].tolist(), {}, 0
    for row, size in sizes:
        own, outcome = {name: column[end : end + size] for name, column in columns.items()}, outcomes[datasets[row]]
        end += size
        ids, scores, calibrated, truth = outcome.from_tested_columns(own)
        by_bag = {name: column[:: size // len(ids)] for name, column in own.items()}
        filled = {name: column for name, column in by_bag.items() if pd.notna(column).any()}
        subgroups = {name.removeprefix(_SUBGROUP): filled[name] for name in filled if name.startswith(_SUBGROUP)}
        rows = BagTable(
            ids.tolist(), outcome, truth, filled.get(_GROUP), subgroups=pd.DataFrame(subgroups) if subgroups else None
        )
        found[row] = Predictions.of(rows, scores, None if np.isnan(calibrated).all() else calibrated)
    return found

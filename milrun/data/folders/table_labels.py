"""Join label tables to one table of instances, such as a clinical table to an AnnData of cells."""

from dataclasses import replace

import pandas as pd

from milrun.core.cells import as_value
from milrun.core.errors import InputError, counted, located, quoted
from milrun.data.folders.label_tables import read_label_table
from milrun.data.formats.table import RawTable
from milrun.data.inference.names import ANY_ID, expected_of_label_table, plain
from milrun.data.inference.roles import Request
from milrun.data.options import NEVER_GUESSED


def with_labels(table: RawTable, request: Request) -> RawTable:
    """The table, followed by the columns of the label tables. Those are never features."""
    wanted = request.column_names("bag_column", "label_column", "group_column", *NEVER_GUESSED)
    for name, source in request.label_tables().items():
        with located(name):
            table = _joined(table, read_label_table(source, request.options, expected_of_label_table(wanted)), request)
    return table


def _joined(table: RawTable, labels: RawTable, request: Request) -> RawTable:
    """A shared column that tells the labels' rows apart joins them. In other shared ones, the labels' values hold."""
    ours = {name.casefold(): column for column, name in enumerate(table.names or [])}
    shared = {at: ours[name.casefold()] for at, name in enumerate(labels.names or []) if name.casefold() in ours}
    keys = {at: pd.Index(map(as_value, labels.text(at).to_pylist()), dtype=object) for at in shared}
    if not (unique := {at: labels.name(at) for at in shared if keys[at].is_unique}):
        raise InputError(
            "it needs a column with the name of one of the instances' columns, such as their bags' ids, and with "
            f"each value once; its columns are {quoted(labels.names or [])}"
        )
    key = max(unique, key=lambda at: (unique[at] == request.options.bag_column, plain(unique[at]) in ANY_ID))
    codes, ids = table.distinct(shared[key])
    rows = keys[key].get_indexer(pd.Index(map(as_value, ids), dtype=object))
    if unlisted := [bag for bag, row in zip(ids, rows, strict=True) if row < 0]:
        lacking = f"{counted(len(unlisted), 'value')} of {labels.name(key)!r}: {quoted(unlisted, 5)}"
        request.remarks.warnings.append(f"The label table has no row for {lacking}.")
    cells, names = table.cells.copy(deep=False), list(table.names or [])
    for at in sorted(set(range(labels.width)) - {key}):
        names += [] if at in shared else [labels.name(at)]
        values = pd.Categorical(labels.text(at).to_pylist())
        cells[shared.get(at, len(names) - 1)] = values.take(rows[codes], allow_fill=True)
    request.remarks.add_to("joined on", labels.name(key))
    never_features = (*table.declared.row_names, *shared.values(), *range(table.width, len(names)))
    return replace(table, cells=cells, names=names, declared=replace(table.declared, row_names=never_features))

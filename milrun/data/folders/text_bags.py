"""A CSV or .fcs file that holds one bag. Names alone decide its columns' roles, so that a folder's files agree."""

import re
from pathlib import Path

import numpy as np

from milrun.core.cells import MISSING, as_number
from milrun.core.errors import InputError
from milrun.data.formats import delimited, fcs
from milrun.data.formats.arrays.stored import Contents
from milrun.data.formats.source import Expected, Source
from milrun.data.formats.table import Table
from milrun.data.inference import names
from milrun.data.inference.columns import Column, check_names, columns_meant, given, one_given
from milrun.data.inference.features import decimal_mark, number_matrix
from milrun.data.inference.matching import named_features
from milrun.data.inference.rules import named_coordinates, named_instance_label
from milrun.data.options import ReadOptions, names_in

_NO_FEATURES = names.IDENTIFIERS | names.BAG_LABELS | names.LABELS | names.INSTANCE_LABELS
_LONGEST_HEADER = 2_000_000


def read_bag_table(path: Path, options: ReadOptions) -> Table | None:
    """The file's cells; None if it has no instances."""
    source = Source(path, options, Expected(lambda cell: names.plain(cell) in _NO_FEATURES))
    if source.ending == ".fcs":
        return fcs.read(source)
    return None if _has_no_rows(path, options.header) else delimited.read(source)


def read_text_file(path: Path, options: ReadOptions, wanted: list[str] | None) -> Contents:
    """The file's instances. If it has a header, `wanted` may name the feature columns."""
    table = read_bag_table(path, options)
    if table is None:
        return Contents(np.empty((0, 0)))
    if options.missing:
        table.blank_out(options.missing)
    features, axes = _named(table, wanted, options) if wanted and table.names else _roles(table, options)
    if not features:
        raise InputError("there are no feature columns")
    decimal = options.decimal or decimal_mark(table, features)
    others = sorted(set(range(table.width)) - {*features, *axes})
    name = options.instance_label_column
    given_labels = columns_meant(table, name, number_first=True) if name else []
    labels = given_labels[0] if given_labels else named_instance_label([Column(table, c) for c in others])
    rows = np.arange(len(table.cells))
    header = None
    if table.names:
        header = wanted or [table.names[column] for column in features]
    return Contents(
        number_matrix(table, features, decimal, rows),
        number_matrix(table, axes, decimal, rows) if axes else None,
        header,
        tuple(map(table.name, others)),
        None if labels is None else table.text(labels).to_pylist(),
    )


def _has_no_rows(path: Path, header: bool | None) -> bool:
    """Whether the file is blank, or is only a header: of words, or of 0, 1, 2, … as pandas writes it."""
    if path.stat().st_size > _LONGEST_HEADER or len(lines := path.read_bytes().strip().splitlines()) > 1:
        return False
    cells = re.findall(r'[^,;\s"]+', b"".join(lines).decode("ascii", "ignore"))
    is_words = not any(as_number(cell) is not None or cell.casefold() in MISSING for cell in cells)
    return bool(header) or is_words or (len(cells) > 2 and cells == [str(column) for column in range(len(cells))])


def _named(table: Table, wanted: list[str], options: ReadOptions) -> tuple[list[int], list[int]]:
    """The columns with these names, in this order, and those of the coordinates."""
    features = named_features(table, wanted)
    if options.coordinates and all(columns_meant(table, name) for name in options.coordinates):
        return features, [one_given(table, name, "coordinates") for name in options.coordinates]
    return features, named_coordinates([Column(table, c) for c in sorted(set(range(table.width)) - set(features))])


def _roles(table: Table, options: ReadOptions) -> tuple[list[int], list[int]]:
    """The columns of the features, and those of the coordinates."""
    ignored, kept = (
        {column for name in getattr(options, field) for column in given(table, name, field)}
        for field in ("ignore", "keep")
    )
    axes, labels = (
        [one_given(table, name, field) for name in names_in(options, field)]
        for field in ("coordinates", "instance_label_column")
    )
    taken = {*ignored, *table.declared.row_names, *axes, *labels}
    free = [column for column in range(table.width) if column not in taken]
    if not table.names:
        return free, axes
    unclaimed = [Column(table, column) for column in free if column not in kept]
    others = {column.number for column in unclaimed if column.plain in _NO_FEATURES or column.is_saved_index}
    others |= {column.number for column in unclaimed if not column.name and column.is_empty}  # after a last comma
    named = named_coordinates(unclaimed)
    if not axes and len(free) > len(others) + len(named):  # x and y stay features if there are no others
        axes = named
    features = sorted(kept.union(free) - others - set(axes))
    check_names(table, features, kept)
    return features, axes

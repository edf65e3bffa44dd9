"""What only several of a folder's CSV files, seen together, can show: a header of numbers, and columns that count."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from milrun.core.cells import as_number
from milrun.core.errors import InputError
from milrun.data.folders.listing import TEXT_ENDINGS
from milrun.data.folders.text_bags import read_bag_table
from milrun.data.formats.table import Table, listed
from milrun.data.inference import names
from milrun.data.inference.features import numbers
from milrun.data.inference.roles import Request
from milrun.data.options import ReadOptions

_SAMPLED_FILES = 6
_FEWEST_COUNTED = 10  # fewer numbers than these can count up by chance


def settled(paths: Iterable[Path], request: Request) -> ReadOptions:
    """The options with which to read every file."""
    options, wanted = request.options, request.like.names if request.like else None
    sample = [path for path in islice(paths, _SAMPLED_FILES) if path.suffix.lower() in TEXT_ENDINGS]
    if options.header is None:
        headless = _tables(sample, options.model_copy(update={"header": False}))
        if header := _numeric_header(headless, wanted):
            options = options.model_copy(update={"header": True})
            request.remarks.notices.append(
                f"The files begin with the same row, {listed(header, 4)}, so it is taken for the columns' names; "
                "--no-header (header in a config) makes it an instance."
            )
    if wanted is None and (counters := _counters(_tables(sample, options), options)):
        options = options.model_copy(update={"ignore": [*options.ignore, *counters]})
    return options


def _tables(paths: list[Path], options: ReadOptions) -> list[Table]:
    tables = []
    for path in paths:
        with suppress(InputError, OSError):  # the fault is reported when the file's turn comes
            tables.append(read_bag_table(path, options))
    return [table for table in tables if table is not None]


def _numeric_header(tables: list[Table], wanted: list[str] | None) -> list[str] | None:
    """The first row, if it is mostly distinct numbers, such as wavelengths, and heads most of the files.

    A file with another first row is then refused for its names, so one slip does not turn every header into data.
    """
    rows = [[tuple(filter(None, map(str.strip, row))) for row in table.cells.iloc[:20].to_numpy()] for table in tables]
    tops = [tuple(tuple(map(as_number, row)) for row in own) for own in rows]
    if not tops:
        return None
    [(first, count)] = Counter(top[0] for top in tops).most_common(1)
    header = next(list(own[0]) for own, top in zip(rows, tops, strict=True) if top[0] == first)
    values = [value for value in first if value is not None]
    if 2 * count <= len(tops) or 2 * len(values) <= len(first) or len(set(values)) < len(values):
        return None
    if wanted and set(wanted) <= set(header):
        return header
    files_differ = len({top for top in tops if top[0] == first}) > 1
    comes_again = any(first in top[1:] for top in tops)
    counts_columns = values in ([*range(len(values))], [*range(1, len(values) + 1)])  # each file shows that by itself
    return header if files_differ and not comes_again and not counts_columns else None


def _counters(tables: list[Table], options: ReadOptions) -> list[str]:
    """The named columns of whole numbers that number the instances."""
    tables = [table for table in tables if table.names and table.names == tables[0].names]
    if not tables:
        return []
    header = tables[0].names or []
    claimed = {name.casefold() for name in (*options.keep, *options.coordinates, options.instance_label_column or "")}
    starts = tables[0].cells.iloc[0]
    found = []
    for column, name in enumerate(header):
        first = as_number(starts[column])
        is_free = name and header.count(name) == 1 and claimed.isdisjoint([name.casefold(), str(column + 1)])
        if is_free and first is not None and first.is_integer() and _counts(tables, column, name):
            found.append(name)
    return found


def _counts(tables: list[Table], column: int, name: str) -> bool:
    """Whether the column is named as an id and no file repeats a value, or else it counts on from file to file."""
    each = [numbers(table, column, ".") for table in tables]
    values = np.concatenate(each)
    if not (values % 1 == 0).all() or any(len(np.unique(own)) < len(own) for own in each):
        return False
    if names.ID_WORDS.intersection(names.words(name)):
        return True
    steps = np.concatenate([np.diff(own) for own in each])
    all_differ = len(np.unique(values)) == len(values)
    return len(each) > 1 and len(steps) >= _FEWEST_COUNTED and all_differ and bool((steps == 1).mean() >= 0.8)

"""Join label tables: choose the columns to join on, pair the rows, and put the pairs side by side."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.cells import MISSING, as_number
from milrun.core.errors import InputError, located, quoted
from milrun.data.formats.source import check_shape
from milrun.data.formats.table import RawTable
from milrun.data.inference import names
from milrun.data.inference.columns import Column, Remarks, columns_of
from milrun.data.inference.ids import IdLookup, loosely, stem

MAX_JOINED_ROWS = 2_000_000
NO_ROW = "none"  # what a message calls the row of a file that no table lists

ColumnPairs = dict[int, int]  # for some columns of the right-hand table, the same column's number in the left-hand one


class RowPairs(NamedTuple):
    """Each row of a join, by its positions in the two tables. The position is -1 in a table that lacks it."""

    left: Array
    right: Array


def join_tables(
    tables: dict[str, RawTable], lookup: IdLookup, has_id_pattern: bool, remarks: Remarks
) -> dict[str, RawTable]:
    """The tables by name, with those that share a key joined. With `id_pattern`, the files can link the others."""
    waiting, joined = dict(tables), {}
    while waiting:
        name = next(iter(waiting))
        table = waiting.pop(name)
        while other := next((other for other in waiting if _key_columns(table, waiting[other])), None):
            with located(other):
                table = _outer_join(table, waiting.pop(other), lookup, remarks)
            name += f" and {other}"
        if waiting and not has_id_pattern:
            other, unjoined = next(iter(waiting.items()))
            raise InputError(
                f"{other} ({quoted(unjoined.names or [])}) and {name} ({quoted(table.names or [])}) share no column "
                "that tells their bags apart; give the column to join them on the same name in both"
            )
        joined[name] = table
    return joined


def _outer_join(left: RawTable, right: RawTable, lookup: IdLookup, remarks: Remarks) -> RawTable:
    """Join on the shared ids, and on those other shared columns that tell rows with equal ids apart."""
    keys = _key_columns(left, right)
    ids = {column: keys[column] for column in keys if Column(right, column).plain in names.ANY_ID} or keys
    id_names = quoted(list(map(left.name, ids.values())))
    rows = pair_rows(*row_keys(left, right, ids, lookup), "outer", id_names)
    agreeing = agreeing_columns(left, right, rows, keys, lookup)
    if differing := {column: keys[column] for column in keys if column not in agreeing and column not in ids}:
        had_partners = rows.left[(rows.left >= 0) & (rows.right >= 0)]
        rows = pair_rows(*row_keys(left, right, ids | differing, lookup), "outer")
        if not np.isin(had_partners, rows.left[rows.right >= 0]).all():
            remarks.warnings.append(
                f"Rows of two label tables with the same {id_names} differ in "
                f"{quoted(list(map(left.name, differing.values())))}, and so are not joined. Correct them or, if that "
                "column means something else in each table, rename one."
            )
    remarks.add_to("joined on", *map(left.name, (ids | differing).values()))
    return side_by_side(left, right, rows, shared_columns(left, right))


# Choosing the columns


def shared_columns(left: RawTable, right: RawTable) -> ColumnPairs:
    """The columns that have the same name in both tables."""
    in_left, in_right = _named_columns(left), _named_columns(right)
    left_numbers = {column.plain: column.number for column in in_left}
    shared = [column for column in in_right if column.plain in left_numbers]
    counts = Counter(column.plain for column in (*in_left, *in_right))
    if repeated := [column.plain for column in shared if counts[column.plain] > 2]:
        raise InputError(f"two columns of one table are named {quoted(repeated[:1])}; rename one")
    return {column.number: left_numbers[column.plain] for column in shared}


def agreeing_columns(
    left: RawTable, right: RawTable, rows: RowPairs, shared: ColumnPairs, lookup: IdLookup
) -> ColumnPairs:
    """Those of the `shared` columns in which no pair of rows has two values."""
    is_paired, agreeing = (rows.left >= 0) & (rows.right >= 0), {}
    for in_right, in_left in shared.items():
        left_keys, right_keys = row_keys(left, right, {in_right: in_left}, lookup)
        left_keys, right_keys = left_keys[rows.left[is_paired]], right_keys[rows.right[is_paired]]
        if ((left_keys == right_keys) | (left_keys < 0) | (right_keys < 0)).all():
            agreeing[in_right] = in_left
    return agreeing


def _key_columns(left: RawTable, right: RawTable) -> ColumnPairs:
    """The shared columns to join on. None, if they only count rows or sort bags and each table has ids of its own."""
    shared, keys, has_id = shared_columns(left, right), {}, False
    for in_right, in_left in shared.items():
        column, twin = Column(left, in_left), Column(right, in_right)
        if not _may_count_rows(column) and not _may_count_rows(twin):
            keys[in_right] = in_left
            is_unique = (not column.repeats or not twin.repeats) and column.is_id_like
            has_id |= column.plain in names.ANY_ID or (is_unique and not _has_other_role(column))
    if has_id:
        return keys
    return {} if _has_unshared_ids(left, shared.values()) and _has_unshared_ids(right, shared) else shared


def _may_count_rows(column: Column) -> bool:
    """Whether the column may only number the rows. One that is named for slides or patients is taken at its word."""
    if column.plain in names.ANY_ID:
        return False
    has_vague_name = column.plain in names.ROW_NUMBERS or column.plain in names.IDENTIFIERS
    has_distinct_numbers = not column.repeats and all(stem(text).isdecimal() for text in column.sample)
    return column.numbers_rows or (has_vague_name and has_distinct_numbers)


def _has_other_role(column: Column) -> bool:
    is_named = column.plain in names.SITES or column.plain in names.ANY_LABEL or names.is_split_name(column.name)
    return is_named or bool(column.words & names.MEASURE_WORDS) or column.is_saved_index


def _has_unshared_ids(table: RawTable, shared: Collection[int]) -> bool:
    """Whether a column could be a key if the other table had it: one named as ids, or with words that differ by row."""
    columns = [column for column in columns_of(table) if column.number not in shared and not _has_other_role(column)]
    of_words = [column for column in columns if all(as_number(text) is None for text in column.sample)]
    many = max(2, len(table.cells) / 2)
    return any(column.has_id_name for column in columns) or any(column.count > many for column in of_words)


def _named_columns(table: RawTable) -> list[Column]:
    return [column for column in columns_of(table) if column.name and not column.is_saved_index]


# Pairing the rows


def row_keys(left: RawTable, right: RawTable, on: ColumnPairs, lookup: IdLookup) -> tuple[Array, Array]:
    """A number for each row of either table, equal where the columns `on` are. A blank row's equals no other's."""
    key_columns = []
    for in_right, in_left in on.items():
        sides = [Column(left, in_left).texts(), Column(right, in_right).texts()]
        # Files' names keep their case.
        stems = {text: stem(text) if lookup.knows(text) else stem(text).upper() for text in {*sides[0], *sides[1]}}
        sides = [[stems[text] for text in side] for side in sides]
        if all(len(set(map(loosely, side))) == len(set(side)) for side in sides):  # 007 is 7, unless a table has both
            sides = [list(map(loosely, side)) for side in sides]
        key_columns.append(sides[0] + sides[1])
    keys = [None if MISSING.issuperset(map(str.casefold, key)) else repr(key) for key in zip(*key_columns, strict=True)]
    left_keys, right_keys = np.split(pd.factorize(np.array(keys, dtype=object))[0], [len(left.cells)])
    return left_keys, np.where(right_keys < 0, -2, right_keys)  # a blank is -1 on the left, and -2 on the right


def pair_rows(left_keys: Array, right_keys: Array, how: str, on: str = "the files") -> RowPairs:
    """The rows with equal keys, in the order of the right-hand ones. `how` is as for `pandas.merge`."""
    counts = Counter(right_keys.tolist())
    if (size := sum(counts[key] for key in left_keys.tolist())) > MAX_JOINED_ROWS:
        raise InputError(f"joining on {on} gives {size:,} rows; the limit is {MAX_JOINED_ROWS:,}")
    left, right = (pd.DataFrame({"key": keys, "row": np.arange(len(keys))}) for keys in (left_keys, right_keys))
    pairs = left.merge(right, on="key", how=how).sort_values(["row_y", "row_x"]).fillna(-1)
    return RowPairs(pairs["row_x"].to_numpy(np.int64), pairs["row_y"].to_numpy(np.int64))


def side_by_side(left: RawTable, right: RawTable, rows: RowPairs, merged: ColumnPairs) -> RawTable:
    """The paired rows as one table. Each of the `merged` columns stands once, with `right`'s value if it has one."""
    check_shape(len(rows.left), left.width + right.width)
    left_cells = left.cells.reset_index(drop=True).reindex(rows.left).reset_index(drop=True)
    right_cells = right.cells.reset_index(drop=True).reindex(rows.right).reset_index(drop=True)
    for in_right, in_left in merged.items():
        left_texts = left_cells[in_left].fillna("").to_numpy(dtype=object)
        right_texts = right_cells[in_right].fillna("").to_numpy(dtype=object)
        keeps_left = [text.casefold() in MISSING for text in right_texts] & (left_texts != "")
        left_cells[in_left] = np.where(keeps_left, left_texts, right_texts)
    added = [column for column in range(right.width) if column not in merged]
    header = [*(left.names or [""] * left.width), *map(right.name, added)]
    # A message names a joined row by its rows in both tables.
    origins = zip(_row_names(left)[rows.left], _row_names(right)[rows.right], strict=True)
    index = [" and ".join(name for name in pair if name != NO_ROW) or NO_ROW for pair in origins]
    cells = pd.concat([left_cells, right_cells[added]], axis=1).set_axis(index)
    return RawTable(cells, header if any(header) else None, usual_decimal=left.usual_decimal)


def _row_names(table: RawTable) -> Array:
    return np.array([*map(str, table.cells.index), NO_ROW])  # the last is for position -1

"""On which columns are two label tables joined, and what does the join give?"""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.cells import MISSING, as_number
from milrun.core.errors import InputError
from milrun.data.formats.registry import naming
from milrun.data.formats.source import check_shape
from milrun.data.formats.table import Table, listed
from milrun.data.inference import names
from milrun.data.inference.columns import Column, Remarks
from milrun.data.inference.ids import IdLookup, stem, unpadded

MAX_JOINED_ROWS = 2_000_000


def joined(tables: dict[str, Table], lookup: IdLookup, has_pattern: bool, remarks: Remarks) -> dict[str, Table]:
    """The tables, with those that share a key joined. With a pattern, the files can link the others."""
    waiting, found = dict(tables), {}
    while waiting:
        table = waiting.pop(name := next(iter(waiting)))
        while other := next((other for other in waiting if _key_columns(table, waiting[other])), None):
            with naming(other):
                table = _join(table, waiting.pop(other), lookup, remarks)
            name += f" and {other}"
        if waiting and not has_pattern:
            other, right = next(iter(waiting.items()))
            raise InputError(f"{other}: {_why_no_key(table, right)}")
        found[name] = table
    return found


def _join(left: Table, right: Table, lookup: IdLookup, remarks: Remarks) -> Table:
    """The outer join on the shared ids, and on those other shared columns that tell rows with equal ids apart."""
    keys, shared = _key_columns(left, right), shared_columns(left, right)
    ids = {theirs: ours for theirs, ours in keys.items() if Column(left, ours).plain in names.ANY_ID} or keys
    ours, theirs = paired_rows(*row_keys(left, right, ids, lookup), "outer", _names(left, ids))
    same = agreeing(left, ours, right, theirs, keys, lookup)
    if differing := {number: keys[number] for number in keys if number not in same and number not in ids}:
        had_partners = ours[(theirs >= 0) & (ours >= 0)]
        ours, theirs = paired_rows(*row_keys(left, right, ids | differing, lookup), "outer")
        if not np.isin(had_partners, ours[theirs >= 0]).all():
            remarks.warnings.append(
                f"Rows of two label tables with the same {_names(left, ids)} differ in {_names(left, differing)}, and "
                "so are not joined. Correct them or, if that column means something else in each table, rename one."
            )
    tell_of_join([left.name(number) for number in (ids | differing).values()], remarks)
    return beside(left, ours, right, theirs, shared)


def _names(left: Table, columns: dict[int, int]) -> str:
    return listed(list(map(left.name, columns.values())))


def agreeing(
    left: Table, left_rows: Array, right: Table, right_rows: Array, shared: dict[int, int], lookup: IdLookup
) -> dict[int, int]:
    """Those of the `shared` columns in which no pair of rows has two values."""
    paired, found = (left_rows >= 0) & (right_rows >= 0), {}
    for theirs, ours in shared.items():
        one, other = row_keys(left, right, {theirs: ours}, lookup)
        one, other = one[left_rows[paired]], other[right_rows[paired]]
        if ((one == other) | (one < 0) | (other < 0)).all():
            found[theirs] = ours
    return found


def tell_of_join(columns: list[str], remarks: Remarks) -> None:
    """Add to the columns that the tables are said to be joined on."""
    remarks.reading["joined on"] = ", ".join(filter(None, [remarks.reading.get("joined on"), *columns]))


def shared_columns(left: Table, right: Table) -> dict[int, int]:
    """For each column of `right` that `left` has too, its number there."""
    numbers, counts = [], Counter[str]()
    for table in (left, right):
        columns = [Column(table, number) for number in range(table.width)]
        columns = [column for column in columns if column.name and not column.is_saved_index]
        numbers.append({column.plain: column.number for column in columns})
        counts += Counter(column.plain for column in columns)
    if twice := [name for name in numbers[1] if name in numbers[0] and counts[name] > 2]:
        raise InputError(f"two columns of one table are named {listed(twice[:1])}; rename one")
    return {number: numbers[0][name] for name, number in numbers[1].items() if name in numbers[0]}


def _key_columns(left: Table, right: Table) -> dict[int, int]:
    """The shared columns to join on. None, if they only count rows or sort bags and each table has ids of its own."""
    shared = shared_columns(left, right)
    pairs = {theirs: (Column(left, ours), Column(right, theirs)) for theirs, ours in shared.items()}
    keys = {theirs: shared[theirs] for theirs, pair in pairs.items() if not any(map(_is_counter, pair))}
    for one, other in map(pairs.__getitem__, keys):
        is_unique = (not one.repeats or not other.repeats) and one.is_id_like
        if one.plain in names.ANY_ID or (is_unique and not _has_other_role(one)):
            return keys
    return {} if all(_own_ids(left, right)) else shared


def _is_counter(column: Column) -> bool:
    """Whether the column may only number the rows. One that is named for slides or patients is taken at its word."""
    if column.plain in names.ANY_ID:
        return False
    has_vague_name = column.plain in names.ROW_NUMBERS or column.plain in names.IDENTIFIERS
    has_own_numbers = not column.repeats and all(stem(text).isdecimal() for text in column.sample)
    return column.numbers_rows or (has_vague_name and has_own_numbers)


def _has_other_role(column: Column) -> bool:
    is_named = column.plain in names.SITES or column.plain in names.ANY_LABEL or names.is_split_name(column.name)
    return is_named or bool(column.words & names.MEASURE_WORDS) or column.is_saved_index


def _may_be_key(column: Column) -> bool:
    """Whether it is named as an id, or has words that differ from row to row."""
    has_words = all(as_number(text) is None for text in column.sample)
    differs = column.count > max(2, len(column.table.cells) / 2)
    return not _has_other_role(column) and (column.has_id_name or (has_words and differs))


def _own_ids(left: Table, right: Table) -> list[list[Column]]:
    """For each table, the columns that could be a key if the other had them."""
    shared = shared_columns(left, right)
    sides = ((left, set(shared.values())), (right, set(shared)))
    own = [[Column(table, at) for at in range(table.width) if at not in taken] for table, taken in sides]
    return [list(filter(_may_be_key, columns)) for columns in own]


def _why_no_key(left: Table, right: Table) -> str:
    cause = f"its columns ({listed(right.names or [], 6)}) include none of the other label table's"
    if shared := shared_columns(left, right):
        cause = f"it shares only {listed(list(map(right.name, shared)))} with the other label table, which may not "
        cause += "tell its bags apart"
    pairs = list(product(*_own_ids(left, right)))
    if not pairs:
        return f"{cause} ({listed(left.names or [], 6)}); give the column to join them on the same name in both"
    ours, theirs = max(pairs, key=lambda pair: len(set(pair[0].sample) & set(pair[1].sample)))
    return f"{cause}; give the columns to join them on, such as {ours} and {theirs}, the same name in both"


def row_keys(left: Table, right: Table, on: dict[int, int], lookup: IdLookup) -> tuple[Array, Array]:
    """A number for each row of either table, to join on. That of a blank row is negative, and equals none."""
    sides: list[list[list[str]]] = [[], []]
    for theirs, ours in on.items():
        # Files' names keep their case.
        both = [Column(left, ours).texts(), Column(right, theirs).texts()]
        keys = {text: stem(text) if lookup.knows(text) else stem(text).casefold() for text in {*both[0], *both[1]}}
        both = [list(map(keys.__getitem__, texts)) for texts in both]
        if all(len(set(map(unpadded, texts))) == len(set(texts)) for texts in both):
            both = [list(map(unpadded, texts)) for texts in both]
        sides[0].append(both[0])
        sides[1].append(both[1])
    first, second = (
        [None if MISSING.issuperset(key) else repr(key) for key in zip(*side, strict=True)] for side in sides
    )
    codes, _ = pd.factorize(np.array([*first, *second], dtype=object))
    return codes[: len(first)], np.where(codes < 0, -2, codes)[len(first) :]


def paired_rows(left_keys: Array, right_keys: Array, how: str, on: str = "the files") -> tuple[Array, Array]:
    """The rows with equal keys, in the order of the right-hand ones. A row without a partner is paired with -1."""
    counts = Counter(right_keys.tolist())
    if (size := sum(counts[key] for key in left_keys.tolist())) > MAX_JOINED_ROWS:
        raise InputError(f"joining on {on} gives {size:,} rows; the limit is {MAX_JOINED_ROWS:,}")
    left, right = (pd.DataFrame({"key": keys, "row": np.arange(len(keys))}) for keys in (left_keys, right_keys))
    pairs = left.merge(right, on="key", how=how).sort_values(["row_y", "row_x"]).fillna(-1)
    return pairs["row_x"].to_numpy(np.int64), pairs["row_y"].to_numpy(np.int64)


def beside(left: Table, left_rows: Array, right: Table, right_rows: Array, same: dict[int, int]) -> Table:
    """Rows of two tables side by side, where row -1 is blank. Of the `same` columns, `right`'s fills `left`'s."""
    check_shape(len(left_rows), left.width + right.width)
    first = left.cells.reset_index(drop=True).reindex(left_rows).reset_index(drop=True)
    second = right.cells.reset_index(drop=True).reindex(right_rows).reset_index(drop=True)
    for theirs, ours in same.items():
        texts, own = (cells.fillna("").to_numpy(dtype=object) for cells in (second[theirs], first[ours]))
        first[ours] = np.where([text.casefold() in MISSING for text in texts] & (own != ""), own, texts)
    rest = [number for number in range(right.width) if number not in same]
    places = _places(left)[left_rows], _places(right)[right_rows]
    index = [" and ".join(place for place in pair if place != "none") or "none" for pair in zip(*places, strict=True)]
    header = [*(left.names or [""] * left.width), *map(right.name, rest)]
    cells = pd.concat([first, second[rest]], axis=1).set_axis(index)
    return Table(cells, header if any(header) else None, usual_decimal=left.usual_decimal)


def _places(table: Table) -> Array:
    return np.array([*map(str, table.cells.index), "none"])

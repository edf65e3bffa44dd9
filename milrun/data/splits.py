"""Reads the splits that come with the data: folds or parts in a column, or in files of their own such as CLAM's."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from milrun.core.bags import Array
from milrun.core.cells import MISSING, as_number, natural
from milrun.core.dataset import TEST, TRAIN, UNUSED, VALIDATION
from milrun.core.errors import InputError, counted, located, quoted
from milrun.core.labels import is_positive
from milrun.data.formats.registry import read_table
from milrun.data.formats.source import Expected
from milrun.data.formats.table import RawTable
from milrun.data.inference import names
from milrun.data.inference.columns import BagColumn, BagRows, Column, Remarks
from milrun.data.inference.ids import IdLookup, by_matching
from milrun.data.inference.roles import ParsedTable
from milrun.data.inference.screening import holds_splits
from milrun.data.options import ReadOptions

MAX_SPLITS = 1000
PART_NAMES = {TRAIN: "train", VALIDATION: "val", TEST: "test", UNUSED: "unused"}

_ALWAYS_TRAIN = "-1"  # as in scikit-learn's PredefinedSplit
_VAL_IS_TEST = "The splits have train and val but no test, so val is the test set."
_FOLDS_OR_PARTS = "give every bag the number of a fold, or every bag one of train, val and test"
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

Assignment = tuple[str, str]  # an id, and its fold or part


def from_values(values: list[str], given: list[str], name: str, remarks: Remarks) -> Array:
    """One split from each bag's part, or one for each fold, which is tested in turn. An empty value is unused.

    `given` also has the values for ids that have no bag, or that the cohort leaves out.
    """
    distinct = [value for value in dict.fromkeys(values) if value]
    parts = _parts(distinct, name)
    if parts is not None:
        if VALIDATION in parts.values() and TEST not in {*parts.values(), *map(_part, given)}:
            parts = {value: TEST if part == VALIDATION else part for value, part in parts.items()}
            if _VAL_IS_TEST not in remarks.notices:
                remarks.notices.append(_VAL_IS_TEST)
        return np.array([[parts.get(value, UNUSED) for value in values]], dtype=np.int8)
    numbers = {value: as_number(value) for value in distinct}
    is_numbered = 2 * sum(number is not None for number in numbers.values()) > len(numbers)
    # A stray word among fold numbers would otherwise be a fold of its own.
    if odd := [value for value, number in numbers.items() if (is_numbered if number is None else number % 1)]:
        raise InputError(f"{name!r} has {quoted(odd, 3)}; {_FOLDS_OR_PARTS}")
    folds = sorted((value for value in distinct if value != _ALWAYS_TRAIN), key=natural)
    _check_count(len(folds))
    if len(distinct) < 2:
        raise InputError(f"{name!r} has only {quoted(distinct) or 'blanks'}, which does not split the bags")
    codes = {value: code for code, value in enumerate(folds)}
    fold = np.array([codes.get(value, -1) for value in values])
    rest = np.array([TRAIN if value else UNUSED for value in values], dtype=np.int8)
    return np.where(fold == np.arange(len(folds))[:, None], np.int8(TEST), rest)


def _parts(values: list[str], name: str) -> dict[str, int] | None:
    """The part that each value stands for; None if they are folds."""
    flagged = (names.PARTS | names.PART_FLAGS).get(names.plain(name))
    if flagged and all(is_positive(value) is not None for value in values):  # such as is_test
        otherwise = TEST if flagged == TRAIN else TRAIN
        return {value: flagged if is_positive(value) else otherwise for value in values}
    parts = {value: names.PARTS[names.plain(value)] for value in values if names.plain(value) in names.PARTS}
    if parts and (others := [value for value in values if value not in parts]):
        raise InputError(f"{name!r} has {quoted(others, 3)} besides {quoted(list(parts), 3)}; {_FOLDS_OR_PARTS}")
    return parts or None


def _check_count(count: int) -> None:
    """Refuse more splits than the limit."""
    if count > MAX_SPLITS:
        raise InputError(f"there are {count:,} splits; the limit is {MAX_SPLITS:,}")


def checked(splits: Array, ids: list[str], origin: str, needed: list[int], remarks: Remarks) -> Array:
    """Refuse a split without one of the `needed` parts. Tell how large the parts are, and which bags are in none."""
    sizes = []
    for part in (TRAIN, VALIDATION, TEST):
        counts = (splits == part).sum(axis=1)
        if part in needed and not counts.all():
            raise InputError(f"{origin} gives a split with no {PART_NAMES[part]} bag")
        if counts.any():
            span = f"{counts.min():,} to {counts.max():,}" if counts.max() > counts.min() else f"{counts.min():,}"
            sizes.append(f"{span} {PART_NAMES[part]}")
    parts = " and ".join(filter(None, [", ".join(sizes[:-1]), sizes[-1]]))
    remarks.notices.append(f"{origin[0].upper()}{origin[1:]} gives {counted(len(splits), 'split')}, of {parts} bags.")
    absences = (splits == UNUSED).sum(axis=0)
    for which, bags in (("The", absences == len(splits)), ("Some", (absences > 0) & (absences < len(splits)))):
        if left_out := [ids[bag] for bag in np.flatnonzero(bags)]:
            remarks.warnings.append(f"{which} splits leave out {counted(len(left_out), 'bag')}: {quoted(left_out, 5)}.")
    return splits


class _BagIndex:
    """Finds the bags that an id stands for, by one of their table's columns, such as the slides' or the patients'."""

    def __init__(self, parsed: ParsedTable, number: int, chosen: BagRows) -> None:
        is_bag = number == parsed.roles.bag
        column = parsed.rows.column(number, str) if is_bag else parsed.rows.column(number)
        codes, values = column.factorize()
        self.name, self.lookup = column.plain, IdLookup(values, fold_case=not is_bag)
        self.bags: list[list[int]] = [[] for _ in values]  # none for an id that the cohort leaves out
        for code, bag in np.unique(np.c_[codes, chosen.owner][(codes >= 0) & (chosen.owner >= 0)], axis=0).tolist():
            self.bags[code].append(bag)


class SplitFiles:
    """Reads splits of the `chosen` bags of a table."""

    def __init__(self, parsed: ParsedTable, chosen: BagRows) -> None:
        self.parsed, self.ids, roles = parsed, chosen.ids, parsed.roles
        columns = dict.fromkeys([*parsed.named["merge_by"], roles.bag, roles.group, *roles.other_ids])
        self.indexes = [_BagIndex(parsed, column, chosen) for column in columns if column is not None]
        self.unknown_ids: dict[str, None] = {}  # the ids that were listed and have no bag

    def read(self, path: Path) -> Array:
        """The splits in a file, or in a folder's files in natural order, as an array of shape (splits, bags)."""
        splits = []
        for files in _files_by_split(path) if path.is_dir() else [{"": path}]:
            if "" in files:
                with located(files[""]):
                    splits.append(self._splits(self._read_columns(files[""])))
            else:
                assignments = []
                for part, file in files.items():
                    with located(file):
                        ids, index = self._id_column(self._read_columns(file))
                    assignments += [(text, part) for text in ids]
                with located(file):
                    splits.append(self._decode(assignments, index, "the files' names"))
            _check_count(sum(map(len, splits)))
        if unknown_ids := list(self.unknown_ids):
            self.parsed.remarks.warnings.append(
                f"The splits list {counted(len(unknown_ids), 'id')} without a bag: {quoted(unknown_ids, 5)}."
            )
        return np.concatenate(splits)

    def _read_columns(self, file: Path) -> list[BagColumn]:
        usual = {*names.ANY_ID, *names.PARTS, "id", *(index.name for index in self.indexes)} - {""}
        expected = Expected(lambda cell: names.plain(cell) in usual or names.is_split_name(cell), mostly_numbers=False)
        saved_as: Any = {"encoding": self.parsed.options.encoding, "sheet": self.parsed.options.sheet}
        columns = _columns(read_table(file, ReadOptions(**saved_as), expected)[1])
        if any(column.plain in names.PARTS and _has_parts(column) for column in columns):
            # A word such as train was taken for a name, though it is the first of its column's values.
            return _columns(read_table(file, ReadOptions(**saved_as, header=False), expected)[1])
        return columns

    def _splits(self, columns: list[BagColumn]) -> Array:
        """The splits of one file. Columns that are named train, val and test either list ids or flag them."""
        of_parts = [column for column in columns if names.PARTS.get(column.plain)]
        if not of_parts:
            return self._from_values(columns)
        if len(of_parts) == len(columns) or any(None in map(is_positive, column.values) for column in of_parts):
            assignments = [(text, column.name) for column in of_parts for text in column.texts()]
            texts = [text for text, _ in assignments]
            index = max(self.indexes, key=lambda index: (index.lookup.find(texts, strict=False) >= 0).sum())
            return self._decode(assignments, index, "the header")
        ids, index = self._id_column([column for column in columns if column not in of_parts])
        if len(of_parts) == 1:
            return self._decode(_assignments(ids, of_parts[0]), index, of_parts[0].name)
        flagged = [(text, c.name) for c in of_parts for text, flag in _assignments(ids, c) if is_positive(flag)]
        return self._decode(flagged, index, "the header")

    def _from_values(self, columns: list[BagColumn]) -> Array:
        """The splits of a file that has a column of ids, and columns whose values are folds or parts."""
        table, of_splits = columns[0].table, list(filter(holds_splits, columns))
        if not of_splits and len(columns) == 2 and (not table.names or _has_parts(columns[1])):
            of_splits = columns[1:]
        if not of_splits:
            raise InputError(
                f"its columns ({quoted(table.names or [], 6) or 'which have no names'}) give no splits; "
                "it needs columns train, val and test that list ids, or ids with a column named fold or split"
            )
        ids, index = self._id_column([column for column in columns if column not in of_splits])
        parts = list(filter(_has_parts, of_splits))
        folds = [column for column in of_splits if column not in parts]
        if not parts or not folds:
            lists = [(_assignments(ids, column), table.name(column.number)) for column in of_splits]
        elif len(of_splits) == 2 and len(set(ids)) < len(ids):  # a row for each bag in each split
            by_fold: dict[str, list[Assignment]] = {}
            for (_, fold), assignment in zip(_assignments(ids, folds[0]), _assignments(ids, parts[0]), strict=True):
                by_fold.setdefault(fold, []).append(assignment)
            lists = [(by_fold[fold], parts[0].name) for fold in sorted(by_fold, key=natural)]
        else:
            raise InputError(f"column {folds[0]} gives folds and column {parts[0]} a split of its own; delete one")
        _check_count(len(lists))
        return np.concatenate([self._decode(assignments, index, name) for assignments, name in lists])

    def _id_column(self, columns: list[BagColumn]) -> tuple[list[str], _BagIndex]:
        """The column that lists the bags: by the name that it has beside them, or else by its values."""
        own_names = {column.plain for column in self.parsed.columns} - {""}
        others = [column for column in columns if column.plain not in own_names]
        attempts = [([c for c in columns if c.plain and c.plain == index.name], index) for index in self.indexes]
        attempts.insert(1, ([column for column in others if column.plain in names.FILES], self.indexes[0]))
        attempts += [(others, index) for index in self.indexes]
        for candidates, index in attempts:
            if column := by_matching(candidates, index.lookup, "name the right one as the bag column is named"):
                return column.texts(), index
        if not columns:
            raise InputError("no column lists the bags' ids")
        return columns[0].texts(), self.indexes[0]

    def _decode(self, assignments: list[Assignment], index: _BagIndex, name: str) -> Array:
        """The splits that these assignments of ids to folds or parts make. Messages call their column `name`."""
        values = [""] * len(self.ids)
        texts = [text for text, _ in assignments]
        for (text, value), position in zip(assignments, index.lookup.find(texts), strict=True):
            if position < 0 and text.casefold() not in MISSING:
                self.unknown_ids[text] = None
            if position < 0 or not value:
                continue
            for bag in index.bags[position]:
                if values[bag] and _part(values[bag]) != _part(value):
                    raise InputError(
                        f"bag {quoted([self.ids[bag]])} is in both {quoted([values[bag]])} and {quoted([value])}; "
                        "a bag cannot be in two parts of one split"
                    )
                values[bag] = value
        if not any(values):
            examples = quoted(list(filter(None, texts)), 2)
            raise InputError(f"none of its ids ({examples}) is among the bags' ids ({quoted(self.ids, 2)})")
        given = {value for text, value in assignments if text.casefold() not in MISSING}
        return from_values(values, list(given), name, self.parsed.remarks)


def _columns(table: RawTable) -> list[BagColumn]:
    """The columns that are not empty, with each row as a bag."""
    rows = BagRows(table, np.arange(len(table.cells)), [""] * len(table.cells))
    return [column for column in map(rows.column, range(table.width)) if not column.is_empty] or [rows.column(0)]


def _assignments(ids: list[str], column: BagColumn) -> list[Assignment]:
    return list(zip(ids, column.bag_values(""), strict=True))


def _has_parts(column: Column) -> bool:
    return any(names.PARTS.get(names.plain(text)) for text in column.sample[:100])


def _part(value: str) -> int | str:
    return names.PARTS.get(names.plain(value), value)


def _files_by_split(folder: Path) -> list[dict[str, Path]]:
    """The files of each split by the part that they list, as `train_0.csv` and `k=0/test.csv` do; or else by ""."""
    files = [file for pattern in ("*", "*/*") for file in folder.glob(pattern) if file.suffix.lower() in _TABLES]
    files = [file for file in files if file.is_file() and not file.name.startswith((".", "~$"))]  # or Excel's lock
    files.sort(key=lambda file: natural(str(file)))
    by_rest: dict[tuple[object, ...], dict[str, Path]] = {}
    for file in files:
        words = re.findall(r"[^\W\d]+|\d+", " ".join(names.words(file.stem)))
        if len(parts := [word for word in words if names.PARTS.get(word)]) == 1:
            words.remove(parts[0])
            by_rest.setdefault((file.parent, file.suffix, *words), {})[parts[0]] = file
    of_parts = [group for group in by_rest.values() if len(group) > 1]
    if of_parts and (lone := [file for group in by_rest.values() if len(group) == 1 for file in group.values()]):
        raise InputError(f"{lone[0]}: it lists one part of a split, and no file named like it lists another")
    # CLAM writes each split three times: as lists, as flags (`_bool`) and as counts (`_descriptor`).
    files = [file for file in files if file.parent == folder]
    copies = {file.stem.casefold() + "_bool" for file in files}
    files = [f for f in files if f.stem.casefold() not in copies and not f.stem.casefold().endswith("_descriptor")]
    # A folder of results has other tables beside its splits.
    files = [file for file in files if "split" in file.stem.casefold()] or files
    if not files and not of_parts:
        raise InputError(f"{folder}: the folder has no file of splits ({', '.join(_TABLES)})")
    return of_parts or [{"": file} for file in files]

"""Given splits: folds or parts in a column, or in files of their own such as CLAM's."""

from pathlib import Path

import numpy as np

from milrun.core.bags import Array
from milrun.core.cells import MISSING, as_number, natural
from milrun.core.dataset import TEST, TRAIN, UNUSED, VALIDATION
from milrun.core.errors import InputError
from milrun.core.labels import is_positive
from milrun.data.formats.registry import naming, read_table
from milrun.data.formats.source import Expected
from milrun.data.formats.table import Table, counted, listed
from milrun.data.inference import names
from milrun.data.inference.columns import Column, PerBag, Remarks, Rows
from milrun.data.inference.ids import IdLookup, by_matching
from milrun.data.inference.roles import Search
from milrun.data.inference.screening import holds_splits
from milrun.data.options import ReadOptions

MAX_SPLITS = 1000
PART_NAMES = {TRAIN: "train", VALIDATION: "val", TEST: "test", UNUSED: "unused"}

_ALWAYS_TRAIN = "-1"  # as in scikit-learn's PredefinedSplit
_VAL_IS_TEST = "The splits have train and val but no test, so val is the test set."
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

Entry = tuple[str, str]  # an id, and its fold or part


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
        raise InputError(f"{name!r} has {listed(odd, 3)}, but splits are fold numbers, or train, val and test")
    folds = sorted((value for value in distinct if value != _ALWAYS_TRAIN), key=natural)
    _check_count(len(folds))
    if len(distinct) < 2:
        raise InputError(f"{name!r} has only {listed(distinct) or 'blanks'}, which does not split the bags")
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
        raise InputError(
            f"{name!r} has {listed(others, 3)} besides {listed(list(parts), 3)}; "
            "give every bag a fold, or every bag one of train, val and test"
        )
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
            remarks.warnings.append(f"{which} splits leave out {counted(len(left_out), 'bag')}: {listed(left_out, 5)}.")
    return splits


class _Key:
    """A column of ids by which splits may list the bags, such as the slides' or the patients'."""

    def __init__(self, search: Search, number: int, chosen: Rows) -> None:
        is_bag = number == search.roles.bag
        column = search.rows.column(number, str) if is_bag else search.rows.column(number)
        codes, values = column.coded()
        self.name, self.lookup = column.plain, IdLookup(values, fold_case=not is_bag)
        self.bags: list[list[int]] = [[] for _ in values]  # none for an id that the cohort leaves out
        for code, bag in np.unique(np.c_[codes, chosen.owner][(codes >= 0) & (chosen.owner >= 0)], axis=0).tolist():
            self.bags[code].append(bag)


class SplitFiles:
    """Reads splits of the `chosen` bags of a table."""

    def __init__(self, search: Search, chosen: Rows) -> None:
        self.search, self.ids, roles = search, chosen.ids, search.roles
        columns = dict.fromkeys([*search.named["merge_by"], roles.bag, roles.group, *roles.other_ids])
        self.keys = [_Key(search, column, chosen) for column in columns if column is not None]
        self.strangers: dict[str, None] = {}  # the ids that were listed and have no bag

    def read(self, path: Path) -> Array:
        """The splits in a file, or in a folder's files in natural order, as an array of shape (splits, bags)."""
        usual = {*names.ANY_ID, *names.PARTS, "id", *(key.name for key in self.keys)} - {""}
        expected = Expected(lambda cell: names.plain(cell) in usual or names.is_split_name(cell), mostly_numbers=False)
        encoding, found = self.search.options.encoding, []
        for file in _files(path) if path.is_dir() else [path]:
            with naming(file):
                columns = _columns(read_table(file, ReadOptions(encoding=encoding), expected)[1])
                if any(column.plain in names.PARTS and _has_parts(column) for column in columns):
                    # A word such as train was taken for a name, though it is the first of its column's values.
                    columns = _columns(read_table(file, ReadOptions(encoding=encoding, header=False), expected)[1])
                found.append(self._splits(columns))
            _check_count(sum(map(len, found)))
        if strangers := list(self.strangers):
            self.search.remarks.warnings.append(
                f"The splits list {counted(len(strangers), 'id')} without a bag: {listed(strangers, 5)}."
            )
        return np.concatenate(found)

    def _splits(self, columns: list[PerBag]) -> Array:
        headed = [column for column in columns if names.PARTS.get(column.plain)]
        if not headed:
            return self._from_values(columns)
        if len(headed) == len(columns) or any(None in map(is_positive, column.values) for column in headed):
            entries = [(text, column.name) for column in headed for text in column.texts()]
            texts = [text for text, _ in entries]
            key = max(self.keys, key=lambda key: (key.lookup.find(texts, strict=False) >= 0).sum())
            return self._decode(entries, key, "the header")
        ids, key = self._id_column([column for column in columns if column not in headed])
        if len(headed) == 1:
            return self._decode(_entries(ids, headed[0]), key, headed[0].name)
        flagged = [(text, c.name) for c in headed for text, flag in _entries(ids, c) if is_positive(flag)]
        return self._decode(flagged, key, "the header")

    def _from_values(self, columns: list[PerBag]) -> Array:
        table, found = columns[0].table, list(filter(holds_splits, columns))
        if not found and len(columns) == 2 and (not table.names or _has_parts(columns[1])):
            found = columns[1:]
        if not found:
            raise InputError(
                f"its columns ({listed(table.names or [], 6) or 'which have no names'}) give no splits; "
                "it needs columns train, val and test that list ids, or ids with a column named fold or split"
            )
        ids, key = self._id_column([column for column in columns if column not in found])
        parts = list(filter(_has_parts, found))
        folds = [column for column in found if column not in parts]
        if not parts or not folds:
            lists = [(_entries(ids, column), table.name(column.number)) for column in found]
        elif len(found) == 2 and len(set(ids)) < len(ids):  # a row for each bag in each split
            by_fold: dict[str, list[Entry]] = {}
            for (_, fold), entry in zip(_entries(ids, folds[0]), _entries(ids, parts[0]), strict=True):
                by_fold.setdefault(fold, []).append(entry)
            lists = [(by_fold[fold], parts[0].name) for fold in sorted(by_fold, key=natural)]
        else:
            raise InputError(
                f"column {folds[0]} gives folds and column {parts[0]} a split of its own; delete the one that is not "
                "meant"
            )
        _check_count(len(lists))
        return np.concatenate([self._decode(entries, key, name) for entries, name in lists])

    def _id_column(self, columns: list[PerBag]) -> tuple[list[str], _Key]:
        """The column that lists the bags: by the name that it has beside them, or else by its values."""
        own_names = {column.plain for column in self.search.columns} - {""}
        unknown: list[Column] = [column for column in columns if column.plain not in own_names]
        choices: list[tuple[list[Column], _Key]] = [
            ([column for column in columns if column.plain and column.plain == key.name], key) for key in self.keys
        ]
        choices.insert(1, ([column for column in unknown if column.plain in names.FILES], self.keys[0]))
        for candidates, key in [*choices, *((unknown, key) for key in self.keys)]:
            if column := by_matching(candidates, key.lookup, "name the right one as the bag column is named"):
                return column.texts(), key
        if not columns:
            raise InputError("no column lists the bags' ids")
        return columns[0].texts(), self.keys[0]

    def _decode(self, entries: list[Entry], key: _Key, name: str) -> Array:
        values = [""] * len(self.ids)
        for (text, value), position in zip(entries, key.lookup.find([text for text, _ in entries]), strict=True):
            if position < 0 and text.casefold() not in MISSING:
                self.strangers[text] = None
            if position < 0 or not value:
                continue
            for bag in key.bags[position]:
                if values[bag] and _part(values[bag]) != _part(value):
                    raise InputError(
                        f"bag {listed([self.ids[bag]])} is in both {listed([values[bag]])} and {listed([value])}; "
                        "a bag cannot be in two parts of one split"
                    )
                values[bag] = value
        if not any(values):
            raise InputError(
                f"none of its ids ({listed([text for text, _ in entries if text], 2)}) "
                f"is among the bags' ids ({listed(self.ids, 2)})"
            )
        given = {value for text, value in entries if text.casefold() not in MISSING}
        return from_values(values, list(given), name, self.search.remarks)


def _columns(table: Table) -> list[PerBag]:
    """The columns that are not empty, with each row as a bag."""
    rows = Rows(table, np.arange(len(table.cells)), [""] * len(table.cells))
    return [column for column in map(rows.column, range(table.width)) if not column.is_empty] or [rows.column(0)]


def _entries(ids: list[str], column: PerBag) -> list[Entry]:
    return list(zip(ids, column.agreed(""), strict=True))


def _has_parts(column: Column) -> bool:
    return any(names.PARTS.get(names.plain(text)) for text in column.sample[:100])


def _part(value: str) -> int | str:
    return names.PARTS.get(names.plain(value), value)


def _files(folder: Path) -> list[Path]:
    """CLAM writes each split three times: as lists, as flags (`_bool`) and as counts (`_descriptor`)."""
    with naming(folder):
        files = [file for file in folder.iterdir() if file.is_file() and file.suffix.lower() in _TABLES]
        files = [file for file in files if not file.name.startswith((".", "~$"))]  # hidden, or Excel's lock
        copies = {file.stem.casefold() + "_bool" for file in files}
        files = [f for f in files if f.stem.casefold() not in copies and not f.stem.casefold().endswith("_descriptor")]
        # A folder of results has other tables beside its splits.
        files = [file for file in files if "split" in file.stem.casefold()] or files
        if not files:
            raise InputError(f"the folder has no file of splits ({', '.join(_TABLES)})")
    return sorted(files, key=lambda file: natural(file.name))

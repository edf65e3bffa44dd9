"""A table's columns: what their values show, row by row and bag by bag, and which column an option names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from milrun.core.bags import Array
from milrun.core.cells import MISSING, Label, as_label, as_number, as_value, tidy
from milrun.core.errors import InputError, quoted
from milrun.data.formats.table import RawTable
from milrun.data.inference import names
from milrun.data.options import Condition, option

_WHOLE = re.compile(r"([-+]?[0-9]+)[.,]0*")


def plain_id(text: str) -> str:
    """An id without what saving it may add: other spaces or accents, or the decimals of a whole number.

    >>> plain_id("12.0"), plain_id("007"), plain_id("1.10")
    ('12', '007', '1.10')
    """
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else tidy(text)


def look_alikes(texts: list[str], key: Callable[[str], str]) -> list[tuple[str, str]]:
    """Each text that has the `key` of an earlier one, after the first such one.

    >>> look_alikes(["a", "b", "A"], str.lower)
    [('a', 'A')]
    """
    first: dict[str, str] = {}
    return [(other, text) for text in texts if (other := first.setdefault(key(text), text)) != text]


def _id_key(text: str) -> str | None:
    key = plain_id(text).casefold()
    return None if key in MISSING else key


@dataclass
class Remarks:
    """What the user is to be told of how a file was read. These become the `Dataset`'s fields of the same names."""

    reading: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    flow: dict[str, int] = field(default_factory=dict)
    skipped_targets: tuple[str, ...] = ()

    def add_to(self, fact: str, *texts: str) -> None:
        """Extend a fact of `reading` that is a list with commas."""
        self.reading[fact] = ", ".join(filter(None, [self.reading.get(fact), *texts]))


class Column:
    """One column of a table. Nothing is computed until it is asked for, and nothing is kept for each row."""

    def __init__(self, table: RawTable, number: int) -> None:
        self.table, self.number = table, number
        self.name = table.names[number] if table.names else ""
        self.plain, self.words = names.plain(self.name), set(names.words(self.name))

    def __str__(self) -> str:
        return quoted([self.name]) if self.name else str(self.number + 1)

    def texts(self) -> list[str]:
        """Each row's cell."""
        return list(self.table.text(self.number).to_pylist())

    @cached_property
    def _distinct(self) -> tuple[int, list[str]]:
        values = pc.unique(self.table.text(self.number))
        return len(values), values[:1000].to_pylist()

    @property
    def count(self) -> int:
        """The number of distinct texts."""
        return self._distinct[0]

    @property
    def sample(self) -> list[str]:
        """The first thousand distinct texts."""
        return self._distinct[1]

    @cached_property
    def as_labels(self) -> set[Label]:
        """The first hundred distinct texts as labels in their normal form, without blanks."""
        return {label for label in map(as_label, self.sample[:100]) if label is not None}

    @cached_property
    def is_id_like(self) -> bool:
        """Whether it holds words or whole numbers."""
        return all((as_number(text) or 0.0).is_integer() for text in self.sample)

    @property
    def is_label_like(self) -> bool:
        """Whether it has two values, or one and blanks. One value alone could be a constant feature."""
        return 1 <= len(self.as_labels) <= 2 <= self.count and self.is_id_like

    @property
    def is_empty(self) -> bool:
        """Whether every cell is blank."""
        return self.sample == [""]

    @property
    def repeats(self) -> bool:
        """Whether any value comes twice."""
        return self.count < len(self.table.cells)

    @property
    def is_sorted(self) -> bool:
        """Whether equal values are in adjacent rows."""
        return bool((np.diff(self.table.distinct(self.number)[0]) >= 0).all())

    @property
    def numbers_rows(self) -> bool:
        """Whether it holds each row's number, from 0 or 1, in any order."""
        if self.count < 3 or self.repeats:
            return False
        values = set(self.texts())
        return any(values == set(map(str, range(first, first + self.count))) for first in (0, 1))

    @property
    def is_saved_index(self) -> bool:
        """Whether it is named as pandas and R name the index that they save with a table."""
        if self.name:
            return re.fullmatch(r"Unnamed: [\d.]+|\.\.\.1", self.name) is not None
        return self.table.names is not None and not any(self.table.names[: self.number])

    @property
    def has_id_name(self) -> bool:
        """Whether it is named as an id. A plural may be a count."""
        is_usual = (self.plain in names.ANY_ID or self.plain in names.SITES) and not self.plain.endswith("s")
        return is_usual or bool(self.words & names.ID_WORDS)

    @property
    def is_site(self) -> bool:
        """Whether it is named as hospitals, batches or the like."""
        return names.is_site_name(self.name)

    def is_constant_within(self, other: "Column") -> bool:
        """Whether the rows that share a value of `other` agree, apart from blanks."""
        return BagRows(self.table, *self.table.distinct(other.number)).column(self.number).is_constant


@dataclass(frozen=True)
class BagRows:
    """A table whose rows are assigned to bags. `owner` has each row's position in `ids`, or -1 if it is left out."""

    table: RawTable
    owner: Array
    ids: list[str]

    def column(self, number: int, key: Callable[[str], Hashable] = _id_key) -> "BagColumn":
        """A column as one value for each bag. Cells are equal if their `key` is, and blank if it is None."""
        return BagColumn(self, number, key)

    def first_rows(self, mask: Array) -> Array:
        """Each bag's first row in the mask; the number of rows where it has none."""
        rows = np.flatnonzero(mask & (self.owner >= 0))
        first = np.full(len(self.ids), len(mask))
        np.minimum.at(first, self.owner[rows], rows)
        return first

    def count(self, mask: Array) -> Array:
        """How many of each bag's rows are in the mask."""
        return np.bincount(self.owner[mask & (self.owner >= 0)], minlength=len(self.ids))

    def subset(self, kept: Array) -> "BagRows":
        """Without the rows that are not in the mask, and without the bags that then have none."""
        stays = self.count(kept) > 0
        owner = np.where(kept & (self.owner >= 0), (np.cumsum(stays) - 1)[self.owner], -1)
        return BagRows(self.table, owner, [self.ids[bag] for bag in np.flatnonzero(stays)])

    def first_codes(self, codes: Array) -> tuple[Array, Array]:
        """Each bag's first code that is not -1; and for each bag that has a second code, the row where it does."""
        first = np.append(codes, -1)[self.first_rows(codes >= 0)]
        conflicts = self.first_rows((codes >= 0) & (codes != first[self.owner]))
        return first, np.sort(conflicts[conflicts < len(codes)])


class BagColumn(Column):
    """A column as one value for each bag. Blanks are passed over. By default `P1` equals `p1`, and `12` `12.0`."""

    def __init__(self, rows: BagRows, number: int, key: Callable[[str], Hashable]) -> None:
        super().__init__(rows.table, number)
        self.rows, self.key = rows, key

    def factorize(self) -> tuple[Array, list[str]]:
        """Each row's position among the bags' distinct values, or -1; and those values as they are first spelled."""
        codes, texts = self.table.distinct(self.number)
        positions: dict[Hashable, int] = {None: -1}
        values: list[str] = []
        recoded = np.full(len(texts), -1)
        for code in np.unique(codes[self.rows.owner >= 0]).tolist():
            recoded[code] = position = positions.setdefault(self.key(texts[code]), len(values))
            if position == len(values):
                values.append(texts[code])
        return np.where(self.rows.owner >= 0, recoded[codes], -1), values

    @cached_property
    def _summary(self) -> tuple[list[str], Array, Array]:
        codes, values = self.factorize()
        return list(map(plain_id, values)), *self.rows.first_codes(codes)

    @property
    def values(self) -> list[str]:
        """The distinct values."""
        return self._summary[0]

    @property
    def codes(self) -> Array:
        """For each bag, the position in `values` of its first value; -1 where it has none."""
        return self._summary[1]

    @property
    def conflicts(self) -> Array:
        """For each bag that has a second value, the row where it first does."""
        return self._summary[2]

    @cached_property
    def mostly_varies(self) -> bool:
        """Whether the column describes instances, and not bags with a slip here and there."""
        bags = len(self.rows.ids)
        # Counting first spares a look at each value of a column that has one for every row.
        return self.count > 3 * bags + len(MISSING) or 2 * len(self.conflicts) >= bags

    @property
    def is_constant(self) -> bool:
        """Whether no bag has two values."""
        return not self.mostly_varies and not len(self.conflicts)

    @property
    def forms_groups(self) -> bool:
        """Whether the column puts the bags into two or more groups, not all of one bag."""
        return self.is_constant and bool(1 < len(self.values) < (self.codes >= 0).sum())

    def bag_values(self, remedy: str) -> list[str]:
        """Each bag's value, which is empty where it has none. A bag with two is refused, with the `remedy`."""
        self.refuse_conflicts(self.conflicts, remedy)
        return [self.values[code] if code >= 0 else "" for code in self.codes]

    def refuse_conflicts(self, conflicts: Array, remedy: str) -> None:
        """Refuse the bags, if there are any, that have a second value in these rows."""
        if len(conflicts):
            # The GDC gives a patient a row for each diagnosis and treatment.
            choice = f". Of a label table's rows, {option('where')} chooses some" * self.table.has_labels_only
            raise InputError(f"{self.describe_conflicts(conflicts)}; {remedy}{choice}")

    def describe_cell(self, text: str) -> str:
        """The start of a message on the first cell of a chosen bag that has this text."""
        has_it = np.asarray(pc.equal(self.table.text(self.number), text)) & (self.rows.owner >= 0)
        return f"{self.table.place(int(has_it.argmax()), self.number)} is {quoted([text])}"

    def describe_conflicts(self, conflicts: Array) -> str:
        """A message that shows where the first of some bags has a second value, and names the rest."""
        bag, *others = self.rows.owner[conflicts]
        rows = self.rows.first_rows(self.factorize()[0] >= 0)[bag], conflicts[0]
        texts = self.table.text(self.number)
        cells = [f"{quoted([texts[row].as_py()])} in row {self.table.cells.index[row]}" for row in rows]
        message = f"bag {quoted([self.rows.ids[bag]])} has two values in column {self}: {', and '.join(cells)}"
        if others:
            message += f" (so have {quoted([self.rows.ids[bag] for bag in others], 10)})"
        return message


def columns_of(table: RawTable) -> list[Column]:
    """All of a table's columns."""
    return [Column(table, number) for number in range(table.width)]


def passing(condition: Condition, texts: list[str]) -> tuple[Array, list[str]]:
    """Which of a column's distinct texts, and then a blank, pass a condition; and its values that none of them is."""
    values = [*map(as_value, texts), None]
    is_one_value = tidy(condition.values).casefold() in [tidy(text).casefold() for text in texts]
    wanted = {as_value(text): text.strip() for text in condition.values.split(",", 0 if is_one_value else -1)}
    passes = np.array([value in wanted for value in values]) == (condition.operator == "=")
    return passes, [text for value, text in wanted.items() if value not in values]


def check_names(table: RawTable, features: list[int], kept: Collection[int] = ()) -> None:
    """Refuse feature columns that cannot be told apart by name. One that is `kept` needs no name."""
    assert table.names
    counts = Counter(table.names[column] for column in features)
    remedy = f"or leave it out by number with {option('ignore')}"
    for column in features:
        if not table.names[column] and column not in kept:
            raise InputError(f"column {column + 1} has values but no name; name it, {remedy}")
        if counts[table.names[column]] > 1:
            raise InputError(f"column {column + 1} shares its name, {table.name(column)!r}; rename it, {remedy}")


def columns_named(table: RawTable, name: str) -> list[int]:
    """The columns with exactly this name or, failing that, with this name in another case."""
    exact = [column for column, other in enumerate(table.names or []) if other == name]
    folded = name.strip().casefold()
    return exact or [column for column, other in enumerate(table.names or []) if other.casefold() == folded]


def columns_meant(table: RawTable, name: str, number_first: bool = False) -> list[int]:
    """The columns with this name, or the one with this number from 1."""
    numbered = [int(name) - 1] if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= table.width else []
    return numbered if number_first and numbered else columns_named(table, name) or numbered


def columns_given(table: RawTable, name: str, field: str) -> list[int]:
    """The columns that `name`, a value of the option `field`, stands for. Refuses a name that stands for none."""
    # Columns that are named by numbers are features, so a bag or label column given as a number is a position.
    if columns := columns_meant(table, name, number_first=field not in ("ignore", "keep")):
        return columns
    known = f"the columns are {quoted(table.names, 12)}" if table.names else "the columns have no names"
    raise InputError(f"{option(field)} is {name!r}, but {known}, and are numbered from 1 to {table.width}")


def columns_matching(table: RawTable, text: str) -> list[int]:
    """The columns that a name, a number, a shell pattern or a list with commas stands for."""
    if columns := columns_meant(table, text, number_first=True):
        return columns
    if "," in text:
        parts = [columns_matching(table, part.strip()) for part in text.split(",")]
        return [column for part in parts for column in part] if all(parts) else []
    return [column for column, name in enumerate(table.names or []) if name and is_match(name, text)]


def is_match(name: str, pattern: str) -> bool:
    """Whether a name fits a shell pattern, in any case."""
    return fnmatchcase(name.casefold(), pattern.casefold())


def column_given(table: RawTable, name: str, field: str) -> int:
    """The one column that `name`, a value of the option `field`, stands for."""
    return sole_candidate(table, columns_given(table, name, field), field)


def sole_candidate(table: RawTable, columns: list[int], field: str) -> int:
    """The one candidate for the option `field`. Refuses several."""
    if len(columns) > 1:
        choices = " and ".join(f"{column + 1} ({table.name(column)!r})" for column in columns[:4])
        role = field.replace("_", " ")
        raise InputError(f"columns {choices} could each be the {role}; choose one by its number with {option(field)}")
    return columns[0]

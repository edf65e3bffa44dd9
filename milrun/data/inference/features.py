"""Turns a table's feature columns into a matrix of numbers. A text column with a few values is one-hot encoded."""

import re
import unicodedata
from collections.abc import Collection
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milrun.core.bags import LARGEST_VALUE, Array
from milrun.core.cells import MISSING, NUMBER, as_number, natural
from milrun.core.errors import InputError, counted, quoted
from milrun.core.findings import Finding, is_kept
from milrun.data.formats.source import check_shape
from milrun.data.formats.table import RawTable
from milrun.data.inference.columns import BagRows, Column, Remarks, look_alikes, plain_id
from milrun.data.options import option

MAX_CATEGORIES = 50
VALUE_LIMIT = f"values must be finite and within ±{LARGEST_VALUE:g}"

Categories = dict[int, list[str]]  # by the column's position among the feature columns

_FEW = 10  # so many values may be categories even if each is in one bag, or starts with a number
_STARTS_AS_NUMBER = re.compile(r"[^\w\s]{0,2}\s*\d")
_QUANTITY = re.compile(r"\d[.,:/]\d|\d-\d+-\d|[%$€£]|^\[.*\]$")  # or a date, or a list of numbers
_NUMBER_WORDS = ("true", "false", "inf", "infinity")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_MANY_CELLS = 10_000_000  # past which single precision is kept
_SAMPLED_CELLS = 50_000


def decimal_mark(table: RawTable, columns: list[int]) -> str:
    """The mark that most of the first rows' numbers use. Refuses to guess whether 1,234 is above a thousand."""
    sample = table.cells.iloc[: _SAMPLED_CELLS // len(columns) + 1][columns].select_dtypes(exclude=["number", "bool"])
    texts = [cell.strip() for cell in sample.to_numpy().ravel() if isinstance(cell, str) and as_number(cell)]
    marked = {mark: [text for text in texts if mark in text] for mark in ".,"}
    mark = max(marked, key=lambda mark: len(marked[mark]))
    if marked[mark] and mark != table.usual_decimal and all(map(_MAYBE_THOUSANDS.fullmatch, marked[mark])):
        raise InputError(
            f"the {mark!r} in {marked[mark][0]!r} may mark decimals or thousands; if decimals, give {mark!r} as "
            f"{option('decimal')}, and if thousands, save the numbers without it"
        )
    return mark


def number_matrix(table: RawTable, columns: list[int], decimal: str, order: Array) -> Array:
    """The values of columns that hold only numbers and missing values, with the rows in `order`."""
    cells = FeatureCells(table, columns, decimal, order)
    cells.refuse_unusable()
    return cells.matrix


class FeatureCells:
    """Some `columns` of a table as a `matrix`, with its rows in `order` and NaN for whatever is not a number."""

    def __init__(self, table: RawTable, columns: list[int], decimal: str, order: Array) -> None:
        self.table, self.columns, self.decimal, self.order = table, columns, decimal, order
        cells = table.cells[columns]
        if all(dtype.kind in "biuf" for dtype in cells.dtypes):
            dtype = np.float32 if (cells.dtypes == np.float32).all() and cells.size > _MANY_CELLS else np.float64
            self.matrix: Array = cells.to_numpy(dtype=dtype, na_value=np.nan)[order]
        else:
            self.matrix = np.empty(cells.shape)
            for position, column in enumerate(columns):
                self.matrix[:, position] = numbers(table, column, decimal)[order]

    def drop(self, mask: Array) -> None:
        """Leave out some of the columns."""
        if mask.any():
            self.columns, self.matrix = list(compress(self.columns, ~mask)), self.matrix[:, ~mask]

    def _is_text(self, position: int) -> Array:
        """Which of a column's cells are neither numbers nor missing."""
        is_text = np.isnan(self.matrix[:, position])
        cells = pc.utf8_lower(self.table.text(self.columns[position]).take(self.order[is_text]))
        is_text[is_text] = ~np.asarray(pc.is_in(cells, pa.array(list(MISSING), pa.large_string())))
        return np.asarray(is_text)

    def text_positions(self) -> list[int]:
        """The positions of the columns that have such a cell."""
        with_nan = np.flatnonzero(np.isnan(self.matrix).any(axis=0)).tolist()
        as_text = [at for at in with_nan if self.table.cells[self.columns[at]].dtype.kind not in "biuf"]
        return [at for at in as_text if self._is_text(at).any()]

    def with_texts_coded(self, owner: Array) -> tuple[Array, list[int]]:
        """The matrix with a code for each value of a text column, and the positions of those columns."""
        positions, rows = self.text_positions(), BagRows(self.table, owner, [""] * (owner.max() + 1))
        matrix = self.matrix.copy() if positions else self.matrix
        for at in positions:
            codes, _ = rows.column(self.columns[at]).factorize()
            matrix[:, at] = np.where(codes >= 0, codes, np.nan)[self.order]
        return matrix, positions

    def infer_categories(self, owner: Array, remarks: Remarks) -> Categories:
        """The categories of a training file's text columns. `owner` has the bag of each of the table's rows."""
        columns = {at: Column(self.table, self.columns[at]) for at in self.text_positions()}
        return {at: levels for at, column in columns.items() if (levels := _infer_levels(column, owner, remarks))}

    def encode(self, categories: Categories, owner: Array, remarks: Remarks, kept: Collection[str] = ()) -> Array:
        """The instances, with one feature for each category. Refuses any other text."""
        for at, levels in categories.items():
            column = Column(self.table, self.columns[at])
            self.matrix[:, at] = _category_codes(column, levels, remarks, kept)[self.order]
        self.refuse_unusable()
        check_shape(len(self.matrix), len(source_columns(len(self.columns), categories)))
        self._report_missing(owner, remarks)
        return _one_hot(self.matrix, categories)

    def refuse_unusable(self) -> None:
        """Refuse text, and numbers that are infinite or huge."""
        if -LARGEST_VALUE <= self.matrix.min() <= self.matrix.max() <= LARGEST_VALUE:
            return
        unusable = np.empty(self.matrix.shape, dtype=bool)
        unusable[self.order] = (self.matrix > LARGEST_VALUE) | (self.matrix < -LARGEST_VALUE)
        for position in self.text_positions():
            unusable[self.order, position] |= self._is_text(position)
        if unusable.any():
            row, position = divmod(int(unusable.argmax()), len(self.columns))
            others = f" ({unusable.sum():,} cells are unusable in all)" if unusable.sum() > 1 else ""
            raise InputError(_describe_unusable(self.table, row, self.columns[position], self.decimal) + others)

    def _report_missing(self, owner: Array, remarks: Remarks) -> None:
        is_missing = np.isnan(self.matrix)
        if not is_missing.any():
            return
        has_values = np.bincount(owner[self.order], ~is_missing.all(axis=1)) > 0
        if not has_values.all():  # more likely a note than a bag
            place = self.table.place(int((owner == has_values.argmin()).argmax()), self.columns[0])
            raise InputError(
                f"{place} has a missing value, as has every feature of its bag; fill them in, or delete the bag's rows"
            )
        names = np.array(list(map(self.table.name, self.columns)))
        count, where = counted(int(is_missing.sum()), "missing value"), names[is_missing.any(axis=0)].tolist()
        remarks.notices.append(
            f"{count} in {quoted(where, 5)} will be imputed, each as its feature's mean in the training bags."
        )
        if empty := names[is_missing.all(axis=0)].tolist():
            remarks.warnings.append(f"No row has a value for {quoted(empty, 5)}.")


def numbers(table: RawTable, column: int, decimal: str) -> Array:
    """A column's values, in which NaN stands for whatever is not a number."""
    if table.cells[column].dtype.kind in "biuf":
        return np.asarray(table.cells[column].to_numpy(dtype=np.float64, na_value=np.nan))
    text = table.text(column)
    if decimal == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    try:
        values = pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        text = pc.replace_substring(pc.utf8_lower(text), "−", "-")
        for word, digit in (("^true$", "1"), ("^false$", "0")):
            text = pc.replace_substring_regex(text, word, digit)
        values = pc.cast(pc.if_else(pc.match_substring_regex(text, f"^{NUMBER}$"), text, "nan"), pa.float64())
    return np.asarray(values.to_numpy())


def _describe_unusable(table: RawTable, row: int, column: int, decimal: str) -> str:
    cell = table.text(column)[row].as_py()
    place, shown = table.place(row, column), quoted([cell])
    remedy = f"leave the column out with {option('ignore')}"
    if cell.lower().lstrip("+-") in ("inf", "infinity") or abs(as_number(cell) or 0) > LARGEST_VALUE:
        return f"{place} is {shown}; {VALUE_LIMIT}"
    if as_number(cell) is not None:
        return f"{place} is {shown}, but the decimal mark is {decimal!r}; correct it, or set {option('decimal')}"
    return f"{place} is {shown}, which is not a plain number; correct it, or {remedy}"


def _infer_levels(column: Column, owner: Array, remarks: Remarks) -> list[str] | None:
    """The column's values in natural order; None if it holds numbers, perhaps with units or stray words."""
    codes, texts = column.table.distinct(column.number)
    filled = np.array([text.lower() not in MISSING for text in texts])
    is_number = np.array([as_number(text) is not None or text.lower().lstrip("+-") in _NUMBER_WORDS for text in texts])
    words = list(compress(texts, filled & ~is_number))
    if len(words) <= is_number.sum() or is_number[codes].sum() >= 0.8 * filled[codes].sum():
        return None
    amounts = [word for word in words if _STARTS_AS_NUMBER.match(word)]
    if 2 * len(amounts) > len(words) and (len(amounts) > _FEW or any(map(_QUANTITY.search, amounts))):
        return None
    distinct = {plain_id(text) for text in compress(texts, filled)}
    levels = sorted(distinct, key=lambda level: (natural(level), level))
    bags_per_text = np.bincount(np.unique(owner.astype(np.int64) * len(texts) + codes) % len(texts))[filled]
    if len(levels) > MAX_CATEGORIES or (len(levels) > _FEW and np.median(bags_per_text) == 1):
        raise InputError(
            f"column {column} holds free text or ids: {len(levels):,} values, such as "
            f"{quoted(words[:2])}. The limit is {MAX_CATEGORIES} categories, or {_FEW} if most are in one bag only; "
            f"merge them into fewer, or leave the column out with {option('ignore')}"
        )
    remarks.notices.append(
        f"Column {column} holds text, and is encoded as one feature of 0 and 1 for each category: "
        f"{quoted(levels, 5)}. A model knows only those of its training bags."
    )
    # Case may count, as in Aa and aa, so this is only a warning.
    pairs = look_alikes(levels, lambda level: re.sub(r"[\s._]", "", unicodedata.normalize("NFKC", level).casefold()))
    if pairs:
        remarks.warnings.append(
            f"Column {column} has {quoted(list(pairs[0]))} as two categories; if they are one, spell them alike."
        )
    return levels


def _category_codes(column: Column, levels: list[str], remarks: Remarks, kept: Collection[str]) -> Array:
    """Each row's position in `levels`; -1 for another value, and NaN for none."""
    codes, texts = column.table.distinct(column.number)
    positions = {level: position for position, level in enumerate(levels)}
    by_text = [positions.get(plain_id(text), np.nan if text.lower() in MISSING else -1) for text in texts]
    rows = np.array(by_text, dtype=np.float64)[codes]
    name = column.name or str(column.number + 1)
    if (rows < 0).sum() > (rows >= 0).sum() and not is_kept(name, kept):
        new = quoted([text for text, position in zip(texts, by_text, strict=True) if position < 0])
        Finding.UNLIKE_COLUMN.act(f"column {column} mostly has {new}, where training had {quoted(levels)}", name)
    if unseen := int((rows < 0).sum()):
        remarks.notices.append(
            f"Column {column} has a category unseen in training, and so none, in {counted(unseen, 'row')}."
        )
    return np.asarray(rows)


def _one_hot(matrix: Array, categories: Categories) -> Array:
    """The matrix with each text column's codes replaced by one column for each category."""
    if not categories:
        return matrix
    origins = source_columns(matrix.shape[1], categories)
    matrix = matrix.take(origins, axis=1)
    for position, levels in categories.items():
        start = np.searchsorted(origins, position)
        block = matrix[:, start : start + len(levels)]
        block[:] = np.where(np.isnan(block), np.nan, block == np.arange(len(levels)))
    return matrix


def encoded_names(names: list[str] | None, categories: Categories) -> list[str] | None:
    """The names of the features, with one for each category.

    >>> encoded_names(["stain", "area"], {0: ["HE", "PAS"]})
    ['stain=HE', 'stain=PAS', 'area']
    """
    if names is None:
        return None
    return [f"{name}={level}" if level else name for at, name in enumerate(names) for level in categories.get(at, [""])]


def indicators(width: int, categories: Categories) -> tuple[int, ...]:
    """Which of the features that are made of `width` columns mark a category."""
    return tuple(np.flatnonzero(np.isin(source_columns(width, categories), list(categories))).tolist())


def source_columns(width: int, categories: Categories) -> Array:
    """For each feature, which of the `width` columns it is made of."""
    return np.repeat(np.arange(width), [len(categories.get(position, [""])) for position in range(width)])

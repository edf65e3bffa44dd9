"""What numbers do a table's feature columns hold? Text with a few values becomes features of 0 and 1."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milrun.core.bags import LARGEST_VALUE, Array
from milrun.core.cells import MISSING, NUMBER, as_number, natural
from milrun.core.errors import InputError
from milrun.core.findings import Finding, is_kept
from milrun.data.formats.source import check_shape
from milrun.data.formats.table import Table, counted, listed
from milrun.data.inference.columns import Column, Remarks, Rows, plain_id
from milrun.data.options import option

MAX_CATEGORIES = 50

Categories = dict[int, list[str]]  # by the column's position among the feature columns

_FEW = 10  # so many values may be categories even if each is in one bag, or starts with a number
_STARTS_AS_NUMBER = re.compile(r"[^\w\s]{0,2}\s*\d")
_QUANTITY = re.compile(r"\d[.,:/]\d|\d-\d+-\d|[%$€£]|^\[.*\]$")  # or a date, or a list of numbers
_NUMBER_WORDS = ("true", "false", "inf", "infinity")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SAMPLED_CELLS = 50_000


def decimal_mark(table: Table, columns: list[int]) -> str:
    """The mark that most of the first rows' numbers use. Refuses to guess whether 1,234 is above a thousand."""
    sample = table.cells.iloc[: _SAMPLED_CELLS // len(columns) + 1][columns].select_dtypes(exclude=["number", "bool"])
    found = [cell.strip() for cell in sample.to_numpy().ravel() if isinstance(cell, str) and as_number(cell)]
    marked = {mark: [number for number in found if mark in number] for mark in ".,"}
    mark = max(marked, key=lambda mark: len(marked[mark]))
    if marked[mark] and mark != table.usual_decimal and all(map(_MAYBE_THOUSANDS.fullmatch, marked[mark])):
        raise InputError(
            f"the {mark!r} in {marked[mark][0]!r} may mark decimals or thousands; if decimals, give {mark!r} as "
            f"{option('decimal')}, and if thousands, save the numbers without it"
        )
    return mark


def with_texts_numbered(table: Table, columns: list[int], matrix: Array, owner: Array) -> tuple[Array, list[int]]:
    """The columns' numbers, bag by bag, with a number for each value of a text column; and where those columns are."""
    order, holed = np.argsort(owner, kind="stable"), np.flatnonzero(np.isnan(matrix).any(axis=0)).tolist()
    texts = [at for at in holed if _unread(table, columns[at], matrix[:, at], order).any()]
    numbered = matrix.copy() if texts else matrix
    for at in texts:
        codes, _ = Rows(table, owner, [""] * (owner.max() + 1)).column(columns[at]).coded()
        numbered[:, at] = np.where(codes >= 0, codes, np.nan)[order]
    return numbered, texts


def read_features(
    table: Table,
    columns: list[int],
    matrix: Array,
    decimal: str,
    owner: Array,
    trained: Categories | None,
    remarks: Remarks,
    kept: list[str],
) -> tuple[Array, Categories]:
    """The instances, from the columns' numbers, and the text columns' categories. A new file has the `trained` ones."""
    order = np.argsort(owner, kind="stable")
    categories: Categories = {}
    if trained is not None:
        categories = {position: levels for position, levels in trained.items() if position < len(columns)}
    else:
        for position in np.flatnonzero(np.isnan(matrix).any(axis=0)).tolist():
            has_text = _unread(table, columns[position], matrix[:, position], order).any()
            if has_text and (levels := _find_categories(Column(table, columns[position]), owner, remarks)):
                categories[position] = levels
    for position, levels in categories.items():
        matrix[:, position] = _category_codes(Column(table, columns[position]), levels, remarks, kept)[order]
    _refuse_unusable(table, columns, matrix, decimal, order)
    check_shape(len(matrix), len(columns) + sum(len(levels) - 1 for levels in categories.values()))
    _tell_of_gaps(table, columns, np.isnan(matrix), owner, remarks)
    return _encoded(matrix, categories), categories


def number_matrix(table: Table, columns: list[int], decimal: str, order: Array) -> Array:
    """The values of columns that hold only numbers and missing values, with the rows in `order`."""
    matrix = as_numbers(table, columns, decimal, order)
    _refuse_unusable(table, columns, matrix, decimal, order)
    return matrix


def as_numbers(table: Table, columns: list[int], decimal: str, order: Array) -> Array:
    """The columns' values with the rows in `order`, in which NaN stands for whatever is not a number."""
    cells = table.cells[columns]
    if all(dtype.kind in "biuf" for dtype in cells.dtypes):
        return np.asarray(cells.to_numpy(dtype=np.float64, na_value=np.nan)[order])
    matrix = np.empty(cells.shape)
    for position, column in enumerate(columns):
        matrix[:, position] = numbers(table, column, decimal)[order]
    return matrix


def _unread(table: Table, column: int, values: Array, order: Array) -> Array:
    """Which of a column's `values` are NaN though their cells do not say that they are missing."""
    unread = np.isnan(values)
    if table.cells[column].dtype.kind in "biuf":
        return np.zeros_like(unread)
    cells = pc.utf8_lower(table.text(column).take(order[unread]))
    unread[unread] = ~np.asarray(pc.is_in(cells, pa.array(list(MISSING), pa.large_string())))
    return np.asarray(unread)


def _refuse_unusable(table: Table, columns: list[int], matrix: Array, decimal: str, order: Array) -> None:
    if -LARGEST_VALUE <= matrix.min() <= matrix.max() <= LARGEST_VALUE:
        return
    bad = np.empty(matrix.shape, dtype=bool)
    bad[order] = (matrix > LARGEST_VALUE) | (matrix < -LARGEST_VALUE)
    for position in np.flatnonzero(np.isnan(matrix).any(axis=0)):
        bad[order, position] |= _unread(table, columns[position], matrix[:, position], order)
    if bad.any():
        row, first = divmod(int(bad.argmax()), len(columns))
        others = f" ({bad.sum():,} cells are unusable in all)" if bad.sum() > 1 else ""
        raise InputError(_complaint(table, row, columns[first], decimal) + others)


def _tell_of_gaps(table: Table, columns: list[int], gaps: Array, owner: Array, remarks: Remarks) -> None:
    if not gaps.any():
        return
    has_values = np.bincount(np.sort(owner), ~gaps.all(axis=1)) > 0
    if not has_values.all():  # more likely a note than a bag
        raise InputError(
            f"{table.place(int((owner == has_values.argmin()).argmax()), columns[0])} has a missing value, as has "
            "every feature of its bag; fill them in, or delete the bag's rows"
        )
    holed, empty = ([table.name(columns[at]) for at in np.flatnonzero(c)] for c in (gaps.any(axis=0), gaps.all(axis=0)))
    remarks.notices.append(
        f"{counted(int(gaps.sum()), 'missing value')} in {listed(holed, 5)} will be imputed, each as its feature's "
        "mean in the training bags."
    )
    if empty:
        remarks.warnings.append(f"No row has a value for {listed(empty, 5)}.")


def numbers(table: Table, column: int, decimal: str) -> Array:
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


def _complaint(table: Table, row: int, column: int, decimal: str) -> str:
    cell = table.text(column)[row].as_py()
    place, shown = table.place(row, column), listed([cell])
    remedy = f"leave the column out with {option('ignore')}"
    if cell.lower().lstrip("+-") in ("inf", "infinity") or abs(as_number(cell) or 0) > LARGEST_VALUE:
        return f"{place} is {shown}; values must be finite and within ±{LARGEST_VALUE:g}"
    if as_number(cell) is not None:
        return f"{place} is {shown}, but the decimal mark is {decimal!r}; correct it, or set {option('decimal')}"
    return f"{place} is {shown}, which is not a plain number; correct it, or {remedy}"


def _find_categories(column: Column, owner: Array, remarks: Remarks) -> list[str] | None:
    """The column's values in natural order; None if it holds numbers, perhaps with units or stray words."""
    codes, texts = column.table.distinct(column.number)
    filled = np.array([text.lower() not in MISSING for text in texts])
    is_number = np.array([as_number(text) is not None or text.lower().lstrip("+-") in _NUMBER_WORDS for text in texts])
    words = [text for text, is_word in zip(texts, filled & ~is_number, strict=True) if is_word]
    if len(words) <= is_number.sum() or is_number[codes].sum() >= 0.8 * filled[codes].sum():
        return None
    amounts = [word for word in words if _STARTS_AS_NUMBER.match(word)]
    if 2 * len(amounts) > len(words) and (len(amounts) > _FEW or any(map(_QUANTITY.search, amounts))):
        return None
    levels = {plain_id(text) for text, is_filled in zip(texts, filled, strict=True) if is_filled}
    bags_with = np.bincount(np.unique(owner.astype(np.int64) * len(texts) + codes) % len(texts))[filled]
    if len(levels) > MAX_CATEGORIES or (len(levels) > _FEW and np.median(bags_with) == 1):
        raise InputError(
            f"column {column} holds free text or ids: {len(levels):,} values, such as "
            f"{listed(words[:2])}. The limit is {MAX_CATEGORIES} categories, or {_FEW} if most are in one bag only; "
            f"merge them into fewer, or leave the column out with {option('ignore')}"
        )
    found = sorted(levels, key=lambda level: (natural(level), level))
    remarks.notices.append(
        f"Column {column} holds text, and is encoded as one feature of 0 and 1 for each category: "
        f"{listed(found, 5)}. A model knows only those of its training bags."
    )
    first_alike: dict[str, str] = {}
    for level in found:  # case may count, as in Aa and aa, so this is only a warning
        other = first_alike.setdefault(re.sub(r"[\s._]", "", unicodedata.normalize("NFKC", level).casefold()), level)
        if other != level:
            remarks.warnings.append(
                f"Column {column} has {listed([other, level])} as two categories; if they are one, spell them alike."
            )
            break
    return found


def _category_codes(column: Column, levels: list[str], remarks: Remarks, kept: list[str]) -> Array:
    """Each row's position in `levels`; -1 for another value, and NaN for none."""
    codes, texts = column.table.distinct(column.number)
    positions = {level: position for position, level in enumerate(levels)}
    found = [positions.get(plain_id(text), np.nan if text.lower() in MISSING else -1) for text in texts]
    rows = np.array(found, dtype=np.float64)[codes]
    name = column.name or str(column.number + 1)
    if (rows < 0).sum() > (rows >= 0).sum() and not is_kept(name, kept):
        new = [text for text, position in zip(texts, found, strict=True) if position < 0]
        Finding.UNLIKE_COLUMN.act(
            f"column {column} mostly has {listed(new)}, where training had {listed(levels)}", name
        )
    if unseen := int((rows < 0).sum()):
        remarks.notices.append(
            f"Column {column} has a category unseen in training, and so none, in {counted(unseen, 'row')}."
        )
    return np.asarray(rows)


def _encoded(matrix: Array, categories: Categories) -> Array:
    """The matrix with each text column's codes replaced by one column for each category."""
    if not categories:
        return matrix
    origins = sources(matrix.shape[1], categories)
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
    return tuple(np.flatnonzero(np.isin(sources(width, categories), list(categories))).tolist())


def sources(width: int, categories: Categories) -> Array:
    """For each feature, which of the `width` columns it is made of."""
    return np.repeat(np.arange(width), [len(categories.get(position, [""])) for position in range(width)])

"""Read CSV and its relatives: find the delimiter and the header, and split the rows into cells.

The reader of Excel shares `find_header`, and those of the other layouts of text share `split_rows`.
"""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from milrun.core.bags import Array
from milrun.core.cells import MISSING, as_number
from milrun.core.errors import InputError
from milrun.data.formats.source import Expected, NoRowsError, Source, check_shape
from milrun.data.formats.table import Declared, RawTable

Row = list[str]

SAMPLED_ROWS = 200  # the delimiter and the header are judged by these first rows

_SAMPLED_BYTES = 300_000
_BLOCK_BYTES = 1 << 24  # Arrow reads in blocks, and a row must fit in one
_DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_LONG_COUNT = 6  # no row of data counts 0, 1, 2, … for this long by chance
_ONLY_A_HEADER = "there is a header but no rows of data"


def read_delimited(source: Source) -> RawTable:
    """The cells as text, split at the delimiter that fits best."""
    text, lines = source.utf8, _first_lines(source.utf8)
    delimiter = max(_DELIMITERS, key=lambda delimiter: _delimiter_score(lines, delimiter, source.expected))
    if delimiter == " " and _is_aligned_by_spaces(lines):
        text = _single_spaced(text)
        lines = _first_lines(text)
    rows, lines_before = _parse_sample(lines, delimiter)
    header = find_header(rows, source)
    body = [row for row in rows[header.data_start :] if "".join(row).strip()]
    if not body:
        raise NoRowsError(_ONLY_A_HEADER)
    width = median_high(map(len, body))
    names = _fit_names_to_rows(header.names, body, width) if header.names else None
    offset = len("".join(lines[: lines_before[header.data_start]]).encode())
    cells = split_rows(text, len(names) if names else width, offset, delimiter)
    declared, notes = Declared(row_names=header.row_names), {"delimiter": _DELIMITERS[delimiter], **header.notes}
    return RawTable(cells, names, declared, usual_decimal="," if delimiter == ";" else ".", notes=notes)


def split_rows(
    text: bytes, width: int, offset: int = 0, delimiter: str = ",", row_numbers: Array | None = None
) -> pd.DataFrame:
    """The text cells from byte `offset` on, without blank rows. The index is `row_numbers`, or else those of `text`."""
    if row_numbers is None:
        row_numbers = np.arange(text.count(b"\n", 0, offset), text.count(b"\n") + 1) + 1
    check_shape(len(row_numbers), width)
    skipped: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_odd_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(delimiter, "").strip():
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    columns = [str(column) for column in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text).slice(offset)),
            # Arrow numbers the rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_odd_width
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError("the rows are missing, or one has an unclosed quote or is too long") from error
        raise InputError(
            f"row {row_numbers[ragged[0].number - 1]} has {ragged[0].actual_columns} cells where {width} were "
            f"expected; look for a missing or extra {_DELIMITERS[delimiter]}, an unclosed quote, or a note that is "
            "not data"
        ) from error
    row_numbers = np.delete(row_numbers, skipped)[: len(cells)]
    if len(cells) and "\n" in cells[-1][-1].as_py() and not text[-100:].rstrip().endswith(b'"'):
        raise InputError(f"row {row_numbers[-1]} has an unclosed quote")
    blank_rows = np.arange(len(cells))
    for column in cells.columns:
        if len(blank_rows):
            blank_rows = blank_rows[pc.equal(pc.utf8_trim_whitespace(column.take(blank_rows)), "").to_numpy()]
    if len(blank_rows):
        kept = np.delete(np.arange(len(cells)), blank_rows)
        cells, row_numbers = cells.take(kept), row_numbers[kept]
    return cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(row_numbers)


# Finding the delimiter


def _first_lines(text: bytes) -> list[str]:
    lines: list[str] = []
    stream = io.BytesIO(text)
    for line in islice(stream, SAMPLED_ROWS):
        if len(line) > _BLOCK_BYTES:
            raise InputError(f"row {len(lines) + 1} is longer than the limit of {_BLOCK_BYTES >> 20} MB")
        lines.append(line.decode())
        if stream.tell() > _SAMPLED_BYTES and len(lines) >= 20:
            break
    return lines


def _delimiter_score(lines: list[str], delimiter: str, expected: Expected) -> tuple[int, int]:
    """How many numbers the delimiter yields or, in a table of words, how many expected names; then a tie-breaker."""
    rows = [line[:2000].split(delimiter) for line in lines if delimiter in line[:2000]]
    if not expected.mostly_numbers:
        rows = [row for row in rows if not "".join(row).lstrip(' "').startswith("#")]  # a comment has any words
        return max((sum(map(expected.is_name, row)) for row in rows), default=0), len(rows)
    return sum(as_number(cell.strip().strip('"').rstrip(",")) is not None for row in rows for cell in row), bool(rows)


def _is_aligned_by_spaces(lines: list[str]) -> bool:
    """Whether runs of spaces align the columns. Otherwise two spaces have a blank cell between them."""
    rows = [row for row in _parse_sample(lines, " ")[0] if any(row)]
    widths = set(map(len, rows[len(rows) // 2 :]))
    if len(widths) > 1:
        return any("" in row for row in rows)
    has_full_row = any(all(row[1:]) and len(row) in widths for row in rows)
    is_indented = not any(row[0] for row in rows)
    return is_indented or not has_full_row


def _single_spaced(text: bytes) -> bytes:
    """The text with one space between cells, and none at the ends of a line. What is in quotes stays as it is."""
    parts = (b"\n" + text + b"\n").split(b'"')
    parts[::2] = [re.sub(rb"[ \t]+", b" ", part).replace(b"\n ", b"\n").replace(b" \n", b"\n") for part in parts[::2]]
    return b'"'.join(parts)[1:-1]


def _parse_sample(lines: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The rows, and the number of lines before each. A row with a quoted line break takes several lines."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows, lines_before = [], [0]
    try:
        for row in reader:
            check_shape(1, len(row))
            rows.append(row)
            lines_before.append(reader.line_num)
    except csv.Error as error:
        raise InputError(f"row {len(rows) + 1} has an overlong cell or an unclosed quote") from error
    return rows, lines_before


# Finding the header


class Header(NamedTuple):
    """What stands above a table's data. The fields but the first go into the `RawTable`."""

    data_start: int  # the position of the first row of data
    names: Row | None
    notes: dict[str, str]
    row_names: tuple[int, ...] = ()


def find_header(rows: list[Row], source: Source) -> Header:
    """Find where the data starts among a file's first rows, below any titles, and the column names if it has them."""
    filled = {position: [cell.strip() for cell in row] for position, row in enumerate(rows) if "".join(row).strip()}
    if not filled:
        raise NoRowsError("there are no rows of data")
    if source.expected.mostly_numbers:
        return _header_above_numbers(filled, source)

    # In a table of words, only the expected names set a header apart from titles and data.
    usual_width = median_high(map(_count_filled, filled.values()))
    name_counts = {position: sum(map(source.expected.is_name, row)) for position, row in filled.items()}
    first = next((position for position, row in filled.items() if not row[0].startswith("#")), None)
    if first is not None and name_counts[first]:  # cBioPortal's comments describe the columns in much the same words
        filled = {position: row for position, row in filled.items() if position >= first}
    top = max(filled, key=lambda position: (name_counts[position], _count_filled(filled[position]) >= usual_width))
    if source.options.header is False or not name_counts[top]:
        return Header(top, None, {})
    return Header(top + 1, filled[top], {})


def _header_above_numbers(rows: dict[int, Row], source: Source) -> Header:
    """`find_header` for a table that is mostly numbers. `rows` has those that are not blank, by their positions."""
    is_name, has_header = source.expected.is_name, source.options.header
    body = list(rows.values())[len(rows) // 2 :]
    if len(rows) == 1 and has_header is not False and _is_lone_header(body[0]):
        raise NoRowsError(_ONLY_A_HEADER)
    number_counts = Counter(column for row in body for column in _numbers(row))
    numeric_columns = {column for column, count in number_counts.items() if 2 * count > len(body)}
    usual_width = median_high(map(_count_filled, body))

    # The table starts at or above the first row that has a number in each numeric column.
    candidates, headers = [], []
    for position, row in rows.items():
        numbers, width = _numbers(row), _count_filled(row)
        if width >= 2 and (2 * width > usual_width or len(numbers) == width or any(map(is_name, row))):
            candidates.append(position)
            words = _unrepeated_words(row, _rows_below(rows, position))
            if any(map(is_name, words.values())) or 2 * len(numeric_columns & words.keys()) > len(numeric_columns):
                headers.append(position)
            if numeric_columns <= numbers.keys():
                break
    if not candidates:
        raise InputError("there is no table: rows need a bag id and features, separated by commas, semicolons or tabs")

    if headers and has_header is not False:
        top = max(headers, key=lambda position: (any(map(is_name, rows[position])), _count_filled(rows[position])))
    else:
        top = next((position for position in candidates if not rows[position][0].startswith("#")), candidates[0])
    if has_header is None:
        has_header = top in headers or _is_numeric_header(rows, top)
    notes = {"header": f"row {top + 1}" if has_header else "none"}
    if titles := sum(position < top for position in rows):
        notes["skipped title rows"] = str(titles)
    if not has_header:
        return Header(top, None, notes)
    if _numbers_the_columns(rows[top]):
        return Header(top + 1, None, notes, row_names=() if rows[top][0] else (0,))
    return Header(top + 1, rows[top], notes)


def _is_lone_header(row: Row) -> bool:
    """Whether a file's only row is a header, as pandas writes for an empty table."""
    width = _count_filled(row)
    return len(_unrepeated_words(row, [])) == width or (width > 2 and _numbers_the_columns(row) and "0" in row)


def _is_numeric_header(rows: dict[int, Row], position: int) -> bool:
    """Whether a row of numbers is a header. Refuses one that could as well be data."""
    row, below = rows[position], _rows_below(rows, position)
    if _numbers_the_columns(row):
        last = max(_numbers(row))
        has_whole_numbers = any(last < len(other) and other[last].isdigit() for other in below)
        if _count_filled(row) >= _LONG_COUNT or (below and not has_whole_numbers):
            return True
    else:
        # A header might be two names and then rising numbers, such as wavelengths.
        numbers = list(_numbers(row).values())
        if len(_unrepeated_words(row, below)) < 2 or len(numbers) < 2 or any(a >= b for a, b in pairwise(numbers)):
            return False
    raise InputError(
        f"row {position + 1} may be a header or data; say which with --header or --no-header (header in a config)"
    )


def _fit_names_to_rows(names: Row, body: list[Row], width: int) -> Row:
    """Fit the header to the rows' width, where trailing delimiters or R's row names explain the difference."""
    if len(names) > width and not any(names[width:]):
        return names[:width]
    if len(names) < width and not any("".join(row[len(names) :]).strip() for row in body):
        return names + [""] * (width - len(names))
    first_cells = {row[0] for row in body}
    are_fractions = all((as_number(cell) or 0) % 1 != 0 for cell in first_cells)
    if len(names) == width - 1 and len(first_cells) == len(body) > 2 and not are_fractions:
        return ["", *names]  # R's write.table gives its row names no header cell
    return names


def _numbers_the_columns(row: Row) -> bool:
    """Whether `row` is 0, 1, 2, …, as pandas names the columns of an array, perhaps after an index."""
    cells = [cell for cell in row if cell]
    return any(cells == [str(first + step) for step in range(len(cells))] for first in (0, 1))


def _unrepeated_words(row: Row, below: list[Row]) -> dict[int, str]:
    """The cells that could be names, by column. A bag's id or a label would mostly come again below."""

    def comes_again(column: int) -> bool:
        return any(other[column : column + 1] == [row[column]] and _numbers(other) for other in below)

    words = {column: cell for column, cell in enumerate(row) if as_number(cell) is None and cell.lower() not in MISSING}
    return {column: cell for column, cell in words.items() if not comes_again(column)}


def _rows_below(rows: dict[int, Row], position: int) -> list[Row]:
    return [row for other, row in rows.items() if other > position]


def _numbers(row: Row) -> dict[int, float]:
    return {column: number for column, cell in enumerate(row) if (number := as_number(cell)) is not None}


def _count_filled(row: Row) -> int:
    return sum(map(bool, row))

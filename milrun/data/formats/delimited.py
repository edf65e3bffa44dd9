"""CSV and its relatives: one instance a row."""

import csv
import io
import re
from itertools import islice
from statistics import median_high

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from milrun.core.bags import Array
from milrun.core.cells import as_number
from milrun.core.errors import InputError
from milrun.data.formats.header import SAMPLED_ROWS, Row, find_top
from milrun.data.formats.source import Expected, Source, check_shape
from milrun.data.formats.table import Declared, Table

_DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_SAMPLED_BYTES = 300_000
_BLOCK_BYTES = 1 << 24  # a row must fit in one


def recognises(source: Source) -> bool:
    """Any file that no other layout has taken."""
    return True


def read(source: Source) -> Table:
    """The cells as text, split at the delimiter that fits best."""
    lines = _first_lines(source.utf8)
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(lines, delimiter, source.expected))
    text = source.utf8
    if delimiter == " " and _is_padded(lines):
        lines = _first_lines(text := _single_spaced(text))
    rows, ends = _parse(lines, delimiter)
    top = find_top(rows, source)
    body = [row for row in rows[top.first_data :] if "".join(row).strip()]
    if not body:
        raise InputError("there is a header but no rows of data")
    width = median_high(map(len, body))
    names = _align(top.names, body, width) if top.names else None
    offset = len("".join(lines[: ends[top.first_data]]).encode())
    cells = split_rows(text, len(names) if names else width, offset, delimiter)
    notes = {"delimiter": _DELIMITERS[delimiter], **top.notes}
    return Table(
        cells, names, Declared(row_names=top.row_names), usual_decimal="," if delimiter == ";" else ".", notes=notes
    )


def _first_lines(text: bytes) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(io.BytesIO(text), SAMPLED_ROWS):
        if len(line) > _BLOCK_BYTES:
            raise InputError(f"row {len(lines) + 1} is longer than the limit of {_BLOCK_BYTES >> 20} MB")
        lines.append(line.decode())
        size += len(line)
        if size > _SAMPLED_BYTES and len(lines) >= 20:
            break
    return lines


def _is_padded(lines: list[str]) -> bool:
    """Whether runs of spaces align the columns. Between single spaces, they would be blank cells."""
    rows = [row for row in _parse(lines, " ")[0] if any(row)]
    widths = set(map(len, rows[len(rows) // 2 :]))
    if len(widths) > 1:
        return any("" in row for row in rows)
    has_full_row = any(all(row[1:]) and len(row) in widths for row in rows)
    is_indented = not any(row[0] for row in rows)
    return is_indented or not has_full_row


def _single_spaced(text: bytes) -> bytes:
    parts = (b"\n" + text + b"\n").split(b'"')
    parts[::2] = [re.sub(rb"[ \t]+", b" ", part).replace(b"\n ", b"\n").replace(b" \n", b"\n") for part in parts[::2]]
    return b'"'.join(parts)[1:-1]


def _parse(lines: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The rows, and the number of lines before each."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows, ends = [], [0]
    try:
        for row in reader:
            check_shape(1, len(row))
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error as error:
        raise InputError(f"row {len(rows) + 1} has an overlong cell or an unclosed quote") from error
    return rows, ends


def _fit(lines: list[str], delimiter: str, expected: Expected) -> tuple[int, int]:
    """A score for the delimiter: how many numbers it yields or, in a table of words, how many expected names."""
    rows = [line[:2000].split(delimiter) for line in lines]
    if not expected.mostly_numbers:
        names = max(sum(map(expected.is_name, row)) if len(row) > 1 else 0 for row in rows)
        return names, sum(len(row) > 1 for row in rows)
    cells = [cell for row in rows if len(row) > 1 for cell in row]
    return sum(as_number(cell.strip().strip('"').rstrip(",")) is not None for cell in cells), bool(cells)


def _align(names: Row, body: list[Row], width: int) -> Row:
    """Fit the header to the rows' width, where trailing delimiters or R's row names explain the difference."""
    if len(names) > width and not any(names[width:]):
        return names[:width]
    if len(names) < width and not any("".join(row[len(names) :]).strip() for row in body):
        return names + [""] * (width - len(names))
    firsts = {row[0] for row in body}
    are_fractions = all((as_number(cell) or 0) % 1 != 0 for cell in firsts)
    if len(names) == width - 1 and len(firsts) == len(body) > 2 and not are_fractions:
        return ["", *names]  # R's write.table gives its row names no header cell
    return names


def split_rows(
    text: bytes, width: int, offset: int = 0, delimiter: str = ",", rows: Array | None = None
) -> pd.DataFrame:
    """The text cells from `offset` on, without blank rows, indexed by `rows` or else by row number in `text`."""
    first = text.count(b"\n", 0, offset) + 1
    numbers = np.arange(first, first + text.count(b"\n", offset) + 1) if rows is None else rows
    check_shape(len(numbers), width)
    blank: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(delimiter, "").strip():
            ragged.append(row)
            return "error"
        blank.append(row.number - 1)
        return "skip"

    columns = [str(column) for column in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text).slice(offset)),
            # Arrow numbers the rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError("the rows are missing, or one has an unclosed quote or is too long") from error
        raise InputError(
            f"row {numbers[ragged[0].number - 1]} has {ragged[0].actual_columns} cells where {width} were expected; "
            f"look for a missing or extra {_DELIMITERS[delimiter]}, an unclosed quote, or a note that is not data"
        ) from error
    numbers = np.delete(numbers, blank)[: len(cells)]
    if len(cells) and "\n" in cells[-1][-1].as_py() and not text[-100:].rstrip().endswith(b'"'):
        raise InputError(f"row {numbers[-1]} has an unclosed quote")
    empty = np.arange(len(cells))
    for column in cells.columns:
        if len(empty):
            empty = empty[pc.equal(pc.utf8_trim_whitespace(column.take(empty)), "").to_numpy()]
    if len(empty):
        kept = np.delete(np.arange(len(cells)), empty)
        cells, numbers = cells.take(kept), numbers[kept]
    return cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(numbers)

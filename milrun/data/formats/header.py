"""Where a table starts among a file's first rows, and whether it starts with a header."""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_high

from milrun.core.cells import MISSING, as_number
from milrun.core.errors import InputError
from milrun.data.formats.source import Source

Row = list[str]

SAMPLED_ROWS = 200
_LONG_RUN = 6  # no row of data counts 0, 1, 2, … for this long by chance


@dataclass(frozen=True)
class Top:
    """Where the data starts among the rows given to `find_top`, and what stands above it."""

    first_data: int
    names: Row | None = None
    row_names: tuple[int, ...] = ()
    notes: dict[str, str] = field(default_factory=dict)


def find_top(rows: list[Row], source: Source) -> Top:
    """The first row of the table, below any titles, and its column names if it has them."""
    filled = {at: [cell.strip() for cell in row] for at, row in enumerate(rows) if "".join(row).strip()}
    if not filled:
        raise InputError("there are no rows of data")
    if not source.expected.mostly_numbers:
        return _top_by_names(filled, source)
    body = list(filled.values())[len(filled) // 2 :]
    numeric = {
        column
        for column in range(max(map(len, body)))
        if 2 * sum(column < len(row) and as_number(row[column]) is not None for row in body) > len(body)
    }
    typical = median_high(map(_count, body))

    # The table starts at or above the first row with a number wherever the body has one.
    candidates = []
    for at, row in filled.items():
        numbers = _numbers(row)
        is_wide = 2 * _count(row) > typical
        if _count(row) >= 2 and (is_wide or len(numbers) == _count(row) or any(map(source.expected.is_name, row))):
            candidates.append(at)
            if numeric <= numbers.keys():
                break
    if not candidates:
        raise InputError("there is no table: rows need a bag id and features, separated by commas, semicolons or tabs")

    def below(at: int) -> list[Row]:
        return [row for other, row in filled.items() if other > at]

    headers = [at for at in candidates if _is_header(filled[at], below(at), numeric, source)]
    if headers and source.options.header is not False:
        start = max(headers, key=lambda at: (any(map(source.expected.is_name, filled[at])), _count(filled[at])))
    else:
        start = next((at for at in candidates if not filled[at][0].startswith("#")), candidates[0])
    row = filled[start]
    has_header = source.options.header
    if has_header is None:
        has_header = start in headers or _is_numeric_header(row, below(start), start)
    notes = {"header": f"row {start + 1}" if has_header else "none"}
    if titles := sum(at < start for at in filled):
        notes["skipped title rows"] = str(titles)
    if not has_header:
        return Top(start, notes=notes)
    if _counts_columns(row):
        return Top(start + 1, row_names=() if row[0] else (0,), notes=notes)
    return Top(start + 1, row, notes=notes)


def _top_by_names(filled: dict[int, Row], source: Source) -> Top:
    """Find the top of a table of words, in which only the expected names set a header apart from titles and data."""
    typical = median_high(map(_count, filled.values()))
    names = {at: sum(map(source.expected.is_name, row)) for at, row in filled.items()}
    start = max(filled, key=lambda at: (names[at], _count(filled[at]) >= typical))
    if source.options.header is False or not names[start]:
        return Top(start)
    return Top(start + 1, filled[start])


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _numbers(row: Row) -> dict[int, float]:
    return {column: number for column, cell in enumerate(row) if (number := as_number(cell)) is not None}


def _lone_words(row: Row, below: list[Row]) -> dict[int, str]:
    """The cells that could be names: a bag's id or a label would mostly come again in its column."""
    return {
        column: cell
        for column, cell in enumerate(row)
        if as_number(cell) is None
        and cell.lower() not in MISSING
        and not any(other[column : column + 1] == [cell] and _numbers(other) for other in below)
    }


def _is_header(row: Row, below: list[Row], numeric: set[int], source: Source) -> bool:
    words = _lone_words(row, below)
    return any(map(source.expected.is_name, words.values())) or 2 * len(numeric & words.keys()) > len(numeric)


def _counts_columns(row: Row) -> bool:
    """Whether `row` is 0, 1, 2, …, as pandas names the columns of an array, perhaps after an index."""
    cells = [cell for cell in row if cell]
    return any(cells == [str(first + step) for step in range(len(cells))] for first in (0, 1))


def _is_numeric_header(row: Row, below: list[Row], at: int) -> bool:
    """Whether a row of numbers is a header. Refuses one that could as well be data."""
    if _counts_columns(row):
        last = max(_numbers(row))
        has_whole_numbers = any("".join(other[last : last + 1]).isdigit() for other in below)
        if _count(row) >= _LONG_RUN or (below and not has_whole_numbers):
            return True
    else:
        # Two names and then rising numbers, such as wavelengths.
        numbers = list(_numbers(row).values())
        if len(_lone_words(row, below)) < 2 or len(numbers) < 2 or any(a >= b for a, b in pairwise(numbers)):
            return False
    raise InputError(
        f"row {at + 1} may be a header or data; say which with --header or --no-header (header in a config)"
    )

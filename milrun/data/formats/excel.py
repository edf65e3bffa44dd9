"""One sheet of an Excel workbook, with one instance a row."""

import re
import warnings
from typing import Any
from zipfile import ZipFile

import pandas as pd

from milrun.core.errors import InputError
from milrun.data.formats.header import SAMPLED_ROWS, Row, find_top
from milrun.data.formats.source import Source, check_bytes, unreadable
from milrun.data.formats.table import Declared, Table, listed
from milrun.data.options import option

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 5_000_000

_MERGED = re.compile(rb'[<:]mergeCell\s+ref="([A-Z]+\d+:[A-Z]+\d+)')
# A cell with a formula and no value after it. The type "str" marks a result that is empty text.
_NO_RESULT = re.compile(rb'<c r="(\w+)"(?![^>]* t="str")[^>]*><f\b[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>')


def recognises(source: Source) -> bool:
    """Whether the file is a zip archive, as a workbook is."""
    return source.magic.startswith(b"PK\x03\x04")


def read(source: Source) -> Table:
    """The cells of the chosen sheet, or of the only one with a table, as text."""
    from openpyxl import load_workbook  # slow to import, and seldom needed

    damaged = "this is not an .xlsx workbook, or it is damaged; if it is an archive, unpack it"
    # Given a path, openpyxl would go by its extension. Its warnings are about styles, which are not read.
    with source.open() as file, unreadable(damaged), warnings.catch_warnings(action="ignore", category=UserWarning):
        check_bytes(
            sum(part.file_size for part in ZipFile(file).infolist()), MAX_UNPACKED_BYTES, "the unpacked workbook"
        )
        sheet = _choose(load_workbook(file, read_only=True, data_only=True).worksheets, source.options.sheet)
        with sheet._get_source() as stream:  # read-only openpyxl shows no merged cells, nor formulas with their results
            xml = stream.read()
        if formula := _NO_RESULT.search(xml):
            raise InputError(
                f"cell {formula[1].decode()} is a formula with no stored result; "
                "open the workbook in a spreadsheet program and save it again"
            )
        rows = _rows(sheet, source.options.decimal or ".")
        _fill_merged(rows, xml)
    top = find_top(rows[:SAMPLED_ROWS], source)
    body = {number: row for number, row in enumerate(rows, start=1) if number > top.first_data and any(row)}
    cells = pd.DataFrame(list(body.values()), index=list(body), dtype="string")
    return Table(cells, top.names, Declared(row_names=top.row_names), notes={"sheet": sheet.title, **top.notes})


def _rows(sheet: Any, decimal: str) -> list[Row]:
    """The cells as text, in rows of one length that end at the last column with a value."""
    rows: list[Row] = []
    width = 1
    for values in sheet.iter_rows(values_only=True):
        row = [_text(value, decimal) for value in values]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        width = max(width, len(row))
        if len(rows) * width > MAX_CELLS:
            raise InputError(f"the sheet is past the limit of {MAX_CELLS:,} cells; save it as CSV or Parquet")
    return [row + [""] * (width - len(row)) for row in rows]


def _fill_merged(rows: list[Row], xml: bytes) -> None:
    """Give each row that is not blank the value of a merged cell that spans it."""
    from openpyxl.utils import range_boundaries

    for span in _MERGED.findall(xml):
        column, first, _, last = range_boundaries(span.decode())
        if first < len(rows) and column <= len(rows[0]):
            for row in filter(any, rows[first:last]):
                row[column - 1] = rows[first - 1][column - 1]


def _choose(sheets: list[Any], name: str | None) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
    if name is not None:
        by_name = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
        by_name |= {sheet.title.casefold(): sheet for sheet in sheets}
        if name.casefold() in by_name:
            return by_name[name.casefold()]
        raise InputError(
            f"{option('sheet')} is {name!r}, but the sheets are {listed([sheet.title for sheet in sheets])}"
        )
    tables = [sheet for sheet in sheets if sheet.sheet_state == "visible" and _holds_a_table(sheet)]
    if len(tables) > 1:
        raise InputError(
            f"sheets {listed([sheet.title for sheet in tables])} hold tables; choose with {option('sheet')}"
        )
    return (tables or sheets)[0]


def _holds_a_table(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=SAMPLED_ROWS, values_only=True)
    return sum(sum(value is not None for value in row) >= 2 for row in rows) >= 2


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return "" if value is None else str(value).strip()

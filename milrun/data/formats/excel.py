"""Read one sheet of an Excel workbook, with one instance a row."""

import gc
from collections import Counter
from contextlib import ExitStack
from typing import IO, Any
from zipfile import ZipFile

import pandas as pd

from milrun.core.errors import InputError, quoted
from milrun.data.formats.delimited import SAMPLED_ROWS, Row, find_header
from milrun.data.formats.source import Source, check_bytes
from milrun.data.formats.table import Declared, RawTable
from milrun.data.options import option

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 5_000_000


def read_excel(source: Source) -> RawTable:
    """The cells of the chosen sheet, or of the only one with a table, as text."""
    damaged = "this is not an .xlsx workbook, or it is damaged; if it is an archive, unpack it"
    with source.open_for_library(damaged) as file, ExitStack() as afterwards:
        if gc.isenabled():  # openpyxl makes several objects for each cell, and searching them would take the most time
            gc.disable()
            afterwards.callback(gc.enable)
        size = sum(part.file_size for part in ZipFile(file).infolist())
        check_bytes(size, MAX_UNPACKED_BYTES, "the unpacked workbook")
        sheet = _load_sheet(file, source.options.sheet)
        rows = _text_rows(sheet, source.options.decimal or ".")
    header = find_header(rows[:SAMPLED_ROWS], source)
    body = {number: row for number, row in enumerate(rows, start=1) if number > header.data_start and any(row)}
    cells = pd.DataFrame(list(body.values()), index=list(body), dtype="string")
    notes = {"sheet": sheet.title, **header.notes}
    return RawTable(cells, header.names, Declared(row_names=header.row_names), notes=notes)


def _load_sheet(file: IO[bytes], name: str | None) -> Any:
    """The sheet to read, with each formula's stored result in its place."""
    from openpyxl import load_workbook  # slow to import, and seldom needed

    sheet = _choose_sheet(load_workbook(file).worksheets, name)
    formulas = [cell.coordinate for cell in _filled_cells(sheet) if cell.data_type == "f"]
    if formulas:  # openpyxl loads either the formulas or their results
        sheet = load_workbook(file, data_only=True)[sheet.title]
    for place in formulas:
        if sheet[place].value is None and sheet[place].data_type != "str":  # "str" marks a result of empty text
            raise InputError(
                f"cell {place} is a formula with no stored result; "
                "open the workbook in a spreadsheet program and save it again"
            )
    return sheet


def _choose_sheet(sheets: list[Any], name: str | None) -> Any:
    if name is not None:
        by_name = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
        by_name |= {sheet.title.casefold(): sheet for sheet in sheets}
        if name.casefold() not in by_name:
            raise InputError(f"{option('sheet')} is {name!r}, but the sheets are {_titles(sheets)}")
        return by_name[name.casefold()]
    with_table = [sheet for sheet in sheets if sheet.sheet_state == "visible" and _holds_a_table(sheet)]
    if len(with_table) > 1:
        raise InputError(f"sheets {_titles(with_table)} hold tables; choose with {option('sheet')}")
    return (with_table or sheets)[0]


def _titles(sheets: list[Any]) -> str:
    return quoted([sheet.title for sheet in sheets])


def _holds_a_table(sheet: Any) -> bool:
    cells_in_row = Counter(cell.row for cell in _filled_cells(sheet) if cell.row <= SAMPLED_ROWS)
    return sum(count >= 2 for count in cells_in_row.values()) >= 2


def _filled_cells(sheet: Any) -> list[Any]:
    # `iter_rows` would create every cell up to the last that has a style, which may be in column 16,384.
    return [cell for cell in sheet._cells.values() if cell.value is not None]


def _text_rows(sheet: Any, decimal: str) -> list[Row]:
    """The cells as text, up to the last row and column in use. A merged cell counts for each row that it spans."""
    texts = {(cell.row, cell.column): text for cell in _filled_cells(sheet) if (text := _as_text(cell.value, decimal))}
    height = max((row for row, _ in texts), default=0)
    width = max((column for _, column in texts), default=0)
    if height * width > MAX_CELLS:
        raise InputError(f"the sheet is past the limit of {MAX_CELLS:,} cells; save it as CSV or Parquet")
    rows = [[texts.get((row, column), "") for column in range(1, width + 1)] for row in range(1, height + 1)]
    for span in sheet.merged_cells.ranges:
        if merged_text := texts.get((span.min_row, span.min_col)):
            for row in filter(any, rows[span.min_row : span.max_row]):
                row[span.min_col - 1] = merged_text
    return rows


def _as_text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return str(value).strip()

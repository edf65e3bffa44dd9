"""Read a table from a file in any layout: recognise the layout, and call its reader."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from milrun.core.errors import InputError, refuse_unknown
from milrun.data.formats.arff import read_keel, read_weka
from milrun.data.formats.benchmark_files import read_andrews, read_matlab, read_musk
from milrun.data.formats.dataframes import read_anndata, read_dataframe, read_h5ad, read_parquet
from milrun.data.formats.delimited import read_delimited
from milrun.data.formats.excel import read_excel
from milrun.data.formats.source import Expected, Source
from milrun.data.formats.table import RawTable
from milrun.data.options import ReadOptions

# Each layout's reader, and those that apply to it of the options that say how a file is saved.
LAYOUTS: dict[str, tuple[Callable[[Source], RawTable], list[str]]] = {
    "h5ad": (read_h5ad, ["array"]),
    "excel": (read_excel, ["sheet", "header", "decimal"]),
    "parquet": (read_parquet, ["decimal"]),
    "matlab": (read_matlab, []),
    "weka": (read_weka, ["encoding", "decimal"]),
    "keel": (read_keel, ["encoding", "decimal"]),
    "andrews": (read_andrews, ["encoding", "decimal"]),
    "musk": (read_musk, ["encoding", "decimal"]),
    "csv": (read_delimited, ["encoding", "header", "decimal"]),
}

# A line that marks each layout of text, the more particular first. Any other text is CSV.
_MARKING_LINES = {
    "weka": rb"(?im)^[ \t]*@attribute[ \t].*[ \t]relational[ \t]*(%.*)?$",
    "keel": rb"(?im)^[ \t]*@(relation|attribute)\s",
    "andrews": rb"(?m)^[ \t]*\d+:[^\s:,;]+:[^\s:,;]*[ \t]+\d+:[^\s:,;]+(\s|$)",
    # The first row has a full stop after its class, or the UCI files' own names for molecules.
    "musk": rb"(?m)\A\s*(?:[A-Za-z][^,\n]*,[^,\n]*[_+][^,\n]*,[^\n]+,[01]\.[ \t]*$|(?:NON-)?MUSK-\w+,\w+\+\d+,)",
}


def read_table(source: object, options: ReadOptions, expected: Expected) -> tuple[str, RawTable]:
    """The layout and the table of a file, a DataFrame or an AnnData."""
    if isinstance(source, pd.DataFrame):
        return "DataFrame", read_dataframe(source)
    if hasattr(source, "obs_names"):
        return "h5ad", read_anndata(source, options.array)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"bags are read from a path, a DataFrame or an AnnData, not from {type(source).__name__}")
    file = Source(Path(source).expanduser(), options, expected)
    layout = (options.layout or _recognise_layout(file)).lower()
    refuse_unknown("layout", [layout], LAYOUTS)
    return layout, LAYOUTS[layout][0](file)


def idle_options(layout: str) -> list[str]:
    """The options that say how a file is saved, and mean nothing for a layout that `read_table` gave."""
    useful = ["decimal"] if layout == "DataFrame" else ["layout", *LAYOUTS[layout][1]]
    return [name for name in ("encoding", "decimal", "header", "sheet", "layout", "array") if name not in useful]


def _recognise_layout(source: Source) -> str:
    with source.open() as file:
        start = file.read(128)
    if source.ending in (".json", ".jsonl", ".html", ".htm", ".xml"):
        raise InputError(f"{source.ending} files cannot be read; save the data as CSV, Parquet or .xlsx")
    if source.ending == ".h5ad":
        return "h5ad"
    if start.startswith(b"PK\x03\x04"):  # a workbook is a zip archive
        return "excel"
    if source.ending == ".parquet" or start.startswith(b"PAR1\x15"):
        return "parquet"
    if source.ending == ".mat" or (start.endswith((b"IM", b"MI")) and b"\0" in start):  # MATLAB's byte-order mark
        return "matlab"
    return next((layout for layout, line in _MARKING_LINES.items() if re.search(line, source.utf8[:1_000_000])), "csv")

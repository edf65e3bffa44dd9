"""The layouts by name, in the order in which they are tried: binary before text, and particular before general."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import pandas as pd

from milrun.core.errors import InputError
from milrun.data.formats import andrews, delimited, excel, frame, h5ad, keel, label_files, matlab, musk, parquet, weka
from milrun.data.formats.source import Expected, Source
from milrun.data.formats.table import Table
from milrun.data.options import ReadOptions

# Each module has `recognises(source)`, and `read(source)`, which gives a `Table`.
LAYOUTS: dict[str, ModuleType] = {
    "h5ad": h5ad,
    "excel": excel,
    "parquet": parquet,
    "matlab": matlab,
    "weka": weka,
    "keel": keel,
    "andrews": andrews,
    "musk": musk,
    "csv": delimited,
}


def read_table(source: object, options: ReadOptions, expected: Expected) -> tuple[str, Table]:
    """The layout and the table of a file, a DataFrame, or a folder of label files."""
    if isinstance(source, pd.DataFrame):
        return "DataFrame", frame.read(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"bags are read from a path or a DataFrame, not from {type(source).__name__}")
    path = Path(source).expanduser()
    if source != "" and path.is_dir():
        return "label files", label_files.read(path)
    file = Source(path, options, expected)
    layout = (options.layout or next(name for name, layout in LAYOUTS.items() if layout.recognises(file))).lower()
    return layout, LAYOUTS[layout].read(file)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start every message with the file's name."""
    prefix = f"{source}: " if isinstance(source, str | os.PathLike) else ""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from error
    except OSError as error:
        raise InputError(f"{prefix}the file cannot be read ({error.strerror or error})") from error

"""A folder with a small array of labels for each bag, as torchmil keeps them, read as a label table."""

from pathlib import Path

import pandas as pd

from milrun.core.cells import natural
from milrun.core.errors import InputError
from milrun.data.formats.arrays.registry import READERS, opened
from milrun.data.formats.source import check_shape
from milrun.data.formats.table import Declared, Table, counted, listed

_NAMES = ("labels", "label")


def read(folder: Path) -> Table:
    """A row for each file: its stem under `bag`, and its value under `label`, or its values under `label_1`, …"""
    paths = [path for path in folder.glob("[!.]*") if path.suffix.lower() in READERS]
    if not paths:
        raise InputError(f"this folder has no array files of labels ({', '.join(READERS)}); name a table instead")
    rows: list[list[object]] = []
    for path in sorted(paths, key=lambda path: natural(path.name)):
        try:
            values = _values(path)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from error
        if rows and len(values) != len(rows[0]) - 1:
            raise InputError(
                f"{path.name} holds {counted(len(values), 'value')}, but the files before it {len(rows[0]) - 1}; "
                "each must hold its bag's label, and not its instances' labels or features"
            )
        rows.append([path.stem, *values])
    cells = pd.DataFrame(rows, index=range(1, len(rows) + 1))
    if cells.shape[1] == 2:
        return Table(cells, ["bag", "label"])
    columns = tuple(range(1, cells.shape[1]))
    return Table(cells, ["bag", *(f"label_{column}" for column in columns)], Declared(labels=columns))


def _values(path: Path) -> list[object]:
    with opened(path) as arrays:
        keys = [key for key in _NAMES if key in arrays] or list(arrays)
        if len(keys) != 1:
            raise InputError(f"the file holds {listed(keys) or 'nothing'}, where one array of labels was expected")
        stored = arrays[keys[0]]
        if stored.dtype.kind not in "biufU" or stored.size not in (1, max(stored.shape, default=1)) or not stored.size:
            raise InputError(f"the array has shape {stored.shape} and type {stored.dtype}, and so is not a label")
        check_shape(1, stored.size)
        return list(stored.read().ravel().tolist())

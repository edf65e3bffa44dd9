"""HDF5 files, as CLAM, Trident and STAMP write them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.data.formats.arrays.stored import COLLECTION, Arrays, Stored


@contextmanager
def read(path: Path) -> Iterator[Arrays]:
    """The datasets and groups at the file's top level."""
    import h5py  # slow to import, and seldom needed

    with h5py.File(path, "r") as file:
        arrays = dict.fromkeys(file, COLLECTION)
        for key, item in file.items():
            if isinstance(item, h5py.Dataset):
                arrays[key] = Stored(item.shape or (), item.dtype, partial(_values, item))
        yield arrays


def _values(dataset: Any) -> Array:
    if dataset.is_virtual or dataset.external:  # HDF5 would give zeros for a source that has gone
        raise InputError(f"the values of {dataset.name!r} are kept in other files; save them in this one")
    return np.asarray(dataset[()])

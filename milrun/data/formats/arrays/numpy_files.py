"""NumPy's .npy and .npz files. Arrays of pickled objects are never opened."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from numpy.lib import format as npy

from milrun.core.bags import Array
from milrun.data.formats.arrays.stored import Arrays, Stored


@contextmanager
def read_npy(path: Path) -> Iterator[Arrays]:
    """The file's one array."""
    yield {"features": _stored(lambda: path.open("rb"))}


@contextmanager
def read_npz(path: Path) -> Iterator[Arrays]:
    """The archive's arrays."""
    with ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        yield {name.removesuffix(".npy"): _stored(partial(archive.open, name)) for name in members}


def _stored(opened: Callable[[], IO[bytes]]) -> Stored:
    def values() -> Array:
        with opened() as file:
            return npy.read_array(file, allow_pickle=False)

    with opened() as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    return Stored(shape, dtype, values)

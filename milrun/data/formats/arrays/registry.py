"""The readers of array files, by ending. Each opens a file and offers its arrays by name, unread."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from milrun.data.formats.arrays import hdf5, numpy_files, pytorch
from milrun.data.formats.arrays.stored import Arrays, Contents, contents
from milrun.data.formats.source import MAX_BYTES, check_bytes, unreadable

READERS: dict[str, Callable[[Path], AbstractContextManager[Arrays]]] = {
    ".h5": hdf5.read,
    ".hdf5": hdf5.read,
    ".pt": pytorch.read,
    ".pth": pytorch.read,
    ".npy": numpy_files.read_npy,
    ".npz": numpy_files.read_npz,
}


@contextmanager
def opened(path: Path) -> Iterator[Arrays]:
    """The arrays in a file whose ending is among `READERS`."""
    check_bytes(path.stat().st_size, MAX_BYTES, "the file")
    ending = path.suffix.lower()
    damaged = f"the file is damaged, or is not a {ending} file; write it again, or move it out of the folder"
    with unreadable(damaged), READERS[ending](path) as arrays:
        yield arrays


def read_array_file(path: Path, name: str | None = None, places: Path | None = None) -> Contents:
    """The bag in a file: the array of this `name`, if given. `places` is a second file that has its coordinates."""
    with opened(path) as arrays:
        if places is None:
            return contents(arrays, name)
        with opened(places) as others:
            return contents(arrays, name, list(others.values()))

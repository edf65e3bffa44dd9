"""One bag's file, and the reference that stands for it while it stays on disk."""

from dataclasses import dataclass, replace
from pathlib import Path
from stat import S_ISREG
from typing import Any

import numpy as np

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.data.folders.listing import TABLE_ENDINGS
from milrun.data.folders.text_bags import read_text_file
from milrun.data.formats.arrays.registry import read_array_file
from milrun.data.formats.arrays.stored import Contents
from milrun.data.formats.registry import naming
from milrun.data.formats.table import are_codes
from milrun.data.options import ReadOptions


def stamp(path: Path) -> tuple[int, int]:
    """A file's size and time of last change."""
    status = path.stat()
    if not S_ISREG(status.st_mode):
        raise InputError("this is not a regular file")
    return status.st_size, status.st_mtime_ns


def read_bag(path: Path, options: ReadOptions, names: list[str] | None, places: Path | None = None) -> Contents:
    """The bag in a file. If it names its columns, `names` may choose and order them. `places` has its coordinates."""
    if path.suffix.lower() in TABLE_ENDINGS:
        return read_text_file(path, options, names)
    found = read_array_file(path, options.array, places)
    if options.missing:
        return replace(found, instances=np.where(are_codes(found.instances, options.missing), np.nan, found.instances))
    return found


@dataclass(frozen=True, slots=True)
class BagFile:
    """A bag on disk, which `numpy.asarray` reads. It pickles to little more than its path."""

    path: Path
    stamp: tuple[int, int]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    options: ReadOptions
    names: list[str] | None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        with naming(self.path):
            if not self.path.exists():
                raise InputError("the file has gone since its folder was opened, or this machine cannot see it")
            if stamp(self.path) == self.stamp:
                instances = read_bag(self.path, self.options, self.names).instances
                if instances.shape == self.shape:
                    return np.array(instances, dtype or self.dtype, copy=copy or None)
            raise InputError("the file has changed since its folder was opened; start again")

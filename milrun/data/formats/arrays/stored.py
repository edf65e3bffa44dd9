"""Which of a file's arrays is the bag. Sizes are checked before any values are read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.data.formats.source import check_shape
from milrun.data.formats.table import listed
from milrun.data.options import option

FEATURES, COORDINATES = ("features", "feats"), ("coords", "coordinates")
_PLACES = (*COORDINATES, "xy", "locations", "locs", "positions", "position", "centroids")  # the rest may be features
_BOX = 4  # a tile's place may be given by two corners


@dataclass(frozen=True)
class Stored:
    """An array in a file that is open, and how to read it."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[], Array]

    @property
    def size(self) -> int:
        """The number of values."""
        return prod(self.shape)


Arrays: TypeAlias = Mapping[str, Stored]

# Stands for a list, a dict or a group of arrays. It cannot be read, but may be what the user means by the features.
COLLECTION = Stored((), np.dtype(object), lambda: np.empty(0))


@dataclass(frozen=True)
class Contents:
    """One file's instances, and what it says about them. `left_out` names its columns that are not features."""

    instances: Array
    coordinates: Array | None = None
    names: list[str] | None = None
    left_out: tuple[str, ...] = ()
    instance_labels: list[str] | None = None


def contents(arrays: Arrays, name: str | None = None, places: Sequence[Stored] = ()) -> Contents:
    """The bag, with the first coordinates that fit it: among the file's own arrays, and then among `places`."""
    if name and name not in arrays:
        raise InputError(f"{option('array')} is {name!r}, but the file holds {listed(list(arrays)) or 'no array'}")
    name = name or _plain_choice(arrays)
    if arrays[name] is COLLECTION:
        raise InputError(
            f"the entry {name!r} is a list or a group, and not one array; save its instances as one matrix"
        )
    instances = _matrix(arrays[name])
    candidates = [*(arrays[key] for key in _PLACES if key in arrays and key != name), *places]
    candidates = [stored for stored in candidates if stored.dtype.kind in "iuf" and stored.shape]
    for stored in candidates:
        if 2 <= stored.shape[-1] <= _BOX and stored.size == len(instances) * stored.shape[-1] > 0:
            found = _matrix(stored)
            return Contents(instances, found[:, :2] if found.shape[1] == _BOX else found)
    rows, columns = instances.shape
    for stored in candidates:
        if rows > 1 and rows not in stored.shape and stored.shape[-2:] in ((columns, 2), (columns, 3), (2, columns)):
            raise InputError(
                f"{name!r} has shape {instances.shape}, but the coordinates are those of {columns} instances, so it "
                "is transposed; save it with one instance a row"
            )
    return Contents(instances)


def _plain_choice(arrays: Arrays) -> str:
    """The array with a usual name for features, or else the only matrix, or else the only array."""
    others = [key for key in arrays if key not in COORDINATES]
    usual = [key for key in others if key in FEATURES]
    matrices = [key for key in others if len(arrays[key].shape) > 1]
    unplaced = [key for key in matrices if key not in _PLACES]
    keys = usual or unplaced or matrices or others
    if len(keys) == 1 and (usual or not any(_is_rival(arrays[key], arrays[keys[0]]) for key in others)):
        return keys[0]
    found = listed(list(arrays)) if arrays else "no array"
    remedy = f"the bag must be one array named 'features' or 'feats', or else name it with {option('array')}"
    raise InputError(f"the file holds {found}; {remedy}")


def _is_rival(other: Stored, matrix: Stored) -> bool:
    """Whether `other` may be the features, and `matrix`, which is as narrow as coordinates are, only their places."""
    if len(matrix.shape) < 2 or matrix.shape[-1] > _BOX:
        return False
    is_vector = other.dtype.kind == "f" and len(other.shape) == 1
    return other is COLLECTION or (is_vector and other.size > 1 and other.size not in matrix.shape)


def _matrix(stored: Stored) -> Array:
    """The values as floats, without leading axes of length 1. A vector is one row."""
    shape = stored.shape
    if 0 in shape[:-1] or shape == (0,):
        return np.empty((0, 0))
    if stored.dtype.kind not in "biuf":
        raise InputError(f"the array holds values of type {stored.dtype}, which are not real numbers")
    if not shape or not shape[-1] or prod(shape[:-2]) != 1:
        raise InputError(f"the array has shape {shape}; a bag is a matrix of (instances, features)")
    check_shape(prod(shape[:-1]), shape[-1])
    dtype = stored.dtype.newbyteorder("=")
    is_kept = dtype in (np.float16, np.float32, np.float64)
    return np.ascontiguousarray(stored.read(), dtype if is_kept else np.float64).reshape(-1, shape[-1])

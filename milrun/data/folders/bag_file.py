"""Read the file of one bag, and decide which of its arrays or columns are the features and which the coordinates."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from stat import S_ISREG
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.cells import as_number
from milrun.core.dataset import Tile
from milrun.core.errors import InputError, located, quoted
from milrun.data.folders.listing import TABLE_ENDINGS
from milrun.data.formats.arrays import COLLECTION, LazyArray, open_arrays
from milrun.data.formats.dataframes import read_fcs, read_h5ad
from milrun.data.formats.delimited import read_delimited
from milrun.data.formats.source import Expected, NoRowsError, Source, check_shape
from milrun.data.formats.table import RawTable, is_missing_code
from milrun.data.inference import names
from milrun.data.inference.columns import Column, check_names, column_given, columns_given, columns_meant, passing
from milrun.data.inference.features import decimal_mark, number_matrix
from milrun.data.inference.matching import named_features
from milrun.data.inference.rules import named_coordinates, named_instance_label
from milrun.data.options import Condition, ReadOptions, names_in, option

_FEATURE_ARRAYS = ("features", "feats")
_COORDINATE_ARRAYS = ("coords", "coordinates")
# An array with one of the further names is the features, if the file has no other matrix.
_LIKELY_COORDINATES = (*_COORDINATE_ARRAYS, "xy", "locations", "locs", "positions", "position", "centroids")
_BOX_WIDTH = 4  # a tile's coordinates may be those of two corners
_NOT_FEATURE_COLUMNS = names.IDENTIFIERS | names.BAG_LABELS | names.LABELS | names.INSTANCE_LABELS


@dataclass(frozen=True)
class BagContent:
    """What one bag's file holds. Only a table has feature names, unused columns, instance labels and axes."""

    instances: Array
    coordinates: Array | None = None
    feature_names: list[str] | None = None
    unused_columns: tuple[str, ...] = ()
    instance_labels: pd.Series | None = None
    axes: str | None = None
    annotation: pd.Series | None = None
    tile: Tile = field(default_factory=Tile)


def read_bag(
    path: Path, options: ReadOptions, feature_names: list[str] | None = None, coordinates_file: Path | None = None
) -> BagContent:
    """The bag in a file. If the file names its columns, `feature_names` may choose and order them."""
    if path.suffix.lower() in TABLE_ENDINGS:
        try:
            return _bag_in_table(read_bag_table(path, options, feature_names), options, feature_names)
        except NoRowsError:
            return BagContent(np.empty((0, 0)))
    with open_arrays(path) as arrays, ExitStack() as stack:
        others = stack.enter_context(open_arrays(coordinates_file)) if coordinates_file else {}
        name = _choose_features(arrays, options.array)
        instances = _read_matrix(arrays[name])
        candidates = [arrays[key] for key in _LIKELY_COORDINATES if key in arrays and key != name]
        candidates += others.values()
        coordinates = _choose_coordinates(candidates, instances, name)
        tile = _tile({key: value for array in candidates for key, value in array.notes().items()})
        annotation = _annotation(arrays, options.explain_by, len(instances)) if options.explain_by else None
    if options.missing:
        instances = np.where(is_missing_code(instances, options.missing), np.nan, instances)
    return BagContent(instances, coordinates, annotation=annotation, tile=tile)


def file_stamp(path: Path) -> tuple[int, int]:
    """A file's size and time of last change."""
    status = path.stat()
    if not S_ISREG(status.st_mode) and path.suffix != ".zarr":
        raise InputError("this is not a regular file")
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, slots=True)
class BagFile:
    """A bag that stays on disk until `numpy.asarray` reads it. It pickles to little more than its path."""

    path: Path
    stamp: tuple[int, int]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    options: ReadOptions
    feature_names: list[str] | None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        with located(self.path):
            if self.path.exists() and file_stamp(self.path) == self.stamp:
                instances = read_bag(self.path, self.options, self.feature_names).instances
                if instances.shape == self.shape:
                    return np.array(instances, dtype or self.dtype, copy=copy or None)
            raise InputError("the file has changed or gone since its folder was opened, or this machine cannot see it")


# Files of arrays


def _choose_features(arrays: dict[str, LazyArray], name: str | None) -> str:
    """The `name` that the user gave, or else a usual name for features, the only matrix, or the only array."""
    if name and name not in arrays:
        raise InputError(f"{option('array')} is {name!r}, but the file holds {quoted(list(arrays)) or 'no array'}")
    if not name:
        keys = [key for key in arrays if key not in _COORDINATE_ARRAYS]
        usual = [key for key in keys if key in _FEATURE_ARRAYS]
        matrices = [key for key in keys if len(arrays[key].shape) > 1]
        best = usual or [key for key in matrices if key not in _LIKELY_COORDINATES] or matrices or keys
        if len(best) != 1 or (not usual and any(_may_be_coordinates_of(arrays[best[0]], arrays[key]) for key in keys)):
            raise InputError(
                f"the file holds {quoted(list(arrays)) or 'no array'}; the bag must be one array named 'features' or "
                f"'feats', or else name it with {option('array')}"
            )
        name = best[0]
    if arrays[name] is COLLECTION:
        raise InputError(f"{name!r} is a list or a group, and not one array; save its instances as one matrix")
    return name


def _may_be_coordinates_of(matrix: LazyArray, other: LazyArray) -> bool:
    """Whether `matrix` is as narrow as coordinates are, and `other` may be the real features."""
    if len(matrix.shape) < 2 or matrix.shape[-1] > _BOX_WIDTH:
        return False
    is_vector = other.dtype.kind == "f" and len(other.shape) == 1
    return other is COLLECTION or (is_vector and other.size > 1 and other.size not in matrix.shape)


def _choose_coordinates(candidates: list[LazyArray], instances: Array, name: str) -> Array | None:
    """The first array that has a point or a box for each instance. Refuses instances that these show are transposed."""
    rows, columns = instances.shape
    candidates = [array for array in candidates if array.dtype.kind in "iuf" and array.shape]
    for array in candidates:
        if 2 <= (width := array.shape[-1]) <= _BOX_WIDTH and array.size == rows * width > 0:
            return _read_matrix(array)[:, : 2 if width == _BOX_WIDTH else width]
    for array in candidates:
        if rows > 1 and rows not in array.shape and array.shape[-2:] in ((columns, 2), (columns, 3), (2, columns)):
            raise InputError(
                f"{name!r} has shape {instances.shape}, but the coordinates are those of {columns} instances, so it "
                "is transposed; save it with one instance a row"
            )
    return None


def _tile(notes: dict[str, Any]) -> Tile:
    """The tiles' size, from the attributes that STAMP, Trident or CLAM gives a file."""
    sizes = {key: as_number(str(np.ravel(notes[key])[0])) for key in notes if np.size(notes[key])}
    if "tile_size_um" in sizes or str(notes.get("unit")) == "um":
        return Tile(sizes.get("tile_size_um") or sizes.get("tile_size"), in_microns=True)
    if side := sizes.get("patch_size_level0") or (sizes.get("patch_size") or 0) * (sizes.get("downsample") or 0):
        return Tile(side)
    return Tile(sizes.get("patch_size"), int(sizes.get("patch_level") or 0))


def _annotation(arrays: dict[str, LazyArray], name: str, count: int) -> pd.Series:
    if name not in arrays or arrays[name].size != count:
        raise InputError(f"{option('explain_by')} is {name!r}, but no such array has a value for each instance")
    return pd.Series(arrays[name].read().ravel().astype(np.dtypes.StringDType()).tolist(), dtype=str)


def _read_matrix(array: LazyArray) -> Array:
    """The values as floats, without leading axes of length 1. A vector is one row."""
    shape = array.shape
    if 0 in shape[:-1] or shape == (0,):
        return np.empty((0, 0))
    if array.dtype.kind not in "biuf":
        raise InputError(f"the array holds values of type {array.dtype}, which are not real numbers")
    if not shape or not shape[-1] or prod(shape[:-2]) != 1:
        raise InputError(f"the array has shape {shape}; a bag is a matrix of (instances, features)")
    check_shape(prod(shape[:-1]), shape[-1])
    dtype = array.dtype.newbyteorder("=")
    keeps_precision = dtype in (np.float16, np.float32, np.float64)
    return np.ascontiguousarray(array.read(), dtype if keeps_precision else np.float64).reshape(-1, shape[-1])


# Tables. Names alone decide their columns' roles, so that a folder's files agree.


def read_bag_table(path: Path, options: ReadOptions, feature_names: list[str] | None = None) -> RawTable:
    """The cells of a CSV, .fcs or .h5ad file."""
    source = Source(path, options, Expected(lambda cell: names.plain(cell) in _NOT_FEATURE_COLUMNS))
    if source.ending == ".fcs":
        return read_fcs(source, [*(feature_names or ()), *options.ignore])
    return read_h5ad(source) if source.ending == ".h5ad" else read_delimited(source)


def _bag_in_table(table: RawTable, options: ReadOptions, feature_names: list[str] | None) -> BagContent:
    if options.missing:
        table.blank_out(options.missing)
    for condition in map(Condition.parse, options.where):
        codes, texts = table.distinct(column_given(table, condition.column, "where"))
        table = replace(table, cells=table.cells[passing(condition, texts)[0][codes]])
    if feature_names and table.names:
        features, coordinates = _match_columns(table, options, feature_names)
    else:
        features, coordinates = _infer_columns(table, options)
        feature_names = [table.names[column] for column in features] if table.names else None
    if not features:
        raise InputError("there are no feature columns")
    decimal, rows = options.decimal or decimal_mark(table, features), np.arange(len(table.cells))
    unused = sorted(set(range(table.width)) - {*features, *coordinates})
    label_name = options.instance_label_column
    named_labels = columns_meant(table, label_name, number_first=True) if label_name else []
    label = named_labels[0] if named_labels else named_instance_label([Column(table, column) for column in unused])
    instances = number_matrix(table, features, decimal, rows)
    places = number_matrix(table, coordinates, decimal, rows) if coordinates else None
    explained = column_given(table, options.explain_by, "explain_by") if options.explain_by else None
    labels, kinds = (None if column is None else table.text(column).to_pandas() for column in (label, explained))
    return BagContent(instances, places, feature_names, tuple(map(table.name, unused)), labels, table.axes, kinds)


def _match_columns(table: RawTable, options: ReadOptions, feature_names: list[str]) -> tuple[list[int], list[int]]:
    """The columns with these names, in this order, and those of the coordinates."""
    features = named_features(table, feature_names)
    if options.coordinates and all(columns_meant(table, name) for name in options.coordinates):
        return features, [column_given(table, name, "coordinates") for name in options.coordinates]
    others = sorted(set(range(table.width)) - set(features))
    return features, named_coordinates([Column(table, column) for column in others])


def _infer_columns(table: RawTable, options: ReadOptions) -> tuple[list[int], list[int]]:
    """The columns of the features, and those of the coordinates."""
    # Panels differ, so a file may lack an ignored column. `open_bags` refuses one that no file has.
    unwanted = [name for field in ("ignore", "where", "explain_by") for name in names_in(options, field)]
    ignored = {column for name in unwanted for column in columns_meant(table, name)}
    if table.names is None:
        ignored.update(*(columns_given(table, name, "ignore") for name in options.ignore))
    kept = {column for name in options.keep for column in columns_given(table, name, "keep")}
    coordinates = [column_given(table, name, "coordinates") for name in options.coordinates]
    labels = [column_given(table, name, "instance_label_column") for name in names_in(options, "instance_label_column")]
    free = sorted(set(range(table.width)) - {*ignored, *table.declared.row_names, *coordinates, *labels})
    if not table.names:
        return free, coordinates
    if declared := table.declared.features:
        others = [Column(table, column) for column in set(free) - {*declared, *kept}]
        return sorted(kept.union(declared) - ignored), coordinates or named_coordinates(others)
    undecided = [Column(table, column) for column in free if column not in kept]
    unused = {column.number for column in undecided if column.plain in _NOT_FEATURE_COLUMNS or column.is_saved_index}
    unused |= {column.number for column in undecided if not column.name and column.is_empty}  # after a last comma
    by_name = named_coordinates(undecided)
    if not coordinates and len(free) > len(unused) + len(by_name):  # x and y stay features if there are no others
        coordinates = by_name
    features = sorted(kept.union(free) - unused - set(coordinates))
    check_names(table, features, kept)
    return features, coordinates

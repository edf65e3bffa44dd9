"""Read a DataFrame, and the files that a library turns into one: Parquet, AnnData's .h5ad and cytometers' .fcs."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import scipy

from milrun.core.errors import InputError, quoted
from milrun.data.formats.source import MAX_BYTES, NoRowsError, Source, check_bytes, check_shape
from milrun.data.formats.table import Declared, RawTable, numbered_from_1
from milrun.data.options import option


def read_dataframe(frame: pd.DataFrame) -> RawTable:
    """The frame's columns, and then the named levels of its index."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    is_unnamed = not levels and list(frame.columns.map(str)) == [str(column) for column in range(frame.shape[1])]
    names = [str(name).strip() for name in (*frame.columns, *levels)]
    cells = numbered_from_1(frame.set_axis(range(frame.shape[1]), axis=1))
    for level in levels:
        cells[cells.shape[1]] = frame.index.get_level_values(level)
    if (is_blank := cells.isna().all(axis=1)).any():
        cells = cells[~is_blank]
    return RawTable(cells, None if is_unnamed else names, Declared(row_names=tuple(range(frame.shape[1], len(names)))))


def read_parquet(source: Source) -> RawTable:
    """The columns, with their stored types."""
    damaged = "this is not a Parquet file, or it is damaged"
    with source.open_for_library(damaged) as content, pyarrow.parquet.ParquetFile(content) as file:
        metadata = file.metadata
        check_shape(metadata.num_rows, metadata.num_columns)
        size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        check_bytes(size, MAX_BYTES, "the unpacked data")
        for column in file.schema_arrow:
            if pa.types.is_nested(column.type) and column.name not in source.options.ignore:
                raise InputError(f"column {column.name!r} holds lists or records; give each feature a column")
        return read_dataframe(file.read().to_pandas())


def read_h5ad(source: Source) -> RawTable:
    """A row for each cell: the columns of `obs`, and then the features.

    The features are `X`, or the entry of `obsm` or `layers` that the option `array` names. No other is loaded.
    """
    import h5py  # slow to import, and seldom needed

    with _needs_extra(".h5ad"):
        from anndata.io import read_elem
        from anndata.utils import make_index_unique

    name = source.options.array or "X"
    damaged = "this is not an .h5ad file, or it is damaged, or older than anndata 0.7; save it again with anndata"
    with source.open_for_library(damaged) as content, h5py.File(content) as file:
        obs, matrix = read_elem(file["obs"]), _find_matrix(file, name)
        origin, features = matrix.name.lstrip("/"), read_elem(matrix)
        is_embedding, axes = origin.startswith("obsm/"), None
        if not isinstance(features, pd.DataFrame):
            if is_embedding:
                names = [f"{name}_{number + 1}" for number in range(features.shape[1])]
            else:
                names = make_index_unique(read_elem(file["var"]).index.astype(object))
            features = pd.DataFrame(
                features.toarray() if scipy.sparse.issparse(features) else features, columns=names, copy=False
            )
        features = features.reset_index(drop=True)
        if is_embedding:
            # Two parts of one analysis share their principal axes, and nothing else shows it.
            basis = file["varm/PCs"][()] if name == "X_pca" and "varm/PCs" in file else features
            axes = hashlib.sha256(pd.util.hash_pandas_object(pd.DataFrame(basis)).to_numpy()).hexdigest()
    if len(features) != len(obs):
        raise InputError(f"{origin} has {len(features):,} rows, but obs has {len(obs):,}")
    cells = numbered_from_1(pd.concat([obs.reset_index(drop=True), features], axis=1))
    declared = Declared(features=tuple(range(obs.shape[1], cells.shape[1])))
    names = [str(column).strip() for column in cells.columns]
    return RawTable(cells, names, declared, notes={"features from": origin}, axes=axes)


def _find_matrix(file: Any, name: str) -> Any:
    """The matrix of this name in an .h5ad file, still unread. Refuses one that is past the limits."""
    matrices = {**file.get("layers", {}), **file.get("obsm", {})}
    remedy = f"{option('array')} chooses an entry of obsm or layers: {quoted(list(matrices)) or 'there is none'}"
    if "X" in file and file["X"].attrs.get("encoding-type") != "null":
        matrices["X"] = file["X"]
    if name not in matrices:
        raise InputError(f"there is no matrix {quoted([name])}; {remedy}")
    # A sparse matrix has its shape among its attributes. A DataFrame has none, and is small.
    shape = matrices[name].attrs.get("shape", getattr(matrices[name], "shape", (0, 0)))
    try:
        if len(shape) != 2:
            raise InputError("it is not a matrix")
        check_shape(int(shape[0]), int(shape[1]))
    except InputError as error:
        raise InputError(f"{quoted([name])} cannot be used, as {error}; {remedy}") from error
    return matrices[name]


def read_fcs(source: Source) -> RawTable:
    """A row for each event, on a linear scale, neither compensated nor transformed.

    A channel goes by its marker ($PnS), so that a changed panel cannot pass unseen, or else by its detector ($PnN).
    """
    with _needs_extra(".fcs"):
        from flowio import FlowData

    check_bytes(source.size, MAX_BYTES, "the file")
    damaged = "the file is damaged, or is not an .fcs file of one sample; export it again, or move it out of the folder"
    with source.open_for_library(damaged) as file:
        if FlowData(file, only_text=True).event_count == 0:
            raise NoRowsError("there are no events")
    with source.open_for_library(damaged) as file:
        sample = FlowData(file, ignore_offset_error=True)  # many cytometers give the data's end one byte too late
        events = sample.as_array().reshape(sample.event_count, sample.channel_count)
    markers = [marker.strip() for marker in sample.pns_labels]
    names = [
        marker if marker and markers.count(marker) == 1 else detector.strip()
        for marker, detector in zip(markers, sample.pnn_labels, strict=True)
    ]
    # The time of acquisition describes the run and not the cell, so it is no feature.
    time_column = () if sample.time_index is None else (sample.time_index,)
    return RawTable(numbered_from_1(events), names, Declared(row_names=time_column))


@contextmanager
def _needs_extra(ending: str) -> Iterator[None]:
    """Say how to install the extra `cells`, if an import fails."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{ending} files need the extra `cells` ({error}); in milrun's folder, run: pip install '.[cells]'"
        ) from error

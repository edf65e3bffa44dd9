"""Read a DataFrame or an AnnData, and the files that a library turns into one: Parquet, .h5ad and cytometers' .fcs."""

import hashlib
import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import scipy

from milrun.core.errors import InputError, needs_extra, quoted
from milrun.data.formats.source import MAX_BYTES, NoRowsError, Source, check_bytes, check_shape
from milrun.data.formats.table import Declared, RawTable, numbered_from_1
from milrun.data.options import option

# Channels that describe the run or the pulse's fit, and not the cell: those of flow cytometers, MACSQuant and CyTOF.
_INSTRUMENT_CHANNEL = re.compile(
    r"(?i)time ?(stamp|[ml]sw)?|hdr-\w+|(event|file|sample|cell)[ _]?(#|id|no\.?|num(ber)?|count|length|index)?|center"
    r"|offset|width|residual|amplitude|bead_?dist|bc_separation_dist|mahalanobis_dist|original_?index"
)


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
    """The cells of an .h5ad file. No matrix but that of the features is loaded."""
    import h5py  # slow to import, and seldom needed

    with needs_extra("an .h5ad file", "cells"):
        from anndata.io import read_elem

    damaged = "this is not an .h5ad file, or it is damaged, or older than anndata 0.7; save it again with anndata"
    with source.open_for_library(damaged) as content, h5py.File(content) as file:
        return _read_cells(file, source.options.array or "X", read_elem)


def read_anndata(data: Any, array: str | None) -> RawTable:
    """The cells of an AnnData, as those of its file would be."""
    data = data.to_memory() if data.isbacked else data
    parts = {name: getattr(data, name) for name in ("obs", "var", "X", "layers", "obsm", "varm")}
    raw = {} if data.raw is None else {"X": data.raw.X, "var": data.raw.var}
    return _read_cells(parts | {"raw": raw}, array or "X", lambda part: part)


def _read_cells(parts: Any, name: str, load: Callable[[Any], Any]) -> RawTable:
    """A row for each cell: the columns of `obs`, and then the features, which are the matrix of this `name`.

    `obsm["spatial"]` gives the coordinates.
    """
    from anndata.utils import make_index_unique

    origin, matrix = _find_matrix(parts, name)
    obs, features, axes = load(parts["obs"]), load(matrix), None
    if not isinstance(features, pd.DataFrame):
        if origin.startswith("obsm/"):
            names = [f"{name}_{number + 1}" for number in range(features.shape[1])]
        else:
            names = make_index_unique(load((parts["raw"] if origin == "raw/X" else parts)["var"]).index.astype(object))
        values = features.toarray() if scipy.sparse.issparse(features) else features
        features = pd.DataFrame(values, columns=names, copy=False)
    if len(features) != len(obs):
        raise InputError(f"{origin} has {len(features):,} rows, but obs has {len(obs):,}")
    features, places = features.reset_index(drop=True), pd.DataFrame()
    spatial = parts.get("obsm", {}).get("spatial")
    if name != "spatial" and getattr(spatial, "shape", 0) == (len(obs), 2) and not {"x", "y"} & {*obs, *features}:
        places = pd.DataFrame(np.asarray(spatial), columns=["x", "y"])
    if origin.startswith("obsm/"):
        # Two parts of one analysis share their principal axes, and nothing else shows it.
        basis = np.asarray(parts["varm"]["PCs"]) if name == "X_pca" and "PCs" in parts.get("varm", {}) else features
        axes = hashlib.sha256(pd.util.hash_pandas_object(pd.DataFrame(basis)).to_numpy()).hexdigest()
    cells = numbered_from_1(pd.concat([obs.reset_index(drop=True), features, places], axis=1))
    declared = Declared(features=tuple(range(obs.shape[1], obs.shape[1] + features.shape[1])))
    names = [str(column).strip() for column in cells.columns]
    return RawTable(cells, names, declared, notes={"features from": origin}, axes=axes)


def _find_matrix(parts: Any, name: str) -> tuple[str, Any]:
    """Where the matrix of this name is, and the matrix, still unread. Refuses one that is past the limits."""
    found = {key: (f"{kind}/{key}", own) for kind in ("layers", "obsm") for key, own in parts.get(kind, {}).items()}
    if "X" in parts.get("raw", {}):
        found["raw"] = "raw/X", parts["raw"]["X"]
    remedy = f"{option('array')} chooses raw, a layer or an entry of obsm: {quoted(list(found)) or 'there is none'}"
    if parts.get("X") is not None and getattr(parts["X"], "attrs", {}).get("encoding-type") != "null":
        found["X"] = "X", parts["X"]
    if name not in found:
        raise InputError(f"there is no matrix {quoted([name])}; {remedy}")
    # In a file, a sparse matrix has its shape among its attributes. A DataFrame there has none, and is small.
    matrix = found[name][1]
    shape = getattr(matrix, "attrs", {}).get("shape", getattr(matrix, "shape", (0, 0)))
    try:
        if len(shape) != 2:
            raise InputError("it is not a matrix")
        check_shape(int(shape[0]), int(shape[1]))
    except InputError as error:
        raise InputError(f"{quoted([name])} cannot be used, as {error}; {remedy}") from error
    return found[name]


def read_fcs(source: Source, wanted: Collection[str] = ()) -> RawTable:
    """A row for each event, on a linear scale, neither compensated nor transformed.

    A channel goes by its marker ($PnS), so that panels may differ, or else by its detector ($PnN). Of one marker's
    several channels, any that is `wanted` by its detector's name goes by that.
    """
    with needs_extra("an .fcs file", "cells"):
        from flowio import FlowData

    check_bytes(source.size, MAX_BYTES, "the file")
    damaged = "the file is damaged, or is not an .fcs file; export it again, or move it out of the folder"
    with source.open_for_library(damaged) as file:
        about = FlowData(file, only_text=True, nextdata_offset=0)
        widths = {int(about.text[f"p{number + 1}b"]) for number in range(about.channel_count)}
        if int(about.text.get("nextdata", 0)):
            raise InputError("the file has several data sets, which milrun cannot read; export each as an .fcs file")
    if odd := widths - {8, 16, 32, 64}:
        raise InputError(f"its values have {min(odd)} bits, which milrun cannot read; export it as floats in FCS 3")
    if about.event_count == 0:
        raise NoRowsError("there are no events")
    with source.open_for_library(damaged) as file:
        sample = FlowData(file, ignore_offset_error=True)  # many cytometers give the data's end one byte too late
        events = sample.as_array().reshape(sample.event_count, sample.channel_count)
    markers, detectors = ([name.strip() for name in names] for names in (sample.pns_labels, sample.pnn_labels))
    channels, names = list(zip(markers, detectors, strict=True)), []
    of_instrument = [at for at, channel in enumerate(channels) if any(map(_INSTRUMENT_CHANNEL.fullmatch, channel))]
    # A pulse's area, height and width share their marker, and end in -A, -H and -W.
    by_pulse = [marker + "".join(re.findall(r"-[AHW]$", detector)) for marker, detector in channels]
    for (marker, detector), pulse in zip(channels, by_pulse, strict=True):
        if marker and markers.count(marker) == 1:
            names.append(marker)
        elif not marker or detector in wanted:
            names.append(detector)
        else:
            names.append(pulse if by_pulse.count(pulse) == 1 else f"{marker} ({detector})")
    return RawTable(numbered_from_1(events), names, Declared(row_names=tuple(of_instrument)))

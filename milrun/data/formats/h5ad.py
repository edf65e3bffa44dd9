"""AnnData's .h5ad files, with one cell a row: the columns of `obs`, and then the features."""

import hashlib
import warnings
from typing import Any

import pandas as pd
from scipy.sparse import issparse

from milrun.core.errors import InputError
from milrun.data.formats.source import Source, check_shape, needing_cells, unreadable
from milrun.data.formats.table import Declared, Table, listed
from milrun.data.options import option


def recognises(source: Source) -> bool:
    """Whether the file has AnnData's ending."""
    return source.ending == ".h5ad"


def read(source: Source) -> Table:
    """The features are `X`, or the entry of `obsm` or `layers` that the option `array` names. No other is loaded."""
    import h5py  # slow to import, and seldom needed

    with needing_cells(".h5ad"):
        from anndata.io import read_elem
        from anndata.utils import make_index_unique

    name = source.options.array or "X"
    damaged = "this is not an .h5ad file, or it is damaged, or older than anndata 0.7; save it again with anndata"
    # anndata warns of old encodings and repeated names, both of which it deals with.
    with (
        source.open() as content,
        unreadable(damaged),
        h5py.File(content) as file,
        warnings.catch_warnings(action="ignore"),
    ):
        cells, stored = read_elem(file["obs"]).reset_index(drop=True), _chosen(file, name)
        values = read_elem(stored)
        if isinstance(values, pd.DataFrame):
            features = values.reset_index(drop=True)
        else:
            if stored.parent.name == "/obsm":
                names = [f"{name}_{number + 1}" for number in range(values.shape[1])]
            else:
                names = make_index_unique(read_elem(file["var"]).index.astype(object))
            features = pd.DataFrame(values.toarray() if issparse(values) else values, columns=names, copy=False)
        origin, axes = stored.name.lstrip("/"), None
        if origin.startswith("obsm/"):
            # Two parts of one analysis share their principal axes, and nothing else shows it.
            basis = file["varm/PCs"][()] if name == "X_pca" and "varm/PCs" in file else features
            axes = hashlib.sha256(pd.util.hash_pandas_object(pd.DataFrame(basis)).to_numpy()).hexdigest()
    if len(features) != len(cells):
        raise InputError(f"{origin} has {len(features):,} rows, but obs has {len(cells):,}")
    table = pd.concat([cells, features], axis=1).set_axis(range(1, len(cells) + 1))
    declared = Declared(features=tuple(range(cells.shape[1], table.shape[1])))
    names = [str(column).strip() for column in table.columns]
    return Table(table, names, declared, notes={"features from": origin}, axes=axes)


def _chosen(file: Any, name: str) -> Any:
    """The stored matrix of this name, once it is known to be within the limits."""
    matrices = {**file.get("layers", {}), **file.get("obsm", {})}
    others = f"the file has {listed(list(matrices))}" if matrices else "the file has none"
    remedy = f"{option('array')} names an entry of obsm or layers to use, and {others}"
    if "X" in file and file["X"].attrs.get("encoding-type") != "null":
        matrices["X"] = file["X"]
    if name not in matrices:
        raise InputError(f"there is no matrix {listed([name])}; {remedy}")
    stored = matrices[name]
    # A sparse matrix states its shape. A DataFrame has none, and is small.
    shape = stored.attrs.get("shape", getattr(stored, "shape", (0, 0)))
    try:
        if len(shape) != 2:
            raise InputError("it is not a matrix")
        check_shape(int(shape[0]), int(shape[1]))
    except InputError as error:
        raise InputError(f"{listed([name])} cannot be used, as {error}; {remedy}") from error
    return stored

"""MATLAB files: Andrews' three variables, a cell array of bags, a PRTools dataset, or one plain matrix."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat
from scipy.sparse import issparse

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.data.formats.source import Source, check_bytes, check_shape, unreadable
from milrun.data.formats.table import Form, Table, listed

MAX_BYTES = 500_000_000  # a compressed file is unpacked whole before its size is known

_EXPORT = (
    "in MATLAB, export `features` (one instance a row), `bag_ids` and `labels` (one for each instance) with "
    "save('bags.mat', 'features', 'bag_ids', 'labels', '-v7')"
)


def recognises(source: Source) -> bool:
    """Whether the file has MATLAB's byte-order mark or its ending."""
    return (source.magic[-2:] in (b"IM", b"MI") and b"\0" in source.magic) or source.ending == ".mat"


def read(source: Source) -> Table:
    """The bags in whichever of the known forms the variables have."""
    if source.magic.startswith(b"MATLAB 7.3"):
        raise InputError(f"MATLAB v7.3 files cannot be read; {_EXPORT}")
    check_bytes(source.size, MAX_BYTES, "the MATLAB file")
    damaged = f"this is not a MATLAB file, or it is damaged; {_EXPORT}"
    with source.open() as file, unreadable(damaged), warnings.catch_warnings(action="ignore"):
        stored = loadmat(file)
    variables = {name: value for name, value in stored.items() if not name.startswith("__")}
    with unreadable(f"the variables do not hold bags in the expected form; {_EXPORT}"):
        found = _known_form(variables)
    if found:
        form, table = found
        return replace(table, notes={"MATLAB layout": form})
    if "__function_workspace__" in stored:
        raise InputError(f"the file holds a MATLAB class object, which only MATLAB can open; {_EXPORT}")
    raise InputError(f"the variables ({listed(list(variables))}) are in no known layout; {_EXPORT}")


def _known_form(variables: dict[str, Any]) -> tuple[str, Table] | None:
    """The name of the form that the variables have, and their table."""
    if {"features", "bag_ids"} <= variables.keys():
        return "features, bag_ids and labels", _three_variables(variables)
    datasets = [name for name, value in variables.items() if {"data", "nlab", "ident"} <= set(value.dtype.names or ())]
    lists = [name for name, value in variables.items() if value.dtype == object and value.shape[1:] == (2,)]
    if len(datasets + lists) > 1:
        raise InputError(f"variables {listed(datasets + lists)} each hold bags; save one to a file of its own")
    if datasets:
        return "PRTools dataset", _prtools(variables[datasets[0]][0, 0])
    if lists:
        return "cell array of bags", _cell_array(variables[lists[0]])
    # Beside a vector of labels or ids, a matrix would hold features only.
    arrays = [value for value in variables.values() if np.prod(value.shape) > 1]
    if len(arrays) == 1 and arrays[0].dtype.kind in "iuf" and arrays[0].shape[0] > 1 and arrays[0].shape[1] > 2:
        matrix = _matrix(arrays[0], "the variable")
        return "one matrix", Table(pd.DataFrame(matrix, index=range(1, len(matrix) + 1), copy=False))
    return None


def _matrix(value: Any, what: str) -> Array:
    if value.ndim != 2 or value.dtype.kind not in "biuf":
        raise InputError(f"{what} is not a matrix of real numbers")
    check_shape(*value.shape)
    return np.asarray(value.toarray() if issparse(value) else value)


def _vector(value: Any) -> Array:
    """Numbers, rows of characters, or a cell array of either."""
    if issparse(value):
        check_shape(value.shape[0] * value.shape[1], 1)
        value = value.toarray()
    if value.dtype == object:
        return np.array([np.ravel(cell)[0] if np.size(cell) else None for cell in value.ravel()], dtype=object)
    return np.asarray(value).ravel()


def _three_variables(variables: dict[str, Any]) -> Table:
    ids = _vector(variables["bag_ids"])
    labels = _vector(variables["labels"]) if "labels" in variables else np.full(len(ids), "")
    return Table.from_matrix(_matrix(variables["features"], "`features`"), ids, labels)


def _cell_array(cells: Array) -> Table:
    bags = [_matrix(bag, f"bag {number}") for number, bag in enumerate(cells[:, 0], start=1)]
    for number, (bag, label) in enumerate(zip(bags, cells[:, 1], strict=True), start=1):
        if not bag.size:
            raise InputError(f"bag {number} is empty; a bag needs at least one instance")
        if bag.shape[1] != bags[0].shape[1]:
            raise InputError(f"bag {number} has {bag.shape[1]} columns, but bag 1 has {bags[0].shape[1]}")
        if np.size(label) > 1:
            raise InputError(f"bag {number} has {np.size(label)} labels; save a multi-label set as a table or as ARFF")
    sizes = [len(bag) for bag in bags]
    ids, labels = np.repeat(np.arange(1, len(bags) + 1), sizes), np.repeat(_vector(cells[:, 1]), sizes)
    return Table.from_matrix(np.concatenate(bags), ids, labels, form=Form.BAG_MATRICES)


def _prtools(dataset: Any) -> Table:
    names = dataset["lablist"]
    names = _vector(names[0, 0] if names.dtype == object else names)
    labels = np.array([None, *names], dtype=object)[dataset["nlab"][:, 0].astype(np.int64)]  # 0 is unlabelled
    return Table.from_matrix(_matrix(dataset["data"], "`data`"), _vector(dataset["ident"][0, 0]["milbag"]), labels)

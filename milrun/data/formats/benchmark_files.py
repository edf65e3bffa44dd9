"""Read the layouts in which the field's benchmarks are published: UCI Musk, Andrews' sparse text, and MATLAB files."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from milrun.core.bags import Array
from milrun.core.errors import InputError, quoted
from milrun.data.formats.delimited import split_rows
from milrun.data.formats.source import Source, check_bytes, check_shape, on_failure
from milrun.data.formats.table import Declared, Form, RawTable, numbered_from_1

MAX_MATLAB_BYTES = 500_000_000  # a compressed file is unpacked whole before its size is known

_ANDREWS_LINE = re.compile(r"[^\s:]+:(?P<bag>[^\s:]+):(?P<label>[^\s:]*)(?P<features>(?:\s+[0-9]{1,15}:[^\s:]+)*+)")
_HOW_TO_EXPORT = (
    "in MATLAB, export `features` (one instance a row), `bag_ids` and `labels` (one for each instance) with "
    "save('bags.mat', 'features', 'bag_ids', 'labels', '-v7')"
)


def read_musk(source: Source) -> RawTable:
    """Rows of `molecule, conformation, features…, class.` with no header."""
    text = re.sub(rb"(?m)(,[01]\.),+[ \t]*$", rb"\1", source.utf8)  # commas after the class start no column
    width = text.lstrip().partition(b"\n")[0].count(b",") + 1
    return RawTable(split_rows(text, width), declared=Declared(Form.ATTRIBUTES, bag=0, label=width - 1, row_names=(1,)))


def read_andrews(source: Source) -> RawTable:
    """Lines of `instance:bag:label index:value …`, with indices from 1, as a matrix as wide as the highest index."""
    ids, labels, sparse_rows = [], [], {}
    for number, line in enumerate(source.utf8.decode().split("\n"), start=1):
        if not (line := line.partition("#")[0].strip()):
            continue
        if not (parts := _ANDREWS_LINE.fullmatch(line)):
            raise InputError(f"row {number} is not of the form instance:bag:label index:value index:value …")
        try:
            pairs = np.array(parts["features"].replace(":", " ").split(), dtype=np.float64).reshape(-1, 2)
        except ValueError as error:
            raise InputError(f"row {number} has a value that is not a number ({str(error)[:80]})") from error
        indices = pairs[:, 0].astype(np.int64) - 1
        if (indices < 0).any() or len(np.unique(indices)) < len(indices):
            raise InputError(f"row {number} has a feature index that is 0 or repeated; indices start at 1")
        ids.append(parts["bag"])
        labels.append(parts["label"])
        sparse_rows[number] = indices, pairs[:, 1]
    width = max((int(indices.max(initial=0)) + 1 for indices, _ in sparse_rows.values()), default=0)
    check_shape(len(ids), width)
    features = np.zeros((len(ids), width))
    for instance, (indices, values) in zip(features, sparse_rows.values(), strict=True):
        instance[indices] = values
    table = _matrix_table(features, np.array(ids), np.array(labels))
    return replace(table, cells=table.cells.set_axis(list(sparse_rows)), sparse=True)


def read_matlab(source: Source) -> RawTable:
    """The bags in Andrews' three variables, a PRTools dataset, a cell array of bags, or one plain matrix."""
    with source.open_for_library(f"this is not a MATLAB file, or it is damaged; {_HOW_TO_EXPORT}") as file:
        if file.read(10) == b"MATLAB 7.3":
            raise InputError(f"MATLAB v7.3 files cannot be read; {_HOW_TO_EXPORT}")
        check_bytes(source.size, MAX_MATLAB_BYTES, "the MATLAB file")
        content = scipy.io.loadmat(file)
    with on_failure(f"the variables do not hold bags in the expected form; {_HOW_TO_EXPORT}"):
        layout, table = _matlab_table(content)
    return replace(table, notes={"MATLAB layout": layout})


def _matlab_table(content: dict[str, Any]) -> tuple[str, RawTable]:
    """The name of the layout that a MATLAB file's variables have, and their table."""
    variables = {name: value for name, value in content.items() if not name.startswith("__")}
    if {"features", "bag_ids"} <= variables.keys():
        ids = _as_vector(variables["bag_ids"])
        labels = _as_vector(variables["labels"]) if "labels" in variables else np.full(len(ids), "")
        features = _as_matrix(variables["features"], "`features`")
        return "features, bag_ids and labels", _matrix_table(features, ids, labels)
    datasets = [name for name, value in variables.items() if {"data", "nlab", "ident"} <= set(value.dtype.names or ())]
    cell_arrays = [name for name, value in variables.items() if value.dtype == object and value.shape[1:] == (2,)]
    if len(datasets + cell_arrays) > 1:
        raise InputError(f"variables {quoted(datasets + cell_arrays)} each hold bags; save one to a file of its own")
    if datasets:
        return "PRTools dataset", _prtools_table(variables[datasets[0]][0, 0])
    if cell_arrays:
        return "cell array of bags", _cell_array_table(variables[cell_arrays[0]])
    # Beside a vector of labels or ids, a matrix would hold features only.
    arrays = [value for value in variables.values() if np.prod(value.shape) > 1]
    if len(arrays) == 1 and arrays[0].dtype.kind in "iuf" and arrays[0].shape[0] > 1 and arrays[0].shape[1] > 2:
        return "one matrix", RawTable(numbered_from_1(_as_matrix(arrays[0], "the variable")))
    if "__function_workspace__" in content:
        raise InputError(f"the file holds a MATLAB class object, which only MATLAB can open; {_HOW_TO_EXPORT}")
    raise InputError(f"the variables ({quoted(list(variables))}) are in no known layout; {_HOW_TO_EXPORT}")


def _prtools_table(dataset: Any) -> RawTable:
    class_names = dataset["lablist"]
    class_names = _as_vector(class_names[0, 0] if class_names.dtype == object else class_names)
    labels = np.array([None, *class_names], dtype=object)[dataset["nlab"][:, 0].astype(np.int64)]  # 0 is unlabelled
    return _matrix_table(_as_matrix(dataset["data"], "`data`"), _as_vector(dataset["ident"][0, 0]["milbag"]), labels)


def _cell_array_table(cells: Array) -> RawTable:
    """`cells` has a row for each bag: its matrix, and its label."""
    bags = [_as_matrix(bag, f"bag {number}") for number, bag in enumerate(cells[:, 0], start=1)]
    for number, (bag, label) in enumerate(zip(bags, cells[:, 1], strict=True), start=1):
        if not bag.size:
            raise InputError(f"bag {number} is empty; a bag needs at least one instance")
        if bag.shape[1] != bags[0].shape[1]:
            raise InputError(f"bag {number} has {bag.shape[1]} columns, but bag 1 has {bags[0].shape[1]}")
        if np.size(label) > 1:
            raise InputError(f"bag {number} has {np.size(label)} labels; save a multi-label set as a table or as ARFF")
    sizes = [len(bag) for bag in bags]
    ids, labels = np.repeat(np.arange(1, len(bags) + 1), sizes), np.repeat(_as_vector(cells[:, 1]), sizes)
    return _matrix_table(np.concatenate(bags), ids, labels, Form.BAG_MATRICES)


def _matrix_table(features: Array, ids: Array, labels: Array, form: Form = Form.MATRIX) -> RawTable:
    """A matrix with each row's bag id and label after it, so that its columns keep their numbers."""
    count, width = features.shape
    if not count == len(ids) == len(labels):
        raise InputError(f"there are {count} instances, but {len(ids)} bag ids and {len(labels)} labels")
    cells = numbered_from_1(features)
    cells[width], cells[width + 1] = ids, labels
    return RawTable(cells, declared=Declared(form, bag=width, label=width + 1))


def _as_matrix(value: Any, what: str) -> Array:
    if value.ndim != 2 or value.dtype.kind not in "biuf":
        raise InputError(f"{what} is not a matrix of real numbers")
    check_shape(*value.shape)
    return np.asarray(value.toarray() if scipy.sparse.issparse(value) else value)


def _as_vector(value: Any) -> Array:
    """`value` holds numbers, rows of characters, or a cell array of either."""
    if scipy.sparse.issparse(value):
        check_shape(value.shape[0] * value.shape[1], 1)
        value = value.toarray()
    if value.dtype == object:
        return np.array([np.ravel(cell)[0] if np.size(cell) else None for cell in value.ravel()], dtype=object)
    return np.asarray(value).ravel()

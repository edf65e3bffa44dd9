"""A file or DataFrame with one instance a row."""

from dataclasses import replace
from itertools import compress

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.findings import Finding, is_kept
from milrun.data.bag_columns import Summary, left_out
from milrun.data.cohort import Cohort
from milrun.data.formats.registry import naming, read_table
from milrun.data.formats.source import check_shape
from milrun.data.formats.table import Form, Table
from milrun.data.inference.features import as_numbers, decimal_mark, number_matrix, read_features, with_texts_numbered
from milrun.data.inference.names import bag_table
from milrun.data.inference.roles import Columns, Instances, Request, Search, Template
from milrun.data.inference.rules import find_roles
from milrun.data.options import SURVIVAL, names_in

# The options that say how a file is saved, and the layouts that have no use for them.
_IDLE_IN = {
    "encoding": ("DataFrame", "excel", "parquet", "matlab", "h5ad"),
    "decimal": ("matlab", "h5ad"),
    "header": ("DataFrame", "parquet", "matlab", "h5ad", "weka", "keel", "musk", "andrews"),
    "sheet": ("DataFrame", "parquet", "matlab", "h5ad", "weka", "keel", "musk", "andrews", "csv"),
    "layout": ("DataFrame",),
    "array": ("DataFrame", "excel", "parquet", "matlab", "weka", "keel", "musk", "andrews", "csv"),
}


class TableFile:
    """A table of instances. `search` has the roles of its columns, and messages call it by `table_name`."""

    def __init__(self, request: Request) -> None:
        options, remarks, self.table_name = request.options, request.remarks, request.source
        with naming(request.source):
            for name in ("labels", "unlisted"):
                request.refuse_idle(name, "it applies only to a folder of bags; a table has a label column")
            wanted = [name for field in ("bag_column", "label_column", *SURVIVAL) for name in names_in(options, field)]
            expected = bag_table([*wanted, request.like.label_name if request.like else None])
            layout, table = read_table(request.source, options, expected)
            for name, layouts in _IDLE_IN.items():
                if layout in layouts and not (name == "encoding" and options.splits is not None):
                    request.refuse_idle(name, f"it does not apply to the layout {layout!r}")
            array, axes = options.array or "X", request.like.axes if request.like else None
            if axes not in (None, table.axes) and not is_kept(array, options.keep):
                found = f"{array!r} is an embedding, whose axes differ from file to file, and training had another"
                Finding.OTHER_AXES.act(found, array)
            remarks.reading["layout"] = layout
            remarks.warnings += table.warnings
            self.search = find_roles(Search(table, request))
            remarks.flow |= {"Rows in the table": len(table.cells), "Bags in the table": len(self.search.rows.ids)}

    def instances(self, cohort: Cohort) -> Instances:
        """The instances of the cohort's bags, before any merging."""
        rows, kept = cohort.parts, self.search.request.options.keep
        table, roles, like, remarks = self.search.table, self.search.roles, self.search.like, self.search.remarks
        owner = rows.owner[rows.owner >= 0]
        if len(owner) < len(rows.owner):
            table = replace(table, cells=table.cells[rows.owner >= 0])
        order = np.argsort(owner, kind="stable")
        with naming(self.table_name):
            decimal = self.search.options.decimal or decimal_mark(table, [*roles.coordinates, *roles.features])
            matrix = as_numbers(table, roles.features, decimal, order)
            if like is None and table.declared.features is None and table.declared.form is Form.FREE:
                matrix = self._without_bag_columns(table, matrix, owner, cohort)
            trained = like.categories if like else None
            matrix, categories = read_features(table, roles.features, matrix, decimal, owner, trained, remarks, kept)
            coordinates = number_matrix(table, roles.coordinates, decimal, order) if roles.coordinates else None
            if like and len(roles.features) < like.width:  # sparse rows end at their last value
                check_shape(len(owner), like.width)
                absent = sum(len(like.categories.get(at, [0])) for at in range(len(roles.features), like.width))
                matrix = np.pad(matrix, ((0, 0), (0, absent)))
        if decimal == ",":
            remarks.reading["decimal mark"] = "comma"
        named = self.search.named.values()
        if like is None and (ignored := sorted(set(range(table.width)).difference(roles.used(), *named))):
            remarks.reading["ignored columns"] = ", ".join(map(table.name, ignored))
        remarks.reading |= table.notes

        own_labels, column = None, roles.instance_label
        if column is None and "instance labels" in remarks.reading:  # the rows of a bag differ in the label column
            column = roles.label
        if column is not None:
            codes, texts = table.distinct(column)
            own_labels = codes[order], texts
        names = [table.names[column] for column in roles.features] if table.names else None
        columns = Columns(roles, table.width, table.names, table.declared.form is not Form.FREE, table.sparse)
        template = Template(len(roles.features), names, columns=columns, categories=categories, axes=table.axes)
        bags, numbers = Bags.from_sizes(matrix, np.bincount(owner)), np.asarray(table.cells.index)[order]
        return Instances(bags, np.arange(len(bags)), template, coordinates, own_labels, numbers)

    def _without_bag_columns(self, table: Table, matrix: Array, owner: Array, cohort: Cohort) -> Array:
        """The features' numbers without the columns that are left out, which lose that role."""
        roles = self.search.roles
        numbered, texts = with_texts_numbered(table, roles.features, matrix, owner)
        summary = Summary.of(Bags.from_sizes(numbered, np.bincount(owner)), np.random.default_rng(0))
        names, kept = list(map(table.name, roles.features)), np.isin(roles.features, list(self.search.kept))
        gone = left_out(summary, cohort, np.arange(len(cohort.whole)), names, kept, texts)
        roles.screened_out += tuple(compress(roles.features, gone))
        roles.features = list(compress(roles.features, ~gone))
        return matrix[:, ~gone] if gone.any() else matrix

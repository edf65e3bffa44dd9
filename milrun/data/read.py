"""Reads a user's bags from a file, a folder or a DataFrame.

The source gives a table, whose columns get their roles. `Cohort` then chooses the bags and reads what is known of each.
The instances come last.
"""

import os
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.bags import Array, Bags
from milrun.core.dataset import Dataset, Origin
from milrun.core.errors import InputError, located, refuse_unknown
from milrun.core.findings import Finding, is_kept
from milrun.core.storage import merged_bags
from milrun.data.bag_columns import Summary, left_out
from milrun.data.cohort import Cohort
from milrun.data.folders.read import Folder, is_folder
from milrun.data.folders.table_labels import with_labels
from milrun.data.formats.registry import idle_options, read_table
from milrun.data.formats.source import check_shape
from milrun.data.formats.table import Form, RawTable
from milrun.data.inference.features import (
    FeatureCells,
    decimal_mark,
    encoded_names,
    indicators,
    number_matrix,
    source_columns,
)
from milrun.data.inference.labels import instance_labels
from milrun.data.inference.names import bag_table
from milrun.data.inference.roles import ParsedTable, ReadInstances, Request, Template, TrainedTable
from milrun.data.inference.rules import find_roles
from milrun.data.options import SURVIVAL, Condition, ReadOptions, names_in, option
from milrun.learning.leaks import check_leaks

MOST_KINDS = 100  # of instance, in the column that `explain_by` names


def read_bags(source: Any, *, relative_to: str | os.PathLike[str] = ".", **options: Any) -> Dataset:
    """Read the bags in a file or DataFrame that has one instance a row, or one of the field's own layouts.

    The layout, and the role of each column, are worked out from the content unless an option gives them. Row
    numbers, ids, folds and columns that are constant within the bags or give the target away are not features, nor are
    coordinates and instance labels. Missing values stay NaN, for a model to impute, and a text column becomes one
    feature for each category.

    Parameters
    ----------
    source : str, path, DataFrame or AnnData
        The file or table; or a folder with one file for each bag. It is not changed. The option `labels` gives a
        table of the bags' labels, as a path or a DataFrame.
    relative_to : str or path, default "."
        The folder that a relative path in the options starts from.
    **options
        The fields of `ReadOptions`, such as `bag_column`, `label_column`, `group_column`, `splits` and `keep`.

    Returns
    -------
    Dataset
        The bags in order of first appearance. Its `reading` says how the file was understood, its `notices` what
        was chosen or left out, and its `warnings` what may be wrong.

    Raises
    ------
    InputError
        If the file cannot be read, could be read in two ways, or fails a check of docs/leaks.md. The message names the
        place and the remedy.

    See Also
    --------
    read_new : Read a second file with the features of the first.

    Examples
    --------
    >>> data = read_bags(pd.DataFrame({"bag": ["b", "a", "b"], "label": ["no", None, "yes"], "size": [1, 2, 3]}))
    >>> data.ids, data.labels.tolist(), data.bags[0].tolist()
    (['b', 'a'], [1, -1], [[1.0], [3.0]])
    """
    request = Request(source, checked_options(options), Path(relative_to))
    dataset = read(request)
    with located(request.name):
        return dataset if dataset is source and dataset.origin else check_leaks(dataset)


def read_new(source: Any, like: Dataset, *, labeled: bool = False, **options: Any) -> Dataset:
    """Read bags to predict, with the features of the training bags in the same order.

    Features are matched by name, or by position where either side has no names.

    Parameters
    ----------
    source : str, path, DataFrame or AnnData
        The file, folder or table of new bags.
    like : Dataset
        The training data.
    labeled : bool, default False
        Whether to read the labels too, as the training classes. A label that training did not have is an error,
        unless training set one class against the rest, or chose its `classes`.
    **options
        The fields of `ReadOptions`, usually those that the training file was read with. One that names a column
        which this file lacks is passed over.

    Returns
    -------
    Dataset
        The new bags, unlabelled unless `labeled` is set. `reading["extra columns"]` lists any columns that the
        training file did not have. `groups` is filled if this file has the training file's group column
        or, where that had none, one of its own.

    Raises
    ------
    InputError
        If the file cannot be read, or lacks one of the features.

    Examples
    --------
    >>> train = read_bags(pd.DataFrame({"bag": ["a", "b"], "label": [0, 1], "mass": [1.5, 2.5], "charge": [0.1, 0.2]}))
    >>> new = read_new(pd.DataFrame({"charge": [0.3], "mass": [3.5], "bag": ["c"]}), like=train)
    >>> new.ids, new.bags[0].tolist()
    (['c'], [[3.5, 0.3]])
    """
    settings = checked_options(options)
    return read(Request(source, settings, template=Template.of(like), labeled=labeled, explicit=frozenset()))


def read(request: Request) -> Dataset:
    """Read training bags, or new bags like them."""
    if isinstance(request.source, Dataset):
        return _as_it_is(request.source, request)
    if request.template:  # a model of some cells must get the same kind of cell
        given = {name.casefold() for name in names_in(request.options, "where")}
        more = [c for c in request.template.instance_conditions if Condition.parse(c).column.casefold() not in given]
        request = replace(request, options=request.options.model_copy(update={"where": request.options.where + more}))
    try:
        source = Folder(request) if is_folder(request.source) else TableFile(request)
        cohort = Cohort(source.parsed)
        instances = source.instances(cohort)  # last, so that a mistake in a table shows before gigabytes are read
    except OSError as error:
        path = error.filename or request.name
        raise InputError(f"{path}: the file cannot be read ({error.strerror or error})") from error
    return _dataset(request, cohort, instances)


def _as_it_is(data: Dataset, request: Request) -> Dataset:
    """Bags that have been read already. New ones must have the training bags' features, and their classes."""
    request.refuse_idle("a Dataset has been read already, so it takes no reading options", *ReadOptions.model_fields)
    if template := request.template:
        trained = encoded_names(template.names, template.categories)
        data.bags.check_features(len(source_columns(template.width, template.categories)), trained)
        if request.labeled and data.classes and not template.targets and template.coding.classes != data.classes:
            raise InputError(
                f"its classes are {data.classes}, and not {template.coding.classes}; read it with read_new"
            )
    return data


def _dataset(request: Request, cohort: Cohort, instances: ReadInstances) -> Dataset:
    """The instances in the cohort's bags, after any merging, with all that is known of them."""
    options, remarks = request.options, request.remarks
    bags, unmerged_ids = instances.bags, None
    present, part_counts = np.unique(cohort.merged_bag_of[instances.present], return_counts=True)
    if cohort.parsed.named["merge_by"]:
        unmerged_ids = np.repeat(np.array(cohort.unmerged_rows.ids, dtype=object)[instances.present], bags.sizes)
        bags = merged_bags(bags, part_counts)
    empty = tuple(cohort.table.ids[bag] for bag in np.setdiff1d(cohort.merged_bag_of, present))
    if empty:
        remarks.flow["Left out: no instances"] = len(empty)
    remarks.flow["Bags in the study"] = len(bags)

    template = request.template or cohort.completed(instances.template)
    bags.feature_names = encoded_names(template.names, template.categories)
    labels, is_asked_for = None, options.instance_label_column is not None
    if instances.labels is not None:
        with located(request.name):
            labels = instance_labels(*instances.labels, cohort.targets, is_asked_for, remarks)
    lacks_label_table = cohort.parsed.is_label_table and not options.labels
    origin = Origin(template, template.numbered_columns(), cohort.groups.name, cohort.splits_path, lacks_label_table)
    kinds = instances.annotations if options.explain_by else None
    if kinds is not None and (count := kinds.iloc[:, 0].nunique()) > MOST_KINDS:
        raise InputError(f"{option('explain_by')} names a column of {count:,} values; the limit is {MOST_KINDS}")
    return Dataset(  # the fields of the table and of the remarks become the dataset's, by name
        bags,
        **vars(cohort.table.at(present)),
        **vars(remarks),
        feature_names=bags.feature_names,
        indicators=indicators(template.width, template.categories),
        coordinates=instances.coordinates,
        instance_labels=labels,
        rows=instances.rows,
        sources=unmerged_ids,
        empty=empty,
        grouping=cohort.groups.grouping,
        kept=tuple(options.keep),
        origin=replace(origin, tiles=instances.tiles),
        annotations=instances.annotations,
    )


class TableFile:
    """A file or DataFrame with one instance a row. `parsed` has its columns' roles."""

    def __init__(self, request: Request) -> None:
        options, remarks, template = request.options, request.remarks, request.template
        with located(request.name):
            request.refuse_idle("it applies only to a folder of bags", "unlisted")
            expected = bag_table(request.column_names("bag_column", "label_column", *SURVIVAL))
            layout, table = read_table(request.source, options, expected)
            for_other_tables = ("encoding", "sheet") if options.splits or options.labels else ()
            idle = [name for name in idle_options(layout) if name not in for_other_tables]
            request.refuse_idle(f"it does not apply to the layout {layout!r}", *idle)
            array = options.array or "X"
            if template and template.axes not in (None, table.axes) and not is_kept(array, options.keep):
                doubt = f"{array!r} is an embedding, whose axes differ from file to file, and training had another"
                Finding.OTHER_AXES.act(doubt, array)
            remarks.reading["layout"] = layout
            remarks.warnings += table.warnings
            if request.labeled or request.insists_on("labels") or (template and "covariates" in template.study):
                table = with_labels(table, request)
            self.parsed = find_roles(ParsedTable(table, request.name, request))
            remarks.flow |= {"Rows in the table": len(table.cells), "Bags in the table": len(self.parsed.rows.ids)}

    def instances(self, cohort: Cohort) -> ReadInstances:
        """The instances of the cohort's bags, before any merging."""
        parsed, is_chosen = self.parsed, cohort.unmerged_rows.owner >= 0
        roles, remarks, owner = parsed.roles, parsed.remarks, cohort.unmerged_rows.owner[is_chosen]
        table = parsed.table if is_chosen.all() else replace(parsed.table, cells=parsed.table.cells[is_chosen])
        order = np.argsort(owner, kind="stable")
        with located(parsed.name):
            decimal = parsed.options.decimal or decimal_mark(table, [*roles.coordinates, *roles.features])
            if decimal == ",":
                remarks.reading["decimal mark"] = "comma"
            cells = FeatureCells(table, roles.features, decimal, order)
            if parsed.template:
                template, matrix = parsed.template, self._features_as_trained(cells, owner, parsed.template)
            else:
                template, matrix = self._infer_features(cells, owner, cohort)
            coordinates = number_matrix(table, roles.coordinates, decimal, order) if roles.coordinates else None
        remarks.reading |= table.notes

        labels, column = None, roles.instance_label
        if column is None and cohort.targets.from_instances:
            column = roles.label
        if column is not None:
            codes, texts = table.distinct(column)
            labels = codes[order], texts
        bags, row_numbers = Bags.from_sizes(matrix, np.bincount(owner)), np.asarray(table.cells.index)[order]
        annotations = self._annotations(table, order)
        return ReadInstances(bags, np.arange(len(bags)), template, coordinates, labels, row_numbers, annotations)

    def _annotations(self, table: RawTable, order: Array) -> pd.DataFrame | None:
        """The column that `explain_by` names and, of new cells, the other categories that `obs` has for them."""
        columns, features = self.parsed.named["explain_by"], table.declared.features
        if self.parsed.template and features:
            unused = sorted(set(range(features[0])) - self.parsed.roles.used())
            columns = columns + [column for column in unused if table.cells[column].dtype.kind == "O"]
        texts = {table.name(column): table.text(column).take(order).to_pandas() for column in columns}
        return pd.DataFrame(texts) if texts else None

    def _infer_features(self, cells: FeatureCells, owner: Array, cohort: Cohort) -> tuple[Template, Array]:
        """The features of a training file, less the columns that describe the bags, which lose that role."""
        parsed, table, roles = self.parsed, cells.table, self.parsed.roles
        is_fixed = table.declared.form is not Form.FREE
        if table.declared.features is None and not is_fixed:
            coded, texts = cells.with_texts_coded(owner)
            summary = Summary.of(Bags.from_sizes(coded, np.bincount(owner)), np.random.default_rng(0))
            names, kept = list(map(table.name, roles.features)), np.isin(roles.features, list(parsed.kept))
            is_left_out = left_out(summary, cohort, np.arange(len(cohort.merged_bag_of)), names, kept, texts)
            roles.screened_out += tuple(compress(roles.features, is_left_out))
            cells.drop(is_left_out)
            roles.features = cells.columns
        categories = cells.infer_categories(owner, parsed.remarks)
        matrix = cells.encode(categories, owner, parsed.remarks)
        if ignored := sorted(set(range(table.width)).difference(roles.used(), *parsed.named.values())):
            parsed.remarks.reading["ignored columns"] = ", ".join(map(table.name, ignored))
        header = [table.names[column] for column in roles.features] if table.names else None
        trained = TrainedTable(**vars(roles), width=table.width, names=table.names, fixed=is_fixed, sparse=table.sparse)
        return Template(len(roles.features), header, table=trained, categories=categories, axes=table.axes), matrix

    def _features_as_trained(self, cells: FeatureCells, owner: Array, template: Template) -> Array:
        """The features of new bags. Sparse rows end at their last value, so they may lack the last few."""
        count = len(cells.columns)
        categories = {at: levels for at, levels in template.categories.items() if at < count}
        matrix = cells.encode(categories, owner, self.parsed.remarks, self.parsed.accepted)
        if count == template.width:
            return matrix
        check_shape(len(matrix), template.width)
        width = len(source_columns(template.width, template.categories))
        return np.pad(matrix, ((0, 0), (0, width - matrix.shape[1])))


def checked_options(options: dict[str, Any]) -> ReadOptions:
    """The options, or a message that names the wrong one."""
    refuse_unknown("option", options, ReadOptions.model_fields)
    with located("in the options"):
        return ReadOptions(**options)

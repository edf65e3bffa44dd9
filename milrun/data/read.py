"""Read a user's bags from a file, a folder or a DataFrame."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, unknown
from milrun.core.storage import merged_bags
from milrun.data.cohort import Cohort
from milrun.data.folders.read import Folder, is_folder
from milrun.data.formats.registry import LAYOUTS, naming
from milrun.data.inference import features
from milrun.data.inference.labels import NO_CODING, instance_labels
from milrun.data.inference.roles import FileDataset, Request, Template
from milrun.data.options import ReadOptions, option
from milrun.data.table_bags import TableFile
from milrun.data.targets import study_of
from milrun.diagnostics.leaks import check_leaks

__all__ = ["ReadOptions", "read_bags", "read_new"]

_HOW_SAVED = ("encoding", "sheet", "decimal")


def read_bags(
    source: str | os.PathLike[str] | pd.DataFrame, *, relative_to: str | os.PathLike[str] = ".", **options: Any
) -> Dataset:
    """Read the bags in a file or DataFrame that has one instance a row, or one of the field's own layouts.

    The layout, and the role of each column, are worked out from the content unless an option gives them. Row
    numbers, ids, folds and columns that are constant within the bags or give the target away are not features, nor are
    coordinates and instance labels. Missing values stay NaN, for a model to impute, and a text column becomes one
    feature for each category.

    Parameters
    ----------
    source : str, path or DataFrame
        The file or table; or a folder with one file for each bag, whose label table is the option `labels`.
        A DataFrame is not changed.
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
    return _read_checked(Request(source, checked_options(options), Path(relative_to)))


def read_new(
    source: str | os.PathLike[str] | pd.DataFrame, like: Dataset, *, labeled: bool = False, **options: Any
) -> Dataset:
    """Read bags to predict, with the features of the training bags in the same order.

    Features are matched by name, or by position where either side has no names.

    Parameters
    ----------
    source : str, path or DataFrame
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
    return read(Request(source, checked_options(options), like=Template.of(like), labeled=labeled))


def read_first(source: Path, options: dict[str, Any], has_second: bool) -> tuple[Dataset, dict[str, Any]]:
    """`read_bags` for a command's first file, and the options that apply to it. The others must be the second's."""
    request = Request(source, checked_options(options), for_second=[] if has_second else None)
    dataset = _read_checked(request)
    return dataset, {name: value for name, value in options.items() if name not in (request.for_second or [])}


def read_second(source: Path, like: Dataset, options: dict[str, Any], labeled: bool = False) -> Dataset:
    """`read_new` for a command's second file, which shares the first one's options but may be saved in another way."""
    # UTF-8 comes first, since a wrong 8-bit encoding reads without an error. A wrong sheet or decimal mark gives one.
    left_out = [("encoding",), (), _HOW_SAVED, ("sheet", "decimal")]
    attempts = [{name: value for name, value in options.items() if name not in names} for names in left_out]
    errors = []
    for attempt in (attempt for number, attempt in enumerate(attempts) if attempt not in attempts[:number]):
        try:
            return read_new(source, like, labeled=labeled, **attempt)
        except InputError as error:
            errors.append(error)
    # An error that blames none of these options is about the content, and says the most.
    raise min(errors, key=lambda error: any(option(name) in str(error) for name in _HOW_SAVED))


def _read_checked(request: Request) -> Dataset:
    dataset = read(request)
    with naming(request.source):
        return check_leaks(dataset)


def read(request: Request) -> Dataset:
    """Read training bags, or new bags like them."""
    like, remarks = request.like, request.remarks
    origin = Folder(request) if is_folder(request.source) else TableFile(request)
    cohort = Cohort(origin.search, origin.table_name)
    found = origin.instances(cohort)  # last, so that a mistake in a table shows before gigabytes are read
    bags, sources = found.bags, None
    present, part_counts = np.unique(cohort.whole[found.present], return_counts=True)
    if origin.search.named["merge_by"]:
        sources = np.repeat(np.array(cohort.parts.ids, dtype=object)[found.present], bags.sizes)
        bags = merged_bags(bags, part_counts)
    empty = tuple(cohort.table.ids[bag] for bag in np.setdiff1d(cohort.whole, present))
    if empty:
        remarks.flow["Left out: no instances"] = len(empty)
    remarks.flow["Bags in the study"] = len(bags)

    classes, template = cohort.targets.classes, like
    if template is None:
        template = replace(
            found.template,
            coding=classes.coding if classes else NO_CODING,
            label_name=cohort.name_of(cohort.roles.label),
            group_name=cohort.name_of(cohort.roles.group),
            study=study_of(origin.search, cohort.targets, cohort.table.covariates),
            patient_pattern=cohort.groups.pattern,
        )
    bags.feature_names = features.encoded_names(template.names, template.categories)
    own_labels, is_asked_for = None, request.options.instance_label_column is not None
    if found.labels is not None and cohort.targets.marks:
        with naming(request.source):
            own_labels = instance_labels(*found.labels, cohort.targets.marks, is_asked_for, remarks)
    return FileDataset(
        bags,
        **vars(cohort.table.at(present)),
        **vars(remarks),
        feature_names=bags.feature_names,
        indicators=features.indicators(template.width, template.categories),
        coordinates=found.coordinates,
        instance_labels=own_labels,
        rows=found.rows,
        sources=sources,
        empty=empty,
        grouping=cohort.groups.grouping,
        kept=tuple(request.options.keep),
        template=template,
    )


def checked_options(options: dict[str, Any]) -> ReadOptions:
    """The options, or a message that names the wrong one."""
    for name in options:
        if name not in ReadOptions.model_fields:
            raise InputError(unknown("option", name, ReadOptions.model_fields))
    try:
        settings = ReadOptions(**options)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"option {first['loc'][0]} is {first['input']!r}: {cause}") from error
    if settings.layout is not None and settings.layout.lower() not in LAYOUTS:
        raise InputError(unknown("layout", settings.layout, LAYOUTS))
    return settings

"""Reading a command's bags, and telling the user what was read."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from milrun.core.dataset import TEST, TRAIN, Dataset
from milrun.core.errors import InputError
from milrun.core.findings import Finding
from milrun.data.cohort import what_was_read
from milrun.data.read import read_bags, read_new
from milrun.data.splits import PART_NAMES
from milrun.learning.model import Model
from milrun.study.console import announce, print_status


def place_of(source: Any, data: Dataset) -> Path:
    """The path of a source. Bags that were in memory get a name in its place, which tells them from others."""
    is_path = isinstance(source, str | os.PathLike)
    return Path(source).expanduser() if is_path else Path(f"{type(source).__name__}-{data.digest()[:8]}")


def read_training(source: Any, reading: dict[str, Any]) -> Dataset:
    """The bags to learn from."""
    return _announced(_part_of_split(read_bags(source, **reading), TRAIN), source)


def read_for_model(model: Model, source: Any, reading: dict[str, Any], labeled: bool = False) -> Dataset:
    """New bags, by the columns of a model's training file."""
    if model.schema is None and (reading or not isinstance(source, Dataset)):
        raise InputError("this model was fitted in Python on bags, not on a file, so it knows no columns to read")
    data = _part_of_split(model.schema.read(source, labeled=labeled, **reading) if model.schema else source, TEST)
    if text := what_was_read(data):
        print_status(text)
    return _announced(data, source)


def read_like(train: Dataset, source: Any, reading: dict[str, Any]) -> Dataset:
    """New bags, by the columns of the bags to learn from."""
    return _announced(read_new(source, train, **reading), source)


def _announced(data: Dataset, source: Any) -> Dataset:
    path = source if isinstance(source, str | os.PathLike) else ""
    announce(data.notices, data.warnings, path)
    if extra := data.reading.get("extra columns"):
        announce([], [f"These columns are not features of the training bags, and are ignored: {extra}"], path)
    return data


def _part_of_split(data: Dataset, part: int) -> Dataset:
    """The `TRAIN` or `TEST` bags of the one given split; all the bags if there is none."""
    if data.splits is None:
        return data
    if len(data.splits) > 1:
        raise InputError(
            f"--splits gives {len(data.splits)} splits, and a model is fitted or tested on one; name one split's file "
            "or, if a column has the folds, choose the bags with --where COLUMN!=FOLD or --where COLUMN=FOLD"
        )
    chosen, name = np.flatnonzero(data.splits[0] == part), PART_NAMES[part]
    notices = [*data.notices, f"Only the split's {len(chosen):,} {name} bags are used."]
    if part == TRAIN:
        apart = data.without_found_sites().apart_from(chosen, np.flatnonzero(data.splits[0] == TEST))
        if lost := len(chosen) - len(apart):
            overlap = f"{lost:,} of those belong with a test bag, or are copies of one, so they are not used"
            chosen, notices = apart, [*notices, Finding.SPLIT_THROUGH_GROUPS.act(overlap)]
    flow = data.flow | {f"Bags in the split's {name} part": len(chosen)}
    return replace(data.subset(chosen), splits=None, notices=notices, flow=flow, empty=())


def check_learnable(dataset: Dataset, prior: float | None) -> None:
    """Refuse labels that nothing can be learnt from, and a prior that has no meaning for them."""
    has_no_labels = not dataset.table.known.any() and not dataset.outcome.name
    if has_no_labels and dataset.origin and dataset.origin.lacks_label_table:
        raise InputError("the bags of a folder take their labels from a table; name it with --labels")
    if has_no_labels and dataset.origin:
        raise InputError(
            "no column of the training file is plainly the label; name it with --label-column. If it has none because "
            "its bags are all of one class, add a column `label`: 0 for known negatives, or 1 for known positives"
        )
    dataset.outcome.check_learnable(dataset.labels)
    if prior is not None and not 0 < prior < 1:
        raise InputError(f"the prior is a share, above 0 and below 1, not {prior}")
    if prior is not None and not dataset.one_class:
        raise InputError("--prior applies only when one class is labelled, and the other bags have no label")
    if dataset.covariates is not None and dataset.one_class:
        raise InputError("covariates need both classes to be labelled, and here only one is")


def label_remarks(dataset: Dataset) -> list[str]:
    """How the labels were read, so that a misspelt one shows."""
    labels = f"{dataset.outcome.summary(dataset.labels)}, {dataset.counts()['unlabeled']} unlabelled"
    setting = dataset.setting if dataset.outcome.class_names else dataset.outcome.task
    return list(filter(None, [what_was_read(dataset), f"Labels: {labels}.", f"Setting: {setting}."]))

"""The config that `milrun compare` makes up for a file."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from milrun.core.context import FitContext
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, MemoryBudgetError
from milrun.core.files import write_atomically
from milrun.core.storage import Selection
from milrun.core.yaml_file import to_yaml
from milrun.data.cohort import what_was_read
from milrun.data.folders.listing import data_name
from milrun.evaluation.metrics import measure
from milrun.evaluation.protocols.grouped import fewest_units
from milrun.learning.predictions import Predictions
from milrun.methods.registry import METHOD_INFO, METHODS, make_method, needs_target_sample

_FOLDS, _REPEATS = 5, 3
_MANY_PAIRS = 2e10  # instances² × features, past which a method that compares all pairs takes minutes
_WIDE = 2000  # features, past which tuning a model of each instance takes longer than all else
_ONE_CLASS_METHODS = ["auto", "milud", "pu-skc", "nnpu", "mean-pool", "citation-knn", "amilgdm", "ki-svm"]
_SUPERVISED_METHODS = ["auto", "mean-pool", "softmax-pool", "mi-kernel", "migraph", "miles", "mi-svm", "citation-knn"]
_SHIFT_METHODS = ["mics", "misssvm"]
_LINEAR_TIME = {"auto", "pu-skc", "nnpu", "mean-pool", "softmax-pool"}


def check_learnable(dataset: Dataset, prior: float | None) -> None:
    """Refuse labels that nothing can be learnt from, and a prior that has no meaning for them."""
    has_no_labels = not dataset.table.known.any() and not dataset.outcome.name
    if has_no_labels and dataset.reading.get("label tables") == "none":
        raise InputError("the bags of a folder take their labels from a table; name it with --labels")
    if has_no_labels and dataset.reading:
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
    counts = dataset.counts()
    labels = f"{dataset.outcome.summary(dataset.labels)}, {counts['unlabeled']} unlabelled"
    remarks = [f"Labels: {labels}.", f"Setting: {dataset.setting if dataset.classes else dataset.outcome.task}."]
    read = what_was_read(dataset)
    return [read, *remarks] if read else remarks


def comparison_config(
    dataset: Dataset, path: Path, options: dict[str, Any], methods: list[str] | None, prior: float | None, scale: bool
) -> tuple[dict[str, Any], list[str]]:
    """The config's content for the `dataset` at `path`, and remarks for the user on what it will and will not show."""
    check_learnable(dataset, prior)
    if "splits path" in dataset.reading:
        options = options | {"splits": dataset.reading["splits path"]}  # the config is saved in another folder
    if "labels" in options:
        options = options | {"labels": [str(Path(table).expanduser().resolve()) for table in options["labels"]]}
    protocol, splitting = _protocol(dataset)
    chosen, left_out = _methods(dataset, methods)
    remarks = [*label_remarks(dataset), splitting, *left_out]
    metrics = list(dataset.outcome.leading_metrics)
    if dataset.one_class:
        metrics = ["proxy_auc", "proxy_accuracy", "labeled_recall", "unlabeled_positive_rate"]
        remarks.append(
            "Only one class is labelled, so there is no ground truth and accuracy cannot be measured. The proxy "
            "metrics score labelled against unlabelled bags: they rank methods as the true ones would, but are lower."
        )
        if prior is None:
            remarks.append("The class prior is estimated in each fold; give it with --prior if you know it.")
    elif adapting := " and ".join(name for name in chosen if name in METHOD_INFO and needs_target_sample(name)):
        if dataset.table.known.all():
            remarks.append(
                f"There are no unlabelled bags for {adapting} to use. To show the methods each split's test bags, set "
                "test_as_target to true in the saved config."
            )
        else:
            remarks.append(
                f"The unlabelled bags are the target sample of {adapting}; the other methods do not see them."
            )
    if dataset.instance_labels is not None and len(dataset.classes) <= 2:
        metrics.append("instance_auc")
    name, unscaled = data_name(path), {} if scale else {"standardize": False}
    content = {
        "name": name,
        "datasets": [{"name": name, "path": str(path.resolve()), "seed_name": "bags", **unscaled, **options}],
        "protocol": protocol | {"test_as_target": False} | ({"prior": prior} if prior else {}),
        "methods": chosen,
        "trials": _REPEATS,
        "report": {"metrics": metrics},
    }
    if dataset.covariates is not None:
        content |= {"methods": _with_and_without(chosen), "report": {"metrics": metrics, "reference": "covariates"}}
        names = ", ".join(dataset.covariates.columns)
        remarks.append(f"Covariates: {names}. They are tried alone, and each method with and without them.")
    return content, remarks


def _with_and_without(methods: list[str]) -> list[dict[str, Any]]:
    """The entries that show what the instances add to the covariates, and the covariates to the instances."""
    entries: list[dict[str, Any]] = [{"method": "covariates"}]
    for method in methods:
        if method != "covariates":
            entries.append({"name": f"{method} alone", "method": method, "covariates": False})
            entries.append({"name": f"{method} + covariates", "method": method})
    return entries


def leading_with(metric: str, metrics: list[str], dataset: Dataset) -> list[str]:
    """`metrics` with `metric` first. One that does not apply to the dataset's labels is refused."""
    rng, outcome, count = np.random.default_rng(0), dataset.outcome, len(dataset.labels)
    scores, calibrated = (
        outcome.shaped(rng.normal(size=(count, outcome.width))),
        rng.random((count, outcome.calibrated_width)),
    )
    applying = [*metrics, *measure(Predictions.of(dataset.table, scores, calibrated), dataset.labels)]
    if metric not in applying:
        raise InputError(
            f"--metric {metric} does not apply to these labels; choose from {', '.join(dict.fromkeys(applying))}"
        )
    return list(dict.fromkeys([metric, *metrics]))


def _protocol(dataset: Dataset) -> tuple[dict[str, Any], str]:
    if dataset.splits is not None:
        return {"kind": "given-splits"}, "Splits: those given, each once."
    folds = max(2, min(_FOLDS, fewest_units(dataset.table.strata(), dataset.together)))
    whole = (
        "" if dataset.declared_groups is None else f", each {dataset.reading.get('group column', 'group')} on one side"
    )
    return {"kind": "cross-validation", "folds": folds}, f"Splits: {folds}-fold cross-validation{whole}."


def _default_methods(dataset: Dataset) -> list[str]:
    if dataset.covariates is not None:
        return ["auto"]
    if not dataset.classes:
        return [name for name in _SUPERVISED_METHODS if METHODS[name].takes_any_outcome]
    if dataset.one_class:
        return _ONE_CLASS_METHODS
    return _SUPERVISED_METHODS if dataset.table.known.all() else [*_SUPERVISED_METHODS, *_SHIFT_METHODS]


def _methods(dataset: Dataset, asked: list[str] | None) -> tuple[list[str], list[str]]:
    """The methods to run, and a remark on any that are left out."""
    bags, remarks = dataset.bags, []
    chosen = asked or _default_methods(dataset)
    if not asked and bags.n_instances**2 * max(50, min(bags.n_features, 200)) > _MANY_PAIRS:
        if slow := ", ".join(name for name in chosen if name not in _LINEAR_TIME):
            remarks.append(f"Left out, as too slow on so many instances: {slow}. --methods runs them anyway.")
        chosen = [name for name in chosen if name in _LINEAR_TIME]
    if not asked and bags.n_features > _WIDE:
        chosen = [name for name in chosen if name not in ("softmax-pool", "nnpu")]  # auto has that model in it
    most_of_them, able = Selection(bags, np.flatnonzero(np.arange(len(bags)) % _FOLDS)), []
    for name in chosen:
        try:
            if name in METHOD_INFO:
                make_method(name).check_size(most_of_them, FitContext())
            able.append(name)
        except MemoryBudgetError as error:
            remarks.append(f"Skipped {name}: {error}.")
    if not able:
        raise MemoryBudgetError(" ".join(remarks))
    return able, remarks


def save_config(content: dict[str, Any], folder: Path) -> Path:
    """Write config.yaml or, since the user may have edited one that differs, config-2.yaml and so on."""
    text = to_yaml(content)
    paths = (folder / (f"config-{number}.yaml" if number > 1 else "config.yaml") for number in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == text)
    write_atomically(path, text)
    return path

"""Fitted models on a test set, as a run of one trial, so that they are reported as any run is."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.evaluation.external_test import Evaluation
from milrun.evaluation.intervals import units_of
from milrun.experiment.config.schema import refuse_unknown
from milrun.experiment.run.plan import dataset_facts
from milrun.experiment.run.provenance import hardware, versions
from milrun.experiment.store.records import EXTERNAL_TEST, FORMAT, OK, Run, to_frame
from milrun.learning.model import Model

_FIRST = ("auc", "balanced_accuracy", "accuracy", "sensitivity", "specificity", "ppv", "npv", "average_precision", "f1")
_NOT_SHOWN = ("positive_rate", "commonest_label_rate", "_of_mean")  # the last stand beside their metrics


def model_facts(model: Model, path: Path) -> dict[str, Any]:
    """What a report's provenance says of a saved model."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    facts = {"method": model.about.get("method", ""), "covariates": bool(model.covariates)}
    return facts | {"file": str(path), "sha256": digest}


def check_alike(results: dict[str, Evaluation]) -> None:
    """Refuse models that cannot be paired, as they read other bags, labels or groups from the test set."""
    (first, ours), *others = ((name, result.predictions.table) for name, result in results.items())
    for name, theirs in others:
        same_bags = ours.ids == theirs.ids and np.array_equal(units_of(ours), units_of(theirs))
        if not same_bags or ours.outcome != theirs.outcome or ours.labels.tobytes() != theirs.labels.tobytes():
            raise InputError(f"{first} and {name} differ in their target, bags or groups; evaluate each by itself")


def external_run(
    results: dict[str, Evaluation],
    models: dict[str, dict[str, Any]],
    test: Dataset,
    path: Path,
    title: str,
    seed: int,
    metric: str | None = None,
    training_warnings: Sequence[str] = (),
) -> Run:
    """The run of `results` on the dataset `test`, which was read from `path`.

    `models` has what is known of each model, such as its `method` and its `file`. The reference is one of the
    covariates alone, or else the first. The report leads with `metric`.
    """
    measured = dict.fromkeys(key for result in results.values() for key in result.metrics)
    leading = [*_FIRST[:1], *test.outcome.leading_metrics, *_FIRST]
    if metric:
        refuse_unknown("metric", [metric], measured)
        leading.insert(0, metric)
    metrics = [key for key in dict.fromkeys([*leading, *measured]) if key in measured and not key.endswith(_NOT_SHOWN)]
    name, facts = path.resolve().name, dataset_facts(test) | {"path": str(path)}
    own = [text for result in results.values() for text in result.warnings]
    own += [f"In the training bags: {text}" for text in training_warnings]
    facts["warnings"] = list(dict.fromkeys([*own, *facts["warnings"]]))
    blind = [key for key in results if models[key].get("method") == "covariates"]
    config = {
        "name": name,
        "title": title,
        "datasets": [{"name": name, "path": str(path)}],
        "protocol": [{"kind": EXTERNAL_TEST}],
        "seed": seed,
        "report": {"metrics": metrics, "reference": [*blind, *results][0], "transpose": True},
    }
    info = {
        "format": FORMAT,
        "config": config,
        "settings": [],
        "methods": {key: {**models[key], "selection": ""} for key in results},
        "datasets": {name: facts},
        "versions": versions(),
        "hardware": hardware(),
    }
    records = [
        {"dataset": name, "method": key, "trial": 0, "status": OK}
        | {metric: found.value for metric, found in result.metrics.items()}
        for key, result in results.items()
    ]
    predictions = {row: result.predictions for row, result in enumerate(results.values())}
    resamples = {row: result.resamples for row, result in enumerate(results.values())}
    return Run(to_frame(records, []), info, predictions, resamples)

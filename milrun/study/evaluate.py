"""`evaluate`: fitted models on a test set. They make a run of one trial, which is reported as any run is."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.budget import memory_budget
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, located, refuse_unknown
from milrun.data.schema import load_model
from milrun.evaluation.external_test import Evaluation, evaluate_model
from milrun.evaluation.intervals import Interval
from milrun.experiment.run.fingerprint import hardware, versions
from milrun.experiment.run.plan import dataset_facts
from milrun.experiment.store.records import EXTERNAL_TEST, FORMAT, OK, Run, to_frame
from milrun.files import Outputs, write_csv, write_json
from milrun.learning.model import Model
from milrun.report.analysis.predictions import add_resamples
from milrun.report.analysis.scores import Scores
from milrun.report.document.terminal import WHOLE, for_terminal
from milrun.report.document.text import distinct
from milrun.report.output import Results, write_report
from milrun.study.console import announce, print_status, show
from milrun.study.options import DataOptions
from milrun.study.outputs import default_folder, evaluation_study, writing_in
from milrun.study.reading import place_of, read_for_model

_FIRST = ("sensitivity", "specificity", "ppv", "npv", "average_precision", "f1")
_NOT_SHOWN = ("positive_rate", "commonest_label_rate", "_of_mean")  # the last stand beside their metrics


def evaluate(
    model: Any,
    source: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    write: bool = True,
    metric: str = "",
    **options: Any,
) -> Results:
    """Measure fitted models on bags that they have not seen, as `milrun evaluate` does.

    Parameters
    ----------
    model : Model or path, or a list of those
        Any after the first are set against the first.
    source : path, DataFrame, AnnData or Dataset
        The labelled test bags.
    out : path, optional
        The folder for the report; by default `results/MODEL-on-SOURCE`.
    write : bool, default True
        Whether to write the report.
    metric : str, optional
        The metric that leads it.
    **options
        The command's other flags, such as `labels` and `where`.

    Returns
    -------
    Results

    Examples
    --------
    >>> import milrun, numpy as np
    >>> train, test = (milrun.load_dataset("musk1").subset(np.arange(start, 92, 2)) for start in (0, 1))
    >>> len(evaluate(milrun.fit(train, method="mean-pool"), test, write=False).predictions)
    46
    """
    given, listed = DataOptions(**options), model if isinstance(model, list | tuple) else [model]
    paths = [Path(f"model-{n + 1}" if isinstance(own, Model) else own).expanduser() for n, own in enumerate(listed)]
    results: dict[str, Evaluation] = {}
    with memory_budget(given.memory):
        for own, path in zip(listed, paths, strict=True):
            fitted = own if isinstance(own, Model) else load_model(path, given.device)
            data = read_for_model(fitted, source, given.read_options, labeled=True)
            name = path.stem if len({other.stem for other in paths}) == len(paths) else str(path)
            with located(test := place_of(source, data)):
                result = evaluate_model(fitted, _model_facts(fitted, None if fitted is own else path), data)
            results |= {name: result} if len(paths) > 1 else _beside_covariates(fitted, result, name)
            announce([], result.warnings)
            _check_alike(results)
    if metric:
        refuse_unknown("metric", [metric], distinct(key for result in results.values() for key in result.metrics))
    title = f"{', '.join(path.name for path in paths)} on {test.resolve().name}"
    run = as_run(results, data, test, title, given.seed, metric)
    if not write:
        return Results(run)
    folder = Path(out).expanduser() if out else None
    outputs = given.outputs(evaluation_study(test, given.read_options, folder, data.outcome), *paths, test)
    folder = folder or default_folder(f"{paths[0].stem}-on-{test.resolve().stem}", outputs)
    return publish_evaluation(run, folder, outputs)


def _beside_covariates(model: Model, result: Evaluation, name: str) -> dict[str, Evaluation]:
    """One model's result under its method's name, after that of its covariates alone if it has a model of those."""
    method = result.about["method"] or name
    if not model.covariates or method == "covariates":
        return {method: result}
    results = {}
    if model.covariates_alone:
        predictions = model.covariates_alone.predictions(result.predictions.table)
        results["covariates"] = Evaluation({"method": "covariates", "part_of": name}, predictions, [])
    return results | {f"{method} + covariates": result}


def _model_facts(model: Model, path: Path | None) -> dict[str, Any]:
    """What a report's provenance says of a model, and of any file that it came from."""
    facts = {"method": model.about.get("method", ""), "covariates": bool(model.covariates)}
    return facts | {"file": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()} if path else facts


def _check_alike(results: dict[str, Evaluation]) -> None:
    """Refuse models that cannot be paired, as they read other bags, labels or groups from the test set."""
    (first, ours), *others = ((name, result.predictions.table) for name, result in results.items())
    for name, theirs in others:
        same_bags = ours.ids == theirs.ids and np.array_equal(np.asarray(ours.groups), np.asarray(theirs.groups))
        if not same_bags or ours.outcome != theirs.outcome or ours.labels.tobytes() != theirs.labels.tobytes():
            raise InputError(f"{first} and {name} differ in their target, bags or groups; evaluate each by itself")


def as_run(results: dict[str, Evaluation], test: Dataset, path: Path, title: str, seed: int, metric: str) -> Run:
    """The run of `results` on the dataset `test`, which was read from `path`. Its `info` is evaluation.json.

    The reference is a model of the covariates alone, or else the first. The report leads with `metric`, if it has that.
    """
    measured = distinct(key for result in results.values() for key in result.metrics)
    order = distinct([metric, *test.outcome.leading_metrics, *_FIRST, *measured])
    metrics = [key for key in order if key in measured and not key.endswith(_NOT_SHOWN)]
    warnings = distinct([*(text for result in results.values() for text in result.warnings), *test.warnings])
    name = path.resolve().name
    of_covariates = [key for key, result in results.items() if result.about["method"] == "covariates"]
    config = {
        "name": name,
        "title": title,
        "datasets": [{"name": name, "path": str(path)}],
        "protocol": [{"kind": EXTERNAL_TEST}],
        "seed": seed,
        "report": {"metrics": metrics, "reference": [*of_covariates, *results][0], "transpose": True},
    }
    info: dict[str, Any] = {
        "warnings": warnings,
        "metrics": {},
        "format": FORMAT,
        "config": config,
        "settings": [],
        "methods": {key: result.about | {"selection": ""} for key, result in results.items()},
        "datasets": {name: dataset_facts(test) | {"path": str(path), "warnings": warnings}},
        "versions": versions(),
        "hardware": hardware(),
    }
    records = [{"dataset": name, "method": key, "trial": 0, "status": OK} | own.metrics for key, own in results.items()]
    run = Run(to_frame(records, []), info, dict(enumerate(result.predictions for result in results.values())))
    add_resamples(run)
    cells = {metric: Scores(run, metric).cells[0] for metric in measured}
    for key, result in results.items():
        info["metrics"][key] = {metric: _as_json(cells[metric].interval(key)) for metric in result.metrics}
    return run


def _as_json(interval: Interval) -> dict[str, float | None]:
    """Its `value`, `low` and `high`, with None for NaN."""
    return {end: None if np.isnan(value) else value for end, value in interval._asdict().items()}


def publish_evaluation(run: Run, folder: Path, outputs: Outputs, parts: Sequence[str] = WHOLE) -> Results:
    """Write the report of an external test, with evaluation.json and predictions.csv."""
    tested = zip(run.trials["method"], (run.predictions or {}).values(), strict=True)
    frames = {name: own.to_frame(truth=True) for name, own in tested if "part_of" not in run.info["methods"][name]}
    table = pd.concat(frames, names=["method"]).reset_index("method")
    with writing_in(folder, outputs):
        write_json(run.info, folder / "evaluation.json")
        write_csv(table, folder / "predictions.csv")
        results = write_report(run, folder)
    show(for_terminal(results.brief, parts))
    print_status(f"see {folder / 'report.html'}")
    return results

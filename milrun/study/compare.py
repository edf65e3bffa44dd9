"""`compare`: write a config for a user's bags, run it, and perhaps test the methods on a second file."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from milrun.core.budget import memory_budget
from milrun.core.context import FitContext
from milrun.core.dataset import Dataset
from milrun.core.device import CPU
from milrun.core.errors import InputError, MemoryBudgetError, located
from milrun.core.findings import as_names
from milrun.core.storage import Selection
from milrun.data.cohort import what_was_read
from milrun.data.folders.listing import data_name
from milrun.data.read import read_bags, read_new
from milrun.data.yaml_file import to_yaml
from milrun.evaluation.external_test import Evaluation, evaluate_model
from milrun.evaluation.metrics import measure
from milrun.evaluation.protocols.split import fewest_units
from milrun.experiment.config.loading import Experiment
from milrun.experiment.run.plan import make_plan
from milrun.experiment.store.records import OK, Run
from milrun.files import Outputs, numbered, write_atomically
from milrun.learning.predictions import Predictions
from milrun.methods.registry import METHOD_INFO, make_method, missing_libraries, needs_target_sample
from milrun.report.document.terminal import TABLE, VERDICT
from milrun.report.document.text import distinct
from milrun.report.output import Results
from milrun.study.console import announce, print_result, print_status
from milrun.study.evaluate import as_run, publish_evaluation
from milrun.study.fit import fit_dataset
from milrun.study.options import FitOptions, RunOptions
from milrun.study.outputs import (
    check_folder,
    default_folder,
    evaluation_study,
    move_aside_if_stale,
    study_of_run,
)
from milrun.study.reading import check_learnable, label_remarks, place_of
from milrun.study.run import run_plan

_FOLDS, _REPEATS = 5, 3
_MANY_PAIRS = 2e10  # instances² × features, past which a method that compares all pairs takes minutes
_WIDE = 2000  # features, past which tuning a model of each instance takes longer than all else
_ONE_CLASS_METHODS = ["auto", "milud", "pu-skc", "nnpu", "mean-pool", "citation-knn", "amilgdm", "ki-svm"]
_SUPERVISED_METHODS = ["auto", "mean-pool", "softmax-pool", "mi-kernel", "migraph", "miles", "mi-svm", "citation-knn"]
_SHIFT_METHODS = ["mics", "misssvm"]
_LINEAR_TIME = {"auto", "pu-skc", "nnpu", "mean-pool", "softmax-pool"}


def compare(
    source: Any,
    *,
    test: Any = None,
    out: str | os.PathLike[str] | None = None,
    quick: bool = False,
    trials: int | None = None,
    methods: Sequence[str] = (),
    metric: str = "",
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Results:
    """Cross-validate the methods that suit some bags, and write the report, as `milrun compare` does.

    Parameters
    ----------
    source : path, DataFrame, AnnData or Dataset
        The bags.
    test : path, DataFrame, AnnData or Dataset, optional
        Labelled bags on which each method is also tested, after a fit on all of `source`.
    out : path, optional
        The folder for the trials and the report; by default `results/NAME`. Calling it again resumes.
    quick : bool, default False
        One repeat of the cross-validation, and not three.
    trials : int, optional
        The number of repeats.
    methods : list of str, optional
        In place of those that suit the bags.
    metric : str, optional
        The metric that leads the report, and is tested.
    jobs : int, optional
        Worker processes; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    **options
        The command's other flags, such as `labels`, which may be a DataFrame, `covariates` and `explain_by`.

    Returns
    -------
    Results

    Examples
    --------
    >>> import milrun, tempfile
    >>> folder, musk = tempfile.TemporaryDirectory(), milrun.load_dataset("musk1")
    >>> results = compare(musk, methods=["mean-pool"], quick=True, out=folder.name, jobs=1)
    >>> results.summary.query("metric == 'auc'")[["method", "trials"]].values.tolist()
    [['mean-pool', 5]]
    """
    if idle := options.keys() & {"method", "false_alarm_rate"}:
        raise InputError(f"{min(idle)} is an option of fit; compare takes `methods`, and sets no threshold")
    given = FitOptions(**options)
    running = RunOptions(trials=trials, jobs=jobs, scheduler=scheduler, device=given.device, force=given.force)
    with memory_budget(given.memory):
        data = read_bags(source, **given.read_options)
        if data.splits is not None and (trials or 1) > 1:
            raise InputError("--trials repeats cross-validation, but given splits are each run once; leave it out")
        file = place_of(source, data)
        config, remarks = _config_for(data, file, given, list(as_names(methods or ())), metric)
        config |= {"trials": trials or (1 if quick else _REPEATS), "seed": given.seed}
        experiment = Experiment.from_dict(config, Path())
        is_cut_short = quick and not trials and data.splits is None
        plan = make_plan(experiment.as_quick() if is_cut_short else experiment, loaded={config["name"]: data})
        folder = Path(out or default_folder(plan.experiment.slug, Outputs(study_of_run(plan.info)))).expanduser()
        trained_on = {"training": [plan.info["datasets"][config["name"]]["sha256"]]}
        if test is not None:  # read now, so that a fault in it stops the command before the run
            test_data = read_new(test, data, labeled=True, **given.read_options | {"explain_by": None})
            test = place_of(test, test_data)
            study = evaluation_study(test, given.read_options, folder / "test", data.outcome)
            check_folder(folder / "test", given.outputs(study, file, test))
        print_result("\n".join(remarks))
        results = run_plan(plan, folder, running, parts=[VERDICT] if test else [TABLE, VERDICT])
        if moved := move_aside_if_stale(folder / "test", trained_on):
            print_status(f"the earlier test was of models fitted on other data, or scaled otherwise; see {moved}")
        if file.exists() and all(isinstance(table, str) for table in given.read_options.get("labels", [])):
            again = ["milrun", "run", str(_save_config(config, folder)), "--out", str(folder)]
            again += [
                part for name in ("device", "memory") if options.get(name) for part in (f"--{name}", str(options[name]))
            ]
            print_result(f"To repeat or change it: {shlex.join(again)}", wrap=False)
        if test and (measured := _fit_and_test(results.run, data, test_data, test, given)):
            warnings = [*(f"In the training bags: {text}" for text in data.warnings), *test_data.warnings]
            title = f"Fitted on {file.resolve().name}, tested on {test.resolve().name}"
            tested = as_run(measured, replace(test_data, warnings=warnings), test, title, given.seed, metric)
            print_status(f"{test}: {what_was_read(test_data) or 'as given.'}")
            announce(test_data.notices, tested.info["warnings"], test)
            outputs = given.outputs(study | trained_on, file, test)
            results.test = publish_evaluation(tested, folder / "test", outputs, [TABLE, VERDICT])
    return results


def _fit_and_test(run: Run, train: Dataset, test: Dataset, path: Path, options: FitOptions) -> dict[str, Evaluation]:
    """Fit each method that worked in the `run` on all of `train`, and measure it on `test`, which is at `path`."""
    results = {}
    for name in run.trials.loc[run.trials["status"] == OK, "method"].unique():
        recipe = {key: fact for key, fact in run.info["methods"][name].items() if key != "drivers"}
        try:
            model = fit_dataset(train, options.model_copy(update={"method": recipe["method"]}), recipe["covariates"])
            with located(path):
                results[name] = evaluate_model(model, recipe, test)
        except MemoryBudgetError as error:
            announce([], [f"{name} is left out of this test: {error}."], path)
    return results


def _config_for(
    dataset: Dataset, path: Path, options: FitOptions, methods: list[str] | None, metric: str
) -> tuple[dict[str, Any], list[str]]:
    """The config for the `dataset` at `path`, and remarks for the user on what it will and will not show."""
    reading, prior = options.read_options, options.prior
    check_learnable(dataset, prior)
    if dataset.origin and dataset.origin.splits_path and "splits" in reading:
        reading["splits"] = dataset.origin.splits_path  # the config is saved in another folder
    if "labels" in reading:
        reading["labels"] = [
            str(Path(table).expanduser().resolve()) for table in reading["labels"] if isinstance(table, str)
        ]
    protocol, splitting = _protocol(dataset)
    chosen, left_out = _methods(dataset, methods, options.device)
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
            remarks.append(f"The unlabelled bags are the target sample of {adapting}; the others do not see them.")
    if dataset.instance_labels is not None and len(dataset.outcome.class_names) <= 2:
        metrics.append("instance_auc")
    if metric:
        metrics = _leading_with(metric, metrics, dataset)
    name, unscaled = data_name(path), {} if options.scale else {"standardize": False}
    config: dict[str, Any] = {  # its `seed_name` is constant, so that renaming the file changes no split
        "name": name,
        "datasets": [{"name": name, "path": str(path.resolve()), "seed_name": "bags", **unscaled, **reading}],
        "protocol": protocol | {"test_as_target": False} | ({"prior": prior} if prior else {}),
        "methods": chosen,
        "trials": _REPEATS,
        # The numbers of a tile's embedding tell nobody anything, and ranking them would read the files again.
        "report": {"metrics": metrics, "drivers": bool(dataset.feature_names or not dataset.bags.on_disk)},
    }
    if dataset.covariates is not None:
        config |= {"methods": _with_and_without(chosen), "report": config["report"] | {"reference": "covariates"}}
        names = ", ".join(dataset.covariates.columns)
        remarks.append(f"Covariates: {names}. They are tried alone, and each method with and without them.")
    return config, remarks


def _with_and_without(methods: list[str]) -> list[dict[str, Any]]:
    """The entries that show what the instances add to the covariates, and the covariates to the instances."""
    entries: list[dict[str, Any]] = [{"method": "covariates"}]
    for method in methods:
        if method != "covariates":
            entries.append({"name": f"{method} alone", "method": method, "covariates": False})
            entries.append({"name": f"{method} + covariates", "method": method})
    return entries


def _leading_with(metric: str, metrics: list[str], dataset: Dataset) -> list[str]:
    """`metrics` with `metric` first. One that does not apply to the dataset's labels is refused."""
    # Random predictions show which metrics can be computed.
    rng, outcome, bags = np.random.default_rng(0), dataset.outcome, len(dataset.labels)
    scores = outcome.shaped(rng.normal(size=(bags, outcome.width)))
    calibrated = rng.random((bags, outcome.calibrated_width))
    applying = distinct([*metrics, *measure(Predictions(dataset.table, scores, calibrated), dataset.labels)])
    if metric not in applying:
        raise InputError(f"--metric {metric} does not apply to these labels; choose from {', '.join(applying)}")
    return distinct([metric, *metrics])


def _protocol(dataset: Dataset) -> tuple[dict[str, Any], str]:
    if dataset.splits is not None:
        return {"kind": "given-splits"}, "Splits: those given, each once."
    folds = max(2, min(_FOLDS, fewest_units(dataset.table.strata(), dataset.together)))
    group = dataset.group_column or "group"
    whole = "" if dataset.declared_groups is None else f", each {group} on one side"
    return {"kind": "cross-validation", "folds": folds}, f"Splits: {folds}-fold cross-validation{whole}."


def _default_methods(dataset: Dataset) -> list[str]:
    if dataset.covariates is not None:
        return ["auto"]
    if not dataset.outcome.class_names:
        return [name for name in _SUPERVISED_METHODS if METHOD_INFO[name].load().takes_any_outcome]
    if dataset.one_class:
        return _ONE_CLASS_METHODS
    return _SUPERVISED_METHODS if dataset.table.known.all() else [*_SUPERVISED_METHODS, *_SHIFT_METHODS]


def _methods(dataset: Dataset, asked: list[str] | None, device: str | None) -> tuple[list[str], list[str]]:
    """The methods to run, and a remark on any that are left out."""
    bags, remarks = dataset.bags, []
    chosen = asked or _default_methods(dataset)
    if not asked and bags.n_instances**2 * max(50, min(bags.n_features, 200)) > _MANY_PAIRS:
        if slow := ", ".join(name for name in chosen if name not in _LINEAR_TIME):
            remarks.append(f"Left out, as too slow on so many instances: {slow}. --methods runs them anyway.")
        chosen = [name for name in chosen if name in _LINEAR_TIME]
    if not asked and bags.n_features > _WIDE:
        chosen = [name for name in chosen if name not in ("softmax-pool", "nnpu")]  # auto has that model in it
    if not asked and device not in (None, CPU) and not missing_libraries("deep"):
        chosen = [*chosen, "abmil"]  # which reviewers ask for, and is too slow for a default on the processor
    # As many bags as a fold trains on, only to estimate the memory.
    training_fold, able = Selection(bags, np.flatnonzero(np.arange(len(bags)) % _FOLDS)), []
    for name in chosen:
        try:
            if name in METHOD_INFO:
                make_method(name).check_size(training_fold, FitContext())
            able.append(name)
        except MemoryBudgetError as error:
            remarks.append(f"Skipped {name}: {error}.")
    if not able:
        raise MemoryBudgetError(" ".join(remarks))
    return able, remarks


def _save_config(config: dict[str, Any], folder: Path) -> Path:
    """Write config.yaml or, since the user may have edited one that differs, config-2.yaml and so on."""
    text = to_yaml(config)
    paths = (folder / f"{name}.yaml" for name in numbered("config", "-"))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == text)
    write_atomically(path, text)
    return path

"""`run`: from a config to its trials and its report."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from milrun.core.budget import memory_budget
from milrun.core.errors import located
from milrun.core.findings import as_names, tells_of_an_action
from milrun.experiment.config.loading import Experiment, load_experiment
from milrun.experiment.run.execute import execute
from milrun.experiment.run.plan import Plan, make_plan
from milrun.experiment.run.workers import keep_freed_memory
from milrun.experiment.store.database import locked
from milrun.files import Outputs
from milrun.report.document.terminal import WHOLE
from milrun.report.output import Results
from milrun.study.console import announce, announce_compiling, on_command_line, print_status, progress
from milrun.study.options import RunOptions
from milrun.study.outputs import RUN_FILES, study_of_run, writing_in
from milrun.study.report import publish
from milrun.study.reproduction.published import users_figures

_NOTICE_CHARACTERS = 600


def run(config: Path, out: Path | None = None, **flags: Any) -> Results:
    """Run a config's experiment. The `flags` are the fields of `RunOptions`."""
    options = RunOptions(**flags)
    experiment = load_experiment(config, options.set).narrowed(options).adding(options.add)
    with memory_budget(options.memory):
        return run_plan(make_plan(experiment), out, options)


def run_config(
    config: str | os.PathLike[str], out: str | os.PathLike[str] | None = None, **options: Any
) -> pd.DataFrame:
    """Run a config as `milrun run` does, and return its summary. Calling it again resumes.

    The `options` are those from `quick` on. Progress, warnings and the causes of failed trials go to stderr.

    Parameters
    ----------
    config : str or path
        A YAML config.
    out : str or path, optional
        The folder for the trials and the report; by default `results/NAME`, or `results/NAME-quick`.
    quick : bool, default False
        Run only what the config's `quick` names.
    trials, seed : int, optional
        In place of the config's.
    datasets, methods : list of str, optional
        Run only these.
    add : list of str, optional
        Further methods, each as `module:Class`.
    set : list of str, optional
        Changes to the config, each as `KEY=VALUE`, such as "protocol.bias=0.2".
    jobs : int, optional
        Worker processes; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    device : str, optional
        Where `auto` and the networks compute, such as "cuda".
    memory : str, optional
        Each process's memory budget, such as "8GB".
    force : bool, default False
        Replace files that milrun did not write for this study.

    Returns
    -------
    DataFrame
        The content of summary.csv: a row for each dataset, setting, method and metric.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     config = pathlib.Path(folder, "study.yaml")
    ...     _ = config.write_text("{datasets: musk1, protocol: {kind: holdout}, methods: citation-knn, trials: 2}")
    ...     table = run_config(config, out=pathlib.Path(folder, "out"), jobs=1)
    >>> table.query("metric == 'auc'")[["dataset", "method", "trials"]].values.tolist()
    [['musk1', 'citation-knn', 2]]
    """
    options |= {key: as_names(options.get(key) or ()) for key in ("datasets", "methods", "add", "set")}
    return run(Path(config), Path(out) if out else None, **options).summary


def run_plan(
    plan: Plan, folder: Path | None, options: RunOptions, borrow_from: Iterable[Path] = (), parts: Sequence[str] = WHOLE
) -> Results:
    """Run the trials that neither `folder` nor the folders `borrow_from` hold yet, and publish the report.

    The terminal gets those `parts` of it.
    """
    experiment = plan.experiment
    if folder is None:
        folder, *borrow_from = (Path("results", name) for name in experiment.folder_names)
    with located("report.published"):
        plan.info |= users_figures(experiment)
    outputs = Outputs(study_of_run(plan.info, experiment.folder, folder), options.force, _input_files(experiment))
    guarded = writing_in(folder, outputs, RUN_FILES)
    _announce_datasets(plan)
    if not options.scheduler:
        announce_compiling()
        if on_command_line.get():
            keep_freed_memory()  # with one job, this process is the worker
    with locked(folder), guarded:
        try:
            with progress(experiment.config.name) as on_progress:
                finished = execute(
                    plan, folder, options.jobs, options.scheduler, borrow_from, on_progress, options.device
                )
        except KeyboardInterrupt:
            print_status("interrupted; finished trials are stored, and the same command resumes")
            raise
        results = publish(finished, folder, parts)
    timing = finished.info["timing"]
    counts = f"{timing['computed']} trials run and {timing['reused']} reused in {timing['wall_seconds']} s"
    print_status(f"{counts}; see {folder / 'report.html'}")
    return results


def _input_files(experiment: Experiment) -> list[Path]:
    paths = [path for spec in experiment.config.datasets for path in (spec.path, *spec.labels, spec.splits)]
    return [experiment.file(path) for path in (experiment.config.report.published, *paths) if path]


def _announce_datasets(plan: Plan) -> None:
    if plan.stand_in_warning:
        print_status(f"warning: {plan.stand_in_warning}")
    for name, cause in plan.unavailable.items():
        print_status(f"dataset {name} is unavailable: {cause}")
    for name, facts in plan.info["datasets"].items():
        if facts.get("read") and name not in plan.loaded:
            print_status(f"{name}: {facts['read']}")
        announce(_within_room(facts.get("notices", [])), facts.get("warnings", []), name)


def _within_room(notices: list[str]) -> list[str]:
    """All that was done about leaks, and as many of the other notices as leave room on the screen for the results."""
    shown, room = [], _NOTICE_CHARACTERS - sum(map(len, filter(tells_of_an_action, notices)))
    for text in notices:
        if tells_of_an_action(text) or (room := room - len(text)) >= 0:
            shown.append(text)
    return shown if shown == notices else [*shown, f"The report has {len(notices) - len(shown)} more."]

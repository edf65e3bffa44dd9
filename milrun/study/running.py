"""Running an experiment with progress on the terminal, and publishing what it found."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from milrun.core.budget import memory_budget
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.core.files import Outputs
from milrun.experiment.config.loading import Experiment
from milrun.experiment.config.schema import located
from milrun.experiment.run.execute import execute
from milrun.experiment.run.local import keep_freed_memory
from milrun.experiment.run.plan import make_plan
from milrun.experiment.store.database import STORE_NAME, holds_run, load_run, locked
from milrun.experiment.store.predictions_file import write_predictions
from milrun.experiment.store.records import Run, write_records
from milrun.report.analysis.scores import Scores, missing_predictions
from milrun.report.document.text import counted
from milrun.report.joining import join_runs
from milrun.report.output import write_report
from milrun.report.tables.details import tracebacks, troubles
from milrun.report.wording.names import method_title
from milrun.reproduction.published import own_figures, published_for
from milrun.reproduction.stored import Stored
from milrun.study.console import announce, announce_compiling, note, progress, show
from milrun.study.outputs import study_in, study_of_run, writing_in

_MOST_NOTES = 20
_OF_AN_EVALUATION = ("predictions.csv",)
_PART_FOLDER = "selection"


def run_experiment(
    experiment: Experiment,
    folder: Path | None,
    jobs: int | None,
    scheduler: str | None,
    memory: str | None,
    borrow_from: Iterable[Path] = (),
    loaded: dict[str, Dataset] | None = None,
    stored: Stored | None = None,
    from_python: bool = False,
    force: bool = False,
) -> Run:
    """Run what `folder` and the folders `borrow_from` have not stored yet, and publish the results.

    The `stored` trials are shown beside them. A caller `from_python` gets no tables printed.
    """
    folder = folder or Path("results") / experiment.slug
    with located("report.published"):
        figures = own_figures(experiment)
    inputs = [experiment.config.report.published, *(spec.path for spec in experiment.config.datasets)]
    inputs += [table for spec in experiment.config.datasets for table in (*spec.labels, spec.splits)]
    with memory_budget(memory):
        plan = make_plan(experiment, loaded)
        plan.info |= figures
        if stored:
            stored.join(plan)
        outputs = Outputs(
            study_of_run(plan.info, experiment.folder, folder),
            force,
            [experiment.file(path) for path in inputs if path],
        )
        guarded = writing_in(folder, outputs, _OF_AN_EVALUATION)
        if plan.fallback_warning:
            note(f"warning: {plan.fallback_warning}")
        for name, cause in plan.unavailable.items():
            note(f"dataset {name} is unavailable: {cause}")
        for name, facts in plan.info["datasets"].items():
            if facts.get("read") and name not in (loaded or {}):
                note(f"{name}: {facts['read']}")
            announce(facts.get("notices", []), facts.get("warnings", []), name)
        if not scheduler:
            announce_compiling()
        if not scheduler and not from_python:
            keep_freed_memory()  # with one job, this process is the worker
        with locked(folder), guarded:
            try:
                with progress(experiment.config.name) as on_progress:
                    run = execute(plan, folder, jobs, scheduler, borrow_from, on_progress)
            except KeyboardInterrupt:
                note("interrupted; finished trials are stored, and the same command resumes")
                raise
            publish(run, folder, tables=not from_python)
    timing = run.info["timing"]
    note(f"{timing['computed']} trials run and {timing['reused']} reused in {timing['wall_seconds']} s; see {folder}")
    return run


def report_runs(
    folders: list[Path],
    out: Path | None,
    methods: list[str] | None = None,
    datasets: list[str] | None = None,
    force: bool = False,
    **style: Any,
) -> Run:
    """Publish one folder's run again in place or, in `out`, the runs of all the folders as one.

    `style` replaces keys of the config's `report`.
    """
    for folder in folders:
        if not holds_run(folder):
            raise InputError(f"{folder} holds no run")
    if len(folders) == 1 and (methods or datasets):
        out = out or folders[0] / _PART_FOLDER  # the run's own files stay whole
    elif len(folders) == 1 and (out is None or (out.exists() and out.samefile(folders[0]))):
        with locked(folders[0]):
            run = _styled(load_run(folders[0]), style)
            with writing_in(folders[0], Outputs(study_in(folders[0], run.info), force), _OF_AN_EVALUATION):
                publish(run, folders[0])
        return run
    if out is None:
        raise InputError("name a folder for the joint report with --out")
    if out.exists() and any(map(out.samefile, folders)):
        raise InputError(f"{out} is one of the runs to join; choose another folder with --out")
    if (out / STORE_NAME).exists():  # whose trials the report would no longer describe
        raise InputError(f"the report would overwrite the run in {out}; choose another folder with --out")
    run = _styled(join_runs({folder: load_run(folder) for folder in folders}, methods, datasets), style)
    with writing_in(out, Outputs(study_of_run(run.info), force), _OF_AN_EVALUATION), locked(out):
        publish(run, out)
    note(f"see {out}")
    return run


def _styled(run: Run, style: dict[str, Any]) -> Run:
    given = {key: value for key, value in style.items() if value is not None}
    if given:
        run.info["config"].setdefault("report", {}).update(given)
    return run


def publish(run: Run, folder: Path, tables: bool = True) -> None:
    """Write the records and the report, and print the tables and what went wrong in any trial."""
    write_records(run, folder)
    write_predictions(run, folder)
    report = write_report(run, folder, published_for(run))
    if tables:
        show(report)
    announce(missing_predictions(Scores(run, "accuracy")), [])
    for column in ("warnings", "status"):
        counts = troubles(run, column)
        for (dataset, method, text), count in counts.head(_MOST_NOTES).items():
            note(f"{method_title(run, method)} on {dataset}, {counted(count, 'trial')}: {text}")
        if len(counts) > _MOST_NOTES:
            note(f"and {len(counts) - _MOST_NOTES} more; see the {column} column of {folder / 'trials.csv'}")
    for heading, lines in tracebacks(run)[:_MOST_NOTES]:
        note("\n".join([f"{heading}:", *lines]))

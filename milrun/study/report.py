"""`report`: the tables and figures of stored runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from milrun.core.errors import InputError, counted
from milrun.experiment.store.database import STORE_NAME, holds_run, load_run, locked
from milrun.experiment.store.predictions import write_predictions
from milrun.experiment.store.records import Run, parsing, write_records
from milrun.files import Outputs
from milrun.report.analysis.scores import Scores, missing_predictions
from milrun.report.document.terminal import WHOLE, for_terminal
from milrun.report.joining import join_runs
from milrun.report.output import Results, write_report
from milrun.report.tables.details import tracebacks, troubles
from milrun.report.wording.names import method_title
from milrun.study.console import announce, print_status, show
from milrun.study.outputs import RUN_FILES, study_in, study_of_run, writing_in
from milrun.study.reproduction.published import published_for

_MOST_NOTES = 3
_PART_FOLDER = "selection"


def report(
    folders: list[Path],
    out: Path | None = None,
    *,
    methods: list[str] | None = None,
    datasets: list[str] | None = None,
    published: bool = True,
    force: bool = False,
    **style: Any,
) -> Run:
    """Publish one folder's run again in place or, in `out`, the runs of all the folders as one.

    `style` replaces keys of the config's `report`. Without `published`, no published figure is shown.
    """
    for folder in folders:
        if not holds_run(folder):
            raise InputError(f"{folder} holds no run")
    is_whole_run = len(folders) == 1 and not (methods or datasets)
    if out is None and len(folders) > 1:
        raise InputError("name a folder for the joint report with --out")
    out = out or (folders[0] if is_whole_run else folders[0] / _PART_FOLDER)  # the run's own files stay whole
    in_place = out.exists() and any(map(out.samefile, folders))
    if in_place and not is_whole_run:
        raise InputError(f"{out} is one of the runs to join; choose another folder with --out")
    if not in_place and (out / STORE_NAME).exists():  # whose trials the report would no longer describe
        raise InputError(f"the report would overwrite the run in {out}; choose another folder with --out")
    # Reading checks only the outline of run.json. A fault further in shows when the report uses that part.
    with parsing(f"run.json in {' or '.join(map(str, folders))} is damaged", "; restore it, or run its config again"):
        if in_place:
            with locked(out):  # before it is read, since a run may be under way
                run = _styled(load_run(out), style)
                with writing_in(out, Outputs(study_in(out, run.info), force), RUN_FILES):
                    publish(run, out, published=published)
        else:
            run = _styled(join_runs({folder: load_run(folder) for folder in folders}, methods, datasets), style)
            with writing_in(out, Outputs(study_of_run(run.info), force), RUN_FILES), locked(out):
                publish(run, out, published=published)
    print_status(f"see {out / 'report.html'}")
    return run


def _styled(run: Run, style: dict[str, Any]) -> Run:
    run.info["config"].setdefault("report", {}).update(style)
    return run


def publish(run: Run, folder: Path, parts: Sequence[str] = WHOLE, published: bool = True) -> Results:
    """Write the records and the report, and print those `parts` of it and what went wrong in any trial."""
    write_records(run, folder)
    write_predictions(run, folder)
    results = write_report(run, folder, published_for(run) if published else None)
    show(for_terminal(results.brief, parts))
    announce(missing_predictions(Scores(run, "accuracy")), [])
    for column in ("warnings", "status"):
        counts = troubles(run, column)
        for (dataset, method, text), count in counts.head(_MOST_NOTES).items():
            print_status(f"{method_title(run, method)} on {dataset}, {counted(count, 'trial')}: {text}")
        if len(counts) > _MOST_NOTES:
            print_status(f"and {len(counts) - _MOST_NOTES} more; see the {column} column of {folder / 'trials.csv'}")
    for heading, lines in tracebacks(run)[:1]:
        print_status("\n".join([f"{heading}:", *lines]))
    return results

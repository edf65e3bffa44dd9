"""Rerun some methods on the current code, splice them into the reference results, and rebuild reports and claims.

python -m scripts.refresh_results --methods mics,miles                        in every experiment that has them
python -m scripts.refresh_results --experiments mics-table1 --methods all     one experiment, new or changed
python -m scripts.refresh_results                                             run nothing; rebuild from the records

New trials are stored under --scratch, so the same command resumes, and experiments share their common trials. A stored
trial is reused only while its code is the same, so start a long run from a copy of the code, with --reference naming
the real folder. --records-only writes trials.csv and run.json, and leaves the reports and claims as they are. A method
that has no records and is not among --methods is left out, so a new experiment can be filled a few methods at a time.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from milrun.core.errors import InputError, located, refuse_unknown
from milrun.experiment.config.loading import Experiment, Overrides, load_experiment
from milrun.experiment.config.schema import Config
from milrun.experiment.run.execute import execute
from milrun.experiment.run.plan import Plan, make_plan
from milrun.experiment.store.database import STORE_NAME, locked
from milrun.experiment.store.predictions import read_predictions, write_predictions
from milrun.experiment.store.records import OK, Run, read_records, to_frame, write_records
from milrun.files import REFERENCE, Outputs
from milrun.report.output import write_report
from milrun.report.tables.details import MACHINE
from milrun.study.console import print_status, progress
from milrun.study.outputs import writing_in
from milrun.study.reproduction.claims import judge_claims, write_claims
from milrun.study.reproduction.experiments import shipped_experiments
from milrun.study.reproduction.published import published_for
from milrun.study.reproduction.stored import SPLITS_NAME, check_same_splits
from scripts.headline import RESAMPLED
from scripts.record_splits import record

# The keys of a config that the trials of all its methods depend on.
_SHARED_KEYS = ("datasets", "protocol", "sweep", "trials", "seed", "selection", "tuning_folds")
# Their reports need each bag's prediction, for their intervals, risk groups and targets. Predictions hold the datasets'
# labels, so git ignores them, and without them these reports are left as they are.
_WITH_PREDICTIONS = (*RESAMPLED, "multi-label", "regression")
_ADVICE = "rerun the whole experiment, with --methods all"


def stored(folder: Path) -> Run | None:
    """The records in a folder, if it has any."""
    if not (folder / "run.json").is_file():
        return None
    run = read_records(folder)
    return replace(run, predictions=read_predictions(run, folder) if folder.name in _WITH_PREDICTIONS else None)


def check_kept(old: Run | None, config: Config, rerun: list[str]) -> None:
    """Refuse to keep records that are not what the config now asks for."""
    if old is None:
        return
    kept = [spec for spec in config.methods if spec.name in old.info["methods"] and spec.name not in rerun]
    if not kept:
        return
    before = Config.model_validate(old.info["config"])
    if changed := [key for key in _SHARED_KEYS if getattr(before, key) != getattr(config, key)]:
        raise InputError(f"its {', '.join(changed)} changed since its records were made; {_ADVICE}")
    if changed := [spec.name for spec in kept if spec not in before.methods]:
        raise InputError(f"the entries {', '.join(changed)} have changed; name them in --methods too")


def planned(experiment: Experiment, names: list[str], folder: Path) -> Plan:
    """The plan of the named methods. If others' records in `folder` are kept, it must have their data and splits."""
    plan, old = make_plan(experiment.narrowed(Overrides(methods=names))), stored(folder)
    if plan.stand_in_warning:
        raise InputError("its records are left as they were, since it would run on stand-ins; see `milrun fetch`")
    if old and any(spec.name in old.info["methods"].keys() - names for spec in experiment.config.methods):
        if not (folder / SPLITS_NAME).is_file():
            raise InputError("its splits are not recorded; run `python -m scripts.record_splits` on it first")
        check_same_splits(plan, old, folder)
    return plan


def rerun(plan: Plan, folder: Path, jobs: int | None) -> Run:
    """The plan's trials, as they read back from a file. Those that the folder's neighbours have are reused."""
    with locked(folder), progress(folder.name) as on_progress:
        others = [other for other in folder.parent.iterdir() if other != folder]
        run = execute(plan, folder, jobs, None, others, on_progress)
        write_records(run, folder)
    if not run.complete:
        cause = run.trials["status"][run.trials["status"] != OK].iloc[0]
        raise InputError(f"its records are left as they were, since a trial has no result ({cause})")
    return replace(read_records(folder), predictions=run.predictions if folder.name in _WITH_PREDICTIONS else None)


def spliced(old: Run | None, fresh: Run, config: Config) -> Run:
    """The config's methods in its order, each from `fresh` if it is there, and else from `old`.

    The run's versions, hardware and timing stay those of `old`; a method that was rerun gets its own beside its code.
    """
    if old is None:
        return fresh
    specs = [spec for spec in config.methods if spec.name in old.info["methods"] | fresh.info["methods"]]
    order = [spec.name for spec in specs]
    if set(order) <= fresh.info["methods"].keys():
        return fresh
    kept = old.trials[old.trials["method"].isin(set(order) - fresh.info["methods"].keys())]
    trials = pd.concat([kept, fresh.trials], ignore_index=True)
    cell = trials.groupby(["dataset", *old.settings], sort=False).ngroup()
    places = pd.DataFrame({"cell": cell, "method": trials["method"].map(order.index), "trial": trials["trial"]})
    machine = {part: fresh.info[part] for part in MACHINE}
    methods = old.info["methods"] | {name: facts | machine for name, facts in fresh.info["methods"].items()}
    info = old.info | {
        "config": config.model_copy(update={"methods": specs}).model_dump(mode="json"),
        "methods": {name: methods[name] for name in order},
        "datasets": fresh.info["datasets"],
    }
    rows = places.sort_values(list(places)).index
    sources = (old, kept.index), (fresh, fresh.trials.index)
    unsorted = [(run.predictions or {}).get(row) for run, index in sources for row in index]
    predictions = {new: unsorted[row] for new, row in enumerate(rows) if unsorted[row]}
    columns = to_frame([dict.fromkeys(trials)], old.settings).columns  # in the order that a whole run has
    return Run(trials.loc[rows, columns].reset_index(drop=True), info, predictions or None)


def refresh(
    experiments: Sequence[Experiment],
    methods: Sequence[str],
    reference: Path,
    scratch: Path,
    jobs: int | None = None,
    reports: bool = True,
) -> None:
    """Rerun the entries whose `name` or `method` is among `methods`. With no methods, only rebuild the reports."""
    entries = [(item, spec) for item in experiments for spec in item.config.methods]
    refuse_unknown("method", methods, {"all"}.union(*({spec.name, spec.method} for _, spec in entries)))
    chosen: dict[Experiment, list[str]] = {}
    for item, spec in entries:
        if {"all", spec.name, spec.method} & set(methods):
            chosen.setdefault(item, []).append(spec.name)
    for item, names in chosen.items():  # before any long run
        with located(item.slug):
            check_kept(stored(reference / item.slug), item.config, names)
    for item in chosen or experiments:
        folder = reference / item.slug
        if item in chosen:
            with located(item.slug):
                plan = planned(item, chosen[item], folder)
                fresh = rerun(plan, scratch / item.slug, jobs)
            run = spliced(stored(folder), fresh, item.config)
            folder.mkdir(parents=True, exist_ok=True)
            if (store := folder / STORE_NAME).exists():  # `milrun report` would bring its trials back
                store.replace(store.with_name(f"{STORE_NAME}.old"))
            with writing_in(folder, Outputs({}, force=True)):
                write_predictions(run, folder)  # without any, those of the replaced trials go
                write_records(run, folder)
            record(plan, folder)
        records = stored(folder)
        if records and item.slug in _WITH_PREDICTIONS and len(records.predictions or {}) < len(records.trials):
            print_status(f"{item.slug}: its report is left as it was, since it needs predictions; {_ADVICE}")
        elif records and reports:
            with writing_in(folder, Outputs({}, force=True)):
                write_report(records, folder, published_for(records))
        missing = [spec.name for spec in item.config.methods if not records or spec.name not in records.info["methods"]]
        print_status(f"{item.slug}: no records of {', '.join(missing)}" if missing else f"{item.slug}: done")


def main() -> None:
    """Run the command line that this module's docstring describes."""
    parser = ArgumentParser(usage=__doc__)
    for option in ("--experiments", "--methods"):
        parser.add_argument(option, type=lambda text: [name.strip() for name in text.split(",")], default=[])
    parser.add_argument("--reference", type=Path, default=REFERENCE)
    parser.add_argument("--scratch", type=Path, default=REFERENCE.parent / "refresh")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--records-only", action="store_true")
    given, shipped = parser.parse_args(), shipped_experiments()
    refuse_unknown("experiment", given.experiments, shipped)
    experiments = [load_experiment(shipped[name]) for name in given.experiments or shipped]
    refresh(experiments, given.methods, given.reference, given.scratch, given.jobs, not given.records_only)
    if given.records_only:
        return
    runs = {name: run for name in shipped if (run := stored(given.reference / name))}
    write_claims(judge_claims(runs), given.reference)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")

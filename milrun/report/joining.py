"""`join_runs`, which makes one run of several on the same splits, or of some methods and datasets of one."""

from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from milrun.core.errors import InputError, refuse_unknown
from milrun.experiment.store.records import FORMAT, OK, Run
from milrun.files import numbered
from milrun.learning.predictions import Predictions
from milrun.report.analysis.scores import cell_key, protocol_defaults, report_spec
from milrun.report.document.text import distinct, listed
from milrun.report.tables.details import MACHINE, machines_of
from milrun.report.wording.names import run_title

JOINED_FROM = "joined_from"  # in run.json: the folders that a run was put together from
OMITTED = "omitted_methods"  # in run.json: those that were run, but that the user chose not to show
_NOT_RECIPE = {*MACHINE, "machines", "stored", "drivers"}  # among a method's facts


class _Trial(NamedTuple):
    split: tuple[tuple[str, ...], int]  # its cell, and its number
    method: str  # the name in the joined run
    folder: Path
    record: dict[str, Any]
    predictions: Predictions | None


def join_runs(
    runs: dict[Path, Run], methods: Sequence[str] | None = None, datasets: Sequence[str] | None = None
) -> Run:
    """The methods of all the runs, given by folder, on the splits that they all have.

    A name with the same recipe is kept once, each trial from the first run that finished it. With another recipe, it
    is followed by its folder's name. `methods` and `datasets` choose a part of the result, and its order.
    """
    first = next(iter(runs.values()))
    _refuse_unlike(runs, datasets)
    facts: dict[str, dict[str, Any]] = {}  # by the methods' names in the joined run
    specs: dict[str, dict[str, Any]] = {}
    tracebacks, trials = [], []
    for folder, run in runs.items():
        names = {name: _joined_name(facts, name, run, folder) for name in run.info["methods"]}
        specs |= {names[spec["name"]]: spec | {"name": names[spec["name"]]} for spec in run.info["config"]["methods"]}
        tracebacks += [(folder, item | {"method": names[item["method"]]}) for item in run.info.get("tracebacks", [])]
        for row, record in enumerate(run.trials.to_dict("records")):
            if not datasets or record["dataset"] in datasets:
                split = cell_key(record, first.settings), record["trial"]
                trials.append(_Trial(split, names[record["method"]], folder, record, (run.predictions or {}).get(row)))
    common = set.intersection(*({trial.split for trial in trials if trial.folder == folder} for folder in runs))
    if not common:
        contents = (f"{folder} has {listed(list(run.info['datasets']), most=5)}" for folder, run in runs.items())
        raise InputError(f"the runs have no dataset in common under one setting: {'; '.join(contents)}")
    refuse_unknown("method", methods or [], facts)
    shown, shared = distinct(methods or facts), {cell[0] for cell, _ in common}
    datasets = [name for name in distinct(datasets or first.info["datasets"]) if name in shared]
    chosen = _each_once([trial for trial in trials if trial.split in common and trial.method in shown], datasets, shown)

    for trial in chosen:
        for machine in machines_of(runs[trial.folder].info, trial.record["method"]):
            if machine not in facts[trial.method]["machines"]:
                facts[trial.method]["machines"].append(machine)
    failing = {(trial.folder, trial.method) for trial in chosen if trial.record["status"] != OK}
    info = _joined_info(runs, [specs[name] for name in shown], datasets)
    info["methods"] = {name: facts[name] for name in shown}
    info["tracebacks"] = [item for folder, item in tracebacks if (folder, item["method"]) in failing]
    info[OMITTED] = [name for name in [*first.info.get(OMITTED, []), *facts] if name not in shown]
    if (total := len({trial.split for trial in trials})) > len(common):
        info["left_out"] = [f"The runs are joined on the {len(common):,} of their {total:,} splits that all have."]
    frame = pd.DataFrame([trial.record | {"method": trial.method} for trial in chosen])
    if all(run.predictions is None for run in runs.values()):
        return Run(frame, info)
    return Run(frame, info, {row: trial.predictions for row, trial in enumerate(chosen) if trial.predictions})


def _each_once(trials: list[_Trial], datasets: list[str], methods: list[str]) -> list[_Trial]:
    """Each method's first finished trial of each split, or else its first, in the order of the tables."""
    cells = {cell: rank for rank, cell in enumerate(distinct(trial.split[0] for trial in trials))}
    chosen: dict[tuple[int, ...], _Trial] = {}
    for trial in sorted(trials, key=lambda trial: trial.record["status"] != OK):
        cell, number = trial.split
        chosen.setdefault((datasets.index(cell[0]), cells[cell], methods.index(trial.method), number), trial)
    return [chosen[place] for place in sorted(chosen)]


def _joined_info(runs: dict[Path, Run], methods: list[dict[str, Any]], datasets: list[str]) -> dict[str, Any]:
    """The first run's run.json, with every run's title and metrics, and with just these methods and datasets."""
    first = next(iter(runs.values()))
    metrics = distinct(metric for run in runs.values() for metric in report_spec(run).metrics)
    latex_names = {key: raw for run in runs.values() for key, raw in report_spec(run).latex_names.items()}
    config = first.info["config"] | {
        "title": " + ".join(distinct(map(run_title, runs.values()))),
        "datasets": [spec for spec in first.info["config"]["datasets"] if spec["name"] in datasets],
        "methods": methods,
        "trials": min(run.info["config"]["trials"] for run in runs.values()),
        "report": first.info["config"].get("report", {}) | {"metrics": metrics, "latex_names": latex_names},
    }
    facts = {name: dict(ChainMap(*(run.info["datasets"][name] for run in runs.values()))) for name in datasets}
    info = {key: value for key, value in first.info.items() if key != "timing" or len(runs) == 1}
    info |= {"quick": True} if any(run.quick for run in runs.values()) else {}
    return info | {"format": FORMAT, "config": config, "datasets": facts, JOINED_FROM: list(map(str, runs))}


def _joined_name(methods: dict[str, dict[str, Any]], name: str, run: Run, folder: Path) -> str:
    """The name that a run's method has among `methods`, to which it is added if it is new."""
    facts = {"name": name} | {key: fact for key, fact in run.info["methods"][name].items() if key not in MACHINE}
    for known, other in methods.items():
        if all(facts.get(key) == other.get(key) for key in (facts.keys() | other.keys()) - _NOT_RECIPE):
            return known
    tried = (f"{name} ({text})" for text in numbered(folder.resolve().name, " "))
    name = next(text for text in tried if text not in methods) if name in methods else name
    methods[name] = facts | {"machines": []}
    return name


def _refuse_unlike(runs: dict[Path, Run], datasets: Sequence[str] | None) -> None:
    """Refuse runs that lack one of `datasets`, or that drew their splits in different ways."""
    refuse_unknown("dataset", datasets or [], {name for run in runs.values() for name in run.info["datasets"]})
    first_folder, first = next(iter(runs.items()))
    for folder, run in runs.items():
        if lacking := [name for name in datasets or [] if name not in run.info["datasets"]]:
            raise InputError(f"{folder} has no trials on {lacking[0]}")
        shared = datasets or sorted(first.info["datasets"].keys() & run.info["datasets"].keys())
        ours, theirs = _what_decides_splits(first, shared), _what_decides_splits(run, shared)
        if differences := [f"{key} are {ours[key]} and {theirs[key]}" for key in ours if ours[key] != theirs[key]]:
            raise InputError(f"{first_folder} and {folder} do not share their splits: {'; '.join(differences)}")


def _what_decides_splits(run: Run, datasets: Sequence[str]) -> dict[str, Any]:
    """All that decides which bags a split of these datasets has, by what a message calls it."""
    config, facts = run.info["config"], run.info["datasets"]
    options = config["protocol"][0]
    defaults, varying = protocol_defaults(options["kind"]), {"datasets", *run.settings}
    return {
        "the protocols": {k: v for k, v in options.items() if k not in varying and v != defaults.get(k, ...)},
        "the fingerprints of the protocols' code": run.info.get("protocol_code", {}),
        "the seeds": config["seed"],
        "the swept settings": sorted(run.settings),
        **{f"the hashes of the data of {name}": facts[name].get("sha256", "unavailable") for name in datasets},
    }

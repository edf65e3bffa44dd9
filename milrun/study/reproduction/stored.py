"""The stored trials of the shipped experiments, and setting a new method beside them."""

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from milrun.core.errors import InputError, refuse_unknown
from milrun.evaluation.protocols.split import Split
from milrun.experiment.config.loading import Experiment, Overrides
from milrun.experiment.run.plan import Plan, make_plan
from milrun.experiment.run.trial import draw_split
from milrun.experiment.store.records import Run, read_records
from milrun.files import REFERENCE
from milrun.report.analysis.scores import cell_key
from milrun.report.document.text import distinct, grouped
from milrun.report.joining import OMITTED
from milrun.report.tables.details import MACHINE

SPLITS_NAME = "splits.json"
_CHECKED_SPLITS = 2  # of each dataset and setting. The later ones come from the same code and the same seed.
_ADVICE = "To run every method afresh beside yours, use `milrun run` with --add on the config"


def signature(split: Split) -> float:
    """A number that changes with the split's bags, their order and their labels.

    It is a weighted sum and not a hash, since another processor may round the scaled features differently.
    """
    parts = [pd.DataFrame(labels).fillna(-1).to_numpy(float).ravel() for labels in (split.training.y, split.test_y)]
    for bags in filter(None, (split.training.bags, split.training.unlabeled, split.test)):
        parts += [bags.sizes, np.nansum(bags.instances_at(bags.offsets[:-1]), axis=1, dtype=float)]
    values = np.concatenate(parts)
    return float(f"{values @ np.sin(np.arange(1, len(values) + 1)):.9g}")


def signatures(plan: Plan) -> dict[str, float]:
    """The signature of the first splits of each dataset and setting, by all that decides the split."""
    by_split = {}
    for job in (job for job in plan.jobs if job.split_number == 0):
        dataset, identity = plan.datasets[job.dataset], json.dumps(job.identity, sort_keys=True).replace('"', "")
        for trial in range(min(_CHECKED_SPLITS, job.protocol.trial_count(dataset, _CHECKED_SPLITS))):
            by_split[f"{trial} of {identity}"] = signature(draw_split(replace(job, split_number=trial), dataset))
    return by_split


def check_same_splits(plan: Plan, run: Run, folder: Path) -> None:
    """Refuse a plan whose data or splits are not those of a run, whose `folder` has the signatures of its splits."""
    recorded = json.loads((folder / SPLITS_NAME).read_bytes())
    for name in plan.datasets:
        if plan.info["datasets"][name]["sha256"] != run.info["datasets"].get(name, {}).get("sha256"):
            raise InputError(f"{name} is not the data that the stored trials were run on")
    for key, value in signatures(plan).items():
        if not math.isclose(value, recorded.get(key, math.nan), rel_tol=1e-5, abs_tol=1e-3):
            drawn_by = f"numpy {run.info['versions']['numpy']}"
            raise InputError(f"split {key} is not the one that the stored trials were run on, which {drawn_by} drew")


def plan_beside_stored(experiment: Experiment, overrides: Overrides, added: Sequence[str]) -> Plan:
    """A plan that runs just the `added` methods, and has a shipped experiment's stored trials as finished rows.

    `overrides.methods` chooses among the stored methods. They are tested against the first of the added ones.
    """
    name = experiment.config.name
    if not (REFERENCE / name / SPLITS_NAME).is_file():
        raise InputError(f"{name} has no stored trials. {_ADVICE}")
    if experiment.variants:
        raise InputError(f"the stored trials were not run with {', '.join(experiment.variants)}. {_ADVICE}")
    stored = read_records(REFERENCE / name)
    shown = distinct(overrides.methods or stored.info["methods"])
    refuse_unknown("stored method", shown, stored.info["methods"])
    new = _on_stored_splits(experiment, overrides, stored).changed(methods=[]).adding(added, taken=shown)
    plan = make_plan(new.changed(report=new.config.report.model_copy(update={"reference": new.config.methods[0].name})))
    if plan.stand_in_warning:
        raise InputError(f"{name} needs downloads that cannot be had; see `milrun fetch`")
    try:
        check_same_splits(plan, stored, REFERENCE / name)
    except InputError as error:
        raise InputError(f"{error}. {_ADVICE}") from error
    _add_stored_trials(plan, stored, shown)
    return plan


def _on_stored_splits(experiment: Experiment, overrides: Overrides, stored: Run) -> Experiment:
    """The experiment with the `overrides`, cut down to the datasets and trials that are stored."""
    theirs, datasets = stored.info["config"], list(stored.info["datasets"])
    if overrides.quick and set(experiment.config.quick.datasets or datasets).isdisjoint(datasets):
        overrides = replace(overrides, datasets=overrides.datasets or datasets[:1])
    experiment = experiment.narrowed(replace(overrides, methods=None))
    config = experiment.config
    if config.seed != theirs["seed"]:
        raise InputError(f"the stored trials have the seed {theirs['seed']}, so --add takes no other")
    if not (shared := [spec for spec in config.datasets if spec.name in datasets]):
        raise InputError(f"{config.name} has stored trials only on {', '.join(datasets)}")
    if others := [spec.name for spec in config.datasets if spec not in shared]:
        warnings.warn(f"left out, since {config.name} has no stored trials there: {', '.join(others)}", stacklevel=1)
    if config.trials > theirs["trials"]:
        warnings.warn(f"{config.name} has {theirs['trials']} stored trials, so no more are run", stacklevel=1)
    return experiment.changed(trials=min(config.trials, theirs["trials"]), datasets=shared)


def _add_stored_trials(plan: Plan, stored: Run, methods: list[str]) -> None:
    """Give the plan the stored trials of `methods` on its own splits."""
    settings, specs = plan.info["settings"], {spec["name"]: spec for spec in stored.info["config"]["methods"]}
    planned = {(cell_key(row, settings), row["trial"]): row for row in plan.trials}
    machine = {part: stored.info[part] for part in MACHINE}
    for method in methods:
        plan.info["methods"][method] = machine | stored.info["methods"][method] | {"stored": True}
        plan.info["config"]["methods"].append(specs[method])
        for record in stored.trials[stored.trials["method"] == method].to_dict("records"):
            if same_split := planned.get((cell_key(record, settings), record["trial"])):
                known = {key: value for key, value in record.items() if not pd.isna(value)}
                plan.trials.append(known | {name: same_split[name] for name in settings})
    plan.trials = [row for cell in grouped(plan.trials, lambda row: cell_key(row, settings)).values() for row in cell]
    plan.info[OMITTED] = [name for name in specs if name not in plan.info["methods"]]

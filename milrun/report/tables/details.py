"""The sections that are about the run itself: parameters, problems, timings and provenance."""

import json
from collections import Counter
from typing import Any

from milrun.experiment.store.records import OK, Run
from milrun.report.document.model import Row, Section, Table
from milrun.report.document.text import BLANK, counted, listed
from milrun.report.wording.names import dataset_name, method_name, method_title

MACHINE = ("versions", "hardware")
_MOST_VALUES, _MOST_PROBLEMS = 8, 100


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _finished(run: Run) -> Any:
    return run.trials[run.trials["status"] == OK].groupby("method", sort=False)


def parameters(run: Run) -> Section:
    """The values that each method's parameters took, beside its grid."""
    rows = []
    for method, trials in _finished(run):
        chosen: dict[str, Counter[str]] = {}
        for text, count in Counter(trials["params"].tolist()).items():
            for key, value in json.loads(text or "{}").items():
                chosen.setdefault(key, Counter())[_shown(value)] += count
        for key, counts in chosen.items():
            shares = [f"{value} ({count / len(trials):.0%})" for value, count in counts.most_common(_MOST_VALUES)]
            if len(counts) > _MOST_VALUES:
                shares.append(f"{len(counts) - _MOST_VALUES} more")
            grid = ", ".join(map(_shown, run.info["methods"][method].get("grid", {}).get(key, [])))
            rows.append(Row.of([method_name(run, method), key], [", ".join(shares), grid or BLANK]))
    notes = ["The params column of trials.csv has each trial's values."]
    table = Table("", ["method", "parameter"], ["values (share of trials)", "grid"], rows, notes=notes, words=True)
    return Section("Parameters", [table] if rows else [])


def troubles(run: Run, column: str) -> Any:
    """How many trials of each dataset and method have each of the "warnings", or each "status" but OK."""
    troubled = run.trials[~run.trials[column].isin([OK, ""])]
    return troubled.groupby(["dataset", "method", column], sort=False).size()


def problems(run: Run) -> Section:
    """The trials without a result, and those that warned, counted by cause."""
    tables = []
    for title, column in (("Trials without a result", "status"), ("Warnings in trials", "warnings")):
        rows = [
            Row.of([dataset_name(run, dataset), method_name(run, method)], [str(count), text])
            for (dataset, method, text), count in troubles(run, column).head(_MOST_PROBLEMS).items()
        ]
        notes = [f"The {column} column of trials.csv has them all."]
        if rows:
            tables.append(Table(title, ["dataset", "method"], ["trials", column], rows, notes=notes, words=True))
    return Section("Failures and warnings", tables, listings=tracebacks(run))


def tracebacks(run: Run) -> list[tuple[str, list[str]]]:
    """A heading and the lines of each distinct failure in a plug-in's code."""
    found = []
    for item in run.info.get("tracebacks", [])[:_MOST_PROBLEMS]:
        trials, method = counted(item["trials"], "trial"), method_title(run, item["method"])
        found.append((f"A plug-in failed here in {trials}, first of {method}", item["text"].splitlines()))
    return found


def machines_of(info: dict[str, Any], method: str) -> list[dict[str, Any]]:
    """The `versions` and `hardware` that a method's trials ran on. Only one from another run has its own."""
    facts = info["methods"][method]
    source = facts if "hardware" in facts else info
    return list(facts.get("machines") or [{part: source[part] for part in MACHINE}])


def _every_machine(info: dict[str, Any]) -> list[dict[str, Any]]:
    found = [machine for method in info["methods"] for machine in machines_of(info, method)]
    return [machine for number, machine in enumerate(found) if machine not in found[:number]]


def timings(run: Run) -> Section:
    """Each method's seconds a trial and, if they differ, its machine."""
    machines, rows = _every_machine(run.info), []
    for method, seconds in _finished(run)["seconds"]:
        if seconds.notna().any():
            texts = [str(len(seconds)), f"{seconds.median():.3f}", f"{seconds.max():.3f}", f"{seconds.sum():.1f}"]
            if len(machines) > 1:
                texts.append(listed([str(machines.index(own) + 1) for own in machines_of(run.info, method)]))
            rows.append(Row.of([method_name(run, method)], texts))
    columns, notes = ["trials", "median", "longest", "total"], ["Seconds a trial, tuning included."]
    if len(machines) > 1:
        columns.append("machine")
        notes.append("The machines are under Provenance. Times from different ones cannot be compared.")
    return Section("Timings", [Table("", ["method"], columns, rows, notes=notes)] if rows else [])


def _facts(title: str, label: str, things: dict[str, dict[str, Any]], keys: tuple[str, ...]) -> Table:
    """A row for each thing, and a column for each of the keys that any of them has."""
    columns = [key for key in keys if any(facts.get(key) for facts in things.values())]
    rows = [Row.of([name], [_listed(facts.get(key)) for key in columns]) for name, facts in things.items()]
    return Table(title, [label], [key.replace("_", " ") for key in columns], rows, words=True)


def _listed(fact: Any) -> str:
    if isinstance(fact, dict):
        return ", ".join(f"{key} {_shown(value)}" for key, value in fact.items())
    return BLANK if fact is None else str(fact)


def provenance(info: dict[str, Any]) -> Section:
    """The data, code and machine that were used, from the content of run.json."""
    machines = {str(number + 1): machine for number, machine in enumerate(_every_machine(info))}
    if "timing" in info and len(machines) == 1:
        machines["1"] = machines["1"] | {"timing": info["timing"]}
    tables = [
        _facts("Datasets", "dataset", info["datasets"], ("path", "stand_in", "sha256")),
        _facts("Methods", "name", info["methods"], ("method", "selection", "code", "file", "sha256")),
        _facts("Machines", "machine", machines, (*MACHINE, "timing")),
    ]
    config = json.dumps(info["config"], indent=2, ensure_ascii=False).splitlines()
    return Section(
        "Provenance", [table for table in tables if table.columns], listings=[("The resolved config", config)]
    )

"""The sections that are about the run itself: its cohort, parameters, problems, timings and provenance."""

import json
from collections import Counter
from typing import Any

from milrun.core.errors import counted
from milrun.experiment.store.records import OK, Run
from milrun.report.analysis.scores import FEW_CELLS
from milrun.report.document.model import Row, Section, Table
from milrun.report.document.text import BLANK, distinct, listed
from milrun.report.wording.names import count_name, dataset_name, method_name, method_title
from milrun.report.wording.notes import target_in_words

MACHINE = ("versions", "hardware")
_MOST_VALUES, _MOST_PROBLEMS = 8, 100


def _cohort(run: Run, dataset: str) -> dict[str, str]:
    """A dataset's target, and its counts from the files that were read down to the labels."""
    facts = run.info["datasets"][dataset]
    steps = {step[:1].lower() + step[1:]: count for step, count in facts.get("flow", {}).items()}
    counts = dict(facts.get("counts", {}))
    if (bags := counts.pop("bags", None)) not in (None, steps.get("bags in the study")):
        steps["bags"] = bags
    if facts.get("groups"):
        steps[f"groups ({facts['groups']['column']})"] = facts["groups"]["count"]
    steps |= {count_name(kind): count for kind, count in counts.items() if count or kind != "unlabeled"}
    if len(run.info["datasets"]) <= FEW_CELLS:
        steps |= {f"bags of class {name}": count for name, count in facts.get("class_counts", {}).items()}
    named = {"target": target_in_words(run, dataset), "covariates": listed(facts.get("covariates", []), most=8)}
    return {step: text for step, text in named.items() if text} | {step: f"{n:,}" for step, n in steps.items()}


def cohort_tables(run: Run) -> list[Table]:
    """For each dataset: the files and rows that were read and left out, then the bags, groups and labels."""
    cohorts = {dataset_name(run, name): _cohort(run, name) for name in run.info["datasets"]}
    if not (steps := distinct(step for cohort in sorted(cohorts.values(), key=len, reverse=True) for step in cohort)):
        return []
    rows = [Row([name], [cohort.get(step, BLANK) for step in steps]) for name, cohort in cohorts.items()]
    table = Table("Cohort", ["dataset"], steps, rows)
    return [table.transposed() if len(rows) <= FEW_CELLS else table]


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _finished_by_method(run: Run) -> Any:
    return run.trials[run.trials["status"] == OK].groupby("method", sort=False)


def parameters(run: Run) -> Section:
    """The values that each method's parameters took, beside its grid."""
    rows = []
    for method, trials in _finished_by_method(run):
        chosen: dict[str, Counter[str]] = {}
        for text, count in Counter(trials["params"].tolist()).items():
            for key, value in json.loads(text or "{}").items():
                chosen.setdefault(key, Counter())[_as_text(value)] += count
        for key, counts in chosen.items():
            shares = [f"{value} ({count / len(trials):.0%})" for value, count in counts.most_common(_MOST_VALUES)]
            if len(counts) > _MOST_VALUES:
                shares.append(f"{len(counts) - _MOST_VALUES} more")
            grid = ", ".join(map(_as_text, run.info["methods"][method].get("grid", {}).get(key, [])))
            rows.append(Row([method_name(run, method), key], [", ".join(shares), grid or BLANK]))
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
            Row([dataset_name(run, dataset), method_name(run, method)], [str(count), text])
            for (dataset, method, text), count in troubles(run, column).head(_MOST_PROBLEMS).items()
        ]
        notes = [f"The {column} column of trials.csv has them all."]
        if rows:
            tables.append(Table(title, ["dataset", "method"], ["trials", column], rows, notes=notes, words=True))
    return Section("Failures and warnings", tables, listings=tracebacks(run))


def tracebacks(run: Run) -> list[tuple[str, list[str]]]:
    """A heading and the lines of each distinct failure in a plug-in's code."""
    failures = []
    for item in run.info.get("tracebacks", [])[:_MOST_PROBLEMS]:
        trials, method = counted(item["trials"], "trial"), method_title(run, item["method"])
        failures.append((f"A plug-in failed here in {trials}, first of {method}", item["text"].splitlines()))
    return failures


def machines_of(info: dict[str, Any], method: str) -> list[dict[str, Any]]:
    """The `versions` and `hardware` that a method's trials ran on. Only one from another run has its own."""
    facts = info["methods"][method]
    source = facts if "hardware" in facts else info
    return list(facts.get("machines") or [{part: source[part] for part in MACHINE}])


def _every_machine(info: dict[str, Any]) -> list[dict[str, Any]]:
    machines = [machine for method in info["methods"] for machine in machines_of(info, method)]
    return [machine for number, machine in enumerate(machines) if machine not in machines[:number]]


def timings(run: Run) -> Section:
    """Each method's seconds a trial and, if they differ, its machine."""
    machines, rows = _every_machine(run.info), []
    for method, seconds in _finished_by_method(run)["seconds"]:
        if seconds.notna().any():
            texts = [str(len(seconds)), f"{seconds.median():.3f}", f"{seconds.max():.3f}", f"{seconds.sum():.1f}"]
            if len(machines) > 1:
                texts.append(listed([str(machines.index(used) + 1) for used in machines_of(run.info, method)]))
            rows.append(Row([method_name(run, method)], texts))
    columns, notes = ["trials", "median", "longest", "total"], ["Seconds a trial, tuning included."]
    if len(machines) > 1:
        columns.append("machine")
        notes.append("The machines are under Provenance. Times from different ones cannot be compared.")
    return Section("Timings", [Table("", ["method"], columns, rows, notes=notes)] if rows else [])


def _fact_table(title: str, label: str, things: dict[str, dict[str, Any]], keys: tuple[str, ...]) -> Table:
    """A row for each thing, and a column for each of the keys that any of them has."""
    columns = [key for key in keys if any(facts.get(key) for facts in things.values())]
    rows = [Row([name], [_fact_text(facts.get(key)) for key in columns]) for name, facts in things.items()]
    return Table(title, [label], [key.replace("_", " ") for key in columns], rows, words=True)


def _fact_text(fact: Any) -> str:
    if isinstance(fact, dict):
        return ", ".join(f"{key} {_as_text(value)}" for key, value in fact.items())
    return BLANK if fact is None else str(fact)


def provenance(info: dict[str, Any]) -> Section:
    """The data, code and machine that were used, from the content of run.json."""
    machines = {str(number + 1): machine for number, machine in enumerate(_every_machine(info))}
    if "timing" in info and len(machines) == 1:
        machines["1"] = machines["1"] | {"timing": info["timing"]}
    tables = [
        _fact_table("Datasets", "dataset", info["datasets"], ("path", "stand_in", "sha256")),
        _fact_table("Methods", "name", info["methods"], ("method", "selection", "code", "file", "sha256")),
        _fact_table("Machines", "machine", machines, (*MACHINE, "timing")),
    ]
    config = json.dumps(info["config"], indent=2, ensure_ascii=False).splitlines()
    filled = [table for table in tables if table.columns]
    return Section("Provenance", filled, listings=[("The resolved config", config)])

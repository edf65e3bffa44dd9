"""Who was studied, and the results by subgroup and by target."""

from collections.abc import Sequence
from itertools import groupby

from milrun.evaluation.intervals import ALPHA
from milrun.experiment.store.records import Run
from milrun.report.analysis.predictions import Part, Screened
from milrun.report.analysis.scores import FEW_CELLS, Scores, number_format
from milrun.report.document.model import Row, Table
from milrun.report.document.text import BLANK, counted, listed, p_value
from milrun.report.tables.means import column_names, heading, method_row
from milrun.report.wording.design import target_in_words
from milrun.report.wording.names import count_name, dataset_name, method_name, metric_heading
from milrun.report.wording.notes import interval_note
from milrun.report.wording.rows import in_cell

MOST_SUBGROUPS, MOST_TARGETS = 20, 25  # for each column or cell; the CSV files have them all


def _cohort(run: Run, dataset: str) -> dict[str, str]:
    facts = run.info["datasets"][dataset]
    counts = dict(facts.get("counts", {}))
    steps = {step[:1].lower() + step[1:]: count for step, count in facts.get("flow", {}).items()}
    if "bags" in counts and counts["bags"] != steps.get("bags in the study"):
        steps["bags"] = counts["bags"]
    counts.pop("bags", None)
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
    steps = list(dict.fromkeys(step for cohort in sorted(cohorts.values(), key=len, reverse=True) for step in cohort))
    rows = [Row.of([name], [cohort.get(step, BLANK) for step in steps]) for name, cohort in cohorts.items()]
    table = Table("Cohort", ["dataset"], steps, rows)
    if not steps:
        return []
    return [table.transposed() if len(rows) <= FEW_CELLS else table]


def _count_columns(parts: Sequence[Part]) -> list[str]:
    return list(dict.fromkeys(kind for part in parts for kind in part.counts if kind not in ("classes", "targets")))


def _counts(part: Part, kinds: list[str]) -> list[str]:
    return [f"{part.counts.get(kind, part.counts['bags'] if kind == 'groups' else 0):,}" for kind in kinds]


def by_column(parts: list[Part]) -> list[list[Part]]:
    """The subgroups of each cell and column."""
    return [list(own) for _, own in groupby(parts, lambda part: (part.whole, part.names[0]))]


def subgroup_tables(scores: Scores, parts: list[Part]) -> list[Table]:
    """For each cell and column, a row for each value: its counts, and each method's mean."""
    tables = []
    for own in by_column(parts):
        kinds, rows, column = _count_columns(own), [], own[0].names[0]
        for part in own[:MOST_SUBGROUPS]:
            texts = dict.fromkeys(scores.scored, "n/a")
            if cell := part.cells.get(scores.metric):
                texts = {name: scores.show.with_interval(*cell.measurement(name).interval()) for name in scores.scored}
            counts = Row.of([], _counts(part, kinds)).entries
            rows.append(Row([part.names[1]], counts + method_row(scores, [], texts).entries))
        notes = [interval_note(scores)]
        if own[0].whole.trials > 1:
            notes.append("A split counts only where the metric can be measured on the subgroup's bags.")
        if len(own) > len(rows):
            notes.append(f"The largest {len(rows)} of {len(own)}; subgroups.csv has them all.")
        columns = [*map(count_name, kinds), *column_names(scores)]
        tables.append(
            Table(f"{heading(scores)} by {column}{in_cell(scores, own[0].whole)}", [column], columns, rows, notes=notes)
        )
    return tables


def by_cell(screened: list[Screened], method: str) -> list[list[Screened]]:
    """One method's ranking of the targets, for each cell."""
    own = [row for row in screened if row.method == method]
    return [list(rows) for _, rows in groupby(own, lambda row: row.part.whole)]


def target_tables(scores: Scores, parts: list[Part], screened: list[Screened]) -> list[Table]:
    """For each cell, the targets as the subject ranks them, with the other methods' values beside."""
    if not screened:
        return []
    tables, run, subject = [], scores.run, scores.subject
    found = {(row.part, row.method): row for row in screened}
    others = [name for name in scores.scored if name != subject]
    for ranking in by_cell(screened, subject):
        whole, rows = ranking[0].part.whole, []
        kinds, metrics = _count_columns([row.part for row in ranking]), dict.fromkeys(row.metric for row in ranking)
        for row in ranking[:MOST_TARGETS]:
            show = number_format(run, row.metric)
            rest = [
                show(found[row.part, name].interval.value) if (row.part, name) in found else BLANK for name in others
            ]
            texts = [
                *_counts(row.part, kinds),
                show.with_interval(*row.interval),
                p_value(row.p),
                p_value(row.q),
                *rest,
            ]
            rows.append(Row.of(list(row.part.names), texts))
        notes = [
            interval_note(scores),
            f"The targets are ranked by p, which tests {method_name(run, subject)} against chance. Calling those with "
            f"q below {ALPHA} discoveries keeps the false discovery rate under {ALPHA:.0%} (Benjamini and Hochberg).",
        ]
        if len(ranking) > len(rows):
            notes.append(f"The first {len(rows)} of {len(ranking)}; targets.csv has them all.")
        lost = [part.names[0] for part in parts if part.whole is whole and (part, subject) not in found]
        if lost := run.info["datasets"][whole.dataset].get("skipped_targets", []) + lost:
            notes.append(f"Skipped, with too few labels ({counted(len(lost), 'target')}): {listed(lost)}.")
        columns = [
            *map(count_name, kinds),
            method_name(run, subject),
            "p",
            "q",
            *(method_name(run, n) for n in others),
        ]
        title = f"{listed(list(map(metric_heading, metrics)), 'or')} by target{in_cell(scores, whole)}"
        tables.append(Table(title, ["target"], columns, rows, notes=notes))
    return tables

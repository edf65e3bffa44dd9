"""The tables that set results side by side: against the reference, against a paper, by subgroup and by target."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from milrun.core.errors import counted
from milrun.evaluation.intervals import ALPHA
from milrun.report.analysis.predictions import Part, Subgroups, TargetScreen
from milrun.report.analysis.scores import NO_RESULT, NOT_COMPARABLE, Scores, number_format
from milrun.report.analysis.statistics import MARGIN, Contrast
from milrun.report.document.model import Row, Table, TableEntry
from milrun.report.document.text import BLANK, distinct, grouped, listed, p_value
from milrun.report.tables.means import column_names, heading, interval_entries, published_entries, score_entry
from milrun.report.wording.names import (
    RowNames,
    cell_name,
    count_name,
    method_name,
    method_names,
    metric_heading,
    metric_name,
    proper_name,
    stand_in_mark,
)
from milrun.report.wording.notes import interval_note, name_of_test, ranking_notes, standing_notes

MOST_SUBGROUPS, MOST_TARGETS = 20, 25  # for each column or cell; the CSV files have them all
_VERDICTS = {1: "better", 0: "not significant", -1: "worse", None: "no test"}
_AGREEMENTS = ("matches", "higher", "lower")

# Each method against the reference


def _minus_reference(scores: Scores) -> str:
    unit = ", in percentage points" if scores.format.percent else ""
    metric = metric_name(scores.metric) + stand_in_mark(scores.cells)
    return f"Each method minus {method_name(scores.run, scores.reference)}, by {metric}{unit}"


def _difference_entry(scores: Scores, difference: Contrast | None) -> TableEntry:
    if difference is None:
        return TableEntry(BLANK)
    remark = "" if np.isnan(difference.p) else f"p {p_value(difference.adjusted)}"
    return replace(scores.format.entry(*difference.interval, signed=True), remark=remark)


def difference_tables(scores: Scores) -> Iterator[Table]:
    """The paired tests within cells. One cell has a row for each method; several have a row each."""
    if not scores.rivals:
        return
    title, rows = _minus_reference(scores), []
    notes = [interval_note(scores), f"The test is the {name_of_test(scores)}."]
    if len(scores.challengers) > 1:
        notes.append("Intervals are not corrected for the number of methods; the verdict follows Holm's p.")
    if len(scores.cells) == 1:
        for name, (interval, p, p_holm) in scores.against(scores.cells[0], scores.reference).items():
            verdict = _VERDICTS[scores.verdict(scores.cells[0], name, scores.reference)]
            difference = scores.format.entry(*interval, signed=True)
            rows.append(Row([method_name(scores.run, name)], [difference, p_value(p), p_value(p_holm), verdict]))
        if rows:
            yield Table(title, ["method"], ["difference", "p", "Holm's p", "verdict"], rows, notes=notes)
        return
    names = RowNames(scores)
    for cell in scores.cells:
        differences = map(scores.against(cell, scores.reference).get, scores.challengers)
        rows.append(Row(names.labels(cell), [_difference_entry(scores, difference) for difference in differences]))
    table = Table(title, names.headings, method_names(scores.run, scores.challengers), rows, notes=notes)
    yield table.transposed() if scores.spec.transpose else table


def ranking_tables(scores: Scores) -> Iterator[Table]:
    """Wilcoxon's tests across the datasets, if those are enough for one to be significant."""
    if not (ranking := scores.ranking) or not ranking.can_decide:
        return
    reference, rows = scores.reference, []
    for name in (name for name in ranking.mean_ranks if name != reference):
        leads, verdict = ranking.leads(name, reference), _VERDICTS[ranking.verdict(name, reference)]
        mean = scores.format(scores.sign * leads.mean(), signed=True)
        signs = f"{(leads > 0).sum()}/{(leads == 0).sum()}/{(leads < 0).sum()}"
        p_values = map(p_value, ranking.p_values[frozenset((name, reference))])
        rows.append(Row([method_name(scores.run, name)], [mean, signs, *p_values, verdict]))
    title = f"{_minus_reference(scores)}, across the datasets"
    columns = ["mean difference", "datasets better/equal/worse", "p", "Holm's p", "verdict"]
    yield Table(title, ["method"], columns, rows, notes=list(ranking_notes(scores, ranking)))


# Our figures against a paper's


def _verdict_counts(scores: Scores) -> Table:
    verdicts, rows = [*_AGREEMENTS, NOT_COMPARABLE, NO_RESULT], []
    for method, comparisons in grouped(scores.against_published, lambda item: item.method).items():
        counts = Counter(item.verdict for item in comparisons)
        gaps = [item.ours.mean - item.theirs.mean for item in comparisons if item.verdict in _AGREEMENTS]
        gap = scores.format(float(np.mean(gaps)), signed=True) if gaps else BLANK
        rows.append(Row([method_name(scores.run, method)], [*(str(counts[name]) for name in verdicts), gap]))
    notes = [
        f"A result matches if it is within {MARGIN} of the published mean, or within 1.96 standard errors of the "
        "difference; otherwise it is higher or lower. Stand-in data, oracles and quick runs are not comparable.",
        "The mean difference is ours minus the published, over comparable cells.",
        *standing_notes(scores),
    ]
    return Table("Verdicts by method", ["method"], [*verdicts, "mean difference"], rows, notes=notes)


def published_tables(scores: Scores) -> list[Table]:
    """How often each method got each verdict, and a row for each comparison; nothing if no figure is published."""
    names, rows = RowNames(scores), []
    for cell, method, ours, theirs, verdict in scores.against_published:
        gap = scores.format(ours.mean - theirs.mean, signed=True) if ours.trials else BLANK
        figures = score_entry(scores, cell, method), scores.format.entry(theirs.mean, std=theirs.std)
        rows.append(Row([*names.labels(cell), method_name(scores.run, method)], [*figures, gap, verdict]))
    labels, columns = [*names.headings, "method"], ["ours", "published", "difference", "verdict"]
    return [_verdict_counts(scores), Table("Ours beside the published", labels, columns, rows)] if rows else []


def others_published(scores: Scores) -> Iterator[Table]:
    """The published figures of methods that the run lacks."""
    if methods := distinct(name for cell in scores.cells for name in cell.published if name not in scores.methods):
        names, columns = RowNames(scores), list(map(proper_name, methods))
        entries = {cell: published_entries(scores, cell) for cell in scores.cells if cell.published}
        rows = [Row(names.labels(cell), [entries[cell].get(name, BLANK) for name in methods]) for cell in entries]
        notes = ["As their authors give them. This report has no results of these methods."]
        yield Table(f"Published: {heading(scores)}", names.headings, columns, rows, notes=notes)


# Subgroups and targets


def _count_kinds(parts: Collection[Part]) -> list[str]:
    return distinct(kind for part in parts for kind in part.counts if kind not in ("classes", "targets"))


def _counts(part: Part, kinds: list[str]) -> list[str]:
    """A part without a count of groups has as many as it has bags. Other kinds may not apply to it."""
    counts = {"groups": part.counts["bags"]} | part.counts
    return [f"{counts[kind]:,}" if kind in counts else BLANK for kind in kinds]


def subgroup_table(scores: Scores, subgroups: Subgroups) -> Table:
    """A row for each value of one column: its counts, and each method's mean."""
    whole, column, parts = subgroups
    kinds, rows = _count_kinds(parts), []
    for part in parts[:MOST_SUBGROUPS]:
        rows.append(Row([part.name], [*_counts(part, kinds), *interval_entries(scores, part.cells.get(scores.metric))]))
    notes = [interval_note(scores)]
    if whole.trials > 1:
        notes.append("A split counts only where the metric can be measured on the subgroup's bags.")
    if len(parts) > len(rows):
        notes.append(f"The largest {len(rows)} of {len(parts)}; subgroups.csv has them all.")
    title = f"{heading(scores)} by {column}{cell_name(scores, whole, ': ')}"
    return Table(title, [column], [*map(count_name, kinds), *column_names(scores)], rows, notes=notes)


def target_table(scores: Scores, screen: TargetScreen, most: int = MOST_TARGETS) -> Table:
    """The targets as the featured method ranks them, with the other methods' values beside."""
    run, ranking, featured = scores.run, screen.ranking, method_name(scores.run, scores.featured)
    others = {method_name(run, name): tests for name, tests in screen.tests.items() if name != scores.featured}
    kinds, rows = _count_kinds(ranking), []
    for part, (interval, p, q) in list(ranking.items())[:most]:
        shown = number_format(run, part.ranking_metric)
        rest = [shown(tests[part].interval.value) if part in tests else BLANK for tests in others.values()]
        rows.append(Row([part.name], [*_counts(part, kinds), shown.entry(*interval), p_value(p), p_value(q), *rest]))
    notes = [
        interval_note(scores),
        f"The targets are ranked by p, a one-sided test of {featured} against chance. Calling those with q below "
        f"{ALPHA} discoveries keeps the false discovery rate under {ALPHA:.0%} (Benjamini and Hochberg).",
    ]
    first = f" (the first {most} of the {len(ranking)} in targets.csv)" if len(ranking) > most else ""
    unmeasured = [part.name for part in screen.parts if part not in ranking]
    if skipped := run.info["datasets"][screen.cell.dataset].get("skipped_targets", []) + unmeasured:
        notes.append(f"Skipped, with too few labels ({counted(len(skipped), 'target')}): {listed(skipped)}.")
    metrics = listed(distinct(metric_heading(part.ranking_metric) for part in ranking), "or")
    title = f"{metrics} by target{cell_name(scores, screen.cell, ': ')}{first}"
    return Table(title, ["target"], [*map(count_name, kinds), featured, "p", "q", *others], rows, notes=notes)

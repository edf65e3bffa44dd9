"""A metric's scores laid out as in the papers: a row for each cell, a column for each method, then the means."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from milrun.experiment.store.records import OK
from milrun.report.analysis.cells import Cell, interval_over, shared_means
from milrun.report.analysis.scores import Scores, stand_in_mark, title
from milrun.report.document.model import Entry, Row, Table
from milrun.report.document.text import BLANK, FEWER
from milrun.report.wording import notes
from milrun.report.wording.design import protocol_notes
from milrun.report.wording.names import method_name, metric_heading
from milrun.report.wording.rows import RowNames, in_cell

_THE_MEAN = "predicting the mean"


def heading(scores: Scores) -> str:
    """The metric's name, with its unit and its direction where those need saying."""
    remarks = ["%"] if scores.show.percent else []
    if scores.sign < 0:
        remarks.append("lower is better")
    return metric_heading(scores.metric) + (f" ({', '.join(remarks)})" if remarks else "")


def column_names(scores: Scores) -> list[str]:
    """The methods' names, marked where they have fewer trials than the others."""
    fewer = notes.fewer_trials(scores)
    return [method_name(scores.run, name) + (FEWER if name in fewer else "") for name in scores.methods]


def score_text(scores: Scores, cell: Cell, method: str, with_interval: bool = False) -> str:
    """Mean ± standard deviation, with the cause of any trials that are missing."""
    found, planned = cell.estimate(method), cell.planned(method)
    causes = ", ".join(sorted(cell.statuses[method] - {OK})) or "n/a"
    if not found.trials:
        return causes if planned else "skipped"
    text = scores.show.with_spread(found.mean, cell.spread(method))
    if with_interval:
        text += scores.show.ends(*cell.measurement(method).interval()[1:])
    return f"{text} ({found.trials} of {planned}; {causes})" if found.trials < planned else text


def _entries(scores: Scores, cell: Cell, with_interval: bool = False) -> list[Entry]:
    best, tied = scores.standing(cell)
    theirs = {name: scores.show.with_spread(figure.mean, figure.std) for name, figure in cell.published.items()}
    return [
        Entry(score_text(scores, cell, name, with_interval), name in best, theirs.get(name, ""), name in tied)
        for name in scores.methods
    ]


def _of_the_mean(scores: Scores, cell: Cell, with_interval: bool = False) -> Entry:
    """The metric of predicting the training mean, as the method with the most trials recorded it."""
    if not (baseline := scores.of_the_mean):
        return Entry(BLANK)
    own = baseline.cells[scores.cells.index(cell)]
    fullest = max(baseline.methods, key=lambda name: own.estimate(name).trials)
    return Entry(score_text(scores, own, fullest, with_interval))


def _subsets(scores: Scores) -> Iterator[tuple[str, list[Cell]]]:
    """The sets of cells that get a mean row, each with the end of its label."""
    cells, names = scores.cells, RowNames(scores)
    yield "", cells
    if any(cell.stand_in for cell in cells):
        yield ", no stand-ins", [cell for cell in cells if not cell.stand_in]
    for group, datasets in scores.spec.groups.items():
        yield f", {group}", [cell for cell in cells if cell.dataset in datasets]
    for name in names.settings:
        values = list(dict.fromkeys(names.values[cell][name] for cell in cells))
        inner = name == names.settings[-1] and not (names.mixed and len(names.settings) == 1)
        if len(values) > 1 and (not inner or set(values) <= {"true", "false", "none"}):
            for value in values:
                own = [cell for cell in cells if names.values[cell][name] == value]
                if value != "none" and len(own) > 1:
                    yield f", {names.said(name, value)}", own


def _means_of_subsets(scores: Scores) -> Iterator[tuple[str, list[Cell], dict[str, float]]]:
    """Each mean row's label, the cells that it is over, and each method's mean."""
    for suffix, cells in _subsets(scores):
        if used := [cell for cell in cells if cell in scores.common]:
            label = "mean" + suffix + stand_in_mark(used)
            if len(used) < len(cells):
                label += f" ({len(used)} of {len(cells)} rows)"
            yield label, used, dict(zip(scores.scored, shared_means(used, scores.scored).mean(axis=0), strict=True))


def method_row(scores: Scores, labels: list[str], texts: dict[str, str]) -> Row:
    """A row with an entry for each method, which is blank if `texts` has none."""
    return Row.of(labels, [texts.get(name, BLANK) for name in scores.methods])


def mean_rows(scores: Scores) -> Iterator[Row]:
    """Means over all cells and over sets of them, each followed by the published means if there are any."""
    for label, cells, means in _means_of_subsets(scores):
        best = scores.leaders(means)
        yield Row([label], [Entry(scores.show(means[n]) if n in means else BLANK, n in best) for n in scores.methods])
        if covered := [name for name in scores.methods if all(name in cell.published for cell in cells)]:
            theirs = {name: float(np.mean([cell.published[name].mean for cell in cells])) for name in covered}
            yield method_row(scores, [f"published {label}"], {name: scores.show(theirs[name]) for name in covered})


def comparison_rows(scores: Scores) -> Iterator[Row]:
    """Mean ranks, and the reference's wins, ties and losses."""
    mark = stand_in_mark(scores.cells)
    if scores.ranking:
        ranks = {name: f"{rank:.2f}" for name, rank in scores.ranking.mean_ranks.items()}
        yield method_row(scores, [f"mean rank{mark}"], ranks)
    others = [name for name in scores.rivals if name != scores.reference]
    if records := {name: "/".join(map(str, record)) for name in others if any(record := scores.record(name))}:
        yield method_row(scores, [f"win/tie/loss of {method_name(scores.run, scores.reference)}{mark}"], records)


def _anchor(scores: Scores) -> str:
    return f"{scores.run.info['config']['name']}:{scores.metric}"


def score_table(scores: Scores) -> Table:
    """One metric's table."""
    names, said = RowNames(scores), [*notes.class_notes([scores]), *notes.pairing_notes(scores)]
    if scores.rivals:
        said.insert(0, "Mean rows are not tested.")
    columns, summary = column_names(scores), [*mean_rows(scores), *comparison_rows(scores)]
    rows = [Row(names.labels(cell), _entries(scores, cell)) for cell in scores.cells]
    if scores.of_the_mean:
        columns.append(_THE_MEAN)
        for row, cell in zip_longest(rows + summary, scores.cells):
            row.entries.append(_of_the_mean(scores, cell) if cell else Entry(BLANK))
    return Table(
        f"{title(scores.run)}: {heading(scores)}",
        names.headings,
        columns,
        rows,
        summary,
        [*said, *notes.standing_notes(scores), *protocol_notes(scores)],
        test=notes.name_of_test(scores),
        anchors=[_anchor(scores)],
        subtitle=notes.spread_note(scores),
    )


def interval_table(scores: Scores) -> Table:
    """The interval of each mean in a `score_table`."""
    names, show = RowNames(scores), scores.show
    rows, summary = [], []
    for cell in scores.cells:
        texts = {name: show.with_interval(*cell.measurement(name).interval()) for name in scores.scored}
        rows.append(method_row(scores, names.labels(cell), texts))
    for label, cells, means in _means_of_subsets(scores):
        texts = {name: show.with_interval(*interval_over(cells, name, mean)) for name, mean in means.items()}
        summary.append(method_row(scores, [label], texts))
    said = [notes.interval_note(scores), "That of a mean row is for these datasets, not for others like them."]
    said += notes.no_interval_notes([scores])
    table = Table(f"{heading(scores)}, with intervals", names.headings, column_names(scores), rows, summary, said)
    return table.transposed() if scores.spec.transpose else table


def by_method_table(metrics: list[Scores], number: int = 0) -> Table:
    """One cell, with a row for each method and a column for each metric."""
    first = metrics[0]
    columns = [_entries(scores, scores.cells[number], with_interval=True) for scores in metrics]
    rows = [Row([name], own) for name, *own in zip(column_names(first), *columns, strict=True)]
    if any(scores.of_the_mean for scores in metrics):
        rows.append(Row([_THE_MEAN], [_of_the_mean(scores, scores.cells[number], True) for scores in metrics]))
    said = [notes.interval_note(first)] if any("[" in entry.text for row in rows for entry in row.entries) else []
    said += notes.no_interval_notes(metrics) + notes.class_notes(metrics)
    return Table(
        title(first.run),
        ["method"],
        list(map(heading, metrics)),
        rows,
        notes=[*said, *notes.pairing_notes(first), *notes.standing_notes(first)],
        test=notes.name_of_test(first),
        anchors=list(map(_anchor, metrics)),
        subtitle=notes.spread_note(first),
    )


def score_tables(metrics: list[Scores]) -> list[Table]:
    """A table for each metric or, for a run of one cell, one table of them all."""
    if len(metrics[0].cells) == 1:
        return [by_method_table(metrics)]
    tables = list(map(score_table, metrics))
    return [table.transposed() for table in tables] if metrics[0].spec.transpose else tables


def further_tables(metrics: list[Scores]) -> list[Table]:
    """For each cell, the metrics that the config did not ask for, with a row for each."""
    tables = []
    for number, cell in enumerate(metrics[0].cells):
        table = by_method_table(metrics, number).transposed()
        tables.append(replace(table, title=f"Further metrics{in_cell(metrics[0], cell)}", anchors=[]))
    return tables

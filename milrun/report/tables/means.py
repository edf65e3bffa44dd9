"""The tables of mean scores, laid out as in the papers: a row for each cell, a column for each method, then means."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from milrun.experiment.store.records import OK
from milrun.report.analysis.scores import FEWEST_TO_TIE, Scores
from milrun.report.analysis.statistics import Cell, interval_over, overall_means
from milrun.report.document.model import Row, Table, TableEntry
from milrun.report.document.text import BLANK, FEWER
from milrun.report.wording import notes
from milrun.report.wording.names import RowNames, cell_name, method_name, metric_heading, run_title, stand_in_mark

_MEAN_BASELINE = "predicting the mean"


def heading(scores: Scores) -> str:
    """The metric's name, with its unit and its direction where those need saying."""
    remarks = ["%"] * scores.format.percent + ["lower is better"] * (scores.sign < 0)
    return metric_heading(scores.metric) + (f" ({', '.join(remarks)})" if remarks else "")


def column_names(scores: Scores) -> list[str]:
    """The methods' names, marked where they have fewer trials than the others."""
    fewer = notes.fewer_trials(scores)
    return [method_name(scores.run, name) + (FEWER if name in fewer else "") for name in scores.methods]


def by_method(scores: Scores, entries: Mapping[str, TableEntry | str]) -> list[TableEntry | str]:
    """An entry for each method's column, which is blank if `entries` has none."""
    return [entries.get(name, BLANK) for name in scores.methods]


def score_entry(scores: Scores, cell: Cell, method: str, with_interval: bool = False) -> TableEntry:
    """Mean ± standard deviation, with the cause of any trials that are missing."""
    (mean, _, finished), planned = cell.estimate(method), cell.planned(method)
    statuses = scores.run.trials["status"].array[list(cell.rows[method].values())]
    causes = ", ".join(sorted({status.partition(":")[0] for status in statuses} - {OK})) or "n/a"
    if not finished:
        return TableEntry(causes if planned else "skipped")
    ends = cell.interval(method)[1:] if with_interval else ()
    entry = scores.format.entry(mean, *ends, std=cell.spread(method))
    return replace(entry, remark=f"{finished} of {planned}; {causes}") if finished < planned else entry


def interval_entries(scores: Scores, cell: Cell | None) -> list[TableEntry | str]:
    """Each method's mean with its interval, which is n/a where there is no cell."""
    entries = {name: scores.format.entry(*cell.interval(name)) if cell else "n/a" for name in scores.scored}
    return by_method(scores, entries)


def published_entries(scores: Scores, cell: Cell) -> dict[str, TableEntry]:
    """A cell's published figures, by method."""
    return {name: scores.format.entry(figure.mean, std=figure.std) for name, figure in cell.published.items()}


def _marked_entries(scores: Scores, cell: Cell, with_interval: bool = False) -> Iterator[TableEntry]:
    """Each method's entry, with its mark if it is best or tied with the best, and its published figure."""
    (best, tied), published = scores.best_and_tied(cell), published_entries(scores, cell)
    for name in scores.methods:
        entry = score_entry(scores, cell, name, with_interval)
        yield replace(entry, bold=name in best, tied=name in tied, published=published.get(name))


def _baseline_entry(scores: Scores, number: int, with_interval: bool = False) -> TableEntry:
    """The metric of predicting the training mean in one cell, as the method with the most trials recorded it."""
    if not scores.mean_baseline:
        return TableEntry(BLANK)
    cell = scores.mean_baseline.cells[number]
    return score_entry(scores, cell, max(scores.methods, key=lambda name: len(cell.finished(name))), with_interval)


def _cell_sets(scores: Scores) -> Iterator[tuple[str, list[Cell]]]:
    """The sets of cells that get a mean row, each with its label."""
    cells, names = scores.cells, RowNames(scores)
    yield "mean", cells
    if any(cell.stand_in for cell in cells):
        yield "mean, no stand-ins", [cell for cell in cells if not cell.stand_in]
    for group, datasets in scores.spec.groups.items():
        yield f"mean, {group}", [cell for cell in cells if cell.dataset in datasets]
    for setting in names.settings:
        by_value = names.cells_by(setting)
        # The last setting is the sweep within each block of rows, and gets no means unless it is a switch.
        is_last = setting == names.settings[-1] and not (names.mixed and len(names.settings) == 1)
        if len(by_value) > 1 and (not is_last or set(by_value) <= {"true", "false", "none"}):
            for value, alike in by_value.items():
                if value != "none" and len(alike) > 1:
                    yield f"mean, {names.phrase(setting, value)}", alike


def _set_means(scores: Scores) -> Iterator[tuple[str, list[Cell], dict[str, float]]]:
    """Each mean row's label, the cells that it is over, and each method's mean."""
    for label, cells in _cell_sets(scores):
        if used := [cell for cell in cells if cell in scores.complete_cells]:
            count = f" ({len(used)} of {len(cells)} rows)" if len(used) < len(cells) else ""
            yield label + stand_in_mark(used) + count, used, overall_means(used, scores.scored)


def mean_rows(scores: Scores) -> Iterator[Row]:
    """Means over all cells and over sets of them, each followed by the published means if there are any."""
    for label, cells, means in _set_means(scores):
        best = scores.best(means)
        ours = {name: TableEntry(scores.format(mean), bold=name in best) for name, mean in means.items()}
        yield Row([label], by_method(scores, ours))
        if covered := [name for name in scores.methods if all(name in cell.published for cell in cells)]:
            published = {name: float(np.mean([cell.published[name].mean for cell in cells])) for name in covered}
            theirs = {name: scores.format(mean) for name, mean in published.items()}
            yield Row([f"published {label}"], by_method(scores, theirs))


def comparison_rows(scores: Scores) -> Iterator[Row]:
    """Mean ranks, and the reference's wins, ties and losses."""
    mark, records = stand_in_mark(scores.cells), {}
    if scores.ranking:
        ranks = {name: f"{rank:.2f}" for name, rank in scores.ranking.mean_ranks.items()}
        yield Row([f"mean rank{mark}"], by_method(scores, ranks))
    for name in scores.challengers:
        verdicts = [scores.verdict(cell, scores.reference, name) for cell in scores.cells]
        if any(verdict is not None for verdict in verdicts):
            records[name] = f"{verdicts.count(1)}/{verdicts.count(0)}/{verdicts.count(-1)}"
    if records:
        yield Row([f"win/tie/loss of {method_name(scores.run, scores.reference)}{mark}"], by_method(scores, records))


def score_table(scores: Scores) -> Table:
    """One metric's table."""
    names, columns = RowNames(scores), column_names(scores)
    rows = [Row(names.labels(cell), _marked_entries(scores, cell)) for cell in scores.cells]
    summary = [*mean_rows(scores), *comparison_rows(scores)]
    if scores.mean_baseline:
        columns.append(_MEAN_BASELINE)
        for number, row in enumerate(rows + summary):
            row.entries.append(_baseline_entry(scores, number) if number < len(rows) else TableEntry(BLANK))
    texts = ["Mean rows are not tested."] if scores.rivals else []
    table = Table(f"{run_title(scores.run)}: {heading(scores)}", names.headings, columns, rows, summary, texts)
    return _as_means_table(table, [scores], notes.protocol_notes(scores))


def _as_means_table(table: Table, metrics: list[Scores], protocols: Iterable[str] = ()) -> Table:
    """A table of these metrics' means, with the notes that all such tables have, and its LaTeX labels."""
    first, anchors = metrics[0], [f"{scores.run.info['config']['name']}:{scores.metric}" for scores in metrics]
    table.notes.extend([*notes.outcome_notes(metrics), *notes.pairing_notes(first), *notes.standing_notes(first)])
    table.notes.extend(protocols)
    if first.rivals and any(1 < cell.trials < FEWEST_TO_TIE and not cell.resampled for cell in first.cells):
        table.notes.append(f"With fewer than {FEWEST_TO_TIE} trials, ties with the best are not marked.")
    return replace(table, subtitle=notes.spread_note(first), test=notes.name_of_test(first), anchors=anchors)


def interval_tables(metrics: list[Scores]) -> Iterator[Table]:
    """The interval of each mean in each `score_table`. A run of one cell has its intervals among the results."""
    is_wanted = len(metrics[0].cells) > 1 and notes.has_intervals(metrics[0])
    for scores in (scores for scores in metrics if is_wanted and scores.scored):
        names, summary = RowNames(scores), []
        rows = [Row(names.labels(cell), interval_entries(scores, cell)) for cell in scores.cells]
        for label, cells, means in _set_means(scores):
            entries = {name: scores.format.entry(*interval_over(cells, name, mean)) for name, mean in means.items()}
            summary.append(Row([label], by_method(scores, entries)))
        texts = [notes.interval_note(scores), "That of a mean row is for these datasets, not for others like them."]
        texts += notes.no_interval_notes([scores])
        table = Table(f"{heading(scores)}, with intervals", names.headings, column_names(scores), rows, summary, texts)
        yield table.transposed() if scores.spec.transpose else table


def _cell_table(metrics: list[Scores], number: int) -> Table:
    """The cell with this number, with a row for each method and a column for each metric."""
    first = metrics[0]
    columns = [_marked_entries(scores, scores.cells[number], with_interval=True) for scores in metrics]
    rows = [Row([name], entries) for name, *entries in zip(column_names(first), *columns, strict=True)]
    if any(scores.mean_baseline for scores in metrics):
        rows.append(Row([_MEAN_BASELINE], [_baseline_entry(scores, number, with_interval=True) for scores in metrics]))
    texts = [notes.interval_note(first)] if any(entry.interval for row in rows for entry in row.entries) else []
    texts += notes.no_interval_notes(metrics)
    table = Table(run_title(first.run), ["method"], list(map(heading, metrics)), rows, notes=texts)
    return _as_means_table(table, metrics)


def score_tables(metrics: list[Scores]) -> list[Table]:
    """A table for each metric or, for a run of one cell, one table of them all."""
    if len(metrics[0].cells) == 1:
        return [_cell_table(metrics, 0)]
    return [table.transposed() if metrics[0].spec.transpose else table for table in map(score_table, metrics)]


def further_tables(metrics: list[Scores]) -> Iterator[Table]:
    """For each cell, the metrics that the config did not ask for, with a row for each."""
    for number, cell in enumerate(metrics[0].cells):
        title = "Further metrics" + cell_name(metrics[0], cell, ": ")
        yield replace(_cell_table(metrics, number).transposed(), title=title, anchors=[])

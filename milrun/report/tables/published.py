"""Our figures against a paper's, cell by cell."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from milrun.report.analysis.cells import Cell, Estimate
from milrun.report.analysis.scores import Scores, is_oracle
from milrun.report.analysis.statistics import MARGIN, settled
from milrun.report.document.model import Row, Table
from milrun.report.document.text import BLANK
from milrun.report.tables.means import heading, score_text
from milrun.report.wording.names import method_name, proper_name
from milrun.report.wording.notes import standing_notes
from milrun.report.wording.rows import RowNames

NOT_COMPARABLE, NO_RESULT = "not comparable", "no result"
_RULE = (
    f"A result matches if it is within {MARGIN} of the published mean, or within 1.96 standard errors of the "
    "difference; otherwise it is higher or lower. Stand-in data and oracles are not comparable."
)


@dataclass(frozen=True)
class Comparison:
    """One method in one cell, beside its published figure."""

    cell: Cell
    method: str
    ours: Estimate
    theirs: Estimate
    verdict: str


def verdict(ours: Estimate, theirs: Estimate) -> str:
    """Whether our mean "matches" theirs, or is "higher" or "lower"."""
    error = np.sqrt(np.nansum([side.std**2 / side.trials for side in (ours, theirs)]))  # an unknown spread adds none
    difference = settled(np.array(ours.mean - theirs.mean))
    if abs(difference) <= max(MARGIN, 1.96 * error):
        return "matches"
    return "higher" if difference > 0 else "lower"


def comparisons(scores: Scores) -> list[Comparison]:
    """A comparison for each cell and method that has a published figure."""
    found = []
    for cell in scores.cells:
        for method in filter(cell.published.__contains__, scores.methods):
            ours, theirs = cell.estimate(method), cell.published[method]
            if not ours.trials:
                judged = NO_RESULT
            elif cell.stand_in or is_oracle(scores.run, method):
                judged = NOT_COMPARABLE
            else:
                judged = verdict(ours, theirs)
            found.append(Comparison(cell, method, ours, theirs, judged))
    return found


def verdict_counts(scores: Scores, compared: list[Comparison]) -> Table:
    """How often each method got each verdict."""
    verdicts, rows = ["matches", "higher", "lower", NOT_COMPARABLE, NO_RESULT], []
    for method in dict.fromkeys(item.method for item in compared):
        own = [item for item in compared if item.method == method]
        counts = Counter(item.verdict for item in own)
        gaps = [item.ours.mean - item.theirs.mean for item in own if item.verdict in verdicts[:3]]
        texts = [
            *(str(counts[name]) for name in verdicts),
            scores.show(float(np.mean(gaps)), signed=True) if gaps else BLANK,
        ]
        rows.append(Row.of([method_name(scores.run, method)], texts))
    notes = [_RULE, "The mean difference is ours minus the published, over comparable cells."]
    notes += standing_notes(scores)
    return Table("Verdicts by method", ["method"], [*verdicts, "mean difference"], rows, notes=notes)


def published_tables(scores: Scores) -> list[Table]:
    """The counts of the verdicts, and a row for each comparison; nothing if no figure is published."""
    if not (compared := comparisons(scores)):
        return []
    names, rows = RowNames(scores), []
    for item in compared:
        gap = scores.show(item.ours.mean - item.theirs.mean, signed=True) if item.ours.trials else BLANK
        theirs = scores.show.with_spread(item.theirs.mean, item.theirs.std)
        texts = [score_text(scores, item.cell, item.method), theirs, gap, item.verdict]
        rows.append(Row.of([*names.labels(item.cell), method_name(scores.run, item.method)], texts))
    labels, columns = [*names.headings, "method"], ["ours", "published", "difference", "verdict"]
    return [verdict_counts(scores, compared), Table("Ours beside the published", labels, columns, rows)]


def others_published(scores: Scores) -> list[Table]:
    """The published figures of methods that the run lacks."""
    names = [name for cell in scores.cells for name in cell.published if name not in scores.methods]
    if not (names := list(dict.fromkeys(names))):
        return []
    row_names, rows = RowNames(scores), []
    for cell in filter(lambda cell: cell.published, scores.cells):
        texts = {name: scores.show.with_spread(found.mean, found.std) for name, found in cell.published.items()}
        rows.append(Row.of(row_names.labels(cell), [texts.get(name, BLANK) for name in names]))
    notes = ["As their authors give them. This report has no results of these methods."]
    return [
        Table(f"Published: {heading(scores)}", row_names.headings, list(map(proper_name, names)), rows, notes=notes)
    ]

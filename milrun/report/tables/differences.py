"""Each method against the reference: within each cell by a paired test, and across the datasets by Wilcoxon's."""

import numpy as np

from milrun.report.analysis.scores import Scores, stand_in_mark
from milrun.report.analysis.statistics import settled
from milrun.report.document.model import Row, Table
from milrun.report.document.text import BLANK, p_value
from milrun.report.wording.names import method_name, method_names, metric_name
from milrun.report.wording.notes import interval_note, name_of_test
from milrun.report.wording.rows import RowNames

_VERDICTS = {1: "better", 0: "not significant", -1: "worse", None: "no test"}


def _title(scores: Scores) -> str:
    unit = ", in percentage points" if scores.show.percent else ""
    metric = metric_name(scores.metric) + stand_in_mark(scores.cells)
    return f"Each method minus {method_name(scores.run, scores.reference)}, by {metric}{unit}"


def difference_tables(scores: Scores) -> list[Table]:
    """For one cell, a row for each method; for several, a row for each cell and a column for each method."""
    if not scores.rivals:
        return []
    reference, names, rows = scores.reference, RowNames(scores), []
    others = [name for name in scores.rivals if name != reference]
    notes = [interval_note(scores, of_differences=True), f"The test is the {name_of_test(scores)}."]
    if len(others) > 1:
        notes.append("Intervals are not corrected for the number of methods; the verdict follows Holm's p.")
    if len(scores.cells) == 1:
        [cell] = scores.cells
        for name, found in scores.against(cell, reference).items():
            texts = [scores.show.with_interval(*found.interval, signed=True), p_value(found.p), p_value(found.p_holm)]
            rows.append(
                Row.of([method_name(scores.run, name)], [*texts, _VERDICTS[scores.verdict(cell, name, reference)]])
            )
        labels, columns = ["method"], ["difference", "p", "Holm's p", "verdict"]
    else:
        for cell in scores.cells:
            entries = dict.fromkeys(others, BLANK)
            for name, found in scores.against(cell, reference).items():
                entries[name] = scores.show.with_interval(*found.interval, signed=True)
                if not np.isnan(found.p):
                    entries[name] += f" (p {p_value(found.p_holm)})"
            rows.append(Row.of(names.labels(cell), list(entries.values())))
        labels, columns = names.headings, method_names(scores.run, others)
    table = Table(_title(scores), labels, columns, rows, notes=notes)
    if scores.spec.transpose and len(scores.cells) > 1:
        table = table.transposed()
    return [table] if rows else []


def ranking_notes(scores: Scores) -> list[str]:
    """What the test across datasets is, and what it cannot do."""
    assert scores.ranking is not None
    count = scores.ranking.datasets
    notes = [f"Wilcoxon's signed-rank test over {count} datasets, with Holm's correction for all pairs of methods."]
    if count < len(scores.common):
        notes.append("A dataset counts once, by the mean of its rows.")
    if not scores.ranking.can_decide:
        notes.append("With so few datasets no difference can be significant: see the tests within each row.")
    return notes


def ranking_tables(scores: Scores) -> list[Table]:
    """Each method against the reference across the datasets, if they are enough for that to be significant."""
    if not (ranking := scores.ranking) or not ranking.can_decide:
        return []
    reference, rows = scores.reference, []
    for name in filter(lambda name: name != reference, ranking.mean_ranks):
        leads = settled(ranking.scores[name] - ranking.scores[reference])
        signs = "/".join(str((np.sign(leads) == sign).sum()) for sign in (1, 0, -1))
        tests = map(p_value, ranking.p_values[frozenset((name, reference))])
        mean = scores.show(scores.sign * leads.mean(), signed=True)
        rows.append(
            Row.of([method_name(scores.run, name)], [mean, signs, *tests, _VERDICTS[ranking.verdict(name, reference)]])
        )
    columns = ["mean difference", "datasets better/equal/worse", "p", "Holm's p", "verdict"]
    return [Table(f"{_title(scores)}, across the datasets", ["method"], columns, rows, notes=ranking_notes(scores))]

"""The parts of a report that are made from each test bag's prediction. The outcome names those that suit it."""

from dataclasses import replace
from math import isnan

from milrun.core.outcomes.class_metrics import confusion
from milrun.learning.predictions import Predictions
from milrun.report.analysis.predictions import ByMethod
from milrun.report.analysis.risk_groups import LOG_RANK_NOTE, log_rank, risk_groups
from milrun.report.document.model import Entry, Picture, Row, Table
from milrun.report.document.text import BLANK, p_value
from milrun.report.plots import curves, values

_PLOTS = {
    "roc": curves.roc_plot,
    "precision-recall": curves.precision_recall_plot,
    "calibration": curves.calibration_plot,
    "predicted": values.predicted_plot,
    "kaplan-meier": values.kaplan_meier_plot,
}


def _suiting(cells: dict[str, ByMethod], plot: str) -> dict[str, ByMethod]:
    """The cells whose outcome has this plot."""
    return {title: cell for title, cell in cells.items() if any(plot in own[0].outcome.plots for own in cell.values())}


def bag_pictures(cells: dict[str, ByMethod], notes: list[str], prefix: str = "") -> list[Picture]:
    """The figures of some cells, which are given by title. Their files' names start with `prefix`."""
    methods = list(dict.fromkeys(name for cell in cells.values() for name in cell))
    pictures = [plot(_suiting(cells, name), methods, notes) for name, plot in _PLOTS.items()]
    return [replace(picture, name=prefix + picture.name) for picture in pictures if picture]


def risk_group_tables(cells: dict[str, ByMethod]) -> list[Table]:
    """For each cell, the figures of its Kaplan-Meier curves."""
    tables = []
    for title, cell in _suiting(cells, "kaplan-meier").items():
        rows = []
        for method, trials in cell.items():
            groups = risk_groups(trials)
            counts = {name: f"{group.events.sum()} of {len(group.events)}" for name, group in groups.items()}
            texts = [counts.get(name, BLANK) for name in ("low risk", "high risk")]
            chi_squared, p = log_rank(groups, len(trials))
            rows.append(Row.of([method], [*texts, BLANK if isnan(p) else f"{chi_squared:.2f}", p_value(p)]))
        columns = ["events at low risk", "events at high risk", "log-rank χ²", "p"]
        tables.append(Table(f"Held-out risk groups {title}".strip(), ["method"], columns, rows, notes=[LOG_RANK_NOTE]))
    return tables


def confusion_tables(cells: dict[str, ByMethod]) -> list[Table]:
    """For each cell and method, how many bags of each class were given each class."""
    tables = []
    for title, cell in _suiting(cells, "confusion").items():
        for method, trials in cell.items():
            found = Predictions.joined(trials)
            classes, known = list(found.classes), found.table.known
            counts = confusion(found.codes[known], found.truth[known], len(classes))
            rows = [
                Row([name], [Entry(str(count), column == code) for column, count in enumerate(counts[code])])
                for code, name in enumerate(classes)
            ]
            notes = ["A row is the true class, and a column the predicted one."]
            if len(trials) > 1:
                notes.append("Counts are summed over the trials.")
            heading = f"Confusion matrix of {method}" + (f" on {title}" if title else "")
            tables.append(Table(heading, ["true class"], classes, rows, notes=notes))
    return tables

"""A report's CSV files. They keep the keys of methods and metrics, and every figure as a fraction."""

from collections.abc import Iterator
from itertools import product
from math import nan
from typing import Any

import pandas as pd

from milrun.evaluation.intervals import Interval
from milrun.experiment.store.records import Run
from milrun.report.analysis.drivers import drivers_of
from milrun.report.analysis.predictions import TargetScreen
from milrun.report.analysis.scores import Scores, measured
from milrun.report.analysis.statistics import Estimate
from milrun.report.analysis.whole import Analysis
from milrun.report.document.text import setting_value

SHEETS = ("summary.csv", "differences.csv", "subgroups.csv", "targets.csv", "effects.csv", "drivers.csv")
SheetRow = tuple[Any, ...]  # a cell, and then a value for each column
_SUMMARY = ["target", "method", "metric", "mean", "std", "trials", "published_mean", "published_std", "low", "high"]
_DIFFERENCES = ["metric", "method", "reference", "difference", "low", "high", "p", "p_holm"]
_SUBGROUPS = ["column", "value", "method", "count", "metric", "mean", "low", "high"]
_EFFECTS = ["target", "method", "term", "estimate", "low", "high", "p"]
_TARGETS = ["target", "method", "count", "metric", "value", "low", "high", "p", "q"]


def _frame(run: Run, rows: list[SheetRow], columns: list[str], name_cells: bool = True) -> pd.DataFrame:
    """With `name_cells`, a row starts with its dataset and settings, spelled as in trials.csv so that the two join."""
    cells = [[cell.dataset, *map(setting_value, cell.settings.values())] for cell, *_ in rows]
    digits = {name: 10 for name in columns if name not in ("p", "p_holm", "q")}  # which may be far smaller than that
    frame = pd.DataFrame([values for _, *values in rows], columns=columns).round(digits)
    return pd.concat([pd.DataFrame(cells, columns=["dataset", *run.settings]), frame], axis=1) if name_cells else frame


def _summary_rows(analysis: Analysis) -> Iterator[SheetRow]:
    """Of several targets, the rows that are over all of them have no `target`."""
    metrics = [Scores(analysis.run, name, analysis.published) for name in measured(analysis.run)] or analysis.metrics
    wholes = [("", list(cells)) for cells in zip(*(scores.cells for scores in metrics), strict=True)]
    parts = [(part.name, list(part.cells.values())) for screen in analysis.screens for part in screen.parts]
    for (target, cells), method in product(wholes + parts, analysis.first.methods):
        for cell in cells:
            theirs, (_, low, high) = cell.published.get(method, Estimate()), cell.interval(method)
            yield cell, target, method, cell.metric, *cell.estimate(method), theirs.mean, theirs.std, low, high


def _difference_rows(metrics: list[Scores]) -> Iterator[SheetRow]:
    for scores in metrics:
        for cell in scores.cells:
            for method, (interval, p, p_holm) in scores.against(cell, scores.reference).items():
                yield cell, scores.metric, method, scores.reference, *interval, p, p_holm


def _subgroup_rows(analysis: Analysis) -> Iterator[SheetRow]:
    for whole, column, parts in analysis.subgroups:
        for part, method, scores in product(parts, analysis.first.scored, analysis.metrics):
            interval = part.cells[scores.metric].interval(method) if scores.metric in part.cells else Interval(nan)
            yield whole, column, part.name, method, part.counts["bags"], scores.metric, *interval


def _target_rows(screens: list[TargetScreen]) -> Iterator[SheetRow]:
    for screen in screens:
        for method, tests in screen.tests.items():
            for part, (interval, p, q) in tests.items():
                yield screen.cell, part.name, method, part.counts["bags"], part.ranking_metric, *interval, p, q


def sheets_of(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """The content of each CSV file, by its name."""
    run, effects, several_cells = analysis.run, analysis.effects, len(analysis.first.cells) > 1
    summary = _frame(run, list(_summary_rows(analysis)), _SUMMARY).assign(**{"quick": True} if run.quick else {})
    terms = [(own.cell, t.target, own.method, t.term, *t.interval, t.p) for own in effects for t in own.terms]
    has_one_target = all(run.outcome(own.cell.dataset).width == 1 for own in effects)
    return {
        "summary.csv": summary if analysis.screens else summary.loc[:, summary.columns != "target"],
        "differences.csv": _frame(run, list(_difference_rows(analysis.metrics)), _DIFFERENCES),
        "subgroups.csv": _frame(run, list(_subgroup_rows(analysis)), _SUBGROUPS, several_cells),
        "targets.csv": _frame(run, list(_target_rows(analysis.screens)), _TARGETS, several_cells),
        "effects.csv": _frame(run, terms, _EFFECTS, several_cells).drop(columns=["target"] * has_one_target),
        "drivers.csv": drivers_of(run).drop(columns=["direction", *["dataset"] * (not several_cells)]),
    }

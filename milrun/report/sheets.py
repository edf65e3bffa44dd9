"""A report's CSV files. They keep the keys of methods and metrics, and every figure as a fraction."""

from collections.abc import Iterator
from itertools import product
from math import nan
from typing import Any

import pandas as pd

from milrun.evaluation.intervals import Interval
from milrun.experiment.store.records import Run
from milrun.report.analysis.drivers import drivers_of
from milrun.report.analysis.predictions import Effects, Subgroups, TargetScreen
from milrun.report.analysis.scores import Scores, measured, reported
from milrun.report.analysis.statistics import Cell, Estimate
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


def _summary_rows(target: str, cells: list[Cell], methods: list[str]) -> Iterator[SheetRow]:
    for method in methods:
        for cell in cells:
            theirs, (_, low, high) = cell.published.get(method, Estimate()), cell.interval(method)
            yield cell, target, method, cell.metric, *cell.estimate(method), theirs.mean, theirs.std, low, high


def summary(run: Run, published: pd.DataFrame | None, screens: list[TargetScreen]) -> pd.DataFrame:
    """The content of summary.csv. Of several targets, the rows that are over all of them have no `target`."""
    metrics = [Scores(run, name, published) for name in measured(run)] or reported(run, published)
    wholes = [("", list(cells)) for cells in zip(*(scores.cells for scores in metrics), strict=True)]
    parts = [(part.name, list(part.cells.values())) for screen in screens for part in screen.parts]
    rows = [row for target, cells in wholes + parts for row in _summary_rows(target, cells, metrics[0].methods)]
    frame = _frame(run, rows, _SUMMARY).assign(**{"quick": True} if run.quick else {})
    return frame if screens else frame.loc[:, frame.columns != "target"]


def _difference_rows(metrics: list[Scores]) -> Iterator[SheetRow]:
    for scores in metrics:
        for cell in scores.cells if scores.rivals else []:
            for method, (interval, p, p_holm) in scores.against(cell, scores.reference).items():
                yield cell, scores.metric, method, scores.reference, *interval, p, p_holm


def _subgroup_rows(metrics: list[Scores], subgroups: list[Subgroups]) -> Iterator[SheetRow]:
    for whole, column, parts in subgroups:
        for part, method, scores in product(parts, metrics[0].scored, metrics):
            interval = part.cells[scores.metric].interval(method) if scores.metric in part.cells else Interval(nan)
            yield whole, column, part.name, method, part.counts["bags"], scores.metric, *interval


def _target_rows(screens: list[TargetScreen]) -> Iterator[SheetRow]:
    for screen in screens:
        for method, tests in screen.tests.items():
            for part, (interval, p, q) in tests.items():
                yield screen.cell, part.name, method, part.counts["bags"], part.ranking_metric, *interval, p, q


def other_sheets(
    metrics: list[Scores], subgroups: list[Subgroups], screens: list[TargetScreen], effects: list[Effects]
) -> dict[str, pd.DataFrame]:
    """The content of each CSV file but summary.csv, by its name."""
    run, several_cells = metrics[0].run, len(metrics[0].cells) > 1
    terms = [(own.cell, t.target, own.method, t.term, *t.interval, t.p) for own in effects for t in own.terms]
    has_one_target = all(run.outcome(own.cell.dataset).width == 1 for own in effects)
    return {
        "differences.csv": _frame(run, list(_difference_rows(metrics)), _DIFFERENCES),
        "subgroups.csv": _frame(run, list(_subgroup_rows(metrics, subgroups)), _SUBGROUPS, several_cells),
        "targets.csv": _frame(run, list(_target_rows(screens)), _TARGETS, several_cells),
        "effects.csv": _frame(run, terms, _EFFECTS, several_cells).drop(columns=["target"] * has_one_target),
        "drivers.csv": drivers_of(run).drop(columns=["direction", *["dataset"] * (not several_cells)]),
    }

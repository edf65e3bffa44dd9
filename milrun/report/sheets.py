"""A report's CSV files. They keep the keys of methods and metrics, and every figure as a fraction."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from milrun.core.files import remove_stale
from milrun.experiment.store.records import Run, write_csv
from milrun.report.analysis.cells import Cell, Estimate
from milrun.report.analysis.predictions import Part, Screened
from milrun.report.analysis.scores import Scores, measured, reported
from milrun.report.document.text import setting_value

SHEETS = ("summary.csv", "differences.csv", "subgroups.csv", "targets.csv")
_NAN = float("nan")
_SUMMARY = ["method", "metric", "mean", "std", "trials", "published_mean", "published_std", "low", "high"]


def _frame(run: Run, rows: list[tuple[Cell, list[Any]]], columns: list[str], placed: bool = True) -> pd.DataFrame:
    """If `placed`, each row starts with its cell's dataset and settings, spelled as in trials.csv so that they join."""
    places = [[cell.dataset, *map(setting_value, cell.settings.values())] for cell, _ in rows]
    digits = {name: 10 for name in columns if name not in ("p", "p_holm", "q")}  # which may be far smaller than that
    frame = pd.DataFrame([row for _, row in rows], columns=columns).round(digits)
    return pd.concat([pd.DataFrame(places, columns=["dataset", *run.settings]), frame], axis=1) if placed else frame


def _summary_rows(cells: list[Cell], methods: list[str]) -> Iterator[list[Any]]:
    for method in methods:
        for cell in cells:
            ours, theirs = cell.estimate(method), cell.published.get(method, Estimate(_NAN, _NAN, _NAN))
            _, low, high = cell.measurement(method).interval()
            yield [method, cell.metric, ours.mean, ours.std, ours.trials, theirs.mean, theirs.std, low, high]


def summary(run: Run, published: pd.DataFrame | None = None, targets: list[Part] | None = None) -> pd.DataFrame:
    """The content of summary.csv. With `targets`, the rows that are over all of them have no `target`."""
    metrics = [Scores(run, name, published) for name in measured(run)] or reported(run, published)
    wholes = [("", list(cells)) for cells in zip(*(scores.cells for scores in metrics), strict=True)]
    parts = [(part.names[0], list(part.cells.values())) for part in targets or [] if part.cells]
    rows = [
        (cells[0], [target, *row])
        for target, cells in wholes + parts
        for row in _summary_rows(cells, metrics[0].methods)
    ]
    frame = _frame(run, rows, ["target", *_SUMMARY])
    return frame if targets else frame.loc[:, frame.columns != "target"]


def differences(metrics: list[Scores]) -> pd.DataFrame:
    """The content of differences.csv: each method minus the reference, by each of the report's metrics."""
    rows = [
        (cell, [scores.metric, method, scores.reference, *found.interval, found.p, found.p_holm])
        for scores in metrics
        if scores.rivals
        for cell in scores.cells
        for method, found in scores.against(cell, scores.reference).items()
    ]
    return _frame(metrics[0].run, rows, ["metric", "method", "reference", "difference", "low", "high", "p", "p_holm"])


def _subgroups(metrics: list[Scores], parts: list[Part]) -> pd.DataFrame:
    rows = []
    for part in parts:
        for method in metrics[0].scored:
            for metric in (scores.metric for scores in metrics):
                found = part.cells[metric].measurement(method).interval() if metric in part.cells else [_NAN] * 3
                rows.append((part.whole, [*part.names, method, part.counts["bags"], metric, *found]))
    columns = ["column", "value", "method", "count", "metric", "mean", "low", "high"]
    return _frame(metrics[0].run, rows, columns, placed=len(metrics[0].cells) > 1)


def _targets(first: Scores, screened: list[Screened]) -> pd.DataFrame:
    rows = [
        (part.whole, [*part.names, method, part.counts["bags"], metric, *interval, p, q])
        for part, method, metric, interval, p, q in screened
    ]
    columns = ["target", "method", "count", "metric", "value", "low", "high", "p", "q"]
    return _frame(first.run, rows, columns, placed=len(first.cells) > 1)


def write_sheets(
    folder: Path, means: pd.DataFrame, metrics: list[Scores], subgroups: list[Part], screened: list[Screened]
) -> None:
    """Write the files that have content, and remove any that an earlier report with other content left."""
    write_csv(means, folder / "summary.csv")
    frames = {
        "differences.csv": differences(metrics),
        "subgroups.csv": _subgroups(metrics, subgroups),
        "targets.csv": _targets(metrics[0], screened),
    }
    for name, frame in frames.items():
        if len(frame) or name == "differences.csv":
            write_csv(frame, folder / name)
        else:
            remove_stale([folder / name])

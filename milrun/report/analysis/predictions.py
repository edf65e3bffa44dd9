"""What a run's stored predictions add to its records: resamples of lone trials, and results by subgroup and target."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from milrun.core.bags import Array
from milrun.core.outcomes.several import Several
from milrun.evaluation.intervals import (
    FEW_RESAMPLES,
    Interval,
    Resamples,
    chance_of,
    counts_of,
    resample,
    resample_count,
)
from milrun.evaluation.metrics import measure
from milrun.experiment.store.records import Run
from milrun.learning.predictions import Predictions
from milrun.report.analysis.cells import Cell
from milrun.report.analysis.scores import FEW_CELLS, Scores
from milrun.report.document.text import setting_label

ByMethod = dict[str, list[Predictions]]  # in the order of the trials
Names = tuple[str, ...]
Divide = Callable[[Predictions], dict[Names, Predictions]]
_MISSING = "(missing)"


def by_trial(scores: Scores, cell: Cell) -> dict[str, dict[int, Predictions]]:
    """Each method's predictions by the trial's number. Methods and trials that have none are left out."""
    stored = scores.run.predictions or {}
    found = {name: {n: stored[row] for n, row in rows.items() if row in stored} for name, rows in cell.rows.items()}
    return {name: trials for name, trials in found.items() if trials}


def each_bag_once(trials: Iterable[Predictions]) -> Predictions:
    """What was said about each bag in the first trial that tested it."""
    found = Predictions.joined(list(trials))
    return found.at(np.flatnonzero(~pd.Index(found.ids).duplicated()))


def _resampled(found: Predictions, seed: int, count: int) -> Resamples:
    return resample(found.table, lambda bags: measure(found.at(bags), found.truth[bags]), seed, count)


def add_resamples(run: Run) -> None:
    """Resample the test bags of each cell that has a single split, and so no other way to an interval."""
    if not run.predictions:
        return
    cells = [cell for cell in Scores(run, "accuracy").cells if cell.trials == 1]
    for row in [rows[0] for cell in cells for rows in cell.rows.values() if rows]:
        if row in run.predictions and row not in run.resamples:
            found = run.predictions[row]
            count = resample_count(found.table) if len(cells) <= FEW_CELLS else FEW_RESAMPLES
            run.resamples[row] = _resampled(found, run.info["config"]["seed"], count)


@dataclass(frozen=True, eq=False)
class Part:
    """A subgroup of a cell's bags, or one of its targets."""

    whole: Cell
    names: Names  # a subgroup's column and value, or a target's name
    counts: dict[str, int]  # of its test bags, each counted once
    ranking_metric: str  # the one that can be set against chance
    cells: dict[str, Cell]  # by metric


def _by_subgroup(found: Predictions) -> dict[Names, Predictions]:
    parts: dict[Names, Predictions] = {}
    for column, values in pd.DataFrame(found.table.subgroups).items():
        labels = np.array([_MISSING if pd.isna(value) else setting_label(value) for value in values.tolist()])
        for value in dict.fromkeys(labels.tolist()):
            parts[str(column), value] = found.at(np.flatnonzero(labels == value))
    return parts


def _by_target(found: Predictions) -> dict[Names, Predictions]:
    """Without the calibrated values, whose metrics are slow over hundreds of targets."""
    bare = Predictions.of(replace(found.table, covariates=None, subgroups=None), found.scores)
    return {(own.outcome.name,): _labelled(own) for own in bare.by_target()}


def _labelled(found: Predictions) -> Predictions:
    known = found.table.known
    return found if known.all() else found.at(np.flatnonzero(known))


def _chance_variance(found: Predictions) -> float:
    """The variance of the AUC of two classes, or of (1 + Spearman's ρ) / 2, if the scores know nothing; else NaN.

    It allows for the worst that groups can do: that all the bags of one get the same score.
    """
    bags, counts, groups = len(found.ids), found.outcome.counts(found.truth), found.table.groups
    ranks, clustering = stats.rankdata(found.truth) - (bags + 1) / 2, 1.0
    if groups is not None and ranks.any():
        totals = np.bincount(np.unique(groups, return_inverse=True)[1], ranks)
        clustering = max(1.0, float(totals @ totals / (ranks @ ranks)))
    if found.outcome.ranking_metric == "spearman":
        return clustering / (4 * (bags - 1))
    if "positive" in counts:
        return clustering * (bags + 1) / (12 * counts["positive"] * counts["negative"])
    return np.nan


def _parts(scores: Scores, cell: Cell, divide: Divide, against_chance: bool = False) -> list[Part]:
    """Each part is measured in each trial as the whole is, since the scores of two fits are not on one scale."""
    if not (methods := by_trial(scores, cell)):
        return []
    tested = divide(each_bag_once(max(methods.values(), key=len).values()))
    values: dict[Names, dict[str, dict[str, Array]]] = {names: {} for names in tested}
    draws: dict[Names, dict[str, Resamples]] = {names: {} for names in tested}
    variances: dict[Names, dict[int, float]] = {names: {} for names in tested}
    for method, trials in methods.items():
        for trial, found in trials.items():
            for names, part in divide(found).items():
                if names not in tested or not part.ids:
                    continue
                for metric, value in measure(part, part.truth).items():
                    if metric not in values[names]:
                        values[names][metric] = {name: np.full(cell.trials, np.nan) for name in scores.methods}
                    values[names][metric][method][trial] = value
                    if against_chance and metric == part.outcome.ranking_metric and trial not in variances[names]:
                        variances[names][trial] = _chance_variance(part)
                if cell.rows[method][trial] in scores.run.resamples:
                    draws[names][method] = _resampled(part, scores.run.info["config"]["seed"], FEW_RESAMPLES)
    parts = []
    for names, found in tested.items():
        counts, ranking, cells = counts_of(found.table), found.outcome.ranking_metric, {}
        for metric, own in values[names].items():
            resampled = {method: each[metric] for method, each in draws[names].items() if metric in each}
            cells[metric] = replace(cell, values=own, metric=metric, counts=counts, draws=resampled, published={})
        if variances[names]:
            cells[ranking] = replace(cells[ranking], chance_variance=fmean(variances[names].values()))
        parts.append(Part(cell, names, counts, ranking, cells))
    return parts


def subgroups(scores: Scores) -> list[Part]:
    """Each cell's subgroups: column by column, the largest first."""
    if all(found.table.subgroups is None for found in (scores.run.predictions or {}).values()):
        return []
    parts = []
    for cell in scores.cells:
        own = _parts(scores, cell, _by_subgroup)
        columns = [part.names[0] for part in own]
        parts += sorted(own, key=lambda part: (columns.index(part.names[0]), -part.counts["bags"], part.names[1]))
    return parts


def targets(scores: Scores) -> list[Part]:
    """The targets of each cell that has several."""
    cells = [cell for cell in scores.cells if isinstance(scores.run.outcome(cell.dataset), Several)]
    return [part for cell in cells for part in _parts(scores, cell, _by_target, against_chance=True)]


class Screened(NamedTuple):
    """One target under one method, tested against chance. `q` is the least false discovery rate that finds it."""

    part: Part
    method: str
    metric: str
    interval: Interval
    p: float
    q: float


def screen(parts: list[Part], methods: list[str]) -> list[Screened]:
    """For each cell and method, the targets that could be measured, from the best down."""
    found = []
    for whole in dict.fromkeys(part.whole for part in parts):
        for method in methods:
            rows = [row for part in parts if part.whole is whole and (row := _against_chance(part, method))]
            p = np.array([row.p for row in rows])
            q, tested = np.full(len(rows), np.nan), ~np.isnan(p)
            if tested.any():
                q[tested] = stats.false_discovery_control(p[tested])
            rows = [row._replace(q=float(value)) for row, value in zip(rows, q, strict=True)]
            found += sorted(rows, key=lambda row: (np.nan_to_num(row.p, nan=2), -row.interval.value))
    return found


def _against_chance(part: Part, method: str) -> Screened | None:
    cell, chance = part.cells.get(part.ranking_metric), chance_of(part.ranking_metric)
    if cell is None or chance is None or not len(cell.shared([method])):
        return None
    found = cell.measurement(method)
    return Screened(part, method, cell.metric, found.interval(), found.p_above(chance), np.nan)

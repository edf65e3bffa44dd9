"""What is worked out from a run's stored predictions: resamples, subgroups, screens of targets and effects."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from milrun.core.bags import Array
from milrun.core.outcomes.metrics import as_they_are, once
from milrun.evaluation.effects import Effect, adjusted_effects
from milrun.evaluation.metrics import weighted_metrics
from milrun.evaluation.resampling import FEW_RESAMPLES, RESAMPLES, Resampled, resample
from milrun.evaluation.screens import p_values
from milrun.experiment.store.records import Run
from milrun.learning.predictions import INSTANCES, Predictions
from milrun.report.analysis.scores import FEW_CELLS, Scores, reported
from milrun.report.analysis.statistics import Cell, Contrast
from milrun.report.document.text import distinct, grouped, setting_label

_MANY_SCORES = 30
Division = Iterator[tuple[Hashable, tuple[Predictions, Array]]]  # each part's column and name, predictions and rows


def predictions_in(run: Run, cell: Cell) -> dict[str, dict[int, Predictions]]:
    """Each method's predictions by the trial's number. Methods and trials that have none are left out."""
    stored = run.predictions or {}
    methods = {name: {n: stored[row] for n, row in rows.items() if row in stored} for name, rows in cell.rows.items()}
    return {name: trials for name, trials in methods.items() if trials}


def seed_and_count(scores: Scores, cell: Cell) -> tuple[int, int]:
    """The seed of a cell's resamples, and how many it gets."""
    is_small = len(scores.cells) <= FEW_CELLS and scores.run.outcome(cell.dataset).width <= _MANY_SCORES
    return scores.run.info["config"]["seed"], RESAMPLES if is_small else FEW_RESAMPLES


def why_not_resampled(scores: Scores) -> str:
    """Why the intervals of a run that leads with these scores must come from the spread of its trials, if they must."""
    if scores.spec.test == "paired" and any(cell.trials > 1 for cell in scores.cells):
        return "the config asks for the paired test"
    for cell in scores.cells:
        methods = predictions_in(scores.run, cell)
        if any(len(methods.get(name, {})) < len(cell.finished(name)) for name in scores.scored):
            return "some trials have no stored predictions"
        for name in [name for name in methods if len(cell.finished(name))][:1]:
            if _are_numbered(methods[name].values()):
                return "the protocol does not say which test bags its trials share"
            measurable = (as_they_are(weighted_metrics(own, once(len(own.ids)))) for own in methods[name].values())
            if not any(scores.metric in found for found in measurable):
                return "the first metric cannot be worked out from the bags' stored predictions"
    return ""


def _are_numbered(trials: Iterable[Predictions]) -> bool:
    """Whether trials that drew their own test bags gave them the same names."""
    first, *others = trials
    reused = [other.ids == first.ids and other.truth.tobytes() != first.truth.tobytes() for other in others[:3]]
    return bool(others) and all(reused)


def add_resamples(run: Run) -> None:
    """Resample the test bags of every cell, or of none, so that a report has one kind of interval."""
    if not run.predictions or run.resamples or why_not_resampled(scores := reported(run)[0]):
        return
    for cell in scores.cells:
        if methods := predictions_in(run, cell):
            [whole] = resample(methods, *seed_and_count(scores, cell)).values()
            run.resamples[cell.dataset, *cell.settings.values()] = whole


# Subgroups and targets


@dataclass(frozen=True, eq=False)
class Part:
    """The results in a subgroup of a cell's bags, or for one of its targets."""

    column: str  # the one that a subgroup is defined by
    name: str  # a subgroup's value in that column, or a target's name
    counts: dict[str, int]  # of its test bags, each counted once
    ranking_metric: str  # the one that can be set against chance
    cells: dict[str, Cell]  # by metric


class Subgroups(NamedTuple):
    """A cell's bags divided by the values of one column."""

    cell: Cell
    column: str
    parts: list[Part]  # the largest first


class TargetScreen(NamedTuple):
    """A cell's several targets, each tested against chance."""

    cell: Cell
    parts: list[Part]
    tests: dict[str, dict[Part, Contrast]]  # for each method, the targets that could be measured, the best first
    ranking: dict[Part, Contrast]  # the tests of the featured method


def _by_subgroup(predictions: Predictions) -> Division:
    bare = replace(predictions, table=predictions.table.without_columns())
    for column, values in pd.DataFrame(predictions.table.subgroups).items():
        labels = np.array(["(missing)" if pd.isna(value) else setting_label(value) for value in values.tolist()])
        for value in distinct(labels.tolist()):
            rows = np.flatnonzero(labels == value)
            yield (str(column), value), (bare.at(rows), rows)


def _by_target(predictions: Predictions) -> Division:
    """Each target's labelled bags, without the calibrated values, whose metrics are slow over hundreds of targets."""
    for target in Predictions(predictions.table.without_columns(), predictions.scores).by_target():
        rows = np.flatnonzero(target.table.known)
        yield ("target", target.outcome.name), (target if len(rows) == len(target.ids) else target.at(rows), rows)


def _parts(scores: Scores, cell: Cell, divide: Callable[[Predictions], Division]) -> list[Part]:
    """The parts that `divide` makes of a cell's predictions. They get the kind of interval that the whole has."""
    if not (methods := predictions_in(scores.run, cell)):
        return []
    seed, count = seed_and_count(scores, cell)
    parts = resample(methods, seed, count if cell.resampled else 0, lambda own: dict(divide(own)))
    return [_part(cell, key, resampled) for key, resampled in parts.items()]


def _part(whole: Cell, key: Any, part: Resampled) -> Part:
    cells = (cell_of(part, metric, whole, bool(whole.resampled)) for metric in part.values)
    measured = {cell.metric: cell for cell in cells if any(len(cell.finished(name)) for name in cell.values)}
    return Part(key[0], key[1], part.counts, part.tested.outcome.ranking_metric, measured)


def cell_of(part: Resampled, metric: str, whole: Cell, resampled: bool) -> Cell:
    """The results in a part of the `whole`, with intervals that are `resampled` or else from the trials' spread."""
    by_method = part.values[metric]
    values = {name: np.array([by_method[name].get(n, np.nan) for n in range(whole.trials)]) for name in whole.values}
    source = part if resampled else None
    return replace(whole, values=values, metric=metric, counts=part.counts, resampled=source, published={})


def subgroups(scores: Scores) -> list[Subgroups]:
    """The subgroups of each cell, by each column that the user named for them."""
    if all(predictions.table.subgroups is None for predictions in (scores.run.predictions or {}).values()):
        return []
    return [
        Subgroups(cell, column, sorted(parts, key=lambda part: (-part.counts["bags"], part.name)))
        for cell in scores.cells
        for column, parts in grouped(_parts(scores, cell, _by_subgroup), lambda part: part.column).items()
    ]


def target_screens(scores: Scores) -> list[TargetScreen]:
    """A screen of each cell that has several targets, and their predictions."""
    run, screens = scores.run, []
    for cell in scores.cells:
        if run.outcome(cell.dataset).target_names and (parts := _parts(scores, cell, _by_target)):
            methods = predictions_in(run, cell)
            tests = {name: _against_chance(parts, name, methods.get(name, {})) for name in scores.scored}
            screens.append(TargetScreen(cell, parts, tests, tests.get(scores.featured, {})))
    return screens


def _against_chance(parts: list[Part], method: str, trials: dict[int, Predictions]) -> dict[Part, Contrast]:
    p = dict(zip(parts, p_values(list(trials.values())).tolist(), strict=True)) if trials else {}
    cells = {part: part.cells[part.ranking_metric] for part in p if part.ranking_metric in part.cells}
    intervals = {part: cell.interval(method) for part, cell in cells.items() if len(cell.finished(method))}
    known = {part: p[part] for part in intervals if not np.isnan(p[part])}
    q = dict(zip(known, stats.false_discovery_control(list(known.values())).tolist(), strict=True))
    best_first = sorted(intervals, key=lambda part: (known.get(part, np.inf), -intervals[part].value))
    return {part: Contrast(intervals[part], p[part], q.get(part, np.nan)) for part in best_first}


# Adjusted effects


class Effects(NamedTuple):
    """The regression of a cell's targets on one method's held-out score of the instances, and on the covariates."""

    cell: Cell
    method: str
    terms: list[Effect]


def effects(scores: Scores) -> list[Effects]:
    """Those of the methods that see only the instances or, if there are none, of the instances' part in the others."""
    found, (of_covariates, combined) = [], scores.by_covariates(scores.scored)
    chosen = [name for name in scores.scored if name not in of_covariates + combined] or combined
    for cell in scores.cells:
        for name, trials in predictions_in(scores.run, cell).items():
            own = [trial.companions.get(INSTANCES) if name in combined else trial for trial in trials.values()]
            usable = [trial for trial in own if trial and trial.table.covariates is not None]
            if name in chosen and usable and not usable[0].table.one_class:
                found.append(Effects(cell, name, adjusted_effects(usable, *seed_and_count(scores, cell))))
    return found

"""Regressions of the outcome on a held-out score and the covariates, as a clinical paper reports them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.outcomes.classes import TwoClasses
from milrun.core.outcomes.metrics import ratio
from milrun.core.outcomes.outcome import Objective, Outcome
from milrun.core.table import BagTable
from milrun.evaluation.intervals import Interval, counts_of, sample_size
from milrun.evaluation.resampling import Resampling, each_bag_once, from_draws
from milrun.learning.covariates import Covariates
from milrun.learning.predictions import INSTANCES, Predictions

_STEP, _FLAT = 1e-4, 1e-8  # for the curvature by differences; and a curvature that counts as none


class Term(NamedTuple):
    """A column of a regression."""

    name: str
    values: Array
    overlap: float = 1.0  # as `Resampling.overlap` gives it, for a term that comes from held-out scores


class Effect(NamedTuple):
    """A term's hazard ratio, odds ratio or slope. It is NaN where the data cannot fix it."""

    target: str
    term: str
    kind: str  # as `Outcome.effect` names it
    interval: Interval
    p: float

    @property
    def neutral(self) -> float:
        """The estimate of a term that has no effect."""
        return 0.0 if self.kind == "slope" else 1.0


def adjusted_effects(trials: Sequence[Predictions], seed: int, count: int) -> list[Effect]:
    """For each target, the effect of the held-out score per standard deviation, and of each covariate beside it."""
    tested = each_bag_once(trials).table
    resampling = Resampling(tested, seed, count)
    positions = [resampling.positions(predictions.table) for predictions in trials]
    scores = mean_by_bag([_standardised(trial.scores.reshape(len(trial.ids), -1)) for trial in trials], positions)
    covariates, overlap, effects = list(_covariate_terms(tested)), resampling.overlap(positions), []
    for column, (outcome, labels) in zip(scores.T, _single_scores(tested), strict=True):
        terms = [Term(INSTANCES, _standardised(column), overlap), *covariates]
        effects += regress(replace(tested, outcome=outcome, labels=labels), terms, resampling)
    return effects


def mean_by_bag(values: Sequence[Array], positions: Sequence[Array]) -> Array:
    """Each bag's mean row of `values`, over the splits that have it at their `positions`."""
    return np.asarray(pd.DataFrame(np.concatenate(values)).groupby(np.concatenate(positions)).mean())


def _standardised(scores: Array) -> Array:
    return np.nan_to_num(ratio(scores - scores.mean(axis=0), scores.std(axis=0)))


def _single_scores(table: BagTable) -> Iterator[tuple[Outcome, Array]]:
    """The target that each column of scores is for. One of many classes is set against the rest."""
    for outcome, labels, _ in table.outcome.targets(table.labels):
        if outcome.width == 1:
            yield outcome, labels
            continue
        for name, positive in zip(outcome.class_names, outcome.against_rest(labels), strict=True):
            yield TwoClasses(name=f"{outcome.name}={name}"), np.where(outcome.known(labels), positive, labels)


def _covariate_terms(table: BagTable) -> Iterator[Term]:
    """A number per unit, and each category against the commonest. A missing value counts as average."""
    for name, column in pd.DataFrame(table.covariates).infer_objects().items():
        frame = pd.DataFrame({name: column if pd.api.types.is_numeric_dtype(column) else column.astype("category")})
        coding = Covariates.of(frame)
        values, (levels,) = coding(frame) * coding.units, coding.categories
        if levels is None:
            yield Term(str(name), values[:, 0])
        elif levels:
            commonest = coding.origins.argmax()
            for number in np.delete(np.arange(len(levels)), commonest):
                yield Term(f"{name}={levels[number]} vs {levels[commonest]}", values[:, number])


def regress(table: BagTable, terms: Sequence[Term], resampling: Resampling) -> list[Effect]:
    """The terms' joint effects on the table's one target, whose bags are those of the `resampling`.

    Each resample is refitted by one step of Newton's method from the fit to all the bags.
    """
    known, outcome = np.flatnonzero(table.known), table.outcome
    if len(known) <= len(terms) + 1:
        return [Effect(outcome.name, term.name, outcome.effect, Interval(np.nan), np.nan) for term in terms]
    values = np.column_stack([term.values[known] for term in terms])
    objective = outcome.objective(table.labels[known], balance=False)
    design = np.c_[_standardised(values), np.ones(len(known))]
    coefficients, inverse, is_fixed = _fit(objective, design)
    scores = design @ coefficients[:, None]
    weightings = (weights[:, None] / len(known) for weights in resampling.weights(known).T)
    gradients = np.hstack([design.T @ objective.loss(scores, objective.labels, weights)[1] for weights in weightings])
    per_unit = ratio(np.asarray(objective.unit), values.std(axis=0))
    draws = (coefficients[:, None] - inverse @ gradients)[:-1] * per_unit[:, None]
    units, effects = resampling.independent_units(known), []
    size = sample_size("", counts_of(table.at(known)) | {"groups": units})
    for term, own_draws, fixed in zip(terms, draws, is_fixed, strict=False):  # the intercept is left over
        overlap = term.overlap * len(known) / (len(known) - len(terms))
        found = from_draws("coefficient", own_draws[0] if fixed else np.nan, own_draws, overlap, units, size)
        interval = found.difference_interval()
        interval = interval if outcome.effect == "slope" else Interval(*np.exp(np.minimum(interval, 700)).tolist())
        effects.append(Effect(outcome.name, term.name, outcome.effect, interval, found.p_value()))
    return effects


def _fit(objective: Objective, design: Array) -> tuple[Array, Array, Array]:
    """The coefficients of least loss, the inverse of its curvature there, and whether that fixes each coefficient.

    It does not for a term that repeats others, or that separates the labels: the loss is then flat along it.
    """

    def gradient(point: Array) -> Array:
        return np.asarray(design.T @ objective(design @ point[:, None])[1][:, 0])

    point, steps = np.zeros(design.shape[1]), _STEP * np.eye(design.shape[1])
    for _ in range(100):
        curvature = np.array([gradient(point + step) - gradient(point - step) for step in steps]) / (2 * _STEP)
        sizes, directions = np.linalg.eigh((curvature + curvature.T) / 2)
        curved = directions[:, sizes > _FLAT]
        inverse = curved / sizes[sizes > _FLAT] @ curved.T
        move = inverse @ gradient(point)
        point -= move / max(1, np.abs(move).max())
        if np.abs(move).max() < 1e-7:
            return point, inverse, (curved**2).sum(axis=1) > 0.999
    return point, inverse, np.zeros(len(point), bool)

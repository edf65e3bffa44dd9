"""The last stage of a model: it puts a method's scores on the outcome's scale, and joins them to any covariates."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, minimize

from milrun.core.bags import Array
from milrun.core.held_out import HeldOut
from milrun.core.outcomes.outcome import Outcome
from milrun.core.record import Record
from milrun.core.table import BagTable
from milrun.learning.covariates import Covariates
from milrun.learning.predictions import Predictions
from milrun.numerics.folds import tuning_folds

_FOLDS = 5
_LEAST_SLOPE = 1e-3  # so that scores which did not help on the held-out bags still keep their order


class LastStage(Record, tag="last-stage/1"):
    """Each score becomes slope · score + intercept + a weighted sum of the covariates."""

    slopes: Array
    intercepts: Array
    weights: Array  # (the covariates' numbers, scores)
    covariates: Covariates | None = None

    def __call__(self, scores: Array, covariates: pd.DataFrame | None) -> Array:
        """The bags' final scores."""
        numbers = self.covariates(covariates) if self.covariates else np.empty((len(scores), 0))
        return self._joined(scores, numbers)

    def rescaled(self, scores: Array) -> Array:
        """Scores, such as instances', as they would be with average covariates."""
        return np.asarray(scores * self.slopes + self.intercepts)

    def _joined(self, scores: Array, numbers: Array) -> Array:
        return np.asarray(self.rescaled(scores) + (numbers @ self.weights).reshape(scores.shape))


class CovariatesAlone(Record, tag="covariates-alone/1"):
    """A last stage that is given no scores, with its calibration."""

    stage: LastStage
    calibration: Any

    def predictions(self, table: BagTable) -> Predictions:
        """What it says of these bags."""
        scores = self.stage(table.outcome.shaped(np.zeros((len(table), table.outcome.width))), table.covariates)
        return Predictions(table, scores, self.calibration and table.outcome.calibrated(scores, self.calibration))


def fit_last_stage(
    outcome: Outcome, held_out: HeldOut, frame: pd.DataFrame | None, balance: bool, seed: int
) -> tuple[LastStage, HeldOut]:
    """The stage for a method's held-out scores, and those scores after it."""
    scores, y, rng = held_out.scores, held_out.labels, np.random.default_rng(seed)
    covariates = None if frame is None else Covariates.of(frame)
    numbers = covariates(frame) if covariates else np.empty((len(y), 0))
    stage = LastStage(*_solve(outcome, scores, numbers, y, balance), covariates)
    final = stage._joined(scores, numbers)
    if covariates:  # they have weights enough to overfit, so the stage holds bags out too
        for fold in tuning_folds(outcome.strata(y, held_out.groups), held_out.groups, _FOLDS, rng):
            kept = np.delete(np.arange(len(y)), fold)
            part = LastStage(*_solve(outcome, scores[kept], numbers[kept], y[kept], balance))
            final[fold] = part._joined(scores[fold], numbers[fold])
    return stage, HeldOut(final, y, held_out.groups)


def _solve(outcome: Outcome, scores: Array, numbers: Array, y: Array, balance: bool) -> tuple[Array, Array, Array]:
    """The slopes, intercepts and weights of least loss, under a standard normal prior on all but the intercepts."""
    objective, scores = outcome.objective(y, balance=balance), scores.reshape(len(y), -1)
    centres, spreads = scores.mean(axis=0), scores.std(axis=0)
    factors = 1 / np.where(spreads > 1e-9, spreads, np.inf)
    standardised, shape = (scores - centres) * factors, (2 + numbers.shape[1], scores.shape[1])
    penalties = np.ones(shape) / np.maximum(1, (objective.weights > 0).sum(axis=0))
    penalties[1] *= 1e-3  # enough to keep the intercept of a target with one label finite

    def loss(flat: Array) -> tuple[float, Array]:
        point = flat.reshape(shape)
        losses, pull = objective(standardised * point[0] + point[1] + numbers @ point[2:])
        gradient = np.vstack([(pull * standardised).sum(axis=0), pull.sum(axis=0), numbers.T @ pull])
        return losses.sum() + (penalties * point**2).sum() / 2, (gradient + penalties * point).ravel()

    least = np.full(shape, -np.inf)
    least[0] = _LEAST_SLOPE
    start, options = np.maximum(least, 0).ravel(), {"ftol": 1e-13, "gtol": 1e-8}
    point = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=Bounds(least.ravel()), options=options).x
    point = point.reshape(shape) * objective.unit
    slopes = point[0] * factors
    return slopes, objective.origin + point[1] - slopes * centres, point[2:]

"""How far held-out scores speak for a view, and the ridge regression that picks its penalty by that."""

from typing import NamedTuple

import numpy as np

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.numerics.ridge import Ridge, correlations

_PENALTIES, _USUAL_PENALTY = np.logspace(0, -5, 11), 0.01
_STEADINESS = 0.6  # the evidence that it takes to move the penalty by a factor of ten; it grows with the square


def evidence(views: Array, response: Array, weights: Array) -> tuple[Array, Array]:
    """`correlations`, as Fisher's z in standard errors. A constant view has no evidence at all."""
    correlation, spread = correlations(views, response, weights)
    standard_error = np.sqrt((weights**2).sum(axis=0)) + 1e-12
    return np.where(np.isfinite(spread), np.arctanh(0.999 * correlation) / standard_error, -1e9), spread


class RidgeFit(NamedTuple):
    """A linear score for each column, and the training bags' held-out scores."""

    coef: Array
    intercept: Array
    held_out: Array


def fit_ridge(features: Array, problem: Problem) -> RidgeFit:
    """Ridge regression on a row for each bag. The columns that have the same labelled bags share one decomposition."""
    objective, width = problem.objective(), problem.outcome.width
    fit = RidgeFit(np.zeros((features.shape[1], width)), np.zeros(width), np.zeros((len(features), width)))
    alike: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(objective.weights.any(axis=0)).tolist():
        alike.setdefault((objective.weights[:, column] > 0).tobytes(), []).append(column)
    for columns in map(np.array, alike.values()):
        known: Array = objective.weights[:, columns[0]] > 0
        response, weights = objective.response[np.ix_(known, columns)], objective.weights[np.ix_(known, columns)]
        ridge = Ridge(features[known], weights.mean(axis=1), None if problem.groups is None else problem.groups[known])
        held_out = ridge.held_out(response, _PENALTIES)
        # With few labels, a penalty that is chosen freely is mostly noise.
        doubt = _STEADINESS * np.log10(_PENALTIES / _USUAL_PENALTY)[:, None] ** 2
        best = np.argmax(evidence(held_out, response, weights)[0] - doubt, axis=0)
        fit.coef[:, columns], fit.intercept[columns] = ridge.solve(response, _PENALTIES[best])
        fit.held_out[np.ix_(known, columns)] = held_out[best, :, np.arange(len(columns))].T
        fit.held_out[np.ix_(~known, columns)] = features[~known] @ fit.coef[:, columns] + fit.intercept[columns]
    return fit

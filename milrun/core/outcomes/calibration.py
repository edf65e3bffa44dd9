"""From held-out scores to the probabilities of classes."""

import numpy as np
import scipy

from milrun.core.bags import Array
from milrun.core.record import Record

_SLOPES = np.geomspace(0.05, 12, 25)  # in log odds for each standard deviation of the scores


class Calibration(Record, tag="sigmoids/1"):
    """A rising sigmoid for each column of scores."""

    slopes: Array
    intercepts: Array

    def __call__(self, scores: Array) -> Array:
        """Each class's probability: (bags, classes)."""
        odds = scores.reshape(len(scores), -1) * self.slopes + self.intercepts
        if scores.ndim == 1:
            return np.asarray(scipy.special.expit(np.c_[-odds, odds]))
        return np.asarray(scipy.special.softmax(scipy.special.log_expit(odds), axis=1))


def _standardised(scores: Array) -> tuple[Array, float, float]:
    centre, spread = float(scores.mean()), float(scores.std())
    spread = spread if spread > 1e-12 * max(1, abs(centre)) else np.inf
    return (scores - centre) / spread, centre, spread


def platt(scores: Array, positive: Array, worth: float = 1.0) -> tuple[float, float]:
    """Platt's (1999) sigmoid. Its softened targets keep a few well-separated bags from giving certainty.

    Each bag is `worth` so much of an independent one.
    """
    values, centre, spread = _standardised(scores)
    positives, negatives = worth * positive.sum(), worth * (~positive).sum()
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    design, flat = np.c_[values, np.ones(len(values))], np.array([0, scipy.special.logit(targets.mean())])
    # No curvature is above this bound, so each step improves the fit; Newton's own steps follow once it is near.
    point, bound = flat, design.T @ design / 4 + 1e-9 * np.eye(2)
    for step in range(50):
        fitted = scipy.special.expit(design @ point)
        curvature = bound if step < 10 else design.T * (fitted * (1 - fitted)) @ design + 1e-3 * bound
        move = np.linalg.solve(curvature, design.T @ (targets - fitted))
        point = point + move
        if np.abs(move).max() < 1e-6:
            break
    slope, intercept = point if point[0] > 0 else flat
    return slope / spread, intercept - slope * centre / spread


def through_prior(scores: Array, hidden: Array, prior: float) -> tuple[float, float]:
    """A sigmoid for the chance that a bag of the mixture is not of the labelled class, which scores low.

    For each slope, the intercept makes those chances average 1 - `prior` over the mixture. The labelled bags are then
    distributed as the mixture is, reweighted by one less that chance, which gives each slope a likelihood.
    """
    values, centre, spread = _standardised(scores)

    def intercepts(slopes: Array) -> Array:
        odds, shifts = np.outer(slopes, values[hidden]), np.zeros(len(slopes))
        for width in (np.abs(odds).max() + 10) / 2 ** np.arange(1, 19):  # bisection
            shifts += width * np.sign(1 - prior - scipy.special.expit(odds + shifts[:, None]).mean(axis=1))
        return shifts

    odds = np.outer(_SLOPES, values) + intercepts(_SLOPES)[:, None]
    known = scipy.special.expit(-odds) * (~hidden).sum() / prior + 1e-3
    chance = known / (known + hidden.sum())  # of being labelled, at each score
    likelihood = np.log(np.where(hidden, 1 - chance, chance)).sum(axis=1)
    slope = float(np.exp(scipy.special.softmax(likelihood) @ np.log(_SLOPES)))
    return slope / spread, float(intercepts(np.array([slope]))[0]) - slope * centre / spread

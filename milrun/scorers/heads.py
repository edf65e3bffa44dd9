"""Functions of a row of features, which may be a bag's or an instance's."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array
from milrun.numerics.distances import squared_distances
from milrun.numerics.kernels import gaussian
from milrun.scorers.base import Head


@dataclass(frozen=True, eq=False)
class Linear(Head):
    """row · `weights` + `bias`. A matrix of weights gives a column for each of its own."""

    weights: Array
    bias: Array | float = 0.0

    tag = "linear/1"

    def apply(self, rows: Array) -> Array:
        return np.asarray(rows @ self.weights + self.bias)


@dataclass(frozen=True, eq=False)
class Rescaled(Head):
    """(row - `origin`) · `factors`, feature by feature."""

    origin: Array | float
    factors: Array | float

    tag = "rescaled/1"

    def apply(self, rows: Array) -> Array:
        return np.asarray((rows - self.origin) * self.factors)


@dataclass(frozen=True, eq=False)
class SquaredDistances(Head):
    """The squared distance to each of the `centres`."""

    centres: Array

    tag = "squared-distances/1"

    def apply(self, rows: Array) -> Array:
        return squared_distances(rows, self.centres)


@dataclass(frozen=True, eq=False)
class Gaussian(Head):
    """exp(-`gamma` · d) for each squared distance d."""

    gamma: float

    tag = "gaussian/1"

    def apply(self, rows: Array) -> Array:
        return gaussian(rows, self.gamma)


@dataclass(frozen=True, eq=False)
class Vote(Head):
    """The weighted margin of the positive votes, from -1 to 1, given the distance to each voter. A tie is exactly 0.

    The `count` nearest vote, with any that tie with the last of them. A voter has a further vote within its `reach`.
    """

    positive: Array
    weights: Array
    count: int
    reach: Array | None = None
    slack: float = 1e-7  # of the median distance: it makes copies of a bag tie whatever the rounding

    tag = "vote/1"

    def apply(self, rows: Array) -> Array:
        slack, last = self.slack * np.median(rows, axis=1, keepdims=True), min(self.count, rows.shape[1]) - 1
        votes = (rows <= np.partition(rows, last, axis=1)[:, [last]] + slack).astype(float)
        if self.reach is not None:
            votes += rows <= self.reach + slack
        margin = votes @ np.where(self.positive, self.weights, -self.weights)
        return np.asarray(np.round(margin / (votes @ self.weights), 12))

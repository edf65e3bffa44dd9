"""Bags described by how their instances lie about a few centres."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from milrun.core.bags import Array, Bags
from milrun.numerics.distances import squared_distances
from milrun.numerics.sharing import per_bag
from milrun.scorers.base import Head, Scorer


@dataclass(frozen=True, eq=False)
class Codebook(Scorer):
    """A vector for each bag, which is computed a block at a time and shared by the tuning folds."""

    def encode(self, bags: Bags) -> Array:
        """The vectors of a few bags."""
        raise NotImplementedError

    def __call__(self, bags: Bags) -> Array:
        return per_bag(self, lambda some: np.concatenate([self.encode(block) for block in some.blocks()]), bags)


@dataclass(frozen=True, eq=False)
class Residuals(Codebook):
    """VLAD: for each of the `centres`, the sum of x - centre over the bag's instances x that are nearest to it."""

    centres: Array

    tag = "residuals/1"

    def encode(self, bags: Bags) -> Array:
        nearest = squared_distances(bags.instances, self.centres).argmin(axis=1)
        residuals = bags.instances - self.centres[nearest]
        return np.hstack([bags.sum(residuals * (nearest == k)[:, None]) for k in range(len(self.centres))])


@dataclass(frozen=True, eq=False)
class FisherVector(Codebook):
    """The normalised gradient of a bag's log-likelihood in each Gaussian's weight, means and standard deviations.

    The mixture is diagonal, and is of (instance - `origin`) @ `axes`.
    """

    origin: Array
    axes: Array
    weights: Array
    means: Array
    spreads: Array

    tag = "fisher-vector/1"

    def encode(self, bags: Bags) -> Array:
        points = (bags.instances - self.origin) @ self.axes
        standardised = [(points - mean) / spread for mean, spread in zip(self.means, self.spreads, strict=True)]
        exponents = np.column_stack([-np.einsum("ij,ij->i", z, z) / 2 for z in standardised])
        shares = softmax(exponents + np.log(self.weights) - np.log(self.spreads).sum(axis=1), axis=1)
        columns = []
        for weight, share, z in zip(self.weights, shares.T[..., None], standardised, strict=True):
            gradients = share - weight, share * z, share * (z**2 - 1) / np.sqrt(2)
            columns += [bags.sum(gradient) / np.sqrt(weight) for gradient in gradients]
        return np.hstack(columns)


@dataclass(frozen=True, eq=False)
class RootNormalised(Head):
    """Each value's signed square root, and then the row at unit length. A row of zeros stays so."""

    tag = "root-normalised/1"

    def apply(self, rows: Array) -> Array:
        sizes = np.abs(rows)
        totals = sizes.sum(axis=1, keepdims=True)
        return np.asarray(np.copysign(np.sqrt(sizes / np.where(totals > 0, totals, 1)), rows))

"""Logistic regression on each bag's mean."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.core.bags import Array, Bags, singletons
from milrun.core.problem import Problem
from milrun.methods.base import Grid
from milrun.methods.pooling.pooled import PooledClassifier
from milrun.numerics.sharing import per_bag

_ROUNDING_NOISE = 1e-9  # a spread this small beside a feature's values means that it is constant


@dataclass(kw_only=True, eq=False, repr=False)
class MeanPool(PooledClassifier):
    """Logistic regression on each bag's mean instance, standardised over the bags.

    For a number it is ridge regression, and for survival a Cox model. It suits a signal that is spread over the bag.
    It reads the bags in blocks, so they need not fit in memory.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> MeanPool().fit(bags, y).score(new, truth) > 0.8
    True
    """

    default_grid: ClassVar[Grid] = {"lam": [0.01, 0.1, 1.0, 10.0, 1e-3, 1e-4]}
    streams: ClassVar[bool] = True
    statistic: ClassVar[str] = "mean"
    tolerance: ClassVar[float] = 1e-8

    def _features(self, problem: Problem) -> Bags:
        return singletons(self._means(problem)[2])

    def _unturned(self, problem: Problem, weights: Array) -> tuple[Array, Array]:
        origin, to_axes, _ = self._means(problem)
        return to_axes @ weights, origin

    def _means(self, problem: Problem) -> tuple[Array, Array, Array]:
        key = ("bag means", self.n_landmarks, self.gamma_scale, self.random_state)
        return problem.remember(key, lambda: self._on_principal_axes(problem.supervised.bags))

    def _on_principal_axes(self, bags: Bags) -> tuple[Array, Array, Array]:
        """The origin and matrix that standardise the bags' means and turn them, and the result of that."""
        means = self.landmarks_.bag_means(bags) if self.landmarks_ else per_bag("means", Bags.means, bags)
        origin, spread = means.mean(axis=0), means.std(axis=0)
        varies = spread > _ROUNDING_NOISE * np.abs(origin)
        # Landmark features are scaled against each other by design, so they get one unit.
        unit = np.sqrt(np.mean(spread[varies] ** 2)) if self.landmarks_ and varies.any() else spread
        factors = varies / np.where(varies, unit, 1)
        standardised = (means - origin) * factors
        axes = np.linalg.svd(standardised, full_matrices=False)[2].T
        return origin, factors[:, None] * axes, standardised @ axes

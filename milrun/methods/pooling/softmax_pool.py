"""Pooling by the soft maximum and by the maximum."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from milrun.core.bags import Array, Bags
from milrun.core.problem import Problem
from milrun.methods.base import Grid, Positive
from milrun.methods.pooling.pooled import PooledClassifier
from milrun.numerics.landmarks import SAMPLE, sample_instances, widest
from milrun.numerics.sharing import per_instance
from milrun.numerics.units import origin_and_unit

_WIDEST_TURNED = 1500  # features; the axes of more take longer to find than they save


@dataclass(kw_only=True, eq=False, repr=False)
class SoftmaxPool(PooledClassifier):
    """A bag's logit is log(mean(exp(f))) over its instances' scores f.

    That is near the mean while the scores are alike and near the maximum once one stands out, so it can find rare
    witnesses from a start that knows none.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> SoftmaxPool().fit(bags, y).score(new, truth) > 0.9
    True
    """

    n_landmarks: Annotated[int, Field(ge=0)] = 500
    lam: Positive = 1e-3

    default_grid: ClassVar[Grid] = {"n_landmarks": [500, 0], "lam": [1e-3, 0.01, 0.1, 1e-4]}
    statistic: ClassVar[str] = "log-mean-exp"

    def _memory_needs(self, bags: Bags) -> dict[str, int]:
        width = widest(min(self.n_landmarks, bags.n_instances)) or bags.n_features
        return {f"{width:,} features for each of {bags.n_instances:,} instances": 4 * width * bags.n_instances}

    def _features(self, problem: Problem) -> Bags:
        bags = problem.supervised.bags
        return bags.with_instances((self.landmarks_ or _PlainFeatures.of(problem)).shared_features(bags))

    def _unturned(self, problem: Problem, weights: Array) -> tuple[Array, Array]:
        if self.landmarks_:
            return weights, np.zeros(len(weights))
        plain = _PlainFeatures.of(problem)
        return (weights if plain.axes is None else plain.axes @ weights) / plain.unit, plain.origin


@dataclass(kw_only=True, eq=False, repr=False)
class MaxPool(SoftmaxPool):
    """A bag's logit is its greatest instance score.

    The fit starts from `SoftmaxPool`'s, since at a start of zero the maximum points to no witness.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> MaxPool().fit(bags, y).score(new, truth) > 0.9
    True
    """

    statistic: ClassVar[str] = "max"


class _PlainFeatures:
    """The features of some bags, centred and in one unit. Turning them onto their principal axes speeds a fit."""

    def __init__(self, bags: Bags) -> None:
        self.origin, self.unit = origin_and_unit(bags)
        self.axes = None
        if bags.n_features <= _WIDEST_TURNED:
            sample = (sample_instances(bags, SAMPLE, np.random.default_rng(0))[0] - self.origin) / self.unit
            self.axes = np.linalg.eigh(sample.T @ sample)[1].astype(np.float32)

    @staticmethod
    def of(problem: Problem) -> "_PlainFeatures":
        """Those of a problem's bags, which the points of a grid share."""
        return problem.remember("plain features", lambda: _PlainFeatures(problem.supervised.bags))

    def shared_features(self, bags: Bags) -> Array:
        """A row for each instance, in single precision, computed once."""
        return per_instance(self, self._rows, bags, 4 * bags.n_features)

    def _rows(self, bags: Bags) -> Array:
        features = np.empty((bags.n_instances, bags.n_features), np.float32)
        for run in bags.runs():
            rows = ((bags.load(run).instances - self.origin) / self.unit).astype(np.float32)
            features[bags.offsets[run[0]] : bags.offsets[run[-1] + 1]] = rows if self.axes is None else rows @ self.axes
        return features

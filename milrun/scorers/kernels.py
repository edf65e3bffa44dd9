"""Weighted sums of a Gaussian kernel, on instances and on whole bags. They never form the whole kernel matrix."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from milrun.core.bags import Array, Bags, singletons
from milrun.core.budget import blocks
from milrun.core.record import Record
from milrun.numerics.distances import all_instances, neighbour_counts
from milrun.numerics.kernels import WeightFunction, expansion, set_kernel, set_norms, uniform, weighted_similarity
from milrun.numerics.sharing import Centres, per_bag
from milrun.numerics.ulsif import BagRatio, InstanceRatio
from milrun.scorers.base import Scorer


class KernelExpansion(Scorer, tag="kernel-expansion/1"):
    """Σ weight · exp(-`gamma` ‖x - centre‖²) + `bias` for each instance x. A matrix of weights gives columns."""

    centres: Centres
    gamma: float
    weights: Array
    bias: Array | float = 0.0

    def instances(self, bags: Bags) -> Array:
        return expansion(bags, self.centres, self.weights, self.gamma) + self.bias


def on_landmarks(points: Array, gamma: float, mean: Array, weights: Array, bias: Array | float) -> KernelExpansion:
    """A score that is linear in an instance's similarities to some points, less the `mean` of those."""
    return KernelExpansion(all_instances(singletons(points)), gamma, weights, bias - mean @ weights)


class GraphWeights(Record, tag="graph-weights/1"):
    """MICS's Eq. 6: an instance's importance weight, or 1, over its degree in the ε-graph plus one."""

    ratio: InstanceRatio | None
    radius: float | None  # None is each bag's own mean distance
    normalised: bool

    compares_by_value = True  # it is a cache key

    def __call__(self, bags: Bags) -> Array:
        weights = (self.ratio(bags) if self.ratio else 1) / neighbour_counts(bags, self.radius)
        return np.asarray(weights / bags.sum(weights)[bags.owner] if self.normalised else weights)


# miGraph's "cliques" give one over the number of instances within the bag's mean distance. A bag's weights sum to 1.
_NAMED: dict[str, WeightFunction] = {"uniform": uniform, "cliques": GraphWeights(None, radius=None, normalised=True)}
Weighting: TypeAlias = str | GraphWeights


def weight_function(weighting: Weighting) -> WeightFunction:
    """The function that gives each instance its weight within its bag."""
    return _NAMED[weighting] if isinstance(weighting, str) else weighting


def importance(ratio: BagRatio | None, bags: Bags) -> Array:
    """Each bag's importance weight; 1 if there is no ratio."""
    return np.ones(len(bags)) if ratio is None else per_bag(ratio, ratio, bags)


class SetKernelExpansion(Scorer, tag="set-kernel-expansion/1"):
    """s(bag) · Σ weight · K(bag, centre) + `bias`, for the set kernel K. The centres are bags, or single instances.

    s is the bag's importance under `ratio`. With `cosine` it is divided by the bag's norm under K.
    """

    centres: Bags | Centres
    gamma: float
    weights: Array
    bias: Array | float = 0.0
    weighting: Weighting = "uniform"
    cosine: bool = False
    ratio: BagRatio | None = None

    def __call__(self, bags: Bags) -> Array:
        weigh, scale = weight_function(self.weighting), importance(self.ratio, bags)
        kernel: Callable[..., Array] = weighted_similarity if isinstance(self.centres, Centres) else set_kernel
        parts = (bags[part] for part in blocks(len(bags), 8 * len(self.weights)))
        sums = np.concatenate([kernel(part, self.centres, self.gamma, weigh) @ self.weights for part in parts])
        if self.cosine:
            scale = scale / set_norms(bags, self.gamma, weigh)
        return np.asarray((sums.T * scale).T + self.bias)

"""Bags described by how they compare with stored bags or instances. Folds and methods share the tables."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.budget import blocks
from milrun.numerics.distances import all_instances, minimal_hausdorff, nearest, squared_distances
from milrun.numerics.sharing import Centres, per_bag, per_pair
from milrun.scorers.base import Scorer


@dataclass(frozen=True, eq=False)
class Nearest(Scorer):
    """The squared distance from each centre to the bag's nearest instance."""

    centres: Centres

    tag = "nearest/1"

    def __call__(self, bags: Bags) -> Array:
        return nearest(bags, self.centres)


@dataclass(frozen=True, eq=False)
class Hausdorff(Scorer):
    """The least squared distance between the bag's instances and those of each of the `centres`."""

    centres: Bags

    tag = "minimal-hausdorff/1"

    def __call__(self, bags: Bags) -> Array:
        return minimal_hausdorff(bags, self.centres)


def _extremes(bags: Bags) -> Array:
    return np.hstack([bags.min(bags.instances), bags.max(bags.instances)])


def statistic(bags: Bags) -> Array:
    """MILUD's Eq. 1: each feature's minimum, maximum and mean over a bag."""
    return per_bag("statistic", lambda some: np.hstack([_extremes(some), some.means()]), bags)


@dataclass(frozen=True, eq=False)
class StatisticDistances(Scorer):
    """The squared distance from the bag's `statistic` to that of each of the `centres`."""

    centres: Bags

    tag = "statistic-distances/1"

    def __call__(self, bags: Bags) -> Array:
        return per_pair(self.tag, lambda a, b: squared_distances(statistic(a), statistic(b)), bags, self.centres)


@dataclass(frozen=True, eq=False)
class MinimaxKernel(Scorer):
    """(s(B)·s(C) + 1)^`degree` for each of the `centres` C, where s is each feature's minimum and maximum."""

    centres: Bags
    degree: int

    tag = "minimax-kernel/1"

    def __call__(self, bags: Bags) -> Array:
        def kernel(first: Bags, second: Bags) -> Array:
            return np.asarray((_extremes(first) @ _extremes(second).T + 1) ** self.degree)

        return per_pair((self.tag, self.degree), kernel, bags, self.centres)


def _mean_nearest(bags: Bags, centres: Bags) -> Array:
    parts = (bags[part] for part in blocks(len(bags), 12 * len(centres) * int(bags.sizes.max())))
    return np.concatenate([part.mean(nearest(centres, all_instances(part)).T.astype(np.float64)) for part in parts])


@dataclass(frozen=True, eq=False)
class MeanNearest(Scorer):
    """The mean, over the bag's instances, of the squared distance to the nearest instance of each of the `centres`."""

    centres: Bags

    tag = "mean-nearest/1"

    def __call__(self, bags: Bags) -> Array:
        return per_pair(self.tag, _mean_nearest, bags, self.centres)

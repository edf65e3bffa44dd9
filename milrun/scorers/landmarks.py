"""Two scores from one table of distances between a bag's instances and some sampled ones, the landmarks."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array, Bags, singletons
from milrun.core.budget import blocks
from milrun.numerics.distances import squared_distances
from milrun.numerics.sharing import Centres
from milrun.scorers.base import Scorer


def measure(bags: Bags, landmarks: Array, unit: float, sharpness: float) -> tuple[Array, Array]:
    """Each bag's mean of exp(-sharpness · distance) to each landmark, and its least distance, in `unit`s."""
    means, least = [], []
    for part in blocks(len(bags), 16 * len(landmarks) * int(bags.sizes.max())):
        some = bags[part]
        distances = np.sqrt(squared_distances(some.instances, landmarks)) / unit
        means.append(some.mean(np.exp(-sharpness * distances)))
        least.append(some.min(distances))
    return np.concatenate(means), np.concatenate(least)


@dataclass(frozen=True, eq=False)
class ByLandmarks(Scorer):
    """A column from each of the two rows that `measure` gives a bag. Their scorers take a row as an instance."""

    landmarks: Centres
    unit: float
    sharpness: float
    by_mean: Scorer
    by_nearest: Scorer

    tag = "by-landmarks/1"

    def __call__(self, bags: Bags) -> Array:
        means, least = map(singletons, measure(bags, self.landmarks.values, self.unit, self.sharpness))
        return np.column_stack([self.by_mean.instances(means), self.by_nearest.instances(least)])

    def instances(self, bags: Bags) -> Array:
        # A lone instance is far from most landmarks, unlike any training bag, so the second column stays its bag's.
        return np.column_stack([self(singletons(bags.instances))[:, 0], self(bags)[bags.owner, 1]])

"""Features of an instance: its Gaussian similarity to some sampled instances, the landmarks."""

import hashlib

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.sparse import csr_array

from milrun.core.bags import Array, Bags
from milrun.core.storage import Selection, rows_of_run
from milrun.numerics.distances import distance_factors, is_sparse, median_squared_distance, pieces, squared_distances
from milrun.numerics.sharing import per_bag

SAMPLE = 3000  # instances that are enough to find the principal axes
_ROWS = 2048  # at a time; fixed, so that single-precision results do not depend on the memory budget
_MIN_BAGS, _MAX_READ = 60, 500_000  # a sample is drawn from this many bags, or from as many as hold these instances
_FAVOUR_OF_FAR = 8  # a power of a point's rank by distance
_SMALLEST_AXIS = 1e-7  # of the largest variance: what is below is rounding noise


def sample_instances(bags: Bags, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """At most `count` instances in random order, and each one's bag. Of many large bags, only some are read."""
    chosen = np.arange(len(bags))
    if len(bags) > _MIN_BAGS and bags.n_instances > _MAX_READ:
        wanted = max(_MIN_BAGS, len(bags) * _MAX_READ // bags.n_instances)
        chosen = np.sort(rng.choice(len(bags), wanted, replace=False))
        bags = Selection(bags, chosen)
    rows = rng.choice(bags.n_instances, min(count, bags.n_instances), replace=False)
    sample = np.empty((len(rows), bags.n_features))
    for run in bags.runs():
        start, end = bags.offsets[[run[0], run[-1] + 1]]
        inside = (start <= rows) & (rows < end)
        sample[inside] = rows_of_run(bags, run, rows[inside] - start)
    return sample, chosen[np.searchsorted(bags.offsets, rows, side="right") - 1]


def centres_of(points: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rough centres of `count` clusters of some points in random order, and the point that each started from.

    Half start from points that lie far from the other half's, so that a rare kind of instance may get its own.
    """

    def distances_to(centres: Array) -> Array:  # squared, less each point's own norm
        return np.asarray((centres**2).sum(axis=1) - 2 * (points @ centres.T))

    first = np.arange(count // 2)
    gaps = distances_to(points[first]).min(axis=1) + np.einsum("ij,ij->i", points, points)
    chances = pd.Series(gaps[len(first) :]).rank().to_numpy() ** _FAVOUR_OF_FAR
    starts = np.r_[first, len(first) + rng.choice(len(chances), count - len(first), False, chances / chances.sum())]
    centres = points[starts]
    for _ in range(2):
        cluster = distances_to(centres).argmin(axis=1)
        members = csr_array((np.ones(len(points), points.dtype), (cluster, range(len(points)))), (count, len(points)))
        sizes = members.sum(axis=1)[:, None]
        centres = np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
    return centres, starts


def principal_axes(centred: Array, power: float, width: int) -> Array:
    """At most `width` leading principal axes of the rows, each scaled by its variance to the power -`power`."""
    variances, axes = eigh(centred.T @ centred / len(centred), driver="evd")
    kept = np.flatnonzero(variances > max(_SMALLEST_AXIS * variances[-1], 1e-12))[::-1][:width]
    return np.asarray(axes[:, kept] * variances[kept] ** -power)


class Landmarks:
    """Similarities to landmarks, centred, on their principal axes, each scaled by its variance to the power -¼.

    That is halfway to whitening: weak directions get a say, and a penalty on the weights still favours strong ones.

    Parameters
    ----------
    sample : array of shape (instances, features)
        Scaled instances in random order. The first `count` are the landmarks, and all serve to find the axes.
    count : int
        The number of landmarks.
    gamma_scale : float
        The similarity is exp(-gamma_scale · ‖x - z‖² / the median squared distance).
    """

    def __init__(self, sample: Array, count: int = 500, gamma_scale: float = 1.0) -> None:
        self.points = np.array(sample[:count], dtype=np.float64)
        self.gamma = gamma_scale / median_squared_distance(sample)
        similar = self._similarities(sample, np.float64)
        self.mean = similar.mean(axis=0)
        self.axes = principal_axes(similar - self.mean, 0.25, width=min(count, max(200, 2 * count // 5)))

    def _similarities(self, points: Array, dtype: type) -> Array:
        exponents: Array
        if is_sparse(self.points):
            exponents = (-self.gamma * squared_distances(points, self.points)).astype(dtype)
        else:
            first, second = distance_factors(points, self.points, -self.gamma)
            exponents = first.astype(dtype, copy=False) @ second.astype(dtype, copy=False).T
        # The floor keeps out denormal numbers, which are many times slower.
        return np.asarray(np.exp(np.clip(exponents, -60, 0, out=exponents), out=exponents))

    def features(self, points: Array) -> Array:
        """A row for each point, in single precision."""
        mean, axes = self.mean.astype(np.float32), self.axes.astype(np.float32)
        features = np.empty((len(points), axes.shape[1]), np.float32)
        for rows in pieces(len(points), _ROWS):
            np.matmul(self._similarities(points[rows], np.float32) - mean, axes, out=features[rows])
        return features

    def bag_means(self, bags: Bags) -> Array:
        """Each bag's mean of `features`, which folds and methods share. The bags are read in blocks."""

        def compute(some: Bags) -> Array:
            means = [self._similarities(bag, np.float64).mean(axis=0) for block in some.blocks() for bag in block]
            return np.asarray((np.array(means) - self.mean) @ self.axes)

        return per_bag(self.key("means"), compute, bags)

    def key(self, table: str) -> tuple[str, float, bytes]:
        """The name under which one of its tables is shared."""
        return table, self.gamma, hashlib.sha256(self.points.tobytes() + self.mean.tobytes()).digest()

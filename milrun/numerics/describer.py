"""One pass over the instances, in single precision, that describes each bag in several ways and uses no label."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.device import product_with
from milrun.core.record import Record
from milrun.numerics.compiling import compiled
from milrun.numerics.distances import squared_distances

_TILE = 512  # instances whose distances stay in the processor's cache
_RUN = 8192  # instances at a time, which bounds the tables of many small bags
_RunningTables = tuple[Array, Array, Array]  # each bag's sums, minima and maxima so far


class Tile(NamedTuple):
    """A row for each of a few instances. The arrays are used again for the next tile."""

    scaled: Array
    similarity: Array  # exp(-sharpness · distance) to each landmark
    gaussian: Array  # exp(-distance²) to each landmark, less its usual value


class Descriptors(NamedTuple):
    """Four tables, each with a row for each bag."""

    mean: Array  # of the scaled features
    extremes: Array  # their minima and maxima, and their mean between
    similarity: Array  # the mean of `Tile.similarity`
    nearest: Array  # the least distance to each landmark


class Describer(Record, tag="describer/1"):
    """Scales the instances, and measures their distances to some sampled ones, the landmarks."""

    origin: Array
    factors: Array  # they make the usual distance between instances 1
    limit: float  # a scaled value is clipped at ± this
    landmarks: Bags  # scaled training instances
    usual_gaussian: Array
    sharpness: float = 2.0
    shortest: float = 0.02  # its square is added to each distance's, where a root would magnify the rounding near 0
    longest: float = 7.0  # a similarity takes no distance above this: denormal numbers are very slow

    def __post_init__(self) -> None:
        count, width = self.landmarks.instances.shape
        if not (len(self.usual_gaussian) == count and len(self.origin) == len(self.factors) == width):
            raise ValueError("the landmarks do not have the features of the scale")

    def __call__(
        self, bags: Bags, of_instances: Callable[[Tile], dict[str, Array]]
    ) -> tuple[Descriptors, dict[str, Array]]:
        """The tables of bags that are in memory, and the named rows that `of_instances` makes for their instances."""
        landmarks = self.landmarks.instances
        (count, width), points = landmarks.shape, np.asarray(bags.instances, np.result_type(bags.dtype, np.float32))
        if points.shape[1] != width:
            raise ValueError(f"points of {points.shape[1]} and of {width} features have no distance")
        # With its squared norm and a 1 after each instance, one product gives the squared distances.
        product = product_with(np.c_[-2 * landmarks, np.ones(count), (landmarks**2).sum(axis=1)].astype(np.float32).T)
        rows = min(_TILE, len(points))
        left, (squares, roots) = np.empty((rows, width + 2), np.float32), np.empty((2, rows, count), np.float32)
        # Sums in double precision do not depend on the order of the instances.
        sums, similarities = np.zeros((len(bags), width)), np.zeros((len(bags), count))
        minima, nearest = np.full(sums.shape, np.inf, np.float32), np.full(similarities.shape, np.inf, np.float32)
        maxima, values = -minima, []
        constants = np.array([self.sharpness, self.shortest, self.longest], np.float32)
        for start in range(0, len(points), _TILE):
            some, owner = points[start : start + _TILE], bags.owner[start : start + _TILE]
            tile = Tile(left[: len(owner), :width], roots[: len(owner)], squares[: len(owner)])
            _scale(some, owner, self.origin, self.factors, self.limit, left, (sums, minima, maxima))
            product(left[: len(owner)], tile.gaussian)
            _exponents(tile.gaussian, tile.similarity, owner, constants, nearest)
            np.exp(tile.gaussian, out=tile.gaussian)
            np.exp(tile.similarity, out=tile.similarity)
            _add_and_centre(tile.similarity, owner, similarities, tile.gaussian, self.usual_gaussian)
            values.append(of_instances(tile))
        sizes = bags.sizes[:, None]
        tables = Descriptors(sums / sizes, np.hstack([minima, sums / sizes, maxima]), similarities / sizes, nearest)
        return tables, {name: np.concatenate([part[name] for part in values]) for name in values[0]}

    def kernel(self) -> Array:
        """The landmarks' similarity to each other, in double precision."""
        points = self.landmarks.instances.astype(np.float64)
        return np.exp(-self.sharpness * np.sqrt(squared_distances(points, points) + self.shortest**2))


def short_runs(bags: Bags) -> Iterator[Bags]:
    """All the bags, in memory, a few thousand instances or one larger bag at a time."""
    for run in bags.runs():
        for part in np.split(run, np.flatnonzero(np.diff((bags.offsets[run] - bags.offsets[run[0]]) // _RUN)) + 1):
            yield Bags.from_sizes(bags.read(part), bags.sizes[part])


@compiled(fastmath={"reassoc", "nnan", "nsz"})
def _scale(
    points: Array, owner: Array, origin: Array, factors: Array, limit: float, scaled: Array, tables: _RunningTables
) -> None:
    """Fill `scaled`, with each row's squared norm and a 1 at its end, and count the rows in their bags' tables."""
    (sums, minima, maxima), width = tables, len(origin)
    for i in range(len(points)):
        point, row, total, low, high = points[i], scaled[i], sums[owner[i]], minima[owner[i]], maxima[owner[i]]
        for j in range(width):
            row[j] = min(max((point[j] - origin[j]) * factors[j], -limit), limit)
        norm = np.float32(0)
        for j in range(width):
            value = row[j]
            norm += value * value
            total[j] += value
            low[j], high[j] = min(low[j], value), max(high[j], value)
        row[width], row[width + 1] = norm, 1


@compiled(fastmath={"nnan", "nsz"})
def _exponents(squares: Array, roots: Array, owner: Array, constants: Array, nearest: Array) -> None:
    """Turn the squared distances into the exponents of both similarities, and keep each bag's least distances."""
    sharpness, shortest, longest = constants[0], constants[1], constants[2]
    for i in range(len(squares)):
        square, root, minima = squares[i], roots[i], nearest[owner[i]]
        for j in range(len(square)):
            value = square[j]
            distance = np.sqrt(max(value, np.float32(0)) + shortest * shortest)
            minima[j] = min(minima[j], distance)
            square[j], root[j] = -min(value, longest * longest), -sharpness * min(distance, longest)


@compiled()
def _add_and_centre(similarity: Array, owner: Array, sums: Array, gaussian: Array, usual: Array) -> None:
    for i in range(len(similarity)):
        added, total, centred = similarity[i], sums[owner[i]], gaussian[i]
        for j in range(len(usual)):
            total[j] += added[j]
            centred[j] -= usual[j]

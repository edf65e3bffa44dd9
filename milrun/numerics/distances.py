"""Squared Euclidean distances between instances and bags, by matrix product in cache-sized tiles."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from milrun.core.bags import Array, Bags, mean_squared_distance
from milrun.core.budget import blocks
from milrun.core.workspace import Workspace
from milrun.numerics.compiling import compiled, inner, notice
from milrun.numerics.sharing import Centres, gather, per_pair, workspace_of

TILE = 320  # instances a side: a tile of float64 stays in the processor's cache
_ORIGIN_SAMPLE = 15
_SPARSE_BELOW = 0.08  # the share of non-zeros under which a sparse product is the faster
_MEDIAN_SAMPLE = 300
_WIDE, _MAX_DENSITY, _SAMPLED_ROWS = 1000, 0.03, 30  # for `is_sparse`


def distance_factors(left: Array, right: Array, scale: float = 1.0) -> tuple[Array, Array]:
    """Matrices P and Q for which P @ Q.T holds `scale` times the squared distances from `left` to `right`."""
    left, right = (np.ascontiguousarray(points, dtype=np.float64) for points in (left, right))
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"points of {left.shape[1]} and of {right.shape[1]} features have no distance")
    # Centring keeps a large common offset from cancelling the digits that matter. A median keeps zeros at zero.
    sample = right[:: -(-len(right) // _ORIGIN_SAMPLE)]
    origin = np.sort(sample, axis=0)[len(sample) // 2]
    # A feature that is constant on one side adds nothing to the product, and real data often has many.
    varying = np.flatnonzero((right != origin).any(axis=0))
    first, second = (np.empty((len(points), len(varying) + 2)) for points in (left, right))
    first[:, -2] = scale * _centre(first, left, origin, varying, -2.0 * scale)
    second[:, -1] = _centre(second, right, origin, varying, 1.0)
    first[:, -1], second[:, -2] = scale, 1
    return first, second


@compiled(fastmath=True)
def _centre(factor: Array, points: Array, origin: Array, features: Array, scale: float) -> Array:
    """Fill the leading columns of `factor` with the centred, scaled `features`; return each point's squared norm."""
    norms = np.empty(len(points))
    for i in range(len(points)):
        source, target, norm = points[i], factor[i], 0.0
        for j in range(len(source)):
            norm += (source[j] - origin[j]) ** 2
        for j in range(len(features)):
            feature = np.uint64(features[j])
            target[j] = scale * (source[feature] - origin[feature])
        norms[i] = norm
    return norms


def compiling_notice() -> str | None:
    """What to tell a user about the wait for compiled code, once for each installation that can keep it."""
    if text := notice(_centre):  # which nearly every method needs first
        distance_factors(np.eye(2), np.eye(2))
    return text


def squared_distances(left: Array, right: Array) -> Array:
    """From each row of `left` to each row of `right`, in double precision."""
    if is_sparse(left) and is_sparse(right):
        first, second = (to_csr(np.asarray(points, dtype=np.float64)) for points in (left, right))
        distances = first.power(2).sum(axis=1)[:, None] + second.power(2).sum(axis=1) - 2 * (first @ second.T).toarray()
    else:
        first, second = distance_factors(left, right)
        distances = first @ second.T
    return np.asarray(np.maximum(distances, 0, out=distances))


def pieces(count: int, size: int) -> list[slice]:
    """Slices over `count` items, `size` at a time."""
    return [slice(start, stop) for start, stop in pairwise([*range(0, count, size), count])]


def product_tiles(first: Array, second: Array, symmetric: bool = False) -> Iterator[tuple[slice, slice, Array]]:
    """The tiles of `first @ second.T`, each valid until the next; only the upper triangle's if `symmetric`."""
    scratch = np.empty(min(TILE, len(first)) * min(TILE, len(second)))
    sample = first[:: -(-len(first) // _ORIGIN_SAMPLE)]
    sparse = len(second) > TILE and np.count_nonzero(sample) < _SPARSE_BELOW * sample.size
    transposed = np.ascontiguousarray(second.T) if sparse else second.T
    for number, rows in enumerate(pieces(len(first), TILE)):
        entries = np.nonzero(first[rows]) if sparse else None
        for columns in pieces(len(second), TILE)[number if symmetric else 0 :]:
            shape = rows.stop - rows.start, columns.stop - columns.start
            tile = scratch[: shape[0] * shape[1]].reshape(shape)
            if entries is None:
                np.matmul(first[rows], transposed[:, columns], out=tile)
            else:
                _sparse_product(tile, first[rows], entries[0], entries[1], transposed, columns.start)
            yield rows, columns, tile


@compiled(fastmath=True)
def _sparse_product(tile: Array, left: Array, rows: Array, features: Array, right: Array, start: int) -> None:
    tile[:] = 0
    for entry in range(len(rows)):
        target, source = tile[rows[entry]], right[features[entry], start : start + tile.shape[1]]
        value = left[rows[entry], features[entry]]
        for j in range(len(target)):
            target[j] += value * source[j]


def all_distances(points: Array) -> Array:
    """Every squared distance among `points`: computed in double precision, stored in single as libsvm does."""
    table = np.empty((len(points), len(points)), np.float32)
    for rows, columns, tile in product_tiles(*distance_factors(points, points), symmetric=True):
        table[rows, columns] = np.maximum(tile, 0, out=tile)
        if rows != columns:
            table[columns, rows] = table[rows, columns].T
    np.fill_diagonal(table, 0)
    return table


def duplicate_codes(points: Array) -> Array:
    """A code for each point, which exact duplicates share. The codes count from 0, in order of appearance."""
    seen: dict[bytes, int] = {}
    return np.fromiter((seen.setdefault(point.tobytes(), len(seen)) for point in points), np.int64, len(points))


def distinct_points(points: Array, codes: Array) -> Array:
    """One point for each of their `duplicate_codes`."""
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return points if len(firsts) == len(points) else points[firsts]


def table_rows(workspace: Workspace) -> Array:
    """Each instance's row in the workspace's tables. Duplicates, which are half of some data, share a row."""
    return workspace.cached("table rows", lambda: duplicate_codes(workspace.bags.instances))


def _distinct_instances(workspace: Workspace) -> Array:
    return distinct_points(workspace.bags.instances, table_rows(workspace))


def cached_distances(workspace: Workspace) -> Array | None:
    """All the distances among a workspace's distinct instances, if it has room for them."""
    if not workspace.has_room_for(4 * workspace.bags.n_instances**2):
        return None
    return workspace.cached("distances", lambda: all_distances(_distinct_instances(workspace)))


@compiled(fastmath=True)
def _lower_minima(minima: Array, tile: Array, rows: Array, owner: Array, left: int) -> None:
    for i in range(len(rows)):
        source, target = tile[rows[i]], minima[owner[i], left : left + tile.shape[1]]
        for j in range(len(source)):
            target[j] = min(target[j], np.float32(max(source[j], 0.0)))


def _nearest_directly(bags: Bags, points: Array) -> Array:
    minima = np.full((len(bags), len(points)), np.finfo(np.float32).max, np.float32)
    for rows, columns, tile in product_tiles(*distance_factors(bags.instances, points)):
        _lower_minima(minima, tile, np.arange(len(tile)), bags.owner[rows], columns.start)
    return minima


def _cached_nearest(workspace: Workspace) -> Array:
    bags = workspace.bags
    if (distances := cached_distances(workspace)) is None:
        return _nearest_directly(bags, _distinct_instances(workspace))
    minima = np.full((len(bags), len(distances)), np.finfo(np.float32).max, np.float32)
    _lower_minima(minima, distances, table_rows(workspace), bags.owner, 0)
    return minima


def nearest(bags: Bags, centres: Centres) -> Array:
    """The squared distance from each centre to each bag's nearest instance: (bags, centres), in single precision."""
    workspace = workspace_of(bags, centres.bags)
    if workspace and workspace.has_room_for(4 * len(workspace.bags) * workspace.bags.n_instances):
        table = workspace.cached("nearest", lambda: _cached_nearest(workspace))
        columns = table_rows(workspace)[workspace.rows(centres.bags)[centres.rows]]
        return gather(table, workspace.positions(bags), columns)
    return _nearest_directly(bags, centres.values)


def all_instances(bags: Bags) -> Centres:
    """Every instance of `bags`, as centres."""
    return Centres(bags, np.arange(bags.n_instances))


def minimal_hausdorff(first: Bags, second: Bags) -> Array:
    """The least squared distance between the instances of each pair of bags."""
    return per_pair("hausdorff", _minimal_hausdorff, first, second)


def _minimal_hausdorff(first: Bags, second: Bags) -> Array:
    parts = (first[part] for part in blocks(len(first), 4 * second.n_instances))
    return np.concatenate([second.min(nearest(part, all_instances(second)).T).T for part in parts]).copy()


def median_squared_distance(points: Array) -> float:
    """The median over the pairs of a fixed random sample, or the mean if most points coincide."""
    sample = points[np.random.default_rng(0).permutation(len(points))[:_MEDIAN_SAMPLE]]
    distances = squared_distances(sample, sample)[np.triu_indices(len(sample), 1)]
    median = float(np.median(distances)) if len(distances) else 0.0
    return median if median > 1e-9 * distances.max(initial=0) else mean_squared_distance(points)


def neighbour_counts(bags: Bags, radius: float | None = None) -> Array:
    """How many instances of its own bag, itself included, lie closer to each instance than `radius`.

    With no radius, each bag uses the mean distance between its distinct instances.
    """
    instances = np.asarray(bags.instances, dtype=np.float64)
    return _neighbour_counts(instances, bags.offsets, -1.0 if radius is None else radius)


@compiled(fastmath=True)
def _neighbour_counts(instances: Array, offsets: Array, radius: float) -> Array:
    counts = np.ones(len(instances))
    for bag in range(len(offsets) - 1):
        start, stop = offsets[bag], offsets[bag + 1]
        limit = radius
        if radius < 0 and stop - start > 1:
            total = 0.0
            for i in range(start, stop):
                for j in range(start, i):
                    total += _distance(instances[i], instances[j])
            # A hair under the mean, so that rounding cannot join a pair that is exactly the mean apart.
            limit = (1 - 1e-12) * total / ((stop - start) * (stop - start - 1) / 2)
        for i in range(start, stop):
            for j in range(start, i):
                if _distance(instances[i], instances[j]) < limit:
                    counts[i] += 1
                    counts[j] += 1
    return counts


@inner(fastmath=True)
def _distance(first: Array, second: Array) -> float:
    total = 0.0
    for feature in range(len(first)):
        total += (first[feature] - second[feature]) ** 2
    return float(np.sqrt(total))


def is_sparse(points: Array) -> bool:
    """Whether the rows are wide and, to judge by a few of them, nearly all 0."""
    sample = points[:: max(1, len(points) // _SAMPLED_ROWS)]
    return points.shape[1] >= _WIDE and bool(np.count_nonzero(sample) <= _MAX_DENSITY * sample.size)


def to_csr(points: Array) -> Any:
    """The matrix in SciPy's compressed rows. Going by a mask is several times faster than SciPy's own way."""
    entries = np.flatnonzero(points != 0)
    starts = np.searchsorted(entries, np.arange(len(points) + 1) * points.shape[1])
    return sparse.csr_array((points.ravel()[entries], entries % points.shape[1], starts), points.shape)

"""The Gaussian kernel k(x, z) = exp(-γ‖x - z‖²) on instances, and the set kernels built from it."""

from collections.abc import Callable
from itertools import pairwise
from math import factorial
from typing import TypeAlias

import numpy as np
from scipy.linalg import eigh

from milrun.core.bags import Array, Bags
from milrun.core.budget import require
from milrun.core.workspace import Workspace
from milrun.numerics.compiling import compiled
from milrun.numerics.distances import (
    all_distances,
    cached_distances,
    distance_factors,
    distinct_points,
    duplicate_codes,
    nearest,
    product_tiles,
    table_rows,
)
from milrun.numerics.sharing import Centres, per_bag, per_pair, workspace_of

# Gives each instance's weight within its bag. It is also a cache key, so equal functions must compare equal.
WeightFunction: TypeAlias = Callable[[Bags], Array]

_RUN = 100  # instances whose bags' norms come from one matrix product
_MIN_EXPONENT = -58.0  # below this the kernel is nothing, and denormal numbers would slow every later step
_SERIES = tuple(np.float32(np.log(2) ** k / factorial(k)) for k in range(7, -1, -1))  # of 2^x, exact for |x| ≤ ½


def gaussian(distances: Array, gamma: float, overwrite: bool = False) -> Array:
    """The kernel values for a matrix of squared distances, in its precision."""
    values = distances if overwrite else np.empty_like(distances)
    factor = -float(gamma / np.log(2))  # numpy's exp2 is up to three times as fast as its exp
    if values.dtype == np.float32 and distances.flags.c_contiguous:
        _powers_of_two(distances.ravel(), np.float32(factor), values.ravel())
        return values
    np.multiply(distances, factor, out=values)
    return np.asarray(np.exp2(values.clip(_MIN_EXPONENT, 0, out=values), out=values))


@compiled(fastmath={"contract"})
def _powers_of_two(exponents: Array, factor: np.float32, values: Array) -> None:
    """2^(factor · exponent) in one pass: a series for the fraction, with the whole part added to its exponent bits."""
    least, zero = np.float32(_MIN_EXPONENT), np.float32(0)
    powers = np.empty(1024, np.float32)  # a loop from an array to itself would not be vectorised
    for start in range(0, len(values), len(powers)):
        source, target = exponents[start : start + len(powers)], values[start : start + len(powers)]
        for k in range(len(source)):
            power = factor * source[k]
            powers[k] = least if power < least else zero if power > zero else power
        for k in range(len(target)):
            whole, value = np.rint(powers[k]), _SERIES[0]
            for term in _SERIES[1:]:
                value = value * (powers[k] - whole) + term
            target[k] = np.int32(np.float32(value).view(np.int32) + np.int32(np.int32(whole) << 23)).view(np.float32)


def similarity(bags: Bags, centres: Centres, gamma: float) -> Array:
    """The largest kernel value between each centre and a bag's instances: MILES's embedding, and MILUD's Eq. 4."""
    return gaussian(nearest(bags, centres), gamma, overwrite=True)


def _cached_gram(workspace: Workspace, gamma: float) -> Array | None:
    if (distances := cached_distances(workspace)) is None:
        return None
    return workspace.cached(("gram", gamma), lambda: gaussian(distances, gamma))


def distinct_gram(bags: Bags, gamma: float, memory: int | None = None) -> tuple[Array, Array]:
    """A kernel matrix that covers the instances of `bags`, and the row of each in it. Duplicates share a row.

    It is refused if it would take more than `memory` bytes, which a method has as `task.context.memory`.
    """
    if (workspace := workspace_of(bags)) and (gram := _cached_gram(workspace, gamma)) is not None:
        return gram, table_rows(workspace)[workspace.rows(bags)]
    require(4 * bags.n_instances**2, f"the kernel matrix of {bags.n_instances:,} instances", memory)
    rows = duplicate_codes(instances := bags.instances)
    return gaussian(all_distances(distinct_points(instances, rows)), gamma, overwrite=True), rows


def mean_rows(bags: Bags, gamma: float, gram: Array, rows: Array) -> Array:
    """The mean of each bag's `rows` of `gram`, both as `distinct_gram` gives them."""
    if (workspace := workspace_of(bags)) and _cached_gram(workspace, gamma) is not None:
        rows = table_rows(workspace)
        return per_bag(("means", gamma), lambda every: bag_sums(gram, rows, every.offsets, uniform(every)), bags)
    return bag_sums(gram, rows, bags.offsets, uniform(bags))


def expansion(bags: Bags, centres: Centres, coefficients: Array, gamma: float) -> Array:
    """Σ_c coefficient_c · k(x, c) for every instance x of `bags`. A matrix of coefficients gives columns."""
    workspace = workspace_of(bags, centres.bags)
    if workspace and coefficients.ndim == 1 and (gram := _cached_gram(workspace, gamma)) is not None:
        row_of = table_rows(workspace)
        rows, columns = row_of[workspace.rows(bags)], row_of[workspace.rows(centres.bags)[centres.rows]]
        if len(rows) < len(columns):  # the matrix is symmetric, so the fewer of its rows are read
            return _row_products(gram, rows, np.bincount(columns, coefficients))
        totals = np.zeros(rows.max() + 1)
        add_rows(totals, gram, columns, coefficients)
        return totals[rows]
    totals = np.zeros((bags.n_instances, *coefficients.shape[1:]))
    if len(coefficients):
        for part, across, tile in product_tiles(*distance_factors(bags.instances, centres.values, -gamma)):
            totals[part] += np.exp(tile, out=tile) @ coefficients[across]
    return totals


@compiled(fastmath=True)
def _row_products(matrix: Array, rows: Array, vector: Array) -> Array:
    """matrix[rows, :len(vector)] @ vector, without the copy."""
    totals = np.zeros(len(rows))
    for position in range(len(rows)):
        row, total = matrix[rows[position]], 0.0
        for column in range(len(vector)):
            total += row[column] * vector[column]
        totals[position] = total
    return totals


@compiled(fastmath=True)
def add_rows(totals: Array, matrix: Array, rows: Array, coefficients: Array) -> None:
    """totals += coefficients @ matrix[rows, :len(totals)], without the copy."""
    used, weights, count = np.empty(len(rows) + 3, np.int64), np.empty(len(rows) + 3), 0
    for position in range(len(rows)):
        used[count], weights[count] = rows[position], coefficients[position]
        count += coefficients[position] != 0
    for k in range(count, count + 3):
        used[k], weights[k] = 0, 0.0
    for k in range(0, count, 4):  # four rows a pass keep more reads in flight; the padding has weight 0
        a, b, c, d = matrix[used[k]], matrix[used[k + 1]], matrix[used[k + 2]], matrix[used[k + 3]]
        p, q, r, s = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for column in range(len(totals)):
            totals[column] += p * a[column] + q * b[column] + r * c[column] + s * d[column]


@compiled()
def bag_sums(matrix: Array, rows: Array, offsets: Array, weights: Array) -> Array:
    """Each bag's weighted sum of its instances' `rows` of a matrix."""
    totals = np.zeros((len(offsets) - 1, matrix.shape[1]))
    for bag in range(len(totals)):
        start, stop = offsets[bag], offsets[bag + 1]
        add_rows(totals[bag], matrix, rows[start:stop], weights[start:stop])
    return totals


def _by_owner(tile: Array, owner: Array, weights: Array) -> Array:
    """The weighted sum of each bag's rows, for the run of bags that `owner` covers."""
    return bag_sums(tile, np.arange(len(tile)), owner.searchsorted(np.arange(owner[0], owner[-1] + 2)), weights)


def uniform(bags: Bags) -> Array:
    """Weights that make a set kernel the mean over pairs."""
    return np.asarray(1 / bags.sizes[bags.owner])


def weighted_similarity(bags: Bags, centres: Centres, gamma: float, weigh: WeightFunction = uniform) -> Array:
    """Σ_x weight(x) · k(x, c) over each bag, for each centre c: (bags, centres)."""
    totals, weights = np.zeros((len(bags), len(centres.rows))), weigh(bags)
    for rows, columns, tile in product_tiles(*distance_factors(bags.instances, centres.values, -gamma)):
        owner = bags.owner[rows]
        totals[owner[0] : owner[-1] + 1, columns] += _by_owner(np.exp(tile, out=tile), owner, weights[rows])
    return totals


def set_kernel(first: Bags, second: Bags, gamma: float, weigh: WeightFunction = uniform) -> Array:
    """Σ_a Σ_b weight(a) · weight(b) · k(a, b) for each pair of bags (MICS, Eqs. 5 and 7).

    Parameters
    ----------
    first, second : Bags
        The rows and the columns of the result.
    gamma : float
        The γ of k.
    weigh : callable
        Gives each instance of some bags its weight. By default a bag's weights are equal, and sum to 1.

    Examples
    --------
    >>> bags = Bags.from_list([[[0.0]], [[0.0], [9.0]]])
    >>> set_kernel(bags, bags, gamma=1.0).round(2).tolist()
    [[1.0, 0.5], [0.5, 0.5]]
    """
    return per_pair(("set", gamma, weigh), lambda a, b: _set_kernel(a, b, gamma, weigh), first, second)


def _set_kernel(first: Bags, second: Bags, gamma: float, weigh: WeightFunction) -> Array:
    symmetric = first is second
    if symmetric and (workspace := workspace_of(first)):
        is_whole = np.array_equal(workspace.positions(first), range(len(workspace.bags)))
        if is_whole and (gram := _cached_gram(workspace, gamma)) is not None:
            weights, row_of = workspace.cached(weigh, lambda: weigh(first)), table_rows(workspace)
            return bag_sums(bag_sums(gram, row_of, first.offsets, weights).T.copy(), row_of, first.offsets, weights)
    left = weigh(first)
    right = left if symmetric else weigh(second)
    kernel = np.zeros((len(first), len(second)))
    for rows, columns, tile in product_tiles(*distance_factors(first.instances, second.instances, -gamma), symmetric):
        down, across = first.owner[rows], second.owner[columns]
        part = _by_owner(_by_owner(np.exp(tile, out=tile), down, left[rows]).T.copy(), across, right[columns])
        kernel[down[0] : down[-1] + 1, across[0] : across[-1] + 1] += part.T
        if symmetric and rows != columns:
            kernel[across[0] : across[-1] + 1, down[0] : down[-1] + 1] += part
    return kernel


def set_norms(bags: Bags, gamma: float, weigh: WeightFunction = uniform) -> Array:
    """The square root of each bag's set kernel with itself."""

    def compute(some: Bags) -> Array:
        if (workspace := workspace_of(some)) and workspace.has_room_for(4 * some.n_instances**2):
            return np.asarray(np.sqrt(set_kernel(some, some, gamma, weigh).diagonal()))
        # The diagonal of the kernel, over runs of bags that are just long enough to be worth a matrix product.
        _, starts = np.unique(some.offsets[:-1] // _RUN, return_index=True)
        plain = Bags(some.instances, some.offsets)
        runs = (plain.take(np.arange(start, stop)) for start, stop in pairwise([*starts, len(some)]))
        return np.concatenate([np.sqrt(_set_kernel(run, run, gamma, weigh).diagonal()) for run in runs])

    return per_bag(("norms", gamma, weigh), compute, bags)


def nystroem_whitening(landmarks: Centres, gamma: float) -> Array:
    """The matrix that turns `weighted_similarity` into features whose inner products approximate `set_kernel`."""
    values, vectors = eigh(gaussian(all_distances(landmarks.values).astype(np.float64), gamma))
    kept = values > 1e-6 * values[-1]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))

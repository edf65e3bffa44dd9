"""A scale for features in unknown units, and the principal axes under it."""

from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from milrun.core.bags import Array
from milrun.core.record import Record
from milrun.numerics.distances import is_sparse, to_csr

_MAX_SPREAD = 3.0  # times the upper quartile of the features' spreads
_UNLIKE, _MANY_UNLIKE = 4.0, 0.1  # a factor between ranges; and a share of the features
_N_AXES = 20
_SAMPLE = 2000


class Axes(Record, tag="axes/1"):
    """A scale for the features, and their leading principal axes under it.

    Features keep their relative scale, which often means something, but a spread is capped so that none drowns the
    rest. Standardising instead would blow near-constant features up into noise.
    """

    origin: Array
    factors: Array
    axes: Array

    @staticmethod
    def of(points: Array, rng: np.random.Generator) -> "Axes":
        """The axes of some points."""
        rows = to_csr(points) if is_sparse(points) else None
        # Sparse features are not centred, so that they stay sparse.
        origin = points.mean(axis=0) if rows is None else np.zeros(points.shape[1])
        spread = (points - points[0]).std(axis=0) if rows is None else _sparse_spread(rows)
        factors = (spread > 0) / capped_units(spread)
        chosen = rng.permutation(len(points))[:_SAMPLE]
        sample = (points[chosen] - origin) * factors if rows is None else rows[chosen].multiply(factors).tocsr()
        count = min(_N_AXES, *sample.shape)
        _, singular_values, axes = randomized_svd(sample, count, n_iter=2, random_state=rng.integers(2**31))
        return Axes(origin, factors, axes[singular_values > 1e-6 * singular_values[0]].T)

    def scaled(self, points: Array) -> Array:
        """The points, centred and on that scale."""
        return np.asarray((points - self.origin if self.origin.any() else points) * self.factors)

    def extended(self, points: Array) -> Array:
        """The features, then the leading principal components, along which a tree can cut obliquely."""
        # Single precision drops the rounding noise of the product, which a tree would otherwise cut on.
        if self.origin.any() or not is_sparse(points):
            return np.hstack([points, (self.scaled(points) @ self.axes).astype(np.float32)])
        return np.hstack([points, (to_csr(points) @ (self.factors[:, None] * self.axes)).astype(np.float32)])


def capped_units(spread: Array) -> Array:
    """One unit for the features with these spreads, but a larger one for any that would drown the rest."""
    usual = np.quantile(spread[spread > 0], 0.75, method="lower") if spread.any() else 1.0
    return np.asarray(np.maximum(usual, spread / _MAX_SPREAD))


def feature_units(points: Array) -> tuple[Array, Array]:
    """What to divide each feature of some rows by, and whether it varies.

    Features of like units get `capped_units`. One whose range is far from the usual is in another unit, and is
    standardised; if many are, all are. The spread cannot tell that, as it is also small in a feature that is mostly 0.
    """
    span, spread = np.ptp(points, axis=0), (points - points[0]).std(axis=0)
    varies, is_flag = spread > 0, ((points == 0) | (points == 1)).all(axis=0)
    if not (measured := varies & ~is_flag).any():
        return capped_units(spread), varies
    ratios, limits = span / np.median(span[measured]), np.where(is_flag, _UNLIKE**2, _UNLIKE)  # a flag has no tails
    unlike = varies & ((ratios > limits) | (ratios < 1 / limits))
    standardised = varies if unlike.sum() > _MANY_UNLIKE * varies.sum() else unlike
    return np.where(standardised, spread, capped_units(spread)), varies


def _sparse_spread(rows: Any) -> Array:
    """Each column's standard deviation; exactly 0 if it is constant."""
    varies = (rows.max(axis=0) - rows.min(axis=0)).toarray().ravel() > 0
    return np.asarray(varies * np.sqrt(np.maximum(rows.power(2).mean(axis=0) - rows.mean(axis=0) ** 2, 0)))

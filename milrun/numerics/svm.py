"""Support vector machines with a cost for each row: in the dual for a kernel, and in the primal for many rows."""

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize

from milrun.core.bags import Array
from milrun.numerics import smo
from milrun.numerics.kernels import add_rows

_TOLERANCE = 1e-3  # libsvm's

Solved = dict[bytes, tuple[Array, Array]]  # for each labelling, the coefficients and the kernel times them
_SMOOTHING = 0.02  # the width over which each corner of the loss is rounded; margins are 1 wide
_MAX_ITERATIONS = 500


class WarmSVM:
    """An SVM on some rows of a kernel matrix, which may repeat. Each `fit` starts from the nearest known solution.

    That is the last one in `solved` with the same labels, or else this SVM's last. SVMs on one kernel and
    rows can share `solved`, as grid points that differ only in C do.
    """

    def __init__(self, kernel: Array, rows: Array | None = None, solved: Solved | None = None) -> None:
        self.kernel = kernel
        self.rows = np.arange(len(kernel)) if rows is None else rows
        self.bias = 0.0
        self._solved = {} if solved is None else solved
        # The matrix may cover other rows too. Holding those at 0 spares a copy of it.
        self._beta, self._outputs = np.zeros((2, self.rows.max() + 1))

    @property
    def coefficients(self) -> Array:
        """y·α for each row. Where a row repeats, one of its places has the sum and the others have 0."""
        return at_last_occurrence(self._beta, self.rows)

    def fit(self, positive: Array, costs: Array) -> Array:
        """Fit with the given labels and costs (0 leaves a row out), and return every row's score."""
        upper = np.bincount(self.rows, costs * positive, len(self._beta))
        lower = -np.bincount(self.rows, costs * ~positive, len(self._beta))
        labelling = positive.tobytes()
        if known := self._solved.get(labelling):
            self._beta, self._outputs = _rescaled_solution(*known, lower, upper)
        self._restore_feasibility(lower, upper)
        # A row's copies may have both labels. The dual's -Σα is then |β - (upper + lower)| and a constant, so the
        # solver's kink serves. With one label, the kink lies on a bound.
        kink = upper + lower
        shifted = self._beta - kink
        self.bias = smo.solve(self.kernel, self._outputs, shifted, -upper, -lower, _TOLERANCE, kink=1.0)
        self._beta = np.where(shifted == -upper, lower, np.where(shifted == -lower, upper, shifted + kink))
        self._solved[labelling] = self._beta, self._outputs.copy()
        return np.asarray(self._outputs[self.rows] + self.bias)

    def _restore_feasibility(self, lower: Array, upper: Array) -> None:
        """Clip to the new bounds, then empty as few coefficients as it takes to bring their sum back to 0."""
        beta = np.minimum(np.maximum(self._beta, lower), upper)
        if (beta == self._beta).all():
            return
        side = np.sign(beta.sum())
        in_excess = np.flatnonzero(side * beta > 0)
        in_excess = in_excess[np.argsort(-side * self._outputs[in_excess], kind="stable")]  # best classified first
        sizes = side * beta[in_excess]
        left = np.cumsum(sizes) - abs(beta.sum())
        beta[in_excess] = side * np.minimum(np.maximum(left, 0), sizes)
        changed = np.flatnonzero(beta != self._beta)
        add_rows(self._outputs, self.kernel, changed, (beta - self._beta)[changed])
        self._beta = beta


def _rescaled_solution(beta: Array, outputs: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """The best multiple of a solution for other costs that lies within the new bounds, and its outputs."""
    used = np.flatnonzero(beta)
    if not len(used):
        return beta, outputs.copy()
    sizes, limits = np.abs(beta[used]), np.where(beta[used] > 0, upper[used], -lower[used])
    factor = min(sizes.sum() / max(beta @ outputs, 1e-300), (limits / sizes).min())
    return np.minimum(np.maximum(factor * beta, lower), upper), factor * outputs


def at_last_occurrence(values: Array, rows: Array) -> Array:
    """`values[rows]`, but with 0 at all the places of a repeated row except one."""
    place = np.full(len(values), -1)
    place[rows] = np.arange(len(rows))
    return np.where(place[rows] == np.arange(len(rows)), values[rows], 0.0)


def linear_svm(features: Array, positive: Array, costs: Array) -> tuple[Array, float]:
    """The weights and bias of a linear SVM, at a cost linear in the rows."""
    signs, mean, used = np.where(positive, 1.0, -1.0), features.mean(axis=0), costs > 0
    limits = (signs * costs)[used]
    weights, bias = solve_primal(features[used] - mean, -signs[used], np.minimum(limits, 0), np.maximum(limits, 0))
    return weights, bias - float(mean @ weights)


def solve_primal(
    features: Array, linear: Array, lower: Array, upper: Array, total: float = 0.0, kink: float = 0.0
) -> tuple[Array, float]:
    """Weights Φᵀβ and the bias, for K = ΦΦᵀ and Σβ = `total`, by L-BFGS on a slightly rounded loss.

    The cost is linear in the rows of Φ, which should have centred columns.
    """
    bounds = np.maximum(upper, -lower)
    # Whitening by a typical curvature makes the number of iterations all but independent of the data's scale.
    values, vectors = eigh(features.T @ features)
    whitening = vectors / np.sqrt(1 + bounds.mean() * np.maximum(values, 0))
    bias_scale = 1 / np.sqrt(bounds.sum())

    def objective(point: Array) -> tuple[float, Array]:
        weights, bias = whitening @ point[:-1], bias_scale * point[-1]
        margins = features @ weights + bias + linear
        excess = np.sign(margins) * np.maximum(np.abs(margins) - kink, 0)
        beta = np.clip(-excess * bounds / _SMOOTHING, lower, upper)
        loss = -beta @ excess - _SMOOTHING / 2 * (beta**2 / bounds).sum()
        slopes = np.append(whitening.T @ (weights - beta @ features), bias_scale * (total - beta.sum()))
        return float(weights @ weights / 2 + loss + total * bias), slopes

    start = np.zeros(features.shape[1] + 1)
    point = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": _MAX_ITERATIONS}).x
    return whitening @ point[:-1], float(bias_scale * point[-1])

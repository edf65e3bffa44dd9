"""Ridge regression for many penalties and responses from one decomposition, with exact held-out predictions."""

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular

from milrun.core.bags import Array

_SMALLEST = 1e-8  # of the total variance: an axis below this is rounding noise
_CONSTANT = 1e-10  # a total variance below this is none; the features are in units near 1
_JITTER = 1e-4  # on the diagonal of a kernel, which is 1: it covers equal centres and rounding


class Ridge:
    """Minimises Σ weight · (response - intercept - features @ coef)² + penalty · variance · ‖coef‖².

    The weights sum to 1, and `variance` is the features' total, so that a penalty has no unit.
    """

    def __init__(self, features: Array, weights: Array, groups: Array | None = None) -> None:
        self.weights = weights / weights.sum()
        self.groups = np.arange(len(features)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.origin = self.weights @ features
        self.design = np.sqrt(self.weights)[:, None] * (features - self.origin)
        self.variance = float(np.vdot(self.design, self.design))
        wide = self.design.shape[1] > len(self.design)
        values, vectors = eigh(self.design @ self.design.T if wide else self.design.T @ self.design, driver="evd")
        kept = values > (_SMALLEST * self.variance if self.variance > _CONSTANT else np.inf)
        self.values = values[kept]
        self.basis = vectors[:, kept] if wide else self.design @ (vectors[:, kept] / np.sqrt(self.values))

    def solve(self, responses: Array, penalties: Array) -> tuple[Array, Array]:
        """The coefficients, for `responses` of shape (rows, columns) and one of `penalties` for each column.

        Returns them as (features, columns), and the intercepts at which the mean prediction is 0.
        """
        along = self.basis.T @ (np.sqrt(self.weights)[:, None] * responses)
        coef = self.design.T @ (self.basis @ (along / (self.values[:, None] + self.variance * penalties)))
        return coef, -self.origin @ coef

    def held_out(self, responses: Array, penalties: Array) -> Array:
        """Each row's prediction by a fit without its group, less that fit's mean response: (penalties, rows, columns).

        Leaving a group out moves the mean of the rest against it, so with that mean a weak fit would be below chance.
        """
        if not len(self.values) or not self.groups.any():
            return np.zeros((len(penalties), *responses.shape))
        root = np.sqrt(self.weights)[:, None]
        centred = responses - self.weights @ responses
        # The hat matrix is basis · diag(shrinkage) · basisᵀ, where the first axis is the unpenalised intercept.
        basis = np.column_stack([root, self.basis])
        shrinkage = np.c_[np.ones(len(penalties)), self.values / (self.values + self.variance * penalties[:, None])]
        errors = root * centred - basis @ (shrinkage[:, :, None] * (basis.T @ (root * centred)))
        sizes, order = np.bincount(self.groups), np.argsort(self.groups, kind="stable")
        for size in np.unique(sizes):  # the groups of one size are solved together
            rows = order[sizes[self.groups[order]] == size].reshape(-1, size)
            for error, factors in zip(errors, shrinkage, strict=True):
                error[rows] = _without_own_fit(basis[rows] * np.sqrt(factors), error[rows])
        group_sums = np.zeros((self.groups.max() + 1, responses.shape[1]))
        np.add.at(group_sums, self.groups, self.weights[:, None] * centred)
        mean_of_rest = -group_sums / (1 - np.bincount(self.groups, self.weights))[:, None]
        return np.asarray(centred - errors / root - mean_of_rest[self.groups])


def _without_own_fit(factor: Array, errors: Array) -> Array:
    """(I - A Aᵀ)⁻¹ errors for each group, where A Aᵀ is its block of the hat matrix: its errors when left out."""
    _, size, rank = factor.shape
    transposed = factor.swapaxes(1, 2)
    if size == 1:
        return np.asarray(errors / (1 - factor @ transposed))
    if size <= rank:
        return np.linalg.solve(np.eye(size) - factor @ transposed, errors)
    return np.asarray(errors + factor @ np.linalg.solve(np.eye(rank) - transposed @ factor, transposed @ errors))


def whitening(gram: Array) -> Array:
    """Turns kernel values against some centres, whose own kernel matrix is `gram`, into Nyström features."""
    factor = cholesky(gram + _JITTER * np.eye(len(gram)), lower=True)
    return np.asarray(solve_triangular(factor, np.eye(len(gram)), lower=True).T)


def correlations(views: Array, response: Array, weights: Array) -> tuple[Array, Array]:
    """Each view's weighted correlation with the response, and its spread, which is infinite if it is constant.

    The views have the shape (views, rows, columns), and the results (views, columns). A column's weights sum to 1.
    """
    views, response = (part - (weights * part).sum(axis=-2, keepdims=True) for part in (views, response))
    spread = np.sqrt((weights * views**2).sum(axis=1))
    spread[spread < 1e-7] = np.inf
    unit = np.sqrt((weights * response**2).sum(axis=0)) + 1e-12
    return (weights * response * views).sum(axis=1) / spread / unit, spread

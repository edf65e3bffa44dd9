"""Density ratios by unconstrained least-squares importance fitting (Kanamori, Hido & Sugiyama 2009)."""

import numpy as np
from scipy.linalg import eigh

from milrun.core.bags import Array, Bags, mean_squared_distance, singletons
from milrun.core.record import Record
from milrun.numerics.distances import all_instances, squared_distances
from milrun.numerics.kernels import expansion, gaussian, set_kernel
from milrun.numerics.sharing import Centres

_CENTRES = 100
_LAMBDAS = (1e-3, 1e-2, 1e-1, 1.0, 10.0)
_GAMMA_SCALES = (0.1, 0.3, 1.0, 3.0, 10.0)
_MAX_PAIRS = 300  # left out in turn; more would not change the choice
_MAX_SAMPLE = 20_000
_FLOOR = 1e-12  # keeps a bag's weights from all being 0


def leave_one_out(train: Array, test: Array, lambdas: tuple[float, ...]) -> Array:
    """The leave-one-out squared error of each λ, for basis functions evaluated at training and at test points.

    Pair i is (train[i], test[i]). Removing it changes H by rank one, so no refit is needed.
    """
    m, n = len(train), len(test)
    pairs = slice(0, min(m, n), -(-min(m, n) // _MAX_PAIRS))
    values, vectors = eigh(train.T @ train / m)
    p, t, h = train[pairs] @ vectors, test[pairs] @ vectors, test.mean(axis=0) @ vectors
    scores = []
    for lam in lambdas:
        inverse = 1 / (values + lam * (m - 1) / m)
        u, rest = p * inverse, n * h - t
        correction = np.einsum("ij,ij->i", rest, u) / (m - np.einsum("ij,ij->i", p, u))
        alpha = np.maximum((m - 1) / (m * (n - 1)) * (rest * inverse + u * correction[:, None]) @ vectors.T, 0)
        at_train, at_test = np.einsum("ij,ij->i", train[pairs], alpha), np.einsum("ij,ij->i", test[pairs], alpha)
        scores.append(np.mean(at_train**2 / 2 - at_test))
    return np.array(scores)


def fit_coefficients(train: Array, test: Array) -> tuple[Array, float]:
    """MICS's Eq. 4, clipped at 0, at the best λ; and that λ's score. The weights average 1 over the training points."""
    scores = leave_one_out(train, test, _LAMBDAS) if min(len(train), len(test)) > 1 else -np.array(_LAMBDAS)
    regularised = train.T @ train / len(train) + _LAMBDAS[scores.argmin()] * np.eye(train.shape[1])
    alpha = np.maximum(np.linalg.solve(regularised, test.mean(axis=0)), 0)
    return alpha / max(train.mean(axis=0) @ alpha, _FLOOR), float(scores.min())


def effective_sample_size(weights: Array) -> float:
    """How many equally weighted points would be as informative: (Σw)² / Σw²."""
    return float(weights.sum() ** 2 / (weights**2).sum())


class InstanceRatio(Record, tag="instance-ratio/1"):
    """p_target(x) / p_train(x) for instances, with a Gaussian basis function on each of some target instances."""

    centres: Centres
    gamma: float
    alpha: Array
    floor: float = _FLOOR

    @staticmethod
    def fit(train: Bags, target: Bags, rng: np.random.Generator) -> "InstanceRatio":
        """Choose the width and λ by leave-one-out."""
        samples = [Centres(bags, rng.permutation(bags.n_instances)[:_MAX_SAMPLE]) for bags in (train, target)]
        # The last points of the shuffled sample are the centres, since leave-one-out takes its points from the front.
        centres = Centres(target, samples[1].rows[-_CENTRES:])
        points = [sample.values for sample in samples]
        distances = [squared_distances(some, centres.values) for some in points]
        gammas = np.array(_GAMMA_SCALES) / mean_squared_distance(np.concatenate(points))
        fits = [fit_coefficients(*(gaussian(table, gamma) for table in distances)) for gamma in gammas]
        best = int(np.argmin([score for _, score in fits]))
        return InstanceRatio(centres, float(gammas[best]), fits[best][0])

    def __call__(self, bags: Bags) -> Array:
        # Copied out of the workspace, or it would compute a whole kernel matrix at this γ for a hundred columns.
        return expansion(bags, all_instances(singletons(self.centres.values)), self.alpha, self.gamma) + self.floor


class BagRatio(Record, tag="bag-ratio/1"):
    """p_target(X) / p_train(X) for bags, with an MI-Kernel on each of some target bags (MICS, Eqs. 1 to 5)."""

    centres: Bags
    gamma: float
    alpha: Array
    floor: float = _FLOOR

    @staticmethod
    def fit(train: Bags, target: Bags, gamma: float, rng: np.random.Generator) -> "BagRatio":
        """Choose λ by leave-one-out, at the given width."""
        centres = target[np.sort(rng.permutation(len(target))[:_CENTRES])]
        bases = [set_kernel(bags[rng.permutation(len(bags))[:_MAX_SAMPLE]], centres, gamma) for bags in (train, target)]
        scale = bases[1].max()  # makes the basis peak at 1, as the grid of λ assumes
        return BagRatio(centres, gamma, fit_coefficients(bases[0] / scale, bases[1] / scale)[0] / scale)

    def __call__(self, bags: Bags) -> Array:
        return np.asarray(set_kernel(bags, self.centres, self.gamma) @ self.alpha + self.floor)

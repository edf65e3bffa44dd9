"""The parts of `auto` that are ridge regressions on a description of the whole bag."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array, mean_squared_distance
from milrun.core.problem import Problem
from milrun.core.storage import evenly_sampled, thinned
from milrun.methods.auto.blend import Blend
from milrun.methods.auto.described import Described, Description, View
from milrun.methods.auto.evidence import fit_ridge
from milrun.numerics.axes import Axes
from milrun.numerics.distances import squared_distances
from milrun.numerics.kernels import set_kernel
from milrun.numerics.ridge import whitening
from milrun.scorers.base import Instances, Through
from milrun.scorers.heads import Linear, Rescaled, SquaredDistances
from milrun.scorers.kernels import SetKernelExpansion
from milrun.scorers.one_pass import Exponential

_NARROW = 4.0  # gamma, times the mean squared distance between instances
_MOST_CENTRES, _MOST_INSTANCES = 400, 4000


@dataclass(kw_only=True, eq=False, repr=False)
class MeanRidge(Described):
    """Linear in the bag's mean instance: for a signal that is spread over the bag."""

    def _fit_views(self, description: Description, problem: Problem, rng: np.random.Generator) -> list[View]:
        fit = fit_ridge(description.tables.mean, problem)
        return [View("mean", Linear(Instances(), fit.coef, fit.intercept), fit.held_out)]


@dataclass(kw_only=True, eq=False, repr=False)
class ExtremesRidge(Described):
    """An exponential kernel on each feature's minimum, mean and maximum, standardised over the bags."""

    def _fit_views(self, description: Description, problem: Problem, rng: np.random.Generator) -> list[View]:
        extremes = description.tables.extremes
        spread = (extremes - extremes[0]).std(axis=0)
        standardised = Rescaled(Instances(), extremes.mean(axis=0), (spread > 0) / np.where(spread > 0, spread, 1))
        rows, chosen = standardised.apply(extremes), rng.permutation(len(extremes))[:_MOST_CENTRES]
        similar = Exponential(SquaredDistances(standardised, rows[chosen]), np.sqrt(mean_squared_distance(rows)))
        kernel = similar.apply(squared_distances(rows, rows[chosen]))
        to_features = whitening(kernel[chosen])
        fit = fit_ridge(kernel @ to_features, problem)
        return [View("extremes", Linear(similar, to_features @ fit.coef, fit.intercept), fit.held_out)]


@dataclass(kw_only=True, eq=False, repr=False)
class NarrowKernel(Blend):
    """A narrow, cosine-normalised set kernel: for bags of a class that share some nearly equal instances."""

    def _learn(self, problem: Problem, rng: np.random.Generator) -> Array:
        bags, points = problem.bags, thinned(problem.bags).instances
        axes = Axes.of(points, rng)
        gamma = _NARROW / mean_squared_distance(axes.scaled(points))
        centres = evenly_sampled(bags[rng.permutation(len(bags))[:_MOST_CENTRES]], _MOST_INSTANCES, axes.scaled)
        kernel = set_kernel(centres, centres, gamma)
        norms = np.sqrt(kernel.diagonal())
        to_features = whitening(kernel / np.outer(norms, norms)) / norms[:, None]

        def expansion(weights: Array, bias: Array | float) -> Through:
            scaled = Rescaled(Instances(), axes.origin, axes.factors)
            return Through(scaled, SetKernelExpansion(centres, gamma, weights, bias, cosine=True))

        fit = fit_ridge(np.concatenate([expansion(to_features, 0.0)(block) for block in bags.blocks()]), problem)
        self.views_ = expansion(to_features @ fit.coef, fit.intercept)
        return fit.held_out[None]

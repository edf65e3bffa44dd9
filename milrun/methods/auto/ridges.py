"""The parts of `auto` that are ridge regressions on one vector for each bag."""

from dataclasses import replace

import numpy as np

from milrun.core.bags import Array, mean_squared_distance
from milrun.core.problem import Problem
from milrun.core.storage import evenly_sampled, thinned
from milrun.methods.auto.blend import Blend, fit_ridge
from milrun.methods.auto.descriptors import DescriptorPart, TrainingDescriptors, View
from milrun.methods.base import Count
from milrun.numerics.axes import Axes
from milrun.numerics.distances import squared_distances
from milrun.numerics.kernels import set_kernel
from milrun.numerics.ridge import whitening
from milrun.scorers.base import Instances, Scorer, Transformed
from milrun.scorers.heads import Exponential, Linear, Rescaled, SquaredDistances
from milrun.scorers.kernels import SetKernelExpansion

_MAX_GROUP_SHARE = 0.2  # of the bags
_NARROW_GAMMA_SCALE = 4.0  # gamma, times the mean squared distance between instances
_MAX_CENTRES, _MAX_CENTRE_INSTANCES = 400, 4000


def _ridge_view(table: str, of: Scorer, rows: Array, problem: Problem, to_features: Array | None = None) -> View:
    """Ridge regression on the `rows` that `of` makes of a table, or on their product with `to_features`."""
    coef, intercept, held_out = fit_ridge(rows if to_features is None else rows @ to_features, problem)
    return View(table, Linear(of, coef if to_features is None else to_features @ coef, intercept), held_out)


class LandmarkRidge(DescriptorPart):
    """Ridge regression on a bag's distances to some sampled instances, the landmarks.

    One view is linear in the bag's kernel mean embedding, which compares whole distributions. The other is linear in
    the distance from each landmark to the bag's nearest instance, as in MILES.

    Parameters
    ----------
    n_landmarks : int
        How many instances are sampled.

    Attributes
    ----------
    landmarks_ : array
        The sampled instances, scaled.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = LandmarkRidge().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    n_landmarks: Count = 400

    def _views_from(self, descriptors: TrainingDescriptors, problem: Problem, rng: np.random.Generator) -> list[View]:
        self.landmarks_, tables = descriptors.describer.landmarks.instances, descriptors.tables
        to_embedding = whitening(descriptors.describer.kernel())
        by_mean = _ridge_view("similarity", Instances(), tables.similarity, problem, to_embedding)
        # A landmark's own bag and group are nearer than a new bag will be. Give them the next nearest distance.
        groups = np.arange(len(problem.bags))
        if problem.groups is not None:
            # That would leave little of a large group's row, so there each bag stands alone.
            is_small = np.bincount(problem.groups)[problem.groups] <= _MAX_GROUP_SHARE * len(groups)
            groups = np.where(is_small, -1 - problem.groups, groups)
        is_own_bag = groups[:, None] == groups[descriptors.owners]
        next_nearest = tables.nearest.min(axis=0, where=~is_own_bag, initial=tables.nearest.max())
        nearest = np.where(is_own_bag, next_nearest, tables.nearest)
        return [by_mean, _ridge_view("nearest", Instances(), nearest, problem)]


class MeanRidge(DescriptorPart):
    """Linear in the bag's mean instance: for a signal that is spread over the bag."""

    def _views_from(self, descriptors: TrainingDescriptors, problem: Problem, rng: np.random.Generator) -> list[View]:
        return [_ridge_view("mean", Instances(), descriptors.tables.mean, problem)]


class ExtremesRidge(DescriptorPart):
    """An exponential kernel on each feature's minimum, mean and maximum, standardised over the bags."""

    def _views_from(self, descriptors: TrainingDescriptors, problem: Problem, rng: np.random.Generator) -> list[View]:
        extremes = descriptors.tables.extremes
        spread = (extremes - extremes[0]).std(axis=0)
        standardised = Rescaled(Instances(), extremes.mean(axis=0), (spread > 0) / np.where(spread > 0, spread, 1))
        rows, chosen = standardised.apply(extremes), rng.permutation(len(extremes))[:_MAX_CENTRES]
        similar = Exponential(SquaredDistances(standardised, rows[chosen]), np.sqrt(mean_squared_distance(rows)))
        kernel = similar.apply(squared_distances(rows, rows[chosen]))
        return [_ridge_view("extremes", similar, kernel, problem, whitening(kernel[chosen]))]


class NarrowKernel(Blend):
    """A narrow, cosine-normalised set kernel: for bags of a class that share some nearly equal instances."""

    def _fit_views(self, problem: Problem, rng: np.random.Generator) -> tuple[Scorer, Array]:
        bags, points = problem.bags, thinned(problem.bags).instances
        axes = Axes.of(points, rng)
        gamma = _NARROW_GAMMA_SCALE / mean_squared_distance(axes.scaled(points))
        centres = evenly_sampled(bags[rng.permutation(len(bags))[:_MAX_CENTRES]], _MAX_CENTRE_INSTANCES, axes.scaled)
        kernel = set_kernel(centres, centres, gamma)
        norms = np.sqrt(kernel.diagonal())
        to_features = whitening(kernel / np.outer(norms, norms)) / norms[:, None]
        scaled = Rescaled(Instances(), axes.origin, axes.factors)
        features = SetKernelExpansion(centres, gamma, to_features, cosine=True)
        rows = np.concatenate([Transformed(scaled, features)(block) for block in bags.blocks()])
        coef, intercept, held_out = fit_ridge(rows, problem)
        return Transformed(scaled, replace(features, weights=to_features @ coef, bias=intercept)), held_out[None]

"""Ridge regression on a bag's distances to some sampled instances."""

from dataclasses import dataclass

import numpy as np

from milrun.core.problem import Problem
from milrun.methods.auto.described import Described, Description, View
from milrun.methods.auto.evidence import fit_ridge
from milrun.methods.base import Count
from milrun.numerics.ridge import whitening
from milrun.scorers.base import Instances
from milrun.scorers.heads import Linear

_LARGEST_SHARE = 0.2  # of the bags


@dataclass(kw_only=True, eq=False, repr=False)
class LandmarkRidge(Described):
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

    def _fit_views(self, description: Description, problem: Problem, rng: np.random.Generator) -> list[View]:
        self.landmarks_, tables = description.describer.landmarks.instances, description.tables
        to_embedding = whitening(description.describer.kernel())
        by_mean = fit_ridge(tables.similarity @ to_embedding, problem)
        # A landmark's own bag and group are nearer than a new bag will be. Give them the next nearest distance.
        groups = np.arange(len(problem.bags))
        if problem.groups is not None:
            # That would leave little of a large group's row, so there each bag stands alone.
            is_small = np.bincount(problem.groups)[problem.groups] <= _LARGEST_SHARE * len(groups)
            groups = np.where(is_small, -1 - problem.groups, groups)
        own = groups[:, None] == groups[description.owners]
        next_nearest = tables.nearest.min(axis=0, where=~own, initial=tables.nearest.max())
        by_nearest = fit_ridge(np.where(own, next_nearest, tables.nearest), problem)
        return [
            View("similarity", Linear(Instances(), to_embedding @ by_mean.coef, by_mean.intercept), by_mean.held_out),
            View("nearest", Linear(Instances(), by_nearest.coef, by_nearest.intercept), by_nearest.held_out),
        ]

"""Randomised trees on summary statistics of each bag."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.methods.auto.blend import Blend
from milrun.methods.auto.forests import lessons, side_by_side, trees_for_each
from milrun.methods.base import Count
from milrun.numerics.bag_forests import grow_on_summaries
from milrun.scorers.forests import Summaries


@dataclass(kw_only=True, eq=False, repr=False)
class SummaryForest(Blend):
    """Randomised trees on a bag's size and statistics.

    Those are the minimum, maximum, mean and spread of each feature and principal component.

    Parameters
    ----------
    n_trees : int
        Each is grown on an equal draw of bags from both classes. More than five columns share five times as many.

    Attributes
    ----------
    axes_ : Axes
        The principal components.
    forest_ : Forest
        The trees; or a list, with a forest for each column of scores.

    References
    ----------
    Geurts, Ernst & Wehenkel, "Extremely randomized trees", 2006.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = SummaryForest().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    n_trees: Count = 600

    def _learn(self, problem: Problem, rng: np.random.Generator) -> Array:
        trees = trees_for_each(self.n_trees, problem)
        self.axes_, forests, held_out = grow_on_summaries(problem.bags, lessons(problem), trees, rng)
        self.forest_ = forests[0] if len(forests) == 1 else forests
        self.views_ = side_by_side(Summaries(self.axes_), forests)
        return held_out[None]

"""Randomised trees on instances that take their bag's label."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.methods.auto.blend import Blend
from milrun.methods.auto.forests import lessons, side_by_side, trees_for_each
from milrun.methods.base import Count
from milrun.numerics.bag_forests import grow_on_instances
from milrun.scorers.base import Explained
from milrun.scorers.forests import InContext
from milrun.scorers.pooling import Pooled

_MOST_INSTANCES = 4000  # of each class, in one tree
_SOFT_MAXIMUM = 16  # the exponent of a power mean


@dataclass(kw_only=True, eq=False, repr=False)
class InstanceForest(Blend):
    """Randomised trees on instances that take their bag's label.

    An instance is its features, its principal components, and how far those lie from its bag's mean. A bag's two views
    are the mean of its instances' scores and their soft maximum, so the blend finds out whether the label lies in the
    whole bag or in one witness.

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
    >>> model = InstanceForest().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    n_trees: Count = 200

    def _learn(self, problem: Problem, rng: np.random.Generator) -> Array:
        bags, trees = problem.bags, trees_for_each(self.n_trees, problem)
        self.axes_, forests, held_out = grow_on_instances(bags, lessons(problem), trees, rng, _MOST_INSTANCES)
        self.forest_ = forests[0] if len(forests) == 1 else forests

        def pooled(from_median: bool) -> Pooled:
            scores = side_by_side(InContext(self.axes_, from_median), forests)
            return Pooled(scores, ("mean", "power-mean"), by_share=True, exponent=_SOFT_MAXIMUM)

        # A witness moves its bag's mean, which would make the other instances stand out too, but not the median.
        self.views_ = Explained(pooled(from_median=False), pooled(from_median=True))
        return np.stack(np.hsplit(pooled(from_median=False).pool(bags, held_out), 2))

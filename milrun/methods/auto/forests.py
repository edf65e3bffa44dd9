"""The two parts of `auto` that are extremely randomised trees: on summaries of bags, and on instances."""

import numpy as np

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.methods.auto.blend import Blend
from milrun.methods.base import Count
from milrun.numerics.bag_forests import ForestTarget, grow_on_instances, grow_on_summaries
from milrun.scorers.base import Pooled, Scorer
from milrun.scorers.forests import Summaries, pooled_trees, trees_on

_MAX_TREE_INSTANCES = 4000  # of each class, in one tree
_SOFT_MAXIMUM = 16  # the exponent of a power mean
_FULL_FORESTS, _MIN_TREES = 5, 20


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

    def _fit_views(self, problem: Problem, rng: np.random.Generator) -> tuple[Scorer, Array]:
        n_trees = _trees_per_column(self.n_trees, problem)
        self.axes_, forests, held_out = grow_on_summaries(problem.bags, forest_targets(problem), n_trees, rng)
        self.forest_ = forests[0] if len(forests) == 1 else forests
        return trees_on(Summaries(self.axes_), forests), held_out[None]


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

    def _fit_views(self, problem: Problem, rng: np.random.Generator) -> tuple[Scorer, Array]:
        targets, n_trees = forest_targets(problem), _trees_per_column(self.n_trees, problem)
        self.axes_, forests, held_out = grow_on_instances(problem.bags, targets, n_trees, rng, _MAX_TREE_INSTANCES)
        self.forest_ = forests[0] if len(forests) == 1 else forests
        views = pooled_trees(self.axes_, forests, _SOFT_MAXIMUM)
        assert isinstance(views.for_bags, Pooled)
        return views, np.stack(np.hsplit(views.for_bags.pool(problem.bags, held_out), 2))


def forest_targets(problem: Problem) -> list[ForestTarget]:
    """Each column's response, rescaled to run from 0 to 1."""
    objective = problem.objective(balance=False)
    low, span = objective.response.min(axis=0), np.ptp(objective.response, axis=0)
    values = (objective.response - low) / np.where(span > 0, span, 1)
    columns = zip(values.T, objective.weights.T, strict=True)
    return [ForestTarget(column, weights, problem.groups) for column, weights in columns]


def _trees_per_column(n_trees: int, problem: Problem) -> int:
    """Many columns share out the trees of a few, so that their time does not grow."""
    return min(n_trees, max(_MIN_TREES, _FULL_FORESTS * n_trees // problem.outcome.width))

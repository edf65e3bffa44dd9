"""For sparse features, such as words: a witness is an instance that has features which few others have."""

import numpy as np

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.core.problem import Problem
from milrun.core.storage import Joined, thinned
from milrun.methods.auto.blend import Blend
from milrun.numerics.twins import Twins
from milrun.scorers.base import Scorer, Stacked
from milrun.scorers.heads import Linear
from milrun.scorers.known import Rareness

_ROUNDING = 1e-6  # of a feature's range: a smaller difference from its usual value is none


class Rarity(Blend):
    """An instance scores 1/n for each sparse feature that it has, where n instances have that feature.

    A feature is sparse if most instances share one value, and an instance has it if its value is another. The counts
    use no labels, so they cover the target sample too. A bag's view is the log of its scores' root mean square.
    Dense features say nothing to it, so it is a part of `auto` but not in the registry.

    Attributes
    ----------
    sparse_ : array of int
        The sparse features.
    counts_ : array of int
        How many instances have each.

    Examples
    --------
    >>> words = np.eye(4)
    >>> rare, empty = [[words[0], np.zeros(4)], [words[1], np.zeros(4)]], [np.zeros((2, 4))] * 2
    >>> Rarity().fit(rare + empty, [1, 1, 0, 0]).predict([[words[3]], [np.zeros(4)]]).tolist()
    [1, 0]
    """

    def _solve(self, problem: Problem) -> None:
        super()._solve(problem)
        if not self.counts_.any():
            raise InputError("Rarity needs sparse features, where most instances share one value, and there are none")

    def _fit_views(self, problem: Problem, rng: np.random.Generator) -> tuple[Scorer, Array]:
        all_bags = Joined(problem.bags, problem.unlabeled) if problem.unlabeled else problem.bags
        values = thinned(all_bags).instances
        usual, span = np.quantile(values, 0.5, axis=0, method="lower"), np.ptp(values, axis=0)
        # A feature that no instance has yet has no range of its own, and borrows the others'.
        slack = _ROUNDING * np.where(span > 0, span, np.median(span[span > 0]) if span.any() else 1.0)
        self.sparse_ = np.flatnonzero((np.abs(values - usual) > slack).sum(axis=0) < len(values) / 2)
        usual, slack, self.counts_ = usual[self.sparse_], slack[self.sparse_], np.zeros(len(self.sparse_), int)
        counted = Twins.of(all_bags) if len(self.sparse_) else None
        if counted:
            for block in all_bags.blocks():
                self.counts_ += (np.abs(block.instances[:, self.sparse_] - usual) > slack).sum(axis=0)
        floor = 0.01 * max(1, int((self.counts_ > 0).sum())) / all_bags.n_instances  # a hundredth of the mean score
        rareness = Rareness(self.sparse_, usual, slack, self.counts_, counted, floor)
        view = Linear(Stacked((rareness,)), np.ones((1, problem.outcome.width)))  # the same for every column
        return view, np.concatenate([view(block) for block in problem.bags.blocks()])[None]

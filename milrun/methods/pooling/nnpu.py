"""Soft-max pooling, fitted by the non-negative risk for one labelled class."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.methods.base import Share
from milrun.methods.pooling.softmax_pool import SoftmaxPool
from milrun.numerics.mixture import estimate_share
from milrun.numerics.pooling import Risk, non_negative_risk


@dataclass(kw_only=True, eq=False, repr=False)
class NNPU(SoftmaxPool):
    """Soft-max pooling, fitted by the non-negative risk for one labelled class of either kind.

    The other class's loss is estimated from the unlabelled bags, and is kept from going below 0, where a flexible
    model would take it. With both classes labelled this is `SoftmaxPool`.

    Parameters
    ----------
    prior : float, optional
        The share of the labelled class among the unlabelled bags. None estimates it.

    Attributes
    ----------
    prior_ : float or None
        The prior that was used; None if both classes were labelled.

    References
    ----------
    Kiryo, Niu, du Plessis & Sugiyama, "Positive-unlabeled learning with non-negative risk estimator", 2017.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> NNPU(prior=0.5).fit(bags[y == 0], y[y == 0], unlabeled=new).score(new, truth) > 0.9
    True
    """

    prior: Share | None = None

    def _risk(self, problem: Problem, weights: Array) -> Risk:
        self.prior_ = None
        if not problem.one_class:
            return super()._risk(problem, weights)
        task = problem.tasks[0]
        self.prior_ = self.prior or task.remember("prior", lambda: estimate_share(task, self.random_state)).value
        known, cost = np.arange(len(weights)) < len(task.bags), 0.5 if self.class_weight else self.prior_
        return non_negative_risk(task.supervised.positive, weights, known, self.prior_, cost)

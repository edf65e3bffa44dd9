"""MILES and MILES+: a 1-norm SVM on the similarity of a bag to every training instance."""

from typing import ClassVar

import numpy as np

from milrun.core.bags import Bags
from milrun.core.problem import Problem
from milrun.methods.base import Grid, Positive, SVMClassifier
from milrun.methods.importance import instance_importance
from milrun.numerics.distances import all_instances
from milrun.numerics.kernels import similarity
from milrun.numerics.sharing import Centres
from milrun.numerics.sparse_svm import OneNormSVM
from milrun.scorers.embeddings import Nearest
from milrun.scorers.heads import Gaussian, Linear


class MILES(SVMClassifier):
    """Embeds a bag by its similarity to every training instance, and fits a 1-norm SVM, which selects a few.

    Attributes
    ----------
    concepts_ : Centres
        The selected instances; `concepts_.values` has them.
    coef_ : array
        The weight of each.
    intercept_ : float
        The bias.

    References
    ----------
    Chen, Bi & Wang, "MILES: multiple-instance learning via embedded instance selection", 2006.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MILES().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    gamma_scale: Positive = 0.1

    default_grid: ClassVar[Grid] = {"gamma_scale": [0.1, 0.01, 1.0, 10.0], "C": [1.0, 10.0, 100.0, 1e3, 1e4]}

    def _memory_needs(self, bags: Bags) -> dict[str, int]:
        return {f"MILES's embedding of {len(bags):,} bags": 16 * len(bags) * bags.n_instances}

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self._training(task)
        self.gamma_ = self._gamma(task)
        embedded = similarity(bags, all_instances(bags), self.gamma_)
        # A fold's grid points of one width differ only in their costs, so each starts where the last ended.
        program = task.remember(("1-norm SVM", self.gamma_), lambda: OneNormSVM(positive))
        importance = bags.mean(instance_importance(task, self.random_state)) if self._by_importance else 1.0
        coefficients, self.intercept_ = program.fit(embedded, self.C * weights * importance)
        rows = np.flatnonzero(coefficients) if coefficients.any() else np.arange(1)
        self.concepts_, self.coef_ = Centres(bags, rows), coefficients[rows]
        self.scorer_ = Linear(Gaussian(Nearest(self.concepts_), self.gamma_), self.coef_, self.intercept_)


class MILESPlus(MILES):
    """MILES in which each bag's cost is scaled by its instances' mean importance weight for `unlabeled`.

    References
    ----------
    Zhang & Zhou, "Multi-instance learning with distribution change", 2014.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MILESPlus().fit(bags, y, unlabeled=new)
    >>> model.score(new, truth) > 0.9
    True
    """

    _by_importance: ClassVar[bool] = True

"""The method aMILGDM."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.core.bags import Bags
from milrun.core.task import Task
from milrun.methods.base import Count, Grid, Method, Positive
from milrun.methods.unilateral.pool import instance_width, select_pool
from milrun.scorers.distances import Nearest
from milrun.scorers.heads import Gaussian, SquaredDistances, Vote


@dataclass(kw_only=True, eq=False, repr=False)
class AMILGDM(Method):
    """Maps bags by a discriminative pool chosen from all instances, then takes the nearest neighbours' vote.

    Parameters
    ----------
    gamma_scale : float
        The kernel's gamma, times the median squared distance between instances.
    pool_size : int, optional
        The number of instances in the pool. None is the number of bags.
    neighbours : int
        k, how many bags vote.

    Attributes
    ----------
    pool_ : Centres
        The pool; `pool_.values` has its instances.
    gamma_ : float
        The gamma that was used.
    mapped_ : array of shape (bags, pool)
        The training bags after the mapping.

    References
    ----------
    Wu, Pan, Zhu, Zhang & Wu, "Multi-instance learning with discriminative bag mapping", 2018.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = AMILGDM().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    gamma_scale: Positive = 1.0
    pool_size: Count | None = None
    neighbours: Count = 3

    default_grid: ClassVar[Grid] = {"gamma_scale": [1.0, 0.3, 3.0], "neighbours": [3, 1, 7, 15]}

    def _memory_needs(self, bags: Bags) -> dict[str, int]:
        return {f"the mapping of {len(bags):,} bags": 32 * len(bags) * max(self.pool_size or 0, len(bags))}

    def _fit(self, task: Task) -> None:
        bags, positive, weights = self._training(task)
        self.gamma_, size = self.gamma_scale / instance_width(task), self.pool_size or len(bags)
        self.pool_ = task.remember(
            ("pool", self.gamma_, size),
            lambda: select_pool(task, np.arange(bags.n_instances), positive, self.gamma_, size),
        )
        mapping = Gaussian(Nearest(self.pool_), self.gamma_)
        self.mapped_ = mapping(bags).astype(np.float64)
        self.scorer_ = Vote(SquaredDistances(mapping, self.mapped_), positive, weights, self.neighbours)

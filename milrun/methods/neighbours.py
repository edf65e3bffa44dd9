"""Citation-kNN and aMILGDM: a bag gets the vote of its nearest training bags."""

from functools import partial
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from milrun.core.bags import Bags
from milrun.core.problem import Problem
from milrun.methods.base import Count, Grid, Method, Positive
from milrun.methods.unilateral import instance_width, select_pool
from milrun.numerics.distances import minimal_hausdorff
from milrun.scorers.embeddings import Hausdorff, Nearest
from milrun.scorers.heads import Gaussian, SquaredDistances, Vote


class CitationKNN(Method):
    """A bag's nearest bags vote, and so does each bag that has it among its own nearest.

    Two bags are as near as their nearest instances.

    Parameters
    ----------
    references : int
        R, how many of the query's nearest bags vote.
    citers : int, optional
        C, how many nearest bags each training bag cites. None is R + 2.

    Attributes
    ----------
    training_ : Labeled
        The voters.
    reach_ : array of shape (bags,)
        The squared distance within which each training bag cites.

    References
    ----------
    Wang & Zucker, "Solving the multiple-instance problem: a lazy learning approach", 2000.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = CitationKNN().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    references: Count = 2
    citers: Annotated[int, Field(ge=0)] | None = None

    default_grid: ClassVar[Grid] = {"references": [2, 1, 3, 5, 8]}

    def _memory_needs(self, bags: Bags) -> dict[str, int]:
        return {f"the table of distances between {len(bags):,} bags": 12 * len(bags) ** 2}

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self.training_ = self._training(task)
        distances = minimal_hausdorff(bags, bags)
        np.fill_diagonal(distances, np.inf)
        rank = min(self.references + 2 if self.citers is None else self.citers, len(bags))
        self.reach_ = np.partition(distances, rank - 1, axis=1)[:, rank - 1] if rank else np.full(len(bags), -np.inf)
        self.scorer_ = Vote(Hausdorff(bags), positive, weights, self.references, self.reach_)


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

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self._training(task)
        self.gamma_, size = self.gamma_scale / instance_width(task), self.pool_size or len(bags)
        select = partial(select_pool, task, np.arange(bags.n_instances), positive, self.gamma_, size)
        self.pool_ = task.remember(("pool", self.gamma_, size), select)
        mapping = Gaussian(Nearest(self.pool_), self.gamma_)
        self.mapped_ = mapping(bags).astype(np.float64)
        self.scorer_ = Vote(SquaredDistances(mapping, self.mapped_), positive, weights, self.neighbours)

"""The method Citation-kNN."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from milrun.core.bags import Bags
from milrun.core.task import Task
from milrun.methods.base import Count, Grid, Method
from milrun.numerics.distances import minimal_hausdorff
from milrun.scorers.distances import Hausdorff
from milrun.scorers.heads import Vote


@dataclass(kw_only=True, eq=False, repr=False)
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

    def _fit(self, task: Task) -> None:
        self.training_ = self._training(task)
        bags, positive, weights = self.training_
        distances = minimal_hausdorff(bags, bags)
        np.fill_diagonal(distances, np.inf)
        rank = min(self.references + 2 if self.citers is None else self.citers, len(bags))
        self.reach_ = np.partition(distances, rank - 1, axis=1)[:, rank - 1] if rank else np.full(len(bags), -np.inf)
        self.scorer_ = Vote(Hausdorff(bags), positive, weights, self.references, self.reach_)

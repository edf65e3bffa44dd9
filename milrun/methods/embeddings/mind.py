"""The method MInD."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.core.bags import Bags
from milrun.core.task import Task
from milrun.methods.base import Grid, Positive
from milrun.methods.embeddings.vector_svm import VectorSVM
from milrun.scorers.base import Scorer
from milrun.scorers.distances import MeanNearest
from milrun.scorers.heads import Rescaled


@dataclass(kw_only=True, eq=False, repr=False)
class MInD(VectorSVM):
    """A linear SVM on a bag's dissimilarity to each training bag: its instances' mean least squared distance to it.

    Unlike the paper's, the dissimilarities are centred and scaled so that a bag's vector has a mean square length of 1.
    One grid of C then suits all data.

    References
    ----------
    Cheplygina, Tax & Loog, "Multiple instance learning with bag dissimilarities", 2015.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> MInD().fit(bags, y).score(new, truth) > 0.9
    True
    """

    C: Positive = 100.0

    default_grid: ClassVar[Grid] = {"C": [100.0, 10.0, 1e3, 1e4, 1e5]}

    def _memory_needs(self, bags: Bags) -> dict[str, int]:
        return {f"the table of dissimilarities between {len(bags):,} bags": 32 * len(bags) ** 2}

    def _embedding(self, task: Task) -> Scorer:
        return task.remember("dissimilarities", lambda: _standardised(task.supervised.bags))


def _standardised(bags: Bags) -> Scorer:
    dissimilarities = MeanNearest(bags)
    table = dissimilarities(bags)
    return Rescaled(dissimilarities, table.mean(axis=0), 1 / (float(np.sqrt(table.var(axis=0).sum())) or 1.0))

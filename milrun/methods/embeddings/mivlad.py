"""The method miVLAD."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn.cluster import KMeans

from milrun.core.bags import Bags
from milrun.core.task import Task
from milrun.methods.base import Count, Grid
from milrun.methods.embeddings.vector_svm import VectorSVM, codebook_sample
from milrun.numerics.distances import distinct_numbers
from milrun.scorers.base import Scorer
from milrun.scorers.codebooks import Residuals, RootNormalised


@dataclass(kw_only=True, eq=False, repr=False)
class MiVLAD(VectorSVM):
    """Sums a bag's residuals to their nearest k-means centres, and fits a linear SVM on the normalised sums.

    Unlike the paper's, the SVM's bias has no penalty. The centres come from at most 20,000 instances, and the tuning
    folds share them, since they depend on no label.

    Parameters
    ----------
    n_centres : int
        The number of centres, if there are that many distinct instances.

    References
    ----------
    Wei, Wu & Zhou, "Scalable algorithms for multi-instance learning", 2017.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> MiVLAD().fit(bags, y).score(new, truth) > 0.9
    True
    """

    n_centres: Count = 1

    default_grid: ClassVar[Grid] = {"n_centres": [1, 2, 4], "C": [1.0, 0.1, 10.0, 100.0]}
    streams: ClassVar[bool] = True

    def _embedding(self, task: Task) -> Scorer:
        key = ("vlad", self.n_centres, self.random_state)
        return task.whole.remember(key, lambda: self._codebook(task.whole.supervised.bags))

    def _codebook(self, bags: Bags) -> Scorer:
        points = codebook_sample(bags)
        count = min(self.n_centres, distinct_numbers(points).max() + 1)
        centres = KMeans(count, n_init=1, random_state=self.random_state).fit(points).cluster_centers_
        return RootNormalised(Residuals(centres))

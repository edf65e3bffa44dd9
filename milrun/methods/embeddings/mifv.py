"""The method miFV."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from sklearn.mixture import GaussianMixture

from milrun.core.bags import Array
from milrun.core.task import Task
from milrun.methods.base import Count, Grid
from milrun.methods.embeddings.vector_svm import VectorSVM, codebook_sample
from milrun.numerics.distances import distinct_numbers
from milrun.scorers.base import Scorer
from milrun.scorers.codebooks import FisherVector, RootNormalised

_LEAST_VARIANCE = 1e-3  # added to a component's along each axis, as a share of all instances' along it


def principal_axes(points: Array) -> tuple[Array, Array, Array]:
    """The mean, the axes along which the points vary as columns, and the variance along each, the greatest first."""
    origin = points.mean(axis=0)
    variances, axes = np.linalg.eigh((points - origin).T @ (points - origin) / len(points))
    if variances[-1] <= 0:  # the points coincide
        return origin, axes[:, :1], np.ones(1)
    kept = np.flatnonzero(variances > 1e-9 * variances[-1])[::-1]
    return origin, axes[:, kept], variances[kept]


@dataclass(kw_only=True, eq=False, repr=False)
class MiFV(VectorSVM):
    """A linear SVM on each bag's normalised Fisher vector, under a diagonal Gaussian mixture on principal components.

    Unlike the paper's, the SVM's bias has no penalty, and the components are scaled to unit variance before the mixture
    is fitted. It comes from at most 20,000 instances, and the tuning folds share it, since it depends on no label.

    Parameters
    ----------
    n_components : int
        The number of Gaussians, if there are that many distinct instances.
    energy : float
        The share of the variance that the principal components keep.

    References
    ----------
    Wei, Wu & Zhou, "Scalable algorithms for multi-instance learning", 2017.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> MiFV().fit(bags, y).score(new, truth) > 0.9
    True
    """

    n_components: Count = 1
    energy: Annotated[float, Field(gt=0, le=1)] = 0.9

    default_grid: ClassVar[Grid] = {"energy": [0.9, 0.8], "n_components": [1, 2, 4], "C": [1.0, 0.1, 10.0]}
    streams: ClassVar[bool] = True

    def _embedding(self, task: Task) -> Scorer:
        key = ("fisher", self.n_components, self.energy, self.random_state)
        return task.whole.remember(key, lambda: self._codebook(task.whole))

    def _codebook(self, task: Task) -> Scorer:
        points = codebook_sample(task.supervised.bags)
        origin, axes, variances = task.remember("principal axes", lambda: principal_axes(points))
        kept = 1 + np.searchsorted(np.cumsum(variances), self.energy * variances.sum())
        whitening = axes[:, :kept] / np.sqrt(variances[:kept])
        count = min(self.n_components, distinct_numbers(points).max() + 1)
        mixture = GaussianMixture(
            count, covariance_type="diag", tol=0.01, reg_covar=_LEAST_VARIANCE, random_state=self.random_state
        ).fit((points - origin) @ whitening)
        spreads = np.sqrt(mixture.covariances_)
        return RootNormalised(FisherVector(origin, whitening, mixture.weights_, mixture.means_, spreads))

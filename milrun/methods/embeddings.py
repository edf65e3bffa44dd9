"""miVLAD, miFV and MInD: each embeds a bag as one vector, without its label, and fits a linear SVM on the vectors."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from milrun.core.bags import Array, Bags
from milrun.core.problem import Problem
from milrun.core.storage import evenly_sampled
from milrun.methods.base import Count, Grid, Method, Positive
from milrun.numerics.distances import duplicate_codes
from milrun.numerics.svm import WarmSVM, linear_svm
from milrun.scorers.base import Scorer
from milrun.scorers.embeddings import FisherVector, MeanNearest, Residuals
from milrun.scorers.heads import Linear, Rescaled, RootNormalised

_MAX_INSTANCES = 20_000  # that a codebook is learnt from
_MAX_FOR_KERNEL = 2_000  # bags; with more, the SVM is solved for its weights
_MIN_VARIANCE = 1e-3  # added to a component's along each axis, as a share of all instances' along it


class VectorSVM(Method):
    """A linear SVM on the vectors that a subclass gives the bags.

    Parameters
    ----------
    C : float
        The cost of a margin error, as in libsvm.
    """

    C: Positive = 1.0

    def _embedding(self, task: Problem) -> Scorer:
        """Gives each bag its vector. Grid points that differ only in C must get the same object."""
        raise NotImplementedError

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self._training(task)
        embedding = self._embedding(task)
        vectors = embedding(bags)
        if len(bags) > _MAX_FOR_KERNEL:
            self.scorer_ = Linear(embedding, *linear_svm(vectors, positive, self.C * weights))
            return
        svm = WarmSVM(vectors @ vectors.T, solved=task.remember(("solved", embedding), dict))
        svm.fit(positive, self.C * weights)
        self.scorer_ = Linear(embedding, svm.coefficients @ vectors, svm.bias)


class CodebookSVM(VectorSVM):
    """A linear SVM on each bag's normalised code under a codebook. That depends on no label, so the folds share it."""

    streams: ClassVar[bool] = True

    def _codebook(self, task: Problem, points: Array, n_distinct: int) -> Scorer:
        """Learn the codebook from a sample of the task's instances."""
        raise NotImplementedError

    def _embedding(self, task: Problem) -> Scorer:
        def learn() -> Scorer:
            points = evenly_sampled(task.root.supervised.bags, _MAX_INSTANCES).instances
            return RootNormalised(self._codebook(task.root, points, duplicate_codes(points).max() + 1))

        key = type(self).__qualname__, repr(self.get_params() | {"C": None, "class_weight": None})
        return task.root.remember(key, learn)


class MiVLAD(CodebookSVM):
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

    def _codebook(self, task: Problem, points: Array, n_distinct: int) -> Scorer:
        clusters = KMeans(min(self.n_centres, n_distinct), n_init=1, random_state=self.random_state)
        return Residuals(clusters.fit(points).cluster_centers_)


def _principal_components(points: Array) -> tuple[Array, Array, Array]:
    """The mean, the axes along which the points vary as columns, and the variance along each, the greatest first."""
    origin = points.mean(axis=0)
    variances, axes = np.linalg.eigh((points - origin).T @ (points - origin) / len(points))
    if variances[-1] <= 0:  # the points coincide
        return origin, axes[:, :1], np.ones(1)
    kept = np.flatnonzero(variances > 1e-9 * variances[-1])[::-1]
    return origin, axes[:, kept], variances[kept]


class MiFV(CodebookSVM):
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

    def _codebook(self, task: Problem, points: Array, n_distinct: int) -> Scorer:
        origin, axes, variances = task.remember("principal axes", lambda: _principal_components(points))
        kept = 1 + np.searchsorted(np.cumsum(variances), self.energy * variances.sum())
        whitening = axes[:, :kept] / np.sqrt(variances[:kept])
        count = min(self.n_components, n_distinct)
        mixture = GaussianMixture(
            count, covariance_type="diag", tol=0.01, reg_covar=_MIN_VARIANCE, random_state=self.random_state
        ).fit((points - origin) @ whitening)
        return FisherVector(origin, whitening, mixture.weights_, mixture.means_, np.sqrt(mixture.covariances_))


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

    def _embedding(self, task: Problem) -> Scorer:
        return task.remember("dissimilarities", lambda: _standardised(task.supervised.bags))


def _standardised(bags: Bags) -> Scorer:
    dissimilarities = MeanNearest(bags)
    table = dissimilarities(bags)
    return Rescaled(dissimilarities, table.mean(axis=0), 1 / (float(np.sqrt(table.var(axis=0).sum())) or 1.0))

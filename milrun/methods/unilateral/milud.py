"""The method MILUD."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from milrun.core.bags import Array
from milrun.core.task import Task
from milrun.methods.base import Count, Grid, Positive
from milrun.methods.unilateral.nu_classifier import NUClassifier
from milrun.methods.unilateral.pool import instance_width, select_pool
from milrun.numerics.distances import median_squared_distance
from milrun.scorers.base import Scorer, Stacked
from milrun.scorers.distances import Nearest, StatisticDistances, statistic
from milrun.scorers.heads import Gaussian

_CANDIDATES_A_CENTRE = 4


@dataclass(kw_only=True, eq=False, repr=False)
class MILUD(NUClassifier):
    """Learns from a few bags of one class and many unlabelled ones, by the paper's Algorithm 1.

    Parameters
    ----------
    gamma_scale : float
        Each kernel's gamma, times the median squared distance between its inputs.
    pool_size : int
        m, the number of instances in the discriminative pool.
    mapping : "composite", "statistic" or "pool"
        Eq. 11, or its part Eq. 3 or Eq. 4 alone.

    Attributes
    ----------
    pool_ : Centres
        The pool; `pool_.values` has its instances.
    fake_labels_ : array of bool
        The first classifier's labels for the labelled and then the unlabelled bags.
    empirical_risk_ : float
        Eq. 17 on the training bags.
    sample_sizes_ : tuple of int
        The number of bags of the labelled class, and in the mixture.

    References
    ----------
    Tang, Luo, Luan & Hou, "Multiple instance learning for unilateral data", 2021.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MILUD(prior=0.5).fit(bags[y == 0], y[y == 0], unlabeled=new)
    >>> model.score(new, truth) > 0.9
    True
    """

    gamma_scale: Positive = 1.0
    pool_size: Count = 100
    mapping: Literal["composite", "statistic", "pool"] = "composite"

    default_grid: ClassVar[Grid] = {"gamma_scale": [1.0, 0.3, 3.0], "lam": [1.0, 0.1, 0.01, 0.001]}

    def _fit(self, task: Task) -> None:
        bags, whole = self._prepare(task), task.whole
        width = whole.remember("statistic width", lambda: median_squared_distance(statistic(whole.supervised.bags)))
        self.statistic_gamma_, self.pool_gamma_ = self.gamma_scale / width, self.gamma_scale / instance_width(task)
        parts, labels = [], task.supervised.positive
        if self.mapping != "pool":
            parts.append(self._by_statistic()(bags))
        if self.mapping != "statistic":
            self.fake_labels_ = self._fake_labels(task, parts[0]) if self.mapping == "composite" else labels
            candidates = self._sample(bags.n_instances, _CANDIDATES_A_CENTRE * self.n_centres)
            self.pool_ = select_pool(task, candidates, self.fake_labels_, self.pool_gamma_, self.pool_size)
            parts.append(self._by_pool()(bags))
        problem = self._minimise_risk(task, np.hstack(parts, dtype=np.float64))
        self.empirical_risk_ = problem.risk(self.coef_, self.intercept_)
        self.sample_sizes_ = int((task.positive == (self.sign_ < 0)).sum()), len(problem.shares)
        self._keep_scorer()

    def _fake_labels(self, task: Task, statistics: Array) -> Array:
        """Step 3: label the unlabelled bags by a first classifier. If it gives one class, keep the given labels."""
        given = task.supervised.positive
        if not task.one_class:
            return given
        self._minimise_risk(task, statistics)
        fake = self.sign_ * (statistics @ self.coef_ + self.intercept_) > 0
        fake[: len(task.bags)] = task.positive
        return np.asarray(fake) if fake.any() and not fake.all() else given

    def _by_statistic(self) -> Scorer:
        """Eqs. 1 to 3, with a Gaussian kernel."""
        return Gaussian(StatisticDistances(self.centres_), self.statistic_gamma_)

    def _by_pool(self) -> Scorer:
        """Eq. 4."""
        return Gaussian(Nearest(self.pool_), self.pool_gamma_)

    def _mapping(self) -> Scorer:
        """Eq. 11, or the part of it that `mapping` names."""
        if self.mapping == "composite":
            return Stacked((self._by_statistic(), self._by_pool()))
        return self._by_pool() if self.mapping == "pool" else self._by_statistic()

    def generalization_bound(self, delta: float = 0.05) -> float:
        """Theorem 1 (Eq. 18): how far the risk can exceed `empirical_risk_`, with probability 1 - `delta`.

        C_w is the fitted ‖w‖. Every mapped feature lies in [0, 1], so C_φ is the square root of their number.
        """
        labeled, unlabeled = self.sample_sizes_
        spread = np.sqrt(self.coef_ @ self.coef_ * len(self.coef_) * np.log(2 / delta) / 2)
        return float(spread * (2 * self.prior_ / np.sqrt(labeled) + 1 / np.sqrt(unlabeled)))

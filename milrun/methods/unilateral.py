"""MILUD and PU-SKC, which learn from one labelled class and many unlabelled bags by the double-hinge risk.

Equation numbers are those of the MILUD paper.
"""

from typing import ClassVar, Literal

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.budget import blocks
from milrun.core.problem import Problem
from milrun.methods.approximation import Approximable
from milrun.methods.base import Count, Grid, Positive, Share
from milrun.numerics.compiling import compiled
from milrun.numerics.distances import median_squared_distance
from milrun.numerics.kernels import similarity
from milrun.numerics.mixture import estimate_share
from milrun.numerics.nu import SOLVERS, NUProblem, by_lbfgs
from milrun.numerics.sharing import Centres
from milrun.scorers.base import Scorer, Stacked
from milrun.scorers.embeddings import MinimaxKernel, Nearest, StatisticDistances, statistic
from milrun.scorers.heads import Gaussian, Linear

_CANDIDATES_PER_CENTRE = 4


class NUClassifier(Approximable):
    """A linear model on mapped bags, fitted by the double-hinge risk of negative-unlabelled learning.

    Positive-unlabelled data is the same problem with the sign turned. With both classes labelled, all the labelled
    bags serve as the mixture, which makes the risk the ordinary supervised one.

    Parameters
    ----------
    prior : float, optional
        The share of the labelled class among the unlabelled bags. None estimates it.
    lam : float
        λ, the weight of ‖w‖²/2.
    solver : "smo", "osqp" or "cvxpy"
        "smo" solves the dual; the others solve MILUD's Eq. 16. The approximate form has its own.

    Attributes
    ----------
    prior_ : float
        The prior that was used.
    centres_ : Bags
        The bags on which the basis functions are centred.
    coef_ : array
        The weight of each basis function. With `intercept_`, it scores the labelled class below 0.
    intercept_ : float
        The bias.
    sign_ : int
        -1 if only positives were labelled, else 1.
    """

    prior: Share | None = None
    lam: Positive = 0.01
    solver: Literal["smo", "osqp", "cvxpy"] = "smo"

    def _prepare(self, task: Problem) -> Bags:
        """Choose the form, the prior, the sign and the kernel centres; return the training bags."""
        self._choose_form(task)
        bags, positive, weights = self._training(task)
        self.sign_ = -1 if task.positive.all() else 1
        root = task.root
        if not task.one_class or root.unlabeled is None:
            self.prior_ = float(weights[~positive].sum() / weights.sum())
        else:
            prior = self.prior or root.remember("prior", lambda: estimate_share(root, self.random_state)).value
            self.prior_ = float(prior)
        self.centres_ = bags[self._sample(len(bags), self.n_centres)] if self.approximated_ else bags
        return bags

    def _minimise_risk(self, task: Problem, features: Array) -> NUProblem:
        """Set `coef_` and `intercept_` from the mapped training bags. They score the labelled class below 0."""
        _, positive, weights = self._training(task)
        known = positive == (self.sign_ < 0)
        mixture = slice(len(task.bags) if task.one_class else 0, None)
        known_mean = (weights * known / weights[known].sum()) @ features
        shares = weights[mixture] / weights[mixture].sum()
        problem = NUProblem(known_mean, features[mixture], shares, self.prior_, float(self.lam))
        self.coef_, self.intercept_ = (by_lbfgs if self.approximated_ else SOLVERS[self.solver])(problem)
        return problem

    def _set_scorer(self, mapping: Scorer) -> None:
        self.scorer_ = Linear(mapping, self.sign_ * self.coef_, self.sign_ * self.intercept_)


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

    def _fit(self, task: Problem) -> None:
        bags, root = self._prepare(task), task.root
        mappings: list[Scorer] = []
        features = []
        if self.mapping != "pool":  # Eqs. 1 to 3
            width = root.remember("statistic width", lambda: median_squared_distance(statistic(root.supervised.bags)))
            mappings.append(Gaussian(StatisticDistances(self.centres_), self.gamma_scale / width))
            features.append(mappings[-1](bags))
        if self.mapping != "statistic":  # Eq. 4
            self.fake_labels_ = self._fake_labels(task, features[0]) if features else task.supervised.positive
            candidates = self._sample(bags.n_instances, _CANDIDATES_PER_CENTRE * self.n_centres)
            gamma = self.gamma_scale / instance_width(task)
            self.pool_ = select_pool(task, candidates, self.fake_labels_, gamma, self.pool_size)
            mappings.append(Gaussian(Nearest(self.pool_), gamma))
            features.append(mappings[-1](bags))
        problem = self._minimise_risk(task, np.hstack(features, dtype=np.float64))
        self.empirical_risk_ = problem.risk(self.coef_, self.intercept_)
        self.sample_sizes_ = int((task.positive == (self.sign_ < 0)).sum()), len(problem.shares)
        self._set_scorer(Stacked(tuple(mappings)) if self.mapping == "composite" else mappings[0])  # Eq. 11

    def _fake_labels(self, task: Problem, statistics: Array) -> Array:
        """Step 3: label the unlabelled bags by a first classifier. If it gives one class, keep the given labels."""
        given = task.supervised.positive
        if not task.one_class:
            return given
        self._minimise_risk(task, statistics)
        fake = self.sign_ * (statistics @ self.coef_ + self.intercept_) > 0
        fake[: len(task.bags)] = task.positive
        return np.asarray(fake) if fake.any() and not fake.all() else given

    def generalization_bound(self, delta: float = 0.05) -> float:
        """Theorem 1 (Eq. 18): how far the risk can exceed `empirical_risk_`, with probability 1 - `delta`.

        C_w is the fitted ‖w‖. Every mapped feature lies in [0, 1], so C_φ is the square root of their number.
        """
        labeled, unlabeled = self.sample_sizes_
        spread = np.sqrt(self.coef_ @ self.coef_ * len(self.coef_) * np.log(2 / delta) / 2)
        return float(spread * (2 * self.prior_ / np.sqrt(labeled) + 1 / np.sqrt(unlabeled)))


class PUSKC(NUClassifier):
    """MILUD's risk on a polynomial set kernel, centred on the training bags.

    Parameters
    ----------
    degree : int
        ρ, the degree of the polynomial.

    References
    ----------
    Bao, Sakai, Sato & Sugiyama, "Convex formulation of multiple instance learning from positive and unlabeled
    bags", 2018.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = PUSKC(prior=0.5).fit(bags[y == 0], y[y == 0], unlabeled=new)
    >>> model.score(new, truth) > 0.9
    True
    """

    lam: Positive = 1.0
    degree: Count = 1

    default_grid: ClassVar[Grid] = {"degree": [1, 2, 3], "lam": [1.0, 1e-3, 1e-6, 1e3, 1e6]}

    def _fit(self, task: Problem) -> None:
        bags = self._prepare(task)
        mapping = MinimaxKernel(self.centres_, self.degree)
        self._minimise_risk(task, mapping(bags))
        self._set_scorer(mapping)


def instance_width(task: Problem) -> float:
    """The median squared distance between training instances."""
    root = task.root
    return root.remember("instance width", lambda: median_squared_distance(root.supervised.bags.instances))


@compiled(fastmath=True)
def _class_sums(mapped: Array, classes: Array) -> Array:
    """Each class's column sums of the values, and of their squares."""
    sums = np.zeros((2, 2, mapped.shape[1]), mapped.dtype)
    for i in range(len(mapped)):
        row, plain, squared = mapped[i], sums[0, classes[i]], sums[1, classes[i]]
        for j in range(len(row)):
            plain[j] += row[j]
            squared[j] += row[j] * row[j]
    return sums


def laplacian_scores(mapped: Array, labels: Array) -> Array:
    """φᵀLφ (Eq. 9) for each column φ of `mapped`, from the two classes' means and variances."""
    counts = np.bincount(labels, minlength=2)[:, None]
    means, squares = _class_sums(mapped, labels.astype(np.int64)) / counts
    variances = squares - means**2
    between = (variances.sum(axis=0) + (means[0] - means[1]) ** 2) / 2
    return np.asarray(between - (counts**2 * variances).sum(axis=0) / (counts**2).sum())


def select_pool(task: Problem, candidates: Array, labels: Array, gamma: float, size: int) -> Centres:
    """Eq. 10: the `size` best of the `candidates`, which are rows of the training bags."""
    bags: Bags = task.supervised.bags
    parts = (Centres(bags, candidates[part]) for part in blocks(len(candidates), 4 * len(bags)))
    scores = np.concatenate([laplacian_scores(similarity(bags, part, gamma), labels) for part in parts])
    return Centres(bags, candidates[np.argsort(-scores, kind="stable")[:size]])

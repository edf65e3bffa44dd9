"""mi-SVM, MI-SVM and MissSVM: an SVM scores the instances, and a bag gets the greatest of their scores."""

from typing import ClassVar, Literal

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.problem import Labeled, Problem
from milrun.methods.base import Count, Grid, NonNegative, SVMClassifier
from milrun.methods.importance import instance_importance
from milrun.numerics.distances import nearest
from milrun.numerics.kernels import distinct_gram
from milrun.numerics.sharing import Centres
from milrun.numerics.svm import WarmSVM
from milrun.scorers.base import Pooled
from milrun.scorers.kernels import KernelExpansion

GAMMA_SCALES = [1.0, 0.2, 5.0]  # in the grid of every SVM on instances


def top_instances(bags: Bags, positive: Array, scores: Array) -> Array:
    """Whether each instance has the greatest score in a positive bag. Those of a target sample may follow the bags'."""
    is_top = np.zeros(len(scores), dtype=bool)
    is_top[bags.argmax(scores[: bags.n_instances])[positive]] = True
    return is_top


def farthest_instances(task: Problem) -> Array:
    """Whether each instance is the one of a positive bag that is farthest from every negative instance."""
    bags, positive = task.supervised.bags, task.supervised.positive
    rows, distances = np.flatnonzero(positive[bags.owner]), np.zeros(bags.n_instances)
    distances[rows] = task.remember("to negatives", lambda: nearest(bags[~positive], Centres(bags, rows)).min(axis=0))
    return top_instances(bags, positive, distances)


def best_threshold(scores: Array, training: Labeled) -> float:
    """The cut between training bags' scores with the least weighted error; the middle one if several tie."""
    order = np.argsort(scores, kind="stable")
    ranked, signed = scores[order], np.where(training.positive, training.weights, -training.weights)[order]
    errors = np.where(np.diff(ranked) > 0, np.cumsum(signed)[:-1], np.inf)
    best = np.flatnonzero(errors <= errors.min() + 1e-9)
    cut = best[len(best) // 2]
    return float(ranked[cut] + ranked[cut + 1]) / 2


class InstanceSVM(SVMClassifier):
    """An instance's score is Σ `dual_coef_` · k(x, `support_`) + `intercept_`, and a bag's is the greatest of them.

    Attributes
    ----------
    support_ : Centres
        The support vectors; `support_.values` has them.
    dual_coef_ : array
        The weight of each.
    intercept_ : float
        The bias.
    """

    def _memory_needs(self, bags: Bags) -> dict[str, int]:
        return {f"the kernel matrix of {bags.n_instances:,} instances": 4 * bags.n_instances**2}

    def _warm_svm(self, task: Problem, bags: Bags) -> WarmSVM:
        """An SVM on the instances of `bags`, which can start from this task's solutions at other values of C."""
        self.gamma_ = self._gamma(task)
        gram, rows = distinct_gram(bags, self.gamma_, task.context.memory)
        return WarmSVM(gram, rows, task.remember(("solved", len(rows), self.gamma_), dict))

    def _set_support(self, bags: Bags, coefficients: Array, intercept: float) -> None:
        rows = np.flatnonzero(coefficients)
        self.support_, self.dual_coef_, self.intercept_ = Centres(bags, rows), coefficients[rows], intercept
        self.scorer_ = Pooled(KernelExpansion(self.support_, self.gamma_, self.dual_coef_, intercept), ("max",))


class MiSVM(InstanceSVM):
    """Alternates between fitting an SVM on instances and relabelling those of the positive bags.

    Parameters
    ----------
    start : "bag" or "witness"
        "bag" gives every instance its bag's label, as published. "witness" calls only one instance of each
        positive bag positive, which suits data where such instances are rare.
    max_iter : int
        The most rounds of relabelling.

    Attributes
    ----------
    n_iter_ : int
        How many rounds were run.

    References
    ----------
    Andrews, Tsochantaridis & Hofmann, "Support vector machines for multiple-instance learning", 2003.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MiSVM().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    start: Literal["bag", "witness"] = "bag"
    max_iter: Count = 20

    default_grid: ClassVar[Grid] = {"gamma_scale": GAMMA_SCALES, "start": ["bag", "witness"], "C": [1.0, 10.0, 100.0]}

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self._training(task)
        svm, in_positive_bag = self._warm_svm(task, bags), positive[bags.owner]
        importance = instance_importance(task, self.random_state) if self._by_importance else 1.0
        costs = self.C * weights[bags.owner] * importance
        labels = in_positive_bag if self.start == "bag" else farthest_instances(task)
        for step in range(1, self.max_iter + 1):
            self.n_iter_ = step
            scores = svm.fit(labels, costs)
            previous, labels = labels, (in_positive_bag & (scores > 0)) | top_instances(bags, positive, scores)
            if np.array_equal(labels, previous):
                break
        self._set_support(bags, svm.coefficients, svm.bias)


class MiSVMPlus(MiSVM):
    """mi-SVM in which each instance's cost is scaled by its importance weight for `unlabeled`.

    References
    ----------
    Zhang & Zhou, "Multi-instance learning with distribution change", 2014.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MiSVMPlus().fit(bags, y, unlabeled=new)
    >>> model.score(new, truth) > 0.9
    True
    """

    _by_importance: ClassVar[bool] = True


class BagSVM(InstanceSVM):
    """MI-SVM: an SVM on the negative instances and one witness of each positive bag, chosen anew in each round.

    A negative bag shares its cost among its instances, where the paper gives it one slack. In the first round so does
    a positive bag, where the paper takes its mean for the witness; one kernel matrix then serves every round.

    Parameters
    ----------
    max_iter : int
        The most rounds of choosing witnesses.

    Attributes
    ----------
    n_iter_ : int
        How many rounds were run.

    References
    ----------
    Andrews, Tsochantaridis & Hofmann, "Support vector machines for multiple-instance learning", 2003.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> BagSVM().fit(bags, y).score(new, truth) > 0.9
    True
    """

    max_iter: Count = 20

    default_grid: ClassVar[Grid] = {"gamma_scale": GAMMA_SCALES, "C": [10.0, 1.0, 100.0]}

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self._training(task)
        svm, costs = self._warm_svm(task, bags), self.C * weights[bags.owner]
        negative, shared_costs = ~positive[bags.owner], costs / bags.sizes[bags.owner]
        witness = top_instances(bags, positive, svm.fit(~negative, shared_costs))
        for step in range(1, self.max_iter + 1):
            self.n_iter_ = step
            scores = svm.fit(witness, costs * witness + shared_costs * negative)
            previous, witness = witness, top_instances(bags, positive, scores)
            if np.array_equal(witness, previous):
                break
        self._set_support(bags, svm.coefficients, svm.bias)


class MissSVM(InstanceSVM):
    """A semi-supervised SVM in which the instances of positive bags and of the target sample are unlabelled.

    It minimises ½‖w‖² + C₁ Σ_negative (1 + f)₊ + C₂ Σ_positive bags (1 - max f)₊ + C₃ Σ_unlabelled (1 - |f|)₊ by the
    concave-convex procedure. C₂ is `C`, and a negative bag shares the same cost among its instances. That leaves the
    maximum of f off centre, so the threshold is set on the training bags.

    Parameters
    ----------
    unlabeled_weight : float
        The total cost of the unlabelled instances, as a share of the positive bags'.
    max_iter : int
        The most steps of the procedure.

    Attributes
    ----------
    n_iter_ : int
        How many steps were run.

    References
    ----------
    Zhou & Xu, "On the relation between multi-instance learning and semi-supervised learning", 2007.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MissSVM().fit(bags, y, unlabeled=new)
    >>> model.score(new, truth) > 0.9
    True
    """

    unlabeled_weight: NonNegative = 0.1
    max_iter: Count = 20

    default_grid: ClassVar[Grid] = {"gamma_scale": GAMMA_SCALES, "C": [10.0, 100.0, 1000.0]}

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self._training(task)
        with_target = bags if task.target_sample is None else bags.join(task.target_sample)
        svm = self._warm_svm(task, with_target)
        negative_costs = np.zeros(with_target.n_instances)
        negative_costs[: bags.n_instances] = (self.C * weights * ~positive / bags.sizes)[bags.owner]
        unlabeled, witness_costs = negative_costs == 0, self.C * weights[positive]
        unlabeled_costs = unlabeled * self.unlabeled_weight * witness_costs.sum() / unlabeled.sum()
        labels = witnesses = np.pad(farthest_instances(task), (0, with_target.n_instances - bags.n_instances))
        for step in range(1, self.max_iter + 1):
            self.n_iter_ = step
            # The unlabelled instances join once there is a first score to take their signs from.
            costs = negative_costs + (unlabeled_costs if step > 1 else 0)
            costs[witnesses] += witness_costs
            scores = svm.fit(labels, costs)
            last_labels, last_witnesses = labels, witnesses
            witnesses = top_instances(bags, positive, scores)
            labels = (unlabeled & (scores > 0)) | witnesses
            if step > 1 and np.array_equal(labels, last_labels) and np.array_equal(witnesses, last_witnesses):
                break
        threshold = best_threshold(bags.max(scores[: bags.n_instances]), self._training(task))
        self._set_support(with_target, svm.coefficients, svm.bias - threshold)

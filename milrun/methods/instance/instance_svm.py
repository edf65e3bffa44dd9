"""What the methods that score instances share: a kernel expansion, whose maximum is the bag's score."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.task import Labeled, Task
from milrun.methods.base import SVMClassifier
from milrun.numerics.distances import nearest
from milrun.numerics.kernels import distinct_gram
from milrun.numerics.sharing import Centres
from milrun.numerics.svm import WarmSVM
from milrun.scorers.kernels import KernelExpansion
from milrun.scorers.pooling import Pooled


def farthest_instances(task: Task) -> Array:
    """The row, in each positive bag, of the instance that is farthest from every negative one."""

    def compute() -> Array:
        bags, positive, _ = task.supervised
        rows = np.flatnonzero(positive[bags.owner])
        distances = np.zeros(bags.n_instances)
        distances[rows] = nearest(bags[~positive], Centres(bags, rows)).min(axis=0)
        return np.asarray(bags.argmax(distances)[positive])

    return task.remember("farthest", compute)


def best_threshold(scores: Array, training: Labeled) -> float:
    """The cut between training bags' scores with the least weighted error; the middle one if several tie."""
    order = np.argsort(scores, kind="stable")
    ranked, signed = scores[order], np.where(training.positive, training.weights, -training.weights)[order]
    errors = np.where(np.diff(ranked) > 0, np.cumsum(signed)[:-1], np.inf)
    best = np.flatnonzero(errors <= errors.min() + 1e-9)
    cut = best[len(best) // 2]
    return float(ranked[cut] + ranked[cut + 1]) / 2


@dataclass(kw_only=True, eq=False, repr=False)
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

    def _machine(self, task: Task, bags: Bags) -> WarmSVM:
        """An SVM on the instances of `bags`, which can start from this task's solutions at other values of C."""
        gram, rows = distinct_gram(bags, self.gamma_, task.context.memory)
        return WarmSVM(gram, rows, task.remember(("solved", len(rows), self.gamma_), dict))

    def _keep_support(self, bags: Bags, coefficients: Array, intercept: float) -> None:
        rows = np.flatnonzero(coefficients)
        self.support_, self.dual_coef_, self.intercept_ = Centres(bags, rows), coefficients[rows], intercept
        self.scorer_ = Pooled(KernelExpansion(self.support_, self.gamma_, self.dual_coef_, intercept), ("max",))

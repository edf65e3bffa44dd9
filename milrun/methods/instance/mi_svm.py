"""The method mi-SVM."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from milrun.core.bags import Array
from milrun.core.task import Task
from milrun.methods.base import Count, Grid
from milrun.methods.importance import instance_ratio
from milrun.methods.instance.instance_svm import InstanceSVM, farthest_instances


@dataclass(kw_only=True, eq=False, repr=False)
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

    default_grid: ClassVar[Grid] = {
        "gamma_scale": [1.0, 0.2, 5.0],
        "start": ["bag", "witness"],
        "C": [1.0, 10.0, 100.0],
    }

    def _instance_weights(self, task: Task) -> Array | float:
        return 1.0

    def _fit(self, task: Task) -> None:
        bags, positive, weights = self._training(task)
        self.gamma_ = self._gamma(task)
        machine = self._machine(task, bags)
        costs = self.C * weights[bags.owner] * self._instance_weights(task)
        undecided = positive[bags.owner]
        labels = undecided if self.start == "bag" else np.isin(np.arange(bags.n_instances), farthest_instances(task))
        for step in range(1, self.max_iter + 1):
            self.n_iter_ = step
            scores = machine.fit(labels, costs)
            previous, labels = labels, undecided & (scores > 0)
            labels[bags.argmax(scores)[positive]] = True
            if np.array_equal(labels, previous):
                break
        self._keep_support(bags, machine.coefficients, machine.bias)


@dataclass(kw_only=True, eq=False, repr=False)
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

    def _instance_weights(self, task: Task) -> Array:
        ratio = instance_ratio(task, self.random_state)
        return task.remember(("instance weights", self.random_state), lambda: ratio(task.supervised.bags))

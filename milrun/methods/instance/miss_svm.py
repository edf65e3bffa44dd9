"""The method MissSVM."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.core.task import Task
from milrun.methods.base import Count, Grid, NonNegative
from milrun.methods.instance.instance_svm import InstanceSVM, best_threshold, farthest_instances


@dataclass(kw_only=True, eq=False, repr=False)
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

    default_grid: ClassVar[Grid] = {"gamma_scale": [1.0, 0.2, 5.0], "C": [10.0, 100.0, 1000.0]}

    def _fit(self, task: Task) -> None:
        bags, positive, weights = self._training(task)
        self.gamma_ = self._gamma(task)
        everything = bags if task.target is None else bags.join(task.target)
        machine = self._machine(task, everything)
        negative_costs = np.zeros(everything.n_instances)
        negative_costs[: bags.n_instances] = (self.C * weights * ~positive / bags.sizes)[bags.owner]
        unlabeled, witness_costs = negative_costs == 0, self.C * weights[positive]
        unlabeled_costs = unlabeled * self.unlabeled_weight * witness_costs.sum() / unlabeled.sum()
        witnesses, labels = farthest_instances(task), np.zeros(everything.n_instances, dtype=bool)
        labels[witnesses] = True
        for step in range(1, self.max_iter + 1):
            self.n_iter_ = step
            # The unlabelled instances join once there is a first score to take their signs from.
            costs = negative_costs + (unlabeled_costs if step > 1 else 0)
            costs[witnesses] += witness_costs
            scores = machine.fit(labels, costs)
            last_labels, last_witnesses = labels, witnesses
            labels, witnesses = unlabeled & (scores > 0), bags.argmax(scores[: bags.n_instances])[positive]
            labels[witnesses] = True
            if step > 1 and np.array_equal(labels, last_labels) and np.array_equal(witnesses, last_witnesses):
                break
        threshold = best_threshold(bags.max(scores[: bags.n_instances]), self._training(task))
        self._keep_support(everything, machine.coefficients, machine.bias - threshold)

"""The method MI-SVM, whose margin is that of bags. `mi_svm` has mi-SVM, whose margin is that of instances."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.core.task import Task
from milrun.methods.base import Count, Grid
from milrun.methods.instance.instance_svm import InstanceSVM


@dataclass(kw_only=True, eq=False, repr=False)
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

    default_grid: ClassVar[Grid] = {"gamma_scale": [1.0, 0.2, 5.0], "C": [10.0, 1.0, 100.0]}

    def _fit(self, task: Task) -> None:
        bags, positive, weights = self._training(task)
        self.gamma_ = self._gamma(task)
        machine, costs = self._machine(task, bags), self.C * weights[bags.owner]
        negative, shares = ~positive[bags.owner], costs / bags.sizes[bags.owner]
        scores = machine.fit(~negative, shares)
        chosen = bags.argmax(scores)[positive]
        for step in range(1, self.max_iter + 1):
            self.n_iter_ = step
            witness = np.zeros(bags.n_instances, dtype=bool)
            witness[chosen] = True
            scores = machine.fit(witness, costs * witness + shares * negative)
            previous, chosen = chosen, bags.argmax(scores)[positive]
            if np.array_equal(chosen, previous):
                break
        self._keep_support(bags, machine.coefficients, machine.bias)

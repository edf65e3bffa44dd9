"""The method miGraph."""

from dataclasses import dataclass
from typing import ClassVar

from milrun.core.task import Task
from milrun.methods.base import Grid
from milrun.methods.set_kernels.mi_kernel import MIKernel
from milrun.methods.set_kernels.set_svm import SetSVM
from milrun.scorers.kernels import Weighting, clique_weights

__all__ = ["MiGraph", "clique_weights"]  # pickles of earlier releases look for the weights here


@dataclass(kw_only=True, eq=False, repr=False)
class MiGraph(SetSVM):
    """An SVM on a set kernel in which a clique of similar instances counts as one.

    References
    ----------
    Zhou, Sun & Li, "Multi-instance learning by treating instances as non-i.i.d. samples", 2009.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MiGraph().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    default_grid: ClassVar[Grid] = MIKernel.default_grid

    def _weigh(self, task: Task) -> Weighting:
        return "cliques"

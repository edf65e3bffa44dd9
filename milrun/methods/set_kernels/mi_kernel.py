"""The method MI-Kernel."""

from dataclasses import dataclass
from typing import ClassVar

from milrun.core.task import Task
from milrun.methods.base import Grid
from milrun.methods.set_kernels.set_svm import SetSVM
from milrun.scorers.kernels import Weighting


@dataclass(kw_only=True, eq=False, repr=False)
class MIKernel(SetSVM):
    """An SVM on the normalised sum of the kernel over all pairs of two bags' instances.

    References
    ----------
    Gärtner, Flach, Kowalczyk & Smola, "Multi-instance kernels", 2002.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MIKernel().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    default_grid: ClassVar[Grid] = {
        "gamma_scale": [1.0, 0.2, 5.0, 0.04],
        "normalization": ["mean", "cosine"],
        "C": [1.0, 10.0, 100.0, 1e3, 1e4, 1e5],
    }

    def _weigh(self, task: Task) -> Weighting:
        return "uniform"

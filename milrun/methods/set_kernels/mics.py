"""The method MICS."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from milrun.core.bags import Array, BagsLike
from milrun.core.task import Task
from milrun.methods.base import Grid, NonNegative
from milrun.methods.importance import bag_ratio, each_bag_alike, instance_ratio
from milrun.methods.set_kernels.set_svm import SetSVM
from milrun.numerics.sharing import per_bag
from milrun.numerics.ulsif import BagRatio, InstanceRatio, effective_sample_size
from milrun.scorers.kernels import GraphWeights, SetKernelExpansion, weigher


@dataclass(kw_only=True, eq=False, repr=False)
class MICS(SetSVM):
    """An SVM on Eq. 7's kernel, which weights bags and instances by how typical they are of `unlabeled`.

    Parameters
    ----------
    epsilon : float
        The ε-graph's radius, in root-mean-square distances between training instances. 0 joins nothing.
    bag_weighting : "kernel", "cost" or None
        "kernel" puts W in the kernel, as the paper does; "cost" makes it the SVM's cost; None drops it.
    instance_weighting : bool
        Whether Eq. 6's numerator is estimated, or is 1.
    normalization : "mean", "cosine" or None
        As in `MIKernel`, before W is applied; None is Eq. 7 as printed.

    Attributes
    ----------
    bag_weights_ : array of shape (bags,)
        W (Eq. 1) for each training bag.
    effective_sample_size_ : float
        How many training bags those weights leave, in effect.

    References
    ----------
    Zhang & Zhou, "Multi-instance learning with distribution change", 2014.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = MICS().fit(bags, y, unlabeled=new)
    >>> model.score(new, truth) > 0.9
    True
    """

    epsilon: NonNegative = 1.0
    bag_weighting: Literal["kernel", "cost"] | None = "kernel"
    instance_weighting: bool = True
    normalization: Literal["mean", "cosine"] | None = "mean"  # type: ignore[assignment]

    default_grid: ClassVar[Grid] = {
        "gamma_scale": [1.0, 0.2, 5.0, 0.04],
        "epsilon": [1.0, 0.5, 2.0, 0.0],
        "C": [1.0, 10.0, 100.0, 1e3, 1e4, 1e5],
    }

    def _weigh(self, task: Task) -> GraphWeights:
        self.bag_ratio_ = bag_ratio(task, self.gamma_, self.random_state) if self.bag_weighting else each_bag_alike
        self.bag_weights_ = per_bag(self.bag_ratio_, self.bag_ratio_, task.supervised.bags)
        ratio = instance_ratio(task, self.random_state) if self.instance_weighting else None
        radius = self.epsilon * float(np.sqrt(task.spread))
        return GraphWeights(ratio if isinstance(ratio, InstanceRatio) else None, radius, self.normalization is not None)

    def _bag_ratio(self) -> BagRatio | None:
        return self.bag_ratio_ if self.bag_weighting == "kernel" and isinstance(self.bag_ratio_, BagRatio) else None

    def _costs(self, task: Task) -> Array:
        return np.asarray(super()._costs(task) * (self.bag_weights_ if self.bag_weighting == "cost" else 1))

    @property
    def effective_sample_size_(self) -> float:
        """How many training bags the weights leave, in effect."""
        return effective_sample_size(self.bag_weights_)

    def instance_weights(self, bags: BagsLike) -> list[Array]:
        """w (Eq. 6) for each instance of each of the `bags`, in their order."""
        checked = self._new_bags(bags)
        assert isinstance(self.scorer_, SetKernelExpansion)
        weigh = weigher(self.scorer_.weighting)
        return checked.split(np.concatenate([weigh(block) for block in checked.blocks()]))

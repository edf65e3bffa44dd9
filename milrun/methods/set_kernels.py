"""MI-Kernel, miGraph and MICS: SVMs on a kernel between whole bags."""

from typing import ClassVar, Literal

import numpy as np

from milrun.core.bags import Array, Bags, BagsLike
from milrun.core.problem import Problem
from milrun.methods.approximation import Approximable
from milrun.methods.base import Grid, NonNegative, SVMClassifier
from milrun.methods.importance import density_ratio
from milrun.numerics.kernels import nystroem_whitening, set_kernel, set_norms, weighted_similarity
from milrun.numerics.sharing import Centres
from milrun.numerics.svm import WarmSVM, linear_svm
from milrun.numerics.ulsif import BagRatio, InstanceRatio, effective_sample_size
from milrun.scorers.kernels import GraphWeights, SetKernelExpansion, Weighting, importance, weight_function

_GAMMA_SCALES, _COSTS = [1.0, 0.2, 5.0, 0.04], [1.0, 10.0, 100.0, 1e3, 1e4, 1e5]


class SetSVM(Approximable, SVMClassifier):
    """An SVM on s(A)·s(B) · Σ_a Σ_b weight(a)·weight(b)·k(a, b). A subclass gives the weights and the scale s.

    Parameters
    ----------
    normalization : "mean" or "cosine"
        "mean" makes each bag's instance weights sum to 1; "cosine" gives each bag unit length.

    Attributes
    ----------
    support_ : Bags
        The support bags, in the exact form.
    coef_ : array
        The weight of each support bag, or of each feature of the approximate form.
    intercept_ : float
        The bias.
    """

    normalization: Literal["mean", "cosine"] = "mean"

    default_grid: ClassVar[Grid] = {"gamma_scale": _GAMMA_SCALES, "normalization": ["mean", "cosine"], "C": _COSTS}

    def _weigh(self, task: Problem) -> tuple[Weighting, BagRatio | None, Array | float]:
        """What gives each instance its weight; what gives each bag its scale s, if that is not 1; and its cost."""
        return "uniform", None, 1.0

    def _fit(self, task: Problem) -> None:
        self._choose_form(task)
        weighting, ratio, cost_factors = self._weigh(task)
        bags, positive, bag_weights = self._training(task)
        self.gamma_, costs = self._gamma(task), self.C * bag_weights * cost_factors
        weigh, scale, cosine = weight_function(weighting), importance(ratio, bags), self.normalization == "cosine"
        centres: Bags | Centres
        if self.approximated_:
            centres = Centres(bags, self._sample(bags.n_instances, self.n_centres))
            whitening = nystroem_whitening(centres, self.gamma_)
            features = weighted_similarity(bags, centres, self.gamma_, weigh) @ whitening
            if cosine:
                scale = scale / set_norms(bags, self.gamma_, weigh)
            self.coef_, self.intercept_ = linear_svm(features * scale[:, None], positive, costs)
            weights = whitening @ self.coef_
        else:
            kernel = set_kernel(bags, bags, self.gamma_, weigh)
            if cosine:
                scale = scale / np.sqrt(kernel.diagonal())
            kernel *= np.outer(scale, scale)
            # Grid points with one kernel, which its sums identify, start from each other's solutions.
            svm = WarmSVM(kernel, solved=task.remember(("solved", kernel.sum(axis=0).tobytes()), dict))
            svm.fit(positive, costs)
            support = np.flatnonzero(svm.coefficients)
            centres, weights = bags[support], (svm.coefficients * scale)[support]
            self.support_, self.coef_, self.intercept_ = centres, weights, svm.bias
        self.scorer_ = SetKernelExpansion(centres, self.gamma_, weights, self.intercept_, weighting, cosine, ratio)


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

    def _weigh(self, task: Problem) -> tuple[Weighting, BagRatio | None, Array | float]:
        return "cliques", None, 1.0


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

    default_grid: ClassVar[Grid] = {"gamma_scale": _GAMMA_SCALES, "epsilon": [1.0, 0.5, 2.0, 0.0], "C": _COSTS}

    def _weigh(self, task: Problem) -> tuple[Weighting, BagRatio | None, Array | float]:
        gamma = self._gamma(task)
        ratio = density_ratio(task, self.random_state, BagRatio.fit, gamma=gamma) if self.bag_weighting else None
        self.bag_weights_ = importance(ratio, task.supervised.bags)
        of_instances = density_ratio(task, self.random_state, InstanceRatio.fit) if self.instance_weighting else None
        radius = self.epsilon * float(np.sqrt(task.spread))
        weighting = GraphWeights(of_instances, radius, self.normalization is not None)
        return (weighting, None, self.bag_weights_) if self.bag_weighting == "cost" else (weighting, ratio, 1.0)

    @property
    def effective_sample_size_(self) -> float:
        """How many training bags the weights leave, in effect."""
        return effective_sample_size(self.bag_weights_)

    def instance_weights(self, bags: BagsLike) -> list[Array]:
        """w (Eq. 6) for each instance of each of the `bags`, in their order."""
        checked = self._new_bags(bags)
        assert isinstance(self.scorer_, SetKernelExpansion)
        weigh = weight_function(self.scorer_.weighting)
        return checked.split(np.concatenate([weigh(block) for block in checked.blocks()]))

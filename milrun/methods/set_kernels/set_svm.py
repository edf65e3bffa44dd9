"""What MI-Kernel, miGraph and MICS share: an SVM on a weighted set kernel."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.task import Task
from milrun.methods.approximation import Approximable
from milrun.methods.base import SVMClassifier
from milrun.numerics.kernels import Nystroem, set_kernel, set_norms
from milrun.numerics.sharing import Centres
from milrun.numerics.svm import WarmSVM, linear_svm
from milrun.numerics.ulsif import BagRatio
from milrun.scorers.kernels import SetKernelExpansion, Weighting, importance, weigher


@dataclass(kw_only=True, eq=False, repr=False)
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

    def _weigh(self, task: Task) -> Weighting:
        raise NotImplementedError

    def _costs(self, task: Task) -> Array:
        return self.C * self._training(task).weights

    def _bag_ratio(self) -> BagRatio | None:
        """What gives the scale s, if it is not 1."""
        return None

    def _fit(self, task: Task) -> None:
        self._choose_form(task)
        bags, positive, _ = task.supervised
        self.gamma_ = self._gamma(task)
        weighting, cosine = self._weigh(task), self.normalization == "cosine"
        weigh, scale = weigher(weighting), importance(self._bag_ratio(), bags)
        centres: Bags | Centres
        if self.approximated_:
            centres = Centres(bags, self._sample(bags.n_instances, self.n_centres))
            features = Nystroem(centres, self.gamma_, weigh)
            if cosine:
                scale = scale / set_norms(bags, self.gamma_, weigh)
            self.coef_, self.intercept_ = linear_svm(features(bags) * scale[:, None], positive, self._costs(task))
            weights = features.whitening @ self.coef_
        else:
            kernel = set_kernel(bags, bags, self.gamma_, weigh)
            if cosine:
                scale = scale / np.sqrt(kernel.diagonal())
            kernel *= np.outer(scale, scale)
            # Grid points with one kernel, which its sums identify, start from each other's solutions.
            machine = WarmSVM(kernel, solved=task.remember(("solved", kernel.sum(axis=0).tobytes()), dict))
            machine.fit(positive, self._costs(task))
            coefficients = machine.coefficients
            support = np.flatnonzero(coefficients)
            centres, weights = bags[support], (coefficients * scale)[support]
            self.support_, self.coef_, self.intercept_ = centres, weights, machine.bias
        self.scorer_ = SetKernelExpansion(
            centres, self.gamma_, weights, self.intercept_, weighting, cosine, self._bag_ratio()
        )

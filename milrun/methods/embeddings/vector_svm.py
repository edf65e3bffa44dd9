"""What miVLAD, miFV and MInD share: a linear SVM on a vector for each bag."""

from dataclasses import dataclass

from milrun.core.bags import Array, Bags
from milrun.core.storage import evenly_sampled
from milrun.core.task import Task
from milrun.methods.base import Method, Positive
from milrun.numerics.svm import WarmSVM, linear_svm
from milrun.scorers.base import Scorer
from milrun.scorers.heads import Linear

_MOST_INSTANCES = 20_000  # that a codebook is learnt from
_MOST_FOR_KERNEL = 2_000  # bags; with more, the SVM is solved for its weights


def codebook_sample(bags: Bags) -> Array:
    """The instances or, if they are many, a sample from each bag. The bags are read in blocks."""
    return evenly_sampled(bags, _MOST_INSTANCES, lambda rows: rows).instances


@dataclass(kw_only=True, eq=False, repr=False)
class VectorSVM(Method):
    """A linear SVM on the vectors that a subclass gives the bags.

    Parameters
    ----------
    C : float
        The cost of a margin error, as in libsvm.
    """

    C: Positive = 1.0

    def _embedding(self, task: Task) -> Scorer:
        """Gives each bag its vector. Grid points that differ only in C must get the same object."""
        raise NotImplementedError

    def _fit(self, task: Task) -> None:
        bags, positive, weights = self._training(task)
        embedding = self._embedding(task)
        vectors = embedding(bags)
        if len(bags) > _MOST_FOR_KERNEL:
            self.scorer_ = Linear(embedding, *linear_svm(vectors, positive, self.C * weights))
            return
        machine = WarmSVM(vectors @ vectors.T, solved=task.remember(("solved", embedding), dict))
        machine.fit(positive, self.C * weights)
        self.scorer_ = Linear(embedding, machine.coefficients @ vectors, machine.bias)

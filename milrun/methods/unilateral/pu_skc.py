"""The method PU-SKC."""

from dataclasses import dataclass
from typing import ClassVar

from milrun.core.task import Task
from milrun.methods.base import Count, Grid, Positive
from milrun.methods.unilateral.nu_classifier import NUClassifier
from milrun.scorers.base import Scorer
from milrun.scorers.distances import MinimaxKernel


@dataclass(kw_only=True, eq=False, repr=False)
class PUSKC(NUClassifier):
    """MILUD's risk on a polynomial set kernel, centred on the training bags.

    Parameters
    ----------
    degree : int
        ρ, the degree of the polynomial.

    References
    ----------
    Bao, Sakai, Sato & Sugiyama, "Convex formulation of multiple instance learning from positive and unlabeled
    bags", 2018.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = PUSKC(prior=0.5).fit(bags[y == 0], y[y == 0], unlabeled=new)
    >>> model.score(new, truth) > 0.9
    True
    """

    lam: Positive = 1.0
    degree: Count = 1

    default_grid: ClassVar[Grid] = {"degree": [1, 2, 3], "lam": [1.0, 1e-3, 1e-6, 1e3, 1e6]}

    def _fit(self, task: Task) -> None:
        self._minimise_risk(task, self._map(self._prepare(task)))
        self._keep_scorer()

    def _mapping(self) -> Scorer:
        return MinimaxKernel(self.centres_, self.degree)

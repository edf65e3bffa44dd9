"""What MILUD and PU-SKC share: a linear model on mapped bags, fitted by the double-hinge risk."""

from dataclasses import dataclass
from typing import Literal

from milrun.core.bags import Array, Bags
from milrun.core.task import Task
from milrun.methods.approximation import Approximable
from milrun.methods.base import Positive, Share
from milrun.numerics.mixture import estimate_share
from milrun.numerics.nu import SOLVERS, NUProblem, by_lbfgs
from milrun.scorers.base import Scorer
from milrun.scorers.heads import Linear


@dataclass(kw_only=True, eq=False, repr=False)
class NUClassifier(Approximable):
    """A linear model on mapped bags, fitted by the double-hinge risk of negative-unlabelled learning.

    Positive-unlabelled data is the same problem with the sign turned. With both classes labelled, all the labelled
    bags serve as the mixture, which makes the risk the ordinary supervised one.

    Parameters
    ----------
    prior : float, optional
        The share of the labelled class among the unlabelled bags. None estimates it.
    lam : float
        λ, the weight of ‖w‖²/2.
    solver : "smo", "osqp" or "cvxpy"
        "smo" solves the dual; the others solve MILUD's Eq. 16. The approximate form has its own.

    Attributes
    ----------
    prior_ : float
        The prior that was used.
    centres_ : Bags
        The bags on which the basis functions are centred.
    coef_ : array
        The weight of each basis function. With `intercept_`, it scores the labelled class below 0.
    intercept_ : float
        The bias.
    sign_ : int
        -1 if only positives were labelled, else 1.
    """

    prior: Share | None = None
    lam: Positive = 0.01
    solver: Literal["smo", "osqp", "cvxpy"] = "smo"

    def _mapping(self) -> Scorer:
        """The basis functions."""
        raise NotImplementedError

    def _map(self, bags: Bags) -> Array:
        return self._mapping()(bags)

    def _prepare(self, task: Task) -> Bags:
        """Settle the form, the prior, the sign and the kernel centres; return the training bags."""
        self._choose_form(task)
        bags, positive, weights = self._training(task)
        self.sign_ = -1 if task.positive.all() else 1
        whole = task.whole
        if not task.one_class or whole.unlabeled is None:
            self.prior_ = float(weights[~positive].sum() / weights.sum())
        elif self.prior is None:
            self.prior_ = whole.remember("prior", lambda: estimate_share(whole, self.random_state)).value
        else:
            self.prior_ = float(self.prior)
        self.centres_ = bags[self._sample(len(bags), self.n_centres)] if self.approximated_ else bags
        return bags

    def _minimise_risk(self, task: Task, features: Array) -> NUProblem:
        """Set `coef_` and `intercept_` from the mapped training bags. They score the labelled class below 0."""
        _, positive, weights = self._training(task)
        known = positive == (self.sign_ < 0)
        mixture = slice(len(task.bags) if task.one_class else 0, None)
        known_mean = (weights * known / weights[known].sum()) @ features
        shares = weights[mixture] / weights[mixture].sum()
        problem = NUProblem(known_mean, features[mixture], shares, self.prior_, float(self.lam))
        self.coef_, self.intercept_ = (by_lbfgs if self.approximated_ else SOLVERS[self.solver])(problem)
        return problem

    def _keep_scorer(self) -> None:
        self.scorer_ = Linear(self._mapping(), self.sign_ * self.coef_, self.sign_ * self.intercept_)

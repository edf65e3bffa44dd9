"""What the pooling methods share: an instance score that is linear in the features, or in landmark features."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from milrun.core.bags import Array, Bags
from milrun.core.problem import Problem
from milrun.methods.base import Positive
from milrun.methods.by_columns import ByColumns
from milrun.numerics.landmarks import SAMPLE, Landmarks, sample_instances
from milrun.numerics.pooling import Risk, fit_pooled, out_of_fold, pooled_scores
from milrun.scorers.base import Instances, Scorer
from milrun.scorers.heads import Linear
from milrun.scorers.kernels import on_landmarks
from milrun.scorers.pooling import Pooled

_PATH = (0.1, 0.01, 1e-3, 1e-4)  # the penalties that a fit passes on its way down to its own


@dataclass(kw_only=True, eq=False, repr=False)
class PooledClassifier(ByColumns):
    """A linear instance score, pooled over the bag and fitted by the outcome's penalised loss.

    Parameters
    ----------
    n_landmarks : int
        0 makes the score linear in the features. Otherwise it is linear in an instance's Gaussian similarities to
        this many sampled instances.
    gamma_scale : float
        The similarity is exp(-gamma_scale · ‖x - z‖² / the median squared distance between instances).
    lam : float
        λ, the weight of ‖w‖²/2 beside the mean loss.

    Attributes
    ----------
    landmarks_ : Landmarks or None
        The map to landmark features, if there is one.
    coef_ : array
        The weight of each feature, or of each landmark feature; with a column for each score, if there are several.
    intercept_ : float
        The bias.
    """

    n_landmarks: Annotated[int, Field(ge=0)] = 0
    gamma_scale: Positive = 1.0
    lam: Positive = 0.01

    statistic: ClassVar[str]  # how `Pooled` makes a bag's score of its instances'
    by_column: ClassVar[tuple[str, ...]] = ("coef_", "intercept_")
    tolerance: ClassVar[float] = 5e-5
    tuned_by_correlation: ClassVar[bool] = True

    def _choose_landmarks(self, problem: Problem) -> None:
        """Set `landmarks_`. They depend on no label, so folds and grid points share them."""
        bags, self.landmarks_ = problem.supervised.bags, None
        if count := min(self.n_landmarks, bags.n_instances):
            size = max(count, SAMPLE)
            problem.context.require(32 * count * min(size, bags.n_instances), f"n_landmarks={self.n_landmarks}")
            rng = np.random.default_rng(self.random_state)
            self.landmarks_ = problem.remember(
                ("landmarks", count, self.gamma_scale, self.random_state),
                lambda: Landmarks(sample_instances(bags, size, rng)[0], count, self.gamma_scale),
            )

    def _features(self, problem: Problem) -> Bags:
        """The rows that are pooled, for the bags of `problem.supervised`."""
        raise NotImplementedError

    def _unturned(self, problem: Problem, weights: Array) -> tuple[Array, Array]:
        """Weights of `_features` as those of the instances or landmark features, and the origin that goes with them."""
        raise NotImplementedError

    def _risk(self, problem: Problem, weights: Array) -> Risk:
        return problem.outcome.objective(problem.supervised.y, weights, bool(self.class_weight))

    def _fit_masks(self, problem: Problem, features: Bags, masks: list[Array]) -> Array:
        """`fit_pooled` on the bags that each mask keeps, by way of each penalty of the path that is above `lam`.

        The points of a grid share those steps, and a fit is the same whichever came before it.
        """
        risks = [self._risk(problem, problem.supervised.weights * kept) for kept in masks]
        key = type(self).__qualname__, repr(self.get_params() | {"lam": None}), np.array(masks).tobytes()
        fits = None
        for lam in [*(step for step in _PATH if step > self.lam), self.lam]:
            penalties = np.full(problem.outcome.width, lam)
            step = partial(fit_pooled, features, risks, penalties, start=fits, tolerance=self.tolerance)
            fits = problem.remember((key, lam), step)
        assert fits is not None
        if self.statistic == "max":
            return fit_pooled(features, risks, penalties, start=fits, hard=True, max_steps=50)
        return fits

    def _score_folds(self, problem: Problem, folds: list[Array]) -> Array:
        self._choose_landmarks(problem)
        features = self._features(problem)
        masks = [~np.isin(np.arange(len(features)), fold) for fold in folds]
        scores = pooled_scores(features, self._fit_masks(problem, features, masks), self.statistic == "max")
        return problem.outcome.shaped(out_of_fold(scores, masks))

    def _solve(self, problem: Problem) -> None:
        self._choose_landmarks(problem)
        features = self._features(problem)
        [fit] = self._fit_masks(problem, features, [np.ones(len(features), dtype=bool)])
        coef, origin = self._unturned(problem, fit[:, :-1].T)
        self.coef_ = problem.outcome.shaped(coef)
        self.intercept_ = problem.outcome.shaped(fit.T[-1:] - origin @ coef)[0]
        each: Scorer = Linear(Instances(), self.coef_, self.intercept_)
        if marks := self.landmarks_:
            each = on_landmarks(marks.points, marks.gamma, marks.mean, marks.axes @ self.coef_, self.intercept_)
        self.scorer_ = Pooled(each, (self.statistic,))

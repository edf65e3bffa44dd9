"""Mean, max and soft-max pooling, and nnPU: a linear score for each instance, pooled into a score for its bag."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from milrun.core.bags import Array, Bags, singletons
from milrun.core.budget import blocks
from milrun.core.problem import Problem
from milrun.core.storage import evenly_sampled
from milrun.methods.base import Grid, Method, Positive, Share
from milrun.numerics.landmarks import SAMPLE, Landmarks, sample_instances
from milrun.numerics.mixture import estimate_share
from milrun.numerics.pooling import Risk, fit_pooled, non_negative_risk, out_of_fold, pooled_scores, sample_by_attention
from milrun.numerics.sharing import per_bag, per_instance
from milrun.numerics.units import origin_and_unit
from milrun.scorers.base import Instances, Pooled, Scorer
from milrun.scorers.heads import Linear
from milrun.scorers.kernels import on_landmarks

_PENALTY_PATH = (0.1, 0.01, 1e-3, 1e-4)  # the penalties that a fit passes on its way down to its own
_ROUGH = 1e-3  # the penalty of the fit that says which instances matter
_SHARE_OF_BUDGET = 4  # the instances' rows take one part in so many, since a grid has two kinds of them
_ROUNDING_NOISE = 1e-9  # a spread this small beside a feature's values means that it is constant
_MAX_ROTATED_FEATURES = 1500  # features; the axes of more take longer to find than they save


class _Features(NamedTuple):
    """The rows that are pooled, for the bags of `problem.supervised`: (x - `origin`) @ `rotation` / `unit`.

    x is an instance's features or its landmark features, or their mean over its bag. There may be no rotation.
    """

    rows: Bags
    origin: Array
    rotation: Array | None = None
    unit: float = 1.0


class PooledClassifier(Method):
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
    streams: ClassVar[bool] = True
    takes_any_outcome: ClassVar[bool] = True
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

    def _features(self, problem: Problem) -> _Features:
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
        for lam in [*(step for step in _PENALTY_PATH if step > self.lam), self.lam]:
            penalties = np.full(problem.outcome.width, lam)
            step = partial(fit_pooled, features, risks, penalties, start=fits, tolerance=self.tolerance)
            fits = problem.remember((key, lam), step)
        assert fits is not None
        if self.statistic == "max":
            return fit_pooled(features, risks, penalties, start=fits, hard=True, max_steps=50)
        return fits

    def _score_folds(self, problem: Problem, folds: list[Array]) -> Array:
        self._choose_landmarks(problem)
        features = self._features(problem).rows
        masks = [~np.isin(np.arange(len(features)), fold) for fold in folds]
        scores = pooled_scores(features, self._fit_masks(problem, features, masks), self.statistic == "max")
        return problem.outcome.shaped(out_of_fold(scores, masks))

    def _solve(self, problem: Problem) -> None:
        self._choose_landmarks(problem)
        features, origin, rotation, unit = self._features(problem)
        [fit] = self._fit_masks(problem, features, [np.ones(len(features), dtype=bool)])
        coef = (fit[:, :-1].T if rotation is None else rotation @ fit[:, :-1].T) / unit
        self.coef_ = problem.outcome.shaped(coef)
        self.intercept_ = problem.outcome.shaped(fit.T[-1:] - origin @ coef)[0]
        instance_score: Scorer = Linear(Instances(), self.coef_, self.intercept_)
        if landmarks := self.landmarks_:
            weights = landmarks.axes @ self.coef_
            instance_score = on_landmarks(landmarks.points, landmarks.gamma, landmarks.mean, weights, self.intercept_)
        self.scorer_ = Pooled(instance_score, (self.statistic,))


class MeanPool(PooledClassifier):
    """Logistic regression on each bag's mean instance, standardised over the bags.

    For a number it is ridge regression, and for survival a Cox model. It suits a signal that is spread over the bag.
    It reads the bags in blocks, so they need not fit in memory.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> MeanPool().fit(bags, y).score(new, truth) > 0.8
    True
    """

    default_grid: ClassVar[Grid] = {"lam": [0.01, 0.1, 1.0, 10.0, 1e-3, 1e-4]}
    statistic: ClassVar[str] = "mean"
    tolerance: ClassVar[float] = 1e-8

    def _features(self, problem: Problem) -> _Features:
        key = ("bag means", self.n_landmarks, self.gamma_scale, self.random_state)
        return problem.remember(key, lambda: self._on_principal_axes(problem.supervised.bags))

    def _scores(self, bags: Bags, of_instances: bool = False) -> Array:
        if "means" in bags.known and not (of_instances or self.n_landmarks):
            bags = singletons(bags.means())  # so that no file is read
        return super()._scores(bags, of_instances)

    def _on_principal_axes(self, bags: Bags) -> _Features:
        """The bags' means, standardised and rotated onto their principal axes."""
        means = self.landmarks_.bag_means(bags) if self.landmarks_ else per_bag("means", Bags.means, bags)
        origin, spread = means.mean(axis=0), means.std(axis=0)
        varies = spread > _ROUNDING_NOISE * np.abs(origin)
        # Landmark features are scaled against each other by design, so they get one unit.
        unit = np.sqrt(np.mean(spread[varies] ** 2)) if self.landmarks_ and varies.any() else spread
        factors = varies / np.where(varies, unit, 1)
        standardised = (means - origin) * factors
        axes = np.linalg.svd(standardised, full_matrices=False)[2].T
        return _Features(singletons(standardised @ axes), origin, factors[:, None] * axes)


class SoftmaxPool(PooledClassifier):
    """A bag's logit is log(mean(exp(f))) over its instances' scores f.

    That is near the mean while the scores are alike and near the maximum once one stands out, so it can find rare
    witnesses from a start that knows none.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> SoftmaxPool().fit(bags, y).score(new, truth) > 0.9
    True
    """

    n_landmarks: Annotated[int, Field(ge=0)] = 500
    lam: Positive = 1e-3

    default_grid: ClassVar[Grid] = {"n_landmarks": [500, 0], "lam": [1e-3, 0.01, 0.1, 1e-4]}
    statistic: ClassVar[str] = "log-mean-exp"

    def _features(self, problem: Problem) -> _Features:
        if landmarks := self.landmarks_:
            width = landmarks.axes.shape[1]
            return _Features(self._rows(problem, landmarks.key("rows"), landmarks.features, width), np.zeros(width))
        plain = problem.remember("plain features", lambda: _PlainFeatures(problem.supervised.bags))
        rows = self._rows(problem, plain, plain.rows, len(plain.origin))
        return _Features(rows, plain.origin, plain.axes, plain.unit)

    def _rows(self, problem: Problem, key: Hashable, describe: Callable[[Array], Array], width: int) -> Bags:
        """What `describe` makes of each instance or, past the budget, of those that matter most and some others."""
        bags, room = problem.supervised.bags, problem.context.memory // (_SHARE_OF_BUDGET * 4 * max(1, width))
        if bags.n_instances <= room and not bags.on_disk:
            return bags.with_instances(per_instance(key, lambda some: describe(some.instances), bags, 4 * width))

        def sample() -> Bags:
            even = evenly_sampled(bags, room, describe, staggered=True)
            if (sizes := even.sizes).sum() == bags.n_instances:
                return even
            risk, penalties = self._risk(problem, problem.supervised.weights), np.full(problem.outcome.width, _ROUGH)
            [rough] = fit_pooled(even, [risk], penalties, tolerance=self.tolerance)
            del even
            return sample_by_attention(map(describe, bags), sizes, rough)

        self.approximated_ = bags.n_instances > room
        return problem.remember((key, self.class_weight), sample)


class MaxPool(SoftmaxPool):
    """A bag's logit is its greatest instance score.

    The fit starts from `SoftmaxPool`'s, since at a start of zero the maximum points to no witness.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> MaxPool().fit(bags, y).score(new, truth) > 0.9
    True
    """

    statistic: ClassVar[str] = "max"


class _PlainFeatures:
    """The features of some bags, centred and in one unit. Rotating them onto their principal axes speeds a fit."""

    def __init__(self, bags: Bags) -> None:
        self.origin, self.unit = origin_and_unit(bags)
        self.axes = None
        if bags.n_features <= _MAX_ROTATED_FEATURES:
            sample = (sample_instances(bags, SAMPLE, np.random.default_rng(0))[0] - self.origin) / self.unit
            self.axes = np.linalg.eigh(sample.T @ sample)[1].astype(np.float32)

    def rows(self, points: Array) -> Array:
        """A row for each point, in single precision."""
        features = np.empty(points.shape, np.float32)
        for part in blocks(len(points), 8 * points.shape[1]):
            rows = ((points[part] - self.origin) / self.unit).astype(np.float32)
            features[part] = rows if self.axes is None else rows @ self.axes
        return features


class NNPU(SoftmaxPool):
    """Soft-max pooling, fitted by the non-negative risk for one labelled class of either kind.

    The other class's loss is estimated from the unlabelled bags, and is kept from going below 0, where a flexible
    model would take it. With both classes labelled this is `SoftmaxPool`.

    Parameters
    ----------
    prior : float, optional
        The share of the labelled class among the unlabelled bags. None estimates it.

    Attributes
    ----------
    prior_ : float or None
        The prior that was used; None if both classes were labelled.

    References
    ----------
    Kiryo, Niu, du Plessis & Sugiyama, "Positive-unlabeled learning with non-negative risk estimator", 2017.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> NNPU(prior=0.5).fit(bags[y == 0], y[y == 0], unlabeled=new).score(new, truth) > 0.9
    True
    """

    prior: Share | None = None

    def _risk(self, problem: Problem, weights: Array) -> Risk:
        self.prior_ = None
        if not problem.one_class:
            return super()._risk(problem, weights)
        self.prior_ = self.prior or problem.remember("prior", lambda: estimate_share(problem, self.random_state)).value
        known, cost = np.arange(len(weights)) < len(problem.bags), 0.5 if self.class_weight else self.prior_
        return non_negative_risk(problem.supervised.positive, weights, known, self.prior_, cost)

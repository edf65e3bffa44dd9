"""Choosing parameters by cross-validation, without any label that the method could not have."""

import warnings
from collections.abc import Callable, Iterator, Sequence, Set
from copy import copy
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import Field, InstanceOf
from sklearn.base import clone

from milrun.core.bags import Array, Bags, BagsLike
from milrun.core.context import FitContext
from milrun.core.errors import InputError
from milrun.core.estimator import BagClassifier, Grid
from milrun.core.outcomes.outcome import Objective, Outcome
from milrun.core.problem import Problem
from milrun.methods.external import External
from milrun.methods.importance import density_ratio
from milrun.numerics.folds import tuning_folds
from milrun.numerics.mixture import share_quantiles
from milrun.numerics.ridge import correlations
from milrun.numerics.ulsif import BagRatio

T = TypeVar("T")
Candidate = tuple[dict[str, Any], BagClassifier]  # a grid point, and the unfitted estimator that is set to it
Trial = tuple[float, Sequence[float], Array | None]  # its error, the losses that rank it, and its held-out scores


def candidates(estimator: BagClassifier, grid: Grid | None) -> list[Candidate]:
    """Each point of the `grid`, or of the default one, with a checked, unfitted copy of the estimator set to it."""
    if grid is None:
        method = estimator.estimator if isinstance(estimator, External) else estimator
        grid = default_grid(type(method), {"gamma"} if getattr(estimator, "gamma", None) else set())
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    if not points:
        raise InputError("the grid has a parameter with no values")
    estimators = [clone(estimator).set_params(**params) for params in points]
    for candidate in estimators:
        candidate.check_params()
    return list(zip(points, estimators, strict=True))


def grid_search(
    points: Sequence[Candidate], evaluate: Callable[[BagClassifier], tuple[Sequence[float], T]]
) -> tuple[dict[str, Any], T]:
    """The parameters of the point with the least loss, and what `evaluate` made there, such as a model.

    Validation bags and the oracle differ only in `evaluate`. Each of its losses breaks ties in those before it, and
    then the first point wins.
    """
    evaluated = ((params, *evaluate(candidate)) for params, candidate in points)
    # Rounded so that equal losses tie, however they were summed. NaN is the worst.
    params, _, result = min(evaluated, key=lambda point: list(np.nan_to_num(np.round(point[1], 12), nan=np.inf)))
    return params, result


def default_grid(method: type, fixed: Set[str] = frozenset(), varied: Set[str] = frozenset()) -> dict[str, list[Any]]:
    """A method's own grid, less the `fixed` parameters. An absolute gamma, fixed or `varied`, replaces its scale."""
    dropped = {*fixed, "gamma_scale"} if "gamma" in fixed | varied else fixed
    return {name: values for name, values in getattr(method, "default_grid", {}).items() if name not in dropped}


def correlation_loss(scores: Array, objective: Objective) -> float:
    """From 0 to 1 as the scores' mean correlation with the response falls from 1 to -1.

    It moves smoothly with the scores. A count of errors jumps with one bag, and so can turn on a solver's rounding.
    """
    by_score, _ = correlations(scores.reshape(1, len(scores), -1), objective.response, objective.weights)
    return round(float(1 - by_score.mean()) / 2, 9)


@dataclass(eq=False, repr=False)
class Tuned(BagClassifier):
    """Refits `estimator` at the grid point with the least balanced error in stratified cross-validation.

    With one labelled class the error is taken between labelled and unlabelled bags, and is then an increasing
    affine function of the true balanced error. The folds' mean AUC breaks ties, and then the grid's order. The
    pooling methods take the point whose held-out scores correlate best with the labels.
    Many classes share one grid point, which keeps their scores on one scale.

    Parameters
    ----------
    estimator : BagClassifier
        The method to tune.
    grid : dict of lists, optional
        Values to try for each parameter. None is the estimator's `default_grid`.
    selection : "cv" or "iwcv"
        "iwcv" weights each held-out bag by its importance for the target sample.
    folds : int
        The number of folds; fewer are used if a class has fewer bags.
    always_hold_out : bool
        Whether to run the folds for `cv_scores_` even if the grid has one point.

    Attributes
    ----------
    best_params_ : dict
        The grid point that was chosen.
    best_estimator_ : BagClassifier
        The method, fitted there on all the bags.
    best_score_ : float
        One minus its error, which for classes is the balanced accuracy; NaN if no folds were run. For the pooling
        methods it is (1 + correlation) / 2.
    cv_results_ : dict of arrays
        Each grid point's `params`, `mean_test_score` and `rank_test_score`, as in `GridSearchCV`.
    cv_errors_ : array
        Each grid point's error; empty if nothing was tuned.
    cv_scores_ : array or None
        The chosen point's held-out score for each labelled bag, and then for each bag of a mixture.

    Examples
    --------
    >>> from milrun import MIKernel
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = Tuned(MIKernel(), {"gamma": [1e4, 0.1]}).fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    >>> model.best_params_
    {'gamma': 0.1}
    """

    estimator: InstanceOf[BagClassifier]
    grid: dict[str, Any] | None = None
    _: KW_ONLY
    selection: Literal["cv", "iwcv"] = "cv"
    folds: Annotated[int, Field(ge=2)] = 5
    always_hold_out: bool = False

    reuses_distances: ClassVar[bool] = True

    @property
    def scales_itself(self) -> bool:  # type: ignore[override]
        """As the estimator's own."""
        return self.estimator.scales_itself

    def _named_positive(self) -> Any:
        return self.estimator.pos_label if self.pos_label is None else self.pos_label

    def check_size(self, bags: Bags, context: FitContext) -> None:
        """The estimator's own check of `bags` against the budget of `context`."""
        self.estimator.check_size(bags, context)

    def check_outcome(self, outcome: Outcome) -> None:
        """The estimator's own check of the `outcome`."""
        self.estimator.check_outcome(outcome)
        if self.selection == "iwcv" and not outcome.class_names:
            raise InputError(f"the selection iwcv takes one class for each bag, and not {outcome.description}")

    def _solve(self, problem: Problem) -> None:
        points = candidates(self.estimator, self.grid)
        data, folds = problem.supervised, []
        if len(points) > 1 or (self.always_hold_out and not self.estimator.holds_out):
            rng = np.random.default_rng(self.random_state)
            folds = tuning_folds(data.outcome.strata(data.y, data.groups), data.groups, self.folds, rng)
        if len(points) > 1 and not folds:
            unit = "bag" if problem.groups is None else "group"
            message = f"a class has only one {unit}, so nothing was tuned: the first grid point is used"
            warnings.warn(message, stacklevel=2)
        tried = self._cross_validate(problem, points, folds) if folds else [(np.nan, (np.nan,), None)] * len(points)
        errors, by_point, scores = zip(*tried, strict=True)
        losses = np.round(by_point, 12)  # as `grid_search` ranks them
        order = np.lexsort(losses.T[::-1])
        self.best_params_, self.best_estimator_ = points[int(order[0])]
        self.cv_scores_: Array | None = scores[order[0]]
        self.best_score_ = float(1 - losses[order[0], 0])
        self.cv_errors_ = np.round(errors if folds and len(points) > 1 else [], 12)
        self.cv_results_ = {
            "params": [params for params, _ in points],
            "mean_test_score": 1 - losses[:, 0],
            "rank_test_score": 1 + np.argsort(order),
        }
        self.best_estimator_._solve(problem)
        self._labels = np.concatenate([problem.y, problem.outcome.unknown(len(data.y) - len(problem.y))])
        self._groups = data.groups

    def _held_out_weights(self, problem: Problem) -> Array:
        data = problem.supervised
        if self.selection == "cv":
            return data.weights
        task = problem.tasks[0]
        ratio = density_ratio(task, self.random_state, BagRatio.fit, gamma=1 / task.spread)
        return data.weights * ratio(data.bags) if ratio else data.weights

    def _cross_validate(self, problem: Problem, points: list[Candidate], folds: list[Array]) -> Iterator[Trial]:
        data, outcome, weights = problem.supervised, problem.outcome, self._held_out_weights(problem)
        trained_on = [~np.isin(np.arange(len(data.y)), fold) for fold in folds]
        parts = [(problem.part(kept), data.bags[fold]) for kept, fold in zip(trained_on, folds, strict=True)]
        whole = outcome.objective(data.y, data.weights)
        fitted_to = [outcome.objective(data.y, data.weights * kept) for kept in trained_on]
        for _, candidate in points:
            scores = copy(candidate)._score_folds(problem, folds)
            if scores is None:
                scores = outcome.shaped(np.zeros((len(data.y), outcome.width)))
                for fold, (training, held_out) in zip(folds, parts, strict=True):
                    fitted = copy(candidate)
                    fitted._solve(training)
                    scores[fold] = fitted._scores(held_out)
            for fold, objective in zip(folds, fitted_to, strict=True):
                scores[fold] = whole.converted(scores[fold], objective)
            loss = outcome.tuning_loss(scores, data.y, weights, folds, bool(self.class_weight))
            if candidate.tuned_by_correlation:
                yield loss[0], (correlation_loss(scores, outcome.objective(data.y, weights)), 0), scores
            else:
                yield loss[0], loss, scores

    def _held_out(self) -> Array | None:
        return self.best_estimator_._held_out() if self.estimator.holds_out else self.cv_scores_

    def predict_proba(self, bags: BagsLike) -> Array:
        """The probability of each of `classes_` for each of the `bags`, by a sigmoid on the held-out scores."""
        scores, held_out = self.decision_function(bags), self._held_out()
        if held_out is None:
            raise InputError("probabilities need held-out scores; with a grid of one point, set always_hold_out=True")
        held_out = held_out[: len(self._labels)]
        calibration = self.outcome_.calibrate(held_out, self._labels, self._prior(held_out), self._groups)
        return self._probabilities(scores, calibration)

    def _prior(self, held_out: Array) -> float | None:
        """The labelled class's share of a mixture, if there is one: the estimator's own, or else an estimate."""
        known = self.outcome_.known(self._labels)
        if not self.outcome_.one_class(self._labels):
            return None
        sign = -1 if self._labels[0] else 1  # so that the labelled class scores low
        fitted = getattr(self.best_estimator_, "prior_", None)
        return float(fitted or share_quantiles(sign * held_out[known], np.sort(sign * held_out[~known]), [0.5])[0])

    def _mark_fitted(self, outcome: Outcome, bags: Bags) -> None:
        super()._mark_fitted(outcome, bags)
        self.best_estimator_._mark_fitted(outcome, bags)

    def _scores(self, bags: Bags, of_instances: bool = False) -> Array:
        return self.best_estimator_._scores(bags, of_instances)

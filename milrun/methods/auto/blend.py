"""The base of `auto` and its parts: weight some views by their held-out scores, and put a threshold on the blend."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from milrun.core import storage
from milrun.core.bags import Array, BagsLike
from milrun.core.outcomes.calibration import Calibration
from milrun.core.outcomes.outcome import Objective
from milrun.core.problem import Problem
from milrun.methods.base import Method, Share
from milrun.numerics.descent import minimise_rows
from milrun.numerics.mixture import share_quantiles
from milrun.numerics.ridge import Ridge, correlations
from milrun.numerics.twins import Twins
from milrun.scorers.base import Scorer
from milrun.scorers.heads import Blended
from milrun.scorers.known import Recalled

_ONE_GROUP = "a class, or the whole training set, has only one group, so the held-out scores cannot hold out that group"
_MIN_SLOPE = 0.02  # a blend whose held-out scores show nothing still ranks the bags
_PENALTIES, _USUAL_PENALTY = np.logspace(0, -5, 11), 0.01
_PENALTY_PRIOR = 0.6  # the z-score that it takes to move the penalty tenfold; it grows with the square


class Blend(Method):
    """A method that gives each bag a few *views*: scores on any scale, higher for positive.

    `_fit_views` returns the training bags' views, each from a model that saw no label of that bag's group. The blend
    and the threshold are fitted on those, so nothing needs tuning.

    Parameters
    ----------
    prior : float, optional
        The share of the labelled class among the unlabelled bags. None estimates it.

    Attributes
    ----------
    shares_ : array of shape (views,)
        Each view's share of the blend. With several scores for a bag, this, `threshold_` and `held_out_scores_` have a
        column for each.
    threshold_ : float
        What is taken off the blend, so that 0 divides the classes.
    prior_ : float
        The prior that was used, with one class labelled.
    calibration_ : Calibration
        The sigmoid that `predict_proba` applies, fitted on the held-out scores.
    held_out_scores_ : array
        Each labelled bag's score from models that did not see it, above 0 for positive. Bags of weight 0 have none.
    unlabeled_scores_ : array or None
        The same for the unlabelled bags, if they were fitted under a made-up label. `decision_function` gives
        this score to a bag that equals one of them but for rounding.
    """

    prior: Share | None = None

    scales_itself = True
    streams = True
    holds_out = True
    takes_any_outcome = True

    def _fit_views(self, problem: Problem, rng: np.random.Generator) -> tuple[Scorer, Array]:
        """The scorer of the views, and the held-out views: (views, bags, columns)."""
        raise NotImplementedError

    def _blend_logits(self, z_scores: Array, one_class: bool) -> Array:
        """The logit of each view's share of the blend. By default it is the view's z-score."""
        return z_scores

    def _solve(self, problem: Problem) -> None:
        self._fit_blend(problem, blend_training_data(problem))

    def _fit_blend(self, problem: Problem, data: Problem) -> None:
        """Fit the views, their shares, the threshold and the calibration.

        `data` has the problem's labelled bags, and then any unlabelled ones that were given a made-up label.
        """
        self.views_, views = self._fit_views(data, np.random.default_rng(self.random_state))
        outcome, count, objective = problem.outcome, len(problem.bags), data.objective()
        z_scores, spread = correlation_z_scores(views, objective.response, objective.weights)
        # A z-score grows with the number of bags, so many bags give the best view nearly all the weight.
        shares = softmax(self._blend_logits(z_scores, problem.one_class), axis=0)
        coef = shares / spread
        scores = np.einsum("vbc,vc->bc", views, coef)
        if problem.one_class:
            threshold = np.array([self._one_class_threshold(problem, scores[:count, 0], scores[count:, 0])])
        else:
            slopes, threshold = _fit_line(scores[:count], problem.objective(bool(self.class_weight)))
            if not problem.is_task:  # on the loss's scale, the scores of different classes can be compared
                coef, scores, threshold = coef * slopes, scores * slopes, threshold * slopes
        self.shares_ = outcome.shaped(shares)
        self.threshold_ = outcome.shaped(threshold[None])[0]
        self.held_out_scores_, unlabeled = np.split(outcome.shaped(scores - threshold), [count])
        self.unlabeled_scores_ = unlabeled if len(unlabeled) else None
        # A mixture counts as unlabelled here. A target sample that was given a made-up label does not count.
        labels = np.concatenate([problem.y, outcome.unknown(len(problem.supervised.y) - count)])
        prior = self.prior_ if problem.one_class else None
        groups = None if problem.groups is None else problem.groups[: len(labels)]
        self.calibration_ = outcome.calibrate(self._held_out()[: len(labels)], labels, prior, groups)
        self.scorer_ = Blended(self.views_, outcome.shaped(coef), -self.threshold_)
        if problem.unlabeled and len(unlabeled):
            self.scorer_ = Recalled(self.scorer_, Twins.of(problem.unlabeled), unlabeled)

    def _held_out(self) -> Array:
        if self.unlabeled_scores_ is None:
            return self.held_out_scores_
        return np.concatenate([self.held_out_scores_, self.unlabeled_scores_])

    def predict_proba(self, bags: BagsLike) -> Array:
        """The probability of each of `classes_`, for bags whose classes are as frequent as in training.

        With one class labelled, that is as in the unlabelled bags. `predict` treats the classes as equally
        important instead, so it need not agree with a cut at ½.

        Parameters
        ----------
        bags : Bags or list of arrays
            With the training bags' features, in their order.
        """
        scores = self.decision_function(bags)
        if self.estimators_:  # a model file of format 1 has a blend for each class
            sigmoids = [(part.calibration_.slopes, part.calibration_.intercepts) for part in self.estimators_]
            return Calibration(*np.hstack(sigmoids))(scores)
        return self._probabilities(scores, self.calibration_)

    def _one_class_threshold(self, task: Problem, labeled: Array, unlabeled: Array) -> float:
        """The threshold, from the held-out scores of the labelled bags and of the mixture. It also sets `prior_`."""
        sign = -1 if task.positive[0] else 1  # so that the labelled class scores low
        known, mixture = sign * labeled, np.sort(sign * unlabeled)
        prior = self.prior_ = float(share_quantiles(known, mixture, [0.5])[0] if self.prior is None else self.prior)
        # Two estimates of the class means, whose errors differ: by subtraction, and by cutting the sorted mixture.
        low = np.average(known, weights=task.weights)
        high = np.clip((mixture.mean() - prior * low) / (1 - prior), mixture[0], mixture[-1])
        cut = prior * len(mixture)
        low, high = (low + mixture[: int(np.ceil(cut))].mean()) / 2, (high + mixture[int(cut) :].mean()) / 2
        best, share = (low + high) / 2, 1 - prior
        if not self.class_weight:  # between two normal classes of equal variance, the cut moves towards the rarer
            variance = max(0.0, mixture.var() - share * (1 - share) * (high - low) ** 2)
            best -= variance / max(high - low, 1e-3) * np.log(share / (1 - share))
        return sign * float(best)


def blend_training_data(problem: Problem) -> Problem:
    """The supervised problem, with its groups only if they can be held out. A small set of bags is read once."""
    bags, groups = problem.supervised.bags, problem.groups
    if 8 * bags.n_instances * bags.n_features <= storage.SAMPLE_BYTES:
        bags = bags.load(np.arange(len(bags)))
    if problem.is_task:
        groups = problem.groups_to_hold_out
    elif groups is not None:
        sets = [np.ones(len(groups), dtype=bool), *(task.positive for task in problem.tasks)]
        in_one_group = np.any([members & (len(np.unique(groups[members])) < 2) for members in sets], axis=0)
        if in_one_group.any():
            warnings.warn(_ONE_GROUP, stacklevel=2)
            groups = np.where(in_one_group, groups.max() + 1 + np.arange(len(groups)), groups)
    return replace(problem.supervised, bags=bags, groups=groups)


def _fit_line(scores: Array, objective: Objective) -> tuple[Array, Array]:
    """For each column, the slope and threshold at which slope · (score - threshold) has the least loss."""
    centres = (objective.weights * scores).sum(axis=0)
    centred, lines = scores - centres, np.zeros((len(centres), 2))
    penalty = 0.01 / len(scores)  # it keeps the slope finite where the classes are apart

    def evaluate(points: Array, columns: Array) -> tuple[Array, Array]:
        lines[columns] = points
        slopes, intercepts = lines.T
        losses, gradient = objective(slopes * centred + intercepts)
        gradients = np.c_[(gradient * centred).sum(axis=0) + penalty * slopes, gradient.sum(axis=0)]
        return (losses + penalty / 2 * slopes**2)[columns], gradients[columns]

    slopes, intercepts = minimise_rows(evaluate, np.zeros(lines.shape), 100, 1e-10).T
    slopes = np.maximum(slopes, _MIN_SLOPE)
    return slopes, centres - intercepts / slopes


def correlation_z_scores(views: Array, response: Array, weights: Array) -> tuple[Array, Array]:
    """`correlations`, with each correlation as Fisher's z in standard errors. A constant view gets the lowest."""
    correlation, spread = correlations(views, response, weights)
    standard_error = np.sqrt((weights**2).sum(axis=0)) + 1e-12
    return np.where(np.isfinite(spread), np.arctanh(0.999 * correlation) / standard_error, -1e9), spread


def fit_ridge(features: Array, problem: Problem) -> tuple[Array, Array, Array]:
    """Ridge regression on a row for each bag: each column's coefficients, intercept and held-out scores.

    The columns that have the same labelled bags share one decomposition.
    """
    objective, width = problem.objective(), problem.outcome.width
    coef, intercept, scores = np.zeros((features.shape[1], width)), np.zeros(width), np.zeros((len(features), width))
    by_known_rows: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(objective.weights.any(axis=0)).tolist():
        by_known_rows.setdefault((objective.weights[:, column] > 0).tobytes(), []).append(column)
    for columns in map(np.array, by_known_rows.values()):
        known: Array = objective.weights[:, columns[0]] > 0
        response, weights = objective.response[np.ix_(known, columns)], objective.weights[np.ix_(known, columns)]
        ridge = Ridge(features[known], weights.mean(axis=1), None if problem.groups is None else problem.groups[known])
        held_out = ridge.held_out(response, _PENALTIES)
        # With few labels, a penalty that is chosen freely is mostly noise.
        prior_cost = _PENALTY_PRIOR * np.log10(_PENALTIES / _USUAL_PENALTY)[:, None] ** 2
        best = np.argmax(correlation_z_scores(held_out, response, weights)[0] - prior_cost, axis=0)
        coef[:, columns], intercept[columns] = ridge.solve(response, _PENALTIES[best])
        scores[np.ix_(known, columns)] = held_out[best, :, np.arange(len(columns))].T
        scores[np.ix_(~known, columns)] = features[~known] @ coef[:, columns] + intercept[columns]
    return coef, intercept, scores

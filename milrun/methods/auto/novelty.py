"""Detects one kind of shift: the target holds positives like the labelled ones, among negatives of a new kind."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

from milrun.core.bags import Array, Bags, singletons
from milrun.core.problem import Problem
from milrun.core.storage import Joined
from milrun.methods.auto.blend import fit_ridge
from milrun.methods.auto.forests import forest_targets
from milrun.numerics.axes import feature_units
from milrun.numerics.bag_forests import grow_on_summaries

_ABSENT_AUC = 0.85  # the AUC above which a class counts as absent from the target
_MIN_GAP = 0.1
_MIN_BAGS = 10  # of each class, and twice that in the target: with fewer, the AUCs are mostly noise
_SCREEN_MIN_NEGATIVE_AUC, _SCREEN_MAX_POSITIVE_AUC = 0.8, 0.95  # AUCs of a ridge on the bags' means


def with_negatives(problem: Problem, others: Bags, weight: float) -> Problem:
    """A problem of two classes, followed by more bags that are labelled negative, each in a group of its own."""
    bags, count, groups = Joined(problem.bags, others), len(others), problem.groups
    y, weights = np.pad(problem.y, (0, count)), np.r_[problem.weights, np.full(count, weight)]
    groups = None if groups is None else np.r_[groups, groups.max() + 1 + np.arange(count)]
    return replace(problem, bags=bags, y=y, weights=weights, groups=groups, unlabeled=None, parent=None)


def negatives_are_new(problem: Problem, target: Bags, rng: np.random.Generator, screen: bool) -> bool:
    """Whether a forest can tell the labelled negatives from the target, but not the labelled positives.

    Where it can tell both, everything has moved, and being unfamiliar says nothing about a bag's class. With `screen`,
    the forests are grown only if the bags' means leave the question open.
    """
    positive = problem.y == 1
    if min(positive.sum(), (~positive).sum(), len(target) / 2) < _MIN_BAGS:
        return False
    if screen:
        means, of_target = replace(problem, bags=singletons(problem.bags.means())), singletons(target.means())
        if _ridge_auc(_against_target(means, ~positive, of_target)) < _SCREEN_MIN_NEGATIVE_AUC:
            return False
        if _ridge_auc(_against_target(means, positive, of_target)) > _SCREEN_MAX_POSITIVE_AUC:
            return False
    negative_auc = _forest_auc(_against_target(problem, ~positive, target), rng)
    if negative_auc <= _ABSENT_AUC:
        return False
    positive_auc = _forest_auc(_against_target(problem, positive, target), rng)
    standard_error = np.sqrt((1 / positive.sum() + 1 / len(target)) / 12)  # the standard error of an AUC near ½
    # If the target sample only mixes the two known classes, the two AUCs sum to at most 1.5. A sample of positives
    # alone is right at that limit, so the positives' AUC must also be clearly above ½.
    mixed = positive_auc + negative_auc <= 1.5 + standard_error or positive_auc <= 0.5 + 2.5 * standard_error
    return not mixed and positive_auc < min(_ABSENT_AUC, negative_auc - _MIN_GAP)


def _against_target(problem: Problem, members: Array, target: Bags) -> Problem:
    """The problem of telling some of the labelled bags from the target."""
    labeled = replace(problem.part(members), y=np.ones(members.sum(), dtype=np.int64))
    return with_negatives(labeled, target, 1.0)


def _ridge_auc(problem: Problem) -> float:
    means = problem.bags.means()
    return _auc(problem, fit_ridge(means / feature_units(means)[0], problem)[2])


def _forest_auc(problem: Problem, rng: np.random.Generator) -> float:
    return _auc(problem, grow_on_summaries(problem.bags, forest_targets(problem), 300, rng)[2])


def _auc(problem: Problem, held_out: Array) -> float:
    return float(roc_auc_score(problem.y, held_out[:, 0], sample_weight=problem.weights))

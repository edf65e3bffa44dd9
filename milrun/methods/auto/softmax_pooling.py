"""The part of `auto` that finds rare witnesses."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.methods.auto.descriptors import DescriptorPart, TrainingDescriptors, View
from milrun.numerics.folds import deal_folds
from milrun.numerics.landmarks import principal_axes
from milrun.numerics.pooling import fit_pooled, out_of_fold, pooled_scores
from milrun.scorers.base import Instances
from milrun.scorers.heads import Linear
from milrun.scorers.one_pass import POOLED, log_mean_exp

_MIN_AXES, _MAX_AXES, _INSTANCES_PER_AXIS = 10, 200, 15
_MANY_COLUMNS = 20  # with more, this part takes nearly all of the time, and so gets half the axes
_WHITENING, _FOLDS = 0.4, 4
_PENALTY = 0.25  # over the square root of the number of bags
_MAX_INSTANCES = 500_000  # whose features are fitted on: 400 MB
_MARKED_AUC, _WITNESS_AUC, _EXPLAINED_AUC = 0.98, 0.8, 0.75  # of a landmark for each class, and of the pooled score
_FEW_BAGS, _MANY_BAGS = 15, 100  # of the rarer class
_MAX_SCORES = 50_000_000  # instances times columns: 200 MB


class SoftmaxPooling(DescriptorPart):
    """Soft-max pooling of a score that is linear in an instance's Gaussian similarities to the landmarks.

    It is fitted under the outcome's own loss on each of four folds. Those fits give the held-out scores, and their mean
    scores new bags. `SoftmaxPool` is the same model as a tuned method of its own.
    """

    def _views_from(self, descriptors: TrainingDescriptors, problem: Problem, rng: np.random.Generator) -> list[View]:
        # Axes that few instances gave would suit those, held out or not, better than new ones: false alarms would rise.
        count, width = max(_MIN_AXES, len(descriptors.gaussians) // _INSTANCES_PER_AXIS), problem.outcome.width
        max_axes = min(_MAX_AXES if width <= _MANY_COLUMNS else _MAX_AXES // 2, descriptors.most_axes)
        axes = principal_axes(descriptors.gaussians, _WHITENING, min(count, max_axes))
        features = descriptors.features(axes, min(_MAX_INSTANCES, _MAX_SCORES // width))
        masks = _training_masks(problem, rng)
        objective_of_all = problem.objective()  # every fold keeps its units, so that their scores can be averaged
        by_fold = (problem.outcome.objective(problem.y, problem.weights * kept) for kept in masks)
        risks = [replace(objective_of_all, weights=objective.weights) for objective in by_fold]
        penalties = _PENALTY * np.sqrt((objective_of_all.weights**2).sum(axis=0)) + 1e-6
        fits = fit_pooled(features, risks, penalties, max_steps=100, tolerance=1e-4)
        weights, biases = axes @ np.concatenate(fits)[:, :-1].T, fits[..., -1].ravel()
        if features.n_instances == problem.bags.n_instances:
            scores = pooled_scores(features, fits)
        else:  # every instance counts in a held-out score, as it will for a new bag
            del features
            scores = np.concatenate([log_mean_exp(run.instances, run) for run in descriptors.scan(weights)]) + biases
        held_out = out_of_fold(scores.reshape(len(scores), len(masks), width), masks)
        return [View(POOLED, Linear(Instances(), weights.astype(np.float32), biases), held_out)]


def absence_is_a_shortcut(descriptors: TrainingDescriptors, task: Problem, held_out: Array) -> bool:
    """Whether one kind of instance marks the negative bags, though what the positive ones hold explains the labels too.

    `held_out` has the scores of soft-max pooling. Any other view would take the marker, and fail once that moves.
    """
    fewer, positive = min(task.positive.sum(), (~task.positive).sum()), task.positive
    ranks = rankdata(np.c_[held_out, -descriptors.tables.nearest], axis=0)
    pooled, *by_landmark = 0.5 + (ranks[positive].mean(axis=0) - (len(ranks) + 1) / 2) / (~positive).sum()  # AUCs
    slack = min(1, fewer / _MANY_BAGS) + 1e-9  # of so many landmarks, one may divide a few bags well by chance
    is_explained = pooled >= _EXPLAINED_AUC or 1 - max(by_landmark) <= (1 - _WITNESS_AUC) * slack
    return bool(fewer >= _FEW_BAGS and is_explained and min(by_landmark) <= (1 - _MARKED_AUC) * slack)


def _training_masks(problem: Problem, rng: np.random.Generator) -> list[Array]:
    """Which bags each fold is fitted on; all of them, once, if they are too few to divide."""
    strata, positions = problem.outcome.strata(problem.y, problem.groups), np.arange(len(problem.y))
    members = [positions[strata == stratum] for stratum in np.unique(strata)[::-1]]
    masks = [~np.isin(positions, fold) for fold in deal_folds(members, problem.groups, _FOLDS, rng) if len(fold)]
    usable = [kept for kept in masks if len(set(strata[kept])) > 1 or problem.outcome.setting(problem.y[kept])]
    return usable or [np.ones(len(positions), dtype=bool)]

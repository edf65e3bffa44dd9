"""Importance weights: how typical a task's instances and bags are of its target sample."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.numerics.ulsif import InstanceRatio

Ratio = TypeVar("Ratio")


def density_ratio(task: Problem, seed: int | None, fit: Callable[..., Ratio], **options: float) -> Ratio | None:
    """What `InstanceRatio.fit` or `BagRatio.fit` gives, once for all folds; None if there is no target sample."""
    root, target, key = task.root, task.target_sample, (fit, seed, *options.items())
    if target is None:
        return None
    return root.remember(key, lambda: fit(root.bags, target, rng=np.random.default_rng(seed), **options))


def instance_importance(task: Problem, seed: int | None) -> Array:
    """The importance weight of each training instance; 1 if there is no target sample."""
    bags, ratio = task.supervised.bags, density_ratio(task, seed, InstanceRatio.fit)
    return task.remember(("instance weights", seed), lambda: ratio(bags)) if ratio else np.ones(bags.n_instances)

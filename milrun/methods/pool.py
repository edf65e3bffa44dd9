"""The discriminative instance pool of MILUD (Eqs. 5 to 10) and aMILGDM."""

import numpy as np

from milrun.bags import Array, Bags
from milrun.methods.task import Task
from milrun.numerics.budget import blocks
from milrun.numerics.distances import median_squared_distance
from milrun.numerics.kernels import similarity
from milrun.numerics.sharing import Centres


def instance_width(task: Task) -> float:
    """The median squared distance between training instances."""
    whole = task.whole
    return whole.remember("instance width", lambda: median_squared_distance(whole.supervised.bags.instances))


def laplacian_scores(mapped: Array, labels: Array) -> Array:
    """φᵀLφ (Eq. 9) for each column φ of `mapped`, from the two classes' means and variances."""
    members = np.array([labels, ~labels], dtype=mapped.dtype)
    counts = members.sum(axis=1, keepdims=True)
    means = members @ mapped / counts
    variances = members @ np.square(mapped) / counts - means**2
    between = (variances.sum(axis=0) + (means[0] - means[1]) ** 2) / 2
    return np.asarray(between - (counts**2 * variances).sum(axis=0) / (counts**2).sum())


def select_pool(task: Task, candidates: Array, labels: Array, gamma: float, size: int) -> Centres:
    """Eq. 10: the `size` best of the `candidates`, which are rows of the training bags."""
    bags: Bags = task.supervised.bags
    parts = (Centres(bags, candidates[part]) for part in blocks(len(candidates), 4 * len(bags)))
    scores = np.concatenate([laplacian_scores(similarity(bags, part, gamma), labels) for part in parts])
    return Centres(bags, candidates[np.argsort(-scores, kind="stable")[:size]])

"""Bags that are so alike, and so often share their label, that they may come from one patient."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats

from milrun.core.bags import Array
from milrun.core.budget import blocks
from milrun.numerics.distances import squared_distances

_CHANCE = 1e-3  # how often the check may fire on clean data
_ASKED, _WIDTH = 500, 1024  # the search asks about this many bags, in this many dimensions
_RINGS = (5, 10, 20, 40)  # guesses at the size of the unknown groups: a bag's neighbours past this rank are outside


class NearTwins(NamedTuple):
    """The share of the bags that have a near twin, and the positions of one pair."""

    share: float
    one: int
    other: int


def _neighbours(points: Array, groups: Array, asked: Array, count: int) -> tuple[Array, Array]:
    """The `count` nearest points outside each asked one's group, nearest first, and their distances."""
    nearest, distances = np.empty((len(asked), count), dtype=np.int64), np.empty((len(asked), count))
    for part in blocks(len(asked), 8 * len(points)):
        table = np.where(groups[asked[part], None] == groups, np.inf, squared_distances(points[asked[part]], points))
        some = np.argpartition(table, count - 1)[:, :count]
        nearest[part] = np.take_along_axis(some, np.take_along_axis(table, some, 1).argsort(), 1)
        distances[part] = np.sqrt(np.take_along_axis(table, nearest[part], 1))
    return nearest, distances


def near_twins(means: Array, labelings: list[Array], groups: Array) -> NearTwins | None:
    """Bags that share their label with a very near bag of another group, far more often than with those beyond it.

    Each of the `labelings` puts the bags into classes, numbered from 0.
    """
    rng = np.random.default_rng(0)
    reach = min(2 * _RINGS[-1], len(means) - np.bincount(groups).max(), max(2 * _RINGS[0], len(means) // 3))
    if reach < 2 * _RINGS[0]:
        return None
    points = np.nan_to_num(means.astype(np.float64))
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-30 + 1e-6 * np.abs(points).max(axis=0))
    if points.shape[1] > _WIDTH:
        points = points @ rng.normal(size=(points.shape[1], _WIDTH))
    asked = rng.permutation(len(means))[:_ASKED]
    nearest, distances = _neighbours(points, groups, asked, reach)
    theirs = _neighbours(points, groups, nearest[:, 0], reach)[1]
    guesses = zip((1, *_RINGS), (ring for ring in _RINGS if 2 * ring <= reach), strict=False)
    for (twins, ring), labels in product(guesses, labelings):
        # Guess that a bag's nearest `twins` neighbours are of its own group, and that those ranked from `ring` to
        # 2 * `ring` are not. `inner` is the distance at which those outsiders start, and `width` is their spread.
        # `inner` is also measured from the nearest neighbour, or one central bag would be everyone's twin.
        inner, width = np.minimum(distances, theirs)[:, ring], distances[:, 2 * ring - 1] - distances[:, ring]
        # Twins are 30% nearer than that or, since in many dimensions all distances are alike, 3 widths nearer.
        twinned = distances[:, twins - 1] < inner - np.minimum(0.3 * inner, 3 * width)
        # A class that is too small to fill the ring has only the other classes there, however sound it is.
        twinned &= np.bincount(labels)[labels[asked]] > 2 * ring
        if twinned.mean() < 0.2:
            continue
        # How often a bag's label is that of its twins, and that of the outsiders.
        agrees = labels[nearest] == labels[asked, None]
        near, beyond = agrees[twinned, :twins].mean(axis=1), agrees[twinned, ring : 2 * ring].mean()
        # Twins come in pairs, so there is half as much evidence as there are bags.
        surprise = stats.binom.sf(near.sum() // 2 - 1, twinned.sum() // 2, beyond)
        # Twins may disagree this often for each time that outsiders do. Clean data has a few twins too, so where
        # they are few the bar is stricter.
        slips = 0.35 if twinned.mean() >= 0.6 else 0.1
        if 1 - near.mean() <= slips * (1 - beyond) and near.mean() - beyond >= 0.2 and surprise < _CHANCE:
            bag = np.flatnonzero(twinned & agrees[:, 0])[0]
            return NearTwins(float(twinned.mean()), asked[bag], nearest[bag, 0])
    return None

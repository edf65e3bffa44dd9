"""Recognising a bag that has been seen before, though its values have since been rounded or reordered."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.spatial import KDTree

from milrun.core.bags import Array, Bags
from milrun.core.storage import Selection
from milrun.numerics.units import robust_units

_DIRECTIONS = 8


@dataclass(frozen=True, eq=False)
class Twins:
    """Knows some bags by their size and their sums of a few random waves, in which every value of a bag shows.

    Being near a known bag is not enough, since any scale can be wrong for some data. Another bag would lie about as
    far from it as the known bags lie from each other. A twin is nearer than that by a factor of `rounding`.
    """

    origin: Array
    directions: Array
    signatures: Array
    positions: Array  # of the bag that has each signature
    copied: float  # the share of the known bags that equal another of them
    by_extremes: bool = False  # whether, as in model format 1, a signature has the least, mean and greatest projection
    rounding: float = 1e-4
    exact: float = 1e-12  # a difference this small comes from the order of a sum

    tag: ClassVar[str] = "twins/1"

    @staticmethod
    def of(known: Bags) -> Twins:
        """What it takes to know these bags again. It holds none of their instances."""
        origin, unit = robust_units(known)
        directions = np.random.default_rng(0).normal(size=(known.n_features, _DIRECTIONS))
        directions /= unit[:, None] * np.sqrt(known.n_features)
        signatures = np.concatenate([_wave_sums(block, origin, directions) for block in known.blocks()])
        # Of several equal bags the last answers for all, so that rounding cannot choose between them.
        _, from_end, counts = np.unique(signatures[::-1].round(12), axis=0, return_index=True, return_counts=True)
        positions = len(known) - 1 - from_end
        return Twins(origin, directions, signatures[positions], positions, float(counts[counts > 1].sum() / len(known)))

    @staticmethod
    def of_format_1(state: dict[str, Any]) -> Twins:
        """From the attributes that version 0.2.0 stored."""
        positions = state["positions"]
        merged = 1 - len(positions) / (positions.max() + 1)
        # A huge outlier could round most of the bags to one signature, which then tells nothing.
        kept = slice(0 if merged > 0.5 else None)
        arrays = state["origin"], state["directions"], state["signatures"][kept], positions[kept]
        return Twins(*arrays, copied=float(min(1, 2 * merged)), by_extremes=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state if "copied" in state else vars(Twins.of_format_1(state)))

    def find(self, bags: Bags) -> Array:
        """For each bag, the position of its twin among the known bags; -1 if it has none."""
        found, candidates = np.full(len(bags), -1), np.flatnonzero(np.isin(bags.sizes, self.signatures[:, 0]))
        if not len(candidates):
            return found
        sign = _extremes if self.by_extremes else _wave_sums
        blocks = Selection(bags, candidates).blocks()
        own = np.concatenate([sign(block, self.origin, self.directions) for block in blocks])
        distances, nearest = KDTree(self.signatures).query(own, p=np.inf, distance_upper_bound=self.rounding)
        same = distances <= self.exact
        if (near := ~same & np.isfinite(distances)).any():
            any_size, reach = KDTree(self.signatures[:, 1:]), distances[near] / self.rounding
            same[near] = any_size.query_ball_point(own[near, 1:], reach, np.inf, return_length=True) <= 1
        found[candidates[same]] = self.positions[nearest[same]]
        return found


def recalled(twins: Array, remembered: Array, scores: Array) -> Array:
    """`scores`, but a bag for which `find` gave a twin has that twin's row of `remembered`."""
    scores = np.array(scores)
    scores[twins >= 0] = remembered[twins[twins >= 0]]
    return scores


def _wave_sums(bags: Bags, origin: Array, directions: Array) -> Array:
    along = bags.instances @ directions - origin @ directions
    # Over the root of the size, rounding errors stay as large as one instance's, and one changed instance still shows.
    sums = bags.sum(np.hstack([np.cos(along), np.sin(along)])) / np.sqrt(bags.sizes)[:, None]
    return np.column_stack([bags.sizes, sums])


def _extremes(bags: Bags, origin: Array, directions: Array) -> Array:
    along = (bags.instances - origin) @ directions
    return np.column_stack([bags.sizes, bags.min(along), bags.mean(along), bags.max(along)])

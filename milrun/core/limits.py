"""How far a column's values may lie from the rest, so that no single value can dominate a fit."""

from __future__ import annotations

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.errors import InputError
from milrun.core.record import Record
from milrun.core.storage import patched

_NINES = [10**digits - 1 for digits in range(2, 11)]
_CODES = np.array([*_NINES, 1e6, 1e9, 99.9, 999.9, 999.99, 9999.9, 9999.99, 998, 9998, 888, 8888, 32767, 32768, 65535])
_FEWEST_BAGS = 8
_FAR, _EDGE = 10, 3  # in usual distances: a value past the first is pulled in to the second
_BURST = 100  # how many times the greatest value in any column a count may be
_TAIL_BAGS = 20
_FOR_A_CODE = 5, 30  # the least and the most that it must lie beyond the other values, as a factor


class Limits(Record, tag="limits/1"):
    """Distances from each column's `centre`, judged by the extremes of some bags.

    A *far* value lies many times further out than nearly all bags reach, and a fit takes it as `edge`. A *wild* one is
    also beyond what the column's own tail explains, so it is likely a slip. A usual code for a blank, such as -999,
    need not lie as far out to be wild.
    """

    centre: Array
    low: Array  # with `high`, what nine bags in ten reach
    high: Array
    edge: Array
    far: Array
    wild: Array
    code: Array

    @staticmethod
    def of(bags: Bags, most_slips: int = 2, chance: float = 1e-3) -> Limits:
        """The limits of some bags. More than `most_slips` different outlying values are a tail, such as witnesses.

        `chance` is that of calling any value wild in sound data whose tails follow a power law.
        """
        lows, highs = (np.where(_is_code(ends), np.nan, ends).astype(np.float64) for ends in bags.extremes())
        lows, highs = np.where(np.isnan(lows), highs, lows), np.where(np.isnan(highs), lows, highs)
        low, usual_low = _quantiles(lows, 0.05, 0.5)
        usual_high, high = _quantiles(highs, 0.5, 0.95)
        centre = (usual_low + usual_high) / 2
        distances = -np.sort(-np.nan_to_num(np.fmax(highs - centre, centre - lows)), axis=0)
        if len(bags) < _FEWEST_BAGS or not distances.any():
            return Limits(centre, low, high, *np.full((4, bags.n_features), np.inf))
        reach, leeway = _sound_reach(distances, most_slips, chance)
        # A column that mostly rests on one value, as counts do, comes in bursts, so the widest sets its limits.
        rests = (((lows == usual_low) | (highs == usual_high)).mean(axis=0) > 1 / 3) | (reach == 0)
        usual = distances[max(1, len(bags) // 20)]
        usual = np.where(rests | (usual == 0), usual.max() or reach.max(), usual)
        wild = np.maximum(reach * leeway, _BURST * rests * reach.max())
        code = np.maximum(reach * np.clip(np.sqrt(leeway), *_FOR_A_CODE), _EDGE * rests * reach.max())
        edge = np.minimum(_EDGE * usual, np.where(reach > 0, reach, np.inf))
        return Limits(centre, low, high, edge, np.minimum(_FAR * usual, wild), wild, code)

    @staticmethod
    def learnt(bags: Bags) -> tuple[Limits | None, Bags]:
        """The limits that a fit on `bags` keeps, and the bags pulled in to them. Bags that are `limited` need none."""
        if bags.limited:
            return None, bags
        measured = bags._with_extremes()
        limits = Limits.of(measured)
        return limits, limits(measured)

    def is_beyond(self, limit: Array, values: Array) -> Array:
        """Which of some rows' values are past a `limit`: `wild`, or `far`, which all wild ones are past too."""
        distances = np.abs(values - self.centre)
        is_far_code = distances > self.code
        is_far_code[is_far_code] = _is_code(values[is_far_code])
        return np.asarray((distances > limit) | is_far_code)

    def reaches_beyond(self, limit: Array, bags: Bags) -> Array:
        """Whether each bag has such a value of each feature."""
        lows, highs = bags.extremes()
        return np.asarray(self.is_beyond(limit, lows) | self.is_beyond(limit, highs))

    def first_wild(self, bags: Bags, judged: Array) -> tuple[int, int, int] | None:
        """The bag, instance and feature of the first wild value among the `judged` features."""
        if not len(holders := np.flatnonzero((self.reaches_beyond(self.wild, bags) & judged).any(axis=1))):
            return None
        instance, feature = np.argwhere(self.is_beyond(self.wild, bags[int(holders[0])]) & judged)[0]
        return int(holders[0]), int(instance), int(feature)

    def usual_range(self, feature: int) -> str:
        """Where a column's values lie, for a message."""
        return f"between {self.low[feature]:.4g} and {self.high[feature]:.4g}"

    def checked(self, bags: Bags, judged: Array) -> Bags:
        """New bags with their far values pulled in. A wild one among the `judged` features is refused."""
        pulled = self(bags)
        if pulled is not bags and (place := self.first_wild(bags, judged)):
            bag, instance, feature = place
            raise InputError(
                f"bag {bag}, instance {instance}, feature {feature} is {bags[bag][instance, feature]:g}, where most "
                f"training bags lie {self.usual_range(feature)}; correct it or, if it is right, clip it to that range"
            )
        return pulled

    def __call__(self, bags: Bags) -> Bags:
        """The bags with their far values pulled in; the very same bags if they have none."""
        far = np.asarray(self.reaches_beyond(self.far, bags).any(axis=1))
        return patched(bags, far, self._pull_in) if far.any() else bags

    def _pull_in(self, values: Array) -> Array:
        clipped = np.clip(values, self.centre - self.edge, self.centre + self.edge)
        return np.where(self.is_beyond(self.far, values), clipped, values)


def _is_code(values: Array) -> Array:
    sizes = np.abs(values, dtype=np.float32)  # as a file in single precision has 999.9
    is_code = sizes >= _CODES.min()
    is_code[is_code] = np.isin(sizes[is_code], _CODES.astype(np.float32))
    return np.asarray(is_code)


def _quantiles(values: Array, *shares: float) -> list[Array]:
    """Of each column, without its NaNs; 0 where it has no other value. `np.nanquantile` loops over the columns."""
    ordered, last = np.sort(values, axis=0), np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    columns = np.arange(values.shape[1])
    return [np.nan_to_num(ordered[np.round(share * last).astype(np.int64), columns]) for share in shares]


def _sound_reach(distances: Array, most_slips: int, chance: float) -> tuple[Array, Array]:
    """Each column's greatest distance that is not wild, and the factor by which a further one may exceed it.

    `distances` has a row for each bag, the greatest first. In a power-law tail the gap between the logarithms of the
    two greatest is exponential, with a mean that Hill's estimator takes from those below. A far wider gap is a slip.
    """
    count, columns = len(distances), np.arange(distances.shape[1])
    tail, most = int(np.clip(count // 4, 3, _TAIL_BAGS)), max(2, count // 20)
    logs = np.log(np.maximum(distances[: most + tail + 1], 1e-300))
    sums = np.cumsum(np.vstack([np.zeros(len(columns)), logs]), axis=0)
    mean_gaps = (sums[tail:-1] - sums[: most + 1]) / tail - logs[tail:]  # of the tail from each rank on
    critical = tail * ((len(columns) / chance) ** (1 / tail) - 1)  # allows for the estimator's error
    leeways = np.exp(np.clip(critical * mean_gaps, np.log(_FAR), 100))
    above, below = distances[:most], distances[1 : most + 1]
    is_gap = (above > below * leeways[1:]) & (below > 0) & (np.cumsum(above > below, axis=0) <= most_slips)
    first_sound = (is_gap * np.arange(1, most + 1)[:, None]).max(axis=0)
    return distances[first_sound, columns], leeways[first_sound, columns]

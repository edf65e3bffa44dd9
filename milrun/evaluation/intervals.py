"""The 95% interval and the t-test of a metric, from its standard error."""

from collections.abc import Mapping
from math import isfinite, nan, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from milrun.core.outcomes.metrics import metric_info
from milrun.core.table import BagTable

ALPHA = 0.05
_ROUNDING = 5e-10  # scores are stored to ten places
_WIDEST_LOG = 7  # an interval that reaches a thousand times as far from its bound says nothing
# Noise alone makes the calibration error positive, so an interval round it seldom holds the truth.
BIASED = ("calibration_error",)
_SHARE_OF = {"accuracy": "bags", "sensitivity": "positive", "specificity": "negative"}


class Interval(NamedTuple):
    """A metric with the ends of its 95% interval, which are NaN if it has none."""

    value: float
    low: float = nan
    high: float = nan


def counts_of(table: BagTable) -> dict[str, int]:
    """The numbers of bags, of any groups, and of each kind of label."""
    counts = {"bags": len(table), **table.outcome.counts(table.labels)}
    groups = len(table) if table.groups is None else len(pd.unique(table.groups))
    return counts if groups == len(table) else counts | {"groups": groups}


def sample_size(metric: str, counts: Mapping[str, float]) -> float:
    """About how many independent observations a metric rests on: most rest on the rarer class, or on the events."""
    bags = counts.get("bags", 0)
    rarest = min([counts[kind] for kind in ("positive", "negative", "events") if counts.get(kind)], default=bags)
    counted = counts.get(_SHARE_OF.get(metric, ""), rarest)
    return min(counted, counts.get("groups", bags))


class Measurement(NamedTuple):
    """A metric's value, or a difference of two, with its standard error and that error's degrees of freedom."""

    metric: str
    value: float
    error: float
    freedom: float
    size: float  # as `sample_size` gives it; it stands in for an error of zero

    @property
    def _quantile(self) -> float:
        """NaN if there can be no interval."""
        if self.metric in BIASED or np.isnan(self.error) or not self.freedom >= 1:
            return nan
        return float(special.stdtrit(self.freedom, 1 - ALPHA / 2))

    def _as_share(self) -> tuple[float, float]:
        """The value on a scale from 0 to 1, and the number of coin tosses whose mean would have the same error."""
        low, high = metric_info(self.metric).bounds
        share = min(1, max(0, (self.value - low) / (high - low)))
        if self.error < _ROUNDING or share in (0, 1):
            return share, self.size or nan
        return share, share * (1 - share) * ((high - low) / self.error) ** 2

    def interval(self) -> Interval:
        """An interval within the metric's bounds, which leans away from the nearer one.

        Between two bounds it is Wilson's, at the effective sample size. Beside one, it is symmetric in the logarithm of
        the distance from it. A symmetric interval misses too often there, as a value near a bound has little spread.
        """
        (low, high), value, t = metric_info(self.metric).bounds, self.value, self._quantile
        if np.isnan(t) or np.isnan(value):
            return Interval(value)
        if isfinite(low) and isfinite(high):
            share, size = self._as_share()
            centre = (share * size + t**2 / 2) / (size + t**2)
            half = t * sqrt(share * (1 - share) * size + t**2 / 4) / (size + t**2)
            ends = low + (high - low) * np.clip([centre - half, centre + half], 0, 1)
        elif self.error < _ROUNDING:
            return Interval(value)
        elif isfinite(low) or isfinite(high):
            bound = low if isfinite(low) else high
            if (reach := t * self.error / max(abs(value - bound), _ROUNDING)) > _WIDEST_LOG:
                return Interval(value)
            ends = np.sort(bound + (value - bound) * np.exp([-reach, reach]))
        else:
            ends = value + t * self.error * np.array([-1, 1])
        return Interval(value, float(np.minimum(ends[0], value)), float(np.maximum(ends[1], value)))

    def difference_interval(self) -> Interval:
        """The t interval of a difference. Without any spread, the two may yet differ on bags that were not seen."""
        (low, high), t = metric_info(self.metric).bounds, self._quantile
        half = t * self.error if self.error >= _ROUNDING else (high - low) * t**2 / (self.size + t**2)
        return Interval(self.value, self.value - half, self.value + half) if isfinite(half) else Interval(self.value)

    def p_value(self) -> float:
        """The two-sided t-test of a difference, which is below 0.05 just when `difference_interval` excludes zero."""
        (low, high), gap = metric_info(self.metric).bounds, abs(self.value)
        if np.isnan(self._quantile):
            return nan
        if self.error >= _ROUNDING:
            statistic = gap / self.error
        elif gap < _ROUNDING:
            return 1.0
        elif isfinite(high - low):
            statistic = sqrt(self.size * gap / max(high - low - gap, _ROUNDING))
        else:
            return nan
        return float(2 * special.stdtr(self.freedom, -statistic))

"""One metric of several methods on the same splits: its means, intervals and paired differences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from typing import NamedTuple

import numpy as np

from milrun.core.bags import Array
from milrun.evaluation.intervals import ALPHA, Interval, Measurement, sample_size
from milrun.report.analysis.statistics import holm

Rows = dict[str, dict[int, int]]  # each method's rows of `run.trials`, by trial
# Each bag both tests some fits and trains the others. Nadeau and Bengio's correction allows for the first, and leaves
# the interval of a mean too narrow where there is little signal. Counting it twice allows for both.
ROLES_OF_A_BAG = 2
# In a small test set the average precision is too high, and an interval round a mean of those misses too often.
BIASED_IN_FOLDS = ("average_precision",)


@dataclass(frozen=True)
class Estimate:
    """A mean over trials. A published one may have NaN for `std` and `trials`."""

    mean: float
    std: float
    trials: float


class Difference(NamedTuple):
    """One method minus another, with the test of it. `p_holm` allows for the other methods that are set against it."""

    interval: Interval
    p: float
    p_holm: float

    @property
    def significant(self) -> bool:
        """The one verdict on this pair of methods."""
        return self.p_holm < ALPHA


@dataclass(frozen=True, eq=False)
class Cell:
    """One dataset under one setting: a row of the tables. It may also hold a part of one, such as a subgroup."""

    dataset: str
    values: dict[str, Array]  # for each method, by trial; NaN where there is no score
    test_ratio: float = 0.0  # test bags over training bags
    metric: str = "accuracy"
    corrected: bool = True  # whether the tests of differences allow for the bags that trials share
    counts: dict[str, int] = field(default_factory=dict)  # of bags, groups and kinds of label
    draws: dict[str, Array] = field(default_factory=dict)  # with a single trial, each method's bootstrap resamples
    chance_variance: float = np.nan  # where it is known: of a trial's value by chance, on a scale from 0 to 1
    settings: dict[str, str] = field(default_factory=dict)  # those that are swept
    protocol: dict[str, str] = field(default_factory=dict)  # its `kind`, and every option
    stand_in: str | None = None
    rows: Rows = field(default_factory=dict)
    statuses: dict[str, set[str]] = field(default_factory=dict)
    published: dict[str, Estimate] = field(default_factory=dict)  # also of methods that were not run

    @property
    def trials(self) -> int:
        """The number of splits. A slow method may have been given only the first few."""
        return max(map(len, self.values.values()))

    @property
    def folds(self) -> int:
        """The number of trials in a repeat of cross-validation; else 1."""
        return int(self.protocol["folds"]) if self.protocol.get("kind") == "cross-validation" else 1

    @property
    def repeated(self) -> bool:
        """Whether it has several repeats of cross-validation."""
        return self.trials > self.folds > 1

    def planned(self, method: str) -> int:
        """The number of trials that a method was given."""
        return len(self.rows[method]) if self.rows else self.trials

    def shared(self, methods: Sequence[str]) -> Array:
        """Trials by methods, for the trials that all of `methods` have a score in."""
        values = np.column_stack([self.values[method] for method in methods])
        return values.compress(~np.isnan(values).any(axis=1), axis=0)

    def means(self, methods: Sequence[str]) -> Array:
        """Each method's mean, without the trials in which any of them failed, so that failing favours none."""
        values = np.column_stack([self.values[method] for method in methods])
        planned = np.arange(len(values))[:, None] < [self.planned(method) for method in methods]
        used = planned & ~(planned & np.isnan(values)).any(axis=1, keepdims=True)
        counts = used.sum(axis=0)
        return np.asarray(np.where(used, values, 0).sum(axis=0) / np.where(counts, counts, np.nan))

    def differences(self, method: str, other: str) -> Array:
        """`method` minus `other`, in each trial that both have a score in."""
        values = self.shared([method, other])
        return values[:, 0] - values[:, 1]

    def estimate(self, method: str) -> Estimate:
        """The method's mean and standard deviation over the trials that it has a score in."""
        values = self.shared([method])[:, 0]
        return Estimate(float(values.mean()) if len(values) else np.nan, _deviation(values), len(values))

    def spread(self, method: str) -> float:
        """The standard deviation that tables show: of the whole repeats' means if there are repeats, else of trials."""
        if not self.repeated:
            return self.estimate(method).std
        values = self.values[method]
        means = values[: len(values) - len(values) % self.folds].reshape(-1, self.folds).mean(axis=1)
        return _deviation(means[~np.isnan(means)])

    def _measured(self, values: Array, draws: Array | None, ratio: float) -> Measurement:
        """With `ratio`, test bags over training bags, the error is that of Nadeau and Bengio's corrected t-test."""
        size, mean = sample_size(self.metric, self.counts), float(values.mean()) if len(values) else np.nan
        if draws is not None:
            return Measurement.resampled(self.metric, mean, draws, size)
        error = _deviation(values) * np.sqrt(1 / max(1, len(values)) + ratio)
        return Measurement(self.metric, mean, float(error), len(values) - 1, size)

    def measurement(self, method: str) -> Measurement:
        """The method's mean, with its standard error."""
        values, ratio = self.shared([method])[:, 0], ROLES_OF_A_BAG * self.test_ratio
        found = self._measured(values, self.draws.get(method), ratio)
        if method in self.draws or np.isnan(found.error):
            return found
        if not np.isnan(self.chance_variance):  # which, unlike the spread of a few trials, can give a very small p
            # Folds test every bag, so no error comes from the choice of splits; but some may lack a rare label.
            factor = ratio * self.planned(method) / len(values) if self.folds > 1 else 1 / len(values) + ratio
            tosses = 0.25 / (self.chance_variance * factor)
            return Measurement(self.metric, found.value, 0.0, found.size - 1, tosses)
        if self.metric in BIASED_IN_FOLDS:
            return found._replace(error=np.nan)
        return found._replace(error=max(found.error, self._least_error(found.value)))

    def _least_error(self, value: float) -> float:
        """The error that comes from the classes' shares. Stratified splits keep those fixed, and so hide it."""
        bags = self.counts.get("positive" if self.metric == "ppv" else "bags")
        if bags and self.metric in ("accuracy", "ppv", "npv", "f1"):
            return sqrt(value * (1 - value) / bags)
        return value / sqrt(bags) if bags and self.metric == "brier" else 0.0

    def against(self, centre: str, methods: Sequence[str]) -> dict[str, Difference]:
        """Each other method minus `centre`, on the trials that the two share."""
        found, ratio = {}, self.test_ratio if self.corrected else 0.0
        for name in methods:
            if name != centre and len(differences := self.differences(name, centre)):
                draws = self.draws[name] - self.draws[centre] if {name, centre} <= self.draws.keys() else None
                found[name] = self._measured(differences, draws, ratio)
        p_values = np.array([item.p_value() for item in found.values()])
        tests = zip(found.items(), p_values.tolist(), holm(p_values).tolist(), strict=True)
        return {name: Difference(item.difference_interval(), p, p_holm) for (name, item), p, p_holm in tests}


def _deviation(values: Array) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else np.nan


def shared_means(cells: Sequence[Cell], methods: Sequence[str]) -> Array:
    """Cells by methods: the means that mean rows and ranks are made of."""
    return np.array([cell.means(methods) for cell in cells])


def interval_over(cells: Sequence[Cell], method: str, mean: float) -> Interval:
    """The interval of a method's `mean` over cells. Datasets are independent, and the cells of one err together."""
    reaches: dict[str, Array] = {}
    for cell in cells:
        value, low, high = cell.measurement(method).interval()
        reaches[cell.dataset] = reaches.get(cell.dataset, 0) + np.array([value - low, high - value])
    below, above = np.linalg.norm(list(reaches.values()), axis=0) / len(cells)
    return Interval(mean, mean - below, mean + above)

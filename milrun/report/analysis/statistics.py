"""The means, intervals and tests of a report, as functions of arrays of scores. Nothing here knows a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import comb, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from milrun.core.bags import Array
from milrun.evaluation.intervals import ALPHA, Interval, Measurement, sample_size
from milrun.evaluation.resampling import Resampled

MARGIN = 0.02  # of accuracy: the least difference that is taken to matter
# Each bag both tests some fits and trains the others. Nadeau and Bengio's correction allows for the first, and leaves
# the interval of a mean too narrow where there is little signal. Counting it twice allows for both.
_ROLES_OF_A_BAG = 2
# In a small test set the average precision is too high, and an interval round a mean of those misses too often.
BIASED_IN_FOLDS = ("average_precision",)


def rounded(values: Any) -> Any:
    """`values` without rounding noise, so that equal means compare as equal. Scores are stored to ten places."""
    return np.round(values, 9)


def holm(p_values: Array) -> Array:
    """P-values under Holm's correction for their number. Those that are NaN stay so, and are not counted."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)))
    return corrected


def _std(values: Array) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else np.nan


# Within one dataset and setting


class Estimate(NamedTuple):
    """A mean over trials. A published one may have NaN for `std` and `trials`."""

    mean: float = np.nan
    std: float = np.nan
    trials: float = np.nan


class Contrast(NamedTuple):
    """A tested figure: one method minus another, or a target's metric against chance.

    `adjusted` allows for the other tests: it is Holm's p among methods, and among targets it is q, the least false
    discovery rate that finds this one.
    """

    interval: Interval
    p: float
    adjusted: float

    @property
    def significant(self) -> bool:
        """The one verdict on it."""
        return self.adjusted < ALPHA


@dataclass(frozen=True, eq=False)
class Cell:
    """One metric of several methods on the same splits.

    It is a cell of the experiment's design, which is one dataset under one setting, and so a *row* of the tables. It
    may also hold a part of such a cell, such as a subgroup of its bags.
    """

    dataset: str
    values: dict[str, Array]  # for each method, by trial; NaN where there is no score
    test_ratio: float = 0.0  # test bags over training bags
    metric: str = "accuracy"
    counts: dict[str, int] = field(default_factory=dict)  # of bags, groups and kinds of label
    resampled: Resampled | None = None  # the source of its intervals; without it, they come from the trials' spread
    settings: dict[str, str] = field(default_factory=dict)  # those that are swept
    protocol: dict[str, str] = field(default_factory=dict)  # its `kind`, and every option
    stand_in: str | None = None  # the paper's dataset that this one stands in for
    rows: dict[str, dict[int, int]] = field(default_factory=dict)  # each method's rows of `run.trials`, by trial
    published: dict[str, Estimate] = field(default_factory=dict)  # also of methods that were not run
    corrected: bool = True  # whether t-tests allow for the bags that trials share

    @property
    def trials(self) -> int:
        """The number of splits. A slow method may have been given only the first few."""
        return max(map(len, self.values.values()))

    @property
    def folds(self) -> int:
        """The number of trials in a repeat of cross-validation; else 1."""
        return int(self.protocol["folds"]) if self.protocol.get("kind") == "cross-validation" else 1

    def planned(self, method: str) -> int:
        """The number of trials that a method was given."""
        return len(self.rows[method]) if self.rows else self.trials

    def finished(self, method: str) -> Array:
        """A method's scores in the trials that it has one in."""
        return np.asarray(self.values[method][~np.isnan(self.values[method])])

    def paired(self, methods: Sequence[str]) -> Array:
        """The scores as (trials, methods), in the trials that all of `methods` have one in."""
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
        values = self.paired([method, other])
        return values[:, 0] - values[:, 1]

    def estimate(self, method: str) -> Estimate:
        """The method's mean and standard deviation over the trials that it has a score in."""
        values = self.finished(method)
        return Estimate(float(values.mean()) if len(values) else np.nan, _std(values), len(values))

    def spread(self, method: str) -> float:
        """The standard deviation that tables show: of the whole repeats' means if there are repeats, else of trials."""
        if not self.trials > self.folds > 1:
            return self.estimate(method).std
        values = self.values[method]
        means = values[: len(values) - len(values) % self.folds].reshape(-1, self.folds).mean(axis=1)
        return _std(means[~np.isnan(means)])

    def _measured(self, values: Array, method: str, minus: str | None = None) -> Measurement:
        """The mean of a method's `values`, or of its differences from another's, with its standard error.

        Without resamples, the error is that of Nadeau and Bengio's corrected t-test, or of the plain one.
        """
        mean = float(values.mean()) if len(values) else np.nan
        if self.resampled:
            return self.resampled.measurement(self.metric, mean, method, minus)
        ratio = self.test_ratio * (1 if minus else _ROLES_OF_A_BAG) if self.corrected else 0.0
        error = _std(values) * np.sqrt(1 / max(1, len(values)) + ratio)
        return Measurement(self.metric, mean, float(error), len(values) - 1, sample_size(self.metric, self.counts))

    def measurement(self, method: str) -> Measurement:
        """The method's mean, with its standard error."""
        mean = self._measured(self.finished(method), method)
        if self.metric in BIASED_IN_FOLDS and self.trials > 1:
            return mean._replace(error=np.nan)
        return mean if self.resampled else mean._replace(error=np.maximum(mean.error, self._least_error(mean.value)))

    def _least_error(self, value: float) -> float:
        """The error that comes from the classes' shares. Stratified splits keep those fixed, and so hide it."""
        bags = self.counts.get("positive" if self.metric == "ppv" else "bags")
        if bags and self.metric in ("accuracy", "ppv", "npv", "f1"):
            return sqrt(value * (1 - value) / bags)
        return value / sqrt(bags) if bags and self.metric == "brier" else 0.0

    def interval(self, method: str) -> Interval:
        """The method's mean, with its 95% interval."""
        return self.measurement(method).interval()

    def against(self, baseline: str, methods: Sequence[str]) -> dict[str, Contrast]:
        """Each other method minus `baseline`."""
        differences = {name: self.differences(name, baseline) for name in methods if name != baseline}
        means = {name: self._measured(values, name, baseline) for name, values in differences.items() if len(values)}
        p_values = np.array([mean.p_value() for mean in means.values()])
        tests = zip(means.items(), p_values.tolist(), holm(p_values).tolist(), strict=True)
        return {name: Contrast(mean.difference_interval(), p, p_holm) for (name, mean), p, p_holm in tests}


# Across datasets and settings


def cell_means(cells: Sequence[Cell], methods: Sequence[str]) -> Array:
    """The means that mean rows and ranks are made of: (cells, methods)."""
    return np.array([cell.means(methods) for cell in cells])


def overall_means(cells: Sequence[Cell], methods: Sequence[str]) -> dict[str, float]:
    """Each method's mean over the cells."""
    return dict(zip(methods, cell_means(cells, methods).mean(axis=0), strict=True))


def interval_over(cells: Sequence[Cell], method: str, mean: float) -> Interval:
    """The interval of a method's `mean` over cells. Datasets are independent, and the cells of one err together."""
    widths: dict[str, Array] = {}
    for cell in cells:
        value, low, high = cell.interval(method)
        widths[cell.dataset] = widths.get(cell.dataset, 0) + np.array([value - low, high - value])
    below, above = np.linalg.norm(list(widths.values()), axis=0) / len(cells)
    return Interval(mean, mean - below, mean + above)


class Gain(NamedTuple):
    """A mean difference, with the half-width of its interval."""

    mean: float
    half_width: float

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ± {self.half_width:.3f}"


def mean_interval(samples: list[Array], alpha: float = ALPHA, test_ratios: Sequence[float] | float = 0.0) -> Gain:
    """The mean of independent samples' means, with its Welch-Satterthwaite interval.

    With `test_ratios`, each sample's variance gets Nadeau and Bengio's correction for the data that its trials share.
    """
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([sample.var(ddof=1) for sample in samples]) * (1 / sizes + np.asarray(test_ratios))
    mean, total = float(rounded(np.mean([sample.mean() for sample in samples]))), variances.sum()
    if rounded(np.sqrt(total)) == 0:  # a few scores often differ by the same amount by chance, so the signs decide
        return Gain(mean, 0.0 if mean == 0 or 2 * 0.5 ** sizes.sum() < alpha else np.inf)
    freedom = total**2 / (variances**2 / (sizes - 1)).sum()
    return Gain(mean, float(stats.t.isf(alpha / 2, freedom) * np.sqrt(total) / len(samples)))


def wilcoxon(differences: Array) -> float:
    """The two-sided p-value of the signed-rank test, with zeros left out. It is exact for up to 50 differences."""
    differences = differences[differences != 0]
    if len(differences) > 50:
        return float(stats.wilcoxon(differences, method="approx").pvalue)
    # scipy's exact distribution assumes that no ranks are tied. Doubled, the tied ones are whole numbers too.
    ranks, chances = (2 * stats.rankdata(np.abs(differences))).astype(int), np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(1.0, 2 * float(chances[: smaller_sum + 1].sum()))


class Ranking:
    """Methods' mean ranks over some datasets, with Wilcoxon's test of each pair under Holm's correction.

    `scores` has the shape (datasets, methods). The highest score gets rank 1.
    """

    def __init__(self, scores: Array, methods: Sequence[str]) -> None:
        self.datasets = len(scores)
        self._scores = dict(zip(methods, scores.T, strict=True))
        ranks = zip(methods, stats.rankdata(-rounded(scores), axis=1).mean(axis=0).tolist(), strict=True)
        self.mean_ranks: dict[str, float] = dict(sorted(ranks, key=lambda item: item[1]))  # the best first
        pairs = list(combinations(methods, 2))
        p = np.array([wilcoxon(self.leads(*pair)) for pair in pairs])
        # For each pair, before and after the correction.
        self.p_values = {frozenset(pair): both for pair, both in zip(pairs, np.c_[p, holm(p)].tolist(), strict=True)}
        # Whether there are so many datasets that winning them all would be significant.
        self.can_decide = 2 * 0.5**self.datasets * comb(len(methods), 2) < ALPHA

    def leads(self, method: str, other: str) -> Array:
        """By how much `method` is better than `other` on each dataset."""
        return np.asarray(rounded(self._scores[method] - self._scores[other]))

    def verdict(self, method: str, other: str) -> int:
        """1 if `method` is significantly better than `other`, -1 if it is worse, and else 0."""
        if self.p_values[frozenset((method, other))][1] >= ALPHA:
            return 0
        leads = self.leads(method, other)
        leads = leads[leads != 0]
        return int(np.sign(np.sign(leads) @ stats.rankdata(np.abs(leads))))

    def sign_test(self, method: str, other: str) -> float:
        """The two-sided p-value of the count of datasets that `method` wins, with ties left out."""
        leads = self.leads(method, other)
        return float(stats.binomtest(int((leads > 0).sum()), np.count_nonzero(leads)).pvalue) if leads.any() else 1.0

    def friedman_test(self) -> float:
        """The p-value of the hypothesis that three or more methods all rank alike."""
        scores = rounded(list(self._scores.values()))
        return float(stats.friedmanchisquare(*scores).pvalue) if np.ptp(scores, axis=0).any() else 1.0

    def critical_difference(self) -> float:
        """The least gap in mean rank to one method that Bonferroni and Dunn's test calls significant (Demšar 2006)."""
        count = len(self._scores)
        return float(stats.norm.isf(ALPHA / 2 / (count - 1)) * sqrt(count * (count + 1) / (6 * self.datasets)))

    def cliques(self) -> list[list[str]]:
        """The longest stretches of the ranking within which no two methods differ significantly."""
        names, cliques, end = list(self.mean_ranks), [], 0
        for start in range(len(names)):
            stop = max(end, start + 1)
            while stop < len(names) and not any(self.verdict(name, names[stop]) for name in names[start:stop]):
                stop += 1
            if stop > end and stop - start > 1:
                cliques.append(names[start:stop])
            end = stop
        return cliques

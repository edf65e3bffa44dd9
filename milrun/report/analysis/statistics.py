"""Significance tests, as plain functions of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from scipy import stats

from milrun.core.bags import Array
from milrun.evaluation.intervals import ALPHA

MARGIN = 0.02  # of accuracy: the least difference that is taken to matter
_DIGITS = 9  # scores are stored to ten places, so anything finer is rounding


def settled(values: Array) -> Array:
    """`values` without rounding noise, so that equal means compare as equal."""
    return np.round(values, _DIGITS)


def mean_interval(
    samples: list[Array], alpha: float = ALPHA, test_ratios: Sequence[float] | float = 0.0
) -> tuple[float, float]:
    """The mean of independent samples' means, and the half-width of its Welch-Satterthwaite interval.

    With `test_ratios`, each sample's variance gets Nadeau and Bengio's correction for the data that its trials share.
    """
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([sample.var(ddof=1) for sample in samples]) * (1 / sizes + np.asarray(test_ratios))
    mean, total = float(settled(np.array([sample.mean() for sample in samples]).mean())), variances.sum()
    if settled(np.sqrt(total)) == 0:  # a few scores often differ by the same amount by chance, so the signs decide
        return mean, 0.0 if mean == 0 or 2 * 0.5 ** sizes.sum() < alpha else np.inf
    freedom = total**2 / (variances**2 / (sizes - 1)).sum()
    return mean, float(stats.t.isf(alpha / 2, freedom) * np.sqrt(total) / len(samples))


def holm(p_values: Array) -> Array:
    """P-values under Holm's correction for their number. Those that are NaN stay so, and are not counted."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)))
    return corrected


def wilcoxon(differences: Array) -> float:
    """The two-sided p-value of the signed-rank test, with ties left out. It is exact for up to 50 differences."""
    differences = settled(differences)[settled(differences) != 0]
    if not len(differences):
        return 1.0
    return float(stats.wilcoxon(differences, method="exact" if len(differences) <= 50 else "approx").pvalue)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Methods' mean ranks over some datasets, with Wilcoxon's test of each pair under Holm's correction."""

    scores: dict[str, Array]  # on each dataset; more is better
    mean_ranks: dict[str, float]  # the best first
    p_values: dict[frozenset[str], tuple[float, float]]  # before and after the correction

    @property
    def datasets(self) -> int:
        """The number of datasets."""
        return len(next(iter(self.scores.values())))

    @property
    def can_decide(self) -> bool:
        """Whether there are so many datasets that winning them all would be significant."""
        return 2 * 0.5**self.datasets * comb(len(self.scores), 2) < ALPHA

    def verdict(self, method: str, other: str) -> int:
        """1 if `method` is significantly better than `other`, -1 if it is worse, and else 0."""
        if self.p_values[frozenset((method, other))][1] >= ALPHA:
            return 0
        leads = settled(self.scores[method] - self.scores[other])
        leads = leads[leads != 0]
        return int(np.sign(np.sign(leads) @ stats.rankdata(np.abs(leads))))

    def cliques(self) -> list[list[str]]:
        """The longest stretches of the ranking within which no two methods differ significantly."""
        names, found, end = list(self.mean_ranks), [], 0
        for start in range(len(names)):
            stop = max(end, start + 1)
            while stop < len(names) and not any(self.verdict(name, names[stop]) for name in names[start:stop]):
                stop += 1
            if stop > end and stop - start > 1:
                found.append(names[start:stop])
            end = stop
        return found


def rank(scores: Array, methods: Sequence[str]) -> Ranking:
    """`scores` has a row for each dataset and a column for each method. The highest score gets rank 1."""
    columns = dict(zip(methods, scores.T, strict=True))
    ranks = zip(methods, stats.rankdata(-settled(scores), axis=1).mean(axis=0).tolist(), strict=True)
    pairs = list(combinations(methods, 2))
    p = np.array([wilcoxon(columns[first] - columns[second]) for first, second in pairs])
    tests = zip(map(frozenset, pairs), zip(p.tolist(), holm(p).tolist(), strict=True), strict=True)
    return Ranking(columns, dict(sorted(ranks, key=lambda item: item[1])), dict(tests))

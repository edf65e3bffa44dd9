"""Rank tests of whether a column with a value for each bag predicts a target, for the checks that look for leaks."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import scipy

from milrun.core.bags import Array
from milrun.core.groups import as_codes

_SIGNIFICANCE = 1e-3  # how often any of the columns may seem to decide a target that it has nothing to do with
_MIN_BAGS_PER_CATEGORY = 5


def decides(columns: Array, targets: Array, bar: float, bar_for_numbers: float | None = None) -> Array:
    """Whether each column's Gini correlation with some target is significant, and at least `bar`.

    That is 2 AUC - 1 for a target of two values, and Spearman's ρ for one without ties. Both arrays have a row for
    each independent bag, and NaN where a value is unknown. A target of more than two values has `bar_for_numbers`, if
    that is given.
    """
    deciding = np.zeros(columns.shape[1], dtype=bool)
    critical = -NormalDist().inv_cdf(_SIGNIFICANCE / 2 / max(1, columns.shape[1] * targets.shape[1]))
    for same_columns, has_column in _by_missing_pattern(columns):
        for same_targets, has_target in _by_missing_pattern(targets):
            rows = has_column & has_target
            if (count := rows.sum()) < critical**2:  # even ρ = 1 could be chance
                continue
            x, y = _centred_ranks(columns[rows][:, same_columns]), _centred_ranks(targets[rows][:, same_targets])
            products, ordered = np.abs(x.T @ y), np.sort(y, axis=0)
            max_products = np.arange(count) @ ordered  # with a column that is in the target's own order
            thresholds = np.where((np.diff(ordered, axis=0) > 0).sum(axis=0) > 1, bar_for_numbers or bar, bar)
            standard_errors = np.sqrt(np.outer((x**2).sum(axis=0), (y**2).sum(axis=0)) / (count - 1))
            significant = products > critical * standard_errors
            deciding[same_columns] |= (significant & (products >= thresholds * max_products)).any(axis=1)
    return deciding


def categories_decide(codes: Array, targets: Array, bar: float, bar_for_numbers: float | None = None) -> bool:
    """`decides` for one column of categories, numbered from 0, when each stands for its bags' mean target."""
    for target in targets.T:
        rows = ~np.isnan(codes + target)
        categories = as_codes(codes[rows])
        if rows.any() and categories.max() < len(categories) / _MIN_BAGS_PER_CATEGORY:
            means = _mean_ranks(categories, target[rows])
            if decides(means[categories, None], target[rows, None], bar, bar_for_numbers)[0]:
                return True
    return False


def decides_classes(column: Array, classes: Array, bar: float) -> bool:
    """`decides` for classes that have no order, and so take that of their mean ranks. An unknown class is -1."""
    rows = ~np.isnan(column) & (classes >= 0)
    codes = as_codes(classes[rows])
    means = _mean_ranks(codes, column[rows])
    are_large = len(means) < len(codes) / _MIN_BAGS_PER_CATEGORY
    return are_large and bool(decides(column[rows, None], means[codes, None], bar)[0])


def differ_by_site(sites: Array, targets: Array) -> float:
    """The p-value that no target differs between the sites: an analysis of variance on ranks, with Bonferroni."""
    min_p_value = 1.0
    for columns, rows in _by_missing_pattern(targets):
        codes, ranks = as_codes(sites[rows]), _centred_ranks(targets[rows][:, columns])
        sizes = np.bincount(codes)
        if 1 < len(sizes) < len(codes) and (varies := ranks.any(axis=0)).any():
            sums = np.zeros((len(sizes), varies.sum()))
            np.add.at(sums, codes, ranks[:, varies])
            explained = ((sums**2 / sizes[:, None]).sum(axis=0) / (ranks[:, varies] ** 2).sum(axis=0)).max()
            # In a small study even a perfect fit may be chance, which the F distribution does not know.
            log_chance = scipy.special.gammaln(sizes + 1).sum() - scipy.special.gammaln(len(codes) + 1)
            floor = scipy.special.expit(log_chance) * 2
            p_value = scipy.special.betainc((len(codes) - len(sizes)) / 2, (len(sizes) - 1) / 2, max(0, 1 - explained))
            min_p_value = min(min_p_value, max(floor, p_value) * targets.shape[1])
    return float(min_p_value)


def _by_missing_pattern(values: Array) -> list[tuple[Array, Array]]:
    """The sets of columns that have their values in the same rows, each with those rows."""
    known = ~np.isnan(values)
    patterns = as_codes([column.tobytes() for column in np.packbits(known, axis=0).T])
    return [(patterns == code, known[:, first]) for code, first in enumerate(np.unique(patterns, return_index=True)[1])]


def _mean_ranks(codes: Array, values: Array) -> Array:
    return np.asarray(np.bincount(codes, _centred_ranks(values)) / np.bincount(codes))


def _centred_ranks(values: Array) -> Array:
    return np.asarray(pd.DataFrame(values).rank().to_numpy().reshape(values.shape) - (len(values) + 1) / 2)

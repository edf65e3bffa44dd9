"""Finds the feature columns that are constant within the bags or give the target away, which are then left out."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.errors import InputError, quoted
from milrun.core.findings import Finding
from milrun.data.cohort import Cohort
from milrun.data.options import option
from milrun.learning.checks import BLANKS_DECIDE
from milrun.numerics.association import categories_decide, decides, decides_classes

# Gini correlations, as `decides` takes them.
_VALUES_DECIDE = 0.98  # an honest feature may be strong, so one instance's value must give an AUC of 0.99
_VALUES_DECIDE_A_NUMBER = 0.95
_ABSENCE_TELLS = 0.3  # being blank throughout a bag is a fact about the bag, so an AUC of 0.65 is enough
_SLIPS = 0.05  # the share of the bags in which a constant column may vary, or of its range by which it may
_FEW_COLUMNS = 3
_FEWEST_BAGS = 10  # of several instances, where most have one


class Summary(NamedTuple):
    """Statistics of each column in each bag. All but `sizes` have the shape (bags, columns)."""

    sizes: Array
    lows: Array
    highs: Array
    blanks: Array  # how many values are missing
    samples: Array  # one instance, drawn at random

    @staticmethod
    def of(bags: Bags, rng: np.random.Generator) -> "Summary":
        """The summary of bags which are in memory."""
        values = np.asarray(bags.instances, np.result_type(bags.dtype, np.float32))  # halves compare slowly
        bags, blanks = bags.with_instances(values), np.isnan(values)
        counts = bags.sum(blanks.astype(np.int32)) if blanks.any() else np.zeros((len(bags), bags.n_features), np.int32)
        return Summary(bags.sizes, *bags.extremes(), counts, values[bags.offsets[:-1] + rng.integers(bags.sizes)])

    def merged(self, merged_bag_of: Array) -> "Summary":
        """The summary after merging. `merged_bag_of` has the merged bag of each of these, in order."""
        starts = np.flatnonzero(np.diff(merged_bag_of, prepend=-1))
        sizes, blanks = np.add.reduceat(self.sizes, starts), np.add.reduceat(self.blanks, starts)
        lows, highs = np.fmin.reduceat(self.lows, starts), np.fmax.reduceat(self.highs, starts)
        return Summary(sizes, lows, highs, blanks, self.samples[starts])


def left_out(
    unmerged: Summary, cohort: Cohort, present: Array, names: list[str], kept: Array, texts: Sequence[int] = ()
) -> Array:
    """Which columns are left out. A notice names them.

    `unmerged` is of the source's own bags at `present`. The columns at `texts` hold numbered categories.
    """
    bags = unmerged.merged(cohort.merged_bag_of[present])
    table = cohort.table.at(np.unique(cohort.merged_bag_of[present]))
    targets = table.targets()  # of every bag, since a few patients can show a leak too
    constant = _is_constant(unmerged) | _is_constant(bags)
    blanks = bags.blanks / bags.sizes[:, None]
    by_blanks, has_blanks = np.zeros(len(names), dtype=bool), blanks.any(axis=0)
    by_blanks[has_blanks] = decides(blanks[:, has_blanks], targets, BLANKS_DECIDE)
    by_patient, their_targets = table.independent_targets()
    by_blanks[has_blanks] |= decides(np.floor(blanks[by_patient][:, has_blanks]), their_targets, _ABSENCE_TELLS)
    if len(table.outcome.class_names) > 2 and targets.shape[1] > 1:  # an honest marker may pick out one class of many
        by_values = np.array([decides_classes(column, table.labels, _VALUES_DECIDE) for column in bags.samples.T])
    else:
        by_values = decides(bags.samples, targets, _VALUES_DECIDE, _VALUES_DECIDE_A_NUMBER)
    for column in texts:
        by_values[column] = categories_decide(bags.samples[:, column], targets, _VALUES_DECIDE, _VALUES_DECIDE_A_NUMBER)

    by_values = _if_few(by_values, ~constant)
    constant = (constant | _if_few(_is_nearly_constant(bags), ~constant)) & ~kept
    telling = (by_values | by_blanks) & ~constant & ~kept
    if (constant | telling).all():
        raise InputError(
            f"no feature is left: each of {quoted(names)} is constant within the bags, or gives the target away; to "
            f"use them regardless, name them in {option('keep')}"
        )
    of_constant = Finding.CONSTANT_IN_FILES if cohort.parsed.is_label_table else Finding.CONSTANT_COLUMN
    for finding, columns, why in (
        (of_constant, constant, "constant within the bags, or nearly, as another outcome would be"),
        (Finding.TELLING_COLUMN, telling, "with values or blanks that nearly decide the target alone"),
    ):
        if columns.any():
            cohort.remarks.notices.append(finding.act(f"{quoted(list(compress(names, columns)), 50)}, {why}"))
    return np.asarray(constant | telling)


def _if_few(flagged: Array, among: Array) -> Array:
    """The `flagged` columns `among` some, or none if they are many: that is the nature of the data, and no leak."""
    most = min(max(_FEW_COLUMNS, among.sum() / 3), among.sum() - 1)
    return np.asarray(flagged & among & ((flagged & among).sum() <= most))


def _informative_bags(bags: Summary) -> Array:
    """The bags that have several instances, if they are enough to show that a column is constant within bags."""
    several = bags.sizes > 1
    return np.asarray(several & (several.sum() >= min(_FEWEST_BAGS, len(several) / 2)))


def _is_constant(bags: Summary) -> Array:
    """Which columns have one value for each bag, but for a few slips."""
    if not (several := _informative_bags(bags)).any():
        return np.zeros(bags.lows.shape[1], dtype=bool)
    lows, varies = bags.lows[several], (bags.lows < bags.highs)[several]
    constant = varies.mean(axis=0) <= _SLIPS
    for column in np.flatnonzero(constant):
        # A feature that is nearly always 0 also varies in few bags, but then has one value in all the others.
        _, counts = np.unique(lows[~varies[:, column], column], return_counts=True)
        constant[column] = counts.sum() - counts.max() > 4 * varies[:, column].sum()
    return np.asarray(constant)


def _is_nearly_constant(bags: Summary) -> Array:
    """Which columns hardly vary within a bag, beside how they differ between most bags, as a time stamp does."""
    if (several := _informative_bags(bags)).sum() < _FEWEST_BAGS:
        return np.zeros(bags.lows.shape[1], dtype=bool)
    lows, highs = (np.nan_to_num(ends[several]).astype(np.float64) for ends in (bags.lows, bags.highs))
    between = np.ptp(np.quantile(lows, [0.1, 0.9], axis=0), axis=0)
    return np.asarray(np.quantile(highs - lows, 1 - 2 * _SLIPS, axis=0) < _SLIPS * between)

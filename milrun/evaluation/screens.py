"""Testing each of many targets against chance, by a null from permuted copies of them."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import pandas as pd
from scipy import stats

from milrun.core.bags import Array
from milrun.core.dataset import Dataset
from milrun.core.groups import as_codes
from milrun.core.outcomes.outcome import Outcome
from milrun.core.outcomes.several import Several
from milrun.evaluation.effects import mean_by_bag
from milrun.evaluation.resampling import Resampling, each_bag_once
from milrun.learning.predictions import Predictions

PERMUTED = "permuted"  # the companion of a trial's predictions: those of the copies, one copy after another
FEWEST_TARGETS = 10  # with fewer, the copies would take far longer than the targets, and gain little
_PERMUTED_TARGETS = 300  # at least
_TAIL = 0.1  # the share of the null that its upper tail is drawn through


def with_permuted_targets(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """The dataset with copies of its targets in their place, each of which is permuted by itself."""
    assert isinstance(dataset.outcome, Several)
    copies, together = ceil(_PERMUTED_TARGETS / len(dataset.outcome.parts)), dataset.together
    groups = np.arange(len(dataset.labels)) if together is None else as_codes(together)
    labels = np.column_stack([column[permutation(groups, rng)] for column in np.tile(dataset.labels, copies).T])
    return dataset.with_table(replace(dataset.table, outcome=Several(dataset.outcome.parts * copies), labels=labels))


def permutation(groups: Array, rng: np.random.Generator) -> Array:
    """For each bag, the bag whose label it takes. Groups of about one size swap their labels.

    A label that is alike within a patient or a hospital stays so, and chance can then do as much as it can for the real
    one. A group that is larger than its partner takes some labels twice.
    """
    sizes = np.bincount(groups)
    by_size, partners = np.argsort(sizes * rng.lognormal(0, 0.3, len(sizes))), np.empty(len(sizes), int)
    swapped = np.arange(len(sizes)) ^ 1
    partners[by_size] = by_size[np.where(swapped < len(sizes), swapped, swapped - 2)]
    members, starts = np.lexsort((rng.random(len(groups)), groups)), np.cumsum(sizes) - sizes
    places, partner = np.argsort(members) - starts[groups], partners[groups]
    return np.asarray(members[starts[partner] + places % sizes[partner]])


def stacked(copies: Predictions, outcome: Outcome) -> Predictions:
    """The predictions of `with_permuted_targets` as those of the real outcome, with the bags once for each copy."""
    count = copies.outcome.width // outcome.width
    table = copies.table.without_columns().at(np.tile(np.arange(len(copies.ids)), count))
    labels, scores = (np.vstack(np.hsplit(values, count)) for values in (copies.truth, copies.scores))
    return Predictions(replace(table, outcome=outcome, labels=labels), scores)


def p_values(trials: Sequence[Predictions]) -> Array:
    """For each target, the chance that scores which know nothing would agree with it as well. NaN if it is constant.

    Without permuted copies, the null is the normal one of scores that are fixed, widened for the splits' overlap.
    """
    statistics, overlap, units = _agreements(trials)
    if overlap == 1 or not all(PERMUTED in trial.companions for trial in trials):
        return np.asarray(stats.t.sf(statistics / np.sqrt(overlap), units - 1))
    stacks = [trial.companions[PERMUTED] for trial in trials]
    count = len(stacks[0].ids) // len(set(stacks[0].ids))
    copies = [[stack.at(rows) for rows in np.split(np.arange(len(stack.ids)), count)] for stack in stacks]
    null = np.sort(np.concatenate([_agreements(copy)[0] for copy in zip(*copies, strict=True)]))
    null = null[~np.isnan(null)]
    # A line through the top of the null's normal quantiles reaches p-values far below one in its count.
    tail, quantiles = ceil(_TAIL * len(null)), stats.norm.ppf((np.arange(len(null)) + 0.5) / len(null))
    slope, centre = np.polyfit(quantiles[-tail:], null[-tail:], 1)
    counted = (1 + len(null) - np.searchsorted(null, statistics)) / (1 + len(null))
    return np.where(statistics <= null[-tail], counted, stats.t.sf((statistics - centre) / slope, len(null) / 4))


def _agreements(trials: Sequence[Predictions]) -> tuple[Array, float, float]:
    """For each target, how well the scores' ranks within their splits agree with it, in standard deviations of chance.

    It also gives the splits' overlap, and the number of independent groups.
    """
    tested = each_bag_once(trials).table
    resampling, outcome = Resampling(tested, 0, 0), tested.outcome
    positions = [resampling.positions(trial.table) for trial in trials]
    objective = outcome.objective(tested.labels, balance=False)
    known = objective.weights > 0
    splits = zip(trials, positions, strict=True)
    scores = mean_by_bag([_centred_ranks(trial.scores, known[rows]) for trial, rows in splits], positions)
    labels, statistics = _centred_ranks(objective.response, known), []
    for _, _, columns in outcome.targets(tested.labels):
        ours, theirs, has_label = (values[:, columns].reshape(len(tested), -1) for values in (scores, labels, known))
        rows = has_label[:, 0]
        statistics.append(_agreement(ours[rows], theirs[rows], resampling.units[rows]))
    return np.array(statistics), resampling.overlap(positions), resampling.independent_units(np.arange(len(tested)))


def _centred_ranks(values: Array, known: Array) -> Array:
    """Each column's ranks among the known values, from about -½ to ½; 0 for the others."""
    ranks, counts = pd.DataFrame(values).where(known).rank().to_numpy(), known.sum(axis=0)
    return np.asarray(np.nan_to_num((ranks - (counts + 1) / 2) / np.maximum(counts, 1)))


def _agreement(scores: Array, labels: Array, groups: Array) -> float:
    """The sum of the products, over its spread when the labels are permuted and whatever the groups add to that."""
    if not labels.any():
        return np.nan
    products = (scores * labels).sum(axis=1)
    centred = products - products.mean()
    within_groups = np.square(np.bincount(groups, centred)).sum() - centred @ centred
    variance = np.sum(scores.T @ scores * (labels.T @ labels)) / (len(labels) - 1) + max(0, within_groups)
    return float(products.sum() / np.sqrt(variance)) if variance > 0 else 0.0

"""The one way to an interval from predictions: draw the groups once for all splits, measure each split, and average."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.groups import as_codes
from milrun.core.outcomes.metrics import Values, ratio
from milrun.core.table import BagTable
from milrun.evaluation.intervals import Measurement, counts_of, sample_size
from milrun.evaluation.metrics import weighted_metrics
from milrun.learning.predictions import Predictions

RESAMPLES, FEW_RESAMPLES = 500, 200  # only a standard error is taken from them, which these fix to 3% and 5%
_MOST_WEIGHTS = 500_000  # in one block of resamples, so that its arrays stay in the processor's cache
_MOST_INSTANCE_WEIGHTS = 20_000_000  # past that, only the first hundred resamples have the instances' metric
_NO_SPLITS = np.zeros((2, 1))

Trials = frozenset[int]
ByMethod = Mapping[str, Mapping[int, Predictions]]  # and then by trial
# The parts of some predictions, such as subgroups: each with its bags' positions among them.
Divide = Callable[[Predictions], Mapping[Hashable, tuple[Predictions, Array]]]


def each_bag_once(trials: Iterable[Predictions]) -> Predictions:
    """Each bag's prediction in the first trial that tested it."""
    joined = Predictions.joined(list(trials))
    return joined.at(np.flatnonzero(~pd.Index(joined.table.ids).duplicated()))


class Resampling:
    """Bootstrap resamples of the groups of some bags, or of the bags if they have none.

    `tested` has each bag once. The resamples depend only on it and the seed, so those of two methods are paired.
    """

    def __init__(self, tested: BagTable, seed: int, count: int) -> None:
        self.tested, self.seed, self.count = tested, seed, count
        self.units = np.arange(len(tested)) if tested.groups is None else as_codes(tested.groups)
        self._ids = pd.Index(tested.ids)

    @cached_property
    def _times(self) -> Array:
        """How often each resample has each unit. The first column is the units as they are."""
        rng, units = np.random.default_rng(self.seed), self.units.max() + 1
        drawn = [np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(self.count)]
        return np.array([np.ones(units), *drawn], np.uint8).T.copy()

    def positions(self, table: BagTable) -> Array:
        """Where the table's bags are in `tested`."""
        return np.asarray(self._ids.get_indexer(pd.Index(table.ids)))

    def weights(self, positions: Array) -> Array:
        """For each of these bags, 1 and then how often each resample has it."""
        return np.asarray(self._times[self.units[positions]])

    def independent_units(self, positions: Array) -> float:
        """Kish's number of equal units that the unequal ones of these bags are worth."""
        sizes = np.bincount(self.units[positions])
        return float(len(positions) ** 2 / (sizes @ sizes)) if len(positions) else 0.0

    def overlap(self, splits: Sequence[Array]) -> float:
        """What the variance of a mean over splits is multiplied by, given the positions of each one's test bags.

        A bag that is tested in one split and trains another errs in both roles, which can double the variance (Bayle
        et al. 2020). So it is 2 for one cross-validation, and 1 for a single or a shared test set.
        """
        if len(splits) < 2:
            return 1.0
        times = np.bincount(np.concatenate([np.unique(positions) for positions in splits]))
        return float(1 + times @ (len(splits) - times) / times.sum() / (len(splits) - 1))


@dataclass(frozen=True, eq=False)
class Resampled:
    """Several methods' metrics on some bags, such as a subgroup, in resamples that they all share."""

    tested: BagTable  # each bag once
    units: float  # as `Resampling.independent_units` counts them
    trials: dict[str, Trials]  # of each method
    overlaps: dict[Trials, float]  # for the trials of each method, and those that each pair has in common
    values: dict[str, dict[str, dict[int, float]]]  # of the bags as they are, by metric, method and trial
    # By metric, method and trials: in each resample, the weighted sum of the splits' values, and their total weight.
    sums: dict[tuple[str, str, Trials], Array] = field(default_factory=dict)

    @cached_property
    def counts(self) -> dict[str, int]:
        """The numbers of bags, of any groups, and of each kind of label."""
        return counts_of(self.tested)

    def add(self, method: str, trial: int, measured: Values, shares: Array) -> None:
        """Count one split in each mean that it belongs to, by the `shares` of it that the resamples have."""
        means = [trials for trials in self.overlaps if trial in trials and trials <= self.trials[method]]
        for metric, value in measured.items():
            self.values[metric][method][trial] = float(value[0])
            if not np.isnan(value[0]):
                added = np.where(~np.isnan(value), [value * shares, shares], 0)
                for trials in means:
                    self.sums[metric, method, trials] = self.sums.get((metric, method, trials), _NO_SPLITS) + added

    def measurement(self, metric: str, value: float, method: str, minus: str | None = None) -> Measurement:
        """The `value` of a method's mean, or of its difference from another's, with its standard error."""
        names = [method] if minus is None else [method, minus]
        trials = frozenset.intersection(*(self.trials.get(name, frozenset()) for name in names))
        first, *others = (ratio(*self.sums.get((metric, name, trials), _NO_SPLITS)) for name in names)
        size = sample_size(metric, self.counts | {"groups": self.units})
        return from_draws(metric, value, first - sum(others), self.overlaps.get(trials, 1), self.units, size)


def from_draws(metric: str, value: float, draws: Array, overlap: float, units: float, size: float) -> Measurement:
    """A measurement from its `draws`, of which the first is of the bags as they are. `size` is as `sample_size`'s."""
    resampled = draws[1:][np.isfinite(draws[1:])]
    if len(resampled) < 2 or size < 2:
        return Measurement(metric, value, np.nan, 0, size)
    # A ratio such as R² runs wild in the odd resample that leaves a split only a few bags.
    low, high = np.quantile(resampled, [0.05, 0.95])
    if low < high:
        resampled = resampled.clip(low - (high - low) / 2, high + (high - low) / 2)
    # Few units lie close to their own mean, and more so if they are unequal.
    error = resampled.std(ddof=1) * np.sqrt(overlap) * units / (units - 1)
    # A few bags carry most of the error, which leaves it half its degrees of freedom. Doubling has that in hand.
    return Measurement(metric, value, float(error), max(1, (size - 1) * overlap / 2), size)


def whole(predictions: Predictions) -> dict[Hashable, tuple[Predictions, Array]]:
    """The `Divide` that makes one part, whose key is None."""
    return {None: (predictions, np.arange(len(predictions.table)))}


def resample(methods: ByMethod, seed: int, count: int, divide: Divide = whole) -> dict[Hashable, Resampled]:
    """Each part's metrics in `count` resamples.

    Each split is measured by itself, since the scores of two fits are not on one scale. A part that lies within one
    group, as a hospital does, has its patients resampled instead.
    """
    splits = {trial: predictions for trials in methods.values() for trial, predictions in trials.items()}
    tested = each_bag_once(splits[trial] for trial in sorted(splits))
    by_group = Resampling(tested.table, seed, count)
    by_patient = Resampling(replace(tested.table, groups=tested.table.patients), seed, count)
    positions = {trial: by_group.positions(predictions.table) for trial, predictions in splits.items()}
    trials_of = {name: frozenset(trials) for name, trials in methods.items()}
    common = {ours & theirs for ours in trials_of.values() for theirs in trials_of.values()}
    overlaps = {trials: by_group.overlap([positions[n] for n in trials]) for trials in common}
    parts, resamplings = {}, {}
    for key, (part, rows) in divide(tested).items():
        resamplings[key] = by_group if by_group.independent_units(rows) > 1 else by_patient
        values: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
        parts[key] = Resampled(part.table, resamplings[key].independent_units(rows), trials_of, overlaps, values)
    for name, trials in methods.items():
        for trial, predictions in trials.items():
            for key, (piece, rows) in divide(predictions).items():
                if len(rows):
                    weights = resamplings[key].weights(positions[trial][rows])
                    parts[key].add(name, trial, _measured(piece, weights), weights.mean(axis=0))
    return parts


def _measured(predictions: Predictions, weights: Array) -> Values:
    """The metrics in each resample, worked out a block of them at a time."""
    instances, columns = sum(map(len, predictions.instance_labels or [])), weights.shape[1]
    with_instances = min(columns, max(100, _MOST_INSTANCE_WEIGHTS // instances)) if instances else 0
    blocks, start, bare = [], 0, replace(predictions, instance_labels=None)
    while start < columns:
        source, rows = (predictions, instances) if start < with_instances else (bare, len(weights))
        block = weights[:, start : start + max(8, _MOST_WEIGHTS // rows)].astype(float)
        blocks.append((weighted_metrics(source, block), np.full(block.shape[1], np.nan)))
        start += block.shape[1]
    return {name: np.concatenate([values.get(name, blank) for values, blank in blocks]) for name in blocks[0][0]}

"""Bags that read their instances only when asked, so that subsets, joins and scaling cost no memory."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from milrun.core.bags import Array, Bags, BagsLike, as_matrices, offsets_of, pooled_moments

SAMPLE_BYTES = 128_000_000
STATISTICS = "lows", "highs", "means", "variances"
_JOINS = {"lows": np.fmin, "highs": np.fmax, "blanks": np.add, "digests": np.add}  # of a bag's parts
_GOLDEN = 0.618034  # its multiples fill the unit interval evenly
_WIDE, _FEW_FEATURES = 500, 32


class LazyBags(Bags):
    """Bags whose values are elsewhere. A subclass says how to fetch some of them.

    `read` and `blocks` fetch what they need and keep nothing. `instances` fetches everything, once.
    """

    def __init__(self, sizes: Array, source: Bags) -> None:
        """Bags of these `sizes` that are made from those of `source`. What is known of its values holds for theirs."""
        self.offsets, self.n_features, self.dtype = offsets_of(sizes), source.n_features, source.dtype
        self.feature_names, self.on_disk = source.feature_names, source.on_disk
        self.checked, self.may_have_missing, self.limited = source.checked, source.may_have_missing, source.limited

    def _fetch(self, positions: Array) -> Array:
        raise NotImplementedError

    @property
    def loaded(self) -> bool:  # type: ignore[override]
        """Whether `instances` has been asked for, and so is in memory."""
        return "instances" in vars(self)

    @cached_property
    def instances(self) -> Array:
        """Every instance, fetched a block at a time into one matrix."""
        matrix = np.empty((self.n_instances, self.n_features), self.dtype)
        for run in self.runs():
            matrix[self.offsets[run[0]] : self.offsets[run[-1] + 1]] = self._fetch(run)
        return matrix

    def read(self, positions: Array) -> Array:
        """The instances of the bags at `positions`, which must not be changed."""
        return super().read(positions) if self.loaded else self._fetch(positions)

    def take(self, positions: Array) -> Bags:
        """The bags at `positions`, still unread."""
        return Selection(self, positions)

    def _followed_by(self, other: Bags) -> Bags:
        return Joined(self, other)


class BagList(LazyBags):
    """One part for each bag: an array, or anything that `numpy.asarray` makes one of, such as a file's stand-in."""

    checked = True  # whoever makes it has checked the parts, or says otherwise

    def __init__(self, parts: Sequence[Any], sizes: Sequence[int], n_features: int, dtype: np.dtype[Any]) -> None:
        self.parts, self.offsets, self.n_features, self.dtype = parts, offsets_of(sizes), n_features, dtype

    def _fetch(self, positions: Array) -> Array:
        if len(positions) == 1:
            return np.asarray(self.parts[positions[0]], self.dtype)
        empty = np.empty((0, self.n_features), self.dtype)
        return np.concatenate([empty, *(np.asarray(self.parts[position]) for position in positions)])


class Selection(LazyBags):
    """The bags of `source` at `positions`."""

    def __init__(self, source: Bags, positions: Array) -> None:
        super().__init__(source.sizes[positions], source)
        self.source, self.positions = source, positions

    @cached_property
    def known(self) -> Mapping[str, Array]:  # type: ignore[override]
        """These bags' rows of the source's tables."""
        return {name: table[self.positions] for name, table in self.source.known.items()}

    def pick(self, position: int, rows: Array) -> Array:
        """Some `rows` of the bag at `position`."""
        return self.source.pick(int(self.positions[position]), rows)

    def _at(self, positions: Array) -> Bags:
        """Other bags of the same source."""
        return Selection(self.source, positions)

    def _fetch(self, positions: Array) -> Array:
        return self.source.read(self.positions[positions])

    def take(self, positions: Array) -> Bags:
        """The bags at `positions`, still unread."""
        return self._at(self.positions[positions])

    def _followed_by(self, other: Bags) -> Bags:
        if isinstance(other, Selection) and other.source is self.source:
            return self._at(np.concatenate([self.positions, other.positions]))
        return Joined(self, other)


class Joined(LazyBags):
    """The bags of `first`, and then those of `second`."""

    def __init__(self, first: Bags, second: Bags) -> None:
        super().__init__(np.r_[first.sizes, second.sizes], first)
        self.first, self.second, self.dtype = first, second, np.result_type(first.dtype, second.dtype)
        self.feature_names, self.on_disk = first.feature_names or second.feature_names, first.on_disk or second.on_disk
        self.checked, self.limited = first.checked and second.checked, first.limited and second.limited
        self.may_have_missing = first.may_have_missing or second.may_have_missing
        shared = first.known.keys() & second.known.keys()
        self.known = {name: np.concatenate([first.known[name], second.known[name]]) for name in shared}

    def _find_extremes(self) -> tuple[Array, Array]:
        """The extremes of the two parts."""
        lows, highs = (np.concatenate(ends) for ends in zip(self.first.extremes(), self.second.extremes(), strict=True))
        return lows, highs

    def _fetch(self, positions: Array) -> Array:
        later = positions >= len(self.first)
        if len(positions) == 1:
            return self.second.read(positions - len(self.first)) if later[0] else self.first.read(positions)
        rows = np.repeat(later, self.sizes[positions])
        matrix = np.empty((len(rows), self.n_features), self.dtype)
        matrix[~rows] = self.first.read(positions[~later])
        matrix[rows] = self.second.read(positions[later] - len(self.first))
        return matrix


class Merged(LazyBags):
    """Each bag is a run of the bags of `source`, and `counts` has the runs' lengths."""

    def __init__(self, source: Bags, counts: Array) -> None:
        self.source, self.starts = source, offsets_of(counts)
        super().__init__(np.diff(source.offsets[self.starts]), source)

    def _fetch(self, positions: Array) -> Array:
        parts = [part for position in positions for part in range(*self.starts[position : position + 2])]
        return self.source.read(np.array(parts, dtype=np.int64))


def merged_bags(source: Bags, counts: Array) -> Bags:
    """One bag for each run of `counts` bags. Nothing is copied or read."""
    merged = Merged(source, counts)
    bags = merged if source.on_disk else Bags(source.instances, merged.offsets)
    known, starts = source.known, merged.starts[:-1]
    tables = {name: join.reduceat(known[name], starts) for name, join in _JOINS.items() if name in known}
    if "means" in known:
        tables["means"], tables["variances"] = pooled_moments(source.sizes, known["means"], known["variances"], starts)
    bags.known = tables
    return bags


class Mapped(LazyBags):
    """The bags of `source` after `function`, which makes new rows of some instances, each by itself.

    The source has been checked. A missing value stays missing, unless the maker says otherwise.
    """

    def __init__(self, source: Bags, function: Callable[[Array], Array]) -> None:
        super().__init__(source.sizes, source)
        self.source, self.function, self.dtype, self.checked = source, function, np.dtype(np.float64), True

    @cached_property
    def instances(self) -> Array:
        """Every instance. The source is then let go, so that it can be freed."""
        matrix = super().instances
        del self.source
        return matrix

    def _fetch(self, positions: Array) -> Array:
        return self.function(self.source.load(positions).instances)

    def pick(self, position: int, rows: Array) -> Array:
        """Some `rows` of the bag at `position`."""
        if self.loaded:
            return super().pick(position, rows)
        return self.function(np.asarray(self.source.pick(position, rows), np.float64))


def patched(bags: Bags, affected: Array, function: Callable[[Array], Array]) -> Bags:
    """`Mapped`, for a function that changes only the `affected` bags. On disk, the others are read as they are."""
    if not bags.on_disk:
        return Mapped(bags, function)
    changed = Mapped(bags[affected], function)
    changed.known = {name: table[affected] for name, table in bags.known.items() if name != "digests"}
    for number, values in enumerate(changed if "means" in changed.known else ()):
        rows = np.fmin.reduce(values), np.fmax.reduce(values), values.mean(axis=0), (values - values[0]).var(axis=0)
        for name, row in zip(STATISTICS, rows, strict=True):
            changed.known[name][number] = row
    positions = np.where(affected, len(bags) + affected.cumsum() - 1, np.arange(len(bags)))
    return Selection(Joined(bags, changed) if affected.any() else bags, positions)


class Ordered(Mapped):
    """The bags of `source`, each with its instances in an order that depends only on their values."""

    def __init__(self, source: Bags) -> None:
        super().__init__(source, np.asarray)
        self.known, self._orders = source.known, dict[int, Array]()

    def _fetch(self, positions: Array) -> Array:
        block = Bags.from_sizes(self.source.read(positions), self.sizes[positions])
        return np.asarray(block.instances.take(order_of_values(block), axis=0), None if self.on_disk else np.float64)

    def pick(self, position: int, rows: Array) -> Array:
        """Some `rows` of the bag at `position`."""
        if self.loaded:
            return super().pick(position, rows)
        if position not in self._orders:
            values = self.source[position]
            self._orders[position] = order_of_values(Bags.from_sizes(values, [len(values)])).astype(np.int32)
            return np.asarray(values[self._orders[position][rows]])
        return self.source.pick(position, self._orders[position][rows])


def order_of_values(bags: Bags) -> Array:
    """The rows of bags that are in memory, each bag's by a projection. In wide ones, a few features mostly suffice."""

    def keys(rows: Array) -> Array:  # unlike BLAS, einsum rounds alike wherever a row is
        direction = np.random.default_rng(0).normal(size=rows.shape[1])
        return np.asarray(np.einsum("ij,j->i", np.asarray(rows, np.float64), direction))

    if bags.n_features <= _WIDE:
        return np.lexsort((keys(bags.instances), bags.owner))
    first, second = keys(bags.instances[:, :_FEW_FEATURES]), np.zeros(bags.n_instances)
    _, codes, counts = np.unique(first, return_inverse=True, return_counts=True)
    second[counts[codes] > 1] = keys(bags.instances[counts[codes] > 1])
    return np.lexsort((second, first, bags.owner))


def as_bags(bags: BagsLike, allow_missing: bool = False) -> Bags:
    """Checked bags, as `Bags.from_list` gives, but a list's arrays stay where they are."""
    if not isinstance(bags, Bags):
        matrices, names = as_matrices(bags)
        dtype = np.result_type(*{matrix.dtype for matrix in matrices})
        bags = BagList(matrices, [len(matrix) for matrix in matrices], matrices[0].shape[1], dtype)
        bags.feature_names, bags.checked = names, False
    bags.check(allow_missing)
    return bags


def thinned(bags: Bags) -> Bags:
    """The bags themselves if they are small; else an even sample of each one's instances, `SAMPLE_BYTES` in all."""
    room = SAMPLE_BYTES // (8 * bags.n_features)
    return bags if bags.n_instances <= room else evenly_sampled(bags, room)


def evenly_sampled(
    bags: Bags, room: int, function: Callable[[Array], Array] = np.asarray, staggered: bool = False
) -> Bags:
    """Sample about `room` instances, evenly spaced within each bag, and apply any `function` to them.

    Large bags are cut to one common size, and smaller ones are kept whole. Unless they are `staggered`, no large bag
    gives its first or last row, where a rare witness is likeliest to be.
    """
    caps = range(1, int(bags.sizes.max()) + 1)
    cap = bisect_right(caps, room, key=lambda cap: np.minimum(bags.sizes, cap).sum())
    sizes = np.minimum(bags.sizes, max(1, cap))
    offsets, sample = offsets_of(sizes), np.empty(0)
    for run in bags.runs():
        owner, start = np.repeat(np.arange(len(run)), sizes[run]), offsets[run[0]]
        rank_in_bag = np.arange(len(owner)) - (offsets[run] - start)[owner]
        steps = bags.sizes[run] / sizes[run]
        rows_in_bag = (rank_in_bag + (0.5 + staggered * _GOLDEN * run[owner]) % 1) * steps[owner]
        values = function(rows_of_run(bags, run, offsets_of(bags.sizes[run])[owner] + rows_in_bag.astype(int)))
        if start == 0:  # only now are the width and the type known
            sample = np.empty((offsets[-1], values.shape[1]), values.dtype)
        sample[start : start + len(values)] = values
    return Bags(sample, offsets)


def rows_of_run(bags: Bags, run: Array, rows: Array) -> Array:
    """Some `rows` of one of `bags.runs()`, in double precision."""
    return np.asarray(bags.pick(int(run[0]), rows) if len(run) == 1 else bags.read(run)[rows], np.float64)

"""Bags: one instance matrix plus offsets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from types import MappingProxyType
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from milrun.core import budget
from milrun.core.errors import InputError, refuse_unknown

Array: TypeAlias = NDArray[Any]
BagsLike: TypeAlias = "Bags | Iterable[Any]"

LARGEST_VALUE = 1e15  # squared distances must stay inside single precision
_LARGE_BAG = 100  # instances: `reduceat` goes down one column at a time, which on such bags is many times slower


class Bags:
    """A sequence of bags. Bag `i` is `instances[offsets[i]:offsets[i + 1]]`.

    The constructor trusts its arguments; `Bags.from_list` and `Bags.from_frame` check theirs. Indexing by a number
    gives a bag's matrix, and by a slice, a list or a mask gives `Bags`.

    Parameters
    ----------
    instances : array of shape (instances, features)
        float16, float32 and float64 are kept as they are; other numbers become float64.
    offsets : array of shape (bags + 1,)
        The row at which each bag starts, and then the number of rows.

    Attributes
    ----------
    feature_names : list of str or None
        The columns' names, where the source had any.

    Examples
    --------
    >>> bags = Bags.from_list([[[0, 1], [2, 3]], [[4, 5]]])
    >>> len(bags), bags.sizes.tolist(), bags.means().tolist()
    (2, [2, 1], [[1.0, 2.0], [4.0, 5.0]])
    """

    scaler: Any = None  # the BagScaler that made these bags, if one did
    feature_names: list[str] | None = None
    loaded = True  # whether the instances are in memory as one matrix
    on_disk = False  # whether reading the instances means reading files
    checked = False  # whether the values are known to be in range, so that they need not be read to find out
    may_have_missing = True  # False where they are also known to hold no NaN
    limited = False  # whether their far values have been pulled in, or are to stay
    # Tables with a row for each bag, which spare a pass over the instances: "lows", "highs", "blanks", "digests"
    # and, of bags on disk, "means" and "variances". Where values are missing, those two are only rough.
    known: Mapping[str, Array] = MappingProxyType({})

    def __init__(self, instances: Array, offsets: Array) -> None:
        self._instances = np.ascontiguousarray(_as_floats(instances))
        self.offsets, self.dtype = np.asarray(offsets, dtype=np.int64), self._instances.dtype

    @staticmethod
    def from_sizes(instances: Array, sizes: Array | Sequence[int]) -> Bags:
        """Unchecked bags from one matrix of `instances`, bag after bag, and the `sizes` of the bags."""
        return Bags(instances, offsets_of(sizes))

    @staticmethod
    def from_list(bags: BagsLike) -> Bags:
        """Checked `Bags` from `bags`: arrays, nested lists, DataFrames or sparse matrices with a row per instance."""
        if not isinstance(bags, Bags):
            matrices, names = as_matrices(bags)
            bags = Bags.from_sizes(np.concatenate(matrices), [len(matrix) for matrix in matrices])
            bags.feature_names = names
        bags.check()
        return bags

    @staticmethod
    def from_frame(frame: Any, bag: str, features: Sequence[str] | None = None) -> Bags:
        """Checked bags from a `frame` with an instance in each row, in order of the first appearance of their ids.

        `bag` names the column of ids. `features` is by default every other column, a label too; `read_bags` also finds
        the labels.
        """
        refuse_unknown("column", [bag] if features is None else [bag, *features], frame.columns)
        codes, _ = frame[bag].factorize()
        if (codes < 0).any():
            raise InputError(f"row {int(np.argmin(codes))} has no value in column {bag!r}")
        values = frame.drop(columns=bag) if features is None else frame[list(features)]
        bags = Bags.from_codes(_as_matrix(values, 0), codes)
        bags.feature_names = _column_names(values)
        return Bags.from_list(bags)

    @staticmethod
    def from_codes(instances: Array, codes: Array) -> Bags:
        """Unchecked bags from `instances` in any order. `codes` has each row's bag, from 0. Rows keep their order."""
        return Bags.from_sizes(instances[np.argsort(codes, kind="stable")], np.bincount(codes))

    def check(self, allow_missing: bool = False) -> None:
        """Refuse empty bags, and values that no method can use. With `allow_missing`, NaN is a missing value."""
        if len(self) == 0:
            raise InputError("there are no bags")
        if (self.sizes <= 0).any():
            raise InputError(f"bag {int(np.argmin(self.sizes))} is empty; a bag needs at least one instance")
        if self.n_features == 0:
            raise InputError("the bags have no features")
        if not self.checked or (self.may_have_missing and not allow_missing):
            for run in self.runs():
                self._check_values(run, allow_missing)

    def _check_values(self, run: Array, allow_missing: bool) -> None:
        values = self.read(run)
        if values.dtype == np.float16 and all_finite(values):  # every finite one is within the limit
            return
        least, most = (np.fmin, np.fmax) if allow_missing else (np.minimum, np.maximum)
        if max(abs(float(ends.reduce(values, axis=None))) for ends in (least, most)) <= LARGEST_VALUE:
            return
        bad = np.abs(values, dtype=np.float64) > LARGEST_VALUE
        if not allow_missing:
            bad |= np.isnan(values)
        if bad.any():
            row, feature = np.argwhere(bad)[0]
            value, instance = values[row, feature], self.offsets[run[0]] + row
            bag = self.owner[instance]
            remedy = "; milrun.BagImputer or milrun.fit_model fills in missing ones" if np.isnan(value) else ""
            raise InputError(
                f"bag {bag}, instance {instance - self.offsets[bag]}, feature {feature} is {value}; "
                f"values must be finite and within ±{LARGEST_VALUE:g}{remedy}"
            )

    def check_features(self, count: int, names: list[str] | None) -> None:
        """Refuse bags that do not have the `count` and the `names` of the training bags' features."""
        if self.n_features != count:
            raise InputError(f"these bags have {self.n_features} features, the training bags {count}")
        _check_names(self.feature_names, names)

    @property
    def instances(self) -> Array:
        """All the instances, one bag after another."""
        return self._instances

    @cached_property
    def n_features(self) -> int:
        """The width of an instance."""
        return int(self.instances.shape[1])

    @property
    def n_instances(self) -> int:
        """The number of instances in all the bags."""
        return int(self.offsets[-1])

    @cached_property
    def sizes(self) -> Array:
        """Each bag's number of instances."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def owner(self) -> Array:
        """The bag of each instance."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Array]:
        return (self[position] for position in range(len(self)))

    @overload
    def __getitem__(self, key: int) -> Array: ...
    @overload
    def __getitem__(self, key: slice | Array | list[int]) -> Bags: ...
    def __getitem__(self, key: int | slice | Array | list[int]) -> Array | Bags:
        if isinstance(key, int | np.integer):
            return self.read(np.array([range(len(self))[key]]))
        subset = self.take(np.arange(len(self))[key])
        subset.scaler, subset.feature_names, subset.limited = self.scaler, self.feature_names, self.limited
        return subset

    def __repr__(self) -> str:
        return f"Bags({len(self)} bags, {self.n_instances} instances, {self.n_features} features)"

    def rows_of(self, positions: Array) -> Array:
        """The rows of `instances` that belong to the bags at `positions`."""
        sizes = self.sizes[positions]
        return np.repeat(self.offsets[positions] - offsets_of(sizes)[:-1], sizes) + np.arange(sizes.sum())

    def read(self, positions: Array) -> Array:
        """The instances of the bags at `positions`. Those of consecutive bags are not copied."""
        if len(positions) == 1 or (len(positions) and (np.diff(positions) == 1).all()):
            return self.instances[self.offsets[positions[0]] : self.offsets[positions[-1] + 1]]
        return np.asarray(self.instances[self.rows_of(positions)])

    def load(self, positions: Array) -> Bags:
        """The bags at `positions`, in memory and in double precision. Their values must not be changed."""
        return Bags.from_sizes(np.asarray(self.read(positions), dtype=np.float64), self.sizes[positions])

    def runs(self) -> Iterator[Array]:
        """The positions of consecutive bags that make a block of about 16 MB, or of one bag that is larger."""
        block = self.offsets[:-1] // max(1, budget.BLOCK_BYTES // (8 * self.n_features))
        return (np.arange(*ends) for ends in pairwise([*np.flatnonzero(np.diff(block, prepend=-1)), len(self)]))

    def blocks(self) -> Iterator[Bags]:
        """All the bags, a few at a time, in double precision: the way to pass over more than fits in memory."""
        return map(self.load, self.runs())

    def instances_at(self, rows: Array) -> Array:
        """The instances at these `rows`."""
        return np.asarray(self.instances[rows])

    def pick(self, position: int, rows: Array) -> Array:
        """Some `rows` of the bag at `position`. Lazy bags prepare only those."""
        return np.asarray(self[position][rows])

    def take(self, positions: Array) -> Bags:
        """A copy of the bags at `positions`, in that order."""
        return Bags.from_sizes(self.instances[self.rows_of(positions)], self.sizes[positions])

    def join(self, other: Bags) -> Bags:
        """These bags, followed by the `other` ones, which have the same features."""
        _check_names(self.feature_names, other.feature_names)
        joined = self._followed_by(other)
        joined.scaler = self.scaler if self.scaler is other.scaler else None
        joined.feature_names = self.feature_names or other.feature_names
        return joined

    def _followed_by(self, other: Bags) -> Bags:
        return Bags.from_sizes(np.concatenate([self.instances, other.instances]), np.r_[self.sizes, other.sizes])

    def with_instances(self, instances: Array) -> Bags:
        """The same grouping over other `instances`: a row for each of these bags' own."""
        return Bags(instances, self.offsets)

    def _reduce(self, operation: np.ufunc, values: Array) -> Array:
        if self.n_instances > _LARGE_BAG * len(self):
            return np.array([operation.reduce(part) for part in self.split(values)])
        return operation.reduceat(values, self.offsets[:-1])

    def sum(self, values: Array) -> Array:
        """Each bag's sum of `values`, which has a value or a row for each instance."""
        return self._reduce(np.add, values)

    def max(self, values: Array) -> Array:
        """Each bag's greatest of `values`, which has a value or a row for each instance."""
        return self._reduce(np.maximum, values)

    def min(self, values: Array) -> Array:
        """Each bag's least of `values`, which has a value or a row for each instance."""
        return self._reduce(np.minimum, values)

    def mean(self, values: Array) -> Array:
        """Each bag's mean of `values`, which has a value or a row for each instance."""
        return np.asarray((self.sum(values).T / self.sizes).T)

    def means(self) -> Array:
        """Each bag's mean instance."""
        if "means" in self.known:
            return self.known["means"]
        return np.concatenate([block.mean(block.instances) for block in self.blocks()])

    def extremes(self) -> tuple[Array, Array]:
        """Each feature's least and greatest value in each bag, passing over NaN. Both have a row for each bag."""
        return (self.known["lows"], self.known["highs"]) if "lows" in self.known else self._find_extremes()

    def _with_extremes(self) -> Bags:
        """A twin that remembers its extremes, for several checks in a row. A user may change these bags' own values."""
        twin = copy(self)
        twin.known = {**self.known, **dict(zip(("lows", "highs"), self.extremes(), strict=True))}
        return twin

    def _find_extremes(self) -> tuple[Array, Array]:
        lows, highs = np.empty((2, len(self), self.n_features), np.result_type(self.dtype, np.float32))
        for run in self.runs():
            block = Bags.from_sizes(np.asarray(self.read(run), lows.dtype), self.sizes[run])  # halves compare slowly
            lows[run], highs[run] = block._reduce(np.fmin, block.instances), block._reduce(np.fmax, block.instances)
        return lows, highs

    def moments(self) -> tuple[Array, Array]:
        """Each feature's mean and standard deviation over all instances."""
        if "means" in self.known:
            mean, variance = pooled_moments(self.sizes, self.known["means"], self.known["variances"], np.arange(1))
            return mean[0], np.sqrt(variance[0])
        origin, sums = self.load(np.arange(1)).instances[0], np.zeros((2, self.n_features))
        for block in self.blocks():
            shifted = block.instances - origin  # exactly 0 for a constant feature
            sums += shifted.sum(axis=0), np.einsum("ij,ij->j", shifted, shifted)
        mean, square = sums / self.n_instances
        return origin + mean, np.sqrt(np.maximum(square - mean**2, 0))

    def argmax(self, values: Array) -> Array:
        """The row of each bag's first greatest of `values`, which has a value for each instance."""
        rows = np.arange(self.n_instances)
        return self.min(np.where(values == self.max(values)[self.owner], rows, self.n_instances))

    def split(self, values: Array) -> list[Array]:
        """`values`, which has a value or a row for each instance, as one array for each bag."""
        return np.split(values, self.offsets[1:-1])


def singletons(rows: Array) -> Bags:
    """Each row as a bag of its own."""
    return Bags(rows, np.arange(len(rows) + 1))


def pooled_moments(sizes: Array, means: Array, variances: Array, starts: Array) -> tuple[Array, Array]:
    """The means and variances of runs of bags, from those of each. A constant feature keeps a variance of exactly 0."""
    counts, totals = np.diff(starts, append=len(sizes)), np.add.reduceat(sizes, starts)
    shares, gaps = (sizes / totals.repeat(counts))[:, None], means - means[starts].repeat(counts, axis=0)
    gap, square = (np.add.reduceat(shares * values, starts) for values in (gaps, variances + gaps**2))
    return means[starts] + gap, np.maximum(square - gap**2, 0)


def all_finite(halves: Array) -> bool:
    """Whether values in half precision are all finite. Their bits say so many times faster than NumPy does."""
    return bool((halves.view(np.uint16) & 0x7FFF).max() < 0x7C00)


def mean_squared_distance(points: Array) -> float:
    """The mean over all pairs, which is twice the total variance; 1 if the points coincide."""
    return float(2 * (points - points[0]).var(axis=0).sum()) or 1.0


def offsets_of(sizes: Array | Sequence[int]) -> Array:
    """Where each bag starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def as_matrices(bags: Iterable[Any]) -> tuple[list[Array], list[str] | None]:
    """A user's list of bags as matrices of one width, and their column names if they have any."""
    if hasattr(bags, "columns"):
        raise InputError("got a table where bags were expected; group its rows with Bags.from_frame")
    given, names = list(bags), None
    matrices = [_as_matrix(bag, position) for position, bag in enumerate(given)]
    if not matrices:
        raise InputError("there are no bags")
    for position, (matrix, columns) in enumerate(zip(matrices, map(_column_names, given), strict=True)):
        if matrix.shape[1] != matrices[0].shape[1]:
            raise InputError(f"bag {position} has {matrix.shape[1]} features, but bag 0 has {matrices[0].shape[1]}")
        _check_names(names, columns)
        names = names or columns
    return matrices, names


def _check_names(names: list[str] | None, expected: list[str] | None) -> None:
    """Features are used by position, so refuse column names that are not in the `expected` order."""
    for position, (ours, theirs) in enumerate(zip(names or [], expected or [], strict=False)):
        if ours != theirs:
            raise InputError(
                f"feature {position} is {ours!r} in some bags and {theirs!r} in others; put the columns in one "
                "order, as milrun.read_new does for a file or DataFrame"
            )


def _as_floats(values: Any) -> Array:
    """Half, single and double precision stay as they are. Anything else becomes double."""
    array = np.asarray(values)
    return array if array.dtype in (np.float16, np.float32, np.float64) else np.asarray(values, dtype=np.float64)


def _column_names(bag: Any) -> list[str] | None:
    names = list(getattr(bag, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None


def _as_matrix(bag: Any, position: int) -> Array:
    try:
        matrix = _as_floats(bag.toarray() if hasattr(bag, "toarray") else bag)
    except (TypeError, ValueError) as error:
        raise InputError(f"bag {position} is not a numeric matrix: {error}") from error
    if matrix.ndim and len(matrix) == 0:
        raise InputError(f"bag {position} is empty; a bag needs at least one instance")
    if matrix.ndim != 2:
        raise InputError(f"bag {position} has shape {matrix.shape}; a bag is a 2-D array of (instances, features)")
    return matrix

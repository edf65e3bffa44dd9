"""Groups: bags, such as one patient's, that must stay on one side of every split. Each is coded as a number."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from milrun.core.bags import Array
from milrun.core.errors import InputError


def as_codes(names: Any) -> Array:
    """A number from 0 for each name, in order of first appearance. Each missing name gets a number of its own."""
    seen: dict[Any, int] = {}
    given = np.asarray(names, dtype=object)
    keys = (object() if missing else name for name, missing in zip(given.tolist(), pd.isna(given), strict=True))
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.int64)


def merged(*groupings: Array | None) -> Array | None:
    """The finest groups that split none of those given; None if every bag is then alone."""
    given = (as_codes(groups) for groups in groupings if groups is not None)
    if len(coded := [codes for codes in given if codes.max(initial=-1) + 1 < len(codes)]) < 2:
        return coded[0] if coded else None
    count = len(coded[0])
    firsts = np.concatenate([np.unique(codes, return_index=True)[1][codes] for codes in coded])
    bags = np.tile(np.arange(count), len(coded))
    links = scipy.sparse.coo_array((np.ones(len(firsts)), (bags, firsts)), (count, count))
    return np.asarray(scipy.sparse.csgraph.connected_components(links, directed=False)[1], dtype=np.int64)


def group_codes(groups: Any, labeled: int, unlabeled: int) -> Array | None:
    """`fit`'s argument as a code for each labelled and then each unlabelled bag; None if no bag shares a group."""
    if groups is None:
        return None
    names = np.asarray(groups, dtype=object)
    if names.shape not in ((labeled,), (labeled + unlabeled,)):
        rest = f", or for those and the {unlabeled} unlabelled ones" if unlabeled else ""
        raise InputError(f"groups must hold one name for each of the {labeled} bags{rest}; its shape is {names.shape}")
    return merged(np.r_[names, [None] * (labeled + unlabeled - len(names))])


def group_counts(kinds: Array, groups: Array | None) -> Array:
    """For each kind from 0 on, the number of groups, or else of bags, that have it."""
    if groups is not None:
        kinds = np.unique(np.c_[kinds, groups], axis=0)[:, 0]
    return np.bincount(kinds)


def fewest_groups(kinds: Array, groups: Array | None) -> int:
    """The least of `group_counts`, among the kinds that occur."""
    return int(group_counts(kinds, groups)[kinds.astype(np.int64)].min())


def independent_count(values: Array, groups: Array) -> float:
    """How many independent bags would fix the mean of `values` as well as these bags do, in their `groups`."""
    centred = values - values.mean()
    totals = np.bincount(as_codes(groups), centred)
    if len(totals) < 2 or not centred.any():
        return len(totals)
    return float(len(values) / max(1, totals @ totals / (centred @ centred) * len(totals) / (len(totals) - 1)))


def conformal_quantile(values: Array, groups: Array | None, share: float) -> float:
    """A bound that a new bag's value stays within with a chance of at least `share`; NaN if the groups are too few.

    Each group counts once, shared among its bags (Lee, Barber & Willett 2023).
    """
    codes, order = np.arange(len(values)) if groups is None else as_codes(groups), np.argsort(values)
    sizes = np.bincount(codes)
    enough = np.cumsum(1 / sizes[codes[order]]) / (len(sizes) + 1) >= share - 1e-9
    return float(values[order][enough.argmax()]) if enough.any() else np.nan

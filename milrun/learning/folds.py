"""Dividing labelled bags for tuning."""

import numpy as np

from milrun.core.bags import Array
from milrun.numerics.folds import deal_folds


def tuning_folds(strata: Array, groups: Array | None, count: int, rng: np.random.Generator) -> list[Array]:
    """The positions that each fold leaves out, in order. What is left has bags of every stratum.

    A stratum with one bag or group is never left out. There are fewer than `count` folds unless two strata have that
    many bags or groups.
    """
    units = np.arange(len(strata)) if groups is None else groups
    members = [np.flatnonzero(strata == kind) for kind in np.unique(strata)[::-1]]
    sizes = [len(np.unique(units[stratum])) for stratum in members]
    count = min(count, *sorted(sizes)[-2:])
    if count < 2:
        return []
    divisible = [stratum for stratum, size in zip(members, sizes, strict=True) if size > 1]
    folds = [np.sort(fold) for fold in deal_folds(divisible, groups, count, rng)]
    return [fold for fold in folds if len(fold) and len(np.unique(np.delete(strata, fold))) == len(members)]

"""Which training bags a network holds out to decide when to stop."""

import numpy as np

from milrun.core.bags import Array


def held_out(strata: Array, groups: Array | None, share: float, rng: np.random.Generator) -> Array:
    """A mask of whole groups with about `share` of each stratum, such as a class. Each stratum keeps a training bag.

    The mask is empty if it would hold only one stratum of several, on which no loss can judge a network.
    """
    codes = np.arange(len(strata)) if groups is None else np.unique(groups, return_inverse=True)[1]
    kinds = np.unique(strata, return_inverse=True)[1]
    counts = np.zeros((codes.max() + 1, kinds.max() + 1))
    np.add.at(counts, (codes, kinds), 1)
    totals, taken, chosen = counts.sum(axis=0), np.zeros(counts.shape[1]), []
    order, needed = rng.permutation(len(counts)), min(2, len(totals))
    # First the groups that bring the shares nearer to `share`; then, smallest first, any that bring a missing stratum.
    for group in order:
        before, after = taken / totals, (taken + counts[group]) / totals
        if np.sum((after - share) ** 2) < np.sum((before - share) ** 2) and (after < 1).all():
            taken += counts[group]
            chosen.append(group)
    for group in order[np.argsort(counts[order].sum(axis=1), kind="stable")]:
        if np.count_nonzero(taken) >= needed:
            break
        if counts[group][taken == 0].any() and (taken + counts[group] < totals).all():
            taken += counts[group]
            chosen.append(group)
    return np.isin(codes, chosen if np.count_nonzero(taken) >= needed else [])

"""How folds, grid points and methods share label-free work.

A function of pairs of bags or instances is computed once over a whole workspace, and each subset takes its part.
Whether that happens depends on sizes alone, so a result never depends on what happens to be kept.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.workspace import SharedBags, Workspace
from milrun.numerics.compiling import compiled

View = SharedBags  # its name in version 0.1.0


class Centres(NamedTuple):
    """Chosen instances of some bags: a pool, support vectors, or landmarks."""

    bags: Bags
    rows: Array

    @property
    def values(self) -> Array:
        """The instances themselves."""
        return self.bags.instances_at(self.rows)


def located(bags: Bags) -> tuple[Workspace, SharedBags] | None:
    """The workspace that keeps tables for these bags, if one does, and the bags' place in it."""
    if isinstance(bags, SharedBags) and (workspace := bags.workspace):
        return workspace, bags
    return None


def common(first: Bags, second: Bags) -> tuple[Workspace, SharedBags, SharedBags] | None:
    """The workspace that keeps tables for both sets, if one does, and their places in it."""
    one, other = located(first), located(second)
    if one and other and one[0] is other[0]:
        return one[0], one[1], other[1]
    return None


def per_bag(key: Hashable, compute: Callable[[Bags], Array], bags: Bags) -> Array:
    """`compute(bags)`, which has one row for each bag, shared under `key`."""
    if place := located(bags):
        workspace, shared = place
        return np.asarray(workspace.keep(key, lambda: compute(workspace.everything))[shared.positions])
    return compute(bags)


def per_instance(key: Hashable, compute: Callable[[Bags], Array], bags: Bags, row_size: int) -> Array:
    """`compute(bags)`, which has one row of `row_size` bytes for each instance, shared under `key`."""
    if (place := located(bags)) and place[0].holds(row_size * place[0].bags.n_instances):
        workspace, shared = place
        return np.asarray(workspace.keep(key, lambda: compute(workspace.everything))[shared.rows])
    return compute(bags)


def per_subset(key: Hashable, compute: Callable[[], Array], bags: Bags, size: int) -> Array:
    """`compute()`, which takes `size` bytes and depends on just these bags, shared under `key`. Do not change it."""
    if (place := located(bags)) and place[0].holds(size):
        return place[0].keep((key, place[1].positions.tobytes()), compute)
    return compute()


def per_pair(key: Hashable, compute: Callable[[Bags, Bags], Array], first: Bags, second: Bags) -> Array:
    """`compute(first, second)`, which has one entry for each pair of bags, shared under `key`."""
    if shared := common(first, second):
        workspace, rows, columns = shared
        if workspace.holds(8 * len(workspace.bags) ** 2):

            def whole_table() -> Array:
                everything = workspace.everything  # one object on both sides, so that `compute` can use the symmetry
                return compute(everything, everything)

            table = workspace.keep(key, whole_table)
            return gather(table, rows.positions, columns.positions)
    return compute(first, second)


@compiled()
def gather(table: Array, rows: Array, columns: Array) -> Array:
    """`table[np.ix_(rows, columns)]`, several times faster."""
    part = np.empty((len(rows), len(columns)), table.dtype)
    for i in range(len(rows)):
        source, target = table[rows[i]], part[i]
        for j in range(len(columns)):
            target[j] = source[np.uint64(columns[j])]
    return part

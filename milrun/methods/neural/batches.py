"""The data that a network trains on: the bags held out for early stopping, and scaled, padded batches of the rest."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.stats.contingency import crosstab

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.core.storage import Selection

Tensor = Any  # torch is optional, so its types cannot be named here
_MAX_VALUES = 16_000_000  # in a batch of several bags
_FEW_ROWS = 256  # padding up to this many costs less than another pass through the network
_MANY_VALUES, _WIDE = 30_000_000, 256  # past both, the instances are kept in half precision
_FREE_SHARE = 0.4  # of a GPU's memory, which is left for the networks and for other processes


class BagLoader:
    """Puts scaled bags on a device. It keeps there as many as there is room for, and reads the others at every use.

    The fits on one set of bags, such as the folds and grid points of a tuning, share what is kept.
    """

    def __init__(self, problem: Problem, origin: Array, unit: float, device: str) -> None:
        import torch

        bags, context = problem.supervised.bags, problem.context
        assert isinstance(bags, Selection)
        self.bags, self._source, self._places = bags, bags.source, bags.positions.tolist()
        self._origin, self._unit, self._device, self._room = origin, unit, torch.device(device), context.memory // 2
        self._kept: dict[int, Tensor] = context.remember(bags.source, (origin.tobytes(), unit, device), dict)
        self._bytes = sum(values.nbytes for values in self._kept.values())
        n_values = problem.root.supervised.bags.n_instances * bags.n_features
        self._dtype = torch.bfloat16 if bags.n_features >= _WIDE and n_values > _MANY_VALUES else torch.float32

    def _has_room(self, values: int) -> bool:
        import torch

        if self._device.type == "cuda":
            free, total = torch.cuda.mem_get_info(self._device)
            return bool(free - self._dtype.itemsize * values > _FREE_SHARE * total)
        return bool(self._bytes + self._dtype.itemsize * values <= self._room)

    def _scaled(self, values: Array) -> Tensor:
        return scaled_tensor(values, self._origin, self._unit).to(self._dtype).to(self._device)

    def batches(self, positions: Array, most: int | None = None, rng: np.random.Generator | None = None) -> list[Batch]:
        """These bags in groups of like size, so that little is lost by padding. A bag gives at `most` so many rows."""
        sizes = np.minimum(self.bags.sizes[positions], most or np.iinfo(int).max)
        parts: list[list[int]] = [[]]
        real_rows = 0
        for number in np.argsort(sizes, kind="stable"):
            rows = (len(parts[-1]) + 1) * sizes[number]
            wasteful = rows > max(_FEW_ROWS, 1.5 * (real_rows + sizes[number]))
            if parts[-1] and (wasteful or rows * self.bags.n_features > _MAX_VALUES):
                parts.append([])
                real_rows = 0
            parts[-1].append(number)
            real_rows += sizes[number]
        return [self._batch(positions[part], sizes[part], rng) for part in parts]

    def _batch(self, positions: Array, sizes: Array, rng: np.random.Generator | None) -> Batch:
        rows = np.arange(sizes.max()) % sizes[:, None]
        for number in np.flatnonzero(sizes < self.bags.sizes[positions]):
            assert rng is not None
            rows[number] = np.sort(rng.choice(self.bags.sizes[positions[number]], sizes[number], replace=False))
        return Batch(positions, sizes, rows)

    def padded(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The instances as (bags, rows, features), and which rows are real."""
        import torch

        values = torch.empty((*batch.rows.shape, self.bags.n_features), dtype=self._dtype, device=self._device)
        indices = torch.from_numpy(batch.rows).to(self._device)
        for target, position, rows, index in zip(values, batch.positions, batch.rows, indices, strict=True):
            place = self._places[position]
            if place not in self._kept and self._has_room(self.bags.sizes[position] * self.bags.n_features):
                self._kept[place] = self._scaled(self._source[place])
                self._bytes += self._kept[place].nbytes
            if place in self._kept:
                torch.index_select(self._kept[place], 0, index, out=target)
            else:
                target.copy_(self._scaled(self._source.pick(place, rows)))
        return values, torch.from_numpy(np.arange(values.shape[1]) < batch.sizes[:, None]).to(self._device)


class Batch(NamedTuple):
    """Which rows of which bags. A bag is padded with its own instances, so that a maximum over them needs no mask."""

    positions: Array
    sizes: Array  # how many of each bag's rows are not padding
    rows: Array  # (bags, rows)


def scaled_tensor(values: Array, origin: Array, unit: float) -> Tensor:
    """The instances as a network takes them, in single precision."""
    import torch

    scaled = np.divide(values - origin, unit, out=np.empty(values.shape, np.float32), casting="same_kind")
    return torch.from_numpy(scaled)


def validation_mask(strata: Array, groups: Array | None, share: float, rng: np.random.Generator) -> Array:
    """A mask of whole groups with about `share` of each stratum, such as a class. Each stratum keeps a training bag.

    The mask is empty if it would hold only one stratum of several, on which no loss can judge a network.
    """
    codes = np.arange(len(strata)) if groups is None else np.unique(groups, return_inverse=True)[1]
    counts = crosstab(codes, strata).count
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

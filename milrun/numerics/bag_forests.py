"""Two ways to grow a forest on bags: on a summary of each bag, and on instances that take their bag's label."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from milrun.core.bags import Array, Bags, singletons
from milrun.core.groups import fewest_groups
from milrun.core.storage import thinned
from milrun.numerics.axes import Axes
from milrun.numerics.forest import Forest, balanced_draws, grouped_draws, grow_forest

_MAX_BAGS = 1000  # of each class, in one tree on summaries


class ForestTarget(NamedTuple):
    """What one forest is fitted to, for each bag. A held-out score is from the trees that saw none of its group."""

    values: Array  # from 0 to 1, such as whether each bag is positive
    weights: Array  # 0 where the value is unknown
    groups: Array | None = None

    @property
    def positive(self) -> Array:
        """The bags above the mean. Each tree draws equally from them and from the rest."""
        # A residual may equal the mean but for rounding, which must not decide its side.
        return np.asarray((self.values - 1e-9) * self.weights.sum() > self.values @ self.weights)

    def grow(self, rows: Bags, n_trees: int, max_bags: int, min_split: int, rng: np.random.Generator) -> Forest:
        """A forest on the bags' `rows`. Each tree draws at most `max_bags` positive bags, and as many others."""
        known = self.weights > 0
        positive, weights = self.positive[known], self.weights[known]
        draws, seen = np.zeros((n_trees, len(rows)), np.float32), np.zeros((n_trees, len(rows)), dtype=bool)
        groups = None if self.groups is None else self.groups[known]
        if len(set(positive)) < 2 or (groups is not None and fewest_groups(positive, groups) < 2):
            # There is nothing to learn, or nothing once a group is held out. Each tree is one leaf.
            draws[:, known.argmax()] = 1
        elif groups is None:
            draws[:, known] = balanced_draws(positive, weights, n_trees, max_bags, rng)
            seen = draws > 0
        else:
            draws[:, known], seen[:, known] = grouped_draws(positive, weights, groups, n_trees, max_bags, rng)
        return grow_forest(rows, self.values, draws, min_split, rng)._replace(drawn=seen)


def summaries(axes: Axes, bags: Bags) -> Array:
    """Each bag's minimum, maximum, mean and spread of each feature and principal component, and then its size."""
    values = axes.extended(bags.instances)
    minima = bags.min(values)
    above = values - minima[bags.owner]  # exactly 0 for a constant feature, where a plain mean would round
    mean = bags.mean(above)
    spread = np.sqrt(bags.mean((above - mean[bags.owner]) ** 2))
    return np.column_stack([minima, bags.max(values), minima + mean, spread, bags.sizes])


def in_context(axes: Axes, bags: Bags, centre: Callable[[Bags, Array], Array] = Bags.mean) -> Array:
    """Each instance's features and principal components, and how far those components lie from its bag's `centre`."""
    values = axes.extended(bags.instances)
    components = values[:, bags.n_features :]
    return np.hstack([values, components - centre(bags, components)[bags.owner]])


def grow_on_summaries(
    bags: Bags, targets: Sequence[ForestTarget], n_trees: int, rng: np.random.Generator
) -> tuple[Axes, list[Forest], Array]:
    """The axes, a forest on `summaries` for each target, and the bags' held-out scores: (bags, targets)."""
    axes = Axes.of(thinned(bags).instances, rng)
    rows = singletons(np.concatenate([summaries(axes, block) for block in bags.blocks()]))
    forests = [target.grow(rows, n_trees, _MAX_BAGS, 2, rng) for target in targets]
    return axes, forests, np.column_stack([forest.out_of_bag(rows) for forest in forests])


def grow_on_instances(
    bags: Bags, targets: Sequence[ForestTarget], n_trees: int, rng: np.random.Generator, max_instances: int = 10_000
) -> tuple[Axes, list[Forest], Array]:
    """The axes, a forest on `in_context` for each target, and the instances' held-out scores: (instances, targets).

    A tree draws about `max_instances` instances, at most, from the positive bags and from the rest.
    """
    sample = thinned(bags)
    axes = Axes.of(sample.instances, rng)
    rows, size = sample.with_instances(in_context(axes, sample)), sample.sizes.mean()
    min_split = int(np.clip(size / 2, min(4, 2 * size), 30))  # under half a bag, a node could only learn one by heart
    forests = [target.grow(rows, n_trees, max(10, int(max_instances / size)), min_split, rng) for target in targets]
    blocks: Iterable[tuple[Bags, int]] = [(rows, 0)]
    if sample.n_instances < bags.n_instances:  # every instance is scored, as a new bag's will be
        described = (block.with_instances(in_context(axes, block)) for block in bags.blocks())
        blocks = zip(described, (run[0] for run in bags.runs()), strict=True)
    held_out = [np.column_stack([forest.out_of_bag(block, first) for forest in forests]) for block, first in blocks]
    return axes, forests, np.concatenate(held_out)

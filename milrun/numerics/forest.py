"""Extremely randomised regression trees (Geurts, Ernst & Wehenkel 2006), each grown on its own draw of bags.

The methods grow thousands of trees on a few dozen rows each, and need scores that leave out a whole bag.
scikit-learn spends far longer setting up such a tree than growing it.
"""

from typing import NamedTuple

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.budget import blocks
from milrun.numerics.compiling import compiled

LEAF = -1
_BATCH = 256
_GROUP_FOLDS, _GROUP_ROUNDS = 5, 8
_TIE = 1e-9  # gains this close are equal, so that the first cut wins however the processor rounds


class Forest(NamedTuple):
    """The nodes of all trees. A node's children are `child` and `child + 1`; a leaf's `value` is its mean target."""

    roots: Array
    feature: Array
    child: Array
    value: Array  # the threshold, unless the node is a leaf
    drawn: Array  # (trees, training bags): which bags each tree saw

    def predict(self, rows: Array) -> Array:
        """The mean over all trees, for each row."""
        if self.feature.max() >= rows.shape[1]:
            raise ValueError("the forest cuts on a feature that these rows lack")
        skip = np.zeros((len(self.roots), 1), dtype=np.bool_)
        return np.asarray(_predict(*self[:4], np.ascontiguousarray(rows), np.zeros(len(rows), dtype=np.int64), skip))

    def out_of_bag(self, bags: Bags, first: int = 0) -> Array:
        """For each training instance, the mean over the trees that never saw its bag (all trees if there are none).

        `bags` are the training bags from position `first` on.
        """
        drawn = self.drawn[:, first : first + len(bags)]
        return np.asarray(_predict(*self[:4], bags.instances, bags.owner, drawn & ~drawn.all(axis=0)))


def grow_forest(bags: Bags, positive: Array, draws: Array, min_split: int, rng: np.random.Generator) -> Forest:
    """One tree for each row of `draws`, which holds each bag's weight in that tree.

    Instances take their bag's label and share its weight. A node with at least `min_split` instances takes the best
    of 1.5·√features random cuts.
    """
    drawn = draws > 0
    capacity = int(2 * (drawn.sum(axis=0) @ bags.sizes))
    columns, target = np.ascontiguousarray(bags.instances.T), positive[bags.owner].astype(np.float64)
    return Forest(*_grow(columns, target, draws, bags.offsets, min_split, capacity, int(rng.integers(2**31))), drawn)


@compiled()
def _grow(
    columns: Array, target: Array, draws: Array, offsets: Array, min_split: int, capacity: int, seed: int
) -> tuple[Array, Array, Array, Array]:
    n_tries = int(1.5 * np.sqrt(len(columns)))
    roots = np.empty(len(draws), np.int64)
    feature, child, value = np.empty(capacity, np.int32), np.zeros(capacity, np.int32), np.empty(capacity)
    rows, weight, buffer = np.empty(len(target), np.int64), np.empty(len(target)), np.empty((3, len(target)))
    used = 0
    for tree in range(len(draws)):
        # A fresh start, so that a difference in one tree does not change all later ones.
        np.random.seed(seed + tree)  # numba's own generator, not numpy's global one
        order = np.arange(len(columns))
        count = 0
        for bag in np.flatnonzero(draws[tree]):
            for row in range(offsets[bag], offsets[bag + 1]):
                rows[count], weight[row] = row, draws[tree, bag] / (offsets[bag + 1] - offsets[bag])
                count += 1
        roots[tree] = used
        pending = [(used, 0, count)]
        used += 1
        while pending:
            node, start, stop = pending.pop()
            best, cut = _best_cut(columns, target, weight, rows[start:stop], order, n_tries, min_split, buffer)
            feature[node], value[node] = best, cut
            if best != LEAF:
                middle = start
                for position in range(start, stop):
                    if columns[best, rows[position]] <= cut:
                        rows[middle], rows[position] = rows[position], rows[middle]
                        middle += 1
                child[node] = used
                pending.append((used, start, middle))
                pending.append((used + 1, middle, stop))
                used += 2
    return roots, feature[:used].copy(), child[:used].copy(), value[:used].copy()


@compiled(fastmath=True)
def _best_cut(
    columns: Array, target: Array, weight: Array, rows: Array, order: Array, n_tries: int, min_split: int, buffer: Array
) -> tuple[int, float]:
    """A feature and a threshold, or LEAF and the mean target."""
    total = total_target = 0.0
    pure = True
    for position, row in enumerate(rows):
        buffer[1, position], buffer[2, position] = weight[row], weight[row] * target[row]
        total += weight[row]
        total_target += weight[row] * target[row]
        pure &= target[row] == target[rows[0]]
    best, best_cut, best_gain = LEAF, total_target / total, -1.0
    if pure or len(rows) < min_split:
        return best, best_cut
    for seen in range(len(order)):
        if seen >= n_tries and best != LEAF:  # constant features count as tries, so sparse data is cheap
            break
        other = seen + int(np.random.random() * (len(order) - seen))
        order[seen], order[other] = order[other], order[seen]
        candidate = order[seen]
        low = high = columns[candidate, rows[0]]
        for position in range(len(rows)):
            buffer[0, position] = cell = columns[candidate, rows[position]]
            low, high = min(low, cell), max(high, cell)
        if low == high:
            continue
        cut = low + np.random.random() * (high - low)
        cut = cut if cut < high else low
        left = left_target = 0.0
        for position in range(len(rows)):
            goes_left = buffer[0, position] <= cut
            left += goes_left * buffer[1, position]
            left_target += goes_left * buffer[2, position]
        gain = (left_target - left * total_target / total) ** 2 / max(left * (total - left), 1e-300)
        if gain > best_gain + _TIE:
            best, best_cut, best_gain = candidate, cut, gain
    return best, best_cut


@compiled()
def _predict(roots: Array, feature: Array, child: Array, value: Array, rows: Array, owner: Array, skip: Array) -> Array:
    total, count = np.zeros(len(rows)), np.zeros(len(rows))
    descending, node = np.empty(_BATCH, np.uint64), np.empty(len(rows), np.uint64)
    for start in range(0, len(rows), _BATCH):
        batch = range(start, min(start + _BATCH, len(rows)))
        for tree in range(len(roots)):
            left = 0
            for row in batch:
                node[row], descending[left] = roots[tree], row
                left += not skip[tree, owner[row]] and feature[roots[tree]] != LEAF
            # All the rows go down one level together, without an `if`, so the processor can fetch their nodes at once.
            while left:
                level, left = left, 0
                for position in range(level):
                    at = descending[position]
                    node[at] = child[node[at]] + (rows[at, np.uint64(feature[node[at]])] > value[node[at]])
                    descending[left] = at
                    left += feature[node[at]] != LEAF
            for row in batch:
                if not skip[tree, owner[row]]:
                    total[row] += value[node[row]]
                    count[row] += 1
    return total / count


def balanced_draws(
    positive: Array, weights: Array, n_trees: int, max_bags: int, rng: np.random.Generator, share: float = 0.8
) -> Array:
    """For each tree, as many bags of each class, with equal total weight: (trees, bags).

    A tree sees a `share` of the smaller class, and at most `max_bags` of each, so every bag is left out of many trees.
    """
    classes = np.flatnonzero(positive), np.flatnonzero(~positive)
    relative = [weights[members] / weights[members].max() for members in classes]
    smaller = min(rates.sum() ** 2 / (rates @ rates) for rates in relative)  # Kish's effective sample size
    count = int(np.clip(share * smaller, 1, max_bags))
    draws = np.zeros((n_trees, len(positive)), np.float32)
    for members, rates in zip(classes, relative, strict=True):
        for part in blocks(n_trees, 16 * len(members)):
            # Divide exponential draws by the weights: the smallest are a weighted sample without replacement.
            arrivals = rng.exponential(size=(part.stop - part.start, len(members))) / rates
            first = np.argpartition(arrivals, count - 1)[:, :count]
            finish = np.take_along_axis(arrivals, first[:, -1:], axis=1)
            weight = rates[first] / -np.expm1(-rates[first] * finish)  # a weight over its chance of being drawn
            np.put_along_axis(draws[part], members[first], weight / weight.sum(axis=1, keepdims=True), axis=1)
    return draws


def grouped_draws(
    positive: Array, weights: Array, groups: Array, n_trees: int, max_bags: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """`balanced_draws` in which each tree leaves out a fifth of the groups; and whether it saw each bag's group."""
    groups = np.unique(groups, return_inverse=True)[1]
    mostly_positive = np.bincount(groups, positive) > np.bincount(groups) / 2
    count, draws = len(mostly_positive), np.zeros((n_trees, len(positive)), np.float32)
    folds, fold = min(_GROUP_FOLDS, count), np.empty(count, dtype=np.int64)
    for number, part in enumerate(np.array_split(np.arange(n_trees), min(n_trees, folds * _GROUP_ROUNDS))):
        if number % folds == 0:
            fold[np.lexsort((rng.random(count), mostly_positive))] = np.arange(count) % folds
        kept = fold[groups] != number % folds
        members = np.flatnonzero(kept if len(set(positive[kept])) == 2 else np.ones_like(kept))
        of_part = balanced_draws(positive[members], weights[members], len(part), max_bags, rng, share=1.0)
        draws[np.ix_(part, members)] = of_part
    seen = np.zeros((n_trees, count), dtype=bool)
    tree, bag = np.nonzero(draws)
    seen[tree, groups[bag]] = True
    return draws, np.ascontiguousarray(seen[:, groups])

"""Extremely randomised regression trees (Geurts, Ernst & Wehenkel 2006), each grown on its own draw of bags.

The methods grow thousands of trees on a few dozen rows each, and need scores that leave out a whole bag.
scikit-learn spends far longer setting up such a tree than growing it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from milrun.bags import Array, Bags

LEAF = -1


class Forest(NamedTuple):
    """The nodes of all trees. A node's children are `child` and `child + 1`; a leaf's `value` is its mean target."""

    roots: Array
    feature: Array
    child: Array
    value: Array  # the threshold, unless the node is a leaf
    drawn: Array  # (trees, training bags): which bags each tree saw

    def predict(self, rows: Array) -> Array:
        """The mean over all trees, for each row."""
        skip = np.zeros((len(self.roots), 1), dtype=np.bool_)
        return np.asarray(_predict(*self[:4], np.ascontiguousarray(rows), np.zeros(len(rows), dtype=np.int64), skip))

    def out_of_bag(self, bags: Bags) -> Array:
        """For each training instance, the mean over the trees that never saw its bag (all trees if there are none)."""
        return np.asarray(_predict(*self[:4], bags.instances, bags.owner, self.drawn & ~self.drawn.all(axis=0)))


def grow_forest(
    bags: Bags, target: Array, weight: Array, draws: Array, tries: int, min_split: int, rng: np.random.Generator
) -> Forest:
    """One tree for each row of `draws`, which holds the weight of each bag in that tree.

    `target` and `weight` have one value for each instance. A node with at least `min_split` instances takes the best
    of `tries` random cuts.
    """
    drawn = draws > 0
    capacity = int(2 * (drawn.sum(axis=0) @ bags.sizes)) + len(draws)
    arrays = [np.ascontiguousarray(values, dtype=np.float64) for values in (bags.instances.T, target, weight, draws)]
    return Forest(*_grow(*arrays, bags.offsets, tries, min_split, capacity, rng.integers(2**31)), drawn)


@njit(cache=True)
def _grow(
    columns: Array,
    target: Array,
    weight: Array,
    draws: Array,
    offsets: Array,
    tries: int,
    min_split: int,
    capacity: int,
    seed: int,
) -> tuple[Array, Array, Array, Array]:
    np.random.seed(seed)  # numba's own generator, not numpy's global one
    roots = np.empty(len(draws), np.int64)
    feature, child, value = np.empty(capacity, np.int32), np.empty(capacity, np.int32), np.empty(capacity)
    rows, mass, buffer = np.empty(len(target), np.int64), np.empty(len(target)), np.empty((3, len(target)))
    order = np.arange(len(columns))
    used = 0
    for tree in range(len(draws)):
        count = 0
        for bag in np.flatnonzero(draws[tree]):
            for row in range(offsets[bag], offsets[bag + 1]):
                if weight[row] > 0:
                    rows[count], mass[row] = row, weight[row] * draws[tree, bag]
                    count += 1
        roots[tree] = used
        pending = [(used, 0, count)]
        used += 1
        while pending:
            node, start, stop = pending.pop()
            best, cut = _best_cut(columns, target, mass, rows[start:stop], order, tries, min_split, buffer)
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


@njit(cache=True, fastmath=True)
def _best_cut(
    columns: Array, target: Array, mass: Array, rows: Array, order: Array, tries: int, min_split: int, buffer: Array
) -> tuple[int, float]:
    """A feature and a threshold, or LEAF and the mean target."""
    total = total_target = 0.0
    pure = True
    for position, row in enumerate(rows):
        buffer[1, position], buffer[2, position] = mass[row], mass[row] * target[row]
        total += mass[row]
        total_target += mass[row] * target[row]
        pure &= target[row] == target[rows[0]]
    best, best_cut, best_gain = LEAF, total_target / total, -1.0
    if pure or len(rows) < min_split:
        return best, best_cut
    for seen in range(len(order)):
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
        if gain > best_gain:
            best, best_cut, best_gain = candidate, cut, gain
        tries -= 1
        if tries == 0:
            break
    return best, best_cut


@njit(cache=True)
def _predict(roots: Array, feature: Array, child: Array, value: Array, rows: Array, owner: Array, skip: Array) -> Array:
    total, count = np.zeros(len(rows)), np.zeros(len(rows))
    for tree in range(len(roots)):
        for row in range(len(rows)):
            if not skip[tree, owner[row]]:
                node = roots[tree]
                while feature[node] != LEAF:
                    node = child[node] + (rows[row, feature[node]] > value[node])
                total[row] += value[node]
                count[row] += 1
    return total / count


def balanced_draws(positive: Array, weights: Array, trees: int, rng: np.random.Generator, most: int = 200) -> Array:
    """For each tree, about as many bags of each class, with equal total weight: (trees, bags).

    A tree sees 80% of the smaller class, and at most `most` bags of each, so every bag is left out of many trees.
    """
    classes = np.flatnonzero(positive), np.flatnonzero(~positive)
    count = int(np.clip(0.8 * min(map(len, classes)), 1, most))
    draws = np.zeros((trees, len(positive)))
    for members in classes:
        # The earliest arrivals of an exponential race are a weighted sample without replacement.
        arrivals = rng.exponential(size=(trees, len(members))) / weights[members]
        np.put_along_axis(draws, members[np.argpartition(arrivals, count - 1)[:, :count]], 1 / count, axis=1)
    return draws

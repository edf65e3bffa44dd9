"""Raff & Holt's (2023) synthetic tests of whether a method respects the MIL assumption, with torchmil's parameters.

In each, the training bags offer a shortcut that the assumption forbids, and the test bags turn it round.
"""

from pathlib import Path

import numpy as np
from numpy.random import RandomState  # whose stream, unlike a Generator's, is the same in every version of NumPy

from milrun.core.bags import Array, Bags
from milrun.core.dataset import TEST, TRAIN, UNUSED, Dataset

FEATURES = 16
_SPLITS, _BAGS_A_SIDE = 5, 200

Gaussian = tuple[float, float]  # the mean and the standard deviation of every feature
_BACKGROUND, _POISON = (0.0, 1.0), (-10.0, 0.1)
_WITNESSES, _CONCEPTS = ((0.0, 3.0), (1.0, 1.0)), ((2.0, 0.1), (3.0, 0.1))


def _own_instances(test: str, positive: bool, training: bool, rng: RandomState) -> list[Gaussian]:
    """The instances of a bag that are not from the background."""
    poison = [] if positive == training else [_POISON]  # in negative training bags, and in positive test bags
    if test == "presence":  # Algorithm 1. Any witness makes a bag positive.
        count = rng.randint(1, 4)
        return [_WITNESSES[rng.randint(2)] for _ in range(count if positive else 0)] + poison
    if test == "two-concepts":  # Algorithm 2. A positive bag has both concepts and a negative bag one.
        return (list(_CONCEPTS) * rng.randint(1, 4) if positive else [_CONCEPTS[rng.randint(2)]]) + poison
    # Algorithm 3. A positive bag has both concepts. A negative has one: once in training, and many times after.
    # In "frequency-either" that may be either, so that the second alone does not give the label away.
    concept = 0 if test == "frequency" else rng.randint(2)
    return list(_CONCEPTS) if positive else [_CONCEPTS[concept]] * (1 if training else rng.randint(35, 45))


def draw_bag(test: str, positive: bool, training: bool, rng: RandomState) -> Array:
    """The test's own instances and 1 to 9 from the background, in random order."""
    gaussians = np.array(_own_instances(test, positive, training, rng) + [_BACKGROUND] * rng.randint(1, 10))
    return rng.permutation(rng.normal(gaussians[:, :1], gaussians[:, 1:], (len(gaussians), FEATURES)))


def assumption_test(files: list[Path], test: str) -> Dataset:
    """Independent draws of a test's training and test bags, as given splits. Half of each side is positive."""
    rng, numbers = RandomState(0), np.arange(2 * _SPLITS * _BAGS_A_SIDE)
    split, for_test = np.divmod(numbers // _BAGS_A_SIDE, 2)
    labels = numbers % 2
    bags = Bags.from_list([draw_bag(test, bool(y), not side, rng) for y, side in zip(labels, for_test, strict=True)])
    splits = np.where(split == np.arange(_SPLITS)[:, None], np.where(for_test, TEST, TRAIN), UNUSED)
    return Dataset(bags, labels, [str(number + 1) for number in numbers], splits=splits)

"""Protocols whose training and test bags come from different distributions."""

from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.optimize import brentq

from milrun.core.bags import Array
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.core.estimator import Share
from milrun.core.findings import Finding
from milrun.core.groups import as_codes
from milrun.evaluation.protocols.split import Protocol, Split, classes_of, groups_for, split_at

_APART = "a bag that belongs with a test bag, or is a copy of one, is left out of training"


def _biased_halves(members: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Half of `members`, drawn with the relative `weights`, and the rest."""
    train = rng.choice(members, len(members) // 2, replace=False, p=weights / weights.sum())
    return train, np.setdiff1d(members, train)


def _odds_of_testing(weights: Array) -> Array:
    """Each member's odds of being left out by `_biased_halves`, which is its true importance weight.

    In a draw without replacement, a member's chance is very nearly 1 - exp(-t · weight) for one t (Rosén 1972).
    """
    if (half := len(weights) // 2) == 0:
        return np.ones(len(weights))
    rate = brentq(lambda t: -np.expm1(-t * weights).sum() - half, 0, 1 / weights.min())
    return np.asarray(np.exp(-rate * weights) / -np.expm1(-rate * weights))


class BiasedSampling(Protocol):
    """Half of each class trains, and the bags with a large feature sum are likelier to (MICS, text)."""

    threshold: float | Literal["median"] = 3.0
    bias: Share = 0.8  # the weight of a bag above the threshold; 1 - bias below it, so 0.5 is no shift
    stratified: bool = True  # False ignores the classes, whose shares then shift too if they differ in their sums

    _first_defaults: ClassVar[dict[str, Any]] = {"stratified": False}

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        members, strata = np.flatnonzero(dataset.table.known), dataset.table.strata()
        groups = groups_for(dataset, strata, 2)
        units = np.arange(len(members)) if groups is None else as_codes(groups[members])
        of_bags = np.where(self._above(dataset)[members], self.bias, 1 - self.bias)
        weights, kinds = np.bincount(units, of_bags) / np.bincount(units), np.zeros(units.max() + 1, int)
        if self.stratified:  # a group goes with the class that has the largest share of its bags there
            shares = [np.bincount(units, np.isin(members, stratum)) / len(stratum) for stratum in strata]
            kinds = np.argmax(shares, axis=0)
        trains, odds = np.zeros(len(weights), bool), np.empty(len(weights))
        for alike in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds)):
            trains[_biased_halves(alike, weights[alike], rng)[0]] = True
            odds[alike] = _odds_of_testing(weights[alike])
        split = split_at(dataset, members[trains[units]], members[~trains[units]], test_as_target=True)
        importance = odds[units][trains[units]]
        return replace(split, true_weights=importance / importance.mean())

    def check(self, dataset: Dataset) -> None:
        if dataset.outcome.positive_class is not None:
            super().check(dataset)
        groups_for(dataset, dataset.table.strata(), 2)
        if len(set(self._above(dataset))) == 1:
            cause = f"every bag's feature sum is on one side of the threshold ({self.threshold})"
            raise InputError(f"{cause}, so nothing would shift; try `threshold: median`")

    def _above(self, dataset: Dataset) -> Array:
        sums = np.concatenate([block.sum(np.nansum(block.instances, axis=1)) for block in dataset.bags.blocks()])
        return sums > (np.median(sums) if self.threshold == "median" else self.threshold)


class CategoryShift(Protocol):
    """Test negatives come from new categories, and positives are split by their first feature (MICS, images)."""

    bag_shift: bool = True
    instance_shift: bool = True
    bias: Share = 0.8

    def check(self, dataset: Dataset) -> None:
        super().check(dataset)
        if self.bag_shift and not dataset.test_groups:
            raise InputError("`bag_shift` needs negative bags in categories, as corel_dogs and its like have")

    def notices(self, dataset: Dataset) -> list[str]:
        return [] if dataset.together is None else [Finding.SPLIT_THROUGH_GROUPS.act(_APART)]

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        negatives, positives = classes_of(dataset)
        colour = dataset.bags.means()[positives, 0]
        bias = self.bias if self.instance_shift else 0.5
        train, test = _biased_halves(positives, np.where(colour > np.median(colour), bias, 1 - bias), rng)
        if self.bag_shift and dataset.groups is not None:
            for_test = np.isin(dataset.groups[negatives], dataset.test_groups)
        else:
            for_test = rng.permutation(len(negatives)) % 2 == 0
        if dataset.test_groups:  # the groups are then categories, and the positives' one is on both sides
            dataset = replace(dataset, split_by_group=False)
        return _with_negatives(dataset, train, test, negatives, for_test, rng)


class GroupShift(Protocol):
    """Train on half of the groups (SIVAL's scenes) and test on the others, with balanced classes."""

    shift: bool = True  # False deals the bags at random instead: the control

    def check(self, dataset: Dataset) -> None:
        super().check(dataset)
        if dataset.groups is None or len(set(dataset.groups[classes_of(dataset)[1]])) < 2:
            raise InputError("it needs positive bags in several groups, as sival_apple and its like have")

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        groups = np.asarray(dataset.groups) if self.shift else rng.permutation(np.asarray(dataset.groups))
        names = np.unique(groups)
        for_test = np.isin(groups, rng.permutation(names)[: len(names) // 2])
        negatives, positives = classes_of(dataset)
        train, test = positives[~for_test[positives]], positives[for_test[positives]]
        if not self.shift:  # the control puts each group on both sides, but still not a patient within one
            are_finer = dataset.patients is not None and len(set(dataset.patients)) > len(names)
            dataset = replace(dataset, groups=dataset.patients if are_finer else None)
        return _with_negatives(dataset, train, test, negatives, for_test[negatives], rng)


def _with_negatives(
    dataset: Dataset, train: Array, test: Array, negatives: Array, for_test: Array, rng: np.random.Generator
) -> Split:
    """Give the training and the test positives as many negatives each, from their own side."""
    train = np.r_[train, rng.permutation(negatives[~for_test])[: len(train)]]
    test = np.r_[test, rng.permutation(negatives[for_test])[: len(test)]]
    return split_at(dataset, train, test, test_as_target=True)

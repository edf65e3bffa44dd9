"""Bags built from a pool of labelled instances, with a few witnesses planted in the positive ones."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from milrun.core.bags import Array, Bags
from milrun.core.budget import require
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, unknown
from milrun.core.estimator import Share
from milrun.core.groups import as_codes
from milrun.core.labels import POSITIVE, UNLABELED
from milrun.core.table import BagTable
from milrun.evaluation.protocols.one_class import Count
from milrun.evaluation.protocols.split import Protocol, Split
from milrun.learning.training import TrainingSet

Size = Annotated[int, Field(ge=1, le=1_000_000, strict=True)]


class PlantedWitness(Protocol):
    """Training and test bags from disjoint halves of the pool. Half of the bags hold a few instances of `target`.

    Each bag has its own mix of the other classes, from a flat Dirichlet distribution.
    """

    target: Annotated[int, Field(ge=0, strict=True)] | str = POSITIVE  # a class's number or name
    witness_share: Share = 0.04
    training_bags: Count = 140
    test_bags: Count = 100
    smallest: Size = 100
    largest: Size = 200
    labeled_negatives: Count | None = None  # None labels every bag
    drift: float = Field(0.0, ge=0)  # of all test bags at once, in units of each feature's spread
    offsets: float = Field(0.0, ge=0)  # of each bag by itself, in the same units
    test_as_target: bool = False  # whether the test bags are the target sample, where every bag has a label

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.smallest > self.largest:
            raise InputError(f"smallest is {self.smallest}, which is above largest ({self.largest})")
        if (self.labeled_negatives or 0) >= (negatives := self.training_bags - self.training_bags // 2):
            raise InputError(f"labeled_negatives must be below the {negatives} negative training bags")
        return self

    def check(self, dataset: Dataset) -> None:
        labels, witness = _instance_labels(dataset), self._witnesses(dataset)
        if min(len(set(_units(dataset)[kind])) for kind in (witness, ~witness & (labels != UNLABELED))) < 2:
            needed = f"instances of class {self.target!r}, and of others"
            raise InputError(f"it needs {needed}, in at least 2 bags or groups each")
        size = 12 * (self.training_bags + self.test_bags) * self.largest * dataset.bags.n_features
        require(size, "a split of planted bags")

    def _witnesses(self, dataset: Dataset) -> Array:
        if isinstance(self.target, str) and self.target not in dataset.outcome.class_names:
            raise InputError(unknown("target", self.target, dataset.outcome.class_names))
        code = dataset.outcome.class_names.index(self.target) if isinstance(self.target, str) else self.target
        return np.asarray(_instance_labels(dataset) == code)

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        witness, units = self._witnesses(dataset), _units(dataset)
        labeled = _instance_labels(dataset) != UNLABELED
        for_test = _half(units, witness, labeled, rng)
        train, y, _ = self._build(dataset, labeled & ~for_test, witness, self.training_bags, rng)
        test, test_y, planted = self._build(dataset, labeled & for_test, witness, self.test_bags, rng)
        spread = train.moments()[1]
        drift = self.drift * spread * rng.normal(size=len(spread))
        for bags, shift in ((train, 0.0), (test, drift)):
            moves = shift + self.offsets * spread * rng.normal(size=(len(bags), len(spread)))
            bags.instances[:] += moves.astype(np.float32)[bags.owner]
        train.limited = dataset.bags.limited
        scale = dataset.standardize is None
        if self.labeled_negatives is None:
            training = TrainingSet(train, y, test if self.test_as_target else None, scale)
        else:
            known = np.isin(range(len(y)), rng.choice(np.flatnonzero(y == 0), self.labeled_negatives, replace=False))
            training = TrainingSet(train[known], y[known], train[~known], scale, prior=float(np.mean(y[~known] == 0)))
        split = Split(training, test, BagTable.numbered(training.outcome, test_y), planted)
        return split.standardized() if dataset.standardize else split

    def _build(
        self, dataset: Dataset, usable: Array, witness: Array, count: int, rng: np.random.Generator
    ) -> tuple[Bags, Array, Array]:
        """Bags drawn with replacement from the `usable` instances, their labels, and their instances' labels."""
        kinds, targets = _kinds(dataset), np.flatnonzero(usable & witness)
        others = [np.flatnonzero(usable & ~witness & (kinds == kind)) for kind in np.unique(kinds[usable & ~witness])]
        if not len(targets) or not others:
            raise InputError("the halves of the pool that were drawn leave one without witnesses, or with nothing else")
        y = rng.permutation(np.arange(count) < count // 2).astype(np.int64)
        sizes, drawn = rng.integers(self.smallest, self.largest + 1, count), []
        for label, size in zip(y, sizes, strict=True):
            planted = label * max(1, round(self.witness_share * size))
            counts = rng.multinomial(size - planted, rng.dirichlet(np.ones(len(others))))
            parts = [rng.choice(targets, planted), *map(rng.choice, others, counts)]
            drawn.append(rng.permutation(np.concatenate(parts)))
        rows = np.concatenate(drawn)
        return Bags.from_sizes(dataset.bags.instances_at(rows).astype(np.float32), sizes), y, witness[rows].astype(int)


def _instance_labels(dataset: Dataset) -> Array:
    if dataset.instance_labels is not None:
        return dataset.instance_labels
    if dataset.bags.sizes.max() > 1:
        raise InputError("it needs labelled instances: an `instance_label_column`, or bags of one instance")
    return dataset.labels


def _kinds(dataset: Dataset) -> Array:
    """What bags are mixed from: each instance's category where a benchmark has them, or else its class."""
    if dataset.groups is None or dataset.split_by_group:
        return _instance_labels(dataset)
    return as_codes(dataset.groups)[dataset.bags.owner]


def _units(dataset: Dataset) -> Array:
    """Each instance's group, or else its bag: what must stay in one half of the pool."""
    return dataset.bags.owner if dataset.together is None else dataset.together[dataset.bags.owner]


def _half(units: Array, witness: Array, labeled: Array, rng: np.random.Generator) -> Array:
    """Which instances are in a random half of the units that hold a witness, or in a half of the rest."""
    holding = np.unique(units[witness])
    halves = [rng.permutation(kind)[: len(kind) // 2] for kind in (holding, np.setdiff1d(units[labeled], holding))]
    return np.isin(units, np.concatenate(halves))

"""MILUD's protocol (section 3.1), and its mirror image with labelled positives."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from milrun.core.bags import Array, Bags
from milrun.core.budget import require
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.core.estimator import Share
from milrun.core.labels import NEGATIVE, POSITIVE
from milrun.core.limits import Limits
from milrun.core.table import rows_at
from milrun.evaluation.protocols.split import (
    Protocol,
    Split,
    classes_of,
    groups_for,
    hold_out,
    hold_out_groups,
    training_set,
    truth_at,
)
from milrun.learning.preprocessing import BagScaler

MAX_BAGS = 1_000_000
Count = Annotated[int, Field(ge=2, le=MAX_BAGS, strict=True)]


class _Drawn(NamedTuple):
    """Bags, and the position in the dataset that each is a copy of."""

    bags: Bags
    origins: Array

    def join(self, other: "_Drawn") -> "_Drawn":
        return _Drawn(self.bags.join(other.bags), np.r_[self.origins, other.origins])

    def at(self, positions: Array) -> "_Drawn":
        return _Drawn(self.bags[positions], self.origins[positions])


class _OneClass(Protocol):
    labeled_class: ClassVar[int]
    prior_key: ClassVar[str]  # the option that has the labelled class's share of the unlabelled bags

    labeled: Count = 20
    unlabeled: Count = 180
    test_per_class: Count = 100
    noise: float = Field(0.1, ge=0)  # a standard deviation: the paper's variance is 0.01
    split: Literal["paper", "disjoint"] = "disjoint"  # the paper copies bags first, so training and test share copies
    test_share: Share = 0.3

    _first_defaults: ClassVar[dict[str, Any]] = {"split": "paper"}

    @property
    def prior(self) -> float:
        return float(getattr(self, self.prior_key))

    def _groups(self, dataset: Dataset) -> Array | None:
        dataset = replace(dataset, copies=None) if self.split == "paper" else dataset
        return groups_for(dataset, list(classes_of(dataset)), 2)

    def check(self, dataset: Dataset) -> None:
        super().check(dataset)
        self._groups(dataset)
        if dataset.bags.on_disk:
            count = self.labeled + self.unlabeled + 2 * self.test_per_class
            size = int(8 * count * dataset.bags.sizes.mean() * dataset.bags.n_features)
            require(size, f"making {count:,} noisy bags")

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        # The noise needs a scale, so here the source is standardised for every method.
        source = dataset.bags
        if dataset.standardize is not False:
            source = BagScaler().fit(source).scaled(source)
        elif not source.limited:
            source = Limits.of(source)(source)
        members, groups = classes_of(dataset), self._groups(dataset)
        set_aside = None if groups is None else hold_out_groups(list(members), groups, self.test_share, rng)
        known, other, hidden = self.labeled_class, 1 - self.labeled_class, round(self.prior * self.unlabeled)
        known_train, known_test = self._deal(source, members[known], set_aside, self.labeled + hidden, rng)
        other_train, other_test = self._deal(source, members[other], set_aside, self.unlabeled - hidden, rng)
        # Shuffled, so that a bag's position says nothing of its class.
        train = known_train.join(other_train).at(np.r_[: self.labeled, self.labeled + rng.permutation(self.unlabeled)])
        test = known_test.join(other_test).at(rng.permutation(2 * self.test_per_class))
        labeled, unlabeled = train.bags[: self.labeled], train.bags[self.labeled :]
        # Far values were judged in the source, since the noise hides which features are sparse.
        labeled.limited = unlabeled.limited = True
        y, groups = np.full(self.labeled, known), rows_at(groups, train.origins)
        training = training_set(dataset, labeled, y, unlabeled, scale=False, groups=groups, prior=self.prior)
        copied_share = float(np.isin(test.origins, train.origins).mean())
        return Split(training, test.bags, *truth_at(dataset, test.origins), copied_share)

    def _deal(
        self, source: Bags, members: Array, set_aside: Array | None, training: int, rng: np.random.Generator
    ) -> tuple[_Drawn, _Drawn]:
        """One class's training and test bags. Groups that were `set_aside` for the test overrule `split`."""
        if set_aside is not None:
            sides = np.setdiff1d(members, set_aside), np.intersect1d(members, set_aside)
            if not all(map(len, sides)):
                raise InputError("the groups drawn leave one side of the split without a class")
        elif self.split == "disjoint":
            sides = hold_out(members, self.test_share, rng)
        else:
            filled = self._fill(source, members, training + self.test_per_class, rng, noise_on_all=False)
            return filled.at(np.arange(training)), filled.at(training + np.arange(self.test_per_class))
        # The classes are copied unequally here, so noise on the copies alone would give the class away.
        return self._fill(source, sides[0], training, rng), self._fill(source, sides[1], self.test_per_class, rng)

    def _fill(
        self, source: Bags, members: Array, count: int, rng: np.random.Generator, noise_on_all: bool = True
    ) -> _Drawn:
        """`count` bags in random order: the `members`, then as many noisy copies of them as it takes."""
        copies = rng.integers(len(members), size=max(0, count - len(members)))
        drawn = rng.permutation(len(members) + len(copies))[:count]
        origins = np.r_[members, members[copies]][drawn]
        bags = Bags.from_sizes(np.array(source.read(origins), dtype=np.float64), source.sizes[origins])
        noisy: Array = ((drawn >= len(members)) | noise_on_all)[bags.owner]
        bags.instances[noisy] += rng.normal(scale=self.noise, size=(noisy.sum(), bags.n_features))
        return _Drawn(bags, origins)


class NegativeUnlabeled(_OneClass):
    """A few labelled negative bags, many unlabelled bags and a balanced test set (MILUD)."""

    labeled_class, prior_key = NEGATIVE, "negative_prior"
    negative_prior: Share = 0.5


class PositiveUnlabeled(_OneClass):
    """A few labelled positive bags, many unlabelled bags and a balanced test set."""

    labeled_class, prior_key = POSITIVE, "positive_prior"
    positive_prior: Share = 0.5

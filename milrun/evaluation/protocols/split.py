"""What a protocol is, and what it hands to the methods."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from milrun.core.bags import Array, Bags
from milrun.core.dataset import NEGATIVE, POSITIVE, Dataset
from milrun.core.errors import InputError
from milrun.core.estimator import Share
from milrun.core.outcomes.classes import settled
from milrun.core.outcomes.outcome import Outcome
from milrun.core.storage import Selection
from milrun.core.table import BagTable, rows_at
from milrun.learning.scaling import BagScaler
from milrun.learning.training import TrainingSet


@dataclass(frozen=True, eq=False)
class Split:
    """One trial's bags. Methods get `training` and `prior`; `test_y` is for scoring alone."""

    bags: Bags
    y: Array
    unlabeled: Bags
    test: Bags  # the same object as `unlabeled` where the methods may look at the test bags' features
    test_y: Array  # holds UNLABELED where the data has no ground truth
    prior: float | None = None
    scale: bool = False  # whether the methods that need it are still to get standardised features
    groups: Array | None = None  # as `TrainingSet` takes them
    validation: tuple[Bags, Array] | None = None
    classes: tuple[str, ...] = ()  # a shorthand for `outcome`
    indicators: tuple[int, ...] = ()
    copied_share: float | None = None  # of the test bags, where a protocol makes copies: those with one in training
    test_instance_labels: Array | None = None  # one for each instance of `test`, where known; for scoring alone
    test_ids: list[str] | None = None  # a copy has its source's; without them the test bags are numbered from 1
    outcome: Outcome = None  # type: ignore[assignment]
    test_rows: BagTable | None = None  # the dataset's rows for the test bags, or for the bags that they copy
    covariates: pd.DataFrame | None = None  # of `bags`
    adapt: bool = True  # whether, with both classes labelled, every method gets `unlabeled`, or those made for it

    def __post_init__(self) -> None:
        outcome = settled(self.outcome, self.classes)
        vars(self).update(outcome=outcome, classes=outcome.class_names)

    @property
    def test_table(self) -> BagTable:
        """The test bags' table, with their true labels."""
        table = self.test_rows
        if table is None or table.ids != self.test_ids:  # a user's protocol may have replaced the test bags
            table = BagTable.numbered(self.outcome, self.test_y)
        return replace(table, ids=self.test_ids or table.ids, outcome=self.outcome, labels=np.asarray(self.test_y))

    @cached_property
    def training(self) -> TrainingSet:
        """What a model may learn from."""
        return TrainingSet(
            self.bags,
            self.y,
            self.unlabeled,
            self.scale,
            self.groups,
            self.validation,
            self.classes,
            self.indicators,
            self.prior,
            outcome=self.outcome,
            covariates=self.covariates,
        )

    @cached_property
    def supervised(self) -> TrainingSet:
        """`training` without a target sample that was not asked for."""
        is_unasked = not self.adapt and not self.training.one_class and self.training.unlabeled
        return replace(self.training, unlabeled=None) if is_unasked else self.training

    def traced_to(self, dataset: Dataset, origins: Array) -> "Split":
        """With the rows and instance labels of the dataset's bags at `origins`, which the test bags are or copy."""
        labels = dataset.instance_labels
        if labels is not None:
            by_bag = dataset.bags.split(labels)
            labels = np.concatenate([by_bag[origin] for origin in origins])
        rows = replace(dataset.table, groups=dataset.together).at(origins)
        return replace(self, test_ids=rows.ids, test_rows=rows, test_instance_labels=labels)

    def scaled_as(self, dataset: Dataset) -> "Split":
        """Standardised for every method if the dataset is defined that way, or else left to `fit_model`."""
        return self.standardized() if dataset.standardize else replace(self, scale=dataset.standardize is None)

    def standardized(self) -> "Split":
        """Every part scaled by the training bags."""
        scaler = BagScaler().fit(self.training.fitted_on)
        unlabeled = scaler.scaled(self.unlabeled) if self.unlabeled else self.unlabeled
        test = unlabeled if self.test is self.unlabeled else scaler.scaled(self.test)
        validation = (scaler.scaled(self.validation[0]), self.validation[1]) if self.validation else None
        bags = scaler.scaled(self.bags)
        return replace(self, bags=bags, unlabeled=unlabeled, test=test, scale=False, validation=validation)


class Protocol(BaseModel):
    """A sampling protocol. Its fields are its config keys, and any of them can be swept."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @property
    def splits_per_trial(self) -> int:
        """How many splits, such as folds, make one repeat."""
        return 1

    def parts(self, dataset: Dataset) -> int:
        """`splits_per_trial`, unless it is the dataset that decides."""
        return self.splits_per_trial

    def trial_count(self, dataset: Dataset | None, repeats: int) -> int:
        """How many splits are run, given the config's `trials`. The dataset is None if it is unavailable."""
        return repeats * self.splits_per_trial

    @property
    def identity(self) -> dict[str, Any]:
        """The options that its random numbers depend on. Defaults are left out, so a new option changes no split."""
        return self.model_dump(exclude_defaults=True, exclude={"test_as_target", "allow_overlap"})

    def cautions(self, dataset: Dataset) -> list[str]:
        """Warnings about the way in which it splits this dataset."""
        return []

    def notices(self, dataset: Dataset) -> list[str]:
        """What it does about this dataset's groups and copies."""
        return []

    def check(self, dataset: Dataset) -> None:
        """Refuse a dataset that the protocol cannot split."""
        if not dataset.classes:
            raise InputError(f"it takes two classes, and not {dataset.outcome.description}")
        if dataset.outcome.positive_class is None:
            raise InputError(
                f"it takes two classes, and not {dataset.outcome.description}; choose two with `classes`, or set one "
                "against the rest with `positive_label`"
            )
        counts = dataset.counts()
        if min(counts["positive"], counts["negative"]) < 2:
            raise InputError(
                f"it needs at least 2 positive and 2 negative bags, "
                f"and has {counts['positive']} positive and {counts['negative']} negative"
            )

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        """Draw a split. The `splits_per_trial` parts of one trial get generators in the same state."""
        raise NotImplementedError


class Partition(Protocol):
    """A protocol that only divides the bags, and leaves their labels as they are."""

    prior: Share | None = None  # for data with one labelled class; estimated if not given
    test_as_target: bool = False  # whether every method gets a target sample: the unlabelled or else the test bags


def classes_of(dataset: Dataset) -> tuple[Array, Array]:
    """The positions of the negative and of the positive bags."""
    return np.flatnonzero(dataset.labels == NEGATIVE), np.flatnonzero(dataset.labels == POSITIVE)


def strata_of(dataset: Dataset) -> list[Array]:
    """The bags of each kind, such as a class; and the unlabelled bags, where they must serve as the second class."""
    return dataset.table.strata()


def kept_apart(dataset: Dataset, train: Array, validation: Array | None, test: Array) -> tuple[Array, Array]:
    """The training and the validation bags, without those that belong together with a bag of a later part."""
    validation = dataset.apart_from(train[:0] if validation is None else validation, test)
    return dataset.apart_from(train, np.r_[validation, test]), validation


def split_at(
    dataset: Dataset,
    train: Array,
    test: Array,
    prior: float | None = None,
    validation: Array | None = None,
    test_as_target: bool = False,
    allow_overlap: bool = False,
) -> Split:
    """The split that trains on the bags at `train` and tests on those at `test`.

    A bag that belongs together with a test bag or a validation bag is not trained on, unless `allow_overlap` is set.
    With one class labelled, any of the bags may be unlabelled. With both, the target sample is the dataset's unlabelled
    bags or else, under `test_as_target`, the test bags. Without that option, only a method made for one gets it.
    """
    if not allow_overlap:
        train, validation = kept_apart(dataset, train, validation, test)
    bags, labels, train, test = dataset.bags, dataset.labels, np.sort(train), np.sort(test)
    outcome, is_known = dataset.outcome, dataset.table.known
    if outcome.setting(labels[train]) is None:
        raise InputError(f"the training bags drawn leave nothing to learn: {outcome.summary(labels[train])}")
    known, hidden, test_bags = train[is_known[train]], train[~is_known[train]], Selection(bags, test)
    unlabeled: Bags = Selection(bags, hidden)  # empty where both classes are labelled
    if not dataset.one_class:
        unlabeled = dataset.unlabeled or (test_bags if test_as_target else unlabeled)
    groups = None if dataset.together is None else dataset.together[np.r_[known, hidden]]
    split = Split(
        Selection(bags, known),
        labels[known],
        unlabeled,
        test_bags,
        labels[test],
        prior if len(hidden) else None,
        groups=groups,
        indicators=dataset.indicators,
        outcome=outcome,
        covariates=rows_at(dataset.covariates, known),
        adapt=test_as_target,
    ).traced_to(dataset, test)
    if (
        validation is not None
        and len(validation)
        and all(np.isin(stratum, validation).any() for stratum in strata_of(dataset))
    ):
        split = replace(split, validation=(bags[validation], labels[validation]))
    return split.scaled_as(dataset)


supervised_split = split_at  # its name in version 0.1.0

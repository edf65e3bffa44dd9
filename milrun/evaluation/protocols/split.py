"""What a sampling protocol is, the split that it draws, and how splits keep groups whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict
from sklearn.model_selection import GroupShuffleSplit

from milrun.core.bags import Array, Bags
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.core.estimator import Share
from milrun.core.groups import as_codes
from milrun.core.labels import NEGATIVE, POSITIVE
from milrun.core.storage import Selection
from milrun.core.table import BagTable, rows_at
from milrun.learning.preprocessing import BagScaler
from milrun.learning.training import TrainingSet

_ATTEMPTS = 30


@dataclass(frozen=True, eq=False)
class Split:
    """One trial's bags: those to learn from, and those to test on. No method sees `test_table`."""

    training: TrainingSet
    test: Bags  # the same object as `training.unlabeled` where the methods may look at the test bags' features
    test_table: BagTable
    test_instance_labels: Array | None = None  # one for each instance of `test`, where they are known
    copied_share: float | None = None  # of the test bags, where a protocol makes copies: those with one in training
    unlabeled_for_all: bool = True  # whether every method gets the target sample, or only those that are made for one
    true_weights: Array | None = None  # each training bag's importance weight, where the protocol knows it

    @property
    def test_y(self) -> Array:
        """The test bags' true labels. They are unknown where the data has no ground truth."""
        return self.test_table.labels

    @cached_property
    def supervised(self) -> TrainingSet:
        """What a method that is not made for a target sample learns from."""
        training = self.training
        if self.unlabeled_for_all or training.one_class or not training.unlabeled:
            return training
        return replace(training, unlabeled=None, groups=training.fitted_groups)

    def standardized(self) -> "Split":
        """Every part scaled by the training bags."""
        training, scaled = self.training, BagScaler().fit(self.training.fitted_on).scaled
        unlabeled = training.unlabeled and scaled(training.unlabeled)
        test = unlabeled if unlabeled and self.test is training.unlabeled else scaled(self.test)
        validation = training.validation and (scaled(training.validation[0]), training.validation[1])
        training = replace(training, bags=scaled(training.bags), unlabeled=unlabeled, validation=validation)
        return replace(self, training=training, test=test)


def truth_at(dataset: Dataset, origins: Array) -> tuple[BagTable, Array | None]:
    """The table and the instance labels of test bags that are, or copy, the dataset's bags at `origins`."""
    patients = None if dataset.patients is None else as_codes(dataset.patients)
    table = replace(dataset.table, groups=dataset.together, patients=patients).at(origins)
    return table, rows_at(dataset.instance_labels, dataset.bags.rows_of(origins))


def training_set(dataset: Dataset, bags: Bags, y: Array, unlabeled: Bags | None, **options: Any) -> TrainingSet:
    """A training set of bags that are, or copy, some of the dataset's."""
    return TrainingSet(bags, y, unlabeled, indicators=dataset.indicators, outcome=dataset.outcome, **options)


class Protocol(BaseModel):
    """A sampling protocol. Its fields are its config keys, and any of them can be swept."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # Where an option's default has changed, the value that `identity` leaves out, so that stored splits stay the same.
    _first_defaults: ClassVar[dict[str, Any]] = {}

    @property
    def splits_per_trial(self) -> int:
        """How many splits, such as folds, make one repeat."""
        return 1

    def trial_count(self, dataset: Dataset | None, repeats: int) -> int:
        """How many splits are run, given the config's `trials`. The dataset is None if it is unavailable."""
        return repeats * self.splits_per_trial

    @property
    def identity(self) -> dict[str, Any]:
        """The options that its random numbers depend on. Defaults are left out, so a new option changes no split."""
        first = self._first_defaults
        options = self.model_dump(exclude_defaults=True, exclude={"test_as_target", "allow_overlap", *first})
        return options | {name: getattr(self, name) for name in first if getattr(self, name) != first[name]}

    def cautions(self, dataset: Dataset) -> list[str]:
        """Warnings about the way in which it splits this dataset."""
        return []

    def notices(self, dataset: Dataset) -> list[str]:
        """What it does about this dataset's groups and copies."""
        return []

    def check(self, dataset: Dataset) -> None:
        """Refuse a dataset that the protocol cannot split."""
        if dataset.outcome.positive_class is None:
            remedy = "; choose two with `classes`, or set one against the rest with `positive_label`"
            remedy = remedy if dataset.outcome.class_names else ""
            raise InputError(f"it takes two classes, and not {dataset.outcome.description}{remedy}")
        negative, positive = map(len, classes_of(dataset))
        if min(positive, negative) < 2:
            found = f"{positive} positive and {negative} negative"
            raise InputError(f"it needs at least 2 positive and 2 negative bags, and has {found}")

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
    known, mixture, test_bags = train[is_known[train]], train[~is_known[train]], Selection(bags, test)
    unlabeled: Bags | None = Selection(bags, mixture)
    if not dataset.one_class:
        unlabeled = dataset.unlabeled or (test_bags if test_as_target else unlabeled)
    if validation is not None and not all(np.isin(stratum, validation).any() for stratum in dataset.table.strata()):
        validation = None  # tuning needs bags of every kind
    training = training_set(
        dataset,
        Selection(bags, known),
        labels[known],
        unlabeled,
        scale=dataset.standardize is None,  # then each fit decides; if it is True, the whole split is scaled below
        groups=rows_at(dataset.together, np.r_[known, mixture]),
        validation=None if validation is None else (bags[validation], labels[validation]),
        prior=prior if len(mixture) else None,
        covariates=rows_at(dataset.covariates, known),
    )
    split = Split(training, test_bags, *truth_at(dataset, test), unlabeled_for_all=test_as_target)
    return split.standardized() if dataset.standardize else split


def groups_for(dataset: Dataset, strata: list[Array], needed: int) -> Array | None:
    """The groups to keep together, copies among them, given that each stratum must lie in `needed` of them."""
    groups = dataset.together
    if groups is None or (fewest := fewest_units(strata, groups)) >= needed:
        return groups
    if dataset.declared_groups is None or fewest_units(strata, dataset.declared_groups) >= needed:
        raise InputError(
            f"it needs {needed} bags of each kind that are not copies of each other, and one kind has {fewest}"
        )
    fewer = "use fewer folds, " if fewest > 1 else ""
    raise InputError(
        f"it needs bags of each kind in at least {needed} groups ({dataset.group_column or 'groups'}), "
        f"and one kind is in {fewest}; {fewer}choose a finer group column, or turn groups "
        "off with --group-column none (group_column in a config) if its bags are independent"
    )


def fewest_units(strata: list[Array], groups: Array | None) -> int:
    """The number of groups, or else of bags, in the stratum that has the fewest."""
    return min(len(stratum) if groups is None else len(np.unique(groups[stratum])) for stratum in strata)


def hold_out(members: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """The `members` to train on, and a random `share` of them to test on. Neither side is left empty."""
    order, cut = rng.permutation(members), int(np.clip(round(share * len(members)), 1, len(members) - 1))
    return order[cut:], order[:cut]


def hold_out_groups(strata: list[Array], groups: Array, share: float, rng: np.random.Generator) -> Array:
    """Whole groups to test on: of some random choices, the one that comes nearest to `share` of every stratum."""
    members, kinds = np.concatenate(strata), np.repeat(np.arange(len(strata)), [len(stratum) for stratum in strata])
    total = len(np.unique(groups[members]))
    count = int(np.clip(round(share * total), min(len(strata), total // 2), max(total - len(strata), total // 2)))

    def misfit(test: Array) -> float:
        shares = np.bincount(kinds[test], minlength=len(strata)) / np.bincount(kinds)
        return float(np.abs(shares - share).max() + 2 * (shares == 1).any() + (shares == 0).any())

    splitter = GroupShuffleSplit(_ATTEMPTS, test_size=count, random_state=int(rng.integers(2**31)))
    return np.asarray(members[min((test for _, test in splitter.split(members, groups=groups[members])), key=misfit)])

"""A set of bags with whatever is known about them."""

import hashlib
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from milrun.core.bags import Array, Bags
from milrun.core.groups import as_codes, merged
from milrun.core.outcomes.classes import resolve_outcome
from milrun.core.outcomes.outcome import Outcome
from milrun.core.table import BagTable, rows_at

UNUSED, TRAIN, VALIDATION, TEST = range(4)  # a bag's part in a given split
_MANY_VALUES = 30_000_000  # a folder with more is not read again for its digest
_BY_INSTANCE = "coordinates", "instance_labels", "rows", "sources", "annotations"  # fields with a row for each


class Grouping(Enum):
    """Where a dataset's groups came from."""

    CHOSEN = auto()  # by the user, who may have chosen to have none
    FOUND = auto()  # as the patients, if there are any
    SITES = auto()  # as sites that are related to a target


class Tile(NamedTuple):
    """The size of a slide's tiles, as its feature file records it."""

    side: float | None = None  # in pixels of the slide's `level`, or else in microns
    level: int = 0
    in_microns: bool = False  # whether the coordinates are too; else they are in pixels of level 0


@dataclass(frozen=True)
class Origin:
    """How a dataset was read from a user's files. Code asks this, and never the display text in `Dataset.reading`."""

    template: Any  # the `Template` of `milrun.data`, by which new files are read in the same way
    feature_columns: list[str] | None  # of a table with no header: each feature's number among all its columns
    group_column: str | None  # what messages call the groups, if there are any
    splits_path: str | None  # absolute, if the splits came from a file or a folder
    lacks_label_table: bool  # whether it is a folder for which no label table was given
    tiles: dict[str, Tile] = field(default_factory=dict)  # by the ids of a folder's files


@dataclass(frozen=True, eq=False)
class Dataset:
    """Bags and their labels, as `load_dataset` and `read_bags` return them.

    Parameters
    ----------
    bags : Bags
        All the bags, labelled or not.
    labels : array of shape (bags,)
        1 for positive, 0 for negative and -1 for unlabelled. With more classes, a position in `classes`.
    ids : list of str
        Each bag's name.
    feature_names : list of str, optional
        None where the source names no columns.
    groups : array of shape (bags,), optional
        Each bag's patient, site, category or scene.
    test_groups : tuple of str
        The groups whose negatives the protocol `category-shift` tests on.
    standardize : bool, optional
        Whether experiments standardise the features for every method, or for none. None does so for the methods
        that need it.
    reading : dict
        How the file was understood, as text for `milrun inspect` to show.
    classes : tuple of str
        The name of each label from 0 on. It is a shorthand for `outcome`.
    splits : array of shape (splits, bags), optional
        The splits that came with the data: each bag's part in each, as `TRAIN`, `VALIDATION`, `TEST` or `UNUSED`.
    coordinates : array of shape (instances, axes), optional
        Where each instance lies in its slide or image. Never fitted on.
    instance_labels : array of shape (instances,), optional
        Coded as `labels` are. Never fitted on.
    notices : list of str
        What was chosen or left out in reading, in sentences for the user.
    warnings : list of str
        What may be wrong with the file, in sentences for the user.
    split_by_group : bool
        Whether every split keeps each of `groups` on one side. A benchmark's categories and scenes are not kept so.
    copies : array of shape (bags,), optional
        Equal for bags that are exact copies of each other. Every split keeps those on one side.
    indicators : tuple of int
        The features that mark a category of a text column with 1. NaN in any feature is a missing value.
    rows : array of shape (instances,), optional
        Each instance's row number in the table that it was read from.
    outcome : Outcome, optional
        The target's name and kind, which says how `labels` are coded. By default, that of `classes`.
    covariates : DataFrame, optional
        A row for each bag, of numbers or categories that a model may use beside the instances.
    subgroups : DataFrame, optional
        A row for each bag, by whose values results are broken down. Never fitted on.
    sources : array of shape (instances,), optional
        Where bags were merged, the id of the file or the bag that each instance came from.
    empty : tuple of str
        The ids of the bags that were left out because they have no instances.
    skipped_targets : tuple of str
        Those of several targets that were left out, because too few bags have one of their labels.
    flow : dict
        How many files, rows and bags were read, and how many were left out for each reason, in order.
    patients : array of shape (bags,), optional
        Equal for bags that count as one observation. `groups` may be coarser, such as hospitals.
    grouping : Grouping, optional
        Whether `groups` were chosen or found. Those of a dataset that was not read from a file count as chosen.
    kept : tuple of str
        The columns whose values are not to stop a command, as the option `keep` names them.
    origin : Origin, optional
        How it was read from a user's files. None for a dataset that was built in another way.
    annotations : DataFrame, optional
        A row for each instance, with the column that `explain_by` names, such as the cell type. Never fitted on.

    Examples
    --------
    >>> data = Dataset(Bags.from_list([[[0.0]], [[1.0]], [[2.0]]]), np.array([0, 0, -1]), ["a", "b", "c"])
    >>> data.setting, len(data.labeled), len(data.unlabeled)
    ('negative-unlabeled', 2, 1)
    """

    bags: Bags
    labels: Array
    ids: list[str]
    feature_names: list[str] | None = None
    groups: Array | None = None
    test_groups: tuple[str, ...] = ()
    standardize: bool | None = None
    reading: dict[str, str] = field(default_factory=dict)
    classes: tuple[str, ...] = ()
    splits: Array | None = None
    coordinates: Array | None = None
    instance_labels: Array | None = None
    notices: list[str] = field(default_factory=list)
    split_by_group: bool = True
    copies: Array | None = None
    indicators: tuple[int, ...] = ()
    warnings: list[str] = field(default_factory=list)
    rows: Array | None = None
    outcome: Outcome = None  # type: ignore[assignment]
    covariates: pd.DataFrame | None = None
    subgroups: pd.DataFrame | None = None
    sources: Array | None = None
    empty: tuple[str, ...] = ()
    skipped_targets: tuple[str, ...] = ()
    flow: dict[str, int] = field(default_factory=dict)
    patients: Array | None = None
    grouping: Grouping | None = None
    kept: tuple[str, ...] = ()
    origin: Origin | None = None
    annotations: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        outcome = resolve_outcome(self.outcome, self.classes)
        vars(self).update(outcome=outcome, classes=outcome.class_names)

    def __repr__(self) -> str:
        return f"Dataset({self.bags}; {self.outcome.name or 'labels'}: {self.outcome.summary(self.labels) or 'none'})"

    @cached_property
    def table(self) -> BagTable:
        """All that is known of each bag but its instances."""
        ids = self.ids or [str(number + 1) for number in range(len(self.labels))]
        columns = self.groups, self.copies, self.splits, self.covariates, self.subgroups, self.patients
        return BagTable(ids, self.outcome, self.labels, *columns)

    def with_table(self, table: BagTable, **changes: Any) -> Self:
        """The dataset with another `table`, and with any `changes` to other fields, such as `bags`."""
        return replace(self, **vars(table), classes=table.outcome.class_names, **changes)

    @cached_property
    def declared_groups(self) -> Array | None:
        """A number for each bag's group, if some bags share one and splits must respect that."""
        return merged(self.groups) if self.split_by_group else None

    @cached_property
    def together(self) -> Array | None:
        """A number that is equal for bags which share a group or are copies; None if there are no such bags."""
        return merged(self.declared_groups, self.copies)

    @property
    def group_column(self) -> str | None:
        """What messages call the groups, if they were read from a file."""
        return self.origin.group_column if self.origin else None

    @property
    def groups_are_chosen(self) -> bool:
        """Whether the user has said which bags belong together, or that none do."""
        return self.grouping is Grouping.CHOSEN or (self.grouping is None and self.groups is not None)

    def apart_from(self, bags: Array, others: Array) -> Array:
        """The positions `bags`, without those that belong `together` with any at the positions `others`."""
        return bags if self.together is None else bags[~np.isin(self.together[bags], self.together[others])]

    def without_found_sites(self) -> Self:
        """With the patients as its groups, if sites were held out unasked. Splits that are given cannot do so."""
        return replace(self, groups=self.patients) if self.grouping is Grouping.SITES else self

    def feature_columns(self) -> list[str]:
        """The column that each feature comes from, as an option names it."""
        if self.origin and self.origin.feature_columns:
            return self.origin.feature_columns
        names = self.feature_names or [str(number + 1) for number in range(self.bags.n_features)]
        return [name.partition("=")[0] if at in self.indicators else name for at, name in enumerate(names)]

    @property
    def labeled(self) -> Bags:
        """The bags that have a label."""
        return self.bags[self.table.known]

    @property
    def y(self) -> Array:
        """The labels of `labeled`."""
        return np.asarray(self.labels[self.table.known])

    @property
    def unlabeled(self) -> Bags | None:
        """The bags that have no label; None if there are none."""
        return None if self.table.known.all() else self.bags[~self.table.known]

    @property
    def one_class(self) -> bool:
        """Whether all the labelled bags are of one class."""
        return self.table.one_class

    @property
    def setting(self) -> str | None:
        """The kind of learning that the labels allow; None if they allow none."""
        return self.outcome.setting(self.labels)

    def subset(self, positions: Array) -> Self:
        """The bags at `positions`, in that order, with all that is known about them and their instances."""
        rows = self.bags.rows_of(positions)
        by_instance = {name: rows_at(getattr(self, name), rows) for name in _BY_INSTANCE}
        return self.with_table(self.table.at(positions), bags=self.bags[positions], **by_instance)

    def counts(self) -> dict[str, int]:
        """The numbers of bags of each kind, of features and of instances."""
        return {
            "bags": len(self.bags),
            **self.outcome.counts(self.labels),
            "unlabeled": int((~self.table.known).sum()),
            "features": self.bags.n_features,
            "instances": self.bags.n_instances,
        }

    def class_counts(self) -> dict[str, int]:
        """The number of bags in each class that has any."""
        counts = {name: int((self.labels == code).sum()) for code, name in enumerate(self.classes)}
        return {name: count for name, count in counts.items() if count}

    def group_count(self) -> int | None:
        """The number of groups that splits keep together; None if there are none."""
        return None if self.groups is None or not self.split_by_group else int(as_codes(self.groups).max()) + 1

    def digest(self) -> str:
        """SHA-256 of the bags, their labels, groups, splits and covariates."""
        groups = None if self.groups is None else self.groups.tolist()
        digest = hashlib.sha256(repr((self.counts(), groups, self.test_groups, self.standardize)).encode())
        is_digested = "digests" in self.bags.known and self.bags.n_instances * self.bags.n_features > _MANY_VALUES
        for values in [self.bags.known["digests"]] if is_digested else map(self.bags.read, self.bags.runs()):
            digest.update(np.ascontiguousarray(values).data)
        known = self.outcome.checked(self.labels), self.splits, self.declared_groups, self.instance_labels
        for array in (self.bags.offsets, *known):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        if self.covariates is not None:
            digest.update(self.covariates.to_csv().encode())
        return digest.hexdigest()

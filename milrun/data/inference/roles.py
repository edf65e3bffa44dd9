"""What is known of a table's columns: while their roles are being found, and afterwards for new files."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from milrun.core.bags import Array, Bags
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.data.formats.table import Table
from milrun.data.inference.columns import Column, Remarks, Rows
from milrun.data.inference.features import Categories, sources
from milrun.data.inference.ids import bag_rows, id_parts
from milrun.data.inference.labels import NO_CODING, Coding
from milrun.data.options import ReadOptions, is_off, option


@dataclass
class Roles:
    """Columns, numbered from 0. Any that is not here is ignored."""

    bag: int = -1
    label: int | None = None
    features: list[int] = field(default_factory=list)
    instance_label: int | None = None
    group: int | None = None
    split: int | None = None
    coordinates: list[int] = field(default_factory=list)
    screened_out: tuple[int, ...] = ()  # would be features by their names and positions alone
    other_ids: tuple[int, ...] = ()  # a table of splits may list these

    def used(self) -> set[int | None]:
        """The columns that have a role."""
        return {self.bag, self.label, self.instance_label, self.group, self.split, *self.coordinates, *self.features}


@dataclass(frozen=True)
class Columns:
    """What is kept of a table of instances once it has been read."""

    roles: Roles
    width: int
    names: list[str] | None
    fixed: bool  # by the layout
    sparse: bool

    @property
    def unscreened(self) -> list[int]:
        """The features, with the columns that only their values set aside."""
        return sorted([*self.roles.features, *self.roles.screened_out])


@dataclass(frozen=True, eq=False)
class Study:
    """The training columns that only options name: a survival time, several targets, covariates and subgroups."""

    columns: dict[str, list[str]]  # their names, by option
    codings: list[Coding | None]  # of each target, or None for a number; empty for survival and for one class label
    categories: dict[str, list[str]] = field(default_factory=dict)  # of each covariate that is not a number


_NO_STUDY = Study({}, [])


@dataclass(frozen=True)
class Template:
    """The training data's features and classes, and where they came from."""

    width: int  # the number of feature columns
    names: list[str] | None  # their names
    coding: Coding = NO_CODING
    columns: Columns | None = None  # of a table of instances
    label_name: str | None = None  # these two may be in a folder's label table
    group_name: str | None = None
    categories: Categories = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)  # the other columns of a folder's text files
    study: Study = _NO_STUDY
    patient_pattern: str | None = None  # if the ids gave the patients
    axes: str | None = None  # as `Table` has it

    @staticmethod
    def of(dataset: Dataset) -> "Template":
        """The template of any dataset."""
        if isinstance(dataset, FileDataset) and dataset.template:
            return dataset.template
        spelled = Coding(dataset.classes, {name: code for code, name in enumerate(dataset.classes)})
        coding = NO_CODING if dataset.classes == NO_CODING.classes else spelled
        return Template(dataset.bags.n_features, dataset.feature_names, coding)


@dataclass(frozen=True, eq=False)
class FileDataset(Dataset):
    """A dataset that remembers how it was read."""

    template: Template | None = None

    def feature_columns(self) -> list[str]:
        """In a table with no header, a column goes by its number among all of them."""
        table = self.template and self.template.columns
        if not self.template or not table or table.names or len(table.roles.features) < self.template.width:
            return super().feature_columns()
        return [str(table.roles.features[at] + 1) for at in sources(self.template.width, self.template.categories)]


@dataclass(frozen=True)
class Instances:
    """The instances of a table or a folder, with what goes along with them."""

    bags: Bags
    present: Array  # which of the cohort's bags these are: an empty file gives none
    template: Template
    coordinates: Array | None
    labels: tuple[Array, list[str]] | None  # each instance's position among some texts, and those texts
    rows: Array | None = None


@dataclass(frozen=True)
class Request:
    """What is to be read, and how."""

    source: object
    options: ReadOptions
    base: Path = Path()  # where the options' paths start
    like: Template | None = None  # for new bags
    labeled: bool = True  # whether the labels are to be read
    own: frozenset[str] = frozenset()  # the options that were given for these new bags, and not for training
    # If the options also serve a second file, this gathers those on how a file is saved that only it can use.
    for_second: list[str] | None = None
    remarks: Remarks = field(default_factory=Remarks)

    def insists_on(self, name: str) -> bool:
        """Whether this option must have its effect. One that was given for training may not apply to new bags."""
        return self.like is None or name in self.own

    def refuse_idle(self, name: str, why: str) -> None:
        """Refuse an option, if it is given, that can have no effect on this source."""
        value = getattr(self.options, name)
        if value in (None, []) or (name in ("group_column", "merge_by") and is_off(value)):
            return
        if self.for_second is not None and name in ("encoding", "sheet", "decimal", "header"):
            self.for_second.append(name)
        elif self.insists_on(name):
            raise InputError(f"{option(name)} is given, but {why}")


class Search:
    """A table whose roles are being found. Each rule takes some of the `free` columns."""

    def __init__(self, table: Table, request: Request, unlisted: list[str] | None = None) -> None:
        self.table, self.request = table, request
        self.options, self.like, self.labeled = request.options, request.like, request.labeled
        self.remarks = request.remarks
        self.is_label_table = unlisted is not None  # or else its rows are instances
        self.unlisted = unlisted or []  # the files that have a blank row, as no label table lists them
        self.roles = Roles()
        self.named: dict[str, list[int]] = {}  # the columns that options name, by option
        self.ignored: set[int] = set()
        self.kept: set[int] = set()
        self.accepted = request.options.keep  # the names of the columns whose values are not to stop the command
        self.left_out: dict[int, str] = {}  # with the reason for each, if there is one to tell
        self.wants_label = True  # whether a rule may still guess the label column

    @cached_property
    def extended(self) -> Table:
        """The table, and after it a column for each group of `id_pattern`. A label table has those already."""
        if self.options.id_pattern is None or self.is_label_table:
            return self.table
        parts = list(re.compile(self.options.id_pattern).groupindex)
        cells = pd.concat([self.table.cells, pd.DataFrame("", self.table.cells.index, parts)], axis=1)
        names = self.table.names or [""] * self.table.width
        return Table(cells, [*("" if name in parts else name for name in names), *parts])

    @cached_property
    def columns(self) -> list[Column]:
        """All the columns, with those of `id_pattern`."""
        own = [Column(self.table, number) for number in range(self.table.width)]
        return own + [Column(self.extended, number) for number in range(self.table.width, self.extended.width)]

    def free(self) -> list[Column]:
        """The table's own columns that no option or rule has yet spoken for."""
        taken = self.roles.used().union(self.ignored, self.kept, self.left_out)
        return [column for column in self.columns[: self.table.width] if column.number not in taken]

    @cached_property
    def rows(self) -> Rows:
        """Each row's bag, once the bag column is known. The columns of `id_pattern` are then filled."""
        if self.is_label_table:
            return Rows(self.table, *self.table.distinct(self.roles.bag))
        rows = bag_rows(self.table, self.roles.bag, self.remarks)
        if self.options.id_pattern is not None:
            parts = id_parts(rows.ids, self.options.id_pattern, self.request.insists_on("id_pattern"), self.remarks)
            for number, values in enumerate(parts.values(), start=self.table.width):
                self.extended.cells[number] = np.array(values, dtype=object)[rows.owner]
        return Rows(self.extended, rows.owner, rows.ids)

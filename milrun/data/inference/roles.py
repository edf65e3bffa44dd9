"""The records of a reading: what is asked for, the columns' roles, and the `Template` that new files must match."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from milrun.core.bags import Array, Bags
from milrun.core.dataset import Dataset, Tile
from milrun.core.errors import InputError
from milrun.data.formats.table import RawTable
from milrun.data.inference.columns import BagRows, Column, Remarks
from milrun.data.inference.features import Categories, source_columns
from milrun.data.inference.ids import bag_rows, id_parts
from milrun.data.inference.labels import NO_CODING, Coding
from milrun.data.options import ReadOptions, id_fields, is_off, names_in, option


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
    screened_out: tuple[int, ...] = ()  # would be features by their names and positions, but for their values
    other_ids: tuple[int, ...] = ()  # a table of splits may list these

    def used(self) -> set[int | None]:
        """The columns that have a role."""
        return {self.bag, self.label, self.instance_label, self.group, self.split, *self.coordinates, *self.features}


@dataclass(kw_only=True)
class TrainedTable(Roles):
    """The columns of a training table of instances, by which those of a new table are recognised."""

    width: int
    names: list[str] | None = None
    fixed: bool = False  # whether the layout sets the order of the columns
    sparse: bool = False  # whether rows end at their last value

    @property
    def unscreened(self) -> list[int]:
        """The features, with the columns that only their values set aside."""
        return sorted([*self.features, *self.screened_out])


@dataclass(frozen=True)
class Template:
    """All that was inferred from the training data's columns. A file of new bags is read by this.

    Model files hold the fields by these names, and those of `TrainedTable` too.
    """

    width: int  # the number of feature columns
    names: list[str] | None  # their names
    coding: Coding = NO_CODING  # if there is one target, of classes
    categories: Categories = field(default_factory=dict)
    label_column: str | None = None  # this column and the groups' may be in a folder's label table
    group_column: str | None = None
    unused_columns: list[str] = field(default_factory=list)  # the other columns of a folder's text files
    table: TrainedTable | None = None  # if the instances were in one table
    study: dict[str, list[str]] = field(default_factory=dict)  # the names of the columns that only options give
    targets: list[Coding | None] = field(default_factory=list)  # of several, or of one number; a number's is None
    covariate_categories: dict[str, list[str]] = field(default_factory=dict)  # of each one that is not a number
    patient_pattern: str | None = None  # if the ids gave the patients
    instance_conditions: list[str] = field(default_factory=list)  # those of `where` that chose among a bag's instances
    axes: str | None = None  # if the features are an embedding, the digest of its axes

    @staticmethod
    def of(dataset: Dataset) -> "Template":
        """The template of any dataset."""
        if dataset.origin:
            return cast(Template, dataset.origin.template)
        spelled = Coding(dataset.classes, {name: code for code, name in enumerate(dataset.classes)})
        coding = NO_CODING if dataset.classes == NO_CODING.classes else spelled
        return Template(dataset.bags.n_features, dataset.feature_names, coding)

    @cached_property
    def trained_table(self) -> TrainedTable:
        """`table`. Bags that came from no table are taken to have had the columns `bag id, features…`."""
        return self.table or TrainedTable(bag=0, features=list(range(1, self.width + 1)), width=self.width + 1)

    def numbered_columns(self) -> list[str] | None:
        """If the table had no header: for each feature, the number from 1 of the column that it comes from."""
        if not self.table or self.table.names:
            return None
        return [str(self.table.features[at] + 1) for at in source_columns(self.width, self.categories)]


@dataclass(frozen=True)
class ReadInstances:
    """The instances of a table or a folder, with what goes along with them."""

    bags: Bags
    present: Array  # which of the cohort's bags these are: an empty file gives none
    template: Template
    coordinates: Array | None
    labels: tuple[Array, list[str]] | None  # each instance's position among some texts, and those texts
    rows: Array | None = None
    annotations: pd.DataFrame | None = None
    tiles: dict[str, Tile] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    """What is to be read, and how."""

    source: object
    options: ReadOptions
    base: Path = Path()  # where the options' paths start
    template: Template | None = None  # the training data's, if these are new bags
    labeled: bool = True  # whether the labels are to be read
    # The options that were given for this source, and are not just carried over from training.
    explicit: frozenset[str] = frozenset(ReadOptions.model_fields)
    remarks: Remarks = field(default_factory=Remarks)

    @property
    def name(self) -> str:
        """What messages call the source."""
        return str(self.source) if isinstance(self.source, str | os.PathLike) else f"the {type(self.source).__name__}"

    def label_tables(self) -> dict[str, Any]:
        """The paths or DataFrames of the option `labels`, by what messages call them."""
        tables = {}
        for number, table in enumerate(self.options.labels, start=1):
            path = self.base / Path(table).expanduser() if isinstance(table, str) else None
            tables[str(path or f"label table {number}")] = path or table
        return tables

    def insists_on(self, name: str) -> bool:
        """Whether this option must have its effect. One that was given for training may not apply to new bags."""
        return name in self.explicit

    def column_names(self, *fields: str) -> list[str]:
        """What these options call their columns, and what the training labels' column was called."""
        trained = [self.template.label_column] if self.template and self.template.label_column else []
        texts = [text for field in fields for text in names_in(self.options, field)]
        return [*texts, *(part.strip() for text in texts if "," in text for part in text.split(",")), *trained]

    def refuse_idle(self, why: str, *names: str) -> None:
        """Refuse any of these options that is given, as it can have no effect."""
        for name in filter(self.insists_on, names):
            value = getattr(self.options, name)
            if value not in (None, []) and not (name in ("group_column", "merge_by") and is_off(value)):
                raise InputError(f"{option(name)} is given, but {why}")


class ParsedTable:
    """A table of instances or a label table, with its columns' `roles`. Each rule claims some `free` columns.

    Messages call it `name`. `template` is None for a training file.
    """

    def __init__(self, table: RawTable, name: str, request: Request, unlisted: list[str] | None = None) -> None:
        self.table, self.name, self.request = table, name, request
        self.options, self.template, self.labeled = request.options, request.template, request.labeled
        self.remarks = request.remarks
        self.is_label_table = unlisted is not None  # or else its rows are instances
        self.unlisted = unlisted or []  # the files that have a blank row, as no label table lists them
        self.roles = Roles()
        self.named: dict[str, list[int]] = {}  # the columns of the roles that only an option gives, by option
        self.ignored: set[int] = set()  # by the option `ignore`
        self.kept: set[int] = set()  # by the option `keep`
        self.accepted = request.options.keep  # the names of the columns whose values are not to stop the command
        self.left_out: dict[int, str] = {}  # with the reason for each, if there is one to tell
        self.wants_label = True  # whether a rule may still guess the label column

    @cached_property
    def extended(self) -> RawTable:
        """The table, and after it a column for each group of `id_pattern`. A label table has those already."""
        if self.options.id_pattern is None or self.is_label_table:
            return self.table
        parts = id_fields(self.options)
        cells = pd.concat([self.table.cells, pd.DataFrame("", self.table.cells.index, parts)], axis=1)
        names = self.table.names or [""] * self.table.width
        return RawTable(cells, [*("" if name in parts else name for name in names), *parts])

    @cached_property
    def columns(self) -> list[Column]:
        """All the columns, with those of `id_pattern`."""
        width = self.table.width
        return [Column(self.table if at < width else self.extended, at) for at in range(self.extended.width)]

    def free(self) -> list[Column]:
        """The table's own columns that no option or rule has yet claimed."""
        taken = self.roles.used().union(self.ignored, self.kept, self.left_out)
        return [column for column in self.columns[: self.table.width] if column.number not in taken]

    @cached_property
    def rows(self) -> BagRows:
        """Each row's bag, once the bag column is known. The columns of `id_pattern` are then filled."""
        if self.is_label_table:
            return BagRows(self.table, *self.table.distinct(self.roles.bag))
        rows = bag_rows(self.table, self.roles.bag, self.remarks)
        if self.options.id_pattern is not None:
            parts = id_parts(rows.ids, self.options.id_pattern, self.request.insists_on("id_pattern"), self.remarks)
            for number, values in enumerate(parts.values(), start=self.table.width):
                self.extended.cells[number] = np.array(values, dtype=object)[rows.owner]
        return BagRows(self.extended, rows.owner, rows.ids)

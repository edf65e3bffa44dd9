"""The table with a row for each bag."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.groups import as_codes
from milrun.core.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class BagTable:
    """All that is known of each bag but its instances. `Dataset` describes the columns."""

    ids: list[str]
    outcome: Outcome
    labels: Array
    groups: Array | None = None
    copies: Array | None = None
    splits: Array | None = None  # (splits, bags)
    covariates: pd.DataFrame | None = None
    subgroups: pd.DataFrame | None = None
    patients: Array | None = None

    @staticmethod
    def numbered(outcome: Outcome, labels: Array) -> BagTable:
        """The table of bags which have no names."""
        return BagTable([str(number + 1) for number in range(len(labels))], outcome, labels)

    @staticmethod
    def joined(tables: Sequence[BagTable]) -> BagTable:
        """The rows of several tables of one outcome. Given splits and copies are each table's own, and are dropped."""
        ids, labels = [name for table in tables for name in table.ids], [table.labels for table in tables]
        columns = {name: _stacked(tables, name) for name in ("groups", "patients", "covariates", "subgroups")}
        return BagTable(ids, tables[0].outcome, np.concatenate(labels), **columns)

    def __len__(self) -> int:
        return len(self.labels)

    def without_columns(self) -> BagTable:
        """Without the covariates and the subgroups, which are slow to take rows of."""
        return replace(self, covariates=None, subgroups=None)

    def at(self, positions: Array) -> BagTable:
        """Some of the rows, in the order wanted."""
        by_bag = "labels", "groups", "copies", "covariates", "subgroups", "patients"
        columns = {name: rows_at(getattr(self, name), positions) for name in by_bag}
        splits = None if self.splits is None else self.splits[:, positions]
        return replace(self, ids=[self.ids[position] for position in positions], splits=splits, **columns)

    @property
    def known(self) -> Array:
        """Whether each bag has a label."""
        return self.outcome.known(self.labels)

    @property
    def one_class(self) -> bool:
        """Whether all the labelled bags are of one class."""
        return self.outcome.one_class(self.labels)

    def targets(self) -> Array:
        """What a model learns, as columns of numbers. With one class labelled, that is whether a bag has a label."""
        return self.known[:, None] * 1.0 if self.one_class else self.outcome.variables(self.labels)

    def independent_targets(self) -> tuple[Array, Array]:
        """One bag for each patient and label, since a patient's bags are no independent evidence; and their targets."""
        rows, targets = np.arange(len(self)), self.targets()
        if self.patients is not None:
            rows = np.flatnonzero(~pd.DataFrame(targets).assign(patient=self.patients).duplicated())
        return rows, targets[rows]

    def strata(self) -> list[Array]:
        """The bags that a split shares out evenly: the labelled ones by kind, and any that serve as a second class."""
        known = np.flatnonzero(self.known)
        groups = None if self.groups is None else as_codes(self.groups)[known]
        kinds = self.outcome.strata(self.labels[known], groups)
        strata = [known[kinds == kind] for kind in np.unique(kinds)]
        if self.one_class and len(known) < len(self):
            strata.append(np.flatnonzero(~self.known))
        return strata


def rows_at(values: Any, positions: Array) -> Any:
    """Some rows of an array or a DataFrame; None of None."""
    if isinstance(values, pd.DataFrame):
        return values.iloc[positions].reset_index(drop=True)
    return None if values is None else values[positions]


def _stacked(tables: Sequence[BagTable], name: str) -> Any:
    """One field of all the tables, with blanks for those that lack it; None if they all do."""
    parts = [(getattr(table, name), len(table)) for table in tables]
    if all(part is None for part, _ in parts):
        return None
    if any(isinstance(part, pd.DataFrame) for part, _ in parts):
        frames = [pd.DataFrame(index=range(count)) if part is None else part for part, count in parts]
        return pd.concat(frames, ignore_index=True)
    return np.concatenate([np.full(count, None) if part is None else part for part, count in parts], dtype=object)

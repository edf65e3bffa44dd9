"""Columns with one value for each bag, as numbers for the last stage of a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from milrun.core.bags import LARGEST_VALUE, Array
from milrun.core.errors import InputError, quoted
from milrun.core.findings import Finding, is_kept
from milrun.core.limits import Limits
from milrun.core.record import Record
from milrun.core.table import BagTable
from milrun.learning.checks import limits_of, refuse_other_unit, refuse_wild_column

MAX_CATEGORIES = 100
_MOST_NUMBERED = 10  # more different texts that are all numbers are taken for a slip


def as_frame(covariates: Any, count: int) -> pd.DataFrame:
    """A user's covariates as a table with named columns. Rows go with the `count` bags by position, not by index."""
    if isinstance(covariates, Mapping):
        indexes = [column.index for column in covariates.values() if isinstance(column, pd.Series)]
        if not all(index.equals(indexes[0]) for index in indexes):  # pandas would put the rows in another order
            raise InputError("the covariates have different indexes; give them as one table, in the order of the bags")
    try:
        frame = pd.DataFrame(covariates).rename(columns=str).reset_index(drop=True).infer_objects()
    except (TypeError, ValueError) as error:
        raise InputError(f"the covariates must be a table of values, with a row for each bag: {error}") from None
    if frame.columns.empty:
        raise InputError("the covariates have no columns; pass None for none")
    if len(frame) != count:
        raise InputError(f"the covariates must have a row for each of the {count} bags, but have {len(frame)}")
    if frame.columns.has_duplicates:
        raise InputError(f"two covariates are named {frame.columns[frame.columns.duplicated()][0]!r}")
    return frame


class Covariates(Record, tag="covariates/2"):
    """Standardises numbers, and marks each category with 1. A missing value, or a new category, counts as average."""

    names: tuple[str, ...]
    categories: tuple[tuple[str, ...] | None, ...]  # None for a column of numbers
    origins: Array
    units: Array
    limits: tuple[Limits | None, ...] | None  # of each column of numbers; a model of an earlier version has none

    @staticmethod
    def of(frame: pd.DataFrame) -> Covariates:
        """The coding of the training bags' covariates."""
        categories = tuple(_categories(frame[name]) for name in frame.columns)
        origins, spreads, limits = [], [], []
        for name, levels in zip(frame.columns, categories, strict=True):
            values = pd.DataFrame(_values(frame[name], levels))
            origins.append(values.mean())
            # A marker keeps its unit, or a rare category would be blown up beyond the reach of the penalty.
            spreads.append(values.std(ddof=0) if levels is None else np.ones(len(levels)))
            limits.append(limits_of(values[0].to_numpy()) if levels is None else None)
        origin, spread = np.concatenate(origins), np.concatenate(spreads)
        units = np.where(spread > 1e-9 * np.abs(origin), spread, 0)
        return Covariates(tuple(frame.columns), categories, np.nan_to_num(origin), units, tuple(limits))

    def __call__(self, frame: pd.DataFrame | None) -> Array:
        """A centred row of numbers for each bag."""
        missing = [name for name in self.names if frame is None or name not in frame.columns]
        if frame is None or missing:
            raise InputError(f"the model uses covariates that the new bags lack: {', '.join(missing)}")
        if self.names[0] == "0" and str(len(self.names)) in frame.columns:  # unnamed columns go by position
            raise InputError(f"the new bags have {frame.shape[1]} covariates, and the training bags {len(self.names)}")
        values = np.hstack([_values(frame[name], self.categories[at]) for at, name in enumerate(self.names)])
        return np.asarray(np.nan_to_num(values - self.origins) / np.where(self.units > 0, self.units, np.inf))

    def _limits_at(self, position: int) -> Limits:
        """The limits of a column of numbers. Where none were saved, its values are taken to have been normal."""
        if self.limits and (limits := self.limits[position]):
            return limits
        column = sum(1 if levels is None else len(levels) for levels in self.categories[:position])
        return limits_of(self.origins[column] + self.units[column] * ndtri(np.linspace(0.005, 0.995, 100)))

    def check_new(self, table: BagTable, kept: Iterable[str]) -> list[str]:
        """Stop at a covariate of new bags that is wild, in another unit, or mostly of new categories.

        Returns notices of the other new categories.
        """
        notices = []
        for position, (name, categories) in enumerate(zip(self.names, self.categories, strict=True)):
            if table.covariates is None or name not in table.covariates:  # which scoring refuses
                continue
            column, limits = table.covariates[name], self._limits_at(position) if categories is None else None
            if limits and not is_kept(name, kept):
                refuse_other_unit(name, values := _values(column, None)[:, 0], limits)
                refuse_wild_column(name, values, table.ids, limits, "training ")
            elif categories and (is_new := ~(names := as_categories(column).dropna()).isin(categories)).any():
                bags, new = f"{is_new.sum():,} of the {len(names):,} bags", quoted(sorted(set(names[is_new])))
                message = f"covariate {name!r} has {new} for {bags}, where training had {quoted(list(categories))}"
                if is_new.mean() > 0.5 and not is_kept(name, kept):
                    Finding.UNLIKE_COLUMN.act(f"the {message}", name)
                notices.append(f"The {message}, so it counts as missing there.")
        return notices


def _categories(column: pd.Series) -> tuple[str, ...] | None:
    """None if the column is numbers, as booleans are."""
    if pd.api.types.is_numeric_dtype(column):
        return None
    if column.dtype.kind in "mM":
        raise InputError(f"the covariate {column.name!r} has dates or durations; give it as numbers, such as days")
    names = sorted(set(as_categories(column).dropna()))
    are_numbers = pd.to_numeric(pd.Series(names), errors="coerce").notna().all()
    if are_numbers and len(names) > _MOST_NUMBERED and column.dtype != "category":
        raise InputError(f"the covariate {column.name!r} has numbers as text; convert it to numbers or to a category")
    if len(names) > MAX_CATEGORIES:
        raise InputError(
            f"the covariate {column.name!r} has {len(names)} categories, past the limit of {MAX_CATEGORIES}; if it "
            "should be numbers, some of its values are not"
        )
    return tuple(names)


def as_categories(column: pd.Series) -> pd.Series:
    """Categories as text. Of 1, 2 and 3a, a file that lacks the last has been read as 1.0 and 2.0."""
    return column.astype(object).map(lambda value: str(value).removesuffix(".0"), na_action="ignore")


def _values(column: pd.Series, categories: tuple[str, ...] | None) -> Array:
    """The column's number, or its markers; NaN where the value is missing or new."""
    if categories is None:
        numbers = pd.to_numeric(column, errors="coerce").astype(float)
        wrong = column[column.notna() & ~(numbers.abs() <= LARGEST_VALUE)]
        if len(wrong):
            raise InputError(f"the covariate {column.name!r} has {wrong.tolist()[0]!r}, where a number is expected")
        return np.asarray(numbers.to_numpy()[:, None])
    names = as_categories(column)
    known = names.isin(categories).to_numpy()
    return np.where(known[:, None], names.to_numpy(object)[:, None] == np.array(categories, dtype=object), np.nan)

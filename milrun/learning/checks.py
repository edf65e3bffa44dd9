"""The checks of targets, covariates and new bags that files and Python's arrays share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import scipy

from milrun.core.bags import Array, singletons
from milrun.core.dataset import Dataset
from milrun.core.findings import Finding, is_kept
from milrun.core.limits import Limits
from milrun.core.table import BagTable
from milrun.numerics.association import categories_decide, decides

# Gini correlations, as `decides` takes them.
_DECIDES, _DECIDES_A_NUMBER = 0.9, 0.95  # an AUC of 0.95, or a ρ above that of a sound baseline value
BLANKS_DECIDE = 0.8
_MOST_RANGES = 20


def limits_of(values: Array) -> Limits:
    """The limits of a column with one number for each bag. Such a column is never clipped, so the check is stricter."""
    return Limits.of(singletons(values[:, None]), most_slips=len(values), chance=0.01)


def refuse_wild_column(name: str, values: Array, ids: list[str], limits: Limits, whose: str = "") -> None:
    """Stop at the first wild value of a target or a covariate."""
    if len(wild := np.flatnonzero(limits.is_beyond(limits.wild, values[:, None]))):
        others = f", as have {len(wild) - 1} more of the bags" if len(wild) > 1 else ""
        message = f"bag {ids[wild[0]]!r} has {values[wild[0]]:g} for {name!r}, far from the rest{others}"
        Finding.WILD_VALUE.act(f"{message}: most {whose}bags lie {limits.usual_range(0)}", name)


def refuse_other_unit(name: str, values: Array, limits: Limits) -> None:
    """Stop if most of a covariate's new values lie where few of training's did, or are of another magnitude."""
    if not len(values := values[~np.isnan(values)]):
        return
    low, high, median = limits.low[0], limits.high[0], np.median(values)
    outside = max((values < low).sum(), (values > high).sum())
    has_moved = outside > 0.75 * len(values) and scipy.special.bdtrc(outside - 1, len(values), 0.1) < 1e-5
    if low < high and (has_moved or (low > high / 20 > 0 and not low / 5 < median < 5 * high)):
        message = f"the covariate {name!r} is about {median:.4g} here, but most training bags lie"
        Finding.UNLIKE_COLUMN.act(f"{message} {limits.usual_range(0)}, so it may be in another unit", name)


def refuse_wild_targets(table: BagTable, kept: Iterable[str]) -> None:
    """Stop at a wild number or time."""
    for name, values in table.outcome.amounts(table.labels).items():
        if not is_kept(name, kept):
            refuse_wild_column(name, values, table.ids, limits_of(values))


def values_decide(values: Array, targets: Array) -> bool:
    """Whether one number for each bag nearly decides a target: by its order, or else by a table of its ranges."""
    if decides(values[:, None], targets, _DECIDES, _DECIDES_A_NUMBER)[0]:
        return True
    column, most = pd.Series(values), max(2, min(_MOST_RANGES, len(values) // 8))
    ranges = column.rank(method="dense") if column.nunique() <= most else np.ceil(column.rank(pct=True) * most)
    return categories_decide(np.asarray(ranges), targets, _DECIDES, _DECIDES_A_NUMBER)


def check_table(table: BagTable, kept: Iterable[str]) -> None:
    """Stop at a wild target or covariate, and at a covariate that gives a target away."""
    refuse_wild_targets(table, kept)
    if table.covariates is None:
        return
    rows, targets = table.independent_targets()
    for name, column in table.covariates.items():
        if is_kept(name, kept):
            continue
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float, na_value=np.nan)
            refuse_wild_column(name, values, table.ids, limits_of(values))
            tells = values_decide(values[rows], targets)
        else:
            values = np.where(column.isna(), np.nan, column.factorize()[0])
            tells = categories_decide(values[rows], targets, _DECIDES, _DECIDES_A_NUMBER)
        if tells or decides(np.isnan(values[rows, None]) * 1.0, targets, BLANKS_DECIDE)[0]:
            by = "values" if tells else "blanks"
            Finding.TELLING_COVARIATE.act(f"the {by} of the covariate {name!r} nearly decide the target alone", name)


def check_features(data: Dataset, limits: Limits, whose: str = "") -> list[str]:
    """Stop at a wild value of a feature. Returns a notice of any far ones."""
    names = data.feature_columns()
    if wild := limits.first_wild(data.bags, np.array([not is_kept(name, data.kept) for name in names])):
        bag, instance, feature = wild
        row, name = data.bags.offsets[bag] + instance, names[feature]
        place = f"instance {instance + 1}" if data.rows is None else f"row {data.rows[row]}"
        found = f"{place}, in bag {data.ids[bag]!r}, has {data.bags[bag][instance, feature]:g} in column {name!r}"
        Finding.WILD_VALUE.act(f"{found}, far from the rest: most {whose}bags lie {limits.usual_range(feature)}", name)
    far = limits.reaches_beyond(limits.far, data.bags)
    if not far.any():
        return []
    bag, feature = np.argwhere(far)[0]
    return [
        f"Values that lie far from the rest are pulled in, so that none can dominate a model. They are in "
        f"{far.any(axis=1).sum():,} of the bags, such as {data.ids[bag]!r} in column {names[feature]!r}."
    ]

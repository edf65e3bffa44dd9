"""Several named targets, each of classes or a number. Labels are a matrix with a column for each; NaN is unknown."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.core.groups import group_counts
from milrun.core.outcomes.metrics import Values, mean_values, ratio
from milrun.core.outcomes.outcome import STRATUM_GROUPS, Columns, Loss, Objective, Outcome, TuningLoss, as_numbers
from milrun.core.record import Record

_MOST_NAMED = 5


class Calibrations(Record, tag="calibrations/1"):
    """Each target's calibration; None where too few held-out bags had its label."""

    parts: tuple[Any, ...]


class Several(Outcome, tag="several/1"):
    """The targets' scores stand side by side, and so do their calibrated values. Metrics are means over the targets.

    Examples
    --------
    >>> from milrun.core.outcomes.classes import TwoClasses
    >>> scenes = Several((TwoClasses(name="sea"), TwoClasses(name="trees")))
    >>> scenes.metrics(np.array([[1.0, 1.0], [-1.0, 1.0]]), None, np.array([[1, 0], [0, np.nan]]))["hamming"]
    0.3333333333333333
    """

    parts: tuple[Outcome, ...]

    def __post_init__(self) -> None:
        # A comparison shows, for each kind, the metric that has no unit and can be set against chance.
        ranking = tuple(dict.fromkeys(part.ranking_metric for part in self.parts))
        has_binary = any(part.positive_class is not None for part in self.parts)
        vars(self).update(
            description=f"{len(self.parts)} targets",
            task="classification" if all(part.class_names for part in self.parts) else "regression",
            target_names=tuple(part.name for part in self.parts),
            width=sum(part.width for part in self.parts),
            calibrated_width=sum(part.calibrated_width for part in self.parts),
            needs_last_stage=any(part.needs_last_stage for part in self.parts),
            ranking_metric=ranking[0],
            leading_metrics=(*ranking, "hamming") if has_binary else ranking,
        )

    def coded(self) -> Outcome:
        return Several(tuple(part.coded() for part in self.parts))

    def codes_like(self, other: Outcome) -> bool:
        if not isinstance(other, Several) or other.target_names != self.target_names:
            return False
        return all(ours.codes_like(theirs) for ours, theirs in zip(self.parts, other.parts, strict=True))

    def checked(self, y: Any) -> Array:
        labels = as_numbers(y, "the labels of several targets")
        if labels.shape[1:] != (len(self.parts),):
            raise InputError(f"y must have a column for each of {self.description}, but its shape is {labels.shape}")
        for part, column in zip(self.parts, labels.T, strict=True):
            if not part.known(part.checked(column[~np.isnan(column)])).all():
                raise InputError(f"{part.called} has the label -1; of several targets, an unknown label is NaN")
        return labels

    def unknown(self, count: int) -> Array:
        return np.full((count, len(self.parts)), np.nan)

    def known(self, y: Array) -> Array:
        return np.asarray(~np.isnan(y).all(axis=1))

    def strata(self, y: Array, groups: Array | None = None) -> Array:
        """A bag's stratum is the rarest one that it has under any target. Small strata join the largest."""
        kinds, rarest = np.zeros(len(y), dtype=np.int64), np.full(len(y), np.inf)
        for part, labels, _ in self.targets(y):
            known = np.flatnonzero(part.known(labels))
            strata = part.strata(labels[known])
            sizes = np.bincount(strata)[strata]
            rarer = sizes < rarest[known]
            kinds[known[rarer]], rarest[known[rarer]] = kinds.max() + 1 + strata[rarer], sizes[rarer]
        sizes = group_counts(kinds, groups)
        return np.where(sizes[kinds] < STRATUM_GROUPS, sizes.argmax(), kinds) if len(y) else kinds

    def amounts(self, y: Array) -> Columns:
        return {name: values for part, labels, _ in self.targets(y) for name, values in part.amounts(labels).items()}

    def variables(self, y: Array) -> Array:
        return y

    def check_learnable(self, y: Array) -> None:
        if self.setting(y) is None:
            raise InputError(f"none of the {self.description} has two different labels, so there is nothing to learn")

    def without_rare(self, y: Array) -> tuple[Outcome, Array, list[str]]:
        """The outcome and the labels without the targets that have too few labels, and the names of those."""
        rare = np.array([part.too_few(labels) for part, labels, _ in self.targets(y)])
        if rare.all():
            raise InputError(f"each of the {self.description} has too few bags of some label to learn from")
        kept = tuple(part for part, skipped in zip(self.parts, rare, strict=True) if not skipped)
        return replace(self, parts=kept), y[:, ~rare], [self.parts[position].name for position in np.flatnonzero(rare)]

    def summary(self, y: Array) -> str:
        named = [f"{part.name}: {part.summary(labels)}" for part, labels, _ in self.targets(y)[:_MOST_NAMED]]
        if len(self.parts) > _MOST_NAMED:
            named.append(f"and {len(self.parts) - _MOST_NAMED} more")
        return f"{self.description} ({'; '.join(named)})"

    def targets(self, y: Array) -> list[tuple[Outcome, Array, slice | int]]:
        by_target = zip(self._placed, y.T, strict=True)
        return [(part, _as_own(part, column), place) for (part, place), column in by_target]

    @cached_property
    def _placed(self) -> list[tuple[Outcome, slice | int]]:
        """Each target, with its columns among all the scores."""
        ends = zip(self.parts, accumulate(part.width for part in self.parts), strict=True)
        return [(part, end - 1 if part.width == 1 else slice(end - part.width, end)) for part, end in ends]

    def calibrated_by_target(self, calibrated: Array | None) -> Sequence[Array | None]:
        if calibrated is None:
            return [None] * len(self.parts)
        return np.split(calibrated, np.cumsum([part.calibrated_width for part in self.parts])[:-1], axis=1)

    def shaped(self, scores: Array) -> Array:
        return scores

    def objective(self, y: Array, weights: Array | None = None, balance: bool = True) -> Objective:
        objectives = [part.objective(labels, weights, balance) for part, labels, _ in self.targets(y)]
        widths = [part.width for part in self.parts]
        losses = np.repeat(np.array([objective.loss for objective in objectives]), widths)
        return Objective(
            np.hstack([objective.response for objective in objectives]),
            np.hstack([objective.weights for objective in objectives]),
            np.hstack([objective.labels for objective in objectives]),
            partial(_each_loss, {loss: np.flatnonzero(losses == loss) for loss in losses}),
            np.repeat([objective.origin for objective in objectives], widths),
            np.repeat([objective.unit for objective in objectives], widths),
        )

    def tuning_loss(self, scores: Array, y: Array, weights: Array, folds: list[Array], balance: bool) -> TuningLoss:
        """The targets' mean ranking loss, since the error on a rare label says little."""
        losses = []
        for part, labels, place in self.targets(y):
            known = part.known(labels)
            if known.any():
                inner = [(np.cumsum(known) - 1)[fold[known[fold]]] for fold in folds]  # positions among the known
                losses.append(part.tuning_loss(scores[known, place], labels[known], weights[known], inner, balance))
        error, ranking = np.mean(losses, axis=0)
        return float(ranking), float(error)

    def few_groups(self, y: Array, groups: Array | None) -> str:
        if groups is None:
            return ""
        for part, labels, _ in self.targets(y):
            known = part.known(labels)
            if known.any() and (cause := part.few_groups(labels[known], groups[known])):
                return f"for {part.called}, and perhaps others, {cause}"
        return ""

    def calibrate(self, scores: Array, y: Array, prior: float | None = None, groups: Array | None = None) -> Any:
        calibrations = []
        for part, labels, place in self.targets(y):
            known = part.known(labels)
            held_out = scores[known, place], labels[known], None, None if groups is None else groups[known]
            calibrations.append(part.calibrate(*held_out) if known.any() else None)
        return Calibrations(tuple(calibrations))

    def calibrated(self, scores: Array, calibration: Calibrations) -> Array:
        columns = [
            part.calibrated(scores[:, place], record) if record else part.or_blank(None, len(scores))
            for (part, place), record in zip(self._placed, calibration.parts, strict=True)
        ]
        return np.hstack(columns)

    def probabilities(self, calibrated: Array) -> Array | None:
        """Each target's chance of being positive, if all have two classes."""
        return calibrated[:, 1::2] if all(part.positive_class is not None for part in self.parts) else None

    def decided(self, scores: Array) -> Array:
        return np.column_stack([part.decided(scores[:, place]) for part, place in self._placed])

    def instance_columns(self, instance_scores: Array, bag_scores: Array) -> Columns:
        return {
            f"score_{part.name}": part.instance_columns(instance_scores[:, place], bag_scores[place])["score"]
            for part, place in self._placed
        }

    def weighted_metrics(self, scores: Array, calibrated: Array | None, y: Array, weights: Array) -> Values:
        by_target, mistakes, labeled = [], np.zeros(len(y)), np.zeros(len(y))
        for (part, labels, place), values in zip(self.targets(y), self.calibrated_by_target(calibrated), strict=True):
            # Of classes' probabilities only the Hamming loss is taken: the others are slow over hundreds of targets.
            measured = None if part.class_names else values
            by_target.append(part.weighted_metrics(scores[:, place], measured, labels, weights))
            if part.positive_class is not None:
                predicted = scores[:, place] > 0 if values is None or np.isnan(values).any() else values[:, 1] > 0.5
                mistakes += (predicted != labels) & part.known(labels)
                labeled += part.known(labels)
        return mean_values(by_target) | {"hamming": ratio(mistakes @ weights, labeled @ weights)}

    def columns(self, ids: Array, scores: Array, calibrated: Array | None) -> Columns:
        """A row for each bag and target."""
        targets = zip(self._placed, self.calibrated_by_target(calibrated), strict=True)
        return self._interleaved([part.columns(ids, scores[:, place], values) for (part, place), values in targets])

    def tested_columns(self, ids: Array, scores: Array, calibrated: Array | None, y: Array) -> Columns:
        pairs = zip(self.targets(y), self.calibrated_by_target(calibrated), strict=True)
        tables = [part.tested_columns(ids, scores[:, place], values, labels) for (part, labels, place), values in pairs]
        return self._interleaved(tables)

    def _interleaved(self, tables: list[Columns]) -> Columns:
        """The rows of the targets' tables, bag by bag. A target has blanks in the columns of another kind."""
        count = len(tables[0]["bag"])
        names = np.array(self.target_names, dtype=object)
        table = {"bag": np.repeat(tables[0]["bag"], len(tables)), "target": np.tile(names, count)}
        for name in dict.fromkeys(name for columns in tables for name in columns if name != "bag"):
            parts = [columns.get(name, np.full(count, np.nan)) for columns in tables]
            if len({part.dtype.kind for part in parts}) > 1:
                parts = [pd.Series(part).astype(str).where(pd.notna(part)).to_numpy(object) for part in parts]
            table[name] = np.column_stack(parts).ravel()
        return table

    def from_tested_columns(self, columns: Columns) -> tuple[Array, Array, Array, Array]:
        step = len(self.parts)
        by_target = [
            part.from_tested_columns({name: column[first::step] for name, column in columns.items()})
            for first, part in enumerate(self.parts)
        ]
        ids, scores, calibrated, labels = zip(*by_target, strict=True)
        y = [np.where(part.known(column), column, np.nan) for part, column in zip(self.parts, labels, strict=True)]
        return ids[0], np.column_stack(scores), np.hstack(calibrated), np.column_stack(y)


def _as_own(part: Outcome, column: Array) -> Array:
    """One target's column of labels, with its own type and its own mark for an unknown one."""
    blank = part.unknown(len(column))
    return np.where(np.isnan(column), blank, column).astype(blank.dtype)


def _each_loss(columns: dict[Loss, Array], scores: Array, labels: Array, weights: Array) -> tuple[Array, Array]:
    """Apply each loss to its `columns`, so that hundreds of targets of one kind take one call."""
    losses, gradient = np.empty(scores.shape[1]), np.empty(scores.shape)
    for loss, chosen in columns.items():
        losses[chosen], gradient[:, chosen] = loss(scores[:, chosen], labels[:, chosen], weights[:, chosen])
    return losses, gradient

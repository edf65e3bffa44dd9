"""`Outcome`, the interface that every kind of target provides, and `Objective`, the loss that it gives a method."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.core.outcomes.metrics import Values, as_they_are, once
from milrun.core.record import Record

STRATUM_GROUPS = 10  # a stratum that only evens out the folds needs so many, or it would limit their number

Columns: TypeAlias = dict[str, Array]
TuningLoss: TypeAlias = tuple[float, float]  # what tuning minimises, and what breaks its ties
# From scores, labels and weights to each column's weighted loss, and its gradient with respect to the scores.
Loss: TypeAlias = Callable[[Array, Array, Array], tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Objective:
    """What a method that takes any outcome fits. It has a column for each score.

    Calling it on scores of shape (bags, columns) gives each column's loss, and the gradient of their sum.
    """

    response: Array  # (bags, columns): what to fit by least squares; 0 where the label is unknown
    weights: Array  # (bags, columns): each column sums to 1; 0 where the label is unknown
    labels: Array  # as `loss` takes them, with a row for each bag
    loss: Loss
    origin: Array | float = 0.0  # a score in the target's own units is origin + unit * score
    unit: Array | float = 1.0

    def __call__(self, scores: Array) -> tuple[Array, Array]:
        return self.loss(scores, self.labels, self.weights)

    def converted(self, scores: Array, source: Objective) -> Array:
        """Scores from a fit to `source` in this one's units, since each standardises a number by its own bags."""
        return np.asarray((source.origin + source.unit * scores - self.origin) / self.unit)

    def at(self, positions: Array) -> Objective:
        """The objective of some of the bags, such as a batch. The weights are not rescaled."""
        return replace(
            self, response=self.response[positions], weights=self.weights[positions], labels=self.labels[positions]
        )


class Outcome(Record):
    """A kind of target. It holds no labels, and says what they mean.

    Labels, `y`, are one array with a row for each bag. Scores have the shape (bags,) if `width` is 1, and else
    (bags, width). *Calibrated* values, of shape (bags, `calibrated_width`), say how sure the scores are.
    """

    name: str = field(default="", kw_only=True)  # the target's, as the user's table has it

    compares_by_value = True

    # What a subclass sets, as a constant or, where it depends on the fields, in `__post_init__`.
    description: ClassVar[str]  # what a message calls this kind, such as "two classes"
    task: ClassVar[str]  # "classification", "regression" or "survival"
    class_names: ClassVar[tuple[Any, ...]] = ()  # of each label from 0 on, if each bag has one class
    positive_class: ClassVar[Any] = None  # the class that scores above 0, if there are just two
    target_names: ClassVar[tuple[str, ...]] = ()  # if there are several targets
    width: ClassVar[int] = 1  # the number of scores for each bag
    calibrated_width: ClassVar[int]  # and of calibrated values
    needs_last_stage: ClassVar[bool] = False  # whether scores mean nothing until they are put on the outcome's scale
    ranking_metric: ClassVar[str]  # one that has no unit, and a fixed value by chance
    leading_metrics: ClassVar[tuple[str, ...]]  # what a comparison shows; the first is tested
    effect: ClassVar[str]  # what a regression on it estimates, such as "odds ratio"; a ratio is exp of a coefficient
    plots: ClassVar[tuple[str, ...]] = ()  # the names of the figures that suit it

    @property
    def called(self) -> str:
        """The target, as a message names it."""
        return f"the target {self.name!r}" if self.name else "y"

    # Labels

    def coded(self) -> Outcome:
        """The same outcome with any classes named by their codes, as an estimator inside a model knows them."""
        return self

    def codes_like(self, other: Outcome) -> bool:
        """Whether labels of `other` can be taken as this outcome's."""
        return type(other) is type(self)

    def checked(self, y: Any) -> Array:
        """`y` as this kind's array of labels, some of which may be unknown. Wrong values raise an `InputError`."""
        raise NotImplementedError

    def unknown(self, count: int) -> Array:
        """The labels of so many bags that have none. Unless a kind has its own mark for that, they are NaN."""
        return np.full(count, np.nan)

    def known(self, y: Array) -> Array:
        """Whether each bag has a label."""
        return np.asarray(~np.isnan(y))

    def strata(self, y: Array, groups: Array | None = None) -> Array:
        """A number for each labelled bag, such that a split of whole `groups` should share out each number evenly."""
        raise NotImplementedError

    def amounts(self, y: Array) -> Columns:
        """The measured numbers in the labels, such as times, by name. An unknown one is NaN."""
        return {}

    def variables(self, y: Array) -> Array:
        """All that the labels say, as columns of numbers that other columns can be set against. Unknown is NaN."""
        return np.column_stack(list(self.amounts(y).values()))

    def one_class(self, y: Array) -> bool:
        """Whether the labelled bags are all of one class, so that the unlabelled ones must serve as the other."""
        return False

    def setting(self, y: Array) -> str | None:
        """The kind of learning that the labels allow; None if they allow none, as when nothing in them varies."""
        varied = (len(np.unique(column[~np.isnan(column)])) > 1 for column in self.variables(y).T)
        return "supervised" if any(varied) else None

    def check_learnable(self, y: Array) -> None:
        """Refuse training labels that no model can be fitted on."""
        raise NotImplementedError

    def too_few(self, y: Array) -> bool:
        """Whether, as one of several targets, it has too few labels of some kind to be cross-validated."""
        return False

    def few_groups(self, y: Array, groups: Array | None) -> str:
        """Why held-out bags with these labels and groups cannot say how sure a score is; empty if they can."""
        return ""

    def counts(self, y: Array) -> dict[str, int]:
        """The numbers that describe the labelled bags, such as how many are positive."""
        return {}

    def summary(self, y: Array) -> str:
        """The labelled bags in a few words."""
        raise NotImplementedError

    def targets(self, y: Array) -> list[tuple[Outcome, Array, slice | int]]:
        """Each single target, with its labels and its columns among the scores, as `scores[..., columns]` takes."""
        return [(self, y, slice(None))]

    # Fitting

    def shaped(self, scores: Array) -> Array:
        """A matrix with a column for each score, in the shape that scores have."""
        return scores[:, 0] if self.width == 1 else scores

    def against_rest(self, y: Array) -> list[Array]:
        """For each score, which bags a method of two classes should call positive. Empty if none can be used."""
        return []

    def objective(self, y: Array, weights: Array | None = None, balance: bool = True) -> Objective:
        """What to fit. With `balance`, each class gets half of a column's weight."""
        raise NotImplementedError

    def tuning_loss(self, scores: Array, y: Array, weights: Array, folds: list[Array], balance: bool) -> TuningLoss:
        """The loss of held-out scores. Only those within one of `folds` share a scale."""
        raise NotImplementedError

    def calibrate(self, scores: Array, y: Array, prior: float | None = None, groups: Array | None = None) -> Any:
        """The record that `calibrated` takes, from held-out scores; None if their `groups` are too few for one."""
        raise NotImplementedError

    # Predictions

    def calibrated(self, scores: Array, calibration: Any) -> Array:
        """The calibrated values, such as each class's probability."""
        return np.asarray(calibration(scores))

    def calibrated_by_target(self, calibrated: Array | None) -> Sequence[Array | None]:
        """The calibrated values of each of `targets`."""
        return [calibrated]

    def at_times(self, times: Sequence[float]) -> Outcome:
        """The same outcome, calibrated at these times."""
        raise InputError(f"--times applies only to survival, and this model predicts {self.description}")

    def probabilities(self, calibrated: Array) -> Array | None:
        """What `predict_proba` gives; None if the calibrated values are no probabilities."""
        return None

    def decided(self, scores: Array) -> Array:
        """The predicted labels, coded as `y` is."""
        return scores

    def shown(self, decided: Array) -> Array:
        """The predicted labels as a user gets them."""
        return decided

    def instance_columns(self, instance_scores: Array, bag_scores: Array) -> Columns:
        """The columns that are written for the instances of one bag."""
        return {"score": instance_scores}

    def predicted_summary(self, scores: Array) -> str:
        """What was predicted, in a few words."""
        return self.summary(self.decided(scores))

    def metrics(self, scores: Array, calibrated: Array | None, y: Array) -> dict[str, float]:
        """Every metric that applies to these bags. docs/output.md defines them."""
        return as_they_are(self.weighted_metrics(scores, calibrated, y, once(len(y))))

    def weighted_metrics(self, scores: Array, calibrated: Array | None, y: Array, weights: Array) -> Values:
        """The metrics in each resample. `weights` has a row for each bag, with how often each resample has it."""
        if not (known := self.known(y)).any():
            return {}
        used = slice(None) if known.all() else known
        return self._metrics(scores[used], None if calibrated is None else calibrated[used], y[used], weights[used])

    def _metrics(self, scores: Array, calibrated: Array | None, y: Array, weights: Array) -> Values:
        """The same for some bags that all have a label."""
        raise NotImplementedError

    def proxy_metrics(self, scores: Array, y: Array, labeled_class: int | None, weights: Array) -> Values:
        """What stands in for those if the test bags are only of one labelled class or unlabelled; else nothing."""
        return {}

    def instance_metrics(self, scores: Array, labels: Array, weights: Array) -> Values:
        """The metrics of instances' scores against their own labels. `weights` has a row for each instance."""
        return {}

    def columns(self, ids: Array, scores: Array, calibrated: Array | None) -> Columns:
        """The columns that `milrun predict` writes."""
        raise NotImplementedError

    def tested_columns(self, ids: Array, scores: Array, calibrated: Array | None, y: Array) -> Columns:
        """`columns`, with the true labels and all else that `from_tested_columns` needs."""
        return {"bag": ids, "truth": self.shown(y)} | self.columns(ids, scores, calibrated)

    def from_tested_columns(self, columns: Columns) -> tuple[Array, Array, Array, Array]:
        """The ids, scores, calibrated values (NaN if there are none) and labels. Numbers may have become text."""
        raise NotImplementedError

    def or_blank(self, calibrated: Array | None, count: int) -> Array:
        """The calibrated values, or NaN in their place."""
        return np.full((count, self.calibrated_width), np.nan) if calibrated is None else calibrated


def as_numbers(values: Any, what: str) -> Array:
    """A user's values in double precision, with NaN for any that pandas marks as missing."""
    try:
        given = np.asarray(values)
        if given.dtype.kind in "mM":
            raise TypeError("they are dates or durations, so divide them by a unit such as one day")
        if given.dtype == object:
            given = np.where(pd.isna(given), np.nan, given)
        return np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers: {error}") from None


def shares(weights: Array) -> Array:
    """Weights rescaled so that each column sums to 1, or stays 0."""
    totals = weights.sum(axis=0)
    return np.asarray(weights / np.where(totals > 0, totals, 1))

"""A number for each bag. An unknown one is NaN."""

from typing import Any

import numpy as np
import scipy

from milrun.core.bags import LARGEST_VALUE, Array
from milrun.core.errors import InputError
from milrun.core.groups import conformal_quantile, fewest_groups
from milrun.core.outcomes.classes import TwoClasses
from milrun.core.outcomes.metrics import Values, ratio, running_sums, weighted_mean
from milrun.core.outcomes.outcome import STRATUM_GROUPS, Columns, Objective, Outcome, TuningLoss, as_numbers, shares
from milrun.core.record import Record

COVERAGE = 0.9
_FEWEST_BAGS = 10  # fewer held-out errors cannot promise that coverage
_MOST_STRATA, _STRATUM_BAGS = 5, 20


def squared_loss(scores: Array, values: Array, weights: Array) -> tuple[Array, Array]:
    """Half the weighted sum of squared errors in each column, and its gradient."""
    errors = scores - values
    return (weights * errors**2).sum(axis=0) / 2, weights * errors


class Margin(Record, tag="margin/1"):
    """A conformal prediction interval's half-width, with the training bags' mean as a baseline."""

    half_width: float | None  # None if too few groups were held out
    training_mean: float

    def __call__(self, scores: Array) -> Array:
        """The interval's two ends, and the training mean."""
        half_width = np.nan if self.half_width is None else self.half_width
        ends = scores - half_width, scores + half_width
        return np.column_stack([*ends, np.full(len(scores), self.training_mean)])


class Number(Outcome, tag="number/1"):
    """Regression. A method's score is in standard deviations from the mean; a model's is in the target's units.

    Examples
    --------
    >>> Number(name="age").metrics(np.array([50.0, 62.0]), None, np.array([53.0, 61.0]))["mae"]
    2.0
    """

    task = "regression"
    description = "a number"
    needs_last_stage = True
    calibrated_width = 3
    ranking_metric = "spearman"
    leading_metrics = ("rmse", "mae", "r2", "spearman", "interval_coverage")
    effect = "slope"
    plots = ("predicted",)

    def checked(self, y: Any) -> Array:
        values = as_numbers(y, self.called)
        values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.ndim != 1:
            raise InputError(f"{self.called} must have one number for each bag, but its shape is {values.shape}")
        too_large = np.abs(values) > LARGEST_VALUE
        if too_large.any():
            raise InputError(f"{self.called} has {values[too_large][0]}; it must be within ±{LARGEST_VALUE:g}")
        return values

    def strata(self, y: Array, groups: Array | None = None) -> Array:
        """Ranges of the values that hold equally many bags, unless a range would lie in only a few groups."""
        count = np.clip(len(y) // _STRATUM_BAGS, 1, _MOST_STRATA)
        ranges = np.asarray((scipy.stats.rankdata(y, "ordinal") - 1) * count // max(1, len(y)), dtype=np.int64)
        if count > 1 and fewest_groups(ranges, groups) < STRATUM_GROUPS:
            return np.zeros_like(ranges)
        return ranges

    def amounts(self, y: Array) -> Columns:
        return {self.name or "y": y}

    def check_learnable(self, y: Array) -> None:
        if (count := self.known(y).sum()) < _FEWEST_BAGS:
            raise InputError(f"{self.called} needs at least {_FEWEST_BAGS} training bags with a value, not {count}")
        if self.setting(y) is None:
            raise InputError(f"{self.called} is {np.nanmax(y):g} for every bag, so there is nothing to learn")

    def too_few(self, y: Array) -> bool:
        return bool(self.known(y).sum() < 2 * _FEWEST_BAGS or self.setting(y) is None)

    def summary(self, y: Array) -> str:
        values = y[self.known(y)]
        if not len(values):
            return "no values"
        return f"{len(values)} values from {values.min():g} to {values.max():g}, with a mean of {values.mean():.4g}"

    def objective(self, y: Array, weights: Array | None = None, balance: bool = True) -> Objective:
        known = self.known(y)
        weights, values = shares(known * (1.0 if weights is None else weights)), np.where(known, y, 0)
        origin = float(weights @ values)
        unit = float(np.sqrt(weights @ (values - origin) ** 2)) or 1.0
        response = (known * (values - origin) / unit)[:, None]
        return Objective(response, weights[:, None], response, squared_loss, origin, unit)

    def tuning_loss(self, scores: Array, y: Array, weights: Array, folds: list[Array], balance: bool) -> TuningLoss:
        """The share of the variance that is left unexplained."""
        unexplained = 2 * float(self.objective(y, weights)(scores[:, None])[0][0])
        return unexplained, unexplained

    def few_groups(self, y: Array, groups: Array | None) -> str:
        if not np.isnan(conformal_quantile(y, groups, COVERAGE)):
            return ""
        needed = round(COVERAGE / (1 - COVERAGE))
        return f"there are no prediction intervals, since {COVERAGE:.0%} needs {needed} groups or bags to hold out"

    def calibrate(self, scores: Array, y: Array, prior: float | None = None, groups: Array | None = None) -> Margin:
        """The conformal quantile of the held-out errors' sizes."""
        half_width = conformal_quantile(np.abs(scores - y), groups, COVERAGE)
        return Margin(None if np.isnan(half_width) else half_width, float(y.mean()))

    def _metrics(self, scores: Array, calibrated: Array | None, y: Array, weights: Array) -> Values:
        metrics = _errors(scores, y, weights) | {"spearman": _spearman(scores, y, weights)}
        if calibrated is not None:
            low, high, training_mean = calibrated.T
            if not np.isnan(low).any():
                metrics["interval_coverage"] = weighted_mean((low <= y) & (y <= high), weights)
            metrics |= {f"{name}_of_mean": value for name, value in _errors(training_mean, y, weights).items()}
        return metrics

    def instance_metrics(self, scores: Array, labels: Array, weights: Array) -> Values:
        """The AUC of the instances' scores, where instances are marked 1 as witnesses and 0 as not."""
        return TwoClasses().instance_metrics(scores, labels, weights)

    def columns(self, ids: Array, scores: Array, calibrated: Array | None) -> Columns:
        low, high, _ = self.or_blank(calibrated, len(ids)).T
        return {"bag": ids, "prediction": scores, "low": low, "high": high}

    def tested_columns(self, ids: Array, scores: Array, calibrated: Array | None, y: Array) -> Columns:
        training_mean = {"training_mean": self.or_blank(calibrated, len(ids))[:, 2]}
        return super().tested_columns(ids, scores, calibrated, y) | training_mean

    def from_tested_columns(self, columns: Columns) -> tuple[Array, Array, Array, Array]:
        calibrated = np.column_stack([columns[name] for name in ("low", "high", "training_mean")])
        return columns["bag"], columns["prediction"], calibrated, columns["truth"].astype(float)


def _errors(predicted: Array, truth: Array, weights: Array) -> Values:
    squared, centred = weighted_mean((predicted - truth) ** 2, weights), truth - truth[0]
    mean_square = weighted_mean(centred**2, weights)
    variance = mean_square - weighted_mean(centred, weights) ** 2
    return {
        "rmse": np.sqrt(squared),
        "mae": weighted_mean(np.abs(predicted - truth), weights),
        "r2": 1 - ratio(squared, variance * (variance > 1e-12 * mean_square)),  # less is only rounding
    }


def _centred_ranks(values: Array, weights: Array) -> Array:
    """Each bag's rank in each resample, less the mean rank."""
    order = np.argsort(values)
    below = running_sums(weights[order])
    ends = (below[np.searchsorted(values[order], values, side)] for side in ("left", "right"))
    return np.asarray((sum(ends) - below[-1]) / 2)


def _spearman(predicted: Array, truth: Array, weights: Array) -> Array:
    """It is 0 for predictions that are all the same."""
    ours, theirs = _centred_ranks(predicted, weights), _centred_ranks(truth, weights)
    pairs = (ours, theirs), (ours, ours), (theirs, theirs)
    joint, our_spread, their_spread = (np.einsum("ij,ij,ij->j", weights, *pair) for pair in pairs)
    return ratio(joint, np.sqrt(np.maximum(our_spread, 1e-12) * their_spread))

"""The time to an event, which may be censored. Labels have the fields `event` and `time`; an unknown time is NaN."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.errors import InputError, located
from milrun.core.findings import Finding
from milrun.core.outcomes.metrics import Values, once, ratio, running_sums
from milrun.core.outcomes.outcome import STRATUM_GROUPS, Columns, Objective, Outcome, TuningLoss, as_numbers, shares
from milrun.core.record import Record

LABELS = np.dtype([("event", bool), ("time", np.float64)])
_FEW_UNTIMED = 0.02  # so many are taken for gaps in the records
_ORDER = "y must hold an event flag and then a time for each bag, as two fields or two columns"


def survival_labels(event: Any, time: Any) -> Array:
    """Checked labels. A bag whose flag or time is NaN has none.

    >>> survival_labels([1, 0], [3, 8]).tolist()
    [(True, 3.0), (False, 8.0)]
    """
    flags, times = as_numbers(event, "event flags"), as_numbers(time, "times")
    wrong_flags = flags[~np.isnan(flags) & (flags != 0) & (flags != 1)]
    if len(wrong_flags):
        raise InputError(f"an event flag is {wrong_flags[0]:g}, but must be 0 or 1")
    wrong_times = times[(times < 0) | np.isinf(times)]
    if len(wrong_times):
        raise InputError(f"a time is {wrong_times[0]:g}, but must be finite, and 0 or more")
    known, labels = ~np.isnan(flags + times), np.empty(len(times), LABELS)
    labels["event"], labels["time"] = known & (flags == 1), np.where(known, times, np.nan)
    return labels


def flags_and_times(y: Any) -> tuple[Array, Array]:
    """From two fields or columns: those named event and time, or else the event and then the time."""
    table = y if isinstance(y, pd.DataFrame) else np.asarray(y)
    names = list(table.columns if isinstance(table, pd.DataFrame) else table.dtype.names or ())
    if len(names) != 2 and table.shape[1:] != (2,):
        raise InputError(_ORDER)
    names = ["event", "time"] if set(names) == {"event", "time"} else names
    flags, times = [table[name] for name in names] if names else table.T
    return as_numbers(flags, "event flags"), as_numbers(times, "times")


def refuse_untimed(flags: Array, times: Array, column: str, accepted: bool = False) -> int:
    """How many bags have a flag but no time. Stops if so many of one kind lack it that the rest are a biased sample."""
    for flag, kind in ((0, "censored bags"), (1, "bags with an event")):
        untimed, count = np.isnan(times[flags == flag]).sum(), (flags == flag).sum()
        if not accepted and (untimed > max(1, _FEW_UNTIMED * count) or untimed == count > 0):
            Finding.UNTIMED_BAGS.act(f"{untimed:,} of the {count:,} {kind} have no time in {column!r}", column)
    return int((np.isnan(times) & ~np.isnan(flags)).sum())


def concordance(risks: Array, y: Array, weights: Array) -> Array:
    """Harrell's c-index in each resample, in n log n steps; NaN if no pair can be ordered.

    A pair can be ordered if one bag has its event before the other's time, or at the time when the other is censored.
    Equal risks count half.
    """
    # In this order, the bags that outlast an event are the first `outlasting` of all.
    lateness = 2 * np.unique(-y["time"], return_inverse=True)[1] + y["event"]
    order = np.argsort(lateness)
    events, weights, ranks = y["event"][order], weights[order], np.unique(risks, return_inverse=True)[1][order]
    outlasting = np.searchsorted(lateness[order], lateness[order][events])
    own_ranks, own_weights, concordant = ranks[events], weights[events], np.zeros(weights.shape[1])
    # Each bit of that number stands for one block of the bags, in which a search finds those of less risk.
    for bit in range(int(outlasting.max(initial=0)).bit_length()):
        asking = np.flatnonzero(outlasting >> bit & 1)
        block, members = (outlasting[asking] >> bit) - 1, np.flatnonzero(~np.arange(len(y)) >> bit & 1)
        keys, wanted = (members >> bit) * len(y) + ranks[members], block * len(y) + own_ranks[asking]
        by_key = np.argsort(keys)
        sums = running_sums(weights[members[by_key]])
        less, at_most = (sums[np.searchsorted(keys[by_key], wanted, side)] for side in ("left", "right"))
        concordant += np.einsum("ij,ij->j", own_weights[asking], (less + at_most) / 2 - sums[block << bit >> 1])
    return ratio(concordant, np.einsum("ij,ij->j", own_weights, running_sums(weights)[outlasting]))


def _sum_at_risk(values: Array, when: Array) -> Array:
    """For each distinct time, the sum over the bags that are still at risk then. `when` is a bag's time's rank."""
    return np.asarray(np.cumsum(np.bincount(when, values)[::-1])[::-1])


def cumulative_hazard(y: Array, weights: Array, risks: Array) -> tuple[Array, Array]:
    """The distinct times, and Breslow's estimate of the hazard up to each. With risks of 0 it is Nelson and Aalen's."""
    times, when = np.unique(y["time"], return_inverse=True)
    at_risk = _sum_at_risk(weights * np.exp(risks), when)
    return times, np.cumsum(np.bincount(when, weights * y["event"]) / at_risk)


def cox_loss(scores: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    """The negative log partial likelihood, with Efron's (1977) rule for tied times, and its gradient.

    Of d events at one time, the l-th sees a risk set from which l/d of the tied bags' risk has gone.
    """
    used, gradient = np.flatnonzero(weights[:, 0] > 0), np.zeros(scores.shape)
    event, weight = y["event"][used], weights[used, 0]
    if not event.any():
        return np.zeros(1), gradient
    when = np.unique(y["time"][used], return_inverse=True)[1]
    logs = np.maximum(scores[used, 0] - scores[used, 0].max(), -500)  # the loss does not depend on a shift
    risk = weight / weight.mean() * np.exp(logs)
    ties = np.bincount(when, event)
    at = np.sort(when[event])  # the time of each event's term
    gone = (np.arange(len(at)) - np.searchsorted(at, at)) / ties[at]
    totals = _sum_at_risk(risk, when)[at] - gone * np.bincount(when, risk * event)[at]
    term_weights = np.bincount(when, weight * event)[at] / ties[at]
    hazard = np.cumsum(np.bincount(at, term_weights / totals, len(ties)))
    relief = np.bincount(at, term_weights * gone / totals, len(ties))
    gradient[used, 0] = risk * (hazard[when] - event * relief[when]) - weight * event
    return np.array([term_weights @ np.log(totals) - (weight * event) @ logs]), gradient


class BaselineHazard(Record, tag="baseline-hazard/1"):
    """The cumulative hazard of a bag whose risk is 0, at each time that a training bag had."""

    times: Array
    hazards: Array

    def __call__(self, risks: Array, times: Sequence[float]) -> Array:
        """Each bag's chance of no event up to each of the times."""
        if times and max(times) > self.times[-1]:
            raise InputError(
                f"the time {max(times):g} is past the longest follow-up of the training bags, {self.times[-1]:g}; "
                "give times in the unit of the training table"
            )
        hazards = np.r_[0, self.hazards][np.searchsorted(self.times, times, side="right")]
        return np.asarray(np.exp(-np.outer(np.exp(np.minimum(risks, 500)), hazards)))


class Survival(Outcome, tag="survival/1"):
    """One score, a risk: the higher, the sooner the event. A model's is a log hazard ratio.

    Examples
    --------
    >>> Survival().metrics(np.array([2.0, 1.0, 0.0]), None, survival_labels([1, 1, 0], [3, 9, 8]))
    {'c_index': 1.0}
    """

    times: tuple[float, ...] = ()  # at which the chances of survival are given

    task = "survival"
    description = "survival"
    needs_last_stage = True
    ranking_metric = "c_index"
    leading_metrics = ("c_index",)
    effect = "hazard ratio"
    plots = ("kaplan-meier",)

    def __post_init__(self) -> None:
        vars(self).update(calibrated_width=len(self.times))

    def checked(self, y: Any) -> Array:
        flags, times = flags_and_times(y)
        with located(_ORDER):
            return survival_labels(flags, times)

    def unknown(self, count: int) -> Array:
        return survival_labels(np.zeros(count), np.full(count, np.nan))

    def known(self, y: Array) -> Array:
        return np.asarray(~np.isnan(y["time"]))

    def strata(self, y: Array, groups: Array | None = None) -> Array:
        """The bags with an event, and the censored ones unless those are few."""
        censored = np.flatnonzero(~y["event"])
        count = len(np.unique(censored if groups is None else groups[censored]))
        return np.asarray(y["event"] if count >= STRATUM_GROUPS else np.ones(len(y)), dtype=np.int64)

    def amounts(self, y: Array) -> Columns:
        return {self.name or "y": y["time"]}

    def variables(self, y: Array) -> Array:
        """The flag, the time, and the time of the bags with an event alone."""
        flags, event_times = np.where(self.known(y), y["event"], np.nan), np.where(y["event"], y["time"], np.nan)
        return np.column_stack([flags, y["time"], event_times])

    def setting(self, y: Array) -> str | None:
        return "supervised" if y["event"].any() else None

    def check_learnable(self, y: Array) -> None:
        if not y["event"].any():
            raise InputError(
                "no bag has had its event, so there is nothing to learn; if 1 marks a censored bag, name the column "
                "with --censored-column, and if it marks an event, with --event-column"
            )
        if len(np.unique(y["time"][self.known(y)])) < 2:
            raise InputError("every bag has the same time, so there is no order to learn")

    def counts(self, y: Array) -> dict[str, int]:
        return {"events": int(y["event"].sum())}

    def summary(self, y: Array) -> str:
        events = y["event"].sum()
        return f"{events} events, {self.known(y).sum() - events} censored"

    def objective(self, y: Array, weights: Array | None = None, balance: bool = True) -> Objective:
        """The working response is the martingale residual: the event, less the hazard up to the bag's time."""
        weights = shares(self.known(y) * (1.0 if weights is None else weights))
        used, residuals = weights > 0, np.zeros(len(y))
        times, hazards = cumulative_hazard(y[used], weights[used], np.zeros(used.sum()))
        residuals[used] = y["event"][used] - hazards[np.searchsorted(times, y["time"][used])]
        spread = np.sqrt(weights @ residuals**2) or 1.0
        return Objective(residuals[:, None] / spread, weights[:, None], y, cox_loss)

    def tuning_loss(self, scores: Array, y: Array, weights: Array, folds: list[Array], balance: bool) -> TuningLoss:
        """One minus the folds' mean c-index."""
        indices = [concordance(scores[fold], y[fold], once(len(fold))) for fold in folds]
        discordance = 1 - float(np.nan_to_num(indices, nan=0.5).mean())
        return discordance, discordance

    def calibrate(self, scores: Array, y: Array, prior: float | None = None, groups: Array | None = None) -> Any:
        return BaselineHazard(*cumulative_hazard(y, np.ones(len(y)), np.clip(scores, -500, 500)))

    def calibrated(self, scores: Array, calibration: BaselineHazard) -> Array:
        return calibration(scores, self.times)

    def at_times(self, times: Sequence[float]) -> Outcome:
        values = as_numbers(times, "times").ravel()
        if not (np.isfinite(values) & (values >= 0)).all():
            raise InputError(f"times must be finite, and 0 or more, not {', '.join(map(str, values))}")
        return replace(self, times=tuple(values.tolist()))

    def predicted_summary(self, scores: Array) -> str:
        return f"{len(scores)} risks from {scores.min():.3g} to {scores.max():.3g}; the higher, the sooner the event"

    def _metrics(self, scores: Array, calibrated: Array | None, y: Array, weights: Array) -> Values:
        return {"c_index": concordance(scores, y, weights)}

    def columns(self, ids: Array, scores: Array, calibrated: Array | None) -> Columns:
        chances = zip(self.times, self.or_blank(calibrated, len(ids)).T, strict=True)
        return {"bag": ids, "risk": scores} | {f"survival_{time:.15g}": column for time, column in chances}

    def tested_columns(self, ids: Array, scores: Array, calibrated: Array | None, y: Array) -> Columns:
        truth = {"bag": ids, "time": y["time"].copy(), "event": y["event"].astype(np.int64)}
        return truth | self.columns(ids, scores, calibrated)

    def from_tested_columns(self, columns: Columns) -> tuple[Array, Array, Array, Array]:
        ids = columns["bag"]
        return ids, columns["risk"], self.or_blank(None, len(ids)), survival_labels(columns["event"], columns["time"])

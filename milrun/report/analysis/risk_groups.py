"""Patients divided by their held-out risk, with the log-rank test between the two groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from milrun.core.bags import Array
from milrun.core.groups import as_codes
from milrun.learning.predictions import Predictions
from milrun.report.analysis.cells import ROLES_OF_A_BAG

LOG_RANK_NOTE = (
    "With several splits, patients also train one another's models, which inflates the log-rank χ². "
    "The p is then that of half the χ²."
)


class RiskGroup(NamedTuple):
    """The follow-up of some patients."""

    times: Array
    events: Array

    @property
    def censored(self) -> stats.CensoredData:
        """In the form that SciPy takes."""
        return stats.CensoredData.right_censored(self.times, ~self.events)

    def survival(self) -> tuple[Array, Array]:
        """The distinct times, and Kaplan and Meier's estimate of survival past each."""
        curve = stats.ecdf(self.censored).sf
        return curve.quantiles, curve.probabilities

    def at_risk(self, time: float) -> int:
        """How many are still followed at this time."""
        return int((self.times >= time).sum())


def risk_groups(trials: Sequence[Predictions]) -> dict[str, RiskGroup]:
    """The patients above and not above the median risk of the first trial that tested them.

    Two fits' risks are not on one scale, so each trial is divided by itself. A group of bags is one patient if every
    group's bags have the same follow-up; otherwise, as with hospitals, each bag is.
    """
    found = Predictions.joined(trials)
    bags = pd.DataFrame({"risk": found.scores, "time": found.truth["time"], "event": found.truth["event"]})
    bags["trial"] = np.repeat(np.arange(len(trials)), [len(trial.ids) for trial in trials])
    bags["patient"] = as_codes(found.ids if found.table.groups is None else found.table.groups)
    bags["bag"] = found.ids
    bags = bags[found.table.known]
    if (bags.groupby("patient")[["time", "event"]].nunique() > 1).any(axis=None):
        bags = bags.assign(patient=bags["bag"])
    patients = bags.groupby(["trial", "patient"], as_index=False).agg(
        {"risk": "mean", "time": "first", "event": "first"}
    )
    patients["high"] = patients["risk"] > patients.groupby("trial")["risk"].transform("median")
    patients = patients.drop_duplicates("patient")
    sides = {"low risk": patients[~patients["high"]], "high risk": patients[patients["high"]]}
    return {name: RiskGroup(own["time"].to_numpy(), own["event"].to_numpy()) for name, own in sides.items() if len(own)}


class LogRank(NamedTuple):
    """The usual statistic, and its two-sided p-value. Both are NaN without two groups and an event."""

    chi_squared: float
    p: float


def log_rank(groups: dict[str, RiskGroup], splits: int = 1) -> LogRank:
    """The test between two groups whose risks come from so many splits; see `LOG_RANK_NOTE`."""
    if len(groups) < 2 or not any(group.events.any() for group in groups.values()):
        return LogRank(np.nan, np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        chi_squared = float(stats.logrank(*(group.censored for group in groups.values())).statistic ** 2)
    return LogRank(chi_squared, float(stats.chi2.sf(chi_squared / (ROLES_OF_A_BAG if splits > 1 else 1), 1)))

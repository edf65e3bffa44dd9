"""Patients of high and of low held-out risk, and the hazard ratio between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from milrun.core.bags import Array
from milrun.core.groups import as_codes
from milrun.core.outcomes.survival import survival_labels
from milrun.core.table import BagTable
from milrun.evaluation.effects import Effect, Term, regress
from milrun.evaluation.resampling import FEW_RESAMPLES, Resampling, each_bag_once
from milrun.learning.predictions import Predictions

CUT_OFF_NOTE = "Each patient counts once, and is at high risk if above the mean risk of their model's training bags."


class RiskGroup(NamedTuple):
    """The follow-up of some patients."""

    times: Array
    events: Array

    def survival(self) -> tuple[Array, Array]:
        """The distinct times, and Kaplan and Meier's estimate of survival past each."""
        curve = stats.ecdf(stats.CensoredData.right_censored(self.times, ~self.events)).sf
        return curve.quantiles, curve.probabilities

    def at_risk(self, time: float) -> int:
        """How many are still followed at this time."""
        return int((self.times >= time).sum())


def risk_groups(trials: Sequence[Predictions], seed: int) -> tuple[dict[str, RiskGroup], Effect]:
    """The groups that have any patient, by name, and the hazard ratio of high risk against low.

    Each patient goes by their risk in the first trial that tested them. A model's risks average 0 in training.
    """
    tested = each_bag_once(trials)
    table, bags = tested.table, Resampling(tested.table, seed, 0)
    rows = pd.DataFrame(table.labels).assign(risk=tested.scores, group=bags.units, patient=_patients(table))
    summary = {"risk": "mean", "time": "first", "event": "first", "group": "first"}
    patients = rows[table.known].groupby("patient").agg(summary)
    labels, high = survival_labels(patients["event"], patients["time"]), patients["risk"].to_numpy() > 0
    own = BagTable(list(map(str, patients.index)), table.outcome, labels, patients["group"].to_numpy())
    term = Term("high risk", high * 1.0, bags.overlap([bags.positions(trial.table) for trial in trials]))
    sides = {"low risk": labels[~high], "high risk": labels[high]}
    groups = {name: RiskGroup(side["time"], side["event"]) for name, side in sides.items() if len(side)}
    return groups, regress(own, [term], Resampling(own, seed, FEW_RESAMPLES))[0]


def _patients(table: BagTable) -> Array:
    """A number for each bag's patient: the coarsest grouping within which the follow-up is always the same."""
    for names in (table.groups, table.patients):
        follow_up = pd.DataFrame(table.labels).assign(name=None if names is None else as_codes(names))[table.known]
        if names is not None and len(follow_up.drop_duplicates()) == follow_up["name"].nunique():
            return as_codes(names)
    return np.arange(len(table))

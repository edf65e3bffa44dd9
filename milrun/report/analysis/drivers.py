"""A run's drivers, and which of them a report shows."""

from typing import NamedTuple

import pandas as pd

from milrun.core.outcomes.metrics import metric_info
from milrun.evaluation.drivers import Driver
from milrun.experiment.store.records import Run
from milrun.report.analysis.predictions import TargetScreen
from milrun.report.analysis.scores import Scores

_MOST_TARGETS = 4


class Explanation(NamedTuple):
    """The drivers of one method's score for one target, the most important first."""

    method: str
    target: str
    drivers: pd.DataFrame
    beats_chance: bool


def drivers_of(run: Run) -> pd.DataFrame:
    """A row for each dataset, method and `Driver`."""
    rows = [
        (dataset, method, *driver)
        for method, facts in run.info["methods"].items()
        for dataset, drivers in facts.get("drivers", {}).items()
        for driver in drivers
        if dataset in run.info["datasets"]
    ]
    return pd.DataFrame(rows, columns=["dataset", "method", *Driver._fields])


def explanations(scores: Scores, screens: list[TargetScreen]) -> list[Explanation]:
    """Those of the featured method, in a run of one cell. Of several targets, those that it predicts best."""
    run, drivers = scores.run, drivers_of(scores.run)
    if drivers.empty or len(scores.cells) > 1 or not scores.scored:
        return []
    # Covariates beat chance with instances of noise too, so only a method that does not see them can vouch for these.
    dataset, (of_covariates, combined) = scores.cells[0].dataset, scores.by_covariates(scores.scored)
    helped = of_covariates + combined if run.info["datasets"][dataset].get("covariates") else []
    method = next((name for name in (scores.featured, *scores.scored) if name not in helped), scores.featured)
    by_target = dict(list(drivers[drivers["method"] == method].groupby("target", sort=False)))
    metric = run.outcome(dataset).ranking_metric
    low = Scores(run, "proxy_auc" if "proxy_auc" in run.trials else metric).cells[0].interval(method).low
    beats_chance = dict.fromkeys(by_target, bool(low > (metric_info(metric).chance or 0)))
    for screen in screens:
        tests = {f"{part.name}=": test.significant for part, test in screen.tests.get(method, {}).items()}
        beats_chance = {own: tests[start] for start in tests for own in by_target if f"{own}=".startswith(start)}
    shown = list(beats_chance)[:_MOST_TARGETS]
    return [Explanation(method, name, by_target[name], beats_chance[name] and method not in helped) for name in shown]

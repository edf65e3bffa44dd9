"""One metric of a run, arranged by cell (a dataset under one setting) and method."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from math import floor, inf, log10
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.evaluation.intervals import bounds_of, counts_of
from milrun.evaluation.protocols.registry import EARLIER_DEFAULTS, PROTOCOLS
from milrun.experiment.config.schema import ReportSpec
from milrun.experiment.probes import PROBES
from milrun.experiment.store.records import EXTRA_METRICS, LOWER_IS_BETTER, METRICS, OK, Run
from milrun.report.analysis.cells import Cell, Difference, Estimate, Rows, shared_means
from milrun.report.analysis.statistics import Ranking, rank, settled
from milrun.report.document.text import STAND_IN, NumberFormat, setting_label

OF_THE_MEAN = "_of_mean"  # ends the name of a metric's value when every bag is given the training mean
NEAR_A_GOAL = ("calibration_slope", "interval_coverage")  # which are best at 1, and at the promised share
# These describe a split or a model: neither more nor less is better.
DESCRIPTIVE = (
    *("positive_rate", "labeled_recall", "unlabeled_positive_rate", "prior_estimate", "prior_covered"),
    *("p_value", "shift_detected", "effective_share", "copied_share", "validation_bags", "commonest_label_rate"),
    *("false_alarms_1", "false_alarms_5", "false_alarms_10", *NEAR_A_GOAL),
    *(name for name in EXTRA_METRICS if name.endswith(OF_THE_MEAN)),
)
FEW_CELLS = 4  # a run of so many is a study of its data, and gets more detail than a benchmark does
_NOT_SETTINGS = {"dataset", "method", "metric", "mean", "std", "trials", "note"}  # among a published table's columns


def report_spec(run: Run) -> ReportSpec:
    """The `report` section of the run's config."""
    return ReportSpec.model_validate(run.info["config"].get("report", {}))


def title(run: Run) -> str:
    """The config's title or, without one, its name."""
    return str(run.info["config"].get("title") or run.info["config"]["name"])


def measured(run: Run) -> list[str]:
    """The metrics that have values."""
    return [name for name in (*METRICS, *EXTRA_METRICS) if name in run.trials and run.trials[name].notna().any()]


def is_oracle(run: Run, method: str) -> bool:
    """Whether the method's parameters were chosen on the test labels."""
    return bool(run.info["methods"][method]["selection"] == "oracle")


def stand_in_mark(cells: Sequence[Cell]) -> str:
    """The mark for a figure taken over these cells, if any of them is a stand-in."""
    return STAND_IN if any(cell.stand_in for cell in cells) else ""


def cell_key(record: dict[str, Any], settings: list[str]) -> tuple[str, ...]:
    """A trial's dataset and swept settings, the same whether its record is from the store or from trials.csv."""
    return record["dataset"], *(setting_label(record[name]) for name in settings)


def defaults_of(kind: Any) -> dict[str, Any]:
    """What a stored run had for the options of a protocol that it does not name; nothing for a plug-in's."""
    fields = PROTOCOLS[kind].model_fields if kind in PROTOCOLS else {}
    return {key: EARLIER_DEFAULTS.get(key, field.default) for key, field in fields.items()}


def number_format(run: Run, metric: str) -> NumberFormat:
    """How a metric is printed. Only shares become percentages, and one in the target's units keeps four figures."""
    spec, places = report_spec(run), 3
    percent = spec.percent and bounds_of(metric) == (0, 1)
    if percent:
        places = 1
    elif bounds_of(metric) == (0, inf) and metric in measured(run) and (usual := run.trials[metric].median()) > 0:
        places = max(0, 3 - floor(log10(usual)))
    return NumberFormat(places if spec.digits is None else spec.digits, percent)


class Scores:
    """One metric of a run, by cell and method, with the tests between the methods.

    `published` has figures to show beside the run's, in the columns `dataset`, any setting, `method`, `mean` and
    perhaps `metric` (else they are accuracies), `std`, `trials` and `note`.
    """

    def __init__(self, run: Run, metric: str, published: pd.DataFrame | None = None) -> None:
        theirs = pd.DataFrame(published).to_dict("records")
        self._published_rows = [row for row in theirs if row.get("metric", "accuracy") == metric]
        self._families: dict[tuple[Cell, str], dict[str, Difference]] = {}
        self.run, self.metric, self.spec, self.show = run, metric, report_spec(run), number_format(run, metric)
        self.methods: list[str] = list(run.trials["method"].unique())
        self.sign = -1 if metric in LOWER_IS_BETTER else 1
        self.cells = self._cells()
        self.scored = [name for name in self.methods if any(len(cell.shared([name])) for cell in self.cells)]
        honest = [name for name in self.methods if not is_oracle(run, name)] or self.methods
        rivals = [name for name in honest if name in self.scored]
        # The methods that are tested against each other.
        self.rivals = rivals if len(rivals) > 1 and metric not in DESCRIPTIVE else []
        # The cells that means are taken over: those in which every method with results has one.
        self.common = [cell for cell in self.cells if self.scored and len(cell.shared(self.scored))]

    def _cells(self) -> list[Cell]:
        run, trials = self.run, self.run.trials
        statuses = np.array([status.partition(":")[0] for status in trials["status"].tolist()], object)
        values = np.where(statuses == OK, trials.get(self.metric, np.nan), np.nan).astype(float).round(10)
        ratios = trials["test_ratio"].to_numpy(float)
        places: defaultdict[tuple[str, ...], Rows] = defaultdict(lambda: {name: {} for name in self.methods})
        for row, record in enumerate(trials[["dataset", *run.settings, "method", "trial"]].to_dict("records")):
            places[cell_key(record, run.settings)][record["method"]][record["trial"]] = row
        return [self._cell(key, rows, values, ratios, statuses) for key, rows in places.items()]

    def _cell(self, key: tuple[str, ...], rows: Rows, values: Array, ratios: Array, statuses: Array) -> Cell:
        run, dataset, settings = self.run, key[0], dict(zip(self.run.settings, key[1:], strict=True))
        every = [row for own in rows.values() for row in own.values()]
        by_trial = {name: np.full(max(max(own, default=0) for own in rows.values()) + 1, np.nan) for name in rows}
        for name, own in rows.items():
            by_trial[name][list(own)] = values[list(own.values())]
        known = ratios[every][~np.isnan(ratios[every])]
        stand_in, protocol = run.info["datasets"][dataset].get("stand_in"), self._protocol(settings)
        resampled = {name: run.resamples[own[0]] for name, own in rows.items() if own.get(0) in run.resamples}
        return Cell(
            dataset,
            by_trial,
            float(known.mean()) if len(known) else np.nan,
            self.metric,
            corrected=self.spec.test == "corrected",
            counts=self._counts(dataset, every),
            draws={name: draws[self.metric] for name, draws in resampled.items() if self.metric in draws},
            settings=settings,
            protocol=protocol,
            stand_in=stand_in,
            rows=rows,
            statuses={name: set(statuses[list(own.values())]) for name, own in rows.items()},
            published=self._published(stand_in or dataset, protocol),
        )

    def _protocol(self, settings: dict[str, str]) -> dict[str, str]:
        """An option that is not swept has no column. Its one value is in the config, or is the default."""
        entries = self.run.info["config"]["protocol"]
        kind = settings.get("kind", entries[0]["kind"])
        entry: dict[str, Any] = next((entry for entry in entries if entry["kind"] == kind), {})
        return {key: setting_label(value) for key, value in (defaults_of(kind) | entry).items()} | settings

    def _counts(self, dataset: str, rows: list[int]) -> dict[str, int]:
        """Those of the test bags if there is one set of them, and else those of the dataset."""
        for row in rows:
            if row in self.run.resamples and self.run.predictions:
                return counts_of(self.run.predictions[row].table)
        facts = self.run.info["datasets"][dataset]
        groups = {"groups": facts["groups"]["count"]} if facts.get("groups") else {}
        return dict(facts.get("counts", {}) | groups)

    def _published(self, dataset: str, protocol: dict[str, str]) -> dict[str, Estimate]:
        return {
            row["method"]: Estimate(row["mean"], row.get("std", np.nan), row.get("trials", np.nan))
            for row in self._published_rows
            if row["dataset"] == dataset
            and all(protocol.get(key) == setting_label(row[key]) for key in row.keys() - _NOT_SETTINGS)
        }

    @cached_property
    def of_the_mean(self) -> "Scores | None":
        """The same metric for predicting the training mean, if the run has it."""
        name = self.metric + OF_THE_MEAN
        return Scores(self.run, name) if name in measured(self.run) else None

    @property
    def reference(self) -> str:
        """The method that the others are compared with."""
        candidates = self.rivals or self.scored
        return self.spec.reference if self.spec.reference in candidates else candidates[0]

    @property
    def subject(self) -> str:
        """The method that targets and subgroups are told of: the reference, unless that is the covariates alone."""
        facts = self.run.info["methods"]
        if facts[self.reference].get("method") != "covariates":
            return self.reference
        seeing = [name for name in self.rivals if facts[name].get("method") != "covariates"]
        both = [name for name in seeing if facts[name].get("covariates", True)]
        return [*both, *seeing, self.reference][0]

    def against(self, cell: Cell, centre: str) -> dict[str, Difference]:
        """Each other rival minus `centre`."""
        if (cell, centre) not in self._families:
            self._families[cell, centre] = cell.against(centre, self.rivals)
        return self._families[cell, centre]

    def verdict(self, cell: Cell, method: str, centre: str) -> int | None:
        """1 if `method` is significantly better than `centre`, -1 if worse, 0 if neither; None if there is no test.

        A pair that includes the reference is always tested among the reference's differences, so it has one verdict.
        """
        sign = self.sign
        if method == self.reference:
            method, centre, sign = centre, method, -sign
        found = self.against(cell, centre).get(method)
        if found is None or np.isnan(found.p):
            return None
        return int(sign * np.sign(found.interval.value)) if found.significant else 0

    def ranked(self, means: dict[str, float]) -> list[str]:
        """Those of the rivals that are in `means`, best first; equals stay in the config's order."""
        names = [name for name in self.rivals if name in means]
        signed = settled(self.sign * np.array([means[name] for name in names]))
        return [names[index] for index in np.argsort(-signed, kind="stable")]

    def leaders(self, means: dict[str, float]) -> list[str]:
        """The rivals that share the best mean as it is printed; none without two to compare."""
        ranked = self.ranked(means)
        level = [name for name in ranked if self.show(means[name]) == self.show(means[ranked[0]])]
        return level if len(ranked) > 1 else []

    def contenders(self, cell: Cell) -> dict[str, float]:
        """The means of the rivals that may lead a cell. One lucky trial does not lead many."""
        found = {name: cell.estimate(name) for name in self.rivals}
        fewest = 2 if any(item.trials > 1 for item in found.values()) else 1
        return {name: item.mean for name, item in found.items() if item.trials >= fewest}

    def standing(self, cell: Cell) -> tuple[list[str], list[str]]:
        """The methods with the best mean, and the others that are not significantly worse than the first of them."""
        means = self.contenders(cell)
        if not (best := self.leaders(means)):
            return [], []
        return best, [name for name in means if name not in best and self.verdict(cell, name, best[0]) in (0, 1)]

    def record(self, other: str) -> tuple[int, int, int]:
        """The reference's wins, ties and losses against `other`."""
        verdicts = [self.verdict(cell, self.reference, other) for cell in self.cells]
        return verdicts.count(1), verdicts.count(0), verdicts.count(-1)

    @cached_property
    def ranking(self) -> Ranking | None:
        """The rivals' ranks over two or more datasets. One dataset's cells share their bags, so they count once."""
        datasets: dict[str, list[Cell]] = {}
        for cell in self.common:
            datasets.setdefault(cell.dataset, []).append(cell)
        if not self.rivals or len(datasets) < 2:
            return None
        means = np.array([shared_means(cells, self.rivals).mean(axis=0) for cells in datasets.values()])
        return rank(self.sign * means, self.rivals)


def wants_curves(scores: Scores) -> bool:
    """Whether the report shows the figures of its outcome: as asked, or else if it is small and has no others."""
    spec = scores.spec
    small = (
        len(scores.cells) <= FEW_CELLS
        and not spec.figures
        and not any(name in cell.published for cell in scores.cells for name in scores.methods)
    )
    return small if spec.curves is None else spec.curves


def missing_predictions(scores: Scores) -> list[str]:
    """A sentence, if finished trials have no predictions, and the reader might expect some."""
    run = scores.run
    never = [key for key, facts in run.info["methods"].items() if facts.get("stored") or facts.get("method") in PROBES]
    said = (run.trials["status"] == OK) & ~run.trials["method"].isin(never)
    lacking = len(set(np.flatnonzero(said).tolist()) - set(run.predictions or {}))
    text = (
        f"{lacking} of {said.sum()} trials have no predictions (milrun 0.1.0 stored none, and trials.csv has none), so "
        "figures of bags, subgroups and targets leave them out. Running their config again adds them."
    )
    return [text] if lacking and (run.predictions is not None or wants_curves(scores)) else []


def reported(run: Run, published: pd.DataFrame | None = None) -> list[Scores]:
    """The config's metrics. If the run has values for none of them, the first that it does have leads."""
    metrics, present = list(dict.fromkeys(report_spec(run).metrics)), measured(run)
    shown = metrics if set(metrics) & set(present) else present[:1] + metrics
    return [Scores(run, name, published) for name in shown]

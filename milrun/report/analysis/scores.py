"""`Scores`, which arranges one metric of a run by cell and method, and says which methods are better."""

from collections import defaultdict
from functools import cached_property
from math import floor, inf, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.outcomes.metrics import METRIC_INFO, metric_info
from milrun.evaluation.protocols.registry import EARLIER_DEFAULTS, PROTOCOLS
from milrun.experiment.config.schema import ReportSpec
from milrun.experiment.probes import PROBES
from milrun.experiment.store.records import OK, Run
from milrun.report.analysis.statistics import MARGIN, Cell, Contrast, Estimate, Ranking, cell_means, rounded
from milrun.report.document.model import NumberFormat
from milrun.report.document.text import distinct, grouped, setting_label

FEW_CELLS = 4  # a run of so many is a study of its data, and gets more detail than a benchmark does
FEWEST_TO_TIE = 5  # trials; with fewer, nearly every method would be marked as tied with the best
NOT_COMPARABLE, NO_RESULT = "not comparable", "no result"
_NOT_SETTINGS = {"dataset", "method", "metric", "mean", "std", "trials", "note"}  # among a published table's columns


def report_spec(run: Run) -> ReportSpec:
    """The `report` section of the run's config."""
    return ReportSpec.model_validate(run.info["config"].get("report", {}))


def measured(run: Run) -> list[str]:
    """The metrics that have values."""
    return [name for name in METRIC_INFO if name in run.trials and run.trials[name].notna().any()]


def is_oracle(run: Run, method: str) -> bool:
    """Whether the method's parameters were chosen on the test labels, or it was given the true weights."""
    facts = run.info["methods"][method]
    return bool(facts["selection"] == "oracle" or facts.get("true_weights"))


def cell_key(record: dict[str, Any], settings: list[str]) -> tuple[str, ...]:
    """A trial's dataset and swept settings, the same whether its record is from the store or from trials.csv."""
    return record["dataset"], *(setting_label(record[name]) for name in settings)


def protocol_defaults(kind: Any) -> dict[str, Any]:
    """What a stored run had for the options of a protocol that it does not name; nothing for a plug-in's."""
    fields = PROTOCOLS[kind].model_fields if kind in PROTOCOLS else {}
    return {key: EARLIER_DEFAULTS.get(key, field.default) for key, field in fields.items()}


def number_format(run: Run, metric: str) -> NumberFormat:
    """How a metric is printed. Only shares become percentages, and one in the target's units keeps four figures."""
    spec, bounds, places = report_spec(run), metric_info(metric).bounds, 3
    percent = spec.percent and bounds == (0, 1)
    if percent:
        places = 1
    elif bounds == (0, inf) and metric in measured(run) and (median := run.trials[metric].median()) > 0:
        places = max(0, 3 - floor(log10(median)))
    return NumberFormat(places if spec.digits is None else spec.digits, percent)


class PublishedComparison(NamedTuple):
    """One method in one cell, beside its published figure."""

    cell: Cell
    method: str
    ours: Estimate
    theirs: Estimate
    verdict: str


def agreement(ours: Estimate, theirs: Estimate) -> str:
    """Whether our mean "matches" theirs, or is "higher" or "lower"."""
    error = np.sqrt(np.nansum([side.std**2 / side.trials for side in (ours, theirs)]))  # an unknown spread adds none
    difference = rounded(ours.mean - theirs.mean)
    if abs(difference) <= max(MARGIN, 1.96 * error):
        return "matches"
    return "higher" if difference > 0 else "lower"


class Scores:
    """One metric of a run, by cell and method, with the tests between the methods.

    `published` has figures to show beside the run's, in the columns `dataset`, any setting, `method`, `mean` and
    perhaps `metric` (else they are accuracies), `std`, `trials` and `note`.

    Attributes
    ----------
    cells : list of Cell
        One for each dataset and setting.
    methods, scored, rivals : list of str
        Every method; those that have a value of this metric; and those of them that are ranked and tested against
        each other. An oracle is a rival only of other oracles, and a descriptive metric has none.
    reference : str
        The method that the others are compared with; empty if none is scored.
    challengers : list of str
        The rivals other than the reference.
    complete_cells : list of Cell
        Those in which the scored methods share a trial. Mean rows are taken over these.
    sign : int
        1 if more is better, and -1 if less is.
    """

    def __init__(self, run: Run, metric: str, published: pd.DataFrame | None = None) -> None:
        published_rows = pd.DataFrame(published).to_dict("records")
        self._published_rows = [row for row in published_rows if row.get("metric", "accuracy") == metric]
        self._differences: dict[tuple[Cell, str], dict[str, Contrast]] = {}
        self.run, self.metric, self.spec, self.format = run, metric, report_spec(run), number_format(run, metric)
        self.methods: list[str] = list(run.trials["method"].unique())
        self.sign = -1 if metric_info(metric).lower_is_better else 1
        self.cells = self._cells()
        self.scored = [name for name in self.methods if any(len(cell.finished(name)) for cell in self.cells)]
        honest = [name for name in self.methods if not is_oracle(run, name)] or self.methods
        rivals = [name for name in honest if name in self.scored]
        self.rivals = rivals if len(rivals) > 1 and not metric_info(metric).descriptive else []
        candidates = self.rivals or self.scored
        self.reference = self.spec.reference if self.spec.reference in candidates else next(iter(candidates), "")
        self.challengers = [name for name in self.rivals if name != self.reference]
        self.complete_cells = [cell for cell in self.cells if self.scored and len(cell.paired(self.scored))]

    def _cells(self) -> list[Cell]:
        run, trials = self.run, self.run.trials
        values = np.where(trials["status"] == OK, trials.get(self.metric, np.nan), np.nan).astype(float).round(10)
        ratios = trials["test_ratio"].to_numpy(float)
        rows: dict[tuple[str, ...], Any] = defaultdict(lambda: {name: {} for name in self.methods})
        for row, record in enumerate(trials[["dataset", *run.settings, "method", "trial"]].to_dict("records")):
            rows[cell_key(record, run.settings)][record["method"]][record["trial"]] = row
        return [self._cell(key, rows[key], values, ratios) for key in rows]

    def _cell(self, key: tuple[str, ...], rows: dict[str, dict[int, int]], values: Array, ratios: Array) -> Cell:
        """`rows` has each method's positions, by trial, in `values` and `ratios`, which are columns of `run.trials`."""
        run, dataset, settings = self.run, key[0], dict(zip(self.run.settings, key[1:], strict=True))
        all_rows = [row for trials in rows.values() for row in trials.values()]
        count = 1 + max(trial for trials in rows.values() for trial in trials)
        by_trial = {name: np.full(count, np.nan) for name in rows}
        for name, trials in rows.items():
            by_trial[name][list(trials)] = values[list(trials.values())]
        known_ratios = ratios[all_rows][~np.isnan(ratios[all_rows])]
        facts, resampled = run.info["datasets"][dataset], run.resamples.get(key)
        stand_in, protocol = facts.get("stand_in"), self._protocol(settings)
        groups = {"groups": facts["groups"]["count"]} if facts.get("groups") else {}
        return Cell(
            dataset,
            by_trial,
            float(known_ratios.mean()) if len(known_ratios) else np.nan,
            self.metric,
            counts=resampled.counts if resampled else facts.get("counts", {}) | groups,
            resampled=resampled,
            settings=settings,
            protocol=protocol,
            stand_in=stand_in,
            rows=rows,
            published=self._published(stand_in or dataset, protocol),
            corrected=self.spec.test == "corrected",
        )

    def _protocol(self, settings: dict[str, str]) -> dict[str, str]:
        """An option that is not swept has no column. Its one value is in the config, or is the default."""
        protocols = self.run.info["config"]["protocol"]
        kind = settings.get("kind", protocols[0]["kind"])
        given: dict[str, Any] = next((options for options in protocols if options["kind"] == kind), {})
        return {key: setting_label(value) for key, value in (protocol_defaults(kind) | given).items()} | settings

    def _published(self, dataset: str, protocol: dict[str, str]) -> dict[str, Estimate]:
        return {
            row["method"]: Estimate(row["mean"], row.get("std", np.nan), row.get("trials", np.nan))
            for row in self._published_rows
            if row["dataset"] == dataset
            and all(protocol.get(key) == setting_label(row[key]) for key in row.keys() - _NOT_SETTINGS)
        }

    @property
    def published_for_another_protocol(self) -> bool:
        """Whether the run's datasets have published figures, but none for its protocol."""
        datasets = {cell.stand_in or cell.dataset for cell in self.cells}
        exist = any(row["dataset"] in datasets for row in self._published_rows)
        return exist and not any(cell.published for cell in self.cells)

    @cached_property
    def mean_baseline(self) -> "Scores | None":
        """The same metric for predicting the training mean, if the run has it."""
        name = f"{self.metric}_of_mean"
        return Scores(self.run, name) if name in measured(self.run) else None

    @property
    def featured(self) -> str:
        """The method whose targets and subgroups are described: the reference, unless that is the covariates alone."""
        alone, combined = self.by_covariates(self.rivals)
        return next((name for name in (self.reference, *combined, *self.rivals) if name not in alone), self.reference)

    def by_covariates(self, methods: list[str]) -> tuple[list[str], list[str]]:
        """Those `methods` that see the covariates alone, and those that see both the instances and any covariates."""
        facts = self.run.info["methods"]
        alone = [name for name in methods if facts[name].get("method") == "covariates"]
        return alone, [name for name in methods if name not in alone and facts[name].get("covariates", True)]

    def against(self, cell: Cell, baseline: str) -> dict[str, Contrast]:
        """Each other rival minus `baseline`."""
        if (cell, baseline) not in self._differences:
            self._differences[cell, baseline] = cell.against(baseline, self.rivals)
        return self._differences[cell, baseline]

    def verdict(self, cell: Cell, method: str, other: str) -> int | None:
        """1 if `method` is significantly better than `other`, -1 if worse, 0 if neither; None if there is no test.

        A pair that includes the reference is always tested among the reference's differences, so it has one verdict.
        """
        sign = self.sign
        if method == self.reference:
            method, other, sign = other, method, -sign
        difference = self.against(cell, other).get(method)
        if difference is None or np.isnan(difference.p):
            return None
        return int(sign * np.sign(difference.interval.value)) if difference.significant else 0

    def ranked(self, means: dict[str, float]) -> list[str]:
        """Those of the rivals that are in `means`, best first; equals stay in the config's order."""
        names = [name for name in self.rivals if name in means]
        return sorted(names, key=lambda name: -rounded(self.sign * means[name]))

    def best(self, means: dict[str, float]) -> list[str]:
        """The rivals that share the best mean as it is printed; none without two to compare."""
        ranked = self.ranked(means)
        level = [name for name in ranked if self.format(means[name]) == self.format(means[ranked[0]])]
        return level if len(ranked) > 1 else []

    def comparable_means(self, cell: Cell) -> dict[str, float]:
        """The means of the rivals that may be best in a cell. One lucky trial does not beat many."""
        estimates = {name: cell.estimate(name) for name in self.rivals}
        fewest = 2 if any(estimate.trials > 1 for estimate in estimates.values()) else 1
        return {name: estimate.mean for name, estimate in estimates.items() if estimate.trials >= fewest}

    def best_and_tied(self, cell: Cell) -> tuple[list[str], list[str]]:
        """The methods with the best mean, and the others that are not significantly worse than the first of them."""
        means = self.comparable_means(cell)
        if not (best := self.best(means)) or (cell.trials < FEWEST_TO_TIE and not cell.resampled):
            return best, []
        return best, [name for name in means if name not in best and self.verdict(cell, name, best[0]) in (0, 1)]

    @cached_property
    def ranking(self) -> Ranking | None:
        """The rivals' ranks over two or more datasets. One dataset's cells share their bags, so they count once."""
        datasets = grouped(self.complete_cells, lambda cell: cell.dataset)
        if not self.rivals or len(datasets) < 2:
            return None
        means = np.array([cell_means(cells, self.rivals).mean(axis=0) for cells in datasets.values()])
        return Ranking(self.sign * means, self.rivals)

    @cached_property
    def against_published(self) -> list[PublishedComparison]:
        """A comparison for each cell and method that has a published figure."""
        comparisons = []
        for cell in self.cells:
            for method in (name for name in self.methods if name in cell.published):
                ours, theirs = cell.estimate(method), cell.published[method]
                if not ours.trials:
                    verdict = NO_RESULT
                elif cell.stand_in or is_oracle(self.run, method) or self.run.quick:
                    verdict = NOT_COMPARABLE
                else:
                    verdict = agreement(ours, theirs)
                comparisons.append(PublishedComparison(cell, method, ours, theirs, verdict))
        return comparisons


def wants_curves(scores: Scores) -> bool:
    """Whether the report shows the figures of its outcome: as asked, or else if it is small and has no others."""
    by_default = len(scores.cells) <= FEW_CELLS and not scores.spec.figures and not scores.against_published
    return by_default if scores.spec.curves is None else scores.spec.curves


def missing_predictions(scores: Scores) -> list[str]:
    """A sentence, if finished trials have no predictions, and the reader might expect some."""
    run = scores.run
    never = [key for key, facts in run.info["methods"].items() if facts.get("stored") or facts.get("method") in PROBES]
    expected = (run.trials["status"] == OK) & ~run.trials["method"].isin(never)
    lacking = len(set(np.flatnonzero(expected).tolist()) - set(run.predictions or {}))
    text = (
        f"{lacking} of {expected.sum()} trials have no predictions (milrun 0.1.0 stored none, and trials.csv has "
        "none), so figures of bags, subgroups and targets leave them out. Running their config again adds them."
    )
    return [text] if lacking and (run.predictions is not None or wants_curves(scores)) else []


def reported(run: Run, published: pd.DataFrame | None = None) -> list[Scores]:
    """The scores of the config's metrics. If the run has values for none of them, the first that it does have leads."""
    metrics, present = distinct(report_spec(run).metrics), measured(run)
    shown = metrics if set(metrics) & set(present) else present[:1] + metrics
    return [Scores(run, name, published) for name in shown]

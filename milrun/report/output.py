"""The way in to the package: `write_report`, and the list of the sections that a run's report has."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from milrun.core.outcomes.metrics import metric_info
from milrun.experiment.store.records import Run
from milrun.files import write_csv
from milrun.report import sheets
from milrun.report.analysis.predictions import add_resamples, effects, subgroups, target_screens
from milrun.report.analysis.scores import FEW_CELLS, Scores, measured, missing_predictions, reported
from milrun.report.document.files import REPORT_FILES, write_files
from milrun.report.document.model import Reach, Report, Section, Table
from milrun.report.document.text import latex
from milrun.report.tables import clinical, comparisons, details, means
from milrun.report.wording.names import method_name, method_title, run_title
from milrun.report.wording.notes import has_intervals, is_external_test, mark_notes
from milrun.report.wording.opening import dataset_notices, find_cautions, opening

# What a run may write beside its figures, its store and run.json.
OUTPUTS = ("trials.csv", *sheets.SHEETS, *REPORT_FILES)
_SHOWN, _FEW_METHODS = 5, 3  # the terminal shows so many targets, and so many metrics unless the methods are few


def write_report(run: Run, folder: Path, published: pd.DataFrame | None = None) -> Report:
    """Write the CSV files, the tables, the figures and report.html."""
    results = RunResults(run, published)
    report = results.report()
    write_files(report, folder)
    write_csv(results.summary(), folder / "summary.csv")
    sheets.write_sheets(folder, results.metrics, results.subgroups, results.screens, results.effects)
    return report


def _marked_as_quick(section: Section) -> Section:
    tables = [replace(table, title=f"{table.title} (quick run)") for table in section.tables]
    return replace(section, tables=tables) if section.reach == Reach.FILES else section


class RunResults:
    """All that is worked out from a run's records, and the report of it. `published` is as `Scores` takes it."""

    def __init__(self, run: Run, published: pd.DataFrame | None = None) -> None:
        add_resamples(run)  # which fills `run.resamples` in place
        self.run, self.published = run, published
        self.metrics = reported(run, published)
        self.first = self.metrics[0]  # the opening, the tests and the figures go by this metric
        self.subgroups, self.screens = subgroups(self.first), target_screens(self.first)
        self.effects = effects(self.first)

    def summary(self) -> pd.DataFrame:
        """The content of summary.csv."""
        return sheets.summary(self.run, self.published, self.screens)

    def report(self) -> Report:
        """The whole report."""
        run, first = self.run, self.first
        actions, notices = dataset_notices(run)
        paragraphs = opening(first, self.subgroups, self.screens, self.effects)
        notices += missing_predictions(first)
        results = means.score_tables(self.metrics)
        screens = [screen for screen in self.screens if screen.ranking]
        sections = self._sections(results, [comparisons.target_table(first, screen) for screen in screens])
        if run.quick:  # a table may be copied out alone
            sections = [part if part.has_results else _marked_as_quick(part) for part in sections]
        leading = self.metrics[:_SHOWN] if len(first.methods) > _FEW_METHODS else self.metrics
        main = means.score_tables(leading)[:1] if leading != self.metrics else results[:1]
        main += [comparisons.target_table(first, screen, _SHOWN) for screen in screens[:1]]
        cautions = find_cautions(run)
        return Report(run_title(run), paragraphs, sections, cautions, notices, self._latex_names(), actions, main)

    def _sections(self, results: list[Table], targets: list[Table]) -> list[Section]:
        from milrun.report.plots import bag_level, summaries  # matplotlib is slow to import

        run, first, paper = self.run, self.first, self._beside_paper()
        one_cell, predictions = len(first.cells) == 1, bag_level.predictions_to_draw(first)
        published = list(comparisons.others_published(paper))
        differences = [*comparisons.ranking_tables(first), *comparisons.difference_tables(first)]
        intervals = []
        if not one_cell and has_intervals(first):  # one cell has its intervals among the results
            intervals = [means.interval_table(scores) for scores in self.metrics if scores.scored]
        by_subgroup = [comparisons.subgroup_table(first, column) for column in self.subgroups]
        figures = [item for spec in first.spec.figures for item in summaries.sweep(Scores(run, spec.metric), spec)]
        prefix, seed = "" if is_external_test(run) else "curve-", run.info["config"]["seed"]
        figures += bag_level.bag_pictures(predictions, mark_notes(first), prefix, seed)
        adjusted = [clinical.effect_table(first, found) for found in self.effects]
        further = [*self._further_tables(), *bag_level.bag_tables(predictions, seed)]
        files = Reach.FILES
        return [
            Section("Targets", files, targets, summaries.target_forest(first, self.screens)),
            Section("Results", files, results, has_results=True),
            Section("Published", files, published),
            Section("Differences", files, differences, summaries.critical_difference(first)),
            Section("Effects", files, adjusted, summaries.effect_forest(first, self.effects)),
            Section("Intervals", files, intervals),
            Section("Subgroups", files, by_subgroup, summaries.subgroup_forest(first, self.subgroups)),
            Section("Figures", files, pictures=figures),
            Section("Further metrics", files, further),
            Section("Cohort", files, details.cohort_tables(run)),
            Section("Characteristics", files, list(clinical.characteristics(first))),
            Section(
                "Against the paper", Reach.PAGE, comparisons.published_tables(paper), summaries.published_plot(paper)
            ),
            *(details.parameters(run), details.problems(run), details.timings(run), details.provenance(run.info)),
        ]

    def _beside_paper(self) -> Scores:
        """The scores by the metric that is published, which need not be among those that are reported."""
        theirs = [] if self.published is None else list(self.published.get("metric", ["accuracy"]))
        if asked := [scores for scores in self.metrics if scores.metric in theirs]:
            return asked[0]
        return Scores(self.run, theirs[0], self.published) if theirs else self.first

    def _further_tables(self) -> list[Table]:
        asked = [scores.metric for scores in self.metrics]
        others = {name: metric_info(name) for name in measured(self.run) if name not in asked}
        shown = [name for name, info in others.items() if info.has_goal or not info.descriptive]
        if not shown or len(self.first.cells) > FEW_CELLS:
            return []
        return list(means.further_tables([Scores(self.run, name) for name in shown]))

    def _latex_names(self) -> dict[str, str]:
        """The config's raw names, by the names that tables show, with and without their marks."""
        names = {}
        for method, marked in zip(self.first.methods, means.column_names(self.first), strict=True):
            if (raw := self.first.spec.latex_names.get(method)) is not None:
                for shown in (marked, method_name(self.run, method)):
                    names[shown] = raw + latex(shown.removeprefix(method_title(self.run, method)))
        return names

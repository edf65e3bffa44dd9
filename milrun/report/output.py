"""What a run's report consists of: its sections and its files."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from rich.console import RenderableType

from milrun.core.findings import tells_of_an_action
from milrun.experiment.store.records import Run
from milrun.report import sheets
from milrun.report.analysis.predictions import ByMethod, add_resamples, by_trial, screen, subgroups, targets
from milrun.report.analysis.scores import (
    DESCRIPTIVE,
    FEW_CELLS,
    NEAR_A_GOAL,
    Scores,
    measured,
    missing_predictions,
    reported,
    title,
    wants_curves,
)
from milrun.report.document.files import REPORT_FILES, write_files
from milrun.report.document.model import Picture, Reach, Report, Section, Table
from milrun.report.document.terminal import for_terminal
from milrun.report.document.text import latex
from milrun.report.opening import opening
from milrun.report.tables import cohort, details, differences, means
from milrun.report.tables.published import comparisons, others_published, published_tables
from milrun.report.wording import notes
from milrun.report.wording.cautions import dataset_findings, find_cautions
from milrun.report.wording.names import method_name, method_title
from milrun.report.wording.rows import RowNames

# What a run may write beside its figures, its store and run.json.
OUTPUTS = ("trials.csv", *sheets.SHEETS, *REPORT_FILES)


class Findings:
    """All that is worked out from a run's records, and the report of it. `published` is as `Scores` takes it."""

    def __init__(self, run: Run, published: pd.DataFrame | None = None) -> None:
        add_resamples(run)
        self.run, self.published = run, published
        self.metrics = reported(self.run, published)
        self.first = first = self.metrics[0]
        self.subgroups, self.targets = subgroups(first), targets(first)
        self.screened = screen(self.targets, first.scored)
        # The metric that a paper is compared on need not be among those that are reported.
        theirs = [] if published is None else list(published.get("metric", ["accuracy"]))
        asked = [scores for scores in self.metrics if scores.metric in theirs]
        self.beside_paper = asked[0] if asked else Scores(self.run, [*theirs, first.metric][0], published)

    def summary(self) -> pd.DataFrame:
        """The content of summary.csv."""
        return sheets.summary(self.run, self.published, self.targets)

    def report(self) -> Report:
        """The report without its figures, which are slow to draw."""
        run, first, paper = self.run, self.first, self.beside_paper
        one_cell = len(first.cells) == 1
        apart = [] if one_cell or not notes.has_intervals(first) else self.metrics
        intervals = [means.interval_table(scores) for scores in apart if scores.scored]
        tests = differences.ranking_tables(first) + differences.difference_tables(first)
        sections = [
            Section("Targets", cohort.target_tables(first, self.targets, self.screened), reach=Reach.TERMINAL),
            Section("Results", means.score_tables(self.metrics), reach=Reach.TERMINAL, cautioned=True),
            Section("Published", others_published(paper), reach=Reach.FILES if comparisons(paper) else Reach.TERMINAL),
            Section("Differences", tests, reach=Reach.TERMINAL if one_cell else Reach.FILES),
            Section("Intervals", intervals, reach=Reach.FILES),
            Section("Subgroups", cohort.subgroup_tables(first, self.subgroups), reach=Reach.TERMINAL),
            Section("Figures", reach=Reach.FILES),
            Section("Further metrics", self._further(), reach=Reach.FILES),
            Section("Cohort", cohort.cohort_tables(run), reach=Reach.FILES),
            Section("Against the paper", published_tables(paper)),
            *(details.parameters(run), details.problems(run), details.timings(run), details.provenance(run.info)),
        ]
        said = opening(first, self.subgroups, self.screened)
        notices = dataset_findings(run, "notices") + missing_predictions(first)
        actions = dataset_findings(run, "notices", tells_of_an_action)
        notices = [text for text in notices if text not in actions]
        return Report(title(run), said, sections, find_cautions(run), notices, self._latex_names(), actions)

    def _further(self) -> list[Table]:
        asked = [scores.metric for scores in self.metrics]
        telling = [name for name in measured(self.run) if name not in DESCRIPTIVE or name in NEAR_A_GOAL]
        others = [name for name in telling if name not in asked]
        if not others or len(self.first.cells) > FEW_CELLS:
            return []
        return means.further_tables([Scores(self.run, name) for name in others])

    def _latex_names(self) -> dict[str, str]:
        """The config's raw names, by the names that tables show, with and without their marks."""
        names = {}
        for method, marked in zip(self.first.methods, means.column_names(self.first), strict=True):
            if (raw := self.first.spec.latex_names.get(method)) is not None:
                for shown in (marked, method_name(self.run, method)):
                    names[shown] = raw + latex(shown.removeprefix(method_title(self.run, method)))
        return names

    def _predictions(self) -> dict[str, ByMethod]:
        """Each cell's predictions, under the names that are shown. A lone cell needs no title."""
        first, names, cells = self.first, RowNames(self.first), {}
        for cell in first.cells if wants_curves(first) else []:
            methods = {method_name(self.run, name): list(own.values()) for name, own in by_trial(first, cell).items()}
            cells[names.title(cell) if len(first.cells) > 1 else ""] = methods
        return cells

    def illustrated(self, report: Report, prefix: str) -> Report:
        """The report with its figures. The names of those that are made from the predictions start with `prefix`."""
        from milrun.report.plots import bag_level, forest, summaries, sweeps  # matplotlib is slow to import

        first, cells = self.first, self._predictions()
        asked = [sweeps.panel_figure(Scores(self.run, spec.metric), spec) for spec in first.spec.figures]
        pictures: dict[str, list[Picture]] = {
            "Targets": forest.target_forest(first, self.screened),
            "Differences": summaries.critical_difference(first),
            "Subgroups": forest.subgroup_forest(first, self.subgroups),
            "Figures": [*filter(None, asked), *bag_level.bag_pictures(cells, notes.mark_notes(first), prefix)],
            "Against the paper": summaries.against_published(self.beside_paper),
        }
        tables = {"Further metrics": bag_level.confusion_tables(cells) + bag_level.risk_group_tables(cells)}
        sections = [
            replace(item, tables=item.tables + tables.get(item.title, []), pictures=pictures.get(item.title, []))
            for item in report.sections
        ]
        return replace(report, sections=sections)


def write_report(
    run: Run, folder: Path, published: pd.DataFrame | None = None, prefix: str = "curve-"
) -> RenderableType:
    """Write the CSV files, the tables, the figures and report.html. Return the report for the terminal."""
    found = Findings(run, published)
    report = found.report()
    write_files(found.illustrated(report, prefix), folder)
    sheets.write_sheets(folder, found.summary(), found.metrics, found.subgroups, found.screened)
    return for_terminal(report)

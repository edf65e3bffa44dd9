"""The way in to the package: `write_report`, and the list of the sections that a run's report has."""

from dataclasses import replace
from functools import cached_property
from html import escape
from io import StringIO
from pathlib import Path

import pandas as pd
from rich.console import Console

from milrun.core.outcomes.metrics import metric_info
from milrun.experiment.store.records import Run
from milrun.files import remove_stale, write_csv
from milrun.report import sheets
from milrun.report.analysis.drivers import explanations
from milrun.report.analysis.predictions import add_resamples, effects, subgroups, target_screens
from milrun.report.analysis.scores import FEW_CELLS, Scores, measured, missing_predictions, reported
from milrun.report.document.files import REPORT_FILES, write_files
from milrun.report.document.model import Reach, Report, Section, Table
from milrun.report.document.terminal import TABLE, VERDICT, for_terminal
from milrun.report.document.text import latex
from milrun.report.tables import clinical, comparisons, details, means
from milrun.report.wording.names import method_name, method_title, run_title
from milrun.report.wording.notes import has_intervals, is_external_test, mark_notes
from milrun.report.wording.opening import dataset_notices, find_cautions, opening

# What a run may write beside its figures, its store and run.json.
OUTPUTS = ("trials.csv", *sheets.SHEETS, *REPORT_FILES)
_SHOWN, _FEW_METHODS = 5, 3  # the terminal shows so many targets, and so many metrics unless the methods are few


def write_report(run: Run, folder: Path, published: pd.DataFrame | None = None) -> "Results":
    """Write the CSV files, the tables, the figures and report.html. An earlier report's other files are removed."""
    results = Results(run, published)
    write_files(results.report(), folder)
    for name, frame in results.sheets.items():
        if len(frame) or name in sheets.SHEETS[:2]:
            write_csv(frame, folder / name)
        else:
            remove_stale([folder / name])
    results.folder = folder
    return results


def _marked_as_quick(section: Section) -> Section:
    tables = [replace(table, title=f"{table.title} (quick run)") for table in section.tables]
    return replace(section, tables=tables) if section.reach == Reach.FILES else section


class Results:
    """All that a run has found. `milrun.compare` and `milrun.evaluate` return it, and it shows as its main table.

    Attributes
    ----------
    summary, differences, drivers : DataFrame
        The content of summary.csv, differences.csv and drivers.csv.
    sheets : dict of DataFrame
        That of every CSV file, such as "effects.csv", by its name.
    folder : Path or None
        Where report.html and the other files are.
    test : Results or None
        Of a comparison that was given a `test` set, the results on that.

    Examples
    --------
    >>> import milrun, tempfile
    >>> folder, musk = tempfile.TemporaryDirectory(), milrun.load_dataset("musk1")
    >>> results = milrun.compare(musk, methods=["mean-pool"], quick=True, out=folder.name, jobs=1)
    >>> list(results.drivers), len(results.predictions)
    (['method', 'target', 'kind', 'name', 'importance'], 92)
    """

    def __init__(self, run: Run, published: pd.DataFrame | None = None) -> None:
        add_resamples(run)  # which fills `run.resamples` in place
        self.run, self.published = run, published
        self.metrics = reported(run, published)
        self.first = first = self.metrics[0]  # the opening, the tests and the figures go by this metric
        self.subgroups, self.screens, self.effects = subgroups(first), target_screens(first), effects(first)
        self.explanations, self.summary = (
            explanations(first, self.screens),
            sheets.summary(run, published, self.screens),
        )
        self.sheets = {"summary.csv": self.summary} | sheets.other_sheets(
            self.metrics, self.subgroups, self.screens, self.effects
        )
        self.differences, self.drivers = self.sheets["differences.csv"], self.sheets["drivers.csv"]
        self.folder: Path | None = None
        self.test: Results | None = None

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each method, trial and test bag, with the truth and what was predicted."""
        trials = self.run.trials[["method", "trial"]]
        frames = {
            tuple(trials.iloc[row]): own.to_frame(truth=True) for row, own in (self.run.predictions or {}).items()
        }
        return pd.concat(frames, names=list(trials)).reset_index(list(trials)).reset_index(drop=True)

    def __repr__(self) -> str:
        console = Console(file=(text := StringIO()), width=100, color_system=None, force_jupyter=False)
        console.print(for_terminal(self.brief, [TABLE, VERDICT]))
        return text.getvalue().strip()

    def _repr_html_(self) -> str:
        parts = [f"<p>{escape(text)}</p>" for text in self.brief.opening_with_cautions("in the report")]
        for table in self.brief.main_tables:
            cells = {", ".join(row.labels): [entry.text for entry in row.entries] for row in table.rows}
            parts.insert(-1, pd.DataFrame.from_dict(cells, "index", columns=table.columns).to_html(border=0))
        return "".join(parts)

    @cached_property
    def brief(self) -> Report:
        """The report without its sections: what a terminal or a notebook shows."""
        run, first = self.run, self.first
        actions, notices = dataset_notices(run)
        paragraphs = opening(first, self.subgroups, self.screens, self.effects, self.explanations)
        main = means.score_tables(self.metrics[:_SHOWN] if len(first.methods) > _FEW_METHODS else self.metrics)[:1]
        main += [comparisons.target_table(first, screen, _SHOWN) for screen in self.screens if screen.ranking][:1]
        notices += missing_predictions(first)
        return Report(run_title(run), paragraphs, [], find_cautions(run), notices, self._latex_names(), actions, main)

    def report(self) -> Report:
        """The whole report."""
        targets = [comparisons.target_table(self.first, screen) for screen in self.screens if screen.ranking]
        sections = self._sections(means.score_tables(self.metrics), targets)
        if self.run.quick:  # a table may be copied out alone
            sections = [part if part.has_results else _marked_as_quick(part) for part in sections]
        return replace(self.brief, sections=sections)

    def _sections(self, results: list[Table], targets: list[Table]) -> list[Section]:
        from milrun.report.explanations import drivers_section  # matplotlib is slow to import
        from milrun.report.plots import bag_level, summaries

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
            drivers_section(self.explanations),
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

"""The way in to the package: `write_report`, and the list of the sections that a run's report has."""

from collections.abc import Iterable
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
from milrun.report.analysis.scores import FEW_CELLS, Scores, measured, missing_predictions
from milrun.report.analysis.whole import Analysis
from milrun.report.document.files import REPORT_FILES, write_files
from milrun.report.document.model import RESULTS, Report, Section, Table
from milrun.report.document.terminal import TABLE, VERDICT, for_terminal
from milrun.report.document.text import latex
from milrun.report.tables import clinical, comparisons, details, means
from milrun.report.wording.names import method_name, method_title, run_title
from milrun.report.wording.notes import is_external_test, mark_notes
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


class Results(Analysis):
    """All that a run has found. `milrun.compare` and `milrun.evaluate` return it, and it shows as its main table.

    Parameters
    ----------
    run : Run
        The records of the trials.
    published : DataFrame, optional
        Figures to show beside the run's.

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
        super().__init__(run, published)
        self.sheets = sheets.sheets_of(self)
        self.summary = self.sheets["summary.csv"]
        self.differences, self.drivers = self.sheets["differences.csv"], self.sheets["drivers.csv"]
        self.folder: Path | None = None
        self.test: Results | None = None

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each method, trial and test bag, with the truth and what was predicted."""
        trials, stored = self.run.trials[["method", "trial"]], self.run.predictions or {}
        frames = {tuple(trials.iloc[row]): own.to_frame(truth=True) for row, own in stored.items()}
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
        main = means.score_tables(self.metrics[:_SHOWN] if len(first.methods) > _FEW_METHODS else self.metrics)[:1]
        main += [comparisons.target_table(first, screen, _SHOWN) for screen in self.screens if screen.ranking][:1]
        notices += missing_predictions(first)
        return Report(run_title(run), opening(self), find_cautions(run), notices, self._latex_names(), actions, main)

    def report(self) -> Report:
        """The whole report."""
        from milrun.report.explanations import drivers_section  # matplotlib is slow to import
        from milrun.report.plots import bag_level, summaries

        run, first, paper = self.run, self.first, self._beside_paper()
        targets = [comparisons.target_table(first, screen) for screen in self.screens if screen.ranking]
        differences = [*comparisons.ranking_tables(first), *comparisons.difference_tables(first)]
        adjusted = [clinical.effect_table(first, found) for found in self.effects]
        by_subgroup = [comparisons.subgroup_table(first, column) for column in self.subgroups]
        predictions, seed = bag_level.predictions_to_draw(first), run.info["config"]["seed"]
        prefix = "" if is_external_test(run) else "curve-"
        figures = [item for spec in first.spec.figures for item in summaries.sweep(Scores(run, spec.metric), spec)]
        figures += bag_level.bag_pictures(predictions, list(mark_notes(first)), prefix, seed)
        sections = [
            Section("Targets", targets, summaries.target_forest(first, self.screens)),
            Section(RESULTS, means.score_tables(self.metrics)),
            Section("Published", list(comparisons.others_published(paper))),
            Section("Differences", differences, summaries.critical_difference(first)),
            Section("Effects", adjusted, summaries.effect_forest(first, self.effects)),
            drivers_section(self.explanations),
            Section("Intervals", list(means.interval_tables(self.metrics))),
            Section("Subgroups", by_subgroup, summaries.subgroup_forest(first, self.subgroups)),
            Section("Figures", pictures=figures),
            Section("Further metrics", [*self._further_tables(), *bag_level.bag_tables(predictions, seed)]),
            Section("Cohort", details.cohort_tables(run)),
            Section("Characteristics", list(clinical.characteristics(first))),
        ]
        for section in sections:
            if run.quick and section.title != RESULTS:  # a table may be copied out alone
                section.tables[:] = [replace(table, title=f"{table.title} (quick run)") for table in section.tables]
        against = Section("Against the paper", comparisons.published_tables(paper), summaries.published_plot(paper))
        about_run = details.parameters(run), details.problems(run), details.timings(run), details.provenance(run.info)
        return replace(self.brief, sections=sections, appendix=[against, *about_run])

    def _beside_paper(self) -> Scores:
        """The scores by the metric that is published, which need not be among those that are reported."""
        theirs = [] if self.published is None else list(self.published.get("metric", ["accuracy"]))
        if asked := [scores for scores in self.metrics if scores.metric in theirs]:
            return asked[0]
        return Scores(self.run, theirs[0], self.published) if theirs else self.first

    def _further_tables(self) -> Iterable[Table]:
        asked = [scores.metric for scores in self.metrics]
        others = {name: metric_info(name) for name in measured(self.run) if name not in asked}
        shown = [name for name, info in others.items() if info.has_goal or not info.descriptive]
        is_wanted = shown and len(self.first.cells) <= FEW_CELLS
        return means.further_tables([Scores(self.run, name) for name in shown]) if is_wanted else []

    def _latex_names(self) -> dict[str, str]:
        """The config's raw names, by the names that tables show, with and without their marks."""
        names = {}
        for method, marked in zip(self.first.methods, means.column_names(self.first), strict=True):
            if (raw := self.first.spec.latex_names.get(method)) is not None:
                for shown in (marked, method_name(self.run, method)):
                    names[shown] = raw + latex(shown.removeprefix(method_title(self.run, method)))
        return names

"""The figures and tables that are made from each test bag's prediction. The outcome's `plots` names those it suits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from milrun.core.bags import Array
from milrun.core.outcomes.metrics import BINS, auc, confusion, ranked_counts, reliability
from milrun.evaluation.resampling import each_bag_once
from milrun.learning.predictions import Predictions
from milrun.report.analysis.predictions import predictions_in
from milrun.report.analysis.risk_groups import CUT_OFF_NOTE, risk_groups
from milrun.report.analysis.scores import Scores, wants_curves
from milrun.report.document.model import RATIOS, Picture, Row, Table, TableEntry
from milrun.report.document.text import BLANK, distinct, p_value
from milrun.report.plots.canvas import GUIDE, label, line_style, point_style, render_panels
from milrun.report.wording.names import cell_name, method_name

ByCell = dict[str, dict[str, list[Predictions]]]  # by the cell's name, then by the method's, then by trial
_GRID = np.linspace(0, 1, 501)  # where curves are read, so that those of several trials can be averaged
_AVERAGED = "With several trials, a line is the mean of their curves."
_RISK_SERIES = {"low risk": 0, "high risk": 5}  # blue and red
_TABLE_LINE = 0.085  # the height of a line of numbers at risk, on the scale of survival


def predictions_to_draw(scores: Scores) -> ByCell:
    """The run's predictions under the names that are shown; none if its report has no such figures."""
    cells: ByCell = {}
    for cell in scores.cells if wants_curves(scores) else []:
        methods = predictions_in(scores.run, cell)
        cells[cell_name(scores, cell)] = {method_name(scores.run, key): list(methods[key].values()) for key in methods}
    return cells


def _with_plot(cells: ByCell, plot: str) -> ByCell:
    """The cells whose outcome has this plot."""
    firsts = ((title, trials[0]) for title, methods in cells.items() for trials in methods.values())
    return {title: cells[title] for title, first in firsts if plot in first.table.outcome.plots}


def bag_pictures(cells: ByCell, notes: list[str], prefix: str, seed: int) -> list[Picture]:
    """Every figure that suits the cells, with `notes` after its own. Their files' names start with `prefix`."""
    methods = distinct(name for cell in cells.values() for name in cell)
    pictures = [
        *_roc(class_panels(_with_plot(cells, "roc")), methods, notes),
        *_precision_recall(class_panels(_with_plot(cells, "precision-recall")), methods, notes),
        *_calibration(class_panels(_with_plot(cells, "calibration"), calibrated=True), methods, notes),
        *_predicted(_with_plot(cells, "predicted"), notes),
        *_kaplan_meier(_with_plot(cells, "kaplan-meier"), notes, seed),
    ]
    return [replace(picture, name=prefix + picture.name) for picture in pictures]


def bag_tables(cells: ByCell, seed: int) -> Iterator[Table]:
    """Every table that suits the cells."""
    for title, methods in _with_plot(cells, "confusion").items():
        for method, trials in methods.items():
            yield _confusion_table(f"Confusion matrix of {method}" + (f" on {title}" if title else ""), trials)
    for title, methods in _with_plot(cells, "kaplan-meier").items():
        yield _risk_group_table(f"Held-out risk groups {title}".strip(), methods, seed)


# Classes


class OneAgainstRest(NamedTuple):
    """One class against the rest, among the labelled bags of one trial."""

    scores: Array
    positive: Array
    probabilities: Array | None


Panel = dict[str, list[OneAgainstRest]]  # by method, then by trial


def _one_against_rest(predictions: Predictions, column: int) -> OneAgainstRest:
    outcome, known, calibrated = predictions.table.outcome, predictions.table.known, predictions.calibrated
    scores = predictions.scores.reshape(len(known), -1)[known, column]
    # Counted from the end, since the one score of two classes is that of the second.
    probabilities = None if calibrated is None else calibrated[known, column - outcome.width]
    if probabilities is not None and outcome.width > 1:
        scores = probabilities  # which the AUC of many classes ranks
    return OneAgainstRest(scores, outcome.against_rest(predictions.truth)[column][known], probabilities)


def class_panels(cells: ByCell, calibrated: bool = False) -> dict[str, Panel]:
    """A panel for each cell and score, by title. It has the trials that have bags both in and out of the class.

    With `calibrated`, it has only those of them that have probabilities.
    """
    panels: dict[str, Panel] = {}
    for title, methods in cells.items():
        for method, trials in methods.items():
            outcome, usable = trials[0].outcome, [own for own in trials if own.calibrated is not None or not calibrated]
            for column in range(outcome.width):
                name = f"{outcome.class_names[column]} against the rest" if outcome.width > 1 else ""
                divided = [_one_against_rest(predictions, column) for predictions in usable]
                if mixed := [trial for trial in divided if trial.positive.any() and not trial.positive.all()]:
                    panels.setdefault(": ".join(filter(None, [title, name])), {})[method] = mixed
    return panels


def roc_curve(scores: Array, positive: Array) -> Array:
    """The sensitivity at each false-alarm rate of the grid."""
    hits, alarms = ranked_counts(scores, positive)
    return np.interp(_GRID, np.r_[0, alarms / alarms[-1]], np.r_[0, hits / hits[-1]])


def precision_curve(scores: Array, positive: Array) -> Array:
    """The precision at the highest threshold that reaches each recall of the grid."""
    hits, alarms = ranked_counts(scores, positive)
    return np.asarray((hits / (hits + alarms))[np.searchsorted(hits / hits[-1], np.maximum(_GRID, 1e-12))])


def mean_curve(curve: Callable[[Array, Array], Array], trials: Sequence[OneAgainstRest]) -> Array:
    """The mean of a curve over trials. The scores of two fits are not on one scale, so none are pooled."""
    return np.asarray(np.mean([curve(trial.scores, trial.positive) for trial in trials], axis=0))


def _square(axes: Axes, x: str, y: str, guide: Sequence[float] = (0, 1)) -> None:
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel=x, ylabel=y)
    axes.plot([0, 1], guide, **GUIDE)


def _roc(panels: dict[str, Panel], methods: list[str], notes: list[str]) -> list[Picture]:
    """Sensitivity against the rate of false alarms."""

    def draw(axes: Axes, panel: Panel) -> None:
        _square(axes, "1 − specificity", "sensitivity")
        lines, names = [], []
        for method, trials in panel.items():
            lines += axes.plot([0, *_GRID], [0, *mean_curve(roc_curve, trials)], **line_style(methods.index(method)))
            area_above = np.mean([1 - auc(trial.scores, trial.positive) for trial in trials])
            names.append(label(f"{1 - area_above:.3f}  {method}", 30))
        axes.legend(lines, names, title="AUC", loc="lower right", alignment="left", fontsize=6.5, labelspacing=0.25)

    return render_panels("roc", "ROC curves", [_AVERAGED, "Dotted: chance.", *notes], panels, draw)


def _precision_recall(panels: dict[str, Panel], methods: list[str], notes: list[str]) -> list[Picture]:
    """Precision against recall."""

    def draw(axes: Axes, panel: Panel) -> None:
        share = float(np.mean([item.positive.mean() for trials in panel.values() for item in trials]))
        _square(axes, "recall", "precision", (share, share))
        for method, trials in panel.items():
            axes.plot(_GRID, mean_curve(precision_curve, trials), **line_style(methods.index(method)))

    notes = [_AVERAGED, "Dotted: chance, which is the class's share of the bags.", *notes]
    return render_panels("precision-recall", "Precision-recall curves", notes, panels, draw, methods)


def _calibration(panels: dict[str, Panel], methods: list[str], notes: list[str]) -> list[Picture]:
    """How often bags were of the class, against the probability that they were given."""

    def draw(axes: Axes, panel: Panel) -> None:
        _square(axes, "probability given", "share that are of the class")
        for method, trials in panel.items():
            _, positive, probabilities = map(np.concatenate, zip(*trials, strict=True))
            expected, observed, counts = reliability(probabilities, positive)
            look, sizes = point_style(methods.index(method)), 4 + 90 * counts / counts.sum()
            axes.plot(expected, observed, **line_style(methods.index(method)))
            axes.scatter(expected, observed, sizes, look["color"], marker=look["marker"], zorder=3)

    key = [f"Bags in {BINS} bins of probability; larger marks hold more. Dotted: perfect calibration."]
    if lacking := [name for name in methods if not any(name in panel for panel in panels.values())]:
        key.append(f"No probabilities: {', '.join(lacking)}.")
    return render_panels("calibration", "Calibration", key + notes, panels, draw, methods)


def _confusion_table(title: str, trials: list[Predictions]) -> Table:
    """How many bags of each class were given each class."""
    joined = Predictions.joined(trials)
    classes, known = list(joined.table.outcome.class_names), joined.table.known
    counts = confusion(joined.codes[known], joined.truth[known], len(classes))
    rows = [
        Row([name], [TableEntry(str(count), bold=column == code) for column, count in enumerate(counts[code])])
        for code, name in enumerate(classes)
    ]
    notes = ["A row is the true class, and a column the predicted one."]
    if len(trials) > 1:
        notes.append("Counts are summed over the trials.")
    return Table(title, ["true class"], classes, rows, notes=notes)


# Numbers and survival times


def _method_panels(cells: ByCell) -> dict[str, list[Predictions]]:
    """A panel for each cell and method, by title."""
    return {f"{title}: {name}" if title else name: cell[name] for title, cell in cells.items() for name in cell}


def _predicted(cells: ByCell, notes: list[str]) -> list[Picture]:
    """Each bag's predicted value against its true one."""

    def draw(axes: Axes, trials: list[Predictions]) -> None:
        bags = each_bag_once(trials)
        truth, predicted = bags.truth[bags.table.known], bags.scores[bags.table.known]
        ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
        axes.plot(ends, ends, **GUIDE)
        axes.scatter(truth, predicted, 6, point_style(0)["color"], alpha=0.5, linewidths=0)
        name = bags.table.outcome.name or "value"
        axes.set(xlabel=label(f"true {name}"), ylabel=label(f"predicted {name}"))

    notes = ["Each bag once, as the first split that tested it predicted it. Dotted: a perfect prediction.", *notes]
    return render_panels("predicted", "Predicted against true", notes, _method_panels(cells), draw)


def _kaplan_meier(cells: ByCell, notes: list[str], seed: int) -> list[Picture]:
    """Survival in the held-out groups of high and low risk, with their numbers at risk."""

    def draw(axes: Axes, trials: list[Predictions]) -> None:
        (groups, effect), time = risk_groups(trials, seed), trials[0].table.outcome.name or "time"
        last = max(group.times.max() for group in groups.values()) or 1
        ticks = [tick for tick in MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, last) if tick <= last]
        for line, (name, group) in enumerate(groups.items(), start=2):
            (times, survival), look = group.survival(), line_style(_RISK_SERIES[name])
            axes.step([0, *times], [1, *survival], where="post", label=name, **look)
            censored = np.isin(times, group.times[~group.events])
            axes.plot(times[censored], survival[censored], "|", color=look["color"], markersize=3, markeredgewidth=0.5)
            for tick in ticks:
                axes.text(tick, -_TABLE_LINE * line, str(group.at_risk(tick)), color=look["color"], ha="center", size=7)
        axes.text(-0.04 * last, -_TABLE_LINE, "number at risk", size=7)
        axes.spines["left"].set_bounds(0, 1)
        axes.set(xticks=ticks, yticks=np.linspace(0, 1, 6), xlim=(-0.07 * last, 1.05 * last))
        axes.set(ylim=(-3.5 * _TABLE_LINE, 1.03), xlabel=label(time), ylabel="survival")
        title = f"hazard ratio {RATIOS.entry(*effect.interval).text}"
        legend = axes.legend(title=title, title_fontsize=7, fontsize=7, loc="best", labelspacing=0.2)
        legend.set_bbox_to_anchor((0, 0, 1, 1), axes.get_yaxis_transform())  # above the numbers at risk

    notes = [CUT_OFF_NOTE, "Ticks: censored. In brackets, the 95% interval.", *notes]
    return render_panels("kaplan-meier", "Kaplan-Meier curves", notes, _method_panels(cells), draw)


def _risk_group_table(title: str, methods: dict[str, list[Predictions]], seed: int) -> Table:
    """The figures of one cell's Kaplan-Meier curves."""
    rows = []
    for method, trials in methods.items():
        groups, effect = risk_groups(trials, seed)
        counts = {name: f"{group.events.sum()} of {len(group.events)}" for name, group in groups.items()}
        test = RATIOS.entry(*effect.interval), p_value(effect.p)
        rows.append(Row([method], [counts.get("low risk", BLANK), counts.get("high risk", BLANK), *test]))
    columns = ["events at low risk", "events at high risk", "hazard ratio", "p"]
    return Table(title, ["method"], columns, rows, notes=[CUT_OFF_NOTE])

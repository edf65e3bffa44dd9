"""The figures of classes: ROC, precision-recall and calibration."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from milrun.core.bags import Array
from milrun.core.outcomes.class_metrics import BINS, misranked, ranked_counts, reliability
from milrun.learning.predictions import Predictions
from milrun.report.analysis.predictions import ByMethod
from milrun.report.document.model import Picture
from milrun.report.plots.canvas import GUIDE, label, line_style, point_style, render_panels

_GRID = np.linspace(0, 1, 501)  # where curves are read, so that those of several trials can be averaged
_AVERAGED = "With several trials, a line is the mean of their curves."


class Contrast(NamedTuple):
    """One class against the rest, among the labelled bags of one trial."""

    scores: Array
    positive: Array
    chances: Array | None


Panel = dict[str, list[Contrast]]  # by method, then by trial


def _contrast(found: Predictions, column: int) -> Contrast:
    outcome, known = found.outcome, found.table.known
    scores = found.scores.reshape(len(known), -1)[known, column]
    chances = None if found.calibrated is None else found.calibrated[known, column - outcome.width]
    if chances is not None and outcome.width > 1:
        scores = chances  # which the AUC of many classes ranks
    return Contrast(scores, outcome.against_rest(found.truth)[column][known], chances)


def class_panels(cells: dict[str, ByMethod]) -> dict[str, Panel]:
    """A panel for each cell and score, by title. It has the trials that have bags both in and out of the class."""
    panels: dict[str, Panel] = {}
    for title, methods in cells.items():
        for method, trials in methods.items():
            outcome = trials[0].outcome
            for column in range(outcome.width):
                name = f"{outcome.class_names[column]} against the rest" if outcome.width > 1 else ""
                contrasts = [_contrast(found, column) for found in trials]
                if mixed := [item for item in contrasts if item.positive.any() and not item.positive.all()]:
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


def mean_over(measure: Callable[[Array, Array], Array | float], trials: Sequence[Contrast]) -> Array:
    """The mean of a curve or a metric over trials. The scores of two fits are not on one scale, so none are pooled."""
    return np.asarray(np.array([measure(item.scores, item.positive) for item in trials]).mean(axis=0))


def _square(axes: Axes, x: str, y: str, guide: Sequence[float] = (0, 1)) -> None:
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel=x, ylabel=y)
    axes.plot([0, 1], guide, **GUIDE)


def roc_plot(cells: dict[str, ByMethod], methods: list[str], notes: list[str]) -> Picture | None:
    """Sensitivity against the rate of false alarms."""

    def draw(axes: Axes, panel: Panel) -> None:
        _square(axes, "1 − specificity", "sensitivity")
        lines, names = [], []
        for method, trials in panel.items():
            lines += axes.plot([0, *_GRID], [0, *mean_over(roc_curve, trials)], **line_style(methods.index(method)))
            names.append(label(f"{1 - mean_over(misranked, trials):.3f}  {method}", 30))
        axes.legend(lines, names, title="AUC", loc="lower right", alignment="left", fontsize=6.5, labelspacing=0.25)

    return render_panels("roc", "ROC curves", [_AVERAGED, "Dotted: chance.", *notes], class_panels(cells), draw)


def precision_recall_plot(cells: dict[str, ByMethod], methods: list[str], notes: list[str]) -> Picture | None:
    """Precision against recall."""

    def draw(axes: Axes, panel: Panel) -> None:
        share = float(np.mean([item.positive.mean() for trials in panel.values() for item in trials]))
        _square(axes, "recall", "precision", (share, share))
        for method, trials in panel.items():
            axes.plot(_GRID, mean_over(precision_curve, trials), **line_style(methods.index(method)))

    notes = [_AVERAGED, "Dotted: chance, which is the class's share of the bags.", *notes]
    return render_panels("precision-recall", "Precision-recall curves", notes, class_panels(cells), draw, methods)


def calibration_plot(cells: dict[str, ByMethod], methods: list[str], notes: list[str]) -> Picture | None:
    """How often bags were of the class, against the probability that they were given."""

    def draw(axes: Axes, panel: Panel) -> None:
        _square(axes, "probability given", "share that are of the class")
        for method, trials in panel.items():
            _, positive, chances = map(np.concatenate, zip(*trials, strict=True))
            said, found, counts = reliability(chances, positive)
            look = point_style(methods.index(method))
            axes.plot(said, found, **line_style(methods.index(method)))
            axes.scatter(said, found, 4 + 90 * counts / counts.sum(), look["color"], marker=look["marker"], zorder=3)

    panels: dict[str, Panel] = {}
    for title, panel in class_panels(cells).items():
        for method, trials in panel.items():
            if calibrated := [item for item in trials if item.chances is not None]:
                panels.setdefault(title, {})[method] = calibrated
    said = [f"Bags in {BINS} bins of probability; larger marks hold more. Dotted: perfect calibration."]
    if lacking := [name for name in methods if not any(name in panel for panel in panels.values())]:
        said.append(f"No probabilities: {', '.join(lacking)}.")
    return render_panels("calibration", "Calibration", said + notes, panels, draw, methods)

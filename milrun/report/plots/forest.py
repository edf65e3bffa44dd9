"""Forest plots: a value and its interval for each subgroup, or for each target."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from milrun.evaluation.intervals import Interval, chance_of
from milrun.report.analysis.predictions import Part, Screened
from milrun.report.analysis.scores import Scores
from milrun.report.document.model import Picture
from milrun.report.plots.canvas import add_legend, label, point_style, render
from milrun.report.tables.cohort import MOST_SUBGROUPS, MOST_TARGETS, by_cell, by_column
from milrun.report.wording.names import method_name, metric_name
from milrun.report.wording.rows import in_cell

_MOST_LINES = 50
Line = tuple[str, dict[str, Interval]]  # a label, and each method's interval


def _forest(scores: Scores, name: str, caption: str, metric: str, lines: list[Line]) -> Picture:
    shown, methods, chance = lines[:_MOST_LINES], scores.scored, chance_of(metric)

    def draw(figure: Figure) -> None:
        figure.set_size_inches(5.6, 0.6 + len(shown) * max(0.2, 0.07 + 0.065 * len(methods)))
        axes, handles = figure.add_subplot(), {}
        for series, method in enumerate(methods):
            values, lows, highs = np.array([own.get(method, Interval(np.nan)) for _, own in shown]).T
            rows, look = np.arange(len(shown)) + 0.8 * ((series + 0.5) / len(methods) - 0.5), point_style(series)
            axes.hlines(rows, lows, highs, color=look["color"], linewidth=0.9)
            axes.plot(values, rows, linestyle="", **look)
            handles[method_name(scores.run, method)] = Line2D([], [], **look)
        for row in range(1, len(shown), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#e8e8e8", linewidth=0, zorder=0)
        if chance is not None:
            axes.axvline(chance, color="#444444", linewidth=0.7, linestyle=":")
        axes.set_yticks(range(len(shown)), [label(text) for text, _ in shown])
        axes.set(ylim=(len(shown) - 0.5, -0.5), xlabel=metric_name(metric))
        axes.tick_params(left=False)
        add_legend(figure, handles)

    notes = ["Lines are 95% intervals. In parentheses, the number of bags."]
    if chance is not None:
        notes.append("Dotted: chance.")
    if len(lines) > len(shown):
        notes.append(f"The first {len(shown)} of {len(lines)}.")
    return render(name, caption, notes, draw)


def subgroup_forest(scores: Scores, parts: list[Part]) -> list[Picture]:
    """The first metric in all the bags, and then in each subgroup in which it can be measured."""
    lines: list[Line] = []
    for whole in dict.fromkeys(part.whole for part in parts):
        own = [part for part in parts if part.whole is whole]
        cells = [(f"all{in_cell(scores, whole)}", whole)]
        for part in (part for column in by_column(own) for part in column[:MOST_SUBGROUPS]):
            if scores.metric in part.cells:
                cells.append((f"{': '.join(part.names)} ({part.counts['bags']:,})", part.cells[scores.metric]))
        lines += [(text, {name: cell.measurement(name).interval() for name in scores.scored}) for text, cell in cells]
    if not lines or not scores.scored:
        return []
    return [_forest(scores, "forest-subgroups", "Results by subgroup", scores.metric, lines)]


def target_forest(scores: Scores, screened: list[Screened]) -> list[Picture]:
    """The targets that the subject ranks first."""
    top = [row for ranking in by_cell(screened, scores.subject) for row in ranking[:MOST_TARGETS]] if screened else []
    lines = [
        (
            f"{row.part.names[0]} ({row.part.counts['bags']:,}){in_cell(scores, row.part.whole)}",
            {other.method: other.interval for other in screened if other.part is row.part},
        )
        for row in top
        if row.metric == top[0].metric
    ]
    return [_forest(scores, "forest-targets", "The leading targets", top[0].metric, lines)] if lines else []

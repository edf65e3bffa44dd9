"""The figures that need no config: mean ranks, and our accuracy against a paper's."""

from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from milrun.report.analysis.scores import Scores, stand_in_mark
from milrun.report.analysis.statistics import MARGIN
from milrun.report.document.model import Picture
from milrun.report.plots.canvas import add_legend, label, point_style, render
from milrun.report.tables.differences import ranking_notes
from milrun.report.tables.published import NOT_COMPARABLE, comparisons
from milrun.report.wording.names import method_name, metric_name
from milrun.report.wording.notes import standing_notes

_FEWEST_DATASETS = 5


def critical_difference(scores: Scores) -> list[Picture]:
    """Demšar's diagram: the methods on an axis of mean ranks, with a bar over each clique."""
    if not (ranking := scores.ranking) or ranking.datasets < _FEWEST_DATASETS:
        return []
    ranks, cliques = ranking.mean_ranks, ranking.cliques()
    count, half = len(ranks), ceil(len(ranks) / 2)

    def draw(figure: Figure) -> None:
        top = 0.6 * len(cliques) + 1  # of the names, in lines below the axis
        figure.set_size_inches(6, 0.6 + 0.2 * (top + half))
        margin = 0.04 * (count - 1)
        axes = figure.add_subplot(xlim=(1 - margin, count + margin), ylim=(top + half - 0.5, 0), yticks=[])
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set(visible=True, bounds=(1, count))
        axes.xaxis.set(ticks_position="top", label_position="top", ticks=range(1, count + 1, ceil(count / 16)))
        axes.set_xlabel(f"mean rank by {metric_name(scores.metric)}{stand_in_mark(scores.cells)} (1 is best)")
        for place, (name, rank) in enumerate(ranks.items()):
            left = place < half
            edge, line = (1 - margin, top + place) if left else (count + margin, top + count - 1 - place)
            axes.plot([rank, rank, edge], [0, line, line], color="#333333", linewidth=0.7)
            text = label(f"{method_name(scores.run, name)} ({rank:.2f})", 32)
            gap, side = ((-3, 0), "right") if left else ((3, 0), "left")
            axes.annotate(
                text, (edge, line), gap, textcoords="offset points", ha=side, va="center", annotation_clip=False
            )
        for number, clique in enumerate(cliques):
            ends = [ranks[clique[0]] - margin / 5, ranks[clique[-1]] + margin / 5]
            axes.plot(ends, [0.6 * (number + 1)] * 2, color=point_style(0)["color"], linewidth=3)

    notes = [
        "A bar joins methods of which no two differ significantly.",
        *ranking_notes(scores),
        *standing_notes(scores),
    ]
    return [render("critical-difference", "Mean ranks", notes, draw)]


def against_published(scores: Scores) -> list[Picture]:
    """Our figures against the published ones, if there are any."""
    if not (compared := [item for item in comparisons(scores) if item.ours.trials]):
        return []
    metric = metric_name(scores.metric)

    def draw(figure: Figure) -> None:
        figure.set_size_inches(4.6, 4.4)
        axes, handles = figure.add_subplot(), {}
        means = [side.mean for item in compared for side in (item.ours, item.theirs)]
        ends = np.array([min(means) - 0.03, max(means) + 0.03])
        axes.fill_between(ends, ends - MARGIN, ends + MARGIN, color="#ececec", linewidth=0)
        axes.plot(ends, ends, color="#777777", linewidth=0.6)
        for method in dict.fromkeys(item.method for item in compared):
            look = point_style(scores.methods.index(method))
            handles[method_name(scores.run, method)] = Line2D([], [], linestyle="", **look)
            for hollow in (False, True):
                own = [item for item in compared if (item.method, item.verdict == NOT_COMPARABLE) == (method, hollow)]
                points = [item.theirs.mean for item in own], [item.ours.mean for item in own]
                axes.plot(*points, linestyle="", fillstyle="none" if hollow else "full", **look)
        axes.set(xlim=ends, ylim=ends, xlabel=f"published {metric}", ylabel=f"our {metric}")
        add_legend(figure, handles)

    notes = [f"A point for each cell and method; the band is ±{MARGIN}."]
    if any(item.verdict == NOT_COMPARABLE for item in compared):
        notes.append("Hollow: not comparable.")
    notes += standing_notes(scores)
    return [render("published", f"Our {metric} against the published", notes, draw)]

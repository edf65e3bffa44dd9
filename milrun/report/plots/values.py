"""The figures of a number and of a survival time, with a panel for each method."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from milrun.learning.predictions import Predictions
from milrun.report.analysis.predictions import ByMethod, each_bag_once
from milrun.report.analysis.risk_groups import LOG_RANK_NOTE, log_rank, risk_groups
from milrun.report.document.model import Picture
from milrun.report.document.text import p_value
from milrun.report.plots.canvas import GUIDE, label, line_style, point_style, render_panels

_RISK_SERIES = {"low risk": 0, "high risk": 5}  # blue and red
_TABLE_LINE = 0.085  # the height of a line of numbers at risk, on the scale of survival


def _by_method(cells: dict[str, ByMethod]) -> ByMethod:
    return {f"{title}: {name}" if title else name: own for title, cell in cells.items() for name, own in cell.items()}


def predicted_plot(cells: dict[str, ByMethod], methods: list[str], notes: list[str]) -> Picture | None:
    """Each bag's predicted value against its true one."""

    def draw(axes: Axes, trials: list[Predictions]) -> None:
        found = each_bag_once(trials)
        truth, predicted = found.truth[found.table.known], found.scores[found.table.known]
        ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
        axes.plot(ends, ends, **GUIDE)
        axes.scatter(truth, predicted, 6, point_style(0)["color"], alpha=0.5, linewidths=0)
        name = found.outcome.name or "value"
        axes.set(xlabel=label(f"true {name}"), ylabel=label(f"predicted {name}"))

    said = ["Each bag once, as the first split that tested it predicted it. Dotted: a perfect prediction.", *notes]
    return render_panels("predicted", "Predicted against true", said, _by_method(cells), draw)


def kaplan_meier_plot(cells: dict[str, ByMethod], methods: list[str], notes: list[str]) -> Picture | None:
    """Survival in the held-out groups of high and low risk, with their numbers at risk."""

    def draw(axes: Axes, trials: list[Predictions]) -> None:
        groups = risk_groups(trials)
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
        axes.set(ylim=(-3.5 * _TABLE_LINE, 1.03), xlabel=label(trials[0].outcome.name or "time"), ylabel="survival")
        title = f"log-rank p {p_value(log_rank(groups, len(trials)).p)}"
        axes.legend(title=title, title_fontsize=7, fontsize=7, loc="best", labelspacing=0.2)

    said = [
        "Each patient once, above or below the median risk in the first split that tested them. Ticks: censored.",
        LOG_RANK_NOTE,
    ]
    return render_panels("kaplan-meier", "Kaplan-Meier curves", said + notes, _by_method(cells), draw)

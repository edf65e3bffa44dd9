"""The figures that are made from means over trials: sweeps, mean ranks, ours against a paper's, and forest plots."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from milrun.core.bags import Array
from milrun.core.outcomes.metrics import metric_info
from milrun.evaluation.intervals import Interval
from milrun.experiment.config.schema import FigureSpec
from milrun.report.analysis.predictions import Effects, Subgroups, TargetScreen
from milrun.report.analysis.scores import NOT_COMPARABLE, Scores
from milrun.report.analysis.statistics import MARGIN, Estimate
from milrun.report.document.model import Picture
from milrun.report.document.text import distinct, grouped, setting_label, setting_value
from milrun.report.plots.canvas import add_legend, bar_style, label, point_style, render
from milrun.report.tables.comparisons import MOST_SUBGROUPS, MOST_TARGETS
from milrun.report.wording.names import (
    cell_name,
    dataset_name,
    method_name,
    metric_heading,
    metric_name,
    setting_name,
    stand_in_mark,
)
from milrun.report.wording.notes import ranking_notes, spread_note, standing_notes

Panel = dict[str, dict[str, Estimate]]  # by series, then by x
ForestLine = tuple[str, dict[str, Interval]]  # a label, and each method's interval
_ROOM_FOR_TICKS = 22  # characters
_FEWEST_DATASETS = 5  # for a diagram of ranks
_MOST_LINES = 50  # of a forest plot

# The figures that a config asks for: a metric against a swept setting, as lines or bars


def sweep_panels(scores: Scores, spec: FigureSpec) -> dict[str, Panel]:
    """Panels by title. Whatever varies besides x and the series gets panels of its own, and is never averaged."""
    named = [cell for cell in scores.cells if cell.dataset in spec.datasets] or scores.cells
    wanted = {key: setting_label(value) for key, value in spec.where.items()}
    points = []
    for cell in named:
        for method in scores.scored:
            place = {**cell.settings, "method": method}
            if all(setting_label(place.get(key)) == value for key, value in wanted.items()):
                shown = cell.estimate(method)._replace(std=cell.spread(method))
                points.append((cell, place | {"method": method_name(scores.run, method)}, shown))
    free = [key for key in [*scores.run.settings, "method"] if key not in (spec.x, spec.series)]
    datasets = {cell.dataset for cell, _, _ in points}
    varying = [key for key in free if len({(cell.dataset, place[key]) for cell, place, _ in points}) > len(datasets)]
    panels: dict[str, Panel] = {}
    for cell, place, estimate in points:
        apart = [key for key in varying if place[key] != "none"]
        apart = [place[key] if key in ("kind", "method") else f"{key}={place[key]}" for key in apart]
        title = ", ".join([dataset_name(scores.run, cell.dataset), *apart])
        panels.setdefault(title, {}).setdefault(place[spec.series], {})[place[spec.x]] = estimate
    return panels


def _positions(axes: Axes, ticks: list[str], kind: str) -> Array:
    """Where the values of x go: to scale if they are numbers on a line, else evenly."""
    positions, crowded = np.arange(len(ticks), dtype=float), len(ticks) * max(map(len, ticks)) > _ROOM_FOR_TICKS
    if kind == "lines" and all(type(setting_value(tick)) in (int, float) for tick in ticks):
        positions = np.array(ticks, dtype=float)
        steps = np.diff(np.sort(positions))
        if len(ticks) > 2 and positions.min() > 0 and steps[-1] >= 3 * steps[0]:
            axes.set_xscale("log")
            axes.minorticks_off()
        elif crowded:
            return positions
    slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(positions, [label(tick, 20) for tick in ticks], minor=False, **slant)
    return positions


def _draw_panel(axes: Axes, panel: Panel, series: list[str], kind: str) -> dict[str, Container]:
    ticks = distinct(tick for points in panel.values() for tick in points)
    positions = _positions(axes, ticks, kind)
    order, width = positions.argsort(), 0.8 / len(series)
    handles: dict[str, Container] = {}
    for name, points in panel.items():
        number, x = series.index(name), positions[order]
        means, stds, _ = np.array([points.get(ticks[index], Estimate()) for index in order]).T
        if kind == "bars":
            x = x + (number - (len(series) - 1) / 2) * width
            whiskers = {"elinewidth": 0.6, "ecolor": "#222222"}
            handles[name] = axes.bar(x, means, width, yerr=stds, error_kw=whiskers, **bar_style(number))
            axes.set_xlim(-0.55, len(ticks) - 0.45)
            for place in x[np.isnan(means)]:  # or the gap would read as zero
                axes.text(place, 0.02, "×", ha="center", transform=axes.get_xaxis_transform())
        else:
            handles[name] = axes.errorbar(x, means, stds, linewidth=1.2, elinewidth=0.5, **point_style(number))
    if not any(item.trials for points in panel.values() for item in points.values()):
        axes.text(0.5, 0.5, "no results", ha="center", transform=axes.transAxes)
    axes.grid(axis="y")
    return handles


def sweep(scores: Scores, spec: FigureSpec) -> list[Picture]:
    """The figure that `spec` asks for, unless it would have no point."""
    panels = sweep_panels(scores, spec)
    estimates = [item for panel in panels.values() for points in panel.values() for item in points.values()]
    if not any(item.trials for item in estimates):
        return []
    series = distinct(name for panel in panels.values() for name in panel)
    shows_true_prior = spec.metric == "prior_estimate" and spec.x.endswith("_prior") and spec.kind == "lines"

    def draw(figure: Figure) -> None:
        columns = 2 if len(panels) == 4 else min(len(panels), 3 if len(panels) < 7 or len(panels) == 9 else 4)
        rows = ceil(len(panels) / columns)
        handles: dict[str, Container] = {}
        figure.set_size_inches(3.6 if columns == 1 else 7, 0.3 + 2.1 * rows)
        for number, (title, panel) in enumerate(panels.items()):
            axes = figure.add_subplot(rows, columns, number + 1, sharey=figure.axes[0] if number else None)
            handles |= _draw_panel(axes, panel, series, spec.kind)
            metric = "" if number % columns else metric_name(spec.metric)
            axes.set(title=label(title, 24), xlabel=label(setting_name(spec.x)), ylabel=metric)
            if shows_true_prior:
                axes.plot([0, 1], [0, 1], color="#777777", linestyle=":", linewidth=0.8)
            axes.tick_params(labelleft=number % columns == 0)
        heading = "" if spec.series == "method" else setting_name(spec.series)
        add_legend(figure, {name: handles[name] for name in series}, heading)

    held = "".join(f", with {key}={setting_label(value)}" for key, value in spec.where.items())
    notes = [spread_note(scores)]
    if not all(item.trials for item in estimates) and spec.kind == "bars":
        notes.append("× No result.")
    if shows_true_prior:
        notes.append("Dotted: the true prior.")
    caption = f"{metric_heading(spec.metric)} against {setting_name(spec.x)}{held}"
    return [render(f"figure-{spec.name}", caption, notes + standing_notes(scores), draw)]


# The figures that need no config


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

    notes = ["A bar joins methods of which no two differ significantly.", *ranking_notes(scores, ranking)]
    return [render("critical-difference", "Mean ranks", notes + standing_notes(scores), draw)]


def published_plot(scores: Scores) -> list[Picture]:
    """Our figures against the published ones, if there are any."""
    if not (compared := [item for item in scores.against_published if item.ours.trials]):
        return []
    metric = metric_name(scores.metric)

    def draw(figure: Figure) -> None:
        figure.set_size_inches(4.6, 4.4)
        axes, handles = figure.add_subplot(), {}
        means = [side.mean for item in compared for side in (item.ours, item.theirs)]
        ends = np.array([min(means) - 0.03, max(means) + 0.03])
        axes.fill_between(ends, ends - MARGIN, ends + MARGIN, color="#ececec", linewidth=0)
        axes.plot(ends, ends, color="#777777", linewidth=0.6)
        for method, items in grouped(compared, lambda item: item.method).items():
            look = point_style(scores.methods.index(method))
            handles[method_name(scores.run, method)] = Line2D([], [], linestyle="", **look)
            for hollow in (False, True):
                alike = [item for item in items if (item.verdict == NOT_COMPARABLE) == hollow]
                points = [item.theirs.mean for item in alike], [item.ours.mean for item in alike]
                axes.plot(*points, linestyle="", fillstyle="none" if hollow else "full", **look)
        axes.set(xlim=ends, ylim=ends, xlabel=f"published {metric}", ylabel=f"our {metric}")
        add_legend(figure, handles)

    notes = [f"A point for each cell and method; the band is ±{MARGIN}."]
    if any(item.verdict == NOT_COMPARABLE for item in compared):
        notes.append("Hollow: not comparable.")
    notes += standing_notes(scores)
    return [render("published", f"Our {metric} against the published", notes, draw)]


def _forest(
    name: str, caption: str, lines: list[ForestLine], axis: str, neutral: float | None, notes: list[str]
) -> Picture:
    """A forest plot: on each line, each method's value with its interval. A dotted line stands at `neutral`."""
    shown, methods = lines[:_MOST_LINES], distinct(method for _, line in lines for method in line)

    def draw(figure: Figure) -> None:
        figure.set_size_inches(5.6, 0.9 + len(shown) * max(0.2, 0.07 + 0.065 * len(methods)))
        axes, handles = figure.add_subplot(), {}
        for series, method in enumerate(methods):
            values, lows, highs = np.array([line.get(method, Interval(np.nan)) for _, line in shown]).T
            rows, look = np.arange(len(shown)) + 0.8 * ((series + 0.5) / len(methods) - 0.5), point_style(series)
            axes.hlines(rows, lows, highs, color=look["color"], linewidth=0.9)
            axes.plot(values, rows, linestyle="", **look)
            handles[method] = Line2D([], [], **look)
        for row in range(1, len(shown), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#e8e8e8", linewidth=0, zorder=0)
        if neutral is not None:
            axes.axvline(neutral, color="#444444", linewidth=0.7, linestyle=":")
        if neutral == 1:  # of ratios
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set_yticks(range(len(shown)), [label(text) for text, _ in shown])
        axes.set(ylim=(len(shown) - 0.5, -0.5), xlabel=axis)
        axes.tick_params(left=False)
        add_legend(figure, handles)

    notes = ["Lines are 95% intervals.", *notes]
    if len(lines) > len(shown):
        notes.append(f"The first {len(shown)} of {len(lines)}.")
    return render(name, caption, notes, draw)


def _metric_forest(scores: Scores, name: str, caption: str, metric: str, lines: list[ForestLine]) -> Picture:
    named = [(text, {method_name(scores.run, method): own for method, own in line.items()}) for text, line in lines]
    chance = metric_info(metric).chance
    notes = ["In parentheses, the number of bags.", *["Dotted: chance."] * (chance is not None)]
    return _forest(name, caption, named, metric_name(metric), chance, notes)


def effect_forest(scores: Scores, effects: list[Effects]) -> list[Picture]:
    """The adjusted effects, as far as they are of the same kind as the first."""
    terms = [(found, term) for found in effects for term in found.terms if not np.isnan(term.interval.value)]
    lines: dict[str, dict[str, Interval]] = {}
    for found, term in terms:
        if term.kind == terms[0][1].kind:
            target = f"{term.target}: " if scores.run.outcome(found.cell.dataset).width > 1 else ""
            text = target + term.term + cell_name(scores, found.cell, ": ")
            lines.setdefault(text, {})[method_name(scores.run, found.method)] = term.interval
    if not lines:
        return []
    first, notes = terms[0][1], ["The instances' is per standard deviation."]
    return [_forest("forest-effects", "Adjusted effects", list(lines.items()), first.kind, first.neutral, notes)]


def subgroup_forest(scores: Scores, subgroups: list[Subgroups]) -> list[Picture]:
    """The first metric in all the bags, and then in each subgroup in which it can be measured."""
    cells = []
    for whole, columns in grouped(subgroups, lambda column: column.cell).items():
        cells.append(("all" + cell_name(scores, whole, ": "), whole))
        for part in (part for column in columns for part in column.parts[:MOST_SUBGROUPS]):
            if scores.metric in part.cells:
                cells.append((f"{part.column}: {part.name} ({part.counts['bags']:,})", part.cells[scores.metric]))
    if not cells or not scores.scored:
        return []
    lines = [(text, {name: cell.interval(name) for name in scores.scored}) for text, cell in cells]
    return [_metric_forest(scores, "forest-subgroups", "Results by subgroup", scores.metric, lines)]


def target_forest(scores: Scores, screens: list[TargetScreen]) -> list[Picture]:
    """The targets that the featured method ranks first, as far as they share the metric of the very first."""
    top = [(screen, part) for screen in screens for part in list(screen.ranking)[:MOST_TARGETS]]
    if not top:
        return []
    metric, lines = top[0][1].ranking_metric, []
    for screen, part in top:
        if part.ranking_metric == metric:
            intervals = {name: tests[part].interval for name, tests in screen.tests.items() if part in tests}
            lines.append((f"{part.name} ({part.counts['bags']:,}){cell_name(scores, screen.cell, ': ')}", intervals))
    return [_metric_forest(scores, "forest-targets", "The leading targets", metric, lines)]

"""The figures that a config asks for: a metric against a swept setting, as lines or bars."""

from dataclasses import replace
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.figure import Figure

from milrun.core.bags import Array
from milrun.experiment.config.schema import FigureSpec
from milrun.report.analysis.cells import Estimate
from milrun.report.analysis.scores import Scores
from milrun.report.document.model import Picture
from milrun.report.document.text import setting_label, setting_value
from milrun.report.plots.canvas import add_legend, bar_style, label, point_style, render
from milrun.report.wording.names import dataset_name, method_name, metric_heading, metric_name, setting_name
from milrun.report.wording.notes import spread_note, standing_notes

Panel = dict[str, dict[str, Estimate]]  # by series, then by x
_ROOM_FOR_TICKS = 22  # characters


def arrange(scores: Scores, spec: FigureSpec) -> dict[str, Panel]:
    """Panels by title. Whatever varies besides x and the series gets panels of its own, and is never averaged."""
    named = [cell for cell in scores.cells if cell.dataset in spec.datasets] or scores.cells
    wanted = {key: setting_label(value) for key, value in spec.where.items()}
    points = []
    for cell in named:
        for method in scores.scored:
            place = {**cell.settings, "method": method}
            if all(setting_label(place.get(key)) == value for key, value in wanted.items()):
                shown = replace(cell.estimate(method), std=cell.spread(method))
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
    ticks = list(dict.fromkeys(tick for points in panel.values() for tick in points))
    positions = _positions(axes, ticks, kind)
    order, missing, width = positions.argsort(), Estimate(np.nan, np.nan, 0), 0.8 / len(series)
    handles: dict[str, Container] = {}
    for name, points in panel.items():
        number, found = series.index(name), [points.get(ticks[index], missing) for index in order]
        x, means, stds = positions[order], [item.mean for item in found], [item.std for item in found]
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


def panel_figure(scores: Scores, spec: FigureSpec) -> Picture | None:
    """The figure that `spec` asks for, unless it would have no point."""
    panels = arrange(scores, spec)
    estimates = [item for panel in panels.values() for points in panel.values() for item in points.values()]
    if not any(item.trials for item in estimates):
        return None
    series = list(dict.fromkeys(name for panel in panels.values() for name in panel))
    estimates_x = spec.metric == "prior_estimate" and spec.x.endswith("_prior") and spec.kind == "lines"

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
            if estimates_x:
                axes.plot([0, 1], [0, 1], color="#777777", linestyle=":", linewidth=0.8)
            axes.tick_params(labelleft=number % columns == 0)
        heading = "" if spec.series == "method" else setting_name(spec.series)
        add_legend(figure, {name: handles[name] for name in series}, heading)

    held = "".join(f", with {key}={setting_label(value)}" for key, value in spec.where.items())
    notes = [spread_note(scores)]
    if not all(item.trials for item in estimates) and spec.kind == "bars":
        notes.append("× No result.")
    if estimates_x:
        notes.append("Dotted: the true prior.")
    caption = f"{metric_heading(spec.metric)} against {setting_name(spec.x)}{held}"
    return render(f"figure-{spec.name}", caption, notes + standing_notes(scores), draw)

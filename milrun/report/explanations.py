"""What drives the scores, as a report shows it: a ranked table and a plot of each kind of driver."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from milrun.evaluation.drivers import ANNOTATION, FEATURE
from milrun.report.analysis.drivers import Explanation
from milrun.report.document.model import NumberFormat, Picture, Row, Section, Table
from milrun.report.plots.canvas import bar_style, label, render_panels

_SHOWN = 12
_TITLES = {FEATURE: "Features", ANNOTATION: "Kinds of instance"}
_NOTES = {
    FEATURE: "Importance is the correlation of held-out scores with the target that is lost when the feature is set "
    "to its mean. Direction is its correlation with the instances' scores.",
    ANNOTATION: "Importance is the correlation of held-out scores with the target that is lost when these instances "
    "are left out. Direction is their mean score, in standard deviations from that of all instances.",
}
_NOT_ABOVE_CHANCE = "The instances are not shown to predict better than chance, so the ranking may be noise."


def drivers_section(explanations: list[Explanation]) -> Section:
    """The leading drivers of the method that is explained."""
    tables, pictures, number = [], [], NumberFormat()
    for kind, title in _TITLES.items():
        panels = {}
        for own in explanations:
            if len(rows := own.drivers[own.drivers["kind"] == kind].head(_SHOWN)):
                lines = [Row([r.name], [number(r.importance), number(r.direction, True)]) for r in rows.itertuples()]
                notes = [*[_NOT_ABOVE_CHANCE] * (not own.beats_chance), _NOTES[kind], "drivers.csv has more."]
                heading = f"{title}: {own.target}, by {own.method}"
                tables.append(Table(heading, [kind], ["importance", "direction"], lines, notes=notes))
                panels[own.target + " (may be noise)" * (not own.beats_chance)] = rows.set_index("name")
        notes = ["Orange raises the score, and blue lowers it."]
        draw = partial(_draw_bars, column="importance")
        pictures += render_panels(f"drivers-{kind}s", f"{title} by importance", notes, panels, draw)
        if kind == ANNOTATION:
            pictures += scores_by_kind(panels, "mean score, in standard deviations")
    return Section("Drivers", tables, pictures)


def scores_by_kind(panels: dict[str, pd.DataFrame], meaning: str) -> list[Picture]:
    """A panel for each score, of the mean `direction` of each kind of instance."""
    ranked = {name: rows.sort_values("direction", ascending=False) for name, rows in panels.items()}
    draw = partial(_draw_bars, column="direction", meaning=meaning)
    return render_panels("drivers-scores", "The instances' scores by their kind", [], ranked, draw)


def _draw_bars(axes: Axes, rows: pd.DataFrame, column: str, meaning: str = "") -> None:
    colours = [bar_style(int(direction > 0))["color"] for direction in rows["direction"]]
    axes.barh(range(len(rows)), rows[column], color=colours)
    axes.set_yticks(range(len(rows)), [label(name[:24]) for name in rows.index], fontsize=min(8, 160 / len(rows)))
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=meaning or column)

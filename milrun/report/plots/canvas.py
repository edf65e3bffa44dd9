"""The style that all figures share, and their rendering as PNG and PDF."""

import io
import textwrap
from collections.abc import Callable, Sequence
from functools import cache
from math import ceil
from typing import Any, TypeVar

from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from milrun.report.document.files import MAKER
from milrun.report.document.model import Picture
from milrun.report.document.text import printable

T = TypeVar("T")
Draw = Callable[[Axes, T], None]
GUIDE: dict[str, Any] = {"color": "#999999", "linewidth": 0.6, "linestyle": ":"}
_MOST_PANELS = 12
# Okabe and Ito's colours, which colour-blind readers can tell apart; grey stands for their faint yellow.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999999", "#333333")
_DPI = 200
_MARKERS = "osD^vP<X>*h"
_DASHES = ("-", "--", "-.")
_HATCHES = ("", "////", "....", "xxxx")
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


@cache
def _glyphs() -> set[int]:
    return set(font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap())


def label(text: str, width: int = 40) -> str:
    """`text` wrapped, with any character that the font lacks written as its code point."""
    drawable = "".join(char if ord(char) in _glyphs() else f"U+{ord(char):04X}" for char in printable(text))
    return textwrap.fill(drawable, width, break_on_hyphens=False)


def point_style(series: int) -> dict[str, Any]:
    """The colour and marker of the series with this number."""
    return {"color": _COLOURS[series % len(_COLOURS)], "marker": _MARKERS[series % len(_MARKERS)], "markersize": 4}


def line_style(series: int) -> dict[str, Any]:
    """The colour and dashes of the series with this number."""
    dashes = _DASHES[series // len(_COLOURS) % len(_DASHES)]
    return {"color": _COLOURS[series % len(_COLOURS)], "linestyle": dashes, "linewidth": 1.1}


def bar_style(series: int) -> dict[str, Any]:
    """The colour and hatching of the series with this number."""
    return {"color": _COLOURS[series % len(_COLOURS)], "hatch": _HATCHES[series // len(_COLOURS) % len(_HATCHES)]}


def add_legend(figure: Figure, handles: dict[str, Any], title: str = "") -> None:
    """Put a legend above the panels, and make the figure taller to hold it."""
    # Older matplotlib hides a label that starts with an underscore.
    names = [label(f" {name}" if name.startswith("_") else name, 30) for name in handles]
    fitting = max(1, int(figure.get_figwidth() / (0.55 + 0.062 * min(30, max(map(len, names))))))
    rows = ceil(len(names) / fitting)
    figure.set_figheight(figure.get_figheight() + 0.18 * (rows + 1 if title else rows))
    columns = ceil(len(names) / rows)
    figure.legend(list(handles.values()), names, loc="outside upper center", ncols=columns, title=label(title) or None)


def render(name: str, caption: str, notes: list[str], draw: Callable[[Figure], None]) -> Picture:
    """Draw a figure. The files carry no date, so the same records give the same bytes."""
    with style.context(["default", _STYLE]):
        layout = ConstrainedLayoutEngine()
        figure, png, pdf = Figure(dpi=_DPI, layout=layout), io.BytesIO(), io.BytesIO()
        draw(figure)
        layout.execute(figure)
        figure.set_layout_engine(None)  # or each file would be drawn twice, the first time only to lay it out
        figure.savefig(png, format="png", metadata={"Software": MAKER})
        figure.savefig(pdf, format="pdf", metadata={"Creator": MAKER, "CreationDate": None})
    return Picture(name, caption, png.getvalue(), pdf.getvalue(), notes)


def render_panels(
    name: str, caption: str, notes: list[str], panels: dict[str, T], draw_panel: Draw[T], legend: Sequence[str] = ()
) -> list[Picture]:
    """A grid of square panels, which are given by title; nothing if there is none. `legend` names the lines."""
    if not panels:
        return []
    shown = list(panels)[:_MOST_PANELS]

    def draw(figure: Figure) -> None:
        rows = ceil(len(shown) / 4)
        columns, side = ceil(len(shown) / rows), 3.2 if len(shown) == 1 else 2.6
        figure.set_size_inches(side * columns + 0.2, side * rows)
        for number, title in enumerate(shown):
            draw_panel(figure.add_subplot(rows, columns, number + 1, title=label(title, 34)), panels[title])
        if legend:
            add_legend(figure, {text: Line2D([], [], **line_style(series)) for series, text in enumerate(legend)})

    if len(panels) > len(shown):
        notes = [*notes, f"The first {len(shown)} of {len(panels)} panels."]
    return [render(name, caption, notes, draw)]

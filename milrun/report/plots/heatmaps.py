"""A picture of each bag's instance scores at their coordinates."""

import io
import re
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.font_manager import findfont
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial import KDTree

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.files import numbered, write_atomically
from milrun.learning.predictions import Predictions
from milrun.report.plots.canvas import label

# They are drawn by Pillow, since a cohort has thousands, and matplotlib takes ten times as long for each.
_SIZE, _CORNER, _ROOM = (750, 630), np.array([80, 60]), np.array([530, 530])  # in pixels; the last two are the tiles'
_BAR = (630, 110, 650, 540)
_COLOURS = [tuple(colour) for colour in colormaps["viridis"](np.arange(256), bytes=True)[:, :3].tolist()]


def heatmap_paths(ids: list[str], folder: Path) -> list[Path]:
    """A file for each bag, whatever its id holds."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --heatmaps needs a folder")
    taken: set[str] = set()
    paths = []
    for bag in ids:
        stem = re.sub(r"[^\w.+-]+", "_", bag).strip("._-")[:100] or "bag"
        if re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", stem, re.IGNORECASE):  # reserved on Windows
            stem = f"bag_{stem}"
        name = next(name for name in numbered(stem, "-") if name.casefold() not in taken)
        taken.add(name.casefold())
        paths.append(folder / f"{name}.png")
    return paths


def write_heatmaps(predictions: Predictions, coordinates: list[Array], paths: list[Path]) -> int:
    """Draw each bag that has coordinates, all on one colour scale, and return how many were drawn."""
    outcome, scores = predictions.table.outcome, predictions.instance_columns()["score"]
    bag_scores = predictions.to_frame().iloc[:, 1]  # under the name that the outcome gives them, such as "risk"
    # The very top is kept in range, since it is the few best instances that matter.
    low, high = np.quantile(np.concatenate(scores), 0.01), np.quantile([part.max() for part in scores], 0.95)
    high, font, drawn = max(high, low + 1e-9), ImageFont.truetype(findfont("DejaVu Sans"), 16), 0
    frame = _frame(low, high, f"instance score for {outcome.name}" if outcome.name else "instance score", font)
    for bag, (points, path) in enumerate(zip(coordinates, paths, strict=True)):
        if (placed := np.isfinite(points).all(axis=1)).any():
            predicted = f"{outcome.class_names[predictions.codes[bag]]}, " if outcome.class_names else ""
            title = f"{predictions.table.ids[bag]}: {predicted}{bag_scores.name} {bag_scores[bag]:.3g}"
            picture, png = frame.copy(), io.BytesIO()
            pen = ImageDraw.Draw(picture)
            pen.text((_SIZE[0] / 2, _CORNER[1] / 2), label(title, 70), "black", font, "mm", align="center")
            _paint(pen, points[placed], (scores[bag][placed] - low) / (high - low), font)
            picture.save(png, "png", compress_level=1)
            write_atomically(path, png.getvalue())
            drawn += 1
    return drawn


def _frame(low: float, high: float, meaning: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    """A blank picture with the colour scale."""
    left, top, right, bottom = _BAR
    upright = Image.new("RGB", _SIZE[::-1], "white")
    ImageDraw.Draw(upright).text((_SIZE[1] / 2, _SIZE[0] - 4), label(meaning, 70), "black", font, "md")
    pen = ImageDraw.Draw(frame := upright.transpose(Image.Transpose.ROTATE_90))
    for row in range(top, bottom + 1):
        pen.line((left, row, right, row), _COLOURS[255 * (bottom - row) // (bottom - top)])
    for tick in MaxNLocator(6).tick_values(low, high):
        if low <= tick <= high:
            height = bottom - (tick - low) / (high - low) * (bottom - top)
            pen.text((right, height), f"– {tick + 0:.4g}", "black", font, "lm")
    return frame


def _paint(pen: ImageDraw.ImageDraw, points: Array, shades: Array, font: ImageFont.FreeTypeFont) -> None:
    """A square for each point, with y running down as in an image; and the least and the greatest coordinates."""
    points, order = np.c_[points, np.zeros(len(points))][:, :2], np.argsort(shades)  # the best are drawn on top
    side, least, most = _side(points), points.min(axis=0), points.max(axis=0)
    zoom = (_ROOM / (most - least + side)).min()
    start = _CORNER + (_ROOM - zoom * (most - least + side)) / 2
    squares = np.round(np.hstack([start + zoom * (points - least + shift) for shift in (0, side)])) - [0, 0, 1, 1]
    left, top, right, bottom = np.r_[start, squares[:, 2:].max(axis=0)].tolist()
    pen.rectangle((left, top, right, bottom), "#f0f0f0")
    for square, shade in zip(squares[order].tolist(), (255 * shades[order].clip(0, 1)).astype(int), strict=True):
        pen.rectangle(square, _COLOURS[shade])
    places = (left, bottom + 4), (left - 4, top), (right, bottom + 4), (left - 4, bottom)
    for place, value, anchor in zip(places, [*least, *most], ("la", "rt", "ra", "rb"), strict=True):
        pen.text(place, f"{value:g}", "grey", font, anchor)


def _side(points: Array) -> float:
    """The usual step between neighbours, so that tiles on a grid touch; but never too small to see."""
    if len(distinct := np.unique(points, axis=0)) < 2:
        return 1.0
    step = np.median(KDTree(distinct).query(distinct, 2, p=np.inf)[0][:, 1])
    return float(max(step, np.ptp(distinct, axis=0).max() / 250))

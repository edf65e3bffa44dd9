"""A picture of each bag's instance scores at their coordinates, perhaps over its slide and above its top tiles."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.font_manager import findfont
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageDraw, ImageFont, ImageOps

from milrun.core.bags import Array
from milrun.files import write_atomically
from milrun.learning.predictions import Predictions
from milrun.report.plots.canvas import label
from milrun.report.plots.slides import Tiles, opened, region

# They are drawn by Pillow, since a cohort has thousands, and matplotlib takes ten times as long for each.
_SIZE, _CORNER, _ROOM = (750, 630), np.array([80, 60]), np.array([530, 530])  # in pixels; the last two are the tiles'
_BAR = (630, 110, 650, 540)
_TOP_TILES, _TOP_SIDE = 6, 116
_COLOURS = [tuple(colour) for colour in colormaps["viridis"](np.arange(256), bytes=True)[:, :3].tolist()]


def write_heatmaps(predictions: Predictions, tiles: list[Tiles], paths: list[Path]) -> int:
    """Draw each bag that has coordinates, all on one colour scale, and return how many were drawn."""
    outcome, scores = predictions.table.outcome, predictions.instance_columns()["score"]
    bag_scores = predictions.to_frame().iloc[:, 1]  # under the name that the outcome gives them, such as "risk"
    # The very top is kept in range, since it is the few best instances that matter.
    low, high = np.quantile(np.concatenate(scores), 0.01), np.quantile([part.max() for part in scores], 0.95)
    high, font, drawn = max(high, low + 1e-9), ImageFont.truetype(findfont("DejaVu Sans"), 16), 0
    bright = "the bag's class" if outcome.class_names else f"a higher {bag_scores.name}"
    bright = bright if outcome.positive_class is None else outcome.positive_class
    frame = _frame(low, high, f"instance score for {outcome.name or 'the label'}; bright: {bright}", font)
    for bag, (own, path) in enumerate(zip(tiles, paths, strict=True)):
        if (placed := np.isfinite(own.corners).all(axis=1)).any():
            predicted = f"{outcome.class_names[predictions.codes[bag]]}, " if outcome.class_names else ""
            title = f"{predictions.table.ids[bag]}: {predicted}{bag_scores.name} {bag_scores[bag]:.3g}"
            picture, png = ImageOps.expand(frame, (0, 0, 0, (_TOP_SIDE + 60) * bool(own.slide)), "white"), io.BytesIO()
            ImageDraw.Draw(picture).text((_SIZE[0] / 2, 30), label(title, 70), "black", font, "mm", align="center")
            order = np.flatnonzero(placed)[np.argsort(scores[bag][placed])]  # the best are drawn on top
            _paint(picture, replace(own, corners=own.corners[order]), (scores[bag][order] - low) / (high - low), font)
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


def _paint(picture: Image.Image, tiles: Tiles, shades: Array, font: ImageFont.FreeTypeFont) -> None:
    """A square for each tile, with y running down as in an image; and the least and the greatest coordinates."""
    pen, least, most = ImageDraw.Draw(picture, "RGBA"), tiles.corners.min(axis=0), tiles.corners.max(axis=0)
    side = tiles.side if tiles.slide else max(tiles.side, (most - least).max() / 250)  # so that points can be seen
    zoom = (_ROOM / (extent := most - least + side)).min()
    start = np.round(_CORNER + (_ROOM - zoom * extent) / 2)
    firsts, ends = (np.round(start + zoom * (tiles.corners - least + shift)) for shift in (0, side))
    left, top, right, bottom = np.r_[start, ends.max(axis=0) - 1].astype(int).tolist()
    pen.rectangle((left, top, right, bottom), "#f0f0f0")
    if tiles.slide:
        small_font = font.font_variant(size=13)
        with opened(tiles.slide) as slide:
            picture.paste(region(slide, least, extent, zoom), (left, top))
            for rank, corner in enumerate(tiles.corners[::-1][:_TOP_TILES]):
                at = 12 + rank * (_TOP_SIDE + 6)
                picture.paste(region(slide, corner, np.full(2, side), _TOP_SIDE / side), (at, _SIZE[1] + 24))
                pen.text((at, _SIZE[1] + _TOP_SIDE + 28), "{:.0f}, {:.0f}".format(*corner), "grey", small_font)
        pen.text((12, _SIZE[1]), "The tiles with the highest scores", "black", font)
    squares, opacity = np.hstack([firsts, np.maximum(firsts, ends - 1)]), 130 if tiles.slide else 255
    for square, shade in zip(squares.tolist(), (255 * shades.clip(0, 1)).astype(int), strict=True):
        pen.rectangle(square, (*_COLOURS[shade], opacity))
    places = (left, bottom + 4), (left - 4, top), (right, bottom + 4), (left - 4, bottom)
    for place, value, anchor in zip(places, [*least, *most], ("la", "rt", "ra", "rb"), strict=True):
        pen.text(place, f"{value:g}", "grey", font, anchor)

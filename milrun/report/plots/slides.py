"""Where tiles lie on their slide, and the files that show it in other programs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial import KDTree

from milrun.core.bags import Array
from milrun.core.dataset import Tile
from milrun.core.errors import InputError, located, needs_extra, quoted
from milrun.files import write_atomically
from milrun.report.document.text import grouped

_ENDINGS = {".svs", ".tif", ".tiff", ".ndpi", ".mrxs", ".scn", ".bif", ".vms", ".vmu", ".svslide", ".czi", ".dcm"}


@dataclass(frozen=True, eq=False)
class Tiles:
    """Squares by their top left corners. With a `slide`, they are in the pixels of its level 0."""

    corners: Array  # NaN for an instance that has no place
    side: float
    slide: Path | None = None
    origin: tuple[int, int] = 0, 0  # where the scanned part of the slide starts


def place_tiles(points: Array, tile: Tile, slide: Path | None = None) -> Tiles:
    """The tiles at these `points`. Where their size is not recorded, it is the usual step between neighbours."""
    points = np.c_[points, np.zeros(len(points))][:, :2]
    placed = np.unique(points[np.isfinite(points).all(axis=1)], axis=0)
    step = float(np.median(KDTree(placed).query(placed, 2, p=np.inf)[0][:, 1])) if len(placed) > 1 else 1.0
    if slide is None:
        return Tiles(points, tile.side if tile.side and not tile.level else step)
    with opened(slide) as image:
        if tile.in_microns and "openslide.mpp-x" not in image.properties:
            raise InputError("the tiles are placed in microns, and the slide does not say how large its pixels are")
        factor = 1 / float(image.properties["openslide.mpp-x"]) if tile.in_microns else 1.0
        if tile.level >= image.level_count or (placed * factor > image.dimensions).any() or (placed < 0).any():
            raise InputError("its tiles lie outside it; their coordinates must be in the pixels of its level 0")
        side = tile.side * image.level_downsamples[tile.level] if tile.side else step
        left, top = (int(image.properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
    return Tiles(points * factor, side * factor, slide, (left, top))


@contextmanager
def opened(slide: Path) -> Iterator[Any]:
    """The slide, with its path in front of any error."""
    with needs_extra("--slides", "slides"):
        import openslide
    with located(slide):
        try:
            with openslide.open_slide(slide) as image:
                yield image
        except (openslide.OpenSlideError, OSError, Image.DecompressionBombError) as error:
            raise InputError(f"it cannot be read as a slide ({error})") from error


def region(image: Any, corner: Array, size: Array, zoom: float) -> Image.Image:
    """A part of an open slide, `zoom` times as large as at level 0. What was not scanned is white."""
    level = image.get_best_level_for_downsample(1 / zoom)
    pixels = np.ceil(size / image.level_downsamples[level]).astype(int)
    part = image.read_region(tuple(corner.astype(int).tolist()), level, tuple(pixels.tolist()))
    part = part.resize(np.ceil(size * zoom).astype(int).tolist(), reducing_gap=2)
    return Image.alpha_composite(Image.new("RGBA", part.size, "white"), part)


def find_slides(ids: list[str], folder: Path) -> dict[str, Path]:
    """The file in `folder`, or below it, that is named as each bag is. A bag may have none."""
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in _ENDINGS and path.is_file())
    by_name = grouped(paths, lambda path: path.stem.casefold()) | grouped(paths, lambda path: path.name.casefold())
    found = {bag: by_name[name] for bag in ids if (name := Path(bag).name.casefold()) in by_name}
    if not found:
        raise InputError(f"no slide in {folder} is named as a bag is, such as {quoted(ids[:1])}")
    if twice := [named for named in found.values() if len(named) > 1]:
        raise InputError(f"{twice[0][0]} and {twice[0][1]} could be the slide of the same bag; move one away")
    return {bag: named[0] for bag, named in found.items()}


def write_geojson(tiles: Tiles, scores: pd.DataFrame, path: Path) -> None:
    """A square for each tile, with its `scores` as measurements. QuPath counts from the slide's scanned part."""
    outline = tiles.side * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) - tiles.origin
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [(corner + outline).round(2).tolist()]},
            "properties": {"objectType": "detection", "measurements": measurements},
        }
        for corner, measurements in zip(tiles.corners, scores.round(6).to_dict("records"), strict=True)
        if np.isfinite(corner).all()
    ]
    write_atomically(path, json.dumps({"type": "FeatureCollection", "features": features}))

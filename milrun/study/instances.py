"""What `predict` writes about the instances: their scores, heatmaps, files for QuPath, and a summary by their kind."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from milrun.core.dataset import Dataset, Tile
from milrun.core.errors import InputError, counted, quoted, refuse_unknown
from milrun.core.outcomes.outcome import Outcome
from milrun.files import numbered, write_atomically, write_csv
from milrun.learning.predictions import Predictions
from milrun.report.plots.slides import Tiles, find_slides, place_tiles, write_geojson
from milrun.study.console import announce, print_result

_MOST_DRAWN = 10  # targets whose heatmaps are drawn without being named


def by_file(predictions: Predictions, data: Dataset) -> Predictions:
    """With a row for each of the files that were merged into the bags. Each has its bag's scores."""
    if data.sources is None or predictions.instance_scores is None:
        return predictions
    starts = np.flatnonzero(np.r_[True, data.sources[1:] != data.sources[:-1]])
    repeated = predictions.at(data.bags.owner[starts])
    table = replace(repeated.table, ids=data.sources[starts].tolist())
    scores = np.split(np.concatenate(predictions.instance_scores), starts[1:])
    return Predictions(table, repeated.scores, repeated.calibrated, scores)


def instance_frame(predictions: Predictions, data: Dataset) -> pd.DataFrame:
    """A row for each instance. In merged bags it also names the instance's file, within which it is numbered."""
    frame = by_file(predictions, data).instance_frame(data.rows, data.coordinates)
    if data.sources is not None:
        frame = frame.rename(columns={"bag": "file"})
        frame.insert(0, "bag", np.repeat(np.array(data.ids, dtype=object), data.bags.sizes))
    return frame if data.annotations is None else frame.join(data.annotations, rsuffix="_given")


def write_scores_by_kind(predictions: Predictions, data: Dataset, table: Path, picture: Path) -> None:
    """Write the count and the mean scores of each kind of instance in each bag, and draw their means over all bags."""
    from milrun.report.explanations import scores_by_kind  # matplotlib is slow to import

    assert data.annotations is not None
    scores, kinds = predictions.instance_table(), data.annotations.iloc[:, 0].replace("", "(missing)")
    by_kind = scores.groupby([pd.Series(np.repeat(data.ids, data.bags.sizes), name="bag"), kinds.rename("annotation")])
    write_csv(by_kind.mean().assign(instances=by_kind.size()).reset_index(), table)
    panels = {name: means.to_frame("direction") for name, means in scores.groupby(kinds).mean().items()}
    write_atomically(picture, scores_by_kind(panels, "mean score")[0].png)
    print_result(f"Wrote {table} and {picture}: the instances' scores by {kinds.name}.")


class Maps:
    """The heatmaps and the GeoJSON files of some bags. All that can be refused is, before any bag is scored."""

    def __init__(
        self, heatmaps: Path | None, geojson: Path | None, slides: Path | None, targets: Sequence[str]
    ) -> None:
        if targets and not heatmaps:
            raise InputError("--heatmap-targets chooses what --heatmaps draws, and that is not given")
        self.heatmaps, self.geojson, self.slides, self.targets = heatmaps, geojson, slides, targets
        self.pictures: dict[int, list[Path]] = {}  # of each target that is drawn, by its position
        self.outlines: list[Path] = []
        self.tiles: list[Tiles] = []

    def prepare(self, data: Dataset, outcome: Outcome) -> list[Path]:
        """Place the tiles of each of the files of `data`, and return the paths that will be written."""
        if not (self.heatmaps or self.geojson):
            return []
        if data.coordinates is None:
            remedy = "the new bags need columns x and y, or else the ones that --coordinates names"
            if data.rows is None and not data.feature_names:
                remedy = "these files have none, so save them with an array `coords`"
            raise InputError(
                f"--{'heatmaps' if self.heatmaps else 'geojson'} needs each instance's coordinates; {remedy}"
            )
        sizes = (
            pd.Series(data.bags.sizes, data.ids)
            if data.sources is None
            else pd.Series(data.sources).value_counts(sort=False)
        )
        ids, recorded = list(sizes.index), data.origin.tiles if data.origin else {}
        slides = find_slides(ids, self.slides) if self.slides else {}
        if slides and (lacking := [bag for bag in ids if bag not in slides]):
            announce([], [f"There is no slide for {counted(len(lacking), 'bag')}: {quoted(lacking, 5)}."])
        for bag, points in zip(ids, np.split(data.coordinates, sizes.cumsum().iloc[:-1]), strict=True):
            tile = recorded.get(bag, Tile())
            if self.geojson and tile.in_microns and bag not in slides:
                raise InputError(
                    f"the tiles of {bag!r} are placed in microns, so --geojson needs its slide in --slides"
                )
            self.tiles.append(place_tiles(points, tile, slides.get(bag)))
        self.outlines = _paths(ids, self.geojson, "geojson") if self.geojson else []
        self.pictures = self._picture_paths(ids, outcome, self.heatmaps) if self.heatmaps else {}
        return [*self.outlines, *chain(*self.pictures.values())]

    def _picture_paths(self, ids: list[str], outcome: Outcome, folder: Path) -> dict[int, list[Path]]:
        names = [part.name for part, _, _ in outcome.targets(outcome.unknown(0))]
        wanted = self.targets or names
        refuse_unknown("target", wanted, names)
        if not self.targets and len(names) > _MOST_DRAWN:
            raise InputError(f"the model has {len(names)} targets; name those to draw with --heatmap-targets")
        paths = _paths([f"{name[:20]} {bag}" if names[1:] else bag for name in wanted for bag in ids], folder, "png")
        return {names.index(name): paths[n * len(ids) : (n + 1) * len(ids)] for n, name in enumerate(wanted)}

    def write(self, files: Predictions) -> None:
        """Write them, from predictions that have a row for each file."""
        if self.pictures:
            from milrun.report.plots.heatmaps import write_heatmaps  # matplotlib is slow to import

            by_target = files.by_target()
            counts = [write_heatmaps(by_target[target], self.tiles, paths) for target, paths in self.pictures.items()]
            print_result(f"Drew {counts[0]} bags in {self.heatmaps}.")
        if self.outlines:
            for bag, (tiles, path) in enumerate(zip(self.tiles, self.outlines, strict=True)):
                write_geojson(tiles, files.at(np.array([bag])).instance_table(), path)
            print_result(f"Wrote {counted(len(self.outlines), 'file')} for QuPath in {self.geojson}.")


def _paths(ids: list[str], folder: Path, ending: str) -> list[Path]:
    """A file for each bag, whatever its id holds."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --heatmaps and --geojson need a folder")
    paths: dict[str, Path] = {}
    for bag in ids:
        stem = re.sub(r"[^\w.+-]+", "_", bag).strip("._-")[:100] or "bag"
        if re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", stem, re.IGNORECASE):  # reserved on Windows
            stem = f"bag_{stem}"
        name = next(name for name in numbered(stem, "-") if name.casefold() not in paths)
        paths[name.casefold()] = folder / f"{name}.{ending}"
    return list(paths.values())

"""Heatmaps over slides, and files for QuPath, on slides that these tests make."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import milrun

pytest.importorskip("openslide", reason="the extra `slides` is missing: run `make slides`")
tifffile = pytest.importorskip("tifffile")

SIDE, MICRONS = 256, 0.5
CORNERS = np.array([(x, y) for y in range(512, 2048, 512) for x in range(1024, 3584, 512)])  # with gaps between tiles
WITNESS = 8  # at 2560, 1024
RECORDS = {  # what each tool writes: the attributes of the file, those of its coordinates, and the unit of those
    "trident": ({}, {"patch_size": 128, "patch_size_level0": SIDE}, 1),
    "clam": ({}, {"patch_size": 64, "patch_level": 1, "downsample": [4.0, 4.0], "name": "a"}, 1),
    "level alone": ({}, {"patch_size": 64, "patch_level": 1}, 1),
    "stamp": ({"unit": "um", "tile_size_um": SIDE * MICRONS, "tile_size_px": 224}, {}, MICRONS),
}


@pytest.fixture
def predict(cli, tmp_path):
    """Runs `predict` on one slide, which is grey but for one red tile. That tile alone has high features."""
    bags = np.random.default_rng(0).normal(size=(20, 4, 2)) + 3 * (np.arange(20) % 2)[:, None, None]
    data = milrun.Dataset(milrun.Bags.from_list(bags), np.arange(20) % 2, list(map(str, range(20))))
    milrun.fit(data, tmp_path / "model", method="mean-pool")
    pixels, (x, y) = np.full((2304, 4096, 3), 200, np.uint8), CORNERS[WITNESS]
    pixels[y : y + SIDE, x : x + SIDE] = 255, 0, 0
    for folder in ("wsi", "features"):
        (tmp_path / folder).mkdir()
    with tifffile.TiffWriter(tmp_path / "wsi/a.b.tiff") as file:
        for step in (1, 4):
            scale = {"resolution": (1e4 / MICRONS / step,) * 2, "resolutionunit": "CENTIMETER"}
            file.write(pixels[::step, ::step], tile=(256, 256), compression="zlib", subfiletype=int(step > 1), **scale)

    def run(tool, *options, stretch=1):
        of_file, of_coordinates, unit = RECORDS[tool]
        with h5py.File(tmp_path / "features/a.b.h5", "w") as file:
            file["features"] = 4.0 * np.outer(np.arange(len(CORNERS)) == WITNESS, [1, 1])
            file["coords"] = CORNERS * unit * stretch
            file.attrs.update(of_file)
            file["coords"].attrs.update(of_coordinates)
        return cli("predict", "model", "features", "--out", "p.csv", *options)

    return run


@pytest.mark.parametrize("tool", RECORDS)
def test_the_best_tile_is_drawn_and_outlined_where_it_lies(predict, tmp_path, tool):
    result = predict(tool, "--slides", "wsi", "--heatmaps", "maps", "--geojson", "qupath", "--instance-scores", "i.csv")
    assert result.status == 0, result.err
    features = json.loads((tmp_path / "qupath/a.b.geojson").read_text())["features"]
    scores = [feature["properties"]["measurements"]["score"] for feature in features]
    assert scores == pytest.approx(pd.read_csv(tmp_path / "i.csv")["score"].tolist(), abs=1e-5)
    square = [[2560, 1024], [2816, 1024], [2816, 1280], [2560, 1280], [2560, 1024]]
    assert features[np.argmax(scores)]["geometry"] == {"type": "Polygon", "coordinates": [square]}

    red, green, blue = np.asarray(Image.open(tmp_path / "maps/a.b.png"), int).transpose(2, 0, 1)
    is_bare_red, tissue = (red > 240) & (green < 40), np.s_[60:590, 80:610]
    yellow_on_red, yellow_on_grey = ((red > 220) & (green > 100) & (blue < 40)), (red > 220) & (abs(blue - 116) < 20)
    assert yellow_on_red[tissue].sum() == pytest.approx((530 * SIDE / 2304) ** 2, rel=0.1)
    assert is_bare_red[tissue].sum() + yellow_on_grey[tissue].sum() < 150  # at most an edge of one pixel
    assert is_bare_red[654:770, 12:128].all() and not is_bare_red[654:, 130:].any()  # the first of the top tiles


def test_without_the_slide_the_recorded_size_is_used_unless_it_is_in_microns(predict, tmp_path):
    assert predict("trident", "--geojson", "qupath").status == 0
    [ring] = json.loads((tmp_path / "qupath/a.b.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    assert ring[2] == [1024 + SIDE, 512 + SIDE]
    assert "placed in microns" in predict("stamp", "--geojson", "qupath").err


def test_a_slide_that_does_not_fit_is_refused_before_anything_is_written(predict, tmp_path):
    assert "its tiles lie outside it" in predict("trident", "--slides", "wsi", stretch=2).err
    assert "no slide in features is named as a bag is" in predict("trident", "--slides", "features").err
    (tmp_path / "wsi/a.b.svs").write_bytes(b"not a slide")
    assert "could be the slide of the same bag" in predict("trident", "--slides", "wsi").err
    (tmp_path / "wsi/a.b.tiff").unlink()
    assert "cannot be read as a slide" in predict("trident", "--slides", "wsi").err
    assert not (tmp_path / "p.csv").exists()

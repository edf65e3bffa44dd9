"""Folders as other tools write them, and the files of single cells."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

from milrun import InputError, read_bags, read_new
from milrun.data.formats import arrays
from milrun.data.schema import Schema
from tests.data.bag_files import write_bag, write_fcs, write_h5, write_pt

VALUES = np.random.default_rng(0).normal(size=(6, 8, 5)).astype("f4")
PLACES = 256 * np.arange(16).reshape(8, 2)
KINDS = np.resize(["T", "B"], 48)
NO_EXTRA = "the extra `cells` is missing: run `make cells`"


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"slide": range(1, 7), "label": [0, 1] * 3}).to_csv("labels.csv", index=False)


def assert_read(data, placed=True):
    np.testing.assert_allclose(data.bags.instances, np.concatenate(VALUES), atol=1e-4)
    assert data.labels.tolist() == [0, 1] * 3
    assert not placed or data.coordinates.tolist() == np.tile(PLACES, (6, 1)).tolist()


def test_dsmil(tmp_path):
    paths = [f"datasets/lung/{kind}/s{number}.csv" for number, kind in enumerate(["LUAD", "LUSC"] * 3)]
    for path, values in zip(paths, VALUES, strict=True):
        write_bag(tmp_path / path, values)
    listed = pd.DataFrame(paths).assign(label=[0, 1] * 3)
    for name, rows in (("LUAD", listed[::2]), ("LUSC", listed[1::2]), ("lung", listed[::-1])):
        rows.to_csv(f"datasets/lung/{name}.csv", index=False)
    assert_read(read_bags("datasets/lung", labels="datasets/lung/lung.csv").subset(np.array([0, 3, 1, 4, 2, 5])), False)


@pytest.mark.parametrize("given", ["features/features_UNI", "features"])
def test_torchmil(tmp_path, given):
    for number, values in enumerate(VALUES):
        for folder, array in (("features/features_UNI", values), ("coords", PLACES), ("labels", [number % 2])):
            write_bag(tmp_path / folder / f"s{number}.npy", np.array(array))
    assert_read(read_bags(given, labels="labels"))
    write_bag(tmp_path / "features/features_resnet50/s0.npy", VALUES[0])
    with pytest.raises(InputError, match="have files for the same bags"):
        read_bags("features", labels="labels")


def test_trident_saves_numpy_arrays_as_pt(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_PICKLE_BYTES", 100)
    for name in ("features_uni_v1", "patches"):
        (tmp_path / name).mkdir()
    for number, values in enumerate(VALUES, 1):
        write_pt(tmp_path / f"features_uni_v1/{number}.pt", pickle.dumps(values, 2)[2:-1])
        write_h5(tmp_path / f"patches/{number}_patches.h5", coords=PLACES)
    assert_read(read_bags("features_uni_v1", labels="labels.csv"))


def test_tiatoolbox_1_numbers_its_files_by_their_place_in_the_run(tmp_path):
    order = [3, 1, 6, 2, 5, 4]
    for place, slide in enumerate(order):
        write_bag(tmp_path / f"out/{place}.features.0.npy", VALUES[slide - 1])
        write_bag(tmp_path / f"out/{place}.position.npy", np.c_[PLACES, PLACES + 256])
    with pytest.raises(InputError, match=r"file_map\.dat.* is missing or damaged"):
        read_bags("out", labels="labels.csv")
    joblib.dump([[f"D:\\wsi\\{slide}.svs", f"/runs/out/{n}"] for n, slide in enumerate(order)], "out/file_map.dat")
    assert_read(read_bags("out", labels="labels.csv"))
    (tmp_path / "out/file_map.dat").write_bytes(b"cpathlib\nPath.touch\n.")
    with pytest.raises(InputError, match="could run code"):
        read_bags("out", labels="labels.csv")


def test_tiatoolbox_2_writes_zarr():
    zarr = pytest.importorskip("zarr", reason=NO_EXTRA)
    for number, values in enumerate(VALUES, 1):
        zarr.save(f"out/{number}.zarr", features=values, coordinates=np.c_[PLACES, PLACES + 256])
    assert_read(read_bags("out", labels="labels.csv"))


def test_one_row_of_utf_16_without_a_line_ending_is_a_bag(tmp_path):
    (tmp_path / "f").mkdir()
    (tmp_path / "f/1.csv").write_text("0.5,1.5,2.5", encoding="utf-16")
    assert read_bags("f").bags[0].tolist() == [[0.5, 1.5, 2.5]]


def write_cells(path, values, **obs):
    anndata = pytest.importorskip("anndata", reason=NO_EXTRA)
    with pd.option_context("future.infer_string", False):  # some versions of anndata cannot write pandas 3's text
        data = anndata.AnnData(values, pd.DataFrame(obs, [f"c{number}" for number in range(len(values))]))
        data.raw = anndata.AnnData(np.c_[values, values] + 1, var=pd.DataFrame(index=list("abcdefghij")))
        data.obsm.update(spatial=np.resize(PLACES, (len(values), 2)), X_pca=values[:, :2])
        data.write_h5ad(path)


@pytest.mark.parametrize("source", ["f", "all.h5ad"])
def test_h5ad_files_and_the_choice_of_their_cells(tmp_path, source):
    (tmp_path / "f").mkdir()
    for number, values in enumerate(VALUES, 1):
        write_cells(f"f/{number}.h5ad", values, kind=KINDS[:8])
    slides = np.arange(48) // 8
    write_cells("all.h5ad", np.concatenate(VALUES), kind=KINDS, slide=slides, label=slides % 2)
    write_cells("untyped.h5ad", np.concatenate(VALUES), slide=slides)
    options = {"labels": "labels.csv"} if source == "f" else {}
    assert_read(read_bags(source, **options))
    assert read_bags(source, array="raw", **options).feature_names == list("abcdefghij")
    chosen = read_bags(source, where="kind=T", **options)
    schema = Schema.from_dict(Schema.of(chosen).to_dict())
    for data in (chosen, schema.read("f"), schema.read("all.h5ad", bag_column="slide"), read_new(source, chosen)):
        np.testing.assert_array_equal(data.bags.instances, np.concatenate(VALUES)[::2])
    with pytest.raises(InputError, match="the model is of the instances with 'kind=T'"):
        schema.read("untyped.h5ad", bag_column="slide")
    if source == "f":
        with pytest.raises(InputError, match=r"axes may differ.*--keep X_pca"):
            read_bags("f", array="X_pca")
        assert read_bags("f", array="X_pca", keep="X_pca").bags.n_features == 2


@pytest.fixture
def panels(tmp_path):
    """Writes three files of each panel."""
    pytest.importorskip("flowio", reason=NO_EXTRA)
    (tmp_path / "f").mkdir()

    def write(*panels, **keywords):
        for number, values in enumerate(VALUES):
            panel = panels[number * len(panels) // 6]
            write_fcs(tmp_path / f"f/{number + 1}.fcs", values[:, : len(panel)].copy(), panel, **keywords)

    return write


def test_a_marker_is_followed_from_detector_to_detector(panels):
    first = {"FITC-A": "CD4", "FITC-H": "CD4", "PE-A": "CD8", "PE-H": "CD8"}
    panels(first, dict(zip(first, reversed(first.values()), strict=True)))
    data = read_bags("f")
    assert data.feature_names == ["CD4-A", "CD4-H", "CD8-A", "CD8-H"]
    np.testing.assert_array_equal(data.bags[5], VALUES[5][:, [2, 3, 0, 1]])
    # Models of earlier releases know these channels by their detectors.
    like = read_bags(pd.DataFrame({"bag": [1, 2], "PE-A": [0.5, 0.7]}))
    np.testing.assert_array_equal(read_new("f", like).bags[0], VALUES[0][:, [2]])


def test_panels_that_differ_share_some_markers(panels):
    panels({"FL1": "CD3", "FL2": "CD8"}, {"FL1": "CD19", "FL2": "CD3"})
    with pytest.raises(InputError, match=r"'CD19', 'CD8'.*--ignore"):
        read_bags("f")
    np.testing.assert_array_equal(read_bags("f", ignore=["CD8", "CD19"]).bags[5], VALUES[5][:, [1]])
    with pytest.raises(InputError, match="is 'CD99', but"):
        read_bags("f", ignore=["CD8", "CD19", "CD99"])


@pytest.mark.parametrize("channel", ["HDR-T", "Event #", "Event_length", "Residual", "TIME", "bc_separation_dist"])
def test_an_instruments_channel_is_no_feature_unless_kept(panels, channel):
    panels({"FL1": "CD3", channel: "", "FSC-W": ""})
    assert read_bags("f").feature_names == ["CD3", "FSC-W"]
    assert read_bags("f", keep=channel).feature_names == ["CD3", channel, "FSC-W"]


@pytest.mark.parametrize(("keywords", "cause"), [({"P1B": 24}, "24 bits"), ({"NEXTDATA": 2000}, "several data sets")])
def test_an_fcs_file_that_cannot_be_read_is_not_called_damaged(panels, keywords, cause):
    panels({"FL1": "CD3"}, **keywords)
    with pytest.raises(InputError, match=cause):
        read_bags("f")

"""DataFrames, Parquet, .h5ad files that anndata itself writes, and .fcs files put together byte by byte."""

import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from milrun import InputError, read_bags, read_new
from milrun.data.formats import source
from tests.data.bag_files import CHANNELS, EVENTS, write_fcs
from tests.data.samples import FRAME, LABEL_FIRST, assert_clean


@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME.set_index("bag"), FRAME.set_axis([5, 3, 9, 1, 0]).rename_axis("kept"), FRAME.convert_dtypes()],
)
def test_frames_and_parquet(frame, tmp_path):
    before = frame.copy()
    assert_clean(read_bags(frame))
    pd.testing.assert_frame_equal(frame, before)
    frame.to_parquet(tmp_path / "bags.parquet")
    assert_clean(read_bags(tmp_path / "bags.parquet"))


def test_frame_faults():
    assert_clean(read_bags(pd.DataFrame(LABEL_FIRST.to_numpy())), names=None)
    assert np.isnan(read_bags(FRAME.replace(1.5, np.nan)).bags[0]).tolist() == [[False, False], [True, False]]
    with pytest.raises(InputError, match=r"column 5 \('day'\) .* not a plain number"):
        read_bags(FRAME.assign(day=pd.Timestamp("2024-05-01")))


COUNTS = np.random.default_rng(0).poisson(1.0, (24, 4)).astype(np.float32)
EMBEDDING = np.random.default_rng(1).normal(size=(24, 2)).astype(np.float32)
GENES = ["CD4", "label", "X", "CD4"]  # a gene has no role, whatever its name
SAMPLE = np.arange(24) % 6  # the cells of a sample lie apart
COLUMNS = {"bag_column": "sample", "label_column": "disease"}


@pytest.fixture
def write(tmp_path):
    anndata = pytest.importorskip("anndata", reason="the extra `cells` is missing: run `make cells`")

    def write(matrix=COUNTS, **parts):
        # Some versions of anndata cannot write pandas 3's own type of text.
        with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", False):
            cells = {
                "sample": [f"s{number}" for number in SAMPLE],
                "donor": [f"P{number // 2}" for number in SAMPLE],
                "disease": np.array(["no", "yes", "no", "yes", None, "no"], dtype=object)[SAMPLE],
                "age": 40.5 + SAMPLE,
                "percent_mito": np.linspace(0, 1, 24),
                "cell_type": ["T", "B", "NK", "T"] * 6,
            }
            obs = pd.DataFrame(cells, index=[f"cell{number}" for number in range(24)])
            data = anndata.AnnData(matrix, obs, pd.DataFrame(index=GENES), **parts)
            data.obsm["frame"] = pd.DataFrame(EMBEDDING, obs.index, ["u", "v"])
            data.write_h5ad(tmp_path / "cells.h5ad")
        return tmp_path / "cells.h5ad"

    return write


def assert_bags(data, values):
    assert (data.ids, data.labels.tolist()) == ([f"s{number}" for number in range(6)], [0, 1, 0, 1, -1, 0])
    assert [bag.tolist() for bag in data.bags] == [values[number::6].tolist() for number in range(6)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix, lambda x: x.astype(int)])
def test_the_features_are_x_and_no_column_of_obs(write, form):
    data = read_bags(write(form(COUNTS)), **COLUMNS, group_column="donor")
    assert_bags(data, COUNTS)
    assert data.feature_names == ["CD4", "label", "X", "CD4-1"]
    assert pd.factorize(data.groups)[0].tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("array", "values", "first"),
    [("X_pca", EMBEDDING, "X_pca_1"), ("frame", EMBEDDING, "u"), ("doubled", 2 * COUNTS, "CD4")],
)
def test_a_named_entry(write, array, values, first):
    path = write(None, obsm={"X_pca": EMBEDDING}, layers={"doubled": sparse.csr_matrix(2 * COUNTS)})
    data = read_bags(path, **COLUMNS, array=array)
    assert_bags(data, values)
    assert data.feature_names[0] == first
    assert_bags(read_new(path, data, labeled=True, **COLUMNS, array=array), values)


def test_a_saved_model_remembers_the_entry(write, cli):
    path = write(obsm={"X_pca": EMBEDDING})
    reading = ["--bag-column", "sample", "--label-column", "disease", "--group-column", "none", "--array", "X_pca"]
    fitted = cli("fit", path, *reading, "--method", "mean-pool", "--out", "model")
    assert fitted.status == 0, fitted.err
    predicted = cli("predict", "model", path, "--out", "new.csv")
    assert predicted.status == 0, predicted.err
    assert len(pd.read_csv("new.csv")) == 6


def test_a_matrix_that_is_absent_or_too_large_is_answered_with_the_others(write, monkeypatch):
    path = write(sparse.csr_matrix(COUNTS), obsm={"X_pca": EMBEDDING})
    with pytest.raises(InputError, match=r"no matrix 'X_umap'; --array .* 'X_pca'"):
        read_bags(path, array="X_umap")
    monkeypatch.setattr(source, "MAX_CELLS", 50)
    with pytest.raises(InputError, match=r"24 rows of 4 columns; the limit is 50 cells; --array .* 'X_pca'"):
        read_bags(path)
    with pytest.raises(InputError, match="no matrix 'X'"):
        read_bags(write(None))


def test_a_damaged_h5ad_file(write):
    path = write()
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="damaged"):
        read_bags(path)


def test_h5ad_without_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(InputError, match=r"pip install '\.\[cells\]'"):
        read(b"\x89HDF", "cells.h5ad")


def test_the_option_is_refused_for_a_table(read):
    with pytest.raises(InputError, match=r"--array .* does not apply"):
        read("bag,label,a\np,1,0.5\n", array="X_pca")


def test_an_embedding_is_not_matched_to_another_files(write):
    options, axes = COLUMNS | {"array": "X_pca"}, {"PCs": np.eye(4, 2)}
    train = read_bags(path := write(obsm={"X_pca": EMBEDDING}, varm=axes), **options)
    assert_bags(read_new(path, train, labeled=True, **options), EMBEDDING)
    assert len(read_new(write(obsm={"X_pca": EMBEDDING + 1}, varm=axes), train, **options).ids) == 6
    for other in ({}, {"PCs": -np.eye(4, 2)}):
        with pytest.raises(InputError, match=r"'X_pca' is an embedding.*--keep X_pca"):
            read_new(write(obsm={"X_pca": -EMBEDDING}, varm=other), train, **options)
    assert len(read_new(path, read_bags(path, **options, keep="X_pca"), **options, keep="X_pca").ids) == 6


@pytest.fixture
def folder(tmp_path):
    pytest.importorskip("flowio", reason="the extra `cells` is missing: run `make cells`")
    write_fcs(tmp_path / "a.fcs")
    (tmp_path / "info.csv").write_text("file,label\nb.FCS,yes\na.fcs,no\n")
    return tmp_path


def test_channels_are_matched_by_marker_and_time_is_no_feature(folder):
    moved = {"Time": "", "FL1-A": "CD8", "FL3-A": "CD4", "FSC-A": ""}
    write_fcs(folder / "b.FCS", EVENTS[:1, ::-1] + 1, moved, late_by=1)
    write_fcs(folder / "c.fcs", EVENTS[:0])
    data = read_bags(folder, labels=folder / "info.csv")
    assert (data.ids, data.labels.tolist(), data.feature_names) == (["a", "b"], [0, 1], ["FSC-A", "CD4", "CD8"])
    assert data.bags.instances.tolist() == [[100.5, 2, 3], [200.5, 4, 5], [101.5, 3, 4]]
    assert "Left out, with no instances: 1 bag, 'c'." in data.warnings
    assert read_bags(folder, keep="Time", ignore="FSC-A").feature_names == ["CD4", "CD8", "Time"]


def test_gain_and_logarithmic_amplifiers_are_undone(folder):
    write_fcs(folder / "a.fcs", np.array([[100, 512, 3, 0]], "<f4"), P1G=4, P2E="4,1")
    assert read_bags(folder).bags.instances.tolist() == [[25, 100, 3]]


def test_another_panel_and_a_damaged_file_are_named(folder):
    write_fcs(folder / "b.fcs", channels=CHANNELS | {"FL2-A": "CD19"})
    with pytest.raises(InputError, match=r"b\.fcs: .* 'CD19', 'CD8'"):
        read_bags(folder)
    for size in (0, 30, 200, 1010):
        (folder / "b.fcs").write_bytes((folder / "a.fcs").read_bytes()[:size])
        with pytest.raises(InputError, match=r"b\.fcs: the file is damaged"):
            read_bags(folder)


def test_fcs_without_the_extra(tmp_path, monkeypatch):
    write_fcs(tmp_path / "a.fcs")
    monkeypatch.setitem(sys.modules, "flowio", None)
    with pytest.raises(InputError, match=r"pip install '\.\[cells\]'"):
        read_bags(tmp_path)

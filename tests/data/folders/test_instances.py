"""A folder's files as bags."""

import hashlib
import pickle

import numpy as np
import pandas as pd
import pytest

from milrun import InputError, read_bags, read_new
from milrun.core.budget import memory_budget
from milrun.data.folders import instances, listing
from tests.data.bag_files import write_bag, write_folder, write_h5
from tests.data.samples import said

NAMES = ["s1", "s2", "s10"]
ENDINGS = [".h5", ".pt", ".npy", ".npz", ".csv"]


def as_lists(bags):
    return [bag.tolist() for bag in bags]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_folder_without_a_table_is_unlabelled_and_in_natural_order(tmp_path, ending):
    bags = write_folder(tmp_path, NAMES, ending)
    write_bag(tmp_path / f"empty{ending}", bags[0][:0])
    for name in (f"._s1{ending}", "Thumbs.db"):
        (tmp_path / name).write_bytes(b"\0")
    data = read_bags(tmp_path)
    assert (data.ids, data.labels.tolist(), as_lists(data.bags)) == (NAMES, [-1] * 3, as_lists(bags))
    assert data.warnings == ["Left out, with no instances: 1 bag, 'empty'."]
    assert data.bags.loaded
    assert "Thumbs" not in str(data.notices)


@pytest.mark.parametrize("text", ["", "\n", ",,\n", "a,b,c\n", "\ufeffa;b;c", ",0,1,2\n"])
def test_a_text_file_with_at_most_a_header_is_an_empty_bag(tmp_path, text):
    (tmp_path / "full.csv").write_text("a,b,c\n0.5,1.5,2.5\n")
    (tmp_path / "empty.csv").write_text(text, encoding="utf-8")
    assert read_bags(tmp_path).warnings == ["Left out, with no instances: 1 bag, 'empty'."]


def test_mixed_endings_and_other_items(tmp_path):
    write_folder(tmp_path, ["a"], ".h5", "float16")
    write_folder(tmp_path, ["b"], ".pt")
    write_folder(tmp_path / "old", ["c"])
    (tmp_path / "log.csv").write_text("a,b\n1,2\n")
    data = read_bags(tmp_path)
    assert (data.ids, data.bags.dtype) == (["a", "b"], np.float32)
    assert "2 other items in the folder, 'log.csv', 'old'" in data.notices[0]
    write_folder(tmp_path, ["a"], ".pt")
    with pytest.raises(InputError, match=r"'a\.h5' and 'a\.pt' are two files for one bag"):
        read_bags(tmp_path)


def test_folders_that_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no file of a bag"):
        read_bags(tmp_path)
    write_bag(tmp_path / "a.npy", np.zeros((0, 3)))
    with pytest.raises(InputError, match="every file is an empty bag"):
        read_bags(tmp_path)
    write_folder(tmp_path, NAMES)
    monkeypatch.setattr(listing, "MAX_FILES", 3)
    with pytest.raises(InputError, match="limit of 3 files"):
        read_bags(tmp_path)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.zeros((2, 4)), r"s0\.npy: the file has 4 features, but most files have 3"),
        (np.array([[0, np.nan, 0], [0, 0, -np.inf]], "f2"), r"s0\.npy: row 2, column 3 is -inf"),
        (np.array([[0, 1e20, 0]]), r"s0\.npy: row 1, column 2 is 1e\+20"),
        (np.full((2, 3), np.nan), r"s0\.npy: every value is missing"),
        (np.array([["a", "b", "c"]]), r"s0\.npy: the array holds values of type <U1"),
    ],
)
def test_the_file_at_fault_is_named(tmp_path, values, message):
    write_folder(tmp_path, NAMES)
    write_bag(tmp_path / "s0.npy", values)
    with pytest.raises(InputError, match=message):
        read_bags(tmp_path)


@pytest.mark.parametrize("ending", [".npy", ".csv"])
def test_missing_values_are_kept_and_counted(tmp_path, ending):
    write_folder(tmp_path, NAMES, ending)
    write_bag(tmp_path / f"s0{ending}", np.array([[0.5, np.nan, 1.5], [np.nan, 2.5, 3.5]]))
    data = read_bags(tmp_path)
    assert np.argwhere(np.isnan(data.bags.instances)).tolist() == [[0, 1], [1, 0]]
    assert "2 missing values (NaN) will be imputed, in 1 bag, 's0'." in data.notices


def test_the_option_names_the_array_also_of_bags_that_stay_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(instances, "_LOADED_SHARE", 0)
    write_h5(tmp_path / "a.h5", features=np.zeros((2, 3)), uni=np.ones((2, 3)))
    assert read_bags(tmp_path, array="uni").bags[0].tolist() == [[1, 1, 1]] * 2
    write_folder(tmp_path / "text", NAMES, ".csv")
    with pytest.raises(InputError, match=r"--array .* hold no arrays"):
        read_bags(tmp_path / "text", array="uni")


def test_coordinates_are_carried_only_if_every_bag_has_them(tmp_path):
    write_h5(tmp_path / "a.h5", features=np.ones((2, 3)), coords=[[0, 1], [2, 3]])
    write_h5(tmp_path / "b.h5", features=np.zeros((1, 3)), coords=[[4, 5]])
    assert read_bags(tmp_path).coordinates.tolist() == [[0, 1], [2, 3], [4, 5]]
    write_h5(tmp_path / "a.h5", features=np.ones((2, 3)), coords=[[0, 1]])
    data = read_bags(tmp_path)
    assert data.coordinates is None
    assert "do not fit, 1 bag, 'a'" in data.warnings[0]


def test_text_files_are_matched_by_name_and_their_labels_are_no_features(tmp_path):
    (tmp_path / "a.csv").write_text(",x,y,mass,charge,label\n0,1,2,0.5,1.5,1\n1,3,4,2.5,3.5,1\n")
    (tmp_path / "b.csv").write_text("charge;mass;y;x;label;\n5,5;4,5;6;5;0;\n")
    data = read_bags(tmp_path)
    assert (data.feature_names, as_lists(data.bags)) == (["mass", "charge"], [[[0.5, 1.5], [2.5, 3.5]], [[4.5, 5.5]]])
    assert data.coordinates.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert read_bags(tmp_path, ignore="mass", keep=["x", "y"]).feature_names == ["x", "y", "charge"]
    (tmp_path / "b.csv").write_text("mass,charge\n1.5,2.5\n3.5,low\n4.5,5.5\n6.5,7.5\n")
    with pytest.raises(InputError, match=r"b\.csv: row 3, column 2 \('charge'\) is 'low'"):
        read_bags(tmp_path)
    (tmp_path / "b.csv").write_text("mass,charge,spin\n1.5,2.5,3.5\n")
    with pytest.raises(InputError, match=r"b\.csv: .* differ in having the columns 'spin'"):
        read_bags(tmp_path)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_large_folder_stays_on_disk_and_is_the_same_data(tmp_path, ending):
    bags = write_folder(tmp_path, NAMES, ending, width=20, rows=600)
    with memory_budget("1MB"):
        data = read_bags(tmp_path)
    assert data.bags.on_disk
    assert data.digest() == read_bags(tmp_path).digest()
    assert not data.bags.loaded
    assert len(sent := pickle.dumps(data.bags.parts)) < 2000
    assert as_lists(map(np.asarray, pickle.loads(sent))) == as_lists(bags)


def test_the_digest_is_that_of_all_the_values_in_one_precision(tmp_path, monkeypatch):
    bags = [*write_folder(tmp_path, ["a"], dtype="f2"), *write_folder(tmp_path, ["b"], width=3, rows=20_000)]
    monkeypatch.setattr("milrun.core.budget.BLOCK_BYTES", 8)
    with memory_budget("1MB"):
        data = read_bags(tmp_path)
    parts = [repr((data.counts(), None, (), None)).encode(), np.concatenate(bags), data.bags.offsets, data.labels]
    assert data.digest() == hashlib.sha256(b"".join(parts)).hexdigest()


def test_a_file_that_changes_or_goes_is_an_error(tmp_path, monkeypatch):
    bags = write_folder(tmp_path / "bags", NAMES)
    monkeypatch.setattr(instances, "_LOADED_SHARE", 0)
    monkeypatch.chdir(tmp_path)
    data = read_bags("bags")
    monkeypatch.chdir(tmp_path / "bags")
    write_bag(tmp_path / "bags" / "s1.npy", bags[0].astype(np.float64))
    (tmp_path / "bags" / "s2.npy").unlink()
    for bag, message in enumerate([r"s1\.npy: the file has changed", r"s2\.npy: the file has changed or gone"]):
        with pytest.raises(InputError, match=message):
            data.bags[bag]
    assert data.bags[2].tolist() == bags[2].tolist()


def test_folders_and_tables_are_matched_by_position_or_by_name(tmp_path):
    bags = write_folder(tmp_path / "arrays", NAMES, width=2)
    frame = pd.DataFrame({"bag": ["a", "b"], "label": [0, 1], "mass": [1.5, 2.5], "charge": [0.1, 0.2]})
    table, folder = read_bags(frame), read_bags(tmp_path / "arrays")
    assert as_lists(read_new(tmp_path / "arrays", table, label_column="label", ignore="x").bags) == as_lists(bags)
    for new in (frame, frame.drop(columns="label")):
        assert as_lists(read_new(new, folder, labels="labels.csv", bag_column="slide").bags) == as_lists(table.bags)
    (tmp_path / "text").mkdir()
    (tmp_path / "text" / "c.csv").write_text("charge,note,mass\n0.3,new,3.5\n")
    new = read_new(tmp_path / "text", table)
    assert (as_lists(new.bags), new.reading["extra columns"]) == ([[[3.5, 0.3]]], "note")
    write_folder(tmp_path / "wide", NAMES)
    with pytest.raises(InputError, match="has 3 features, but the training bags have 2"):
        read_new(tmp_path / "wide", folder)


BAGS = np.random.default_rng(0).normal(size=(8, 5, 3)).round(2)


def write(folder, first_row, bags=BAGS):
    folder.mkdir(exist_ok=True)
    for number, bag in enumerate(bags):
        (folder / f"s{number}.csv").write_text(f"{first_row}\n" + pd.DataFrame(bag).to_csv(index=False, header=False))
    return folder


@pytest.mark.parametrize("row", ["400,410,420", "1650.5,1648.6,1646.7", "7157,1956,672", "area,410,420"])
def test_a_row_of_numbers_that_heads_every_file_is_names(tmp_path, row):
    data = read_bags(write(tmp_path / "train", row, [*BAGS, BAGS[0][:0]]))
    assert (data.feature_names, data.bags.instances.tolist()) == (row.split(","), BAGS.reshape(-1, 3).tolist())
    assert said(data.notices, "same row", "--no-header")
    assert read_new(write(tmp_path / "new", row, BAGS[:1]), data).bags[0].tolist() == BAGS[0].tolist()


def test_one_file_with_other_numbers_at_its_head_is_refused(tmp_path):
    write(write(tmp_path, "400,410,420"), "400,410,430", BAGS[:1])
    with pytest.raises(InputError, match="differ in having the columns '420', '430'"):
        read_bags(tmp_path)


def test_a_shared_first_instance_is_no_header(tmp_path):
    assert read_bags(write(tmp_path, "400,410,420"), header=False).bags.sizes.tolist() == [6] * 8
    assert read_bags(write(tmp_path, "0,0,0")).bags.sizes.tolist() == [6] * 8
    common = [np.r_[bag, [[4.0, 9, 7]]] for bag in BAGS]
    assert read_bags(write(tmp_path, "4.0,9.0,7.0", common)).bags.sizes.tolist() == [7] * 8


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("cell_id", np.arange(40), False),
        ("ObjectID", np.tile([7, 3, 12, 1, 9], 8), False),
        ("event", np.arange(40)[::-1].reshape(8, 5)[:, ::-1].ravel(), False),
        ("slice", np.tile(np.arange(5), 8), True),
        ("area", np.random.default_rng(0).permutation(1000)[:40], True),
        ("cluster_id", np.arange(40) % 3, True),
    ],
)
def test_counters_are_no_features(tmp_path, name, values, is_feature):
    write(tmp_path, f"{name},a,b,c", np.dstack([values.reshape(8, 5), BAGS]))
    data = read_bags(tmp_path)
    assert (name in data.feature_names, said(data.notices, name)) == (is_feature, not is_feature)
    assert read_bags(tmp_path, keep=name).feature_names == [name, "a", "b", "c"]

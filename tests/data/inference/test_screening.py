"""Columns that give the labels away are left out, and real features are not."""

import numpy as np
import pandas as pd
import pytest

from milrun.core.errors import InputError
from milrun.data.catalogue.entries import load_dataset
from milrun.data.read import read_bags, read_new
from tests.data.samples import said, study

RNG = np.random.default_rng(1)
ROWS = np.arange(180)
GAPS = np.cumsum(RNG.integers(1, 40, 180))

LEFT_OUT = {
    "counter": ("k", ROWS + 1, "numbers the rows"),
    "counter as decimals": ("k", ROWS + 5000.0, "numbers the rows"),
    "wide gaps": ("k", GAPS, "numbers the rows"),
    "every other row": ("k", 2 * ROWS, "numbers the rows"),
    "falling": ("k", GAPS[::-1], "numbers the rows"),
    "joined files": ("k", ROWS % 90, "numbers the rows"),
    "shuffled rows": ("k", RNG.permutation(220)[:180], "numbers the rows"),
    "shuffled bags": ("k", RNG.permutation(GAPS.reshape(60, 3)).ravel(), "numbers the rows"),
    "bag counter": ("record", lambda bag: 1000 + bag, "ids"),
    "named id": ("visitID", lambda bag: bag * 7919 % 1009, "ids"),
    "instance id": ("cell_id", RNG.permutation(10_000)[:180], "ids"),
    "fold": ("CV fold", lambda bag: bag % 5, "folds"),
    "fold of rows": ("kfold", ROWS % 5, "folds"),
    "copy": ("z", lambda bag: bag % 2, "copy of the label"),
    "inverted": ("z", lambda bag: 1 - bag % 2, "copy of the label"),
    "recoded": ("z", lambda bag: [0.25, -3.5][bag % 2], "copy of the label"),
}


@pytest.mark.parametrize(("name", "values", "why"), LEFT_OUT.values(), ids=LEFT_OUT)
def test_left_out_and_put_back(read, name, values, why):
    text = study(**{name: values})[["bag", "f0", name, "f1", "label"]].to_csv(index=False)
    data, kept = read(text), read(text, keep=name)
    assert data.feature_names == ["f0", "f1"]
    assert data.bags.instances.tolist() == study()[["f0", "f1"]].to_numpy().tolist()
    assert said(data.notices, repr(name), why, "--keep")
    assert (kept.feature_names, kept.notices) == (["f0", name, "f1"], [])


FEATURES = {
    "wavelength": [400, 410, 420] * 60,
    "wavelength_nm": 400 + ROWS,
    "slice": [1, 2, 3] * 60,
    "sorted": np.sort(RNG.normal(size=180)),
    "count": RNG.poisson(2, 180),
    "area": RNG.permutation(5000)[:180],
    "witness": ROWS % 6 == 3,
    "flag": lambda bag: bag % 3 == 0,
    "potency": lambda bag: bag % 2 * 10 + bag / 100,
    "fold_change": RNG.integers(0, 5, 180),
    "lipid": lambda bag: bag * 7919 % 1009,
    "atom_type_id": RNG.integers(0, 5, 180),
    "cases": lambda bag: bag % 7,
}


def test_real_features_stay():
    data = read_bags(study(**FEATURES))
    of_the_bags = ["wavelength_nm", "flag", "potency", "lipid", "cases"]  # the first rises as a time stamp does
    assert data.feature_names == ["f0", "f1", *(name for name in FEATURES if name not in of_the_bags)]
    assert [f"{str(of_the_bags)[1:-1]}, constant" in notice for notice in data.notices] == [True]


def test_a_file_sorted_by_a_measurement_keeps_it():
    assert "area" in read_bags(study(area=FEATURES["area"]).sort_values("area")).feature_names


@pytest.mark.parametrize(
    "columns",
    [
        {"z": lambda bag: ["Benign", "tumour", "BENIGN", "Tumour"][bag % 4]},
        {"label": lambda bag: [0, 1, None][bag % 3], "z": lambda bag: [5, 6, bag][bag % 3]},
        {"label": lambda bag: [1, None][bag % 2], "z": lambda bag: bag % 2},
        {"label": ROWS % 6 == 3, "z": lambda bag: bag % 2},
        {"label": ROWS % 6 == 3, "z": ROWS % 6 != 3},
        {"label": lambda bag: int(bag in (7, 8, 9)), "z": lambda bag: int(bag in (7, 8, 9))},
        {"z": lambda bag: ["train", "Test"][bag // 50]},
    ],
    ids=["words", "unlabelled bags", "one class", "of the bag's label", "of the instance's", "rare class", "parts"],
)
def test_other_giveaways(columns):
    assert read_bags(study(**columns)).feature_names == ["f0", "f1"]


def test_in_a_tiny_file_a_copy_may_be_chance():
    data = read_bags(study(bags=6, size=1, z=lambda bag: bag % 2, diagnosis=lambda bag: bag % 2))
    assert data.feature_names == ["f0", "f1", "z"]


def test_the_last_column_is_a_feature_only_if_it_is_kept():
    with pytest.raises(InputError, match=r"'k' is left out, as it numbers the rows; --keep"):
        read_bags(study(k=ROWS), ignore=["f0", "f1"])
    with pytest.raises(InputError, match=r"no feature is left: each of 'k' is constant.*--keep"):
        read_bags(study(k=lambda bag: bag * 37 % 61 / 3), ignore=["f0", "f1"])
    assert read_bags(study(k=ROWS), ignore=["f0", "f1"], keep="k").feature_names == ["k"]


def test_keep(read):
    text = study(index=ROWS % 7).to_csv()
    assert said(read(text).notices, "Column 1 ", "saved index")
    assert read(text, keep=[1, "index"]).bags[1][0, [0, 3]].tolist() == [3, 3]
    for options in ({"keep": "f0", "ignore": "f0"}, {"keep": "f0", "group_column": "f0"}):
        with pytest.raises(InputError, match=r"--keep .* 'f0'"):
            read(text, **options)


def unnamed(frame):
    return frame.to_csv(index=False, header=False)


def keel(frame):
    frame = frame[["bag", *frame.columns[2:], "label"]]
    return "".join(f"@attribute {name} real\n" for name in frame) + "@data\n" + unnamed(frame)


@pytest.mark.parametrize(("train_as", "new_as"), [(unnamed, unnamed), (unnamed, keel), (keel, unnamed), (keel, keel)])
@pytest.mark.parametrize("columns", [["f0", "k", "f1"], ["f0", "f1"]])
def test_new_bags_lose_the_same_columns_by_position(read, tmp_path, train_as, new_as, columns):
    frame = study(k=ROWS)
    train = read(train_as(frame[["label", "bag", "f0", "k", "f1"]]))
    (tmp_path / "new").write_text(new_as(frame[["label", "bag", *columns]][:9]))  # too short to show a counter
    assert train.bags.n_features == 2
    assert read_new(tmp_path / "new", train).bags.instances.tolist() == train.bags.instances[:9].tolist()


@pytest.mark.parametrize("name", ["musk1", "elephant"])
def test_benchmarks_lose_nothing(read, name):
    data = load_dataset(name)
    frame = pd.DataFrame(data.bags.instances).add_prefix("f")
    frame = frame.assign(bag=np.repeat(data.ids, data.bags.sizes), label=np.repeat(data.labels, data.bags.sizes))
    found = read(frame.to_csv(index=False))
    assert (found.bags.n_features, found.groups, found.warnings) == (data.bags.n_features, None, [])

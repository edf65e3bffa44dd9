"""Headers of numbers, and counters, in a folder of CSV files."""

import numpy as np
import pandas as pd
import pytest

from milrun import InputError, read_bags, read_new
from tests.data.samples import said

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

"""Splits in a column of the table of bags."""

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit

from milrun.core.dataset import TEST, TRAIN, UNUSED, VALIDATION
from milrun.core.errors import InputError
from milrun.data.read import read_bags
from tests.data.samples import said, study


def with_column(values, name="part"):
    return read_bags(study(bags=len(values), **{name: values.__getitem__}), splits=name)


def test_each_fold_is_tested_in_turn():
    folds = [10, 2, -1, 0, 2, 10, 0]
    data = with_column([float(fold) for fold in folds])
    assert (data.splits.dtype, data.feature_names) == (np.int8, ["f0", "f1"])
    for split, (train, test) in zip(data.splits, PredefinedSplit(folds).split(), strict=True):
        assert np.flatnonzero(split == TRAIN).tolist() == train.tolist()
        assert np.flatnonzero(split == TEST).tolist() == test.tolist()


def test_parts_in_any_spelling():
    data = with_column(["Train", "TRAINING", "valid", "dev", "Test", "hold-out", None])
    assert data.splits.tolist() == [[TRAIN, TRAIN, VALIDATION, VALIDATION, TEST, TEST, UNUSED]]
    assert said(data.notices, "1 split, of 2 train, 2 val and 2 test bags")
    assert said(data.warnings, "1 bag: 'b6'")


def test_val_is_the_test_set_where_there_is_no_other():
    data = with_column(["train", "Val", "train"])
    assert data.splits.tolist() == [[TRAIN, TEST, TRAIN]]
    assert said(data.notices, "val is the test set")
    frame = study(bags=3, part=lambda bag: ["train", "val", "test"][bag])
    with pytest.raises(InputError, match="no test bag"):
        read_bags(frame, splits="part", where="part!=test")


def test_a_flag_is_one_split_and_not_two_folds():
    assert with_column([True, False, False], "is_test").splits.tolist() == [[TEST, TRAIN, TRAIN]]
    assert with_column([1, 1, 0], "train").splits.tolist() == [[TRAIN, TRAIN, TEST]]


def test_splits_are_only_offered_unless_asked_for():
    data = read_bags(study(fold=lambda bag: bag % 5))
    assert data.splits is None
    assert said(data.notices, "'fold'", "--splits")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["train", "tets", "test"], "'tets' besides"),
        (["0", "1", "test"], "'0', '1' besides 'test'"),
        (["train", "unused"], "no test bag"),
        ([1, 1], "only '1'"),
        (["0", "1", "l"], "'l', but splits are"),
        ([0.5, 1], "'0.5', but splits are"),
        (list(range(1001)), "the limit is 1,000"),
    ],
)
def test_refusals(values, message):
    with pytest.raises(InputError, match=message):
        with_column(values)


def test_a_bag_in_two_parts_and_an_unknown_column():
    with pytest.raises(InputError, match=r"bag 'b0' .* row 2.* two parts"):
        read_bags(study(bags=2, size=2, split=["train", "test", "test", "test"]), splits="split")
    with pytest.raises(InputError, match=r"'flod', which is not one of the columns .* does not exist"):
        read_bags(study(), splits="flod")

"""Missing values and text among the features."""

import json

import numpy as np
import pandas as pd
import pytest

from milrun import InputError, read_bags
from milrun.data.schema import Schema
from tests.data.samples import said, study

NAN = np.nan
UNTIDY = "bag,label,stain,a\np,0,PAS,1.5\nq,1,HE,NA\np,0,,2.5\nq,1,PAS,3.5\n"


def test_gaps_stay_and_text_is_encoded(read):
    data = read(UNTIDY)
    assert (data.feature_names, data.indicators) == (["stain=HE", "stain=PAS", "a"], (0, 1))
    np.testing.assert_array_equal(data.bags.instances, [[0, 1, 1.5], [NAN, NAN, 2.5], [1, 0, NAN], [0, 1, 3.5]])
    assert data.rows.tolist() == [2, 4, 3, 5]
    assert said(data.notices, "2 missing values")
    assert said(data.notices, "'stain'", "'HE', 'PAS'")


def test_a_new_file_has_the_training_categories(read):
    schema = Schema.from_dict(json.loads(json.dumps(Schema.of(read(UNTIDY)).to_dict())))
    new = schema.read(pd.DataFrame({"a": [1, 2], "bag": "r", "stain": pd.Categorical(["Giemsa", "PAS"])}))
    assert (new.bags.instances.tolist(), new.indicators) == ([[0, 0, 1], [0, 1, 2]], (0, 1))
    assert said(new.notices, "unseen", "1 row")
    with pytest.raises(InputError, match=r"row 1.*'high', which is not a plain number"):
        schema.read(pd.DataFrame({"a": ["high"], "bag": "r", "stain": "HE"}))


@pytest.mark.parametrize("values", [["0", "I", "II"], ["20x", "40x", "5x"], ["AA", "Aa", "aa"]])
def test_categories_that_look_like_something_else(values):
    assert len(read_bags(study(kind=values * 60)).indicators) == 3


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["0", "1"] * 89 + ["1", "oops"], "row 180.*'oops', which is not a plain number"),
        (["<LOD", "<LOD", "0.5", "0.7"] * 45, "row 1.*not a plain number"),
        (["1.5 kg", "2.5 kg"] * 90, "not a plain number"),
        ([[1, 2], [3, 4]] * 90, "not a plain number"),
        (["5%", "10%"] * 90, "not a plain number"),
        ([f"seen by {number % 51} people" for number in range(180)], "free text.*limit is 50"),
    ],
)
def test_text_that_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        read_bags(study(note=values))


def test_two_spellings_of_a_category_get_a_warning(read):
    assert said(read(UNTIDY.replace("PAS,3.5", "pas,3.5")).warnings, "'PAS', 'pas'")


def test_a_note_below_the_table_is_no_bag(read):
    with pytest.raises(InputError, match=r"row 6.*every feature of its bag"):
        read(UNTIDY + "Source: the lab,,,\n")


def test_text_that_copies_the_label_is_left_out():
    assert read_bags(study(finding=lambda bag: ["well", "ill"][bag % 2])).feature_names == ["f0", "f1"]


def test_columns_that_are_constant_within_bags_are_left_out_with_one_notice():
    once = [value for bag in range(60) for value in (bag % 7 / 2, None, None)]
    frame = study(months=lambda bag: bag * 37 % 61 / 3, sex=lambda bag: "FM"[bag // 7 % 2], age=once, same=1.5)
    data = read_bags(frame)
    assert (data.feature_names, data.warnings) == (["f0", "f1", "same"], [])
    assert ["'months', 'sex', 'age', constant" in notice for notice in data.notices] == [True]
    assert read_bags(frame, keep="age", ignore="months", where="sex=F,M").feature_names == ["f0", "f1", "age", "same"]
    assert read_bags(study(size=1, months=lambda bag: bag * 37 % 61 / 3)).feature_names == ["f0", "f1", "months"]

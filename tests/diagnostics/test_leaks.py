import numpy as np
import pytest

from milrun import Bags, Dataset, UnavailableError, check_leaks, load_dataset, read_bags
from tests.data.samples import study
from tests.synthetic import patient_bags, witness_bags


def warnings(bags, y, **more):
    return check_leaks(Dataset(Bags.from_list(bags), y, [f"b{n}" for n in range(len(y))], **more)).warnings


def with_column(values_of, count=80):
    bags, y = witness_bags(count // 2, count // 2, shift=0)
    values = values_of(y, np.random.default_rng(0))
    return [np.c_[bag, np.full(len(bag), value)] for bag, value in zip(bags, values, strict=True)], y


@pytest.mark.parametrize("name", ["musk1", "elephant", "corel_hd", "sival_ab", "atoms", "alt.atheism", "sci.med_blind"])
def test_the_benchmarks_are_clean_but_for_the_copies_in_mutagenesis(name):
    try:
        found = check_leaks(load_dataset(name)).warnings
    except UnavailableError:
        pytest.skip("its files are not on this machine")
    assert [warning.partition(" have ")[2][:13] for warning in found] == ["an exact copy"] * (
        name in ("atoms", "bonds")
    )


@pytest.mark.parametrize(
    "values_of",
    [
        lambda y, rng: 3 * y + rng.normal(size=80),
        lambda y, rng: -np.exp(y + rng.random(80)),
        lambda y, rng: rng.choice([-1, 1], 80) * (y + rng.random(80)),
        lambda y, rng: 2 * rng.integers(4, size=80) + y,
    ],
    ids=["rising", "falling", "two-sided", "coded"],
)
def test_a_bag_level_column_that_decides_the_label_is_named(values_of):
    [found] = warnings(*with_column(values_of), feature_names=["a", "b", "c", "potency"])
    assert "Column 'potency' is constant within a bag" in found


def test_a_bag_level_column_that_only_helps_is_no_leak():
    assert warnings(*with_column(lambda y, rng: y + rng.normal(size=80))) == []
    assert warnings(*with_column(lambda y, rng: y, count=4)) == []  # which chance could well do


def test_a_column_that_tells_the_labelled_bags_from_the_rest_is_named():
    bags, y = with_column(lambda y, rng: y + rng.random(80))
    assert "feature 4" in warnings(bags, -y)[0]


def test_blanks_and_categories_that_decide_the_label_are_named():
    sizes = [None if bag % 2 else 10 + bag * 37 % 61 / 3 for bag in range(60)]
    frame = study(mm=sizes.__getitem__, subtype=lambda bag: "ABCDEFGH"[bag % 8], stain=lambda bag: "XYZ"[bag % 3])
    by_values, by_blanks = read_bags(frame, keep=["mm", "subtype", "stain"]).warnings
    assert by_values.startswith("Column 'subtype' is constant")
    assert by_blanks.startswith("Column 'mm' has blanks")


@pytest.mark.parametrize(("value", "count"), [(99999, 1), (-999, 1), (1e7, 1), (40, 0)])
def test_a_code_for_a_missing_value_is_named_with_its_row(value, count):
    frame = study().sample(frac=1, random_state=0)
    frame.iloc[41, 3] = value
    found = read_bags(frame).warnings
    assert [text.startswith("Row 42, ") and f"{value:g} for 'f1'" in text for text in found] == [True] * count


def test_copies_are_found_in_any_order_and_near_copies_are_not_copies():
    bags, y = witness_bags(5, 5)
    bags[0][0, 0] = 0
    turned, nearly = bags[0][::-1] * np.where(bags[0][::-1] == 0, -1, 1), bags[1] + 1e-12
    data = check_leaks(
        Dataset(Bags.from_list([*bags, turned, nearly, -bags[2]]), np.r_[y, 0, 1, 1], list("abcdefghijklm"))
    )
    assert data.together.tolist() == [*range(10), 0, 10, 11]
    assert "such as 'a' in 'k'" in data.warnings[0]
    assert "2 bags have an exact copy" in data.warnings[0]
    assert "only 12 distinct bags among the 13. In 1 of the sets of copies the labels disagree" in data.warnings[0]


def test_many_copies_of_few_bags_are_counted_one_by_one():
    bags = [np.array([[value]]) for value in [1.5] * 7 + [2.5] * 3 + [3.5, 4.5]]
    [found] = warnings(bags, np.full(12, -1))
    assert found.startswith("10 bags have an exact copy") and "only 4 distinct bags among the 12" in found


@pytest.mark.parametrize(("patients", "each", "features", "apart"), [(60, 3, 8, 1), (40, 2, 400, 0.3), (10, 20, 20, 1)])
def test_near_twins_suggest_a_group_column_until_it_is_given(patients, each, features, apart):
    bags, y, groups = patient_bags(patients, each, features, apart)
    assert ["near twin" in warning for warning in warnings(bags, y)] == [True]
    assert ["each hold one class" in warning for warning in warnings(bags, y, groups=groups)] == [True]
    mixed = np.arange(len(y)) % 2
    assert warnings(bags, mixed) == warnings(bags, mixed, groups=groups) == []


@pytest.mark.parametrize("features", [1, 2, 10, 300])
@pytest.mark.parametrize("shift", [0, 2, 8])
def test_plain_data_gets_no_warning(features, shift):
    assert [warnings(*witness_bags(60, 60, seed, shift, features)) for seed in range(3)] == [[]] * 3

"""Which column is what."""

import pytest

from tests.data.samples import LABEL_FIRST, LABEL_LAST, ROWS, assert_clean, study

UNNAMED = {
    "label first": LABEL_FIRST.to_csv(index=False, header=False),
    "label last": LABEL_LAST.to_csv(index=False, header=False),
    "title": "My bags\n" + LABEL_FIRST.to_csv(index=False, header=False),
    "index": LABEL_FIRST.to_csv(header=False),
    "decimal commas": LABEL_FIRST.to_csv(index=False, header=False, sep=";", decimal=","),
    "pandas header": LABEL_FIRST.astype(float).astype({"bag": int}).set_axis(range(4), axis=1).to_csv(index=False),
    "pandas header and index": LABEL_FIRST.astype({"b": float}).set_axis(range(4), axis=1).to_csv(),
}


@pytest.mark.parametrize("text", UNNAMED.values(), ids=UNNAMED)
def test_tables_without_names(read, text):
    assert_clean(read(text), names=None)


def test_numbers_as_feature_names_are_not_a_bag(read):
    assert_clean(read("bag,label,0,1\n" + ROWS), names=("0", "1"))
    assert_clean(read("who,state,400,410\n" + ROWS, bag_column="who", label_column="state"), names=("400", "410"))


def test_no_label_column_and_lookalike_features(read):
    data = read("bag,w,y,index,flag\na,1,1,1.33,True\na,2,5,1.5,false\nb,3,7,1.4,TRUE\n")
    assert data.labels.tolist() == [-1, -1]
    assert data.bags.instances.tolist() == [[1, 1, 1.33, 1], [2, 5, 1.5, 0], [3, 7, 1.4, 1]]


def test_many_classes_in_the_last_column(read):
    frame = study(bag=lambda bag: bag, label=lambda bag: 1 + bag % 3)[["bag", "f0", "f1", "label"]]
    assert read(frame.to_csv(index=False, header=False)).class_counts() == {"1": 20, "2": 20, "3": 20}

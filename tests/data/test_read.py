"""Options and refusals, from the file to the dataset."""

import pickle

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from milrun.core.errors import InputError
from milrun.data.options import ReadOptions
from milrun.data.read import read_bags
from tests.data.samples import CLEAN, FRAME, HEADER, ROWS, assert_clean, labelled


def test_options(read):
    text = FRAME.assign(note="x").set_axis(["Who", "State", "a", "b", "Note"], axis=1).to_csv(index=False)
    assert_clean(read(text, bag_column="who", label_column="STATE", ignore=["note"]))
    data = read(text, bag_column=1, label_column=2, ignore=[5], positive_label=1)
    assert_clean(data)
    assert data.reading["ignored columns"] == "Note"
    assert (data.reading["bag column"], data.reading["positive label"]) == ("Who", "1.0")
    assert_clean(read(ROWS, bag_column=1, label_column=2), names=None)
    assert_clean(read(CLEAN.encode("utf-16"), encoding="utf-16"))
    assert read('bag,a\n1,"1,234"\n', decimal=",").bags[0].tolist() == [[1.234]]
    assert read("0,1,2\n0,1,3\n1,2,4\n", header=False).bags.n_instances == 3
    assert ReadOptions(positive_label=True).positive_label == "True"


def test_the_origin_is_a_typed_record(read, tmp_path):
    (tmp_path / "given.csv").write_text("train,test\n9,7\n")
    origin = read(CLEAN, group_column="bag", splits="given.csv", relative_to=tmp_path).origin
    assert (origin.group_column, origin.splits_path) == ("bag", str((tmp_path / "given.csv").resolve()))
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "a.csv").write_text("f,g\n0.5,1.5\n")
    assert (origin.lacks_label_table, read_bags(tmp_path / "folder").origin.lacks_label_table) == (False, True)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (labelled(1, 2), {}, "'1', '2'; name the positive one with --positive-label"),
        (labelled("cat", "dog"), {"positive_label": "fox"}, "'fox', but .* 'cat', 'dog'"),
        (labelled("yes", ""), {"positive_label": "ys"}, "'ys', but"),
        (labelled("healthy", ""), {}, "even if no bag has it"),
        (labelled(-1, 0, 1), {}, "may mean unlabelled"),
        (labelled("yes", "no", "y"), {}, "more than two"),
        (CLEAN.replace("7,0,2.5", "7,,2.5"), {}, r"row 4, column 2 \('label'\) is blank, but bag '7'"),
        ("bag,bag_label,a\n1,0,2\n1,1,3\n", {}, "bag '1' has two values"),
        ("Title\n\n" + CLEAN.replace("7,0,3.5", "\n \n7,0,x"), {}, r"row 9, column 3 \('a'\) is 'x'"),
        (CLEAN.replace("3.5", "-inf"), {}, "row 5, column 3 .* finite"),
        (CLEAN.replace("3.5", "1e300"), {}, "row 5, column 3 .* finite"),
        (CLEAN.replace("3.5", "3 kg"), {}, "row 5, column 3 .* '3 kg'.*--ignore"),
        (CLEAN.replace("3.5", '"3,5"'), {}, "row 5, column 3 .*--decimal"),
        ("1,1,oops,2\n1,1,3,4\n0,2,5,6\n", {}, "row 1, column 3 is 'oops'"),
        (CLEAN + CLEAN, {}, "row 7, column 3"),
        (CLEAN + "Total,,12.5,20\n", {}, "row 7, .* summary"),
        (CLEAN.replace("7,0,3.5", ",0,3.5"), {}, "row 5, .* no bag id"),
        ("\n" + CLEAN.replace("3.5,5", "3.5"), {}, "row 6 has 3 cells where 4"),
        (CLEAN.replace("3.5", "3,5"), {}, "row 5 has 5 cells where 4"),
        ('bag,a,note\n1,2,x\n1,3,"y\n2,4,z\n', {"ignore": ["note"]}, "row 3 has an unclosed quote"),
        ('bag,a\n1,"1,234"\n', {}, "decimals or thousands"),
        ("bag;a\n1;1.234\n", {}, "decimals or thousands"),
        ("bag,label,a,a\n" + ROWS, {}, "shares its name, 'a'"),
        ("bag,label,,b\n" + ROWS, {}, "column 3 has values but no name"),
        ("bag,label,class,b\n" + ROWS, {}, "--label-column"),
        ("who,label,a,b\n" + ROWS, {}, r"--bag-column \(bag_column in a config\)"),
        ("id,label,a\n1,0,2\n2,1,3\n", {}, "--bag-column"),
        (ROWS, {}, "--bag-column .* --label-column"),
        ("0,1,2\n0,1,3\n1,2,4\n", {}, "header or data"),
        ("who,state,400,410\n" + ROWS, {"bag_column": 1}, "header or data"),
        (CLEAN, {"ignore": ["c"]}, "'c', but the columns are 'bag'"),
        (CLEAN, {"ignore": ["a", "b"]}, "no feature columns"),
        (CLEAN, {"bag_column": 1, "label_column": "bag"}, "both bag ids and labels"),
        (CLEAN, {"layout": "cvs"}, "did you mean 'csv'"),
        (CLEAN, {"bag_colum": 1}, "did you mean 'bag_column'"),
        (CLEAN, {"sheet": 1}, "--sheet .* does not apply to the layout 'csv'"),
        (CLEAN, {"unlisted": "skip"}, "--unlisted .* applies only to a folder"),
        (CLEAN, {"decimal": ";"}, "options: decimal"),
        (CLEAN, {"encoding": "nonesuch"}, "not a text encoding"),
        ("bag,a\nmol a,1\nmol\xa0a,2\n", {}, "row 3, .* looks like bag 'mol a'"),
        ("bag,a\n\xe9,1\ne\u0301,2\n", {}, "row 3, .* looks like bag"),
        (HEADER + ",,kg,m\n" + ROWS, {}, "row 2, .* units"),
        (CLEAN.replace("3.5", '"1,234.5"'), {}, "row 5, column 3 .* not a plain number"),
        (labelled(0, ""), {"positive_label": "NA"}, "means unlabelled"),
        (HEADER, {}, "no rows of data"),
        ("", {}, "empty"),
        ("Some prose.\n", {}, "bags.csv"),
        (CLEAN.replace("9", "é").encode("cp1252"), {}, "--encoding"),
        (bytes(100), {}, "binary"),
        (pickle.dumps(FRAME), {}, "pickle"),
        (b"PK\x03\x04junk", {}, "damaged"),
        (b"PAR1\x15junk", {}, "damaged"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.floats(-1e9, 1e9)), min_size=1, max_size=20))
def test_any_rows_match_a_plain_grouping(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("rows") / "bags.csv"
    pd.DataFrame(rows, columns=["bag", "label", "a"]).to_csv(path)
    groups = {}
    for row in rows:
        groups.setdefault(str(row[0]), []).append(row)
    data = read_bags(path, keep="a")
    assert data.ids == list(groups)
    assert data.labels.tolist() == [any(row[1] for row in group) for group in groups.values()]
    assert [bag[:, 0].tolist() for bag in data.bags] == [[row[2] for row in group] for group in groups.values()]


def test_a_file_that_the_system_cannot_open_is_named(tmp_path):
    with pytest.raises(InputError, match=r"x\.csv: the file cannot be read"):
        read_bags(tmp_path / ("x" * 300 + ".csv"))

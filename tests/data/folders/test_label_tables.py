import io

import numpy as np
import pandas as pd
import pytest

from milrun import InputError, read_bags, read_new
from milrun.core.dataset import TEST, TRAIN
from milrun.data.folders import joins
from tests.data.bag_files import write_bag, write_folder

NAMES = ["a.1", "a.2", "b.1", "c"]
COHORT = (
    "case_id,slide_id,site,split,label\nA,a.1.svs,X,train,1\nA,a.2.svs,X,train,1\nB,b.1.svs,Y,test,0\nC,c,Y,test,0\n"
)


@pytest.fixture
def read(tmp_path):
    def read(*tables, names=NAMES, ending=".npy", **options):
        write_folder(tmp_path / "features", names, ending)
        for number, text in enumerate(tables):
            (tmp_path / f"{number}.csv").write_text(text)
        labels = [f"{number}.csv" for number in range(len(tables))]
        return read_bags(tmp_path / "features", relative_to=tmp_path, labels=labels, **options)

    return read


@pytest.mark.parametrize(
    "table",
    [
        COHORT,
        "slide,label\nc,0\nb.1,0\na.2,1\na.1,1\n",
        "label;file\nyes;a.1.h5\nyes;a.2.SVS\nno;b.1.ome.tiff\nno;c.npy\n",
        "path,y\nfeatures/a.1.npy,1\n./features/a.2.npy,1\n/old/features/b.1.npy,0\nD:\\features\\c.npy,0\n",
        "path,label\nslides/a.1.svs,1\nslides/a.2.svs,1\nslides/b.1.svs,0\nslides/c.svs,0\n",
        "Schnitt,Befund\na.1,1\na.2,1\nb.1,0\nc,0\n",
        "a.1,1\na.2,1\nb.1,0\nc,0\n",
        "gone,0\na.1,1\na.2,1\nb.1,0\nc,0\n",
        ",label\na.1,1\na.2,1\nb.1,0\nc,0\n",
        "My cohort\n\nslide,label\na.1,\na.1,1\na.2,1\na.2,1.0\nb.1,0\nc,0\n",
    ],
)
def test_tables_that_give_the_same_labels(read, table):
    data = read(table)
    assert (data.ids, data.labels.tolist(), data.bags.n_features) == (NAMES, [1, 1, 0, 0], 3)


@pytest.mark.parametrize("name", ["labels.xlsx", "labels.parquet", "labels.csv"])
def test_a_table_in_the_folder_is_no_bag(tmp_path, name):
    write_folder(tmp_path, NAMES, ".csv")
    frame = pd.read_csv(io.StringIO(COHORT))
    {"xlsx": frame.to_excel, "parquet": frame.to_parquet, "csv": frame.to_csv}[name.split(".")[1]](tmp_path / name)
    data = read_bags(tmp_path, labels=tmp_path / name)
    assert (data.ids, data.labels.tolist()) == (NAMES, [1, 1, 0, 0])


def test_groups_and_splits(read, tmp_path):
    data = read(COHORT)
    assert (data.groups.tolist(), data.splits) == (["A", "A", "B", "C"], None)
    assert any("'split' holds splits" in notice for notice in data.notices)
    assert read(COHORT, group_column="site").groups.tolist() == ["X", "X", "Y", "Y"]
    assert read(COHORT, group_column="none").groups is None
    assert read(COHORT, splits="split").splits.tolist() == [[TRAIN, TRAIN, TEST, TEST]]
    for text in (",train,test\n0,c,a.1\n1,b.1,a.2\n2,gone,\n", "train,test\nC,A\nB,gone\n"):
        (tmp_path / "parts.csv").write_text(text)
        data = read(COHORT, splits="parts.csv")
        assert data.splits.tolist() == [[TEST, TEST, TRAIN, TRAIN]]
        assert "The splits list 1 id without a bag: 'gone'." in data.warnings


def test_what_is_unmatched_is_counted_and_named(read, tmp_path):
    write_bag(tmp_path / "features" / "e.npy", np.zeros((0, 3)))
    data = read("slide,label\ne,1\na.1,1\nlost,0\nb.1,0\nc,\n")
    assert (data.ids, data.labels.tolist()) == (NAMES, [1, -1, 0, -1])
    assert "Unlabelled, with no label in the table: 2 files, 'a.2', 'c'." in data.notices
    assert data.warnings[:2] == [
        "Left out, with no file: 1 row of labels, 'lost'.",
        "Left out, with no instances: 1 bag, 'e'.",
    ]


SLIDES = "PATIENT,FILENAME\nA,a.1.h5\nA,a.2.h5\nB,b.1.h5\n,c.h5\n"
CLINICAL = "patient,STATUS\nb,no\nA,yes\n,yes\nZ,no\n"


@pytest.mark.parametrize(
    "tables",
    [
        (SLIDES, CLINICAL),
        (CLINICAL, SLIDES),
        (SLIDES, "visit,STATUS\n1,yes\n2,no\n", "patient,visit\nA,1.0\nB,2\n"),
        ("slide,patient,STATUS\na.1,A,1\na.2,A,1\n", "STATUS,patient,slide\n0,B,b.1\n1,A,a.1.svs\n"),
    ],
)
def test_tables_are_joined_on_the_columns_that_they_share(read, tables):
    data = read(*tables, label_column="STATUS")
    assert data.labels.tolist() == [1, 1, 0, -1]
    assert [group.lower() for group in data.groups] == ["a", "a", "b", "(bag c)"]


def test_another_shared_column_parts_rows_only_where_it_differs(read):
    slides = "slide,patient,visit\na.1,A,1\na.2,A,\nb.1,B,1\nc,C,1\n"
    data = read(slides, "patient,visit,label\nA,1,1\nB,NA,0\nC,1,0\n")
    assert (data.labels.tolist(), data.reading["joined on"]) == ([1, 1, 0, 0], "patient")
    data = read(slides, "patient,visit,label\nA,1,1\nB,1,0\nC,2,0\n")
    assert (data.labels.tolist(), data.reading["joined on"]) == ([1, -1, 0, -1], "patient, visit")
    assert "the same 'patient' differ in 'visit'" in data.warnings[0]


def test_a_join_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(joins, "MAX_JOINED_ROWS", 2)
    with pytest.raises(InputError, match="joining on 'PATIENT' gives 3 rows"):
        read(SLIDES, CLINICAL)


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        (["slide,label\nc,0\na.1,1\nc.svs,1\n"], {}, r"0\.csv: bag 'c' has two .* '0' in row 2, and '1' in row 4"),
        ([SLIDES, CLINICAL + "A,no\n"], {}, r"bag 'a\.1' has two values .* row 2 of 0\.csv and 6 of 1\.csv"),
        ([COHORT + "B,a.1,X,train,1\n"], {}, "two values in column 'case_id'"),
        (["slide,label\nx,0\ny,1\n"], {}, r"its first row has 'x', and the first file, .* goes by 'a\.1'"),
        ([COHORT], {"bag_column": "site"}, "nothing in it names a file"),
        ([SLIDES, "case,label\nA,1\n"], {}, r"1\.csv \('case', 'label'\) and .* share no column"),
        ([], {"label_column": "label"}, "there is no label table"),
        ([COHORT], {"ignore": "2"}, "every column of an array is a feature"),
    ],
)
def test_mistakes(read, tables, options, message):
    with pytest.raises(InputError, match=message):
        read(*tables, **options)


def test_a_label_is_not_guessed_among_several_columns(read):
    data = read("slide,grade,smoker\na.1,1,0\na.2,0,0\nb.1,1,1\nc,0,1\n")
    assert data.labels.tolist() == [-1] * 4
    assert "Name one of 'grade', 'smoker' with --label-column" in data.warnings[0]


def test_numbered_files_are_not_matched_to_other_numbers(read):
    rows, names = "0,3,1\n1,2,1\n2,1,0\n3,0,0\n", list("0123")
    for header in (",scan,label\n", "patient,slide,label\n"):
        assert read(header + rows, names=names).labels.tolist() == [0, 0, 1, 1]
    with pytest.raises(InputError, match="could each be the bag column"):
        read("rank,scan,label\n" + rows, names=names)
    assert read("rank,scan,label\n" + rows, names=names, bag_column="rank").labels.tolist() == [1, 1, 0, 0]


def test_subfolders_are_told_apart_by_path(read):
    names = ["normal/1", "tumor/1", "tumor/2"]
    data = read("path,label\ndata/tumor/1.npy,1\ndata/normal/1.npy,0\ndata/normal/2.npy,0\n", names=names)
    assert (data.ids, data.labels.tolist()) == (names, [0, 1, -1])
    with pytest.raises(InputError, match=r"'1' could be any of 'normal/1\.npy', 'tumor/1\.npy'"):
        read("slide,label\n1,0\n2,1\n", names=names)


def test_new_bags_have_groups_but_never_labels(read, tmp_path):
    training = read(COHORT)
    write_folder(tmp_path / "listed", ["a.2", "z"])
    write_folder(tmp_path / "unlisted", ["z"])
    new = read_new(tmp_path / "listed", training, labels=tmp_path / "0.csv")
    assert (new.labels.tolist(), new.groups.tolist()) == ([-1, -1], ["A", "(bag z)"])
    assert read_new(tmp_path / "unlisted", training, labels=tmp_path / "0.csv").groups is None

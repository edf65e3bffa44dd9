"""Paths, and the limits on a file's size."""

import pytest

from milrun.core.errors import InputError
from milrun.data.formats import excel, source
from milrun.data.read import read_bags
from tests.data.samples import CLEAN, FRAME, assert_clean


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match="the folder has no file of a bag"):
        read_bags(tmp_path)
    with pytest.raises(InputError, match=r"gone\.csv: there is no such file"):
        read_bags(tmp_path / "gone.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FRAME.to_json(), "is JSON"),
        (FRAME.to_json(orient="records", indent=2), "is JSON"),
        (FRAME.to_json(orient="records", lines=True), "is JSON"),
        ("\ufeff" + FRAME.to_json(orient="values"), "is JSON"),
        ("<!DOCTYPE html>\n<p>1, 2, 3</p>", "a web page"),
        (b"FCS3.1    58", "name its folder"),
    ],
    ids=range(6),
)
def test_other_kinds_of_file_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_title_in_brackets_is_no_json(read):
    assert_clean(read("[My study]\n" + CLEAN))


@pytest.mark.parametrize(
    ("module", "limit", "writer"),
    [
        (source, "MAX_BYTES", "to_csv"),
        (source, "MAX_CELLS", "to_csv"),
        (source, "MAX_COLUMNS", "to_csv"),
        (source, "MAX_CELLS", "to_parquet"),
        (excel, "MAX_CELLS", "to_excel"),
        (excel, "MAX_UNPACKED_BYTES", "to_excel"),
    ],
)
def test_limits(tmp_path, monkeypatch, module, limit, writer):
    path = tmp_path / ("bags.xlsx" if writer == "to_excel" else "bags")
    getattr(FRAME, writer)(path)
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read_bags(path)

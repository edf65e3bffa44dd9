"""A reader reports what its layout declares, and guesses no roles."""

import pytest
from scipy.io import savemat

from milrun.data.formats.registry import read_table
from milrun.data.formats.source import Expected
from milrun.data.formats.table import Declared, Form
from milrun.data.options import ReadOptions
from tests.data.formats.test_layouts import ANDREWS, KEEL, MULTI_LABEL, MUSK, WEKA, WITH_LABELS, cells
from tests.data.samples import CLEAN


def table_of(path, words=()):
    return read_table(path, ReadOptions(), Expected(lambda cell: cell in words))[1]


@pytest.mark.parametrize(
    ("text", "declared"),
    [
        (CLEAN, Declared(Form.FREE)),
        (KEEL, Declared(Form.ATTRIBUTES, label=3)),
        (KEEL.replace("@outputs Class\n", ""), Declared(Form.ATTRIBUTES)),
        (WEKA, Declared(Form.ATTRIBUTES, bag=0, label=3)),
        (KEEL.replace("@outputs Class", "@outputs b, Class"), Declared(Form.ATTRIBUTES, 0, None, (), (1,), (2, 3))),
        (MULTI_LABEL, Declared(Form.ATTRIBUTES, bag=0, features=(1, 2), labels=(3, 4))),
        (MULTI_LABEL.replace('",?', '",63'), Declared(Form.ATTRIBUTES, bag=0, label=4, features=(1, 2))),
        (MUSK, Declared(Form.ATTRIBUTES, bag=0, label=4, row_names=(1,))),
        (ANDREWS, Declared(Form.MATRIX, bag=2, label=3)),
    ],
)
def test_declarations(tmp_path, text, declared):
    (tmp_path / "bags").write_text(text)
    assert table_of(tmp_path / "bags").declared == declared


def test_a_cell_array_keeps_its_last_column(tmp_path):
    savemat(tmp_path / "bags.mat", {"data": cells([WITH_LABELS[:2], 1], [WITH_LABELS[2:], 0])})
    table = table_of(tmp_path / "bags.mat")
    assert table.declared == Declared(Form.BAG_MATRICES, bag=3, label=4)
    assert table.cells[2].tolist() == [0, 1, 0]


def test_the_caller_says_which_words_mark_a_header(tmp_path):
    (tmp_path / "table").write_text("bag,label\np,yes\nq,no\n")
    assert table_of(tmp_path / "table").names is None
    assert table_of(tmp_path / "table", ["label"]).names == ["bag", "label"]

import pandas as pd
import pytest

from milrun.core.findings import LEAVE_OUT
from milrun.report.document.terminal import _folded
from milrun.study.run import _within_room
from scripts.headline import run as reference
from tests.report.runs import around, make_run, on_terminal
from tests.synthetic import witness_bags, write_table


@pytest.mark.parametrize(("name", "first_row"), [("mics-table1", "alt.atheism"), ("milud-table2", "corel_bm  0.1")])
def test_a_papers_table_is_whole_in_80_columns(name, first_row):
    lines = on_terminal(reference(name)).splitlines()
    (row,) = (line.removeprefix(first_row) for line in lines if line.startswith(first_row))
    assert len(row.split()) == len(reference(name).info["methods"]) and max(map(len, lines)) <= 80


def test_a_table_that_fits_in_no_way_keeps_every_name_and_number():
    methods = {f"method{number}": around(0.5 + number / 50, number) for number in range(20)}
    shown = on_terminal(make_run({f"dataset{number}": methods for number in range(20)}))
    assert max(map(len, shown.splitlines())) <= 80
    assert {*methods, *(f".{500 + 20 * number}" for number in range(20))} <= set(shown.replace("*", "").split())


def test_one_dataset_is_one_table_with_a_line_for_each_method():
    methods = {
        name: [{"accuracy": value, "brier": value} for value in around(mean, turn)]
        for turn, (name, mean) in enumerate({"milud": 0.8, "pu-skc": 0.798, "ki-svm": 0.5}.items())
    }
    lines = [line.split() for line in on_terminal(make_run({"d": methods}, metrics=["accuracy", "brier"])).splitlines()]
    assert [[part.partition("[")[0] for part in line[:2]] for line in lines if "]" in "".join(line[1:2])] == [
        ["MILUD", "0.800±0.007*"],
        ["PU-SKC", "0.798±0.007~"],
    ]
    assert ["KI-SVM", "0.500±0.007", "[0.493,0.507]", "0.500±0.007*[0.493,0.507]"] in lines


def test_notices_give_way_to_the_results_but_what_was_done_about_leaks_does_not():
    action, other = f"{LEAVE_OUT}: " + "x" * 300, "y" * 200
    assert _within_room([other, other, action]) == [other, action, "The report has 1 more."]
    assert _within_room([action] * 3) == [action] * 3


def test_a_long_name_breaks_at_its_punctuation():
    assert _folded("comp.sys.ibm.pc.hardware", 23) == "comp.sys.ibm.pc.\nhardware"
    assert _folded("abcdefg", 3) == "abc\ndef\ng"


@pytest.mark.parametrize("more", [[], ["--test", "new.csv"], ["--covariates", "age", "--subgroups", "sex"]])
def test_a_comparison_fits_in_40_lines_of_80_columns(cli, monkeypatch, more):
    monkeypatch.setenv("COLUMNS", "80")
    for seed, name in enumerate(["bags.csv", "new.csv"]):
        write_table(name, *witness_bags(15, 15, seed, shift=2), ids=[f"{name[0]}{number}" for number in range(30)])
    if "age" in more:
        table = pd.read_csv("bags.csv")
        number = table["bag"].str[1:].astype(int)
        table.assign(age=number * 7 % 11, sex=(number % 2).map({0: "f", 1: "m"})).to_csv("bags.csv", index=False)
    result = cli("compare", "bags.csv", "--quick", "--jobs", 1, *more)
    lines = (result.out + result.err).splitlines()
    assert result.status == 0 and len(lines) <= 40 and max(map(len, lines)) <= 80
    assert (
        "best mean" in " ".join(result.out.split()) and "report.html" in result.err and result.out.count("\n───") == 1
    )

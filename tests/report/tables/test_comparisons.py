import numpy as np
import pandas as pd
import pytest

from milrun.report.analysis.scores import Scores, agreement, reported
from milrun.report.analysis.statistics import Estimate
from milrun.report.document.markup import to_markdown
from milrun.report.output import Results
from milrun.report.tables.comparisons import difference_tables
from milrun.study.reproduction.published import published_for
from tests.report.runs import TEN_FOLDS, around, make_run, table_of, texts


def test_published_figures_follow_a_fixed_setting_and_a_stand_in():
    cells = {"corel_bm": {"milud": [0.7]}}
    fixed = make_run(cells, protocol={"kind": "negative-unlabeled", "negative_prior": 0.3}, published="milud-table2")
    assert table_of(fixed).rows[0].published == ["0.662 ± 0.040"]
    assert table_of(make_run(cells, published="milud-table2")).rows[0].published == []
    dogs = make_run(
        {"dogs": {"mi-svm": [0.732]}}, (), {"dogs": "fox"}, protocol={"kind": "category-shift"}, published="mics-table2"
    )
    assert "| dogs† | 0.732 (0.732 ± 0.004) |" in to_markdown(table_of(dogs))
    assert [item.verdict for item in Scores(dogs, "accuracy", published_for(dogs)).against_published] == [
        "not comparable"
    ]
    cells = {name: {"mi-svm": [0.9], "mine": [0.9]} for name in ("musk1", "musk2")}
    musk = make_run(cells, protocol=TEN_FOLDS, published="mics-table3")
    assert texts(musk)["published mean"] == ["0.855", "–"]


@pytest.mark.parametrize(
    ("mean", "std", "expected"),
    [(0.72, 0, "matches"), (0.73, 0, "higher"), (0.67, 0.05, "lower"), (0.67, 0.1, "matches")],
)
def test_verdict(mean, std, expected):
    assert agreement(Estimate(mean, std, 25), Estimate(0.7, np.nan, np.nan)) == expected


def test_a_published_table_may_have_other_metrics_and_other_methods():
    theirs = pd.DataFrame({"dataset": "d", "method": ["a", "hipt"], "metric": "c_index", "mean": [0.6, 0.64]})
    run = make_run({"d": {"a": [{"c_index": 0.7}]}}, metrics="c_index")
    sections = {section.title: section.tables for section in Results(run, theirs).report().sections}
    assert "| d | 0.640 |" in to_markdown(*sections["Published"])
    assert sections["Results"][0].rows[0].published == ["0.600"]


def test_one_row_is_tested_by_its_trials():
    run = make_run({"d": {"a": around(0.8), "b": around(0.799, 1), "c": around(0.5, 2)}})
    [table] = difference_tables(reported(run)[0])
    assert [(row.entries[0].text.split()[0], row.entries[3].text) for row in table.rows] == [
        ("-0.001", "not significant"),
        ("-0.300", "worse"),
    ]

import shutil

import numpy as np
import pandas as pd
import pytest

from milrun.core.outcomes.kinds import to_plain
from milrun.core.outcomes.survival import Survival
from milrun.experiment.store.records import read_records, write_records
from milrun.files import Outputs, writing
from milrun.report.output import Results, write_report
from milrun.study.reproduction.published import published_for
from tests.report.runs import contents, make_run, mixed_run, odd_run


def test_summary_counts_successes_and_joins_the_published_figures():
    outcomes = [{"accuracy": 0.6, "auc": 0.5}, "failed: x", {"accuracy": 0.8, "auc": 0.5}]
    cells, protocol = {("corel_bm", 0.3): {"milud": outcomes}}, {"kind": "negative-unlabeled"}
    run = make_run(cells, ["negative_prior"], protocol=protocol, published="milud-table2")
    accuracy, auc = Results(run, published_for(run)).summary.to_dict("records")
    assert accuracy.pop("low") < 0.7 < accuracy.pop("high")
    assert accuracy == {
        **{"dataset": "corel_bm", "negative_prior": 0.3, "method": "milud", "metric": "accuracy"},
        **{"mean": 0.7, "std": pytest.approx(0.02**0.5), "trials": 2, "published_mean": 0.662, "published_std": 0.04},
    }
    assert auc["metric"] == "auc" and np.isnan(auc["published_mean"])


def test_the_plot_against_the_paper_is_written_as_files(tmp_path):
    cells, protocol = {("corel_bm", 0.3): {"milud": [0.6, 0.8]}}, {"kind": "negative-unlabeled"}
    run = make_run(cells, ["negative_prior"], protocol=protocol, published="milud-table2")
    write_report(run, tmp_path, published_for(run))
    assert {path.name for path in tmp_path.glob("published.*")} == {"published.png", "published.pdf"}


@writing(Outputs({}))
def test_stale_figures_go_and_the_users_files_stay(tmp_path):
    figures = [{"name": "curve", "x": "n"}]
    write_report(make_run({("d", n): {"a": [0.5]} for n in (1, 2)}, ["n"], figures=figures), tmp_path)
    assert contents(tmp_path)["figure-curve.pdf"].startswith(b"%PDF")
    shutil.copy(tmp_path / "figure-curve.png", tmp_path / "kept.png")
    (tmp_path / "figure-mine.png").write_bytes(b"mine")
    write_report(make_run({("d", 1): {"a": ["failed: x"], "b": ["pending"]}}, ["n"], figures=figures), tmp_path)
    assert set(contents(tmp_path)) == {
        ".milrun-written",
        "kept.png",
        "figure-mine.png",
        "summary.csv",
        "differences.csv",
        "table.md",
        "table.tex",
        "report.html",
    }
    assert list(pd.read_csv(tmp_path / "summary.csv")["trials"]) == [0, 0]


@pytest.mark.parametrize("build", [mixed_run, odd_run])
def test_records_from_the_store_and_from_csv_give_the_same_bytes(build, tmp_path):
    run = build()
    write_records(run, tmp_path)
    write_report(run, tmp_path / "stored")
    write_report(read_records(tmp_path), tmp_path / "read")
    assert "differences.csv" in contents(tmp_path / "stored")
    assert contents(tmp_path / "stored") == contents(tmp_path / "read")


def test_the_cohort_table_follows_the_reading_down_to_the_labels(tmp_path):
    run = make_run({"d": {"a": [0.5]}})
    run.info["datasets"]["d"] |= {
        "flow": {"Files in the folder": 10_000, "Left out: not site=A": 9_960, "Bags in the study": 40},
        "counts": {"bags": 40, "events": 12, "unlabeled": 0, "features": 3, "instances": 90},
        "groups": {"count": 31, "column": "patient"},
        "outcome": to_plain(Survival(name="months")),
    }
    write_report(run, tmp_path)
    assert (tmp_path / "table.md").read_text(encoding="utf-8").partition("## Cohort")[2].splitlines()[4:10] == [
        "| target | months (survival) |",
        "| files in the folder | 10,000 |",
        "| left out: not site=A | 9,960 |",
        "| bags in the study | 40 |",
        "| groups (patient) | 31 |",
        "| events | 12 |",
    ]

import json

import pandas as pd
import pytest

from tests.synthetic import witness_bags, write_table


def test_saved_models_are_paired_and_get_a_runs_files(cli, tmp_path):
    write_table(tmp_path / "train.csv", *witness_bags(12, 12, shift=2))
    write_table(tmp_path / "test.csv", *witness_bags(15, 15, shift=2, seed=1))
    assert cli("fit", "train.csv", "--out", "a.milrun", "--method", "citation-knn").status == 0
    (tmp_path / "b.milrun").write_bytes((tmp_path / "a.milrun").read_bytes())
    assert "accuracy" in cli("evaluate", "a.milrun", "test.csv", "--metric", "acuracy").err
    result = cli("evaluate", "a.milrun", "b.milrun", "test.csv", "--metric", "f1", "--out", "out")
    assert result.status == 0 and "The best F1 is" in result.out, result.err
    first = pd.read_csv(tmp_path / "out/differences.csv").iloc[0]
    assert first[["metric", "method", "reference", "difference", "p"]].tolist() == ["f1", "b", "a", 0, 1]
    index = json.loads((tmp_path / "out/evaluation.json").read_text())
    auc = pd.read_csv(tmp_path / "out/summary.csv").query("metric == 'auc'").iloc[0]
    assert auc[["mean", "low", "high"]].tolist() == pytest.approx(list(index["metrics"]["a"]["auc"].values()))
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    facts = index["methods"]["a"]["sha256"], index["datasets"]["test.csv"]["sha256"], index["versions"]["numpy"]
    assert all(fact in page for fact in facts) and (tmp_path / "out/tables/cohort.tex").is_file()


def test_compare_leads_with_a_metric_that_applies(cli, tmp_path):
    write_table(tmp_path / "train.csv", *witness_bags(10, 10, shift=2))
    arguments = "compare", "train.csv", "--methods", "citation-knn", "--quick", "--jobs", 1, "--out", "out", "--metric"
    assert "choose from" in cli(*arguments, "rmse").err and not (tmp_path / "out").exists()
    assert "The mean sensitivity is" in cli(*arguments, "sensitivity").out

"""What is made from stored predictions: subgroups, targets, risk groups, and the intervals of a single split."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.statistics import logrank_test
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.coverage import screened_by_ridge
from milrun.core.errors import InputError
from milrun.core.outcomes.classes import TwoClasses
from milrun.core.outcomes.number import Margin, Number
from milrun.core.outcomes.several import Several
from milrun.core.outcomes.survival import Survival, survival_labels
from milrun.files import Outputs, writing
from milrun.report.analysis.predictions import log_rank, risk_groups
from milrun.report.output import RunResults, write_report
from tests.report.runs import make_run, predictions_of, run_of


def in_folds(found, repeats=2):
    rng = np.random.default_rng(0)
    return [found.at(fold) for _ in range(repeats) for fold in np.array_split(rng.permutation(len(found.table.ids)), 5)]


@writing(Outputs({}))
def test_a_subgroup_in_which_the_model_fails_shows(tmp_path):
    rng = np.random.default_rng(0)
    truth, kinds = rng.integers(2, size=400), np.repeat(["luminal", "=basal", None], [280, 118, 2])
    truth[-2:] = 0
    scores = rng.normal(size=400) + 3 * truth * (kinds == "luminal")
    trials = in_folds(
        predictions_of(TwoClasses(name="relapse"), truth, scores, subgroups=pd.DataFrame({"subtype": kinds}))
    )
    write_report(run_of({"m": trials}, metrics="auc", curves=False), tmp_path)
    table = pd.read_csv(tmp_path / "subgroups.csv")
    assert list(table) == ["column", "value", "method", "count", "metric", "mean", "low", "high"]
    assert dict(zip(table["value"], table["count"], strict=True)) == {"luminal": 280, "'=basal": 118, "(missing)": 2}
    luminal, basal, missing = table.to_dict("records")
    own = [found.at(np.flatnonzero(found.table.subgroups["subtype"] == "=basal")) for found in trials]
    assert basal["mean"] == pytest.approx(np.mean([roc_auc_score(found.truth, found.scores) for found in own]))
    assert basal["low"] < 0.5 < basal["high"] < luminal["low"] and np.isnan(missing["mean"])
    assert "AUC by subtype" in (tmp_path / "tables/subgroups.tex").read_text(encoding="utf-8")
    for name in ("table.md", "report.html"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "AUC by subtype" in text and "The target is relapse" in text
    assert (tmp_path / "forest-subgroups.pdf").is_file()
    write_report(make_run({"d": {"m": [0.5]}}), tmp_path)
    assert not list(tmp_path.glob("*subgroups*"))
    (tmp_path / "subgroups.csv").write_text("slide,subtype")
    with pytest.raises(InputError, match="milrun did not write"):
        write_report(run_of({"m": trials}, curves=False), tmp_path)


def test_a_single_split_gets_intervals_and_a_paired_test_from_its_groups(tmp_path, monkeypatch):
    monkeypatch.setattr("milrun.evaluation.intervals.RESAMPLES", 200)
    rng = np.random.default_rng(0)
    truth, noise, groups = rng.integers(2, size=40), rng.normal(size=40), np.arange(40)

    def reported(copies):
        bags = np.repeat(groups, copies)
        methods = {
            name: [predictions_of(TwoClasses(), truth[bags], (noise + signal * truth)[bags], groups=bags)]
            for name, signal in (("a", 1), ("b", 1.5))
        }
        write_report(run_of(methods, metrics="auc", curves=False), tmp_path)
        return pd.read_csv(tmp_path / "summary.csv").query("metric == 'auc'"), pd.read_csv(tmp_path / "differences.csv")

    (alone, _), (means, differences) = reported(1), reported(4)
    assert list(differences) == "dataset metric method reference difference low high p p_holm".split()  # noqa: SIM905
    # The two intervals overlap, yet the pairing shows b to be better. A group's copies are no further evidence.
    assert means["low"].max() < means["high"].min() and differences["low"][0] > 0 and differences["p_holm"][0] < 0.05
    np.testing.assert_allclose(means["high"] - means["low"], (alone["high"] - alone["low"]), rtol=0.15)


def test_the_range_over_subgroups_names_those_that_it_leaves_out():
    truth, kinds = np.tile([0, 1], 50), np.repeat(["a", "b", "tiny"], [44, 44, 12])
    scores = np.random.default_rng(0).normal(size=100) + 2 * truth * np.where(kinds == "tiny", -1, 1)
    found = predictions_of(TwoClasses(), truth, scores, subgroups=pd.DataFrame({"subtype": kinds}))
    assert "leaving out tiny as too small." in RunResults(run_of({"m": in_folds(found)})).report().opening[-1]


def test_single_splits_get_intervals_in_a_run_of_many_rows(monkeypatch):
    monkeypatch.setattr("milrun.report.analysis.predictions.FEW_RESAMPLES", 10)
    found = predictions_of(TwoClasses(), np.tile([0, 1], 20), np.random.default_rng(0).normal(size=40))
    run = make_run({name: {"m": [found.metrics()]} for name in "abcde"})
    means = RunResults(replace(run, predictions=dict.fromkeys(range(5), found))).summary().query("metric == 'auc'")
    assert (means["low"] < means["mean"]).sum() == 5


def test_a_screen_ranks_its_targets_and_names_those_it_skipped(tmp_path):
    run = run_of({"m": screened_by_ridge(np.random.default_rng(0), 3, groups=150)}, metrics="auc")
    run.info["datasets"]["d"]["skipped_targets"] = ["rare_gene"]
    write_report(run, tmp_path)
    table = pd.read_csv(tmp_path / "targets.csv")
    assert list(table) == ["target", "method", "count", "metric", "value", "low", "high", "p", "q"]
    assert set(table["target"][:3]) == set(table["target"][table["q"] < 0.05]) == {"gene0", "gene1", "gene2"}
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))
    assert ((table["p"] < 0.05) == (table["low"] > 0.5)).all() and set(table["count"]) == {300}
    means = pd.read_csv(tmp_path / "summary.csv").query("metric == 'auc'").set_index("target")["mean"]
    np.testing.assert_allclose(means[table["target"]], table["value"])
    text = (tmp_path / "table.md").read_text(encoding="utf-8")
    assert text.index("predicts 3 better than chance") < text.index("rare_gene") < text.index("The mean AUC")


def test_sites_that_hold_both_classes_do_not_blunt_a_screen():
    rng, outcome = np.random.default_rng(0), Several((TwoClasses(name="a"), TwoClasses(name="b")))
    labels, sites = rng.integers(2, size=(600, 2)).astype(float), np.arange(600) // 30
    found = predictions_of(outcome, labels, rng.normal(size=(600, 2)) + labels * [1, 0], groups=sites)
    run = run_of({"m": [found.at(np.flatnonzero(sites % 5 == fold)) for fold in range(5)]}, metrics="auc")
    assert [(part.name, test.q < 0.05) for part, test in RunResults(run).screens[0].ranking.items()] == [
        ("a", True),
        ("b", False),
    ]


@pytest.fixture
def patients():
    rng = np.random.default_rng(0)
    risks = rng.normal(size=100)
    return risks, survival_labels(rng.random(100) < 0.7, np.ceil(10 * rng.exponential(np.exp(-risks))))


def test_risk_groups_agree_with_lifelines(patients):
    risks, labels = patients
    groups, high = risk_groups([predictions_of(Survival(), labels, risks)]), risks > np.median(risks)
    expected = logrank_test(labels["time"][high], labels["time"][~high], labels["event"][high], labels["event"][~high])
    assert log_rank(groups, 1) == pytest.approx((expected.test_statistic, expected.p_value))
    curve, (times, survival) = (
        KaplanMeierFitter().fit(labels["time"][high], labels["event"][high]),
        groups["high risk"].survival(),
    )
    np.testing.assert_allclose(survival, curve.predict(times), atol=1e-12)
    assert [groups["high risk"].at_risk(time) for time in times] == curve.event_table["at_risk"][times].tolist()


def test_risk_groups_ignore_each_folds_scale_and_count_a_patient_once(patients, tmp_path):
    risks, labels = patients
    slides = np.repeat(np.arange(100), 2)
    found = predictions_of(Survival(), labels[slides], risks[slides], groups=slides)
    trials = [found.at(np.flatnonzero((slides // step) % 5 == fold)) for step in (1, 20) for fold in range(5)]
    groups = risk_groups([replace(trial, scores=trial.scores + 100 * n) for n, trial in enumerate(trials)])
    assert [group.at_risk(0) for group in groups.values()] == [50, 50]
    assert log_rank(groups, 1)[1] == log_rank(risk_groups(trials), 1)[1] < 1e-4
    hospitals = risk_groups([predictions_of(Survival(), labels, risks, groups=np.arange(100) % 3)])
    assert sum(group.at_risk(0) for group in hospitals.values()) == 100
    write_report(run_of({"m": trials}, metrics="c_index"), tmp_path)
    assert [path.name for path in tmp_path.glob("*.png")] == ["curve-kaplan-meier.png"]
    row = f"& {groups['high risk'].events.sum()} of 50 & {log_rank(groups, 1)[0]:.2f} & "
    assert row in (tmp_path / "tables/further-metrics.tex").read_text(encoding="utf-8")


def test_a_number_stands_beside_predicting_the_mean(tmp_path):
    truth = np.tile([40.0, 60.0], 50)
    predicted = truth + np.tile([2.0, 2, -2, -2], 25)
    found = predictions_of(Number(name="age"), truth, predicted, Margin(3, 50)(predicted))
    write_report(run_of({"m": in_folds(found)}, metrics=["rmse", "interval_coverage"]), tmp_path)
    text = (tmp_path / "table.md").read_text(encoding="utf-8")
    assert "| m | 2.000 ± 0.000 |" in text and "| predicting the mean | 10.000 ± 0.000 |" in text
    assert [path.name for path in tmp_path.glob("*.png")] == ["curve-predicted.png"]

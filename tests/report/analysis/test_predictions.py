"""What is made from stored predictions: subgroups, targets, risk groups, and the intervals of a single split."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.false_findings import cross_validated
from benchmarks.studies import Sample, folds_of, ridge
from milrun.core.errors import InputError
from milrun.core.outcomes.classes import ManyClasses, TwoClasses
from milrun.core.outcomes.number import Margin, Number
from milrun.core.outcomes.several import Several
from milrun.core.outcomes.survival import Survival, survival_labels
from milrun.core.table import BagTable
from milrun.files import Outputs, writing
from milrun.report.analysis.risk_groups import risk_groups
from milrun.report.output import Results, write_report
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


def test_a_single_split_gets_intervals_and_a_paired_test_from_its_groups(tmp_path):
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
    assert "leaving out tiny as too small." in Results(run_of({"m": in_folds(found)})).report().opening[-1]


def test_single_splits_get_intervals_in_a_run_of_many_rows(monkeypatch):
    monkeypatch.setattr("milrun.report.analysis.predictions.FEW_RESAMPLES", 10)
    found = predictions_of(TwoClasses(), np.tile([0, 1], 20), np.random.default_rng(0).normal(size=40))
    run = make_run({name: {"m": [found.metrics()]} for name in "abcde"})
    means = Results(replace(run, predictions=dict.fromkeys(range(5), found))).summary.query("metric == 'auc'")
    assert (means["low"] < means["mean"]).sum() == 5


def test_a_screen_ranks_its_targets_and_names_those_it_skipped(tmp_path):
    rng, outcome = np.random.default_rng(0), Several(tuple(TwoClasses(name=f"gene{number}") for number in range(20)))
    features = rng.normal(size=(300, 4))
    labels = (rng.normal(size=(300, 20)) + 2 * features[:, :1] * (np.arange(20) < 3) > 0.5).astype(float)
    study = Sample(features, BagTable.numbered(outcome, labels))
    run = run_of({"m": cross_validated(study, ridge, folds_of(study.table, rng))}, metrics="auc")
    run.info["datasets"]["d"]["skipped_targets"] = ["rare_gene"]
    write_report(run, tmp_path)
    table = pd.read_csv(tmp_path / "targets.csv")
    assert list(table) == ["target", "method", "count", "metric", "value", "low", "high", "p", "q"]
    assert set(table["target"][:3]) == set(table["target"][table["q"] < 0.05]) == {"gene0", "gene1", "gene2"}
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))
    assert (table["low"][:3] > 0.5).all() and set(table["count"]) == {300}
    means = pd.read_csv(tmp_path / "summary.csv").query("metric == 'auc'").set_index("target")["mean"]
    np.testing.assert_allclose(means[table["target"]], table["value"])
    text = (tmp_path / "table.md").read_text(encoding="utf-8")
    assert text.index("predicts 3 better than chance") < text.index("rare_gene") < text.index("The mean AUC")


def test_sites_that_hold_both_classes_do_not_blunt_a_screen():
    rng, outcome = np.random.default_rng(0), Several((TwoClasses(name="a"), TwoClasses(name="b")))
    labels, sites = rng.integers(2, size=(600, 2)).astype(float), np.arange(600) // 30
    found = predictions_of(outcome, labels, rng.normal(size=(600, 2)) + labels * [1, 0], groups=sites)
    run = run_of({"m": [found.at(np.flatnonzero(sites % 5 == fold)) for fold in range(5)]}, metrics="auc")
    assert [(part.name, test.adjusted < 0.05) for part, test in Results(run).screens[0].ranking.items()] == [
        ("a", True),
        ("b", False),
    ]


@pytest.fixture
def patients():
    rng = np.random.default_rng(0)
    risks = rng.normal(size=100)
    return risks, survival_labels(rng.random(100) < 0.7, np.ceil(10 * rng.exponential(np.exp(-risks))))


def test_risk_groups_are_cut_at_the_training_mean_and_agree_with_lifelines(patients):
    risks, labels = patients
    (groups, effect), high = risk_groups([predictions_of(Survival(), labels, risks + 0.5)], 0), risks > -0.5
    expected = CoxPHFitter().fit(pd.DataFrame(labels).assign(high=high), "time", "event", robust=True).summary
    assert effect.interval.value == pytest.approx(expected["exp(coef)"].item(), rel=1e-4)
    assert effect.interval.low == pytest.approx(expected["exp(coef) lower 95%"].item(), rel=0.1)
    curve = KaplanMeierFitter().fit(labels["time"][high], labels["event"][high])
    times, survival = groups["high risk"].survival()
    np.testing.assert_allclose(survival, curve.predict(times), atol=1e-12)
    assert [groups["high risk"].at_risk(time) for time in times] == curve.event_table["at_risk"][times].tolist()
    groups, effect = risk_groups([predictions_of(Survival(), labels, risks + 10)], 0)
    assert list(groups) == ["high risk"] and np.isnan(effect.p)


@pytest.mark.parametrize("hospitals", [False, True])
def test_risk_groups_count_a_patient_once(patients, tmp_path, hospitals):
    risks, labels = patients
    slides = np.repeat(np.arange(100), 2)
    groups = slides % 25 if hospitals else slides
    found = predictions_of(Survival(), labels[slides], risks[slides], groups=groups, patients=slides)
    trials = [found.at(np.flatnonzero((groups // step) % 5 == fold)) for step in (1, 5) for fold in range(5)]
    write_report(run_of({"m": trials}, metrics="c_index"), tmp_path)
    assert [path.name for path in tmp_path.glob("*.png")] == ["curve-kaplan-meier.png"]
    row = f"& {labels['event'][risks > 0].sum()} of {(risks > 0).sum()} & "
    assert row in (tmp_path / "tables/further-metrics.tex").read_text(encoding="utf-8")


def test_subgroups_that_are_also_the_groups_get_intervals_from_their_patients():
    rng, sites = np.random.default_rng(0), np.arange(200) // 40
    truth = rng.integers(2, size=200)
    found = predictions_of(
        TwoClasses(), truth, rng.normal(size=200) + truth, groups=sites, subgroups=pd.DataFrame({"site": sites})
    )
    results = Results(run_of({"m": [found.at(np.flatnonzero(sites == site)) for site in range(5)]}, metrics="auc"))
    widths = [np.ptp(part.cells["auc"].interval("m")) for part in results.subgroups[0].parts]
    assert len(widths) == 5 and 0.3 < np.median(widths) < 0.5 and all(0.1 < width < 0.55 for width in widths)
    assert any("Few groups" in caution.text for caution in results.report().cautions)


def test_splits_that_share_a_test_set_are_worth_no_more_than_it():
    rng, truth = np.random.default_rng(0), np.tile([0, 1], 30)
    scores = rng.normal(size=60)
    trials = [predictions_of(TwoClasses(), truth, scores + 0.05 * rng.normal(size=60)) for _ in range(5)]
    one, five = (
        Results(run_of({"m": own}, metrics="auc")).first.cells[0].interval("m") for own in (trials[:1], trials)
    )
    assert five.high - five.low == pytest.approx(one.high - one.low, rel=0.05)


def test_a_report_has_one_kind_of_interval_and_says_which():
    found = predictions_of(TwoClasses(), np.tile([0, 1], 40), np.random.default_rng(0).normal(size=80))

    def notes(without=(), **report):
        run = run_of({"a": in_folds(found), "b": in_folds(found)}, **report)
        run = replace(run, predictions={row: own for row, own in run.predictions.items() if row not in without})
        results = Results(run)
        assert all(bool(cell.resampled) == bool(run.resamples) for scores in results.metrics for cell in scores.cells)
        return " ".join(results.report().main_tables[0].notes)

    assert "from resampling the test bags" in notes() and "choice of splits only" in notes(test="paired")
    assert "corrected t-test on the trials" in notes(without=[19]) and "no stored predictions" in notes(without=[19])


def test_a_target_of_three_classes_is_not_shown_with_no_positives(tmp_path):
    rng, outcome = np.random.default_rng(0), Several((TwoClasses(name="a"), ManyClasses(tuple("xyz"), name="grade")))
    found = predictions_of(outcome, rng.integers([2, 3], size=(60, 2)).astype(float), rng.normal(size=(60, 4)))
    write_report(run_of({"m": in_folds(found)}, metrics="auc"), tmp_path)
    assert "| grade | 60 | – | – |" in (tmp_path / "table.md").read_text(encoding="utf-8")


def test_a_number_stands_beside_predicting_the_mean(tmp_path):
    truth = np.tile([40.0, 60.0], 50)
    predicted = truth + np.tile([2.0, 2, -2, -2], 25)
    found = predictions_of(Number(name="age"), truth, predicted, Margin(3, 50)(predicted))
    write_report(run_of({"m": in_folds(found)}, metrics=["rmse", "interval_coverage"]), tmp_path)
    text = (tmp_path / "table.md").read_text(encoding="utf-8")
    assert "| m | 2.000 ± 0.000 |" in text and "| predicting the mean | 10.000 ± 0.000 |" in text
    assert [path.name for path in tmp_path.glob("*.png")] == ["curve-predicted.png"]

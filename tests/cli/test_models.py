"""From a comparison to a decision: fit, inspect, evaluate, predict and look."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import brier_score_loss, roc_auc_score

import milrun
from milrun.experiment.config.loading import load_experiment
from milrun.experiment.run.plan import make_plan
from milrun.experiment.run.trial import draw_split
from tests.synthetic import patient_bags, witness_bags, write_table

(BAGS, Y), (NEW, NEW_Y) = witness_bags(25, 25, shift=2.5), witness_bags(30, 30, seed=1, shift=2.5)
BIRDS = np.array(["lark", "owl", "wren"])


@pytest.fixture
def ok(cli, tmp_path):
    write_table(tmp_path / "train.csv", BAGS, np.where(Y, "yes", "no"))
    write_table(tmp_path / "new.csv", NEW, np.where(NEW_Y, "yes", "no"), [f"n{number}" for number in range(60)])

    def run(command):
        result = cli(*command.split())
        assert result.status == 0, result.err
        return result

    return run


@pytest.mark.parametrize("method", ["auto", "mics"])
def test_a_saved_model_predicts_as_a_fresh_fit_does(ok, method):
    ok(f"fit train.csv --unlabeled new.csv --method {method} --out models/m")
    assert "warning" not in ok("predict models/m new.csv --out saved.csv").err
    ok(f"predict train.csv new.csv --method {method} --out fresh.csv")
    saved, model = pd.read_csv("saved.csv"), milrun.load_model("models/m")
    pd.testing.assert_frame_equal(saved, pd.read_csv("fresh.csv"), atol=1e-5)
    assert list(saved) == ["bag", "score", "label", "probability", "class"]
    assert brier_score_loss(NEW_Y, saved["probability"]) < 0.12
    for new in ("new.csv", pd.read_csv("new.csv").iloc[:, ::-1], NEW):
        assert model.predict(new).tolist() == saved["label"].tolist()
        np.testing.assert_allclose(model.predict_proba(new)[:, 1], saved["probability"], atol=1e-9)
    facts = json.loads(ok("inspect models/m --json").out)
    assert (facts["method"], facts["format"], facts["classes"]) == (method, 2, {"no": 25, "yes": 25})
    assert "training instances:  yes" in ok("inspect models/m").out


def test_new_data_has_its_own_encoding_and_decimal_mark(ok):
    pd.read_csv("train.csv").replace("b0", "é").to_csv("old.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    pd.read_csv("new.csv").replace("n0", "Zürich").to_csv("new.csv", index=False)
    ok("fit old.csv --encoding cp1252 --decimal , --method citation-knn --out m")
    ok("predict m new.csv --out out.csv")
    assert pd.read_csv("out.csv")["bag"][0] == "Zürich"


def test_evaluate_gives_intervals_and_a_report(ok, cli, tmp_path):
    ok("fit train.csv --method mi-kernel --out m")
    result = ok("evaluate m new.csv --json --out scores")
    metrics, rows = json.loads(result.out), pd.read_csv("scores/predictions.csv")
    assert metrics["auc"]["value"] == pytest.approx(roc_auc_score(NEW_Y, milrun.load_model("m").decision_function(NEW)))
    accuracy = (rows["label"] == rows["truth"]).mean()
    assert metrics["accuracy"]["value"] == pytest.approx(accuracy)
    width = 2 * 1.96 * np.sqrt(accuracy * (1 - accuracy) / 60)
    assert metrics["accuracy"]["high"] - metrics["accuracy"]["low"] == pytest.approx(width, abs=0.04)
    assert {"brier", "sensitivity", "specificity", "average_precision"} <= set(metrics)
    assert "warning" not in result.err
    assert (tmp_path / "scores/report.html").read_text().count("<img") == 3
    refused, meant = cli("evaluate", "m", "train.csv"), ok("evaluate m train.csv --group-column none")
    assert refused.status == 2
    assert all("50 of the 50 test bags were among the training bags" in each.err for each in (refused, meant))


def test_groups_widen_the_interval_and_are_recognised_from_training(ok, cli, tmp_path):
    bags, y, groups = patient_bags(24, 8)
    frame = pd.read_csv(write_table(tmp_path / "all.csv", bags, y)).assign(patient=np.repeat(groups, 5))
    frame["patient"] = "p" + frame["patient"].astype(str)
    frame[:500].to_csv("first.csv", index=False)  # this ends inside a patient
    frame[500:].to_csv("second.csv", index=False)
    frame[500:].drop(columns="patient").to_csv("nameless.csv", index=False)
    ok("fit first.csv --method citation-knn --out m")
    refused = cli("evaluate", "m", "second.csv")
    assert (
        refused.status == 2 and "1 of the 12 test groups were among the training groups, such as 'p12'" in refused.err
    )
    grouped, plain = ok("evaluate m second.csv --json --where patient!=p12"), ok("evaluate m nameless.csv --json")
    wide, narrow = (json.loads(result.out)["accuracy"] for result in (grouped, plain))
    assert wide["high"] - wide["low"] > 1.5 * (narrow["high"] - narrow["low"])


def test_drift_is_warned_of(ok, tmp_path):
    ok("fit train.csv --method citation-knn --out m")
    write_table(tmp_path / "moved.csv", [3 * bag for bag in NEW], np.where(NEW_Y, "yes", "no"))
    for command in ("evaluate m moved.csv --json", "predict m moved.csv --out out.csv"):
        assert "have drifted" in ok(command).err


def test_compare_tests_each_method_as_evaluate_would(ok, tmp_path):
    result = ok("compare train.csv --test new.csv --methods mi-kernel,citation-knn --quick --jobs 1 --out out")
    assert "tested on new.csv" in result.out
    ok("fit train.csv --method mi-kernel --out m")
    compared = json.loads((tmp_path / "out/test/evaluation.json").read_text())["metrics"]
    assert compared["mi-kernel"]["auc"] == pytest.approx(json.loads(ok("evaluate m new.csv --json").out)["auc"])


def test_compare_hides_the_test_bags_from_the_fit_as_a_saved_model_has_to(ok, tmp_path):
    ok("compare train.csv --methods citation-knn --quick --jobs 1 --out out")
    config = (tmp_path / "out/config.yaml").read_text()
    (tmp_path / "shown.yaml").write_text(config.replace("test_as_target: false", "test_as_target: true"))
    hidden, shown = (make_plan(load_experiment(tmp_path / name)) for name in ("out/config.yaml", "shown.yaml"))
    first, second = (draw_split(plan.jobs[0], plan.datasets["train"]) for plan in (hidden, shown))
    assert (first.training.unlabeled, first.standardized().training.unlabeled) == (None, None)
    assert (second.training.unlabeled, second.test_table.ids) == (second.test, first.test_table.ids)
    assert hidden.trials[0]["key"] != shown.trials[0]["key"]


def test_given_splits_that_leak_into_validation_or_test_one_class_are_told_of(ok):
    frame = pd.read_csv("train.csv")
    number = pd.factorize(frame["bag"])[0]
    part = np.where(number < 5, "test", np.where(number % 4, "train", "val"))
    frame.assign(split=part, patient=[f"p{(n + 1) // 2}" for n in number]).to_csv("given.csv", index=False)
    told = ok("compare given.csv --splits split --methods citation-knn --jobs 1 --out out").err
    assert ("up to 11 training or validation bags" in told, "test on one class only" in told) == (True, True)


@pytest.mark.parametrize(("rate", "message"), [(5, "0.05 for 5%"), (0.01, "at least 99 negative bags")])
def test_an_impossible_rate_is_refused_before_the_fit(ok, cli, rate, message):
    result = cli("fit", "train.csv", "--out", "m", "--false-alarm-rate", rate)
    assert (result.status, message in result.err, result.out) == (2, True, "")


def test_a_pile_is_flagged_at_a_false_alarm_rate(ok, cli, tmp_path):
    write_table(tmp_path / "clean.csv", witness_bags(0, 40, seed=2)[0], ["no"] * 40)
    ok("fit clean.csv --unlabeled new.csv --false-alarm-rate 0.1 --out m")
    ok("predict m new.csv --out pile.csv")
    ok("predict m clean.csv --out clean-out.csv")
    pile = pd.read_csv("pile.csv")
    assert (pile["label"] == (pile["score"] > 0)).all()
    assert pile["label"][NEW_Y == 0].mean() <= 0.3 < 0.7 < pile["label"][NEW_Y == 1].mean()
    assert pd.read_csv("clean-out.csv")["label"].mean() <= 0.1
    refused = cli("predict", "m", "new.csv", "--out", "x.csv", "--false-alarm-rate", 0.01)
    assert (refused.status, "at least 99 negative bags, and there are 40" in refused.err) == (2, True)


def test_three_classes_in_every_command(ok, tmp_path):
    kinds = np.arange(45) % 3
    for seed, name in enumerate(("a", "b")):
        bags = 3 * np.eye(3)[kinds, None] + np.random.default_rng(seed).normal(size=(45, 4, 3))
        write_table(tmp_path / f"{name}.csv", list(bags), BIRDS[kinds])
    assert json.loads(ok("inspect a.csv --json").out)["classes"] == dict.fromkeys(BIRDS, 15)
    ok("compare a.csv --quick --methods mi-kernel --jobs 1 --out out")
    assert pd.read_csv("out/trials.csv")["auc"].min() > 0.9
    ok("fit a.csv --method mi-kernel --out m")
    ok("predict m b.csv --out out.csv --instance-scores each.csv")
    table = pd.read_csv("out.csv")
    assert list(table) == ["bag", "score", "label", *(f"probability_{bird}" for bird in BIRDS)]
    assert (table["label"] == BIRDS[kinds]).mean() > 0.9
    np.testing.assert_allclose(table.iloc[:, 3:].sum(axis=1), 1)
    assert json.loads(ok("evaluate m b.csv --json").out)["f1"]["low"] > 0.8


@pytest.mark.draws
def test_instance_scores_carry_their_place_and_are_drawn(ok, tmp_path):
    bags, y = witness_bags(10, 10, sizes=(4, 5))
    ids = ["../up", "$a$", "A", "a", *map(str, range(16))]
    frame = pd.read_csv(write_table(tmp_path / "t.csv", bags, y, ids), dtype={"bag": str})
    frame = frame.assign(x=[0, 256] * 40, y=[0, 0, 256, 256] * 20, tile_label=np.r_[[1, 0, 0, 0] * 10, [0] * 40])
    frame.to_csv("t.csv", index=False)
    ok("fit t.csv --method mi-svm --out m")
    frame[:16].to_csv("few.csv", index=False)
    ok("predict m few.csv --out out.csv --instance-scores each.csv --heatmaps maps")
    each = pd.read_csv("each.csv")
    assert each.loc[each["score"].idxmax(), ["instance", "x", "y"]].tolist() == [1, 0, 0]
    assert each["row"].tolist() == list(range(2, 18))
    assert sorted(path.name for path in (tmp_path / "maps").glob("*.png")) == ["A-2.png", "a-3.png", "a.png", "up.png"]
    brightness = np.asarray(Image.open(tmp_path / "maps/up.png").convert("L"))
    height, width = brightness.shape
    assert brightness[height // 3, width // 4] > 50 + brightness[2 * height // 3, width // 2 + width // 8]
    assert json.loads(ok("evaluate m t.csv --json --group-column none").out)["instance_auc"]["value"] > 0.95


PLUG_IN = """
import numpy as np
from sklearn.base import BaseEstimator

class Largest(BaseEstimator):
    default_grid = {"cut": [99, 3]}

    def __init__(self, prior=None, cut=99):
        self.prior, self.cut = prior, cut

    def fit(self, bags, y):
        assert len(bags) > 9, "too few for me"
        return self

    def predict(self, bags):
        return np.array([bag.sum(axis=1).max() > self.cut for bag in bags])
"""


def test_a_plug_in_is_compared_and_predicts_but_is_not_saved(ok, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "largest", raising=False)
    (tmp_path / "largest.py").write_text(PLUG_IN)
    ok("compare train.csv --methods largest:Largest --quick --jobs 1 --out out")
    ok("predict train.csv new.csv --method largest:Largest --out out.csv")
    assert (pd.read_csv("out.csv")["label"] == NEW_Y).mean() > 0.7
    assert "holds no code" in cli("fit", "train.csv", "--method", "largest:Largest", "--out", "m").err
    write_table(tmp_path / "few.csv", BAGS[22:28], Y[22:28])
    failed = cli("predict", "few.csv", "new.csv", "--method", "largest:Largest", "--out", "out.csv")
    assert (failed.status, 'largest.py", line 12, in fit' in failed.err, "too few for me" in failed.err) == (
        2,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit train.csv --out new.csv", "would overwrite new.csv"),
        ("fit train.csv --out m2 --false-alarm-rate 5", "0.05 for 5%"),
        ("predict m new.csv --out out.csv --method mics", "this model is fitted"),
        ("predict m new.csv --out out.csv --heatmaps maps", "--coordinates"),
        ("predict m new.csv --out out.csv --positive-label no", "are for fitting"),
        ("predict cut new.csv --out out.csv", "cut is damaged"),
        ("inspect cut", "cut is damaged"),
        ("evaluate train.csv new.csv", "not a model"),
        ("evaluate m new.csv --out .", "would overwrite"),
    ],
)
def test_what_cannot_be_done_is_refused_and_nothing_is_lost(ok, cli, tmp_path, command, message):
    ok("fit train.csv --method citation-knn --out m")
    (tmp_path / "cut").write_bytes((tmp_path / "m").read_bytes()[:-99])
    (tmp_path / "table.md").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli(*command.split())
    assert (result.status, message in result.err) == (2, True), result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_pile_is_checked_for_leaks_and_keeps_its_own_groups(ok, cli):
    clean, pile = pd.read_csv("train.csv").query("label == 'no'"), pd.read_csv("new.csv").drop(columns="label")
    number = pd.factorize(pile["bag"])[0]
    pile = pile.assign(patient=[f"p{n // 3}" for n in number], clock=5 + number / 100)
    clean.assign(clock=pd.factorize(clean["bag"])[0] / 100).to_csv("clean.csv", index=False)
    pd.concat([pile, pile[number == 0].assign(bag="copy", patient="p99")]).to_csv("pile.csv", index=False)
    result = ok("fit clean.csv --unlabeled pile.csv --method citation-knn --out m")
    assert ("'clock', constant within the bags" in result.err, "exact copy" in result.err) == (True, True)
    assert "(estimated" in result.out
    groups = milrun.load_model("m").held_out.groups
    assert (len(set(groups)), groups[-1]) == (25 + 20, groups[25])
    clean.drop(columns="label").to_csv("bare.csv", index=False)
    assert "add a column `label`" in cli("fit", "bare.csv", "--unlabeled", "new.csv", "--out", "m2").err

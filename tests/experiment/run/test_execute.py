"""Which stored trials are reused, and which are run again."""

import sys

import pandas as pd
import pytest

from milrun.experiment.run import fingerprint
from tests.experiment.conftest import STUDY

OWN = """
import os
import numpy as np
from sklearn.base import BaseEstimator

class Own(BaseEstimator):
    def __init__(self, cut=0.0):
        self.cut = cut

    def fit(self, bags, y):
        if os.path.exists("broken"):
            raise RuntimeError("out of order")
        means = np.array([bag.mean(axis=0) for bag in bags])
        self.centres_ = means[y == 0].mean(axis=0), means[y == 1].mean(axis=0)
        return self

    def predict(self, bags):
        far, near = ([np.linalg.norm(bag.mean(axis=0) - centre) for bag in bags] for centre in self.centres_)
        return np.subtract(far, near) > self.cut
"""


def test_a_run_writes_the_contracts_files_and_then_resumes(run, tmp_path):
    first = run()
    assert (first.status, first.computed) == (0, 16)
    assert "MILUD" in first.out
    assert "16 trials run" in first.err
    header = (tmp_path / "out/trials.csv").read_text().partition("\n")[0]
    assert header.startswith(
        "dataset,negative_prior,method,trial,accuracy,balanced_accuracy,auc,f1,seconds,params,status"
    )
    summary = pd.read_csv(tmp_path / "out/summary.csv").query("metric == 'accuracy'")
    expected = first.trials.groupby(["dataset", "negative_prior", "method"], sort=False)["accuracy"].mean()
    assert summary["mean"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    again = run()
    assert again.computed == 0
    pd.testing.assert_frame_equal(again.trials, first.trials)
    assert run("--trials", 3).computed == 8
    assert run("--methods", "milud,pu-skc").computed == 8
    assert run("--seed", 1).computed == 16
    assert run(text=STUDY.replace("gamma_scale: 1", "gamma_scale: 2")).computed == 8


def test_changed_data_is_run_again(run, tmp_path):
    text = "datasets: [{name: a, path: a.csv}]\nprotocol: {kind: holdout}\nmethods: [citation-knn]\ntrials: 1"
    for last, computed in ((1, 1), (1, 0), (2, 1)):
        (tmp_path / "a.csv").write_text("bag,label,x\n" + "".join(f"{i},{i % 2},{i * last}.5\n" for i in range(12)))
        assert run(text=text).computed == computed


def test_an_own_estimator_is_tuned_fails_visibly_and_is_rerun_when_it_changes(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_method.py").write_text(OWN)
    text = STUDY.replace("citation-knn", "{name: own, method: 'own_method:Own', grid: {cut: [99, 0]}}")
    (tmp_path / "broken").touch()
    failed = run(text=text)
    own = failed.trials.query("method == 'own'")
    assert failed.status == 1
    assert set(own["status"]) == {"failed: RuntimeError: out of order"}
    assert own["accuracy"].isna().all()
    assert "out of order" in failed.err
    assert "failed" in (tmp_path / "out/table.md").read_text()
    (tmp_path / "broken").unlink()
    mended = run(text=text)
    assert (mended.status, mended.computed) == (0, 8)
    assert mended.trials.query("method == 'own'")["params"].mode()[0] == '{"cut": 0}'
    for addition, computed in (("# a comment\n", 0), ("CHANGED = 1\n", 8)):
        (tmp_path / "own_method.py").write_text(OWN + addition)
        fingerprint.fingerprint.cache_clear()
        fingerprint._parse.cache_clear()
        assert run(text=text).computed == computed


def test_an_approximated_trial_is_reused_only_under_its_own_memory_budget(run):
    text = "datasets: [corel_hd]\nprotocol: {kind: holdout, test_share: 0.1}\nselection: none\ntrials: 1\n"
    text += "methods: [{method: mi-kernel, params: {n_centres: 20}}]"
    # The exact form needs 40 bytes for each pair of the 180 training bags.
    for memory, computed, approximated in (("1MB", 1, True), ("1MB", 0, True), ("1GB", 1, False)):
        result = run("--memory", memory, text=text)
        assert (result.status, result.computed) == (0, computed)
        assert ("approximated" in result.trials["params"].item()) == approximated
    assert run("--memory", "2GB", text=text).computed == 0

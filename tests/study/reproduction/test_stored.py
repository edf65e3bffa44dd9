"""`reproduce --add`: a new method beside the stored trials."""

import json
import sys

import pandas as pd
import pytest

from milrun.evaluation.protocols.registry import PROTOCOLS
from milrun.experiment.config.loading import load_experiment
from milrun.experiment.run import plan
from milrun.experiment.store.records import read_info
from milrun.files import REFERENCE
from milrun.study.reproduction.experiments import shipped_experiments
from milrun.study.reproduction.stored import SPLITS_NAME
from tests.synthetic import numbers

# The same method as a stored one, so on the same splits it must get the stored scores.
AGAIN = "from milrun import CitationKNN\n\nclass Again(CitationKNN):\n    pass\n"
BLIND = """
from sklearn.base import BaseEstimator

class Blind(BaseEstimator):
    def fit(self, {}):
        return self

    def predict(self, bags):
        return [len(bag) % 2 for bag in bags]
"""
STORED = pd.read_csv(REFERENCE / "milud-table2/trials.csv").query("dataset == 'corel_hd'")


@pytest.fixture
def add(cli, tmp_path, monkeypatch):
    (tmp_path / "newcomer.py").write_text(AGAIN)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def go(*options, name="milud-table2", method="newcomer:Again"):
        return cli("reproduce", name, "--add", method, "--jobs", 1, "--out", "out", *options)

    return go


def test_only_the_new_method_is_run_and_on_the_stored_splits(add, cli, tmp_path):
    result = add("--datasets", "corel_hd,musk1", "--trials", 2)
    assert result.status == 0, result.err
    assert "8 trials run" in result.err and "no stored trials there: musk1" in result.err
    trials, place = numbers(tmp_path / "out"), ["negative_prior", "method", "trial", "accuracy", "auc"]
    ours, theirs = trials.query("method == 'Again'"), trials.query("method != 'Again'")
    assert theirs[place].to_numpy().tolist() == STORED.query("trial < 2")[place].to_numpy().tolist()
    # Only the folds for tuning differ, since they are seeded by the method's name.
    same = ours.merge(theirs.query("method == 'citation-knn'"), on=["negative_prior", "trial", "params"])
    assert len(same) > 0 and same["auc_x"].tolist() == pytest.approx(same["auc_y"].tolist())
    methods = read_info(tmp_path / "out")["methods"]
    assert [name for name, facts in methods.items() if not facts.get("stored")] == ["Again"]
    table = (tmp_path / "out/table.md").read_text("utf-8")
    assert "published" in table and "of Again" in table and "no predictions" not in result.err
    assert "ship with milrun: MILUD" in table and "Run: Again" in table
    assert cli("report", "out", "--percent", "--digits", 2).status == 0
    assert f"{100 * ours['accuracy'][:2].mean():.2f}" in (tmp_path / "out/table.md").read_text("utf-8")
    assert cli("report", "out").status == 0
    assert (tmp_path / "out/table.md").read_text("utf-8") == table
    assert "0 trials run and 4 reused" in add("--datasets", "corel_hd", "--trials", 1, "--methods", "milud").err
    assert numbers(tmp_path / "out")["method"].tolist() == ["Again", "milud"] * 4


@pytest.mark.parametrize("arguments", ["bags, y", "bags, y, unlabeled=None"])
def test_a_plug_in_is_said_to_have_seen_the_test_bags_only_if_it_takes_them(add, tmp_path, arguments):
    module = f"blind{len(arguments)}"
    (tmp_path / f"{module}.py").write_text(BLIND.format(arguments))
    options = "--datasets", "musk1", "--trials", 1, "--methods", "miles"
    add(*options, name="mics-table3", method=f"{module}:Blind")
    shown = (tmp_path / "out/table.md").read_text("utf-8")
    assert "Run: Blind" in shown and ("were shown to Blind" in shown) == ("unlabeled" in arguments)
    assert "miGraph" not in shown


def test_other_data_or_other_splits_are_refused_before_anything_is_written(add, tmp_path, monkeypatch):
    options, protocol, load = ("--datasets", "corel_hd"), PROTOCOLS["negative-unlabeled"], plan.load_dataset
    draw = protocol.draw

    def with_other_random_numbers(self, dataset, rng, part=0):
        rng.random()
        return draw(self, dataset, rng, part)

    with monkeypatch.context() as patch:
        patch.setattr(protocol, "draw", with_other_random_numbers)
        assert "is not the one that the stored trials were run on" in add(*options).err
    monkeypatch.setattr(plan, "load_dataset", lambda *_, **__: load("corel_bm"))
    assert "corel_hd is not the data" in add(*options).err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "keys", "message"),
    [
        (["--seed", 1], {}, "takes no other"),
        (["--datasets", "musk1"], {}, "only on corel_bm"),
        (["--methods", "mics"], {}, "unknown stored method"),
        ([], {"name": "all"}, "one experiment at a time"),
        ([], {"method": "newcomer.py:Again"}, "as newcomer:Again"),
        ([], {"method": "newcomer:Missing"}, "--add: cannot import"),
    ],
)
def test_what_cannot_be_set_beside_them_is_refused(add, options, keys, message):
    result = add(*options, **keys)
    assert (result.status, message in result.err) == (2, True), result.err


@pytest.mark.parametrize("name", [name for name in shipped_experiments() if (REFERENCE / name).is_dir()])
def test_the_stored_splits_are_recorded_and_are_the_configs(name):
    config, stored = load_experiment(shipped_experiments()[name]).config, read_info(REFERENCE / name)
    assert (config.protocol, config.seed) == (stored["config"]["protocol"], stored["config"]["seed"])
    recorded = json.loads((REFERENCE / name / SPLITS_NAME).read_bytes())
    assert {key.split(", ")[1] for key in recorded} == set(stored["datasets"]), "run scripts.record_splits"

"""What version 0.2.0 (commit cb58d4a) saved, said and documented. None of the expectations may be edited."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import milrun
from milrun.methods.registry import METHOD_INFO
from tests.conftest import needs_deep
from tests.manual import follow
from tests.released import freeze_0_2_0 as frozen
from tests.released.test_0_1_0 import records
from tests.synthetic import numbers

FOLDER = Path(__file__).parent / "0.2.0"
MANUAL = json.loads((FOLDER / "manual.json").read_text())
MODELS = [
    pytest.param(name, marks=[needs_deep] if method in METHOD_INFO and METHOD_INFO[method].extra else [])
    for name, (method, *_) in frozen.MODELS.items()
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("0.2.0")
    with tarfile.open(FOLDER / "models.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def answers(saved):
    return json.loads((saved / "answers.json").read_text())


def assert_close(found, expected, what=""):
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5, err_msg=what)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_says_what_it_said(name, saved, answers, tmp_path):
    model = milrun.load_model(saved / f"{name}.milrun")
    assert model.about["format"] == 1
    model.save(tmp_path / "again.milrun")
    for each in (model, milrun.load_model(tmp_path / "again.milrun")):
        for what, found in frozen.answers(each, frozen.MODELS[name][1]).items():
            assert_close(found, answers[name][what], what)


def test_a_loaded_models_estimator_has_its_parameters_and_attributes(saved):
    milud = milrun.load_model(saved / "milud-positives-pool.milrun").estimator
    assert isinstance(milud, milrun.MILUD)
    assert (milud.get_params()["mapping"], milud.prior_, milud.n_features_in_) == ("pool", 0.5, 7)
    assert milud.pool_.values.shape[1] == 7 and milud.generalization_bound() > 0
    assert len(milrun.load_model(saved / "mi-svm-three-classes.milrun").estimator.estimators_) == 3
    assert milrun.load_model(saved / "auto-new-negatives.milrun").estimator.new_negatives_
    assert milrun.load_model(saved / "migraph-approximate.milrun").approximated


def assert_same_table(found, expected):
    found, expected = pd.read_csv(found), pd.read_csv(expected)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", frozen.FITS)
def test_the_predict_command_reads_by_the_saved_schema(name, saved, cli):
    model, new = saved / f"{name}.milrun", saved / frozen.FITS[name][1]
    result = cli("predict", model, new, "--out", "bags.csv", "--instance-scores", "each.csv")
    assert result.status == 0, result.err
    assert_same_table("bags.csv", saved / f"{name}-bags.csv")
    assert_same_table("each.csv", saved / f"{name}-instances.csv")
    assert cli("inspect", model).status == 0


def test_the_evaluate_command_knows_the_saved_training_bags_and_groups(saved, cli):
    result = cli("evaluate", saved / "table.milrun", saved / "new.csv", "--json")
    assert "1 of the 8 test groups were among" in result.err and "test bags were among" not in result.err
    assert "16 of the 16 test bags were among" in cli("evaluate", saved / "table.milrun", saved / "table.csv").err


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    return tmp_path / "run"


@pytest.mark.parametrize("lost", [["trials.csv", "run.json", "predictions.parquet"], ["trials.sqlite"]])
def test_the_run_folder_opens_with_its_predictions(cli, stored, lost):
    trials, summary = numbers(stored), pd.read_csv(stored / "summary.csv")
    bags = pd.read_parquet(stored / "predictions.parquet")
    for name in ("summary.csv", *lost):
        (stored / name).unlink()
    result = cli("report", stored)
    assert result.status == 0 and "no predictions" not in result.err
    pd.testing.assert_frame_equal(numbers(stored)[trials.columns], trials)
    pd.testing.assert_frame_equal(pd.read_csv(stored / "summary.csv")[summary.columns], summary)
    pd.testing.assert_frame_equal(pd.read_parquet(stored / "predictions.parquet")[bags.columns], bags)


def test_the_run_folder_extends_with_the_same_random_numbers(cli, stored):
    trials, before = numbers(stored), records(stored)
    result = cli("run", "study.yaml", "--out", stored, "--trials", 2, "--jobs", 1)
    assert result.status == 0, result.err
    assert len(numbers(stored)) == 2 * len(trials)
    assert before.items() <= records(stored).items()
    place = list(trials.columns[: trials.columns.get_loc("trial") + 1])
    same = trials.query("dataset == 'two' or method == 'mean-pool'")  # many classes now share their tuning folds
    np.testing.assert_allclose(same[place].merge(numbers(stored), on=place)["accuracy"], same["accuracy"])


@pytest.mark.parametrize("page", MANUAL)
def test_the_manuals_programs_and_commands(page, cli, tmp_path, monkeypatch):
    # Every sixteenth pixel of the tutorial's images serves as well, in a fraction of the time.
    blocks = [(kind, code.replace("instances[images]", "instances[images, ::16]")) for kind, code in MANUAL[page]]
    # The changelog's step for a quick run's folder.
    blocks = [(kind, code.replace("report results/my-study", "report results/my-study-quick")) for kind, code in blocks]
    follow(blocks, cli, tmp_path, monkeypatch)

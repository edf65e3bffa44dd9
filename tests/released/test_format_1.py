"""What version 0.1.0 (commit 52e115e) computed, stored and documented. None of the expectations may be edited."""

import json
import lzma
import pickle
import re
import shutil
import sqlite3
from contextlib import closing
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import milrun
from tests.manual import follow
from tests.released import freeze
from tests.synthetic import numbers

FOLDER = Path(__file__).parent / "format-1"
SCORES, MANUAL, NAMES = (json.loads((FOLDER / f"{name}.json").read_text()) for name in ("scores", "manual", "names"))
PICKLES = pickle.loads(lzma.decompress((FOLDER / "pickles.xz").read_bytes()))
# These solvers stop at a tolerance, so another processor's rounding can end them a step apart.
TOLERANCES = dict.fromkeys(["mics", "mi-svm", "mi-svm+", "mi-kernel", "migraph", "misssvm"], 5e-3) | {"ki-svm": 0.05}
REBUILT = ("auto", "landmark-ridge")  # a new fit only resembles that version's, though its pickles score exactly


@pytest.mark.parametrize("method", SCORES)
def test_every_methods_scores(method):
    for setting, expected in SCORES[method].items():
        found = freeze.scores(freeze.fitted(method, setting), setting)
        if method in REBUILT:
            assert np.corrcoef(found, expected)[0, 1] > 0.85, setting
        else:
            np.testing.assert_allclose(found, expected, atol=TOLERANCES.get(method, 1e-4), rtol=1e-4, err_msg=setting)


@pytest.mark.parametrize(("method", "setting"), PICKLES)
def test_a_pickled_model_gives_its_scores(method, setting):
    model = pickle.loads(PICKLES[method, setting])
    np.testing.assert_allclose(freeze.scores(model, setting), SCORES[method][setting], atol=1e-4, rtol=1e-4)


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    return tmp_path / "run"


def records(folder):
    with closing(sqlite3.connect(folder / "trials.sqlite")) as connection:
        return {key: json.loads(record) for key, record in connection.execute("SELECT key, record FROM trials")}


@pytest.mark.parametrize("lost", [["trials.csv", "run.json"], ["trials.sqlite"]])
def test_the_run_folder_opens(cli, stored, lost):
    trials, summary = numbers(stored), pd.read_csv(stored / "summary.csv")
    for name in ("summary.csv", *lost):
        (stored / name).unlink()
    assert cli("report", stored).status == 0
    pd.testing.assert_frame_equal(numbers(stored)[trials.columns], trials)
    pd.testing.assert_frame_equal(pd.read_csv(stored / "summary.csv")[summary.columns], summary)


def test_the_run_folder_extends_with_the_same_random_numbers(cli, stored):
    trials, before = numbers(stored), records(stored)
    config = Path("study.yaml").read_text()  # with the changelog's steps, which ask by name for what was the default
    config = re.sub(r"(kind: (cross-validation|holdout),)", r"\1 test_as_target: true,", config)
    Path("study.yaml").write_text(config.replace("positive-unlabeled,", "positive-unlabeled, split: paper,"))
    result = cli("run", "study.yaml", "--out", stored, "--trials", 2, "--jobs", 1)
    assert result.status == 0, result.err
    assert len(numbers(stored)) == 2 * len(trials)
    assert before.items() <= records(stored).items()
    place = list(trials.columns[: trials.columns.get_loc("trial") + 1])
    again = trials[place].merge(numbers(stored), on=place)
    for metric in ("accuracy", "auc", "positive_rate", "test_ratio"):
        np.testing.assert_allclose(again[metric], trials[metric], atol=0.003)


def test_the_tutorials_programs_and_commands(cli, tmp_path, monkeypatch):
    # The other pages' examples are all in the manual of 0.2.0, which test_0_2_0.py follows.
    follow(MANUAL["tutorial.md"], cli, tmp_path, monkeypatch)


def test_public_names():
    assert set(NAMES) <= set(milrun.__all__)
    assert all(getattr(milrun, name).__name__ == name for name in NAMES)


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("methods.base", "BagClassifier SVMClassifier Grid Positive NonNegative Share Count"),
        ("methods.registry", "METHODS make_method"),
        ("methods.task", "Task Labeled balanced"),
        ("methods.tuning", "Tuned"),
        ("methods.milud", "MILUD"),
        ("numerics.kernels", "set_kernel set_norms gaussian similarity expansion instance_gram uniform"),
        ("numerics.sharing", "Workspace View Centres"),
        ("numerics.budget", "memory_budget"),
        ("numerics.smo", "solve"),
        ("protocols.registry", "PROTOCOLS"),
        ("protocols.split", "Protocol Split"),
        ("data.readers.registry", "LAYOUTS"),
        ("data.dataset", "Dataset POSITIVE NEGATIVE UNLABELED"),
        ("experiment.records", "FORMAT read_records"),
        ("experiment.trial", "run_job"),
        ("experiment.metrics", "classification_metrics"),
        ("bags", "Bags Array"),
        ("labels", "is_positive"),
        ("errors", "InputError"),
        ("files", "write_atomically"),
    ],
)
def test_import_paths(module, names):
    found = import_module(f"milrun.{module}")
    assert [name for name in names.split() if not hasattr(found, name)] == []

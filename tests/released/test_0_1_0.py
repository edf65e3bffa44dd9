"""What version 0.1.0 (commit 52e115e) computed, stored and documented. None of the expectations may be edited."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.manual import follow
from tests.released import freeze_0_1_0 as freeze
from tests.synthetic import numbers

FOLDER = Path(__file__).parent / "0.1.0"
SCORES, MANUAL = (json.loads((FOLDER / f"{name}.json").read_text()) for name in ("scores", "manual"))
# These solvers stop at a tolerance, so another processor's rounding can end them a step apart.
TOLERANCES = dict.fromkeys(["mics", "mi-svm", "mi-svm+", "mi-kernel", "migraph", "misssvm"], 5e-3) | {"ki-svm": 0.05}
REBUILT = ("auto", "landmark-ridge")  # a new fit only resembles that version's


@pytest.mark.parametrize("method", SCORES)
def test_every_methods_scores(method):
    for setting, expected in SCORES[method].items():
        found = freeze.scores(freeze.fitted(method, setting), setting)
        if method in REBUILT:
            assert np.corrcoef(found, expected)[0, 1] > 0.85, setting
        else:
            np.testing.assert_allclose(found, expected, atol=TOLERANCES.get(method, 1e-4), rtol=1e-4, err_msg=setting)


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
    config = config.replace("biased-sampling,", "biased-sampling, stratified: false,")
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

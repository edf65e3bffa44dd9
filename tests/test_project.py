"""The docs' examples and tables, the drift check, and the wheel."""

import os
import re
import subprocess
import sys
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from milrun.core.findings import Finding
from scripts import check_drift, update_docs
from scripts.headline import run
from tests.conftest import ROOT
from tests.manual import follow
from tests.synthetic import milrun_process

PAGES = {page.name: page for page in update_docs.PAGES}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if {"python", "yaml", "console"} & dict(blocks(page)).keys()])
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    names = follow(blocks(page), cli, tmp_path, monkeypatch)
    if page == "tutorial.md":
        for folder in ("comparison", "evaluation"):
            assert pd.read_csv(tmp_path / folder / "summary.csv")["mean"].max() > 0.7
        assert len(list((tmp_path / "maps").glob("P10?-?.png"))) == 6
        tiles = pd.read_csv(tmp_path / "tiles.csv")
        trousers = tiles["instance"] <= names["burden"][tiles["bag"].str[1:].astype(int)]
        assert roc_auc_score(trousers, tiles["score"]) > 0.85


@pytest.mark.parametrize("page", PAGES)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = PAGES[page].read_text(encoding="utf-8")
    assert update_docs.refilled(text) == text, "run `make docs`"
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (PAGES[page].parent / target).exists()


def test_the_drift_check_can_fail():
    reference = run("mics-table2")
    trials = reference.trials.query("trial < 2")

    def problems(changed):
        return check_drift.problems({"a": replace(reference, trials=changed)}, {"a": reference})

    assert problems(trials) == []
    drifted = trials.assign(accuracy=trials["accuracy"] - 0.03 * (trials["method"] == "mics"))
    assert problems(drifted) == ["mics has drifted by 0.0150"]
    assert problems(trials.assign(status="failed: no")) == ["a: failed: no"]
    assert problems(trials.assign(trial=999)) == ["no trial could be compared"]


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert next(tmp_path.glob("*.whl")).stat().st_size < 15e6
    stored = tmp_path / "site/milrun/shipped/results/reference/milud-baselines"
    for path in (stored / "run.json", stored / "trials.csv"):
        path.write_text(path.read_text("utf-8").replace("amilgdm plain", "from the wheel"), "utf-8")
    arguments = "reproduce", "milud-baselines", "--quick", "--trials", 1, "--add", "milrun:CitationKNN", "--jobs", 1
    result = milrun_process(*arguments, cwd=tmp_path, PYTHONPATH=os.fspath(tmp_path / "site"))
    assert result.returncode == 0, result.stderr
    assert "from the wheel" in (tmp_path / "results/milud-baselines-quick/report.html").read_text("utf-8")


def test_the_manual_lists_every_finding_with_its_action():
    actions = [finding.action for finding in Finding]
    listed = re.findall(rf"^\| [^|]+ \| ({'|'.join(set(actions))}) \|", PAGES["leaks.md"].read_text("utf-8"), re.M)
    assert listed == actions


def test_the_manual_stays_short():
    words = {name: len(page.read_text("utf-8").split()) for name, page in PAGES.items()}
    assert sum(words.values()) < 18_000, words

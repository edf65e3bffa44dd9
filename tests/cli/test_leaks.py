"""On noise labels with each trap in them, every default route scores at chance or warns."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.synthetic import patient_bags, write_table


def trap(name, path):
    bags, y, groups = patient_bags(90, 2, seed=1) if "patient" in name else patient_bags(120, 1)
    if name == "copies":
        bags, y = bags[:90] * 2, np.tile(y[:90], 2)
    order = np.argsort(y, kind="stable")  # so that a row counter tells the label
    frame = pd.read_csv(write_table(path, [bags[n] for n in order], y[order]))
    noise = np.repeat(np.random.default_rng(1).random(len(y)), 5)
    extra = {
        "patients": lambda: {"donor": [f"d{group}" for group in np.repeat(groups[order], 5)]},
        "row counter": lambda: {"line": 3 * np.arange(len(frame)) + 7},
        "numeric id": lambda: {"case_id": 1000 + np.arange(len(frame)) // 5},
        "label copy": lambda: {"status": 2 - frame["label"]},
        "time stamp": lambda: {"clock": np.sqrt(np.arange(len(frame)) + 0.5)},
        "label source": lambda: {"potency": frame["label"] + noise},
    }.get(name, dict)
    frame.assign(**extra()).to_csv(path, index=False)


HANDLED, WARNED = (
    ["patients", "copies", "row counter", "numeric id", "label copy"],
    {"unnamed patients": "near twin", "label source": "potency", "time stamp": "clock"},
)
COMPARE = "compare a.csv --quick --methods auto,citation-knn"
HOLDOUT = "datasets: [{name: a, path: a.csv}]\nprotocol: {kind: holdout}\nmethods: [auto]\ntrials: 4"


@pytest.mark.parametrize(("name", "route"), [("patients", "run a.yaml"), *((name, COMPARE) for name in HANDLED)])
def test_a_trap_that_can_be_removed_leaves_chance(cli, tmp_path, name, route):
    trap(name, tmp_path / "a.csv")
    (tmp_path / "a.yaml").write_text(HOLDOUT)
    result = cli(*route.split(), "--jobs", 1, "--out", "out")
    assert result.status == 0, result.err
    assert pd.read_csv("out/trials.csv").groupby("method")["auc"].mean().max() < 0.66
    assert "notice: a: " in result.err or "warning: a: " in result.err


@pytest.mark.parametrize(("name", "words"), WARNED.items())
def test_any_other_is_warned_of_everywhere(cli, tmp_path, name, words):
    trap(name, tmp_path / "a.csv")
    assert words in json.loads(cli("inspect", "a.csv", "--json").out)["warnings"][0]
    assert words in cli("predict", "a.csv", "a.csv", "--out", "out.csv", "--method", "citation-knn").err
    assert words in cli("compare", "a.csv", "--quick", "--methods", "auto", "--jobs", 1, "--out", "out").err
    assert pd.read_csv("out/trials.csv")["auc"].mean() > 0.7  # so the warning is needed
    assert all(words in (tmp_path / "out" / file).read_text() for file in ("table.md", "table.tex", "report.html"))


@pytest.mark.parametrize("kind", ["negative-unlabeled", "positive-unlabeled"])
@pytest.mark.parametrize("split", ["", ", split: disjoint"])
def test_copies_that_a_protocol_makes_are_warned_of(cli, tmp_path, kind, split):
    trap("none", tmp_path / "a.csv")
    (tmp_path / "a.yaml").write_text(HOLDOUT.replace("holdout", kind + split).replace("auto", "citation-knn"))
    said = " ".join(cli("run", "a.yaml", "--jobs", 1, "--out", "out").out.split())
    texts = [said, *((tmp_path / "out" / file).read_text() for file in ("table.md", "report.html"))]
    assert ["copies of a bag are in both" in text for text in texts] == [not split] * 3
    assert not split or pd.read_csv("out/trials.csv")["auc"].mean() < 0.62


def test_a_given_split_through_a_group_is_run_with_a_warning(cli, tmp_path):
    trap("patients", tmp_path / "a.csv")
    pd.read_csv("a.csv").assign(fold=np.arange(900) // 5 % 3).to_csv("a.csv", index=False)
    result = cli("compare", "a.csv", "--splits", "fold", "--methods", "citation-knn", "--jobs", 1, "--out", "out")
    assert (result.status, "3 of the 3 given splits cut through groups" in result.err) == (0, True)
    assert len(pd.read_csv("out/trials.csv")) == 3

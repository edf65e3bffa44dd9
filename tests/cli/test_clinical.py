"""What a clinical study gets from the command line: effects, characteristics, screens, and no false certainty."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SURVIVAL = "--time-column", "months", "--event-column", "died", "--covariates", "age,stage"
QUICKLY = "--quick", "--jobs", 1, "--methods", "mean-pool", "--out", "out"


def write(name, seed=0, patients=120, **columns):
    """Two slides a patient. `columns` are functions of a random generator and the slides' true signal."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=patients)
    table = pd.DataFrame({key: make(rng, signal) for key, make in columns.items()})
    table = table.assign(patient=[f"{name[0]}{number}" for number in range(patients)]).loc[
        np.repeat(range(patients), 6)
    ]
    features = pd.DataFrame(rng.normal(size=(len(table), 3)) + np.outer(signal[table.index], [1, 0, 0]), table.index)
    table = pd.concat([table, features.add_prefix("f")], axis=1)
    table.assign(bag=table["patient"] + np.tile(list("aaabbb"), patients)).to_csv(name, index=False)


def write_survival(name, seed=0):
    write(
        name,
        seed,
        months=lambda rng, signal: rng.exponential(20 * np.exp(-signal)).round(1) + 0.1,
        died=lambda rng, signal: (rng.random(len(signal)) < 0.7) * 1,
        age=lambda rng, signal: rng.integers(40, 80, len(signal)),
        stage=lambda rng, signal: rng.choice(["I", "I", "≥II", None], len(signal)),
    )


def same_report_without_the_store(cli, *names):
    shutil.copytree("out", "copy", ignore=shutil.ignore_patterns("*.sqlite"))
    assert cli("report", "copy").status == 0
    for name in names:
        pd.testing.assert_frame_equal(pd.read_csv(f"out/{name}"), pd.read_csv(f"copy/{name}"), rtol=1e-5)


def test_a_comparison_with_covariates_has_their_effects_and_the_patients_characteristics(cli):
    write_survival("a.csv")
    said = cli("compare", "a.csv", *SURVIVAL, *QUICKLY).out
    effects, text = pd.read_csv("out/effects.csv"), Path("out/table.md").read_text("utf-8")
    assert list(effects) == ["method", "term", "estimate", "low", "high", "p"]
    assert list(effects["term"]) == ["instances", "age", "stage=≥II vs I"] and effects["low"][0] > 1 > effects["low"][1]
    assert "The instances add to the covariates: their adjusted hazard ratio is" in said and "c-index by +0." in said
    assert "| patients | 120 |" in text and "| stage: (missing) |" in text and Path("out/forest-effects.pdf").is_file()
    same_report_without_the_store(cli, "effects.csv", "summary.csv")


def test_a_config_that_only_joins_the_covariates_still_gets_effects(cli):
    write_survival("a.csv")
    cli("compare", "a.csv", *SURVIVAL, *QUICKLY)
    expected = pd.read_csv("out/effects.csv")["estimate"]
    changes = "--set", "methods=[mean-pool]", "--set", "report.reference=mean-pool"
    assert cli("run", "out/config.yaml", *changes, "--jobs", 1, "--out", "out").status == 0
    np.testing.assert_allclose(pd.read_csv("out/effects.csv")["estimate"], expected, rtol=1e-4)
    same_report_without_the_store(cli, "effects.csv")


def test_evaluate_sets_a_model_against_its_covariates_alone(cli):
    write_survival("a.csv"), write_survival("b.csv", 1)
    for method in ("mean-pool", "covariates"):
        cli("fit", "a.csv", *SURVIVAL, "--method", method, "--out", method)
    assert "The instances add" in cli("evaluate", "mean-pool", "b.csv", "--out", "out").out
    metrics = json.loads(Path("out/evaluation.json").read_bytes())["metrics"]
    own, alone = (json.loads(cli("evaluate", name, "b.csv", "--json").out) for name in ("mean-pool", "covariates"))
    assert metrics == {"covariates": alone, "mean-pool + covariates": own}
    assert pd.read_csv("out/effects.csv")["low"][0] > 1 and pd.read_csv("out/predictions.csv")["method"].nunique() == 1


def test_a_screen_fits_its_first_method_to_permuted_targets(cli):
    genes = {f"g{n}": lambda rng, signal, n=n: (rng.normal(size=120) + 2 * signal * (n < 2) > 0) * 1 for n in range(12)}
    write("a.csv", **genes)
    assert cli("compare", "a.csv", "--label-column", ",".join(genes), *QUICKLY, "--methods", "auto").status == 0
    targets, copies = pd.read_csv("out/targets.csv"), pd.read_parquet("out/predictions-permuted.parquet")
    assert set(targets["target"][targets["q"] < 0.05]) == {"g0", "g1"} and len(copies) == 240 * 300
    same_report_without_the_store(cli, "targets.csv")


@pytest.mark.parametrize(("values", "blank"), [([0, 1] * 3, "probability"), (np.arange(6) * 1.5, "low")])
def test_few_patients_give_no_certainty_and_the_reason(cli, values, blank):
    (
        write("a.csv", patients=6, label=lambda rng, signal: values),
        write("b.csv", patients=3, x=lambda _, signal: 0 * signal),
    )
    task = ["--task", "regression"] * (blank == "low")
    assert "there are no pr" in cli("fit", "a.csv", *task, "--group-column", "patient", "--out", "model").err
    assert cli("predict", "model", "b.csv", "--out", "said.csv").status == 0
    assert pd.read_csv("said.csv")[blank].isna().all()

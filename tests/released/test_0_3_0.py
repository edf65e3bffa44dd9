"""What version 0.3.0 (commit dd4aa50) saved, said and documented. None of the expectations may be edited."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import milrun
from tests.manual import follow
from tests.released import freeze_0_3_0 as frozen
from tests.released.test_0_1_0 import records
from tests.synthetic import numbers

FOLDER = Path(__file__).parent / "0.3.0"
MANUAL = json.loads((FOLDER / "manual.json").read_text())


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(FOLDER / "stored.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4
        archive.extractall(tmp_path)
    return tmp_path


def assert_same_table(found, expected):
    found, expected = pd.read_csv(found), pd.read_csv(expected)
    # Some scorers work in single precision, as each processor rounds.
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", frozen.FITS)
def test_a_model_reads_its_columns_and_says_what_it_said(name, saved_again, stored, cli):
    if saved_again:
        milrun.load_model(f"{name}.milrun").save(f"{name}.milrun")
    result = cli(*frozen.predicting(name).split(), "--out", "bags.csv", "--instance-scores", "each.csv")
    assert result.status == 0, result.err
    assert_same_table("bags.csv", f"{name}-bags.csv")
    assert_same_table("each.csv", f"{name}-instances.csv")
    assert cli("inspect", f"{name}.milrun").status == 0


@pytest.mark.parametrize("name", [name for name in frozen.FITS if name != "one-class"])
def test_a_model_measures_what_it_measured(name, stored, cli):
    [expected] = json.loads((stored / f"{name}.json").read_text())["metrics"].values()
    result = cli("evaluate", f"{name}.milrun", "new.csv", "--json")
    assert result.status == 0, result.err
    found = json.loads(result.out)
    for metric, interval in expected.items():
        assert found[metric]["value"] == pytest.approx(interval["value"], rel=0.01, abs=0.01), metric


@pytest.mark.parametrize("lost", [["trials.csv", "run.json", "predictions.parquet"], ["trials.sqlite"]])
def test_the_run_folder_opens_with_its_predictions(cli, stored, lost):
    folder = stored / "run"
    assert json.loads((folder / "run.json").read_text())["format"] == 3
    trials, summary = numbers(folder), pd.read_csv(folder / "summary.csv")
    bags, means = pd.read_parquet(folder / "predictions.parquet"), ["dataset", "method", "metric", "mean"]
    for name in ("summary.csv", *lost):
        (folder / name).unlink()
    result = cli("report", folder)
    assert result.status == 0 and "no predictions" not in result.err, result.err
    pd.testing.assert_frame_equal(numbers(folder)[trials.columns], trials)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "summary.csv")[means], summary[means])
    as_numbers = dict.fromkeys(["low", "high", "training_mean"], float)  # which that version wrote as text
    again = pd.read_parquet(folder / "predictions.parquet")[bags.columns]
    pd.testing.assert_frame_equal(again.astype(as_numbers), bags.astype(as_numbers))


def test_the_config_extends_its_run_folder_on_the_same_splits(cli, stored):
    def tested():
        bags = pd.read_parquet("run/predictions.parquet").query("trial < 2")
        return set(zip(bags["dataset"], bags["trial"], bags["bag"], strict=True))

    before, splits, count = records(stored / "run"), tested(), len(numbers(stored / "run"))
    result = cli("run", "study.yaml", "--out", "run", "--trials", 2, "--jobs", 1)
    assert result.status == 0, result.err
    assert len(numbers(stored / "run")) == 2 * count
    assert before.items() <= records(stored / "run").items()
    assert tested() == splits


@pytest.mark.parametrize("page", MANUAL)
def test_the_manuals_programs_and_commands(page, cli, tmp_path, monkeypatch):
    # Every sixteenth pixel of the tutorial's images serves as well, in a fraction of the time.
    blocks = [(kind, code.replace("features=tiles", "features=tiles[:, ::16]")) for kind, code in MANUAL[page]]
    follow(blocks, cli, tmp_path, monkeypatch)

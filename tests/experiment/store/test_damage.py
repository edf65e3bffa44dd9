"""Damage to a run's files is named, and costs only the trials that it touched."""

import json
import shutil
import sqlite3
import warnings
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from milrun import InputError
from milrun.experiment.config.loading import Experiment
from milrun.experiment.run.execute import execute
from milrun.experiment.run.plan import make_plan
from milrun.experiment.store.database import load_run, open_store
from milrun.experiment.store.predictions_file import write_predictions
from milrun.experiment.store.records import write_records

TRIALS = 24
CONFIG = {
    "name": "study",
    "datasets": ["corel_hd"],
    "protocol": {"kind": "holdout"},
    "methods": ["citation-knn"],
    "selection": "none",
    "trials": TRIALS,
    "report": {"curves": False},
}
NAMED = r"damaged records(.|\n)*Damaged:\n  dataset corel_hd, method citation-knn, trial 1$"
UNCHECKED = "UPDATE trials SET record = json_remove(record, '$.crc32')"  # as records were first stored


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return make_plan(Experiment.from_dict(CONFIG, tmp_path_factory.mktemp("config")))


@pytest.fixture(scope="module")
def whole(plan, tmp_path_factory):
    run = execute(plan, folder := tmp_path_factory.mktemp("whole"), 1)
    write_records(run, folder)
    write_predictions(run, folder)
    return folder


@pytest.fixture
def out(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "out")


def change(folder, *statements):
    with closing(sqlite3.connect(folder / "trials.sqlite")) as connection:
        connection.executescript(";".join(statements))


def assert_mended(folder, whole):
    with warnings.catch_warnings(action="error"):
        ours, theirs = load_run(folder), load_run(whole)
    pd.testing.assert_frame_equal(ours.trials.drop(columns="seconds"), theirs.trials.drop(columns="seconds"))
    np.testing.assert_equal(*({row: item.scores for row, item in run.predictions.items()} for run in (ours, theirs)))


MISSHAPEN = [
    "UPDATE trials SET record = substr(record, 1, 40)",
    "UPDATE trials SET record = CAST(x'7bff22' AS TEXT)",
    "UPDATE trials SET record = ''",
    "UPDATE trials SET record = '[1]'",
    "UPDATE trials SET record = '{}'",
    "UPDATE trials SET record = json_set(record, '$.status', 'oj')",
    "UPDATE trials SET record = json_set(record, '$.accuracy', 'high')",
    "UPDATE trials SET record = json_set(record, '$.params', '{')",
    "UPDATE trials SET record = json_set(record, '$.warnings', 3)",
    "UPDATE predictions SET content = substr(content, 1, 30)",
    "UPDATE predictions SET content = substr(content, 1, length(content) - 9)",
    "UPDATE predictions SET content = 7",
]
PLAUSIBLE = [
    "UPDATE trials SET record = json_set(record, '$.accuracy', 0.123)",
    "UPDATE trials SET record = json_remove(record, '$.auc')",
    "UPDATE predictions SET content = (SELECT content FROM predictions WHERE key LIKE '%-2')",
    "DELETE FROM predictions",
]


@pytest.mark.parametrize(
    "steps", [*([UNCHECKED, step] for step in MISSHAPEN), *([step] for step in PLAUSIBLE)], ids=str
)
def test_a_damaged_trial_is_named_and_run_again_alone(plan, whole, out, steps):
    change(out, ";".join(steps) + " WHERE key LIKE '%-1'")
    with pytest.warns(UserWarning, match=NAMED):
        run = load_run(out)
    assert run.trials.index[run.trials["status"] != "ok"].tolist() == [1]
    assert set(range(TRIALS)) - run.predictions.keys() == {1}
    with pytest.warns(UserWarning, match=NAMED):
        assert execute(plan, out, 1).info["timing"]["computed"] == 1
    assert_mended(out, whole)


def test_the_commands_on_a_damaged_trial_and_run_json(cli, out, tmp_path):
    (tmp_path / "study.yaml").write_text(json.dumps(CONFIG))
    change(out, f"{MISSHAPEN[0]} WHERE key LIKE '%-1'")
    for command, status in ((["report", out], 1), (["run", "study.yaml", "--out", out, "--jobs", 1], 0)):
        (out / "run.json").write_text('{"format": 2, "con')
        result = cli(*command)
        assert (result.status, "citation-knn, trial 1" in result.err) == (status, True)
        assert "run.json is damaged" in result.err
        assert ("is damaged; run the config again" in (out / "report.html").read_text()) == bool(status)
        assert json.loads((out / "run.json").read_text())["config"]["trials"] == TRIALS
    assert f"1 trials run and {TRIALS - 1} reused" in result.err


@pytest.mark.parametrize("fault", ["record", "file"])
def test_damage_in_a_run_that_is_borrowed_from_stops_nothing(plan, whole, out, tmp_path, fault):
    change(out, f"{MISSHAPEN[0]} WHERE key LIKE '%-1'")
    if fault == "file":
        (out / "trials.sqlite").write_bytes(b"not a database" * 99)
    (tmp_path / "new").mkdir()
    with pytest.warns(UserWarning, match="damaged"):
        assert execute(plan, tmp_path / "new", 1, borrow_from=[out, whole]).info["timing"]["computed"] == 0
    assert_mended(tmp_path / "new", whole)


@pytest.mark.parametrize("fault", ["record's page", "index", "cut short", "table"])
def test_the_readable_trials_of_a_damaged_file_are_kept(plan, whole, out, fault):
    path, size = out / "trials.sqlite", 4096
    content = bytearray(path.read_bytes())
    # The third page is the index of the trials' keys.
    start = size * (2 if fault == "index" else content.rindex(b'"status": "ok"') // size)
    if fault == "table":
        change(out, "DROP TABLE last_run")
    elif fault == "cut short":
        path.write_bytes(content[: -3 * size - 5])
    else:
        path.write_bytes(content[:start] + bytes(size) + content[start + size :])
    damaged = path.read_bytes()
    with pytest.warns(UserWarning, match="damaged"):
        assert len(load_run(out).trials) == TRIALS
    assert path.read_bytes() == damaged
    with pytest.warns(UserWarning, match="damaged"):
        computed = execute(plan, out, 1).info["timing"]["computed"]
    assert computed == 0 if fault in ("index", "table") else 0 < computed < TRIALS / 2
    assert (out / "trials.sqlite.damaged").read_bytes() == damaged
    assert_mended(out, whole)


@pytest.mark.parametrize("step", ["info = '{'", "info = '{}'", "rows = '[3]'", "rows = replace(rows, '_hd', '_h')"])
def test_a_damaged_plan_costs_no_trial(plan, whole, out, step):
    change(out, f"UPDATE last_run SET {step}")
    with pytest.raises(InputError, match=r"last run's trials .* is damaged"):
        load_run(out)
    assert execute(plan, out, 1).info["timing"]["computed"] == 0
    assert_mended(out, whole)


def test_a_store_that_cannot_be_opened_is_not_called_damaged_or_full(tmp_path):
    (tmp_path / "trials.sqlite").mkdir()
    with pytest.raises(InputError, match="unable to open database file; stored"), open_store(tmp_path):
        pass


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("run.json", '"format"', "format", "Expecting property name"),
        ("run.json", '"format"', '"formal"', "it lacks 'format'"),
        ("run.json", '"settings"', '"setting"', "settings: this key is required"),
        ("run.json", '"curves": false', '"curves": 7', "config.report.curves"),
        ("run.json", '"selection"', '"election"', "methods.citation-knn.selection"),
        ("trials.csv", "seconds", "second", "it lacks 'seconds'"),
        ("trials.csv", "knn,1,0.", "knn,1,o.", "row 2: accuracy is not a number"),
        ("trials.csv", "knn,1,", "knn,,", "row 2: trial is not a number"),
        ("trials.csv", "knn,1,", "kmn,1,", "the method 'citation-kmn' is not one of the run's"),
        ("trials.csv", "{}", "{", "row 1: params"),
        ("trials.csv", ",ok,", ",,", "row 1: status"),
    ],
)
def test_without_a_store_the_damaged_file_is_named(cli, out, name, old, new, cause):
    (out / "trials.sqlite").unlink()
    (out / name).write_text(text := (out / name).read_text().replace(old, new))
    result = cli("report", out)
    assert (result.status, (out / name).read_text()) == (2, text)
    assert f"{name} is damaged" in result.err and cause in result.err


def test_a_changed_byte_in_the_predictions_file_is_noticed(out):
    (out / "trials.sqlite").unlink()
    content = bytearray((out / "predictions.parquet").read_bytes())
    content[content.index(b"corel_hd")] ^= 1
    content[content.index(b"citation-knn")] ^= 1
    (out / "predictions.parquet").write_bytes(content)
    with pytest.raises(InputError, match=r"predictions\.parquet is damaged"):
        load_run(out)

import json
from dataclasses import replace

import numpy as np
import pooch
import pytest

from milrun import UnavailableError, load_dataset
from milrun.core.errors import InputError
from milrun.data.catalogue import entries
from milrun.experiment.config.loading import Overrides, load_experiment
from milrun.experiment.run.plan import make_plan
from milrun.experiment.store.records import read_records
from milrun.study.reproduction.claims import judge_claims
from milrun.study.reproduction.rules import NOT_JUDGED
from scripts import check_drift, headline, refresh_results
from tests.conftest import ROOT
from tests.data.test_catalogue import server  # noqa: F401

TEXT = ROOT / "configs/mics_text.yaml"
STUDY = """
datasets: [sci.med, sci.space]
protocol: {kind: holdout, datasets: [sci.med, sci.space]}
methods: [{method: mi-kernel, selection: none}]
trials: 2
stand_ins: true
report: {groups: {medicine: [sci.med]}}
"""
REAL, STAND_INS = ["sci.med", "sci.space"], ["sci.med_leaky", "sci.space_leaky"]


@pytest.fixture
def supply(monkeypatch, tmp_path):
    """Starts with no published file. Calling it puts a made-up one in MILRUN_DATA, with a hash to match."""
    monkeypatch.setenv("MILRUN_DATA", str(tmp_path))

    def write(name):
        (file,), bags = entries.catalogue()[name].files, np.arange(60) // 3
        np.savetxt(tmp_path / file, np.c_[bags % 2, bags, np.random.default_rng(0).random((60, 2))], delimiter=",")
        monkeypatch.setitem(entries.sources()[file], "sha256", pooch.file_hash(str(tmp_path / file)))

    return write


@pytest.fixture
def run(cli, tmp_path):
    def go(*options):
        (tmp_path / "study.yaml").write_text(STUDY)
        result = cli("run", "study.yaml", "--out", "out", "--jobs", 1, *options)
        result.run = read_records(tmp_path / "out")
        result.datasets = list(result.run.trials["dataset"].unique())
        result.computed = result.run.info["timing"]["computed"]
        return result

    return go


def test_the_text_config_runs_offline_and_judges_nothing(cli, supply, tmp_path):
    result = cli("run", TEXT, "--quick", "--methods", "mi-kernel", "--jobs", 1)
    assert result.status == 0 and "stand-in rec.sport.hockey_leaky" in result.err
    folder = tmp_path / "results/mics-table1-quick"
    for text in (result.out, (folder / "table.md").read_text("utf-8"), (folder / "report.html").read_text("utf-8")):
        assert "leaky†" in text and "mean†" in text and "Stand-in data" in text
    assert (
        json.loads((folder / "run.json").read_bytes())["datasets"]["comp.graphics_leaky"]["stand_in"] == "comp.graphics"
    )
    fresh, reference = read_records(folder), headline.run("mics-table1")
    assert check_drift.changes(fresh, reference).empty
    # Under the other methods' names too, so that no claim goes unjudged merely for want of a method.
    everyone = reference.trials.query("dataset == 'comp.graphics'").assign(dataset="comp.graphics_leaky")
    fresh = replace(fresh, trials=everyone, info=fresh.info | {"methods": reference.info["methods"]})
    claims = [claim for claim in judge_claims({"mics-table1": fresh}) if claim.experiment == "mics-table1"]
    assert {(claim.verdict, "only stand-in data" in claim.evidence) for claim in claims} == {(NOT_JUDGED, True)}


def test_real_sets_and_stand_ins_never_meet_as_the_files_turn_up(run, supply, tmp_path, monkeypatch):
    first = run()
    assert (first.status, first.datasets, first.computed) == (0, STAND_INS, 4)
    assert "mean, medicine†" in first.out
    monkeypatch.setattr(headline, "REFERENCE", tmp_path)
    with pytest.raises(SystemExit, match="stand-ins"):
        headline.run("out")

    supply("sci.med")
    partly = run()
    assert (partly.status, partly.datasets, partly.computed) == (0, STAND_INS, 0)
    assert "dataset sci.space is unavailable" in partly.err

    supply("sci.space")
    real = run()
    assert (real.status, real.datasets, real.computed) == (0, REAL, 4)
    assert "†" not in real.out + real.err + (tmp_path / "out/table.md").read_text("utf-8")


def test_the_real_name_stays_unavailable(cli, supply):
    with pytest.raises(UnavailableError):
        load_dataset("sci.med")
    assert cli("fetch", "sci.med").status == 1


def test_a_run_that_names_both_kinds_leaves_a_hole(supply):
    plan = make_plan(
        load_experiment(TEXT).narrowed(Overrides(datasets=["sci.med", "sci.med_leaky"], methods=["mi-kernel"]))
    )
    assert (list(plan.unavailable), list(plan.datasets)) == (["sci.med"], ["sci.med_leaky"])


def test_stand_ins_do_not_refresh_the_reference_results(supply, tmp_path):
    with pytest.raises(InputError, match="stand-ins"):
        refresh_results.planned(load_experiment(TEXT).narrowed(Overrides(trials=1)), ["mi-kernel"], tmp_path)


def test_only_one_download_is_waited_for(server, monkeypatch):  # noqa: F811
    server.replies = [404] * 20
    for source in entries.sources().values():
        monkeypatch.setitem(source, "url", server.url)
    plan = make_plan(load_experiment(TEXT).narrowed(Overrides(trials=1, methods=["mi-kernel"])))
    assert len(server.replies) == 19
    assert len(plan.datasets) == 20 and all(facts["stand_in"] for facts in plan.info["datasets"].values())


def test_no_stand_in_replaces_a_dataset_unasked(cli, supply, tmp_path):
    (tmp_path / "own.yaml").write_text(STUDY.replace("stand_ins: true\n", ""))
    result = cli("run", "own.yaml", "--jobs", 1, "--out", "out")
    assert (result.status, list(read_records(tmp_path / "out").info["datasets"])) == (1, REAL)

import json
from pathlib import Path

import pandas as pd
import pytest

from milrun.core.errors import InputError
from milrun.experiment.config.loading import load_experiment
from milrun.study.reproduction.experiments import shipped_experiments

TINY = "reproduce", "milud-table2", "--datasets", "corel_hd", "--methods", "citation-knn", "--jobs", 1


def changed(name, *changes):
    return load_experiment(shipped_experiments()[name], changes).config


def test_a_change_reaches_any_key_and_shows_in_the_title():
    config = changed("mics-table1", "protocol.bias=0.2", "methods.mi-svm+.params.C=1e3", "report.percent=true")
    assert config.protocol[0]["bias"] == 0.2 and config.report.percent and config.report.published
    assert [spec.name for spec in config.methods if spec.params] == ["mi-svm+"] and config.methods[5].params["C"] == 1e3
    assert config.title.endswith("(with protocol.bias=0.2, methods.mi-svm+.params.C=1e3)")
    datasets = changed("mics-table1", "datasets.sci.med.standardize=true").datasets
    assert [spec.name for spec in datasets if spec.standardize] == ["sci.med"]
    assert {spec.selection for spec in changed("mics-table1", "methods.selection=none").methods} == {"none"}


def test_a_change_to_one_method_leaves_those_that_share_its_grid():
    grids = {spec.name: spec.grid for spec in changed("auto-scenes", "methods.miles.grid.C=[1, 2]").methods}
    assert grids["miles"]["C"] == [1, 2] and grids["miles+"]["C"] == [10, 100, 1000]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("bias", "should be a key, = and a value"),
        ("protocol..bias=1", "should be a key"),
        ("protocol.bais=0.2", "with --set: protocol: unknown key 'bais'"),
        ("protocol.bias=[0.2", "the value, line 1"),
        ("seed.x=1", "not a mapping"),
        ("methods.micz.params.C=1", "unknown key 'micz'"),
        ("trials=0", "trials"),
    ],
)
def test_a_bad_change_is_named(change, message):
    with pytest.raises(InputError, match=message):
        changed("mics-table1", change)


def test_published_figures_stand_only_beside_their_protocol(cli):
    def published(folder):
        return pd.read_csv(f"results/{folder}/summary.csv")["published_mean"].notna().any()

    assert cli(*TINY, "--trials", 1).status == 0 and published("milud-table2")
    said = cli(*TINY, "--trials", 1, "--set", "protocol.split=disjoint").out
    assert "for another protocol" in said and not published("milud-table2-protocol.split_disjoint")
    assert "published" not in cli("report", "results/milud-table2", "--no-published").out
    assert not published("milud-table2") and "published" in cli("report", "results/milud-table2").out


def test_a_users_published_figures_are_for_the_protocol_in_the_file(tmp_path):
    config = tmp_path / "study.yaml"
    config.write_text("{datasets: musk1, protocol: {kind: holdout}, methods: miles, report: {published: theirs.csv}}")
    assert load_experiment(config, ["seed=1"]).config.report.published == "theirs.csv"
    assert load_experiment(config, ["protocol.test_share=0.5"]).config.report.published is None


def test_a_quick_run_says_so_and_has_its_own_folder_whose_trials_the_whole_run_reuses(cli):
    said, folder = cli(*TINY, "--quick", "--trials", 2).out, Path("results/milud-table2-quick")
    assert "quick run" in said and "matching" not in said and not Path("results/milud-table2").exists()
    for path in [folder / "table.md", folder / "report.html", *folder.rglob("*.tex")]:
        assert "quick run" in path.read_text("utf-8").lower()
    assert json.loads((folder / "run.json").read_bytes())["quick"] and pd.read_csv(folder / "summary.csv").quick.all()
    assert "quick run" in cli("report", folder).out
    whole = cli(*TINY, "--trials", 3)
    assert "4 trials run and 8 reused" in whole.err and "quick" not in whole.out.lower()


def test_stored_trials_are_not_set_beside_a_changed_experiment(cli):
    result = cli(*TINY, "--add", "miles", "--set", "tuning_folds=3")
    assert result.status == 2 and "were not run with tuning_folds=3" in result.err


def test_the_true_weights_are_an_oracle_and_need_a_protocol_that_knows_them(cli):
    protocol = "{kind: biased-sampling, threshold: median}"
    methods = "[mi-kernel, {name: weighted, method: mi-kernel, true_weights: true}]"
    Path("a.yaml").write_text(f"{{datasets: musk1, protocol: {protocol}, methods: {methods}, trials: 3}}")
    assert "‡ Oracle: it was given" in cli("run", "a.yaml", "--jobs", 1).out
    assert (pd.read_csv("results/a/trials.csv").groupby("trial")["auc"].nunique() == 2).any()
    result = cli("run", "a.yaml", "--jobs", 1, "--set", "protocol={kind: holdout}")
    assert result.status != 0 and "needs a protocol that knows them" in result.err

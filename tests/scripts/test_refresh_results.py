import pandas as pd
import pytest

from milrun import CitationKNN, InputError
from milrun.experiment.config.loading import load_experiment
from milrun.experiment.store.records import read_info
from scripts import refresh_results
from tests.synthetic import numbers, witness_bags, write_table

STUDY = """
datasets: [{name: a, path: a.csv}]
protocol: {kind: holdout, test_share: [0.5, 0.3]}
methods: [{name: near, method: citation-knn}, {method: mi-kernel, selection: none}]
trials: 2
"""


@pytest.fixture
def refresh(tmp_path):
    """Refreshes two experiments with the same trials. Their reference records are there already."""
    write_table(tmp_path / "a.csv", *witness_bags(10, 10, shift=1))

    def go(*methods, text=STUDY, reference="reference", reports=False):
        for name in ("one", "two"):
            (tmp_path / f"{name}.yaml").write_text(text)
        experiments = [load_experiment(tmp_path / f"{name}.yaml") for name in ("one", "two")]
        refresh_results.refresh(experiments, methods, tmp_path / reference, tmp_path / "scratch", 1, reports)
        return [read_info(tmp_path / "scratch" / name)["timing"]["computed"] for name in ("one", "two")]

    assert go("all") == [8, 0]
    return go


def test_a_spliced_run_is_the_whole_run_with_the_other_methods_rows_untouched(refresh, tmp_path, monkeypatch):
    folder = tmp_path / "reference/two"
    kept = [line for line in (folder / "trials.csv").read_text().splitlines() if "mi-kernel" in line]
    before = read_info(folder)["methods"]
    monkeypatch.setattr(CitationKNN, "default_grid", {"references": [4, 6]})
    assert refresh("citation-knn") == [4, 0]
    assert refresh("near") == [0, 0]
    assert [line for line in (folder / "trials.csv").read_text().splitlines() if "mi-kernel" in line] == kept
    after = read_info(folder)["methods"]
    assert (after["mi-kernel"], after["near"]["grid"]) == (before["mi-kernel"], {"references": [4, 6]})
    refresh("all", reference="whole", reports=True)
    pd.testing.assert_frame_equal(numbers(folder), numbers(tmp_path / "whole/two"))
    assert not (folder / "table.md").exists()
    refresh(reports=True)
    assert (folder / "table.md").read_text() == (tmp_path / "whole/two/table.md").read_text()


def test_an_experiment_is_filled_a_method_at_a_time_and_a_slow_one_has_fewer_trials(refresh, tmp_path):
    text = STUDY.replace("name: near,", "name: near, trials: 1,")
    assert refresh("mi-kernel", text=text, reference="parts") == [0, 0]
    assert refresh("near", text=text, reference="parts") == [0, 0]
    whole = numbers(tmp_path / "reference/one").query("method != 'near' or trial == 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(numbers(tmp_path / "parts/one"), whole)


def test_the_experiments_that_need_predictions_keep_each_trials_own(refresh, tmp_path, monkeypatch):
    monkeypatch.setattr(refresh_results, "_WITH_PREDICTIONS", ["two"])
    for method in ("mi-kernel", "near"):
        refresh(method, reference="parts")
    run = refresh_results.stored(tmp_path / "parts/two")
    assert [run.predictions[row].metrics()["auc"] for row in range(8)] == pytest.approx(run.trials["auc"].tolist())
    assert not (tmp_path / "parts/one/predictions.parquet").exists()
    (tmp_path / "parts/two/predictions.parquet").unlink()
    refresh(reference="parts", reports=True)
    assert [(tmp_path / "parts" / name / "table.md").exists() for name in ("one", "two")] == [True, False]


def test_records_that_no_longer_fit_are_refused_and_left_alone(refresh, tmp_path):
    before = (tmp_path / "reference/one/trials.csv").read_bytes()
    for method, text, message in (
        ("near", STUDY + "seed: 1", "its seed changed"),
        ("near", STUDY.replace("selection: none", "params: {C: 1}"), "mi-kernel have changed"),
        ("nearr", STUDY, "did you mean 'near'"),
    ):
        with pytest.raises(InputError, match=message):
            refresh(method, text=text)
    write_table(tmp_path / "a.csv", *witness_bags(10, 10, seed=1))
    with pytest.raises(InputError, match="not the data"):
        refresh("near")
    assert (tmp_path / "reference/one/trials.csv").read_bytes() == before

"""`compare`, `fit` and `evaluate` from Python, and scikit-learn's routing of metadata."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

import milrun
from tests.synthetic import patient_bags

FAST = {"methods": ["mean-pool"], "quick": True, "jobs": 1}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(seed=0, count=40):
    """Cells, and a table of their samples in another order."""
    rng, samples = np.random.default_rng(seed), [f"s{seed}-{number}" for number in range(count)]
    cells = pd.DataFrame(rng.normal(size=(5 * count, 3)), columns=["cd3", "cd4", "cd8"]).assign(
        sample=np.repeat(samples, 5)
    )
    cells["cd4"] += np.repeat(np.arange(count) % 2, 5)
    labels = pd.DataFrame(
        {"sample": samples, "label": ["no", "yes"] * (count // 2), "age": rng.integers(30, 80, count)}
    )
    return cells, labels[::-1]


def as_anndata(cells):
    anndata = pytest.importorskip("anndata", reason="the extra `cells` is missing: run `make cells`")
    with pd.option_context("future.infer_string", False):  # which some versions of anndata cannot write
        columns = {"sample": cells["sample"].tolist(), "kind": ["T", "B"] * (len(cells) // 2)}
        obs, markers = pd.DataFrame(columns, list(map(str, cells.index))), cells.drop(columns="sample")
        return anndata.AnnData(markers.to_numpy(), obs, pd.DataFrame(index=list(markers)))


@pytest.mark.parametrize("source", ["frame", "joined", "anndata", "dataset", "folder"])
def test_every_kind_of_source_gives_the_commands_figures(cli, tmp_path, source):
    cells, labels = study()
    whole = cells.merge(labels.drop(columns="age"))
    whole.to_csv("cells.csv", index=False)
    assert cli("compare", "cells.csv", "--methods", "mean-pool", "--quick", "--jobs", 1, "--out", "command").status == 0
    given, options = {"frame": whole, "dataset": milrun.read_bags(whole)}.get(source), {}
    if given is None:
        given, options = as_anndata(cells) if source == "anndata" else cells, {"labels": labels}
    if source == "folder":
        (given := tmp_path / "bags").mkdir()
        for name, own in cells.set_index("sample").groupby("sample"):
            own.to_csv(given / f"{name}.csv", index=False)
        options = {"labels": labels.set_index("sample").rename_axis(None)}
    results = milrun.compare(given, out="python", **FAST, **options)
    assert results.summary["mean"].tolist() == pytest.approx(pd.read_csv("command/summary.csv")["mean"].tolist())
    assert sorted(results.predictions["bag"]) == sorted(labels["sample"])
    assert sorted(results.drivers["name"]) == ["cd3", "cd4", "cd8"]
    assert (results.folder / "report.html").exists() and not (results.folder / "config.yaml").exists()


def test_results_models_and_datasets_show_a_short_summary():
    cells, labels = study(count=80)
    cells = cells.rename(columns={"cd4": "<b>cd4"})
    results = milrun.compare(cells, labels=labels, covariates="age", **FAST)
    assert list(results.differences["method"].unique()) == ["mean-pool alone", "mean-pool + covariates"]
    assert "balanced" in repr(results) and len(repr(results)) < 2000
    assert "<table" in results._repr_html_() and "&lt;b&gt;cd4" in results._repr_html_()
    model, data = milrun.fit(cells, labels=labels, covariates="age"), milrun.read_bags(cells, labels=labels)
    assert repr(model) == "Model(auto for label (two classes), from 3 features, age)"
    assert repr(data) == "Dataset(Bags(80 bags, 400 instances, 3 features); label: 40 positive (yes), 40 negative (no))"


def test_other_data_in_memory_does_not_replace_a_report():
    first, second = (milrun.compare(cells, labels=labels, **FAST).folder for cells, labels in map(study, (0, 1)))
    assert first != second
    with pytest.raises(milrun.InputError, match="other data"):
        milrun.compare(study(1)[0], labels=study(1)[1], out=first, **FAST)


def test_a_model_in_memory_is_evaluated_as_its_file_is(cli):
    (cells, labels), (new, truth) = study(), study(1)
    model = milrun.fit(as_anndata(cells), "model", labels=labels, method="mean-pool")
    results = milrun.evaluate(model, as_anndata(new), labels=truth)
    with pd.option_context("future.infer_string", False):
        as_anndata(new).write_h5ad("new.h5ad")
    truth.to_csv("truth.csv", index=False)
    assert cli("evaluate", "model", "new.h5ad", "--labels", "truth.csv", "--out", "command").status == 0
    assert results.summary["mean"].tolist() == pytest.approx(pd.read_csv("command/summary.csv")["mean"].tolist())
    tested = milrun.compare(cells, labels=pd.concat([labels, truth]), test=new, **FAST)
    assert tested.test.predictions["score"].tolist() == pytest.approx(results.predictions["score"].tolist(), abs=1e-4)
    assert tested.first.metric == results.first.metric

    frame = model.predictions(as_anndata(new)).to_frame()
    assert frame["class"].tolist() == np.where(frame["label"], "yes", "no").tolist()
    assert cli("predict", "model", "new.h5ad", "--out", "p.csv", "--instance-scores", "i.csv").status == 0
    assert pd.read_csv("i.csv")["kind"].tolist() == ["T", "B"] * 100
    with pytest.raises(milrun.InputError, match="among the training bags"):
        milrun.evaluate(model, as_anndata(cells), labels=labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "auto"}, "an option of fit"),
        ({"covariate": "age"}, "did you mean 'covariates'"),
        ({"seed": "one"}, "seed"),
        ({"labels": {"a": 1}}, "a path or a DataFrame"),
        ({"labels": pd.DataFrame({"name": ["a"], "label": [1]})}, "needs a column with the name of one"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    cells, labels = study()
    with pytest.raises(milrun.InputError, match=message):
        milrun.compare(cells, **{"labels": labels} | options)


def test_a_label_tables_other_columns_are_no_features_even_with_one_instance_a_bag():
    cells, labels = study()
    data = milrun.read_bags(cells[::5], labels=labels[3:], bag_column="sample")
    assert data.feature_names == ["cd3", "cd4", "cd8"]
    assert data.labels.tolist() == [0, 1] * 18 + [0, -1, -1, -1]
    assert "no row for 3 values of 'sample'" in data.warnings[0]


def test_grades_get_a_kappa_and_their_instances_a_column_each():
    cells, labels = study(count=60)
    grades = np.array([1, 2, 4])[np.arange(60) % 3]
    cells["cd3"] += np.repeat(grades, 5) / 2
    model = milrun.fit(cells, labels=labels[::-1].assign(label=[f"G{n}" for n in grades]), method="mean-pool")
    data = model.schema.read(cells, labeled=True, labels=labels[::-1].assign(label=[f"G{n}" for n in grades]))
    predictions = model.predictions(data, instances=True)
    given = [int(name[1]) for name in predictions.labels]
    assert predictions.metrics()["kappa"] == pytest.approx(
        cohen_kappa_score(grades, given, labels=[1, 2, 3, 4], weights="quadratic")
    )
    frame = predictions.instance_frame()
    assert list(frame) == ["bag", "instance", "score", "class", "score_G1", "score_G2", "score_G4"]
    assert frame["score"].tolist() == [row[f"score_{row['class']}"] for row in frame.to_dict("records")]


def test_with_hospitals_as_groups_the_patients_are_counted():
    cells, labels = study(count=80)
    labels = labels.assign(patient=[f"P{n // 4 * 2 + n % 2}" for n in range(80)], hospital=np.repeat(list("ABCDE"), 16))
    assert "of 40 patients" in milrun.compare(cells, labels=labels, group_column="hospital", **FAST).brief.opening[0]


@pytest.mark.parametrize("kind", [milrun.AutoRegressor, milrun.AutoSurvival])
def test_routing_takes_groups_and_covariates_through_a_pipeline(kind):
    bags, _, groups = patient_bags(patients=30, each=2, features=3)
    age = pd.DataFrame({"age": np.random.default_rng(0).normal(size=30)[groups]})
    y = np.exp(age["age"].to_numpy() / 2 + np.random.default_rng(1).normal(size=30)[groups] / 4)
    y = y if kind is milrun.AutoRegressor else np.rec.fromarrays([np.ones(60, bool), y], names="event,time")
    pipeline = make_pipeline(milrun.BagScaler(), kind("mean-pool"))
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            pipeline, bags, y, cv=GroupKFold(2), params={"groups": groups, "covariates": age}, return_estimator=True
        )
    assert found["test_score"].min() > (0.3 if kind is milrun.AutoRegressor else 0.7)
    assert len(set(found["estimator"][0][-1].model_.held_out.groups)) == 15
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_val_score(kind("mean-pool"), bags, y, cv=2, params={"covariates": age})


def test_routing_takes_groups_to_a_classifier(monkeypatch):
    (bags, y, groups), seen = patient_bags(patients=20, each=2), []
    monkeypatch.setattr(
        milrun.MeanPool,
        "_solve",
        lambda self, problem, solve=milrun.MeanPool._solve: seen.append(problem.groups) or solve(self, problem),
    )
    with sklearn.config_context(enable_metadata_routing=True):
        cross_val_score(
            make_pipeline(milrun.BagScaler(), milrun.MeanPool()), bags, y, cv=GroupKFold(2), params={"groups": groups}
        )
    assert [len(set(own)) for own in seen] == [10, 10]

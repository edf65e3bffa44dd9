"""What drives the scores: on planted causes, and on noise."""

import numpy as np
import pandas as pd
import pytest

import milrun
from milrun.evaluation import drivers as module

KINDS = ["B", "NK", "T", "monocyte"]


def cells(seed=0, bags=60, size=30, features=8, effect=2.5):
    """In a positive bag, the NK cells have more of m3. Every kind has its own level of m0, which says nothing."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(bags * size, features))).add_prefix("m")
    frame["bag"], frame["label"] = np.repeat(np.arange(bags), size), np.repeat(np.arange(bags) % 2, size)
    frame["cell_type"] = rng.choice(KINDS, len(frame), p=[0.2, 0.15, 0.5, 0.15])
    frame["m0"] += 2 * frame["cell_type"].map(KINDS.index)
    frame["m3"] += effect * frame["label"] * (frame["cell_type"] == "NK")
    return frame


def compare(frame, folder, methods="mean-pool", **options):
    return milrun.compare(frame, methods=methods, quick=True, jobs=1, out=folder / "out", **options)


def ranked(results, kind, method="mean-pool"):
    return results.drivers.query("kind == @kind and method == @method").set_index("name")["importance"]


def test_every_kind_of_model_finds_the_planted_marker_and_cell_type(tmp_path):
    methods = ["auto", "mean-pool", "miles"]
    results = compare(cells(size=20, effect=4), tmp_path, methods, explain_by="cell_type")
    for method in methods:
        features, kinds = ranked(results, "feature", method), ranked(results, "annotation", method)
        assert sorted(features.index) == [f"m{number}" for number in range(8)]  # the annotation is not fitted on
        assert (features.index[0], kinds.index[0]) == ("m3", "NK")
        assert features.iloc[0] > 2 * features.iloc[1]
    written = pd.read_csv(tmp_path / "out/drivers.csv")
    assert list(written) == ["method", "target", "kind", "name", "importance"]
    pd.testing.assert_frame_equal(written, results.drivers, check_dtype=False)
    assert "m3" in repr(results) and "NK" in repr(results)
    assert {path.stem for path in (tmp_path / "out").glob("drivers-*.png")} == {
        f"drivers-{name}" for name in ("features", "annotations", "scores")
    }


def test_on_noise_nothing_is_named_as_a_driver(tmp_path):
    results = compare(cells(bags=200, size=10, effect=0), tmp_path, explain_by="cell_type")
    assert results.drivers["importance"].abs().max() < 0.15
    assert "rests" not in repr(results)
    assert "the ranking may be noise" in (tmp_path / "out/table.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("effect", [0, 4])
def test_a_covariate_does_not_vouch_for_the_instances(tmp_path, effect):
    frame = cells(bags=120, size=10, effect=effect)
    frame["age"] = 50 + 15 * frame["label"] + np.repeat(np.random.default_rng(1).normal(0, 10, 120), 10)
    results = compare(frame, tmp_path, explain_by="cell_type", covariates="age")
    assert ("rests" in repr(results)) == bool(effect)
    assert ("the ranking may be noise" in (tmp_path / "out/table.md").read_text(encoding="utf-8")) == (not effect)


def test_wide_features_cost_a_bounded_number_of_scorings(tmp_path, monkeypatch):
    scorings, lost = [], module._lost_correlation
    monkeypatch.setattr(module, "_lost_correlation", lambda *given: scorings.append(1) or lost(*given))
    frame = cells(size=10, features=600, effect=0)
    frame["m412"] += 2 * frame["label"]
    assert ranked(compare(frame.drop(columns="cell_type"), tmp_path), "feature").index[0] == "m412"
    assert len(scorings) == 5 * 40


def test_a_rare_witness_stays_in_the_sample_of_a_large_bag(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_FEWEST_INSTANCES", 0)
    frame = cells(bags=40, size=200, features=6, effect=0).drop(columns="cell_type")
    frame.loc[(frame.index % 200 == 77) & (frame["label"] == 1), "m2"] += 8
    features = ranked(compare(frame, tmp_path, "auto"), "feature", "auto")
    assert features.index[0] == "m2" and features.iloc[0] > 0.5


def test_each_class_and_each_target_has_its_own_drivers(tmp_path):
    frame = cells(bags=90, size=5, effect=0).drop(columns=["cell_type", "label"])
    codes, size = frame["bag"] % 3, (frame["bag"] * 7 % 31) / 3
    frame = frame.assign(
        m1=frame["m1"] + 2 * (codes == 1), m2=frame["m2"] + 2 * (codes == 2), m5=frame["m5"] + size / 3
    )
    results = compare(frame.assign(kind=np.array(list("abc"))[codes]), tmp_path / "1", label_column="kind")
    assert results.drivers.groupby("target")["name"].first()[1:].to_dict() == {"kind=b": "m1", "kind=c": "m2"}
    results = compare(frame.assign(b=codes == 1, size=size), tmp_path / "2", label_column=["b", "size"])
    assert results.drivers.groupby("target")["name"].first().to_dict() == {"b": "m1", "size": "m5"}


def test_survival_and_one_labelled_class_are_explained(tmp_path):
    frame = cells(size=10, effect=8).drop(columns="cell_type")
    timed = frame.assign(months=40 - 20 * frame["label"] + frame["bag"] * 7 % 30, died=1).drop(columns="label")
    assert ranked(compare(timed, tmp_path / "1", time_column="months", event_column="died"), "feature").index[0] == "m3"
    one_class = frame.assign(label=np.where((frame["label"] == 0) & (frame["bag"] < 40), 0, np.nan))
    assert ranked(compare(one_class, tmp_path / "2", prior=0.25), "feature").index[0] == "m3"


def test_a_report_keeps_the_drivers_without_the_store(cli, tmp_path):
    cells(size=5).to_csv(tmp_path / "cells.csv", index=False)
    options = "--explain-by", "cell_type", "--methods", "mean-pool", "--quick", "--jobs", 1, "--out", "out"
    assert cli("compare", "cells.csv", *options).status == 0
    before = (tmp_path / "out/drivers.csv").read_text()
    assert "5 reused" in cli("run", "out/config.yaml", "--out", "out", "--jobs", 1).err
    (tmp_path / "out/trials.sqlite").unlink()
    assert cli("report", "out", "--out", "again").status == 0
    assert (tmp_path / "again/drivers.csv").read_text() == before


@pytest.mark.parametrize("layout", ["table", "csv files", "arrays"])
def test_predict_keeps_the_annotations_and_sums_the_scores_up_by_them(cli, tmp_path, layout):
    frame, source = cells(bags=30, effect=5).sample(frac=1, random_state=0), ["cells.csv"]
    frame.to_csv(tmp_path / "cells.csv", index=False)
    if layout != "table":
        (tmp_path / "bags").mkdir()
        frame[["bag", "label"]].drop_duplicates().to_csv(tmp_path / "labels.csv", index=False)
        source = ["bags", "--labels", "labels.csv"]
        for bag, own in frame.drop(columns="label").set_index("bag").groupby("bag"):
            if layout == "arrays":
                np.savez(tmp_path / f"bags/{bag}", features=own.filter(regex="^m"), cell_type=own["cell_type"].tolist())
            else:
                own.to_csv(tmp_path / f"bags/{bag}.csv", index=False)
    assert cli("fit", *source, "--explain-by", "cell_type", "--method", "softmax-pool", "--out", "model").status == 0
    result = cli(
        "predict", "model", source[0], "--explain-by", "cell_type", "--out", "p.csv", "--instance-scores", "i.csv"
    )
    assert result.status == 0 and "ignored" not in result.err, result.err
    instances, by_kind = pd.read_csv(tmp_path / "i.csv"), pd.read_csv(tmp_path / "p-by-annotation.csv")
    assert instances.groupby("bag")["cell_type"].agg(list).equals(frame.groupby("bag")["cell_type"].agg(list))
    means = instances.groupby(["bag", "cell_type"])["score"].mean()
    assert by_kind.set_index(["bag", "annotation"])["score"].sort_index().tolist() == pytest.approx(means.tolist())
    assert means.groupby("cell_type").mean().idxmax() == "NK"
    assert (tmp_path / "p-by-annotation.png").exists()


def test_an_annotation_that_is_absent_or_has_too_many_values_is_refused():
    with pytest.raises(milrun.InputError, match=r"explain-by.*'celltypes'"):
        milrun.read_bags(cells(), explain_by="celltypes")
    with pytest.raises(milrun.InputError, match="1,800 values; the limit is 100"):
        milrun.read_bags(cells(), explain_by="m1")

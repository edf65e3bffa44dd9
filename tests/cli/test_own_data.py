import json
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import milrun
from milrun.methods.registry import METHOD_INFO
from tests.synthetic import numbers, witness_bags, write_table

BAGS, Y = witness_bags(20, 20)
NEW, NEW_Y = witness_bags(15, 15, seed=1)
IDS = [f"{number:03}" for number in range(30, 0, -1)]


@pytest.fixture
def predict(cli, tmp_path):
    def go(*options, bags=BAGS, labels=Y, new=NEW, ids=IDS):
        write_table(tmp_path / "train.csv", bags, labels)
        frame = pd.read_csv(write_table(tmp_path / "new.csv", new, None, ids), dtype={"bag": str})
        frame.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)  # the columns are matched by name
        result = cli("predict", "train.csv", "new.csv", "--out", "out.csv", *options)
        if result.status == 0:
            result.table = pd.read_csv(tmp_path / "out.csv", dtype={"bag": str})
        return result

    return go


def one_class(label):
    mixture, _ = witness_bags(40, 40, seed=2)
    return {"bags": [BAGS[i] for i in np.flatnonzero(label == Y)] + mixture, "labels": [str(label)] * 20 + [""] * 80}


def test_inspect(cli, tmp_path):
    write_table(tmp_path / "a.csv", BAGS, ["yes"] * 5 + ["no"] * 10 + [""] * 25)
    facts = json.loads(cli("inspect", "a.csv", "--json").out)
    counts = [facts[key] for key in ("bags", "positive", "negative", "unlabeled", "features", "instances")]
    assert counts == [40, 5, 10, 25, 3, sum(map(len, BAGS))]
    assert json.loads(cli("inspect", "a.csv", "--json", "--ignore", "x0,x2").out)["feature_names"] == ["x1"]
    assert "x0, x1, x2" in cli("inspect", "a.csv").out
    pd.read_csv(tmp_path / "a.csv").assign(tile_label=0).to_csv(tmp_path / "b.csv", index=False)
    lines = cli("inspect", "b.csv", "--instance-label-column", "tile_label").out.splitlines()
    starts = {re.match(r"[^:]+: +", line).end() for line in lines if not line.startswith(("notice", "warning"))}
    assert starts == {len("instance label column: ")}
    assert cli("inspect", "missing.csv").status == cli("inspect", "a.csv", "--decimal", "x").status == 2


@pytest.mark.parametrize("method", [[], ["--method", "mi-svm"], ["--method", "mics"]])
def test_predict_labels_new_bags_in_their_order_and_finds_witnesses(predict, tmp_path, method):
    units = np.array([1e4, 1, 1e-3])
    result = predict(
        "--instance-scores", "i.csv", *method, bags=[b * units for b in BAGS], new=[b * units for b in NEW]
    )
    assert list(result.table) == ["bag", "score", "label", "probability"]
    assert result.table["bag"].tolist() == IDS
    assert (result.table["label"] == NEW_Y).mean() >= 0.9
    assert "Shift: none detected" in result.out
    assert f"Method: {METHOD_INFO[method[1]].title + ', with' if method else 'auto'}" in result.out
    instances = pd.read_csv(tmp_path / "i.csv")
    best = instances.loc[instances.groupby("bag", sort=False)["score"].idxmax(), "instance"]
    assert (best[:15] == 1).mean() >= 0.9


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("options", [[], ["--prior", "0.5", "--method", "milud"]])
def test_predict_with_one_labelled_class(predict, label, options):
    result = predict(*options, **one_class(label))
    assert (result.table["label"] == NEW_Y).mean() >= 0.8
    assert ("estimated; 90% interval" in result.out) == (not options)


def test_predict_reports_a_shift(predict):
    assert "Shift: detected" in predict(new=[bag + 2 for bag in NEW]).out


def test_predict_says_how_it_read_the_labels(predict):
    data = one_class(1)
    result = predict("--positive-label", "cancre", bags=data["bags"], labels=["cancer"] * 20 + [""] * 80)
    assert "Labels: 0 positive (cancre), 20 negative (cancer), 80 unlabelled." in result.out


def test_predict_names_a_column_that_it_cannot_place(cli, tmp_path):
    frame = pd.read_csv(write_table(tmp_path / "a.csv", BAGS, Y))
    frame.rename(columns={"label": "tumour"}).to_csv("unlabelled.csv", index=False)
    frame.rename(columns={"bag": "slide"}).to_csv("train.csv", index=False)
    frame.assign(label="p").rename(columns={"bag": "slide_id", "label": "image"}).iloc[:, [1, 0, 2, 3, 4]].to_csv(
        "new.csv", index=False
    )
    assert "--label-column" in cli("predict", "unlabelled.csv", "new.csv", "--out", "out.csv").err
    assert "name it 'slide'" in cli("predict", "train.csv", "new.csv", "--out", "out.csv", "--bag-column", 1).err


def test_compare_replaces_none_of_the_users_files(cli, tmp_path):
    def compare(file, folder):
        return cli("compare", file, "--quick", "--methods", "mi-kernel", "--jobs", 1, "--out", folder)

    data = write_table(tmp_path / "a.csv", BAGS, Y).read_text()
    (tmp_path / "table.tex").write_text("mine")
    assert "would overwrite table.tex" in compare("a.csv", ".").err
    assert "milrun run out/config.yaml --out out" in compare("a.csv", "out").out
    assert "milrun run out/config.yaml --out out" in compare("a.csv", "out").out
    (tmp_path / "out/config.yaml").write_text("edited")
    assert "milrun run out/config-2.yaml" in compare("a.csv", "out").out
    (tmp_path / "out/summary.csv").write_text(data)
    assert "would overwrite out/summary.csv" in compare("a.csv", "out").err
    kept = [(tmp_path / name).read_text() for name in ("table.tex", "out/config.yaml", "out/summary.csv")]
    assert kept == ["mine", "edited", data]


def test_named_columns_in_another_order_are_refused_in_python(tmp_path):
    frame = pd.read_csv(write_table(tmp_path / "a.csv", BAGS, Y))
    train, turned = milrun.read_bags(frame), frame.iloc[:, ::-1]
    frames = [pd.DataFrame(bag, columns=["x0", "x1", "x2"]) for bag in BAGS]
    others = (
        milrun.read_bags(turned).bags[:9],
        milrun.Bags.from_frame(turned, "bag", ["x2", "x1", "x0"]),
        [frames[0], frames[1].iloc[:, ::-1]],
    )
    model, piped = milrun.Tuned(milrun.MIKernel()).fit(frames, Y), make_pipeline(milrun.BagScaler(), milrun.MIKernel())
    for other in others:
        for use in (model.predict, piped.fit(train.bags, Y).predict, partial(milrun.MICS().fit, train.bags, Y)):
            with pytest.raises(milrun.InputError, match="put the columns in one order"):
                use(other)
    assert model.score(milrun.read_new(turned, train).bags, Y) == model.score(BAGS, Y) > 0.9
    with pytest.raises(milrun.InputError, match="did you mean 'bag'"):
        milrun.Bags.from_frame(frame, "bags")


def test_ids_stay_text(predict):
    ids = ["=1+1", "@x", "-5", '<b>,"a"', "../x"]
    assert predict(new=NEW[:5], ids=ids).table["bag"].tolist() == ["'=1+1", "'@x", "-5", '<b>,"a"', "../x"]


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        (["--out", "train.csv"], {}, "overwrite"),
        (["--out", "out.xlsx"], {}, "should end in .csv"),
        (["--prior", "0.3", "--method", "mi-kernel"], one_class(0), "uses no prior"),
        (["--prior", "0.3"], {}, "only when one class"),
        (["--prior", "30"], one_class(0), "below 1"),
        (["--method", "mic"], {}, "did you mean 'mics'"),
        ([], {"labels": [1] * 40}, "0 negative"),
        ([], {"new": [bag[:, :2] for bag in NEW]}, "x2"),
    ],
)
def test_predict_refuses_what_it_cannot_do(predict, tmp_path, options, data, message):
    result = predict(*options, **data)
    assert (result.status, message in result.err, (tmp_path / "out.csv").exists()) == (2, True, False)
    assert (tmp_path / "train.csv").read_text().startswith("bag,label")


def test_compare_writes_a_config_that_repeats_it(cli, tmp_path):
    write_table(tmp_path / "=a b.csv", BAGS[:3] + BAGS[20:30], ["cat"] * 3 + ["dog", "eel"] * 5)
    result = cli("compare", "=a b.csv", "--positive-label", "cat", "--quick", "--jobs", 1)
    assert result.status == 0, result.err
    trials = numbers(tmp_path / "results/a_b")
    assert (trials["method"].nunique(), trials["trial"].nunique()) == (8, 3)
    assert trials["auc"].mean() > 0.8
    assert cli("run", "results/a_b/config.yaml", "--out", "again", "--jobs", 1).status == 0
    pd.testing.assert_frame_equal(numbers(tmp_path / "again"), trials)


@pytest.mark.parametrize("label", [0, 1])
def test_compare_with_one_class_reports_no_accuracy(cli, tmp_path, label):
    write_table(tmp_path / "a.csv", **one_class(label))
    result = cli("compare", "a.csv", "--quick", "--methods", "auto,milud", "--prior", 0.5, "--jobs", 1, "--out", "out")
    assert (result.status, "no ground truth" in result.out) == (0, True)
    trials = numbers(tmp_path / "out")
    assert trials["accuracy"].isna().all()
    assert trials["proxy_auc"].mean() == pytest.approx(0.75, abs=0.1)  # half the unlabelled bags are like the labelled
    assert trials["labeled_recall"].mean() > 0.8

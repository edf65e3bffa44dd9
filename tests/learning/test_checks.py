"""A wild value stops the work or does no harm, in files and in Python, in training and in prediction."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import milrun
from milrun import InputError, TrainingSet, fit_model, make_method
from tests.conftest import CORE_METHODS
from tests.synthetic import witness_bags, write_table

(BAGS, Y), (NEW, NEW_Y) = (witness_bags(25, 25, seed, shift=3) for seed in (0, 1))
RNG = np.random.default_rng(0)
AGE, STAGE = RNG.normal(60, 10, 50).round(), RNG.choice(["Stage I", "Stage IIA", "Stage III"], 50)
SIZE = (20 + 5 * Y + RNG.normal(0, 3, 50)).round(1)


def spoiled(bags, value):
    bags = [bag.copy() for bag in bags]
    bags[30][0, 0] = value
    return bags


@pytest.mark.parametrize("name", CORE_METHODS)
def test_no_single_row_ruins_a_method(name):
    clean, *others = (
        roc_auc_score(NEW_Y, make_method(name).fit(bags, Y).decision_function(NEW))
        for bags in (BAGS, spoiled(BAGS, -3e7), spoiled(BAGS, 1e12))
    )
    assert min(others) > clean - 0.08


@pytest.mark.parametrize("value", [150, 99999, -3e7])
def test_nor_does_it_swamp_the_scaling(value):
    def first_feature(bags):
        return [bag[:, :1] * [1, 0] + np.sin(7 * bag[:, 1:]) * [0, 1] for bag in bags]

    bags, new = spoiled(first_feature(BAGS), value), first_feature(NEW)
    for model in (
        fit_model(milrun.MIKernel(), TrainingSet(bags, Y)),
        make_pipeline(milrun.BagScaler(), milrun.MIKernel()).fit(bags, Y),
    ):
        assert roc_auc_score(NEW_Y, model.decision_function(new)) > 0.85


def test_a_wild_value_in_new_bags_stops_a_prediction(tmp_path):
    fit_model(milrun.MIKernel(), TrainingSet(BAGS, Y)).save(tmp_path / "m")
    model, new = milrun.load_model(tmp_path / "m"), spoiled(NEW, 99999)
    for each in (model, milrun.MIKernel().fit(BAGS, Y)):
        with pytest.raises(InputError, match=r"99999.*most training bags lie between"):
            each.predict(new[30:31])
    assert model.predictions(new, keep=["1"]).scores[30] == pytest.approx(model.decision_function(NEW)[30], abs=1.5)


@pytest.mark.parametrize("ending", ["npy", "csv"])
def test_a_folders_codes_stop_it_until_they_are_declared(tmp_path, ending):
    (tmp_path / "f").mkdir()
    for number, bag in enumerate(spoiled(BAGS, -999.9)):
        path, values = tmp_path / f"f/{number + 990}.{ending}", bag.astype(np.float32)
        np.save(path, values) if ending == "npy" else pd.DataFrame(values, columns=[*"abc"]).to_csv(path, index=False)
    pd.DataFrame({"slide": np.arange(50) + 990, "size": np.r_[999, SIZE[1:]]}).to_csv(tmp_path / "l.csv", index=False)
    given = {"source": tmp_path / "f", "labels": tmp_path / "l.csv", "label_column": "size"}
    with pytest.raises(InputError, match=r"instance 1, in bag '1020', has -999\.9 in column '[1a]'"):
        milrun.read_bags(**given)
    with pytest.raises(InputError, match="bag '990' has 999 for 'size'"):
        milrun.read_bags(**given, keep="1" if ending == "npy" else "a")
    assert milrun.read_bags(**given, missing=-999.9, keep="size").labels.max() == 999
    data = milrun.read_bags(**given, missing=[-999.9, 999])
    assert (np.isnan(data.bags.instances).sum(), data.table.known.sum(), "999" in data.ids) == (1, 49, True)


def test_python_stops_at_the_same_targets_and_covariates_as_a_file():
    regressor, survival = milrun.AutoRegressor("mean-pool"), milrun.AutoSurvival("mean-pool")
    flags = np.arange(50) % 3 > 0
    for estimator, y, covariates, message in [
        (regressor, np.r_[999, SIZE[1:]], None, "has 999 for 'y'"),
        (regressor, SIZE, {"age": np.r_[-999, AGE[1:]]}, "has -999 for 'age'"),
        (survival, np.c_[flags, np.r_[99999, SIZE[1:]]], None, "has 99999 for 'y'"),
        (survival, np.c_[flags, SIZE], {"days": 30 * SIZE}, "the covariate 'days' nearly decide"),
        (survival, np.c_[flags, np.where(flags, SIZE, np.nan)], None, "17 of the 17 censored bags have no time"),
    ]:
        with pytest.raises(InputError, match=message):
            estimator.fit(BAGS, y, covariates=covariates)
    kept = milrun.AutoRegressor("mean-pool", keep=["y"]).fit(BAGS, np.r_[999, SIZE[1:]])
    assert kept.predict(NEW).mean() > 30


@pytest.fixture(scope="module")
def with_covariates():
    return milrun.AutoRegressor("mean-pool").fit(BAGS, SIZE, covariates={"age": AGE, "stage": STAGE})


@pytest.mark.parametrize("count", [1, 50])
@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("age", AGE * 365, "another unit"),
        ("age", AGE / 12, "another unit"),
        ("age", np.r_[999, AGE[1:]], "999"),
        ("stage", np.char.replace(STAGE, "Stage ", ""), "where training had 'Stage I', 'Stage IIA'"),
    ],
)
def test_new_covariates_unlike_trainings_stop(with_covariates, name, values, message, count):
    covariates = pd.DataFrame({"age": AGE, "stage": STAGE} | {name: values})[:count]
    with pytest.raises(InputError, match=f"{message}.*--keep {name}"):
        with_covariates.predict(NEW[:count], covariates)
    assert len(with_covariates.model_.predictions(NEW[:count], covariates=covariates, keep=[name]).scores) == count


def test_an_older_cohort_with_a_few_new_categories_goes_on(with_covariates):
    covariates = pd.DataFrame({"age": AGE + 10, "stage": ["Stage IV", "Stage 0", *STAGE[2:]]})
    [notice] = with_covariates.model_.check_new(
        milrun.Dataset(milrun.Bags.from_list(NEW), NEW_Y, [], covariates=covariates)
    )
    assert "'Stage 0', 'Stage IV' for 2 of the 50 bags" in notice


def test_the_commands_follow_their_own_advice(cli):
    for name, bags, age in (("train", BAGS, AGE), ("new", spoiled(NEW, 99999), AGE * 12)):
        frame = pd.read_csv(write_table(f"{name}.csv", bags, Y))
        frame.assign(age=age[frame["bag"].factorize()[0]]).to_csv(f"{name}.csv", index=False)
    assert cli("fit", "train.csv", "--covariates", "age", "--method", "mean-pool", "--out", "m").status == 0
    for command in (["predict", "m", "new.csv", "--out", "p.csv"], ["evaluate", "m", "new.csv", "--json"]):
        assert "has 99999 in column 'x0'" in cli(*command).err
        assert "--keep age" in cli(*command, "--missing", 99999).err
        assert cli(*command, "--missing", 99999, "--keep", "age").status == 0
    assert Path("p.csv").is_file()


@pytest.mark.parametrize("labels", [["normal", "cancer"], [1, 2], ["no", "NA"], ["no", "yes", "not reported"]])
def test_python_refuses_the_labels_that_a_file_would_not_take_as_they_are(labels):
    with pytest.raises(InputError, match=r"pos_label|known labels only"):
        milrun.CitationKNN().fit(BAGS, np.resize(labels, 50))


def test_python_takes_the_spellings_of_a_label_as_one():
    y = np.where(Y, np.resize(["yes", "Yes ", "YES"], 50), "no")
    model = milrun.MIKernel().fit(BAGS, y)
    assert (model.classes_.tolist(), model.score(BAGS, y)) == (
        ["no", "yes"],
        model.score(BAGS, np.where(Y, "yes", "no")),
    )

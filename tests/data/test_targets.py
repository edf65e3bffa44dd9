"""Numbers, survival, several targets, covariates and subgroups, in tables, folders and new files."""

import json

import numpy as np
import pandas as pd
import pytest

from milrun import InputError, read_bags, read_new
from milrun.data.schema import Schema
from tests.data.samples import said

NUMBERS = np.arange(40)
BAGS = pd.DataFrame(
    {
        "bag": [f"b{number}" for number in NUMBERS],
        "months": NUMBERS * 37 % 41 / 4,
        "dead": (NUMBERS % 3 > 0) * 1,
        "age": 30 + NUMBERS * 7 % 13,
        "stage": np.array(["I", "II", "2b", None])[NUMBERS % 4],
        "a_mut": NUMBERS % 2,
        "rare_mut": (NUMBERS == 3) * 1,
        "b_mut": np.array(["no", "yes", "no", "yes", None])[NUMBERS % 5],
    }
)
FEATURES = np.random.default_rng(0).normal(size=(40, 2, 2)).round(3)
SURVIVAL = {"time_column": "months", "event_column": "dead"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    for bag, values in zip(BAGS["bag"], FEATURES, strict=True):
        np.save(folder / f"{bag}.npy", values)
    return folder


@pytest.fixture(params=["folder", "table"])
def source(request, folder, tmp_path):
    """The arguments that read a table with a row for each bag, as a folder's labels or beside the instances."""

    def source(bags=BAGS):
        if request.param == "folder":
            bags.to_csv(tmp_path / "labels.csv", index=False)
            return {"source": folder, "labels": tmp_path / "labels.csv"}
        values = pd.DataFrame(FEATURES[bags.index].reshape(-1, 2), columns=["f0", "f1"])
        return {"source": pd.concat([bags.loc[bags.index.repeat(2)].reset_index(drop=True), values], axis=1)}

    return source


def saved(source, **options):
    return Schema.from_dict(json.loads(json.dumps(Schema.of(read_bags(**source(), **options), options).to_dict())))


def test_survival_uses_no_other_column_of_the_bags(source):
    data = read_bags(**source(BAGS[:38]), **SURVIVAL)
    assert data.labels.tolist() == list(zip(BAGS["dead"][:38] == 1, BAGS["months"][:38], strict=True))
    assert (data.outcome.task, data.bags.instances.tolist()) == ("survival", FEATURES[:38].reshape(-1, 2).tolist())


@pytest.mark.parametrize(("name", "option"), [("dead", "censored_column"), ("censorship", "event_column")])
def test_a_flag_whose_name_says_the_opposite_stops(source, name, option):
    given = source(BAGS.rename(columns={"dead": name})) | {"time_column": "months", option: name}
    with pytest.raises(InputError, match=f"its name says otherwise.*--keep {name}"):
        read_bags(**given)
    assert read_bags(**given, keep=name).counts()["events"] == (14 if name == "dead" else 26)


def test_censored_bags_are_not_dropped_for_lack_of_a_time(source):
    given = source(BAGS.assign(months=BAGS["months"].where(BAGS["dead"] == 1))) | SURVIVAL
    with pytest.raises(InputError, match=r"14 of the 14 censored bags have no time in 'months'.*--keep months"):
        read_bags(**given)
    assert len(read_bags(**given, where="months!=NA").ids) == 26


@pytest.mark.parametrize(
    ("options", "task"),
    [
        ({"label_column": "months"}, "regression"),
        ({"label_column": "age", "task": "regression"}, "regression"),
        ({"label_column": "age", "task": "classification"}, "classification"),
    ],
)
def test_fractions_or_the_option_mean_regression(source, options, task):
    data = read_bags(**source(), **options)
    assert (data.outcome.task, data.outcome.name, said(data.warnings, "--task")) == (
        task,
        options["label_column"],
        False,
    )
    if task == "regression":
        assert (data.labels.tolist(), data.bags.n_features) == (BAGS[options["label_column"]].tolist(), 2)


def test_many_whole_numbers_need_a_task(source):
    with pytest.raises(InputError, match=r"13 whole numbers.*--task regression or --task classification"):
        read_bags(**source(), label_column="age")
    assert len(read_bags(**source(), label_column="age", task="classification").classes) == 13
    with pytest.raises(InputError, match="--task regression"):
        read_bags(**source(BAGS.assign(age=NUMBERS)), label_column="age")


@pytest.mark.parametrize("named", ["*_MUT", ["a_mut", "rare_mut", "b_mut"], "a_mut,rare_mut, b_mut"])
def test_several_targets(source, named):
    data = read_bags(**source(), label_column=named)
    assert [(part.name, part.classes) for part in data.outcome.parts] == [
        ("a_mut", ("0", "1")),
        ("b_mut", ("no", "yes")),
    ]
    np.testing.assert_array_equal(data.labels, np.c_[BAGS["a_mut"], BAGS["b_mut"].map({"no": 0, "yes": 1})])
    assert (data.skipped_targets, data.bags.n_features, said(data.warnings, "'rare_mut'")) == (("rare_mut",), 2, True)


def test_covariates_and_subgroups_are_no_features(source):
    bags = BAGS[["bag", "dead", "age", "stage", "a_mut"]]
    data = read_bags(**source(bags), label_column="dead", covariates=["age", "stage"], subgroups=["a_mut", "stage"])
    assert (data.bags.n_features, data.warnings) == (2, [])
    assert data.covariates["age"].tolist() == BAGS["age"].astype(float).tolist()
    assert data.covariates["stage"].tolist() == ["I", "II", "2b", None] * 10
    assert data.subgroups.iloc[1:4].to_dict("list") == {"a_mut": ["1", "0", "1"], "stage": ["II", "2b", None]}


@pytest.mark.parametrize(
    "options",
    [SURVIVAL, {"label_column": "age", "task": "regression"}, {"label_column": ["*_mut", "months"]}],
    ids=["survival", "number", "several"],
)
def test_new_bags_are_read_as_in_training(source, options):
    options = options | {"covariates": ["Stage"], "subgroups": ["dead"], "keep": "stage"}
    train, schema = read_bags(**source(), **options), saved(source, **options)
    turned = source(BAGS.iloc[:, ::-1].rename(columns=str.upper))
    for test in (schema.read(**turned, labeled=True), read_new(**turned, like=train, labeled=True, **options)):
        assert (test.outcome, test.labels.tobytes()) == (train.outcome, train.labels.tobytes())
        assert test.covariates.equals(train.covariates)
        assert test.subgroups.to_numpy().tolist() == train.subgroups.to_numpy().tolist()
    new = schema.read(**source(BAGS[["bag", "stage"]]))
    assert (new.outcome, new.table.known.any(), new.covariates.equals(train.covariates)) == (train.outcome, False, True)
    assert new.bags.instances.tolist() == train.bags.instances.tolist()
    with pytest.raises(InputError, match="covariates that the new bags lack: 'stage'"):
        schema.read(**source(BAGS[["bag"]]))


def test_a_test_file_may_lack_a_target_or_have_its_own_names(source):
    test = saved(source, label_column="*_mut").read(**source(BAGS[["bag", "b_mut"]]), labeled=True)
    assert (np.isnan(test.labels).sum(axis=0).tolist(), said(test.warnings, "Not tested", "'a_mut'")) == ([40, 8], True)
    schema, renamed = saved(source, **SURVIVAL), source(BAGS.rename(columns={"months": "os", "dead": "alive"}))
    assert schema.read(**renamed, labeled=True, time_column="os", censored_column="alive").counts()["events"] == 14
    with pytest.raises(InputError, match=r"--time-column .* 'months'"):
        schema.read(**renamed, labeled=True)


def changed(column, value):
    return BAGS.assign(**{column: BAGS[column].astype(object).where(NUMBERS != 5, value)})


@pytest.mark.parametrize(
    ("bags", "options", "message"),
    [
        (changed("months", -2), SURVIVAL, r"row (7|11), column 2 \('months'\) is '-2', but a time cannot be negative"),
        (changed("months", "12 days"), SURVIVAL, "is '12 days', which is not a plain number"),
        (changed("dead", -1), SURVIVAL, r"\('dead'\) is '-1', but the flag must be 0 or 1"),
        (changed("months", "<0.1"), {"label_column": "months"}, "is '<0.1', which is not a plain number"),
        (changed("age", "1,200"), {"label_column": "age", "task": "regression"}, "decimals or thousands"),
        (changed("age", ">89"), SURVIVAL | {"covariates": "age"}, "is '>89', which is not a plain number"),
        (BAGS.assign(age=None), SURVIVAL | {"covariates": "age"}, "blank for every bag"),
        (BAGS, {"time_column": "months"}, "survival needs"),
        (BAGS, SURVIVAL | {"censored_column": "a_mut"}, "survival needs"),
        (BAGS, SURVIVAL | {"label_column": "age"}, "leave out --label-column"),
        (BAGS, SURVIVAL | {"covariates": "dead"}, "'dead' is a target"),
        (BAGS, SURVIVAL | {"positive_label": "0"}, "--positive-label .* but the target is a survival time"),
        (BAGS, {"label_column": "*_mut", "classes": [0, 1]}, "--classes .* but there are several targets"),
        (BAGS, {"label_column": "*_amp"}, r"'\*_amp', but the columns are"),
        (BAGS, SURVIVAL | {"merge_by": "stage"}, "bag 'I' has two values in column 'months'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(source, bags, options, message):
    with pytest.raises(InputError, match=message):
        read_bags(**source(bags), **options)


def test_inspect_tells_the_task_the_targets_and_the_events(cli, folder):
    BAGS.to_csv("labels.csv", index=False)
    flags = [
        ["--time-column", "months", "--event-column", "dead"],
        ["--label-column", "a_mut", "--label-column", "dead"],
    ]
    found = [json.loads(cli("inspect", folder, "--labels", "labels.csv", "--json", *own).out) for own in flags]
    assert [(facts["task"], facts["targets"], facts["events"]) for facts in found] == [
        ("survival", ["months"], 26),
        ("classification", ["a_mut", "dead"], None),
    ]


@pytest.mark.parametrize("code", ["[Not Available]", "'--", "Not Reported", "."])
def test_a_clinical_tables_code_for_a_blank_is_no_label_time_or_covariate(source, code):
    data = read_bags(**source(changed("a_mut", code)[["bag", "a_mut"]]), label_column="a_mut", positive_label=1)
    assert (data.labels[4:7].tolist(), data.classes) == ([0, -1, 0], ("0", "1"))
    data = read_bags(
        **source(changed("months", code).assign(age=changed("age", code)["age"])), **SURVIVAL, covariates="age"
    )
    assert (data.table.known.sum(), data.covariates["age"].count()) == (39, 39)
    assert said(data.notices, "a flag but no time: 1 bag")


def test_covariates_keep_their_training_kinds_and_spellings(source):
    bags = BAGS.assign(site=[f"{number // 3 % 3:02}" for number in NUMBERS], grade=NUMBERS // 2 % 3)
    options = SURVIVAL | {"covariates": ["site", "stage", "grade"]}
    train = read_bags(**source(bags), **options)
    assert train.reading["covariates"] == "site (3 categories), stage (3 categories), grade (a number)"
    assert said(train.notices, "'grade' is used as a number")
    resaved = bags.assign(site=NUMBERS // 3 % 3, stage=bags["stage"].str.lower())
    assert (
        Schema.from_dict(Schema.of(train, options).to_dict())
        .read(**source(resaved))
        .covariates.equals(train.covariates)
    )


@pytest.mark.parametrize("name", ["days", "status", "asked"])
def test_a_covariate_that_tells_the_outcome_stops(source, name):
    status, asked = BAGS["dead"].map({0: "Alive", 1: "Dead"}), BAGS["age"].where(BAGS["dead"] == 0)
    given = source(BAGS.assign(days=BAGS["months"] * 30.4, status=status, asked=asked)) | SURVIVAL
    with pytest.raises(InputError, match=f"the covariate '{name}' nearly decide.*--keep {name}"):
        read_bags(**given, covariates=["age", "stage", name])
    data = read_bags(**given, covariates=["age", name], keep=name)
    assert (list(data.covariates), data.bags.n_features) == (["age", name], 2)


def test_predicting_a_number_does_not_read_it(source):
    new = saved(source, label_column="months").read(**source(changed("months", "pending")))
    assert not new.table.known.any()


def as_instances(**columns):
    frame = BAGS.loc[BAGS.index.repeat(2), ["bag", "months", "dead"]].reset_index(drop=True)
    return frame.assign(f=FEATURES[:, :, 0].ravel(), **columns)


def test_a_number_may_have_marks_of_witnesses():
    marks = np.arange(80) % 3 // 2
    for options in ({}, {"instance_label_column": "tile_label"}):
        data = read_bags(as_instances(tile_label=marks), label_column="months", **options)
        assert (data.instance_labels.tolist(), data.feature_names) == (marks.tolist(), ["f"])


def test_another_outcome_is_no_feature_though_it_has_a_slip_or_is_in_the_bags_files(tmp_path):
    frame = as_instances(days=lambda frame: frame["months"] * 30 + (frame.index == 9), rare=(np.arange(80) == 9) * 0.5)
    assert read_bags(frame, **SURVIVAL).feature_names == ["f", "rare"]
    (tmp_path / "cells").mkdir()
    for bag, rows in frame.groupby("bag"):
        rows[["days", "f", "rare"]].to_csv(tmp_path / "cells" / f"{bag}.csv", index=False)
    BAGS.to_csv(tmp_path / "labels.csv", index=False)
    folder = {"source": tmp_path / "cells", "labels": tmp_path / "labels.csv"}
    assert read_bags(**folder, **SURVIVAL).feature_names == ["f", "rare"]
    assert read_bags(**folder, **SURVIVAL, keep="days").feature_names == ["days", "f", "rare"]
    assert read_bags(**folder, label_column="dead").feature_names == ["f", "rare"]

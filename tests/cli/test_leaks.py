"""On noise with a trap in it, every default route scores at chance or stops."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import milrun
from milrun.evaluation.protocols.resampling import CrossValidation
from tests.synthetic import patient_bags, witness_bags, write_table
from tests.traps import OUTCOMES, TAILS, TRAPS, sound, trapped

COMPARE = ("--quick", "--methods", "mean-pool", "--jobs", 1)


def share_in_order(data):
    """The cross-validated AUC or c-index, or Spearman's ρ on their scale."""
    found = []
    for part in range(3):
        split = CrossValidation(folds=3).draw(data, np.random.default_rng(0), part)
        model = milrun.fit_model(milrun.make_method("landmark-ridge"), split.training, trace=False)
        scores = model.decision_function(split.test, split.test_table.covariates)
        found.append(data.outcome.metrics(scores, None, split.test_y)[data.outcome.ranking_metric])
    return (np.mean(found) + 1) / 2 if data.outcome.ranking_metric == "spearman" else np.mean(found)


@pytest.mark.parametrize("trap", TRAPS)
def test_a_trap_of_any_name_and_size_gives_chance_or_a_stop(trap):
    defaults, unguarded = [], []
    for seed, outcome in enumerate([*OUTCOMES] * 2):
        frame, options = trapped(np.random.default_rng([seed, TRAPS.index(trap)]), outcome, trap)
        if trap in ("covariate", "twins"):
            with pytest.raises(milrun.InputError, match=r"nearly decide|near twin"):
                milrun.read_bags(frame, **options)
        else:
            defaults.append(share_in_order(milrun.read_bags(frame, **options)))
        if seed < 2:
            planted = [] if trap in ("patients", "sites") else frame.columns.difference(["bag", "target"]).tolist()
            data = milrun.read_bags(frame, **options, keep=planted, group_column="none")
            unguarded.append(share_in_order(data.with_table(type(data.table)(**vars(data.table) | {"copies": None}))))
    assert max(defaults, default=0.5) < 0.75 and np.mean(defaults or 0.5) < 0.58
    assert np.mean(unguarded) > np.mean(defaults or 0.5) + 0.07  # so the trap is one


@pytest.mark.parametrize("kind", [*({"tail": tail} for tail in TAILS), {"clusters": 3}, {"clusters": 30}], ids=str)
def test_sound_data_is_hardly_ever_stopped(kind):
    passed = 0
    for seed, outcome in enumerate([*OUTCOMES] * 4):
        frame = sound(np.random.default_rng(seed), outcome, **kind)
        with suppress(milrun.InputError):
            data = milrun.read_bags(frame, covariates="marker", **OUTCOMES[outcome])
            passed += data.warnings == [] and data.bags.n_features == frame.filter(regex=r"^f\d").shape[1]
    assert passed >= 11  # benchmarks/false_stops.py measures the rates


@pytest.mark.parametrize(("trap", "told"), [("another outcome", "Not a feature"), ("sites", "is held out whole")])
def test_what_was_done_is_said_once_in_the_terminal_and_in_the_report(cli, trap, told):
    trapped(np.random.default_rng(0), "classes", trap)[0].to_csv("a.csv", index=False)
    result = cli("compare", "a.csv", *COMPARE, "--out", "out")
    assert result.status == 0 and " ".join((result.out + result.err).split()).count(told) == 1
    assert [Path("out", name).read_text().count(told) for name in ("table.md", "report.html")] == [1, 1]
    assert cli("fit", "a.csv", "--method", "mean-pool", "--out", "m").status == 0
    assert told in json.loads(cli("inspect", "m", "--json").out)["notices"][0]


def test_every_route_stops_alike(cli):
    trapped(np.random.default_rng(0), "classes", "twins")[0].to_csv("a.csv", index=False)
    Path("a.yaml").write_text("{datasets: [{name: a, path: a.csv}], protocol: {kind: holdout}, methods: auto}")
    for command in ("compare a.csv", "run a.yaml", "fit a.csv --out m", "predict a.csv a.csv --out p.csv"):
        result = cli(*command.split())
        assert (result.status, "near twin" in result.err) == (2, True)
    assert "warning: a: " in cli("compare", "a.csv", *COMPARE, "--group-column", "none").err


@pytest.mark.parametrize("kind", ["negative-unlabeled", "positive-unlabeled"])
@pytest.mark.parametrize("split", ["", ", split: paper"])
def test_copies_of_test_bags_are_in_training_only_if_asked_for(cli, kind, split):
    bags, y = witness_bags(30, 30, shift=0)
    write_table("a.csv", bags * 2, np.tile(y, 2))
    config = f"{{datasets: [{{name: a, path: a.csv}}], protocol: {{kind: {kind}{split}}}, methods: citation-knn}}"
    Path("a.yaml").write_text(config)
    said = " ".join(cli("run", "a.yaml", "--trials", 4, "--jobs", 1, "--out", "out").out.split())
    assert ("have copies in training" in said) == bool(split) == (pd.read_csv("out/trials.csv")["auc"].mean() > 0.62)


@pytest.fixture
def folds_through_patients(cli):
    bags, y, groups = patient_bags(50, 3)
    frame = pd.read_csv(write_table("a.csv", bags, y))
    fold = np.repeat(np.random.default_rng(0).integers(5, size=150), 5)
    part = np.where(fold == 0, "test", "train")
    frame.assign(patient=np.repeat(groups, 5), fold=fold, part=part).to_csv("a.csv", index=False)


def test_given_splits_do_not_train_on_a_test_patient(cli, folds_through_patients):
    for folder, more in (("apart", []), ("cut", ["--group-column", "none"])):
        assert (
            cli(
                "compare",
                "a.csv",
                "--splits",
                "fold",
                *COMPARE[:2],
                "citation-knn",
                "--jobs",
                1,
                "--out",
                folder,
                *more,
            ).status
            == 0
        )
    assert pd.read_csv("apart/trials.csv")["auc"].mean() < 0.65 < pd.read_csv("cut/trials.csv")["auc"].mean()
    assert (
        "belong with a test bag" in cli("fit", "a.csv", "--splits", "part", "--method", "mean-pool", "--out", "m").err
    )
    assert cli("evaluate", "m", "a.csv", "--splits", "part", "--json").status == 0


@pytest.mark.parametrize("by", ["column", "barcode", "hospital", "none"])
def test_evaluate_does_not_score_training_patients(cli, by):
    bags, y = witness_bags(40, 40, shift=1)
    patient = np.arange(80) // 2  # each has one slide in either file, so neither file shows any groups
    ids = [f"TCGA-AB-{number:04}-DX{slide % 2}" for slide, number in enumerate(patient)] if by == "barcode" else None
    frame = pd.read_csv(write_table("a.csv", bags, y, ids))
    number = frame["bag"].factorize()[0]
    if by != "barcode":
        frame = frame.assign(patient=[f"p{n}" for n in number // 2], site=[f"H{n}" for n in number // 2 % 4])
    options = {"hospital": ["--group-column", "site"], "none": ["--group-column", "none"]}.get(by, [])
    frame[(number % 2 == 0) & (number % 5 > 0)].to_csv("train.csv", index=False)
    frame[number % 2 == 1].to_csv("test.csv", index=False)
    frame[number // 2 % 5 == 0].to_csv("others.csv", index=False)
    assert cli("fit", "train.csv", "--method", "mean-pool", "--out", "m", *options).status == 0
    refused = cli("evaluate", "m", "test.csv")
    assert (refused.status, "32 of the 40 test groups were among" in refused.err) == (2, True)
    assert cli("evaluate", "m", "others.csv", "--json").status == 0


@pytest.fixture
def drifted(cli):
    """Training bags, and new ones whose negatives are of another kind, as `auto` can adapt to."""
    rng = np.random.default_rng(0)
    y, centres = np.arange(80) % 2, np.array([[-3, 0], [0, 0], [3, 0]])
    for name, kinds in (("train", y), ("new", 2 - y)):
        bags = list(rng.normal(size=(80, 4, 2)) * 1.5 + centres[kinds, None])
        write_table(f"{name}.csv", bags, y if name == "train" else None, [f"{name}{n}" for n in range(80)])
    pd.concat(map(pd.read_csv, ["train.csv", "new.csv"])).to_csv("both.csv", index=False)


def test_unlabelled_bags_change_a_supervised_fit_only_if_asked_to(cli, drifted):
    def scores(name, *fit):
        assert not fit or cli("fit", *fit, "--out", name).status == 0
        assert cli("predict", name if fit else "train.csv", "new.csv", "--out", f"{name}.csv").status == 0
        return pd.read_csv(f"{name}.csv")["score"].tolist()

    assert scores("plain", "train.csv") == scores("at-once") == scores("with-blanks", "both.csv")
    assert scores("asked", "train.csv", "--unlabeled", "new.csv") != scores("at-once")


@pytest.mark.parametrize(("asked", "expected"), [("false", [0, 80]), ("true", [80, 80])])
def test_in_a_run_only_a_method_that_is_made_for_them_sees_unlabelled_bags(cli, drifted, monkeypatch, asked, expected):
    seen = []

    def fit(estimator, training, **options):
        seen.append(len(training.unlabeled or []))
        return milrun.fit_model(estimator, training, **options)

    monkeypatch.setattr("milrun.experiment.run.trial.fit_model", fit)
    protocol = f"protocol: {{kind: holdout, test_as_target: {asked}}}, selection: none, trials: 1"
    Path("a.yaml").write_text(f"{{datasets: [{{name: a, path: both.csv}}], {protocol}, methods: [auto, mics]}}")
    assert (cli("run", "a.yaml", "--jobs", 1).status, seen) == (0, expected)

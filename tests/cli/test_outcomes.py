"""Numbers, survival, several targets and covariates, through the commands."""

import json

import numpy as np
import pandas as pd
import pytest

import milrun

KINDS = {
    "number": (["--label-column", "size"], "spearman", ["prediction", "low", "high"]),
    "survival": (["--time-column", "months", "--event-column", "died"], "c_index", ["risk"]),
    "several": (["--label-column", "*_mut"], "auc", ["target", "score", "label", "probability"]),
}
FAST = ["--quick", "--jobs", 1, "--methods", "mean-pool"]


def cohort(seed, count=80):
    """Every target follows the bag's level, which its instances show. Survival also follows the age."""
    rng = np.random.default_rng(seed)
    level, age = rng.normal(size=(2, count))
    event, censored = rng.exponential(24 * np.exp(-1.5 * level - 1.5 * age)), rng.exponential(90, count)
    bags = pd.DataFrame({"bag": [f"s{seed}-{n}" for n in range(count)], "age": (60 + 10 * age).round(1)}).assign(
        size=(30 + 5 * level + rng.normal(size=count)).round(2),
        months=np.minimum(event, censored).round(1),
        died=(event < censored).astype(int),
        a_mut=pd.Series(level > 0, dtype="Int64").mask(rng.random(count) < 0.2),
        b_mut=(level < -0.5).astype(int),
        rare_mut=(np.arange(count) < 2).astype(int),
    )
    tiles = bags.loc[bags.index.repeat(4)].assign(x=np.tile([0, 1], 2 * count), y=np.tile([0, 0, 1, 1], count))
    return tiles.assign(f1=rng.normal(level.repeat(4), 0.5), f2=rng.normal(size=4 * count))


@pytest.fixture(autouse=True)
def files(tmp_path):
    cohort(0).to_csv(tmp_path / "train.csv", index=False)
    cohort(1).to_csv(tmp_path / "test.csv", index=False)
    cohort(1)[:16][["bag", "age", "x", "y", "f1", "f2"]].to_csv(tmp_path / "new.csv", index=False)


def ran(result):
    assert result.status == 0, result.err
    return result


@pytest.mark.parametrize(("options", "metric", "columns"), KINDS.values(), ids=KINDS)
def test_a_model_is_fitted_evaluated_and_used(cli, tmp_path, options, metric, columns):
    ran(cli("fit", "train.csv", "--out", "model", *options))
    assert json.loads(ran(cli("inspect", "model", "--json")).out)["features"] == 2
    assert json.loads(ran(cli("evaluate", "model", "test.csv", "--json")).out)[metric]["value"] > 0.65
    ran(cli("predict", "model", "new.csv", "--out", "out.csv", "--instance-scores", "tiles.csv", "--heatmaps", "maps"))
    said, tiles = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(tmp_path / "tiles.csv")
    assert list(said) == ["bag", *columns] and len(list((tmp_path / "maps").glob("*.png"))) == len(said)
    first = tiles.filter(like="score").iloc[:, 0]
    assert np.corrcoef(first, pd.read_csv(tmp_path / "new.csv")["f1"])[0, 1] > 0.5


@pytest.mark.parametrize(("options", "metric", "columns"), KINDS.values(), ids=KINDS)
def test_a_comparison_skips_what_cannot_learn_and_resumes(cli, tmp_path, options, metric, columns):
    command = ["compare", "train.csv", *options, *FAST[:-1], "mean-pool,mi-kernel", "--out", "out"]
    assert "Skipped mi-kernel: it takes one class for each bag" in ran(cli(*command)).err
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert set(summary["method"]) == {"mean-pool"} and summary.query("metric == @metric")["mean"].min() > 0.65
    assert "0 trials run and 5 reused" in ran(cli(*command)).err
    (tmp_path / "out/trials.sqlite").unlink()
    ran(cli("report", "out"))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/summary.csv"), summary, atol=1e-6)


def test_covariates_are_compared_alone_and_with_the_instances(cli, tmp_path):
    ran(cli("compare", "train.csv", *KINDS["survival"][0], "--covariates", "age", *FAST, "--test", "test.csv"))
    for folder in ("results/train", "results/train/test"):
        means = pd.read_csv(tmp_path / folder / "summary.csv").query("metric == 'c_index'").set_index("method")["mean"]
        assert list(means.index) == ["covariates", "mean-pool alone", "mean-pool + covariates"]
        assert means.iloc[2] - 0.04 > means.iloc[:2].max() and means.min() > 0.62


def test_survival_is_given_at_times_within_the_follow_up(cli, tmp_path):
    ran(
        cli("fit", "train.csv", "--out", "model", "--method", "mean-pool", "--covariates", "age", *KINDS["survival"][0])
    )
    ran(cli("predict", "model", "test.csv", "--out", "out.csv", "--times", "12,60"))
    said = pd.read_csv(tmp_path / "out.csv").sort_values("risk")
    assert (said["survival_12"] >= said["survival_60"]).all() and said["survival_12"].is_monotonic_decreasing
    bags = cohort(1).groupby("bag").first().loc[said["bag"]]
    truth = np.exp(-12 / 24 * np.exp(1.5 * (bags["size"] - 30) / 5 + 1.5 * (bags["age"] - 60) / 10))
    assert np.abs(said["survival_12"].to_numpy() - truth).mean() < 0.12
    for times, message in [("9999", "longest follow-up"), ("soon", "takes numbers"), ("-1", "0 or more")]:
        result = cli("predict", "model", "new.csv", "--out", "other.csv", "--times", times)
        assert result.status == 2 and message in result.err


def test_options_of_another_outcome_are_refused(cli):
    command = ["predict", "train.csv", "new.csv", "--out", "out.csv", "--label-column", "size"]
    for options, message in [
        (["--times", "12"], "only to survival"),
        (["--false-alarm-rate", "0.1"], "needs two classes"),
        (["--method", "mi-svm"], "not a number"),
        (["--method", "covariates"], "--covariates"),
        (["--heatmaps", "maps", "--heatmap-targets", "sise"], "did you mean 'size'"),
    ]:
        result = cli(*command, *options)
        assert result.status == 2 and message in result.err


def test_a_config_reports_its_outcomes_own_metrics(tmp_path):
    (tmp_path / "study.yaml").write_text(
        "datasets: [{name: own, path: train.csv, label_column: size}]\n"
        "protocol: {kind: holdout}\nmethods: [mean-pool]\ntrials: 2\n"
    )
    summary = milrun.run_config(tmp_path / "study.yaml", out=tmp_path / "out", jobs=1).set_index("metric")["mean"]
    assert summary["rmse"] < summary["rmse_of_mean"] / 2 and "RMSE" in (tmp_path / "out/table.md").read_text()


def test_test_times_that_cannot_be_ordered_are_refused(cli):
    ran(cli("fit", "train.csv", "--out", "model", "--method", "mean-pool", *KINDS["survival"][0]))
    pd.read_csv("test.csv").assign(**{KINDS["survival"][0][3]: 0}).to_csv("censored.csv", index=False)
    result = cli("evaluate", "model", "censored.csv")
    assert (result.status, "no two test bags can be ordered" in result.err) == (2, True)

"""The docs' tables that set `auto` beside other methods, computed from results/reference."""

import pandas as pd

from milrun.report.wording.names import method_name, method_names, metric_heading, proper_name
from milrun.study.reproduction.published import published
from scripts.headline import AUTO_ON_TEXT, LEAK_FREE, beside_auto, cells, link, markdown, run

_OFFICIAL = (
    ("Lung slides, official splits", "tcga-official", "dataset == 'tcga_lung'", "auc"),
    ("Kidney slides, official splits", "tcga-official", "dataset == 'tcga_kidney'", "auc"),
)
_SETTINGS = {
    "holdout": "Classic",
    "negative-unlabeled": "One class",
    "category-shift": "New negatives",
    "group-shift": "New scenes",
    "planted-witness": "Rare witnesses",
}


def every_study() -> str:
    """`auto` beside the best other method of each experiment, those without leaks first."""
    return beside_auto([*LEAK_FREE.values(), AUTO_ON_TEXT, *_OFFICIAL])


def ablation() -> str:
    """The whole blend's AUC in each setting, and what each change to it adds."""
    trials = run("auto-ablation").trials
    setting = trials["kind"].map(_SETTINGS).mask(trials["dataset"] == "tcga_lung", "Slides")
    means = trials.groupby(["method", setting], sort=False)["auc"].mean().unstack(sort=False)
    rows = [["`auto`", *(f"{value:.3f}" for value in means.loc["auto"])]]
    for method, gains in (means.drop("auto") - means.loc["auto"]).iterrows():
        rows.append([str(method), *(f"{gain:+.3f}" if round(gain, 3) else "0" for gain in gains)])
    table = markdown(["AUC", *means.columns], rows)
    return f"`milrun reproduce auto-ablation` ({link('auto-ablation', 'full table')})\n\n{table}"


def slides() -> str:
    """AUCs on TCGA's official splits, ours and then the published ones."""
    ours = cells("tcga-official", metric="auc").groupby("dataset").mean().T
    theirs = published("hipt").pivot(index="method", columns="dataset", values="auc")
    rows = [
        [proper_name(str(method)) + source, f"{row['tcga_lung']:.3f}", f"{row['tcga_kidney']:.3f}"]
        for table, source in ((ours, ""), (theirs, ", published"))
        for method, row in table.iterrows()
    ]
    return "`milrun reproduce tcga-official`\n\n" + markdown(["AUC", "Lung", "Kidney"], rows)


def by_method(name: str, *columns: str) -> str:
    """Each method's means of some metrics, for each value of the other columns named."""
    trials = run(name).trials
    keys = [column for column in columns if column in ("dataset", *run(name).settings)]
    metrics = [column for column in columns if column not in keys]
    means = trials.groupby([*keys, "method"], sort=False)[metrics].mean().reset_index()
    means["method"] = [method_name(run(name), method) for method in means["method"]]
    rows = [
        [*row[: len(keys) + 1], *("–" if pd.isna(value) else f"{value:.3f}" for value in row[len(keys) + 1 :])]
        for row in means.itertuples(index=False)
    ]
    table = markdown(list(map(metric_heading, means.columns)), rows)
    return f"`milrun reproduce {name}` ({link(name, 'full table')})\n\n{table}"


def by_dataset(name: str, metric: str) -> str:
    """A metric's means, with a row for each dataset and a column for each method."""
    means = cells(name, metric=metric).groupby("dataset", sort=False).mean()
    rows = [[dataset, *(f"{value:.3f}" for value in row)] for dataset, row in means.iterrows()]
    table = markdown([metric_heading(metric), *method_names(run(name), means.columns)], rows)
    return f"`milrun reproduce {name}` ({link(name, 'full table')})\n\n{table}"

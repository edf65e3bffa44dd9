"""The few figures that the README and the docs lead with, computed from results/reference."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from milrun.data.catalogue.entries import catalogue
from milrun.experiment.store.records import Run, read_records
from milrun.files import REFERENCE
from milrun.report.analysis.statistics import mean_interval
from milrun.report.wording.names import method_title, metric_heading, proper_name
from milrun.study.reproduction.published import published

ALL = "trial >= 0"
Study = tuple[str, str, str, str]  # what it is, the experiment, which of its trials, and the metric
LEAK_FREE: dict[str, Study] = {
    "benchmarks": ("Musk, Fox, Tiger and Elephant", "benchmark", ALL, "accuracy"),
    "slides": ("Lung slides, hospitals held out", "tcga-sites", ALL, "auc"),
    "survival": ("Survival from slides", "tcga-survival", ALL, "c_index"),
    "witnesses": ("Rare witnesses among images", "rare-witnesses", ALL, "auc"),
    "blind": ("Text, words chosen without labels", "text-vocabulary", "dataset.str.endswith('_blind')", "auc"),
    "control": ("Text, words chosen on other posts", "text-vocabulary", "dataset.str.endswith('_control')", "auc"),
    "one class": ("20 negative bags and 180 unlabelled", "auto-disjoint", ALL, "accuracy"),
    "negatives": ("Images with new negatives", "auto-images", ALL, "accuracy"),
    "scenes": ("Objects in new scenes", "auto-scenes", "shift", "accuracy"),
}
AUTO_ON_TEXT: Study = ("Text under shift, as in MICS's Table 1", "auto-text", ALL, "accuracy")
# Their intervals are from resampled predictions, and are read from their differences.csv.
RESAMPLED = ("tcga-sites", "tcga-survival", "rare-witnesses", "auto-disjoint", "auto-scenes", "auto-text")
_MORE_BASELINES = {"rare-witnesses": "attention-networks"}  # the slower ones, on some of the same splits
# Each paper's method, on its own protocol.
_PAPERS: tuple[tuple[str, Study], ...] = (
    ("milud", ("MILUD's Table 2", "milud-table2", ALL, "accuracy")),
    ("mics", ("MICS's Table 1", "mics-table1", ALL, "accuracy")),
)
_COLUMNS = ("Data", "Metric", "Method", "Best baseline", "Difference (95% interval)")


@cache
def run(name: str) -> Run:
    """An experiment's reference records."""
    records, fallbacks = read_records(REFERENCE / name), {entry.fallback for entry in catalogue().values()}
    if any(facts["stand_in"] for dataset, facts in records.info["datasets"].items() if dataset in fallbacks):
        raise SystemExit(f"{name} was run on stand-ins for its downloads; run `milrun fetch`, and then it again")
    return records


def markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A Markdown table of text that needs no escaping."""
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def cells(name: str, query: str = ALL, metric: str = "accuracy") -> pd.DataFrame:
    """A metric's means, with a row for each dataset and setting and a column for each method."""
    trials, keys = run(name).trials.query(query), ["dataset", *run(name).settings]
    return trials.groupby([*keys, "method"], sort=False, dropna=False)[metric].mean().unstack(sort=False)


def baselines(means: pd.Series) -> pd.Series:
    """The means of the methods that are not a form of `auto`."""
    return means.drop(["auto", "with rarity", "summary-forest", "instance-forest", "landmark-ridge"], errors="ignore")


def paired_gain(pairs: pd.DataFrame, method: str, rival: str) -> tuple[float, float]:
    """The mean over cells of `method` minus `rival`, and the half-width of its 95% interval.

    `pairs` is as `by_split` gives it. The interval is over each cell's splits, corrected for the data that they share.
    Where a cell has just one split, it is over the datasets.
    """
    gains = (pairs[method] - pairs[rival]).groupby(level="cell")
    if gains.size().min() < 2:
        return mean_interval([(pairs[method] - pairs[rival]).groupby(level="dataset").mean().to_numpy()])
    ratios = pairs["test_ratio"].groupby(level="cell").mean().tolist()
    return mean_interval([values.to_numpy() for _, values in gains], test_ratios=ratios)


def _resampled_margin(name: str, query: str, metric: str, rival: str) -> float:
    """The half-width for the mean over cells of the reference's lead. The cells of one dataset err together."""
    rows = pd.read_csv(REFERENCE / name / "differences.csv").assign(trial=0).query(query)
    rows = rows[(rows["metric"] == metric) & (rows["method"] == rival)]
    by_dataset = ((rows["high"] - rows["low"]) / 2).groupby(rows["dataset"]).sum(skipna=False)
    return float(np.linalg.norm(by_dataset) / len(rows))


def _stand_ins(name: str) -> list[str]:
    return [dataset for dataset, facts in run(name).info["datasets"].items() if facts["stand_in"]]


def _only_stand_ins(name: str) -> bool:
    return len(_stand_ins(name)) == len(run(name).info["datasets"])


def by_split(name: str, query: str, metric: str) -> pd.DataFrame:
    """A row for each split, by `dataset`, `cell` and `trial`; a column for each method, and `test_ratio`.

    Stand-ins are left out, unless there is no other data.
    """
    trials, place = run(name).trials.query(query), ["dataset", "cell", "trial"]
    trials = trials if _only_stand_ins(name) else trials[~trials["dataset"].isin(_stand_ins(name))]
    trials = trials.assign(cell=trials.groupby(["dataset", *run(name).settings], dropna=False).ngroup())
    table = trials.pivot(index=place, columns="method", values=metric)
    return table.assign(test_ratio=trials.groupby(place)["test_ratio"].mean())


def contest(study: Study, method: str, root: str) -> list[str]:
    """A row of `_COLUMNS`: a method and its closest rival, on the splits that both ran. A shown lead is in bold."""
    label, name, query, metric = study
    shared, gains = {}, {}
    for source in filter(None, [_MORE_BASELINES.get(name), name]):  # a rival that is in both has more splits in `name`
        table = by_split(source, query, metric)
        rivals = baselines(table.count()).index.drop([method, "test_ratio"], errors="ignore")
        for rival in rivals:
            shared[rival] = table[[method, rival, "test_ratio"]].dropna()
            gains[rival] = paired_gain(shared[rival], method, rival)
            if source in RESAMPLED:
                gains[rival] = gains[rival][0], _resampled_margin(source, query, metric, rival)
    rival = min(gains, key=lambda other: gains[other][0])
    (gain, margin), means = gains[rival], shared[rival].groupby(level="cell").mean().mean()
    leader = None if abs(gain) <= margin or _only_stand_ins(name) else method if gain > 0 else rival
    ours, other = (f"**{means[key]:.3f}**" if key == leader else f"{means[key]:.3f}" for key in (method, rival))
    return [
        link(name, label + " (stand-ins)" * _only_stand_ins(name), root),
        metric_heading(metric),
        f"{method_title(run(name), method)} {ours}",
        f"{proper_name(rival)} {other} (of {len(gains)})",
        f"{gain:+.3f} ({gain - margin:+.3f} to {gain + margin:+.3f})",
    ]


def beside_auto(studies: Sequence[Study]) -> str:
    """`auto` beside the best other method of each study."""
    return markdown(_COLUMNS, [contest(study, "auto", "../") for study in studies])


def papers() -> str:
    """The README's table: each paper's method on its own protocol, beside its published figure."""
    rows = []
    for method, study in _PAPERS:
        data, _, ours, *rest = contest(study, method, "")
        table = published(study[1])
        figure = table["mean"][(table["method"] == method) & ~table["dataset"].isin(_stand_ins(study[1]))].mean()
        rows.append([data, f"{figure:.3f}", ours, *rest])
    return markdown(["Accuracy", "Published", "Here", *_COLUMNS[3:]], rows)


def link(name: str, text: str, root: str = "../") -> str:
    """A link to an experiment's full table."""
    return f"[{text}]({root}results/reference/{name}/table.md)"

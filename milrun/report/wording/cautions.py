"""Reasons to doubt a run's figures, found in its records: leaks, collapses, and choices at the edge of a grid."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from scipy import stats

from milrun.experiment.store.records import OK, Run
from milrun.report.document.model import Caution
from milrun.report.document.text import listed
from milrun.report.wording.names import method_name

_COLLAPSED_SHARE = 0.1  # of a method's trials on one dataset
_EDGE_SHARE = 0.5  # of all a method's trials
_EDGE_ALPHA = 0.01
_COPYING_PROTOCOLS = ("negative-unlabeled", "positive-unlabeled")
_NEWSGROUP = re.compile(r"(alt|comp|misc|rec|sci|soc|talk)\.[a-z.-]+(_leaky)?")  # not `_control` or `_blind`


def find_cautions(run: Run) -> list[Caution]:
    """What a reader of the tables must be told, gravest first."""
    trials = run.trials[run.trials["status"] == OK]
    found = [Caution(f"Warning: {text}") for text in dataset_findings(run, "warnings")]
    found += [Caution(f"Warning: {text}", "test bags have copies in training") for text in _copies(run, trials)]
    found += [Caution(f"Warning: {text}", "the vocabulary of the text sets leaks") for text in _vocabulary(run)]
    methods = dict(list(trials.groupby("method", sort=False)))
    for key, own in methods.items():
        name = method_name(run, key)
        gist = "{} often gave every test bag one label"
        found += [Caution(f"Collapse: {name} {text}.", gist, name) for text in _collapses(own)]
    for key, own in methods.items():
        if edges := list(_edges(own, run.info["methods"][key].get("grid", {}))):
            name, gist = method_name(run, key), "{} may do better with a wider grid"
            found.append(Caution(f"Grid edge: {name} chose {', and '.join(edges)}.", gist, name))
    return found


def dataset_findings(run: Run, kind: str, chosen: Callable[[str], bool] = bool) -> list[str]:
    """The `chosen` "warnings" or "notices", each once, after the datasets that it is about."""
    datasets: dict[str, list[str]] = {}
    for name, facts in run.info["datasets"].items():
        for text in filter(chosen, facts.get(kind, [])):
            datasets.setdefault(text, []).append(name)
    return [f"{', '.join(names)}: {text}" for text, names in datasets.items()]


def _vocabulary(run: Run) -> Iterator[str]:
    """The text sets whose words were chosen with the labels. They are known by name, so that old runs say so too."""
    leaky = [
        spec["name"]
        for spec in run.info["config"]["datasets"]
        if not spec.get("path") and _NEWSGROUP.fullmatch(spec.get("source") or spec["name"])
    ]
    if leaky:
        yield (
            f"the vocabulary of {listed(leaky, most=3)} leaks: its words favour the positive bags, test bags included, "
            "which flatters the scores. The experiment text-vocabulary measures by how much."
        )


def _columns(trials: pd.DataFrame, *names: str) -> pd.DataFrame:
    """These metrics, as NaN where the run did not record them."""
    return trials.reindex(columns=list(names)).astype(float)


def _copies(run: Run, trials: pd.DataFrame) -> Iterator[str]:
    """Whether test bags had copies in training: as measured or, where that was not recorded, by the protocol."""
    trials = trials[_columns(trials, "accuracy", "proxy_accuracy").notna().any(axis=1)]
    # An option that varies is a column. One that does not is the same in every entry of the config.
    fixed = {"split": "paper"} | run.info["config"]["protocol"][0]
    options = trials.assign(**{name: fixed[name] for name in ("kind", "split") if name not in run.settings})
    copying = options["kind"].isin(_COPYING_PROTOCOLS) & (options["split"] == "paper")
    share = _columns(trials, "copied_share")["copied_share"]
    if not (affected := (share > 0) | (share.isna() & copying)).any():
        return
    datasets = trials["dataset"][affected].unique()
    where = f" on {', '.join(datasets)}" if len(datasets) < trials["dataset"].nunique() else ""
    if (measured := share[affected].dropna()).empty:
        text = f"copies of a bag can be in both training and test{where}"
    else:
        amount = f"{measured.mean():.0%}" if measured.mean() >= 0.01 else "under 1%"
        text = f"copies of a bag are in both training and test{where} ({amount} of the test bags, where any are)"
    advice = ' The cause is "split: paper"; "split: disjoint" keeps them apart.' if copying[affected].any() else ""
    yield f"{text}, which flatters the scores.{advice}"


def _collapses(trials: pd.DataFrame) -> Iterator[str]:
    """Whether the method often gave one label to test bags of two or more kinds."""
    rate = _columns(trials, "positive_rate", "unlabeled_positive_rate", "commonest_label_rate").max(axis=1)
    balanced = _columns(trials, "balanced_accuracy", "proxy_accuracy").max(axis=1)
    collapsed = rate.isin([0, 1]) & (balanced <= 0.5)
    by_dataset = collapsed.groupby(trials["dataset"], sort=False).agg(["sum", "size", "mean"])
    often = by_dataset[(by_dataset["sum"] > 1) & (by_dataset["mean"] >= _COLLAPSED_SHARE)]
    if len(often):
        worst = often["mean"].idxmax()
        detail = f" ({often['sum'][worst]} of {often['size'][worst]} on {worst})" if len(by_dataset) > 1 else ""
        yield f"gave every test bag the same label in {collapsed.sum()} of {len(collapsed)} trials{detail}"


def _edges(trials: pd.DataFrame, grid: dict[str, list[Any]]) -> Iterator[str]:
    """Each end of a numeric grid that was chosen in half of the trials, and more often than chance explains."""
    chosen = [json.loads(text or "{}") for text in trials["params"].tolist()]
    for name, options in grid.items():
        values = sorted({value for value in options if type(value) in (int, float)})
        if len(values) < 3:  # every choice is then an edge
            continue
        ends = {"largest": values[-1]} if _nothing_below(values) else {"smallest": values[0], "largest": values[-1]}
        for end, value in ends.items():
            count = sum(params.get(name) == value for params in chosen)
            often = count >= _EDGE_SHARE * len(chosen)
            if often and stats.binom.sf(count - 1, len(chosen), 1 / len(values)) < _EDGE_ALPHA:
                yield f"its {end} {name} ({value:g}) in {count / len(chosen):.0%} of trials"


def _nothing_below(values: list[float]) -> bool:
    """Whether the grid starts at 0, or counts up from 1 as a degree or a number of neighbours does."""
    return values[0] == 0 or (values[:2] in ([1, 2], [1, 3]) and all(type(value) is int for value in values))

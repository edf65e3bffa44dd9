"""How often each 95% interval holds the truth in simulated studies, and how wide it is beside the least that would.

The truth is the mean metric of the fitted models on new bags. The least width is that of an interval of one width for
all studies which, set about each estimate, holds the truth in 95% of them. A cell has 400 studies, unless
`python -m benchmarks.coverage STUDIES` sets another number.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.studies import FOLDS, OUTCOMES, auto, folds_of, hospitals_of, ridge, sample
from milrun.evaluation.resampling import FEW_RESAMPLES, resample
from milrun.report.analysis.predictions import cell_of
from milrun.report.analysis.statistics import Cell
from scripts.headline import markdown

BAGS, BAGS_IN_HOSPITALS, NEW_BAGS = 100, 200, 2000
SIGNALS = {"none": 0, "strong": 2}
DESIGNS = ("5 folds", "3 × 5 folds", "5 holdouts", "5 fits, one test set", "external test")
NOT_JUDGED = ("_rate", "_of_mean")  # as the ends of names
AUTO_CELLS = [("two classes", "5 folds", "none", False), ("survival", "external test", "strong", True)]


def _splits(design, outcome, rng, signal, in_hospitals):
    """The training and the test sample of each split."""

    def draw():
        bags = BAGS_IN_HOSPITALS if in_hospitals else BAGS
        return sample(outcome, rng, bags, signal, hospitals_of(rng, bags) if in_hospitals else None)

    study = draw()
    if design == "external test":
        return [(study, draw())]
    if design == "5 fits, one test set":
        test = draw()
        return [(study.at(train), test) for train, _ in folds_of(study.table, rng)]
    if design == "5 holdouts":
        pairs = [next(folds_of(study.table, rng, folds=3)) for _ in range(5)]
    else:
        pairs = folds_of(study.table, rng, repeats=3 if design.startswith("3") else 1)
    return [(study.at(train), study.at(test)) for train, test in pairs]


def _with_a_subgroup(predictions):
    rows = np.flatnonzero([int(name) % 2 for name in predictions.ids])
    subgroup = replace(predictions, calibrated=None) if predictions.outcome.width == 1 else predictions  # to save time
    return {"all": (predictions, np.arange(len(predictions.ids))), "subgroup": (subgroup.at(rows), rows)}


def _study(design, outcome, rng, signal, in_hospitals, learner):
    """Each metric's interval and truth; and those of the leading one in a subgroup, and less that of a worse model."""
    splits, lead = _splits(design, outcome, rng, signal, in_hospitals), outcome.ranking_metric
    fits = {
        "ours": [learner(train) for train, _ in splits],
        "theirs": [ridge(train, [1, 2], calibrated=False) for train, _ in splits],
    }
    methods = {name: {n: fit(splits[n][1]) for n, fit in enumerate(own)} for name, own in fits.items()}
    new = sample(outcome, rng, NEW_BAGS, signal, np.arange(NEW_BAGS) if in_hospitals else None)
    truth, theirs = (pd.DataFrame([fit(new).metrics() for fit in own[:FOLDS]]).mean() for own in fits.values())
    parts = resample(methods, rng.integers(2**31), FEW_RESAMPLES, _with_a_subgroup)
    blank = Cell("", {name: np.zeros(len(splits)) for name in fits})

    def cell(part, metric):
        return cell_of(parts[part], metric, blank, resampled=True)

    judged = [metric for metric in truth.index if not metric.endswith(NOT_JUDGED)]
    found = {metric: (*cell("all", metric).interval("ours"), truth[metric]) for metric in judged}
    found["subgroup"] = *cell("subgroup", lead).interval("ours"), truth[lead]
    found["difference"] = *cell("all", lead).against("theirs", fits)["ours"].interval, truth[lead] - theirs[lead]
    return {"leading" if key == lead else key: row for key, row in found.items()}


def simulate(outcome, design, signal, in_hospitals, studies, learner=ridge):
    """For each kind of interval that is given: its coverage, and its mean width over the least that covers."""
    rng, found = np.random.default_rng(0), defaultdict(list)
    for _ in range(studies):
        for key, row in _study(design, OUTCOMES[outcome], rng, SIGNALS[signal], in_hospitals, learner).items():
            if not np.isnan(row).any():
                found[key].append(row)
    rows = []
    for key, intervals in found.items():
        value, low, high, truth = np.transpose(intervals)
        width = np.mean(high - low) / (2 * np.quantile(abs(value - truth), 0.95))
        rows.append({"interval": key, "coverage": np.mean((low <= truth) & (truth <= high)), "width": width})
    cell = {"outcome": outcome, "design": design, "signal": signal, "hospitals": in_hospitals}
    return pd.DataFrame(rows).assign(**cell, learner=learner.__name__)


def summary(table):
    """The range and the median over the cells of each design, for each kind of interval."""
    kinds = {"leading": "AUC, ρ or c-index", "difference": "Its difference", "subgroup": "It, in a subgroup"}
    table = table.assign(kind=table["interval"].map(kinds).fillna("Other metrics"))
    table = table.assign(design=table["design"].where(table["learner"] == "ridge", "`auto`, in two cells"))
    rows = []
    for (kind, design), cells in table.groupby(["kind", "design"], sort=False):
        coverage, width = (cells[column].quantile([0, 0.5, 1]).tolist() for column in ("coverage", "width"))
        rows.append([kind, design, "{:.0%}, {:.0%}, {:.0%}".format(*coverage), "{:.2f}, {:.2f}, {:.2f}".format(*width)])
    rows.sort(key=lambda row: [*kinds.values(), "Other metrics"].index(row[0]))
    return markdown(["Interval", "Design", "Coverage: least, median, most", "Width over the least"], rows)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 400
    cells = [(*cell, count, auto) for cell in AUTO_CELLS]
    cells += [(*cell, count) for cell in product(OUTCOMES, DESIGNS, SIGNALS, (False, True))]
    results = pd.concat(Parallel(-1)(delayed(simulate)(*cell) for cell in cells))
    print(summary(results))
    for column, judged in (
        ("coverage", results[results["coverage"] < 0.92]),
        ("width", results[results["width"] > 1.5]),
    ):
        print(
            f"\nOutliers in {column}, {len(judged)} of {len(results)}:\n{judged.round(3).to_string(index=False)}",
            file=sys.stderr,
        )

"""Checks that a device gives the processor's results, and times tuned, cross-validated `abmil` on it.

    python -m benchmarks.devices cuda [SLIDES]

It exits with 1 if a result differs. The peer is a plain torchmil loop on the same device, over the same grid.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import milrun
from benchmarks import torchmil_loop
from benchmarks.cohort import write_cohort
from benchmarks.common import duration, print_header, print_row
from milrun.core.examples import witness_bags
from milrun.learning.fitting import Search
from milrun.methods.registry import METHOD_INFO

TOLERANCE = 0.02  # of the scores' spread


def gaps(device):
    """How far each method's scores on the device are from those on the processor."""
    (bags, y), (new, _) = witness_bags(seed=0), witness_bags(seed=1)
    networks = {name: {"max_epochs": 3} for name, info in METHOD_INFO.items() if info.extra == "deep"}
    for name, params in ({"auto": {}} | networks).items():
        here, there = (
            milrun.make_method(name, device=place, **params).fit(bags, y).decision_function(new)
            for place in ("cpu", device)
        )
        yield name, np.abs(here - there).max() / here.std()


def command(folder, *arguments, **environment):
    arguments = [sys.executable, "-m", "milrun", *arguments]
    subprocess.run(arguments, cwd=folder, env=os.environ | environment, check=True, stdout=sys.stderr)


def gap_without_the_device(folder, device):
    """The same for a saved model, in a process that sees no GPU."""
    command(folder, "fit", "features", "--labels", "labels.csv", "--method", "abmil", "--device", device, "--out", "m")
    command(folder, "predict", "m", "features", "--device", device, "--out", "there.csv")
    command(folder, "predict", "m", "features", "--out", "here.csv", CUDA_VISIBLE_DEVICES="")
    here, there = (pd.read_csv(folder / f"{name}.csv")["score"] for name in ("here", "there"))
    return (here - there).abs().max() / here.std()


def loop_auc(bags, y, rates, folds):
    """The loop's cross-validated AUC. Of several learning rates, each fold takes the best in an inner search."""
    found = []
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(y, y):
        own, rate = [bags[number] for number in train], rates[0]
        if len(rates) > 1:
            rate = max(rates, key=lambda rate: loop_auc(own, y[train], [rate], Search().folds))
        scores = torchmil_loop.logits(torchmil_loop.train(own, y[train], rate), [bags[number] for number in test])
        found.append(roc_auc_score(y[test], scores.cpu()))
    return np.mean(found)


def print_times(folder, device):
    start = time.perf_counter()
    options = "--methods", "abmil", "--trials", "1", "--device", device, "--out", "run"
    command(folder, "compare", "features", "--labels", "labels.csv", *options)
    ours, auc = time.perf_counter() - start, pd.read_csv(folder / "run" / "trials.csv")["auc"].mean()
    data = milrun.read_bags(folder / "features", labels=folder / "labels.csv")
    bags, start = torchmil_loop.tensors(list(data.bags), device), time.perf_counter()
    their_auc = loop_auc(bags, data.labels, milrun.ABMIL.default_grid["learning_rate"], 5)
    theirs = time.perf_counter() - start
    print_header("`compare --methods abmil` (AUC)", "The loop (AUC)", "Speed-up")
    print_row(f"{duration(ours)} ({auc:.3f})", f"{duration(theirs)} ({their_auc:.3f})", f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    found = dict(gaps(sys.argv[1]))
    with tempfile.TemporaryDirectory() as name:
        write_cohort(Path(name), int(sys.argv[2]) if sys.argv[2:] else 100)
        found["A saved `abmil`, without the device"] = gap_without_the_device(Path(name), sys.argv[1])
        print_times(Path(name), sys.argv[1])
    print()
    print_header("Method", "Largest difference, over the scores' spread")
    for method, gap in found.items():
        print_row(method, f"{gap:.1e}")
    sys.exit(not all(gap <= TOLERANCE for gap in found.values()))

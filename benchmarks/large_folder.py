"""`milrun fit` on a folder of large bags and `milrun predict` on as many new ones, each a fresh process on one thread.

A bag is a float16 file of 10,000 standard normal instances with 512 features. Each bag has a small offset of its own,
as slides have. In a positive bag, one instance in a hundred is moved by 1 along 32 features.
`python -m benchmarks.large_folder BAGS...` runs other numbers of bags. 300 bags take 6 GB of temporary disk space.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.common import ROOT, duration, print_header, print_machine, print_row, usage

SIZE, FEATURES = 10_000, 512
FIT = ["fit", "train", "--labels", "labels.csv", "--out", "auto.milrun"]
PREDICT = ["predict", "auto.milrun", "new", "--out", "scores.csv"]


def write_bags(folder, count, size, rng):
    """The labels of the bags written."""
    folder.mkdir()
    labels = pd.Series({f"{folder.name}_{number}": number % 2 for number in range(count)}, name="label")
    for name, positive in labels.items():
        instances = rng.standard_normal((size, FEATURES), np.float32)
        instances += 0.1 * rng.standard_normal(FEATURES, np.float32)
        instances[rng.choice(size, size // 100, replace=False), :32] += positive
        np.save(folder / f"{name}.npy", instances.astype(np.float16))
    return labels.rename_axis("bag")


def write_folders(folder, count, size, rng):
    """Training bags with their labels, and as many new bags, whose labels are returned."""
    write_bags(folder / "train", count, size, rng).to_csv(folder / "labels.csv")
    return write_bags(folder / "new", count, size, rng)


def measure(command, folder, code=ROOT):
    """What one milrun command takes, with the package in the folder `code`."""
    return usage(["-m", "milrun", *command], folder, code)


def run_case(count, size=SIZE):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth = write_folders(folder, count, size, np.random.default_rng(0))
        fit, predict = measure(FIT, folder), measure(PREDICT, folder)
        scores = pd.read_csv(folder / "scores.csv", index_col="bag")["score"]
    return fit, predict, roc_auc_score(truth, scores[truth.index])


if __name__ == "__main__":
    run_case(20, size=100)  # compiles the numerical code, which is then cached
    print_header("Bags", "Instances", "CPU time of the fit", "Of the predictions", "Peak memory", "AUC")
    for count in map(int, sys.argv[1:] or [30, 300]):
        fit, predict, auc = run_case(count)
        memory = f"{max(fit.peak, predict.peak) / 1e9:.2f} GB"
        print_row(count, f"{count * SIZE:,}", duration(fit.cpu), duration(predict.cpu), memory, f"{auc:.3f}")
    print_machine()

"""Times some fits and predictions in one process, and prints their CPU seconds as JSON.

`benchmarks.releases` runs this file with today's package and with the last release's, so it uses only what both have.
With `--yardsticks` it also times the work that today's is set against.
"""

import json
import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np

import milrun
from milrun.evaluation.protocols.registry import PROTOCOLS

SIZE, FEATURES, LANDMARKS = 10_000, 512, 500


def cpu_seconds(work, runs=3):
    """The least of a few runs, which leaves out compiling."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def draw(dataset, kind, **options):
    return PROTOCOLS[kind](**options).draw(milrun.load_dataset(dataset), np.random.default_rng(0))


def fit_and_predict(method, split):
    training = replace(split.training)  # a new one, which has not prepared its bags yet
    model = milrun.fit_model(milrun.make_method(method, prior=training.prior), training, trace=False)
    model.decision_function(split.test)


def fit_auto(bags, y):
    milrun.Auto().fit(bags, y)


def measure(with_yardsticks):
    rng = np.random.default_rng(0)
    model = milrun.Auto().fit(rng.standard_normal((20, 1000, FEATURES), np.float32), np.arange(20) % 2)
    large = list(rng.standard_normal((3, SIZE, FEATURES), np.float32))
    splits = {
        "slides": draw("tcga_lung", "cross-validation", folds=5),
        "witnesses": draw("fashion_sandal", "planted-witness"),
        "one class": draw("sival_ab", "negative-unlabeled"),
    }
    found = {name: cpu_seconds(partial(fit_and_predict, "auto", split)) for name, split in splits.items()}
    found["scoring"] = cpu_seconds(partial(model.decision_function, large)) / len(large)
    narrow, y = rng.standard_normal((440, 100, 61)), np.arange(440) % 2
    narrow[:, :5, :4] += y[:, None, None]
    found["narrow"] = cpu_seconds(partial(fit_auto, list(narrow), y))
    if with_yardsticks:
        landmarks = large[0][:LANDMARKS] / FEATURES
        found["bare product"] = cpu_seconds(lambda: np.exp(large[1] @ landmarks.T))
        found["abmil"] = cpu_seconds(partial(fit_and_predict, "abmil", splits["witnesses"]), runs=2)
        found |= many_columns()
    return found


def many_columns():
    images, lung = milrun.load_dataset("sival_apple"), milrun.load_dataset("tcga_lung_mutations")
    objects = np.unique([name.split("_")[1] for name in images.ids], return_inverse=True)[1][::2]
    commonest = lung.labels[:, np.argsort(-lung.labels.sum(axis=0))[:100]]
    return {
        "2 classes": cpu_seconds(partial(fit_auto, images.bags[::2], objects % 2), runs=1),
        "25 classes": cpu_seconds(partial(fit_auto, images.bags[::2], objects), runs=1),
        "1 target": cpu_seconds(partial(fit_auto, lung.bags, commonest[:, 0].astype(int)), runs=2),
        "100 targets": cpu_seconds(partial(fit_auto, lung.bags, commonest), runs=1),
    }


if __name__ == "__main__":
    print(json.dumps(measure("--yardsticks" in sys.argv)))

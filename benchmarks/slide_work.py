"""Times one piece of work on the cohort in the current folder, and prints the result as JSON.

`benchmarks.slides` runs this file, for `heatmap` with the last release's package too.
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import milrun

NEW_LABELS = np.arange(60) % 2


def read():
    return milrun.read_bags("features", labels="labels.csv")


def new_slides():
    from benchmarks.cohort import slide  # not at the top, since the last release lacks it

    rng = np.random.default_rng(1)
    return (slide(positive, rng) for positive in NEW_LABELS)


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def averaged(train, score, seeds):
    """The mean time and AUC of fits from several seeds, and the peak memory."""
    times, models = zip(*(timed(train, seed) for seed in range(int(seeds))), strict=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    aucs = [roc_auc_score(NEW_LABELS, [score(model, bag) for bag in new_slides()]) for model in models]
    return {"cpu": np.mean(times), "auc": np.mean(aucs), "peak": peak}


def fit(method, seeds):
    """The bags start on disk."""
    from milrun.core.examples import witness_bags

    milrun.make_method(method).fit(*witness_bags(seed=0))  # loads the libraries
    data = read()
    return averaged(
        lambda seed: milrun.make_method(method, random_state=seed).fit(data.bags, data.labels),
        lambda model, bag: model.decision_function([bag]).item(),
        seeds,
    )


def loop(seeds):
    """The bags start in memory, scaled."""
    from benchmarks.torchmil_loop import logits, tensors, train

    data = read()
    arrays = list(data.bags)
    bags = tensors(arrays)
    train(bags[:10], data.labels[:10])
    return averaged(
        lambda seed: train(bags, data.labels, seed=seed),
        lambda network, bag: logits(network, tensors([bag], like=arrays)).item(),
        seeds,
    )


def mean_pool():
    """The time of all the trials of `compare`, with the reading that they need; and that of the reading."""
    from milrun.study.compare import compare

    with tempfile.TemporaryDirectory() as out:
        run = compare("features", labels=["labels.csv"], methods=["mean-pool"], jobs=1, out=out).run
    reading = timed(read)[0]
    return reading + run.trials["seconds"].sum(), reading


def placed(points):
    """The tiles as `write_heatmaps` takes them. Version 0.3.0 takes the points themselves."""
    if milrun.__version__ == "0.3.0":
        return points
    from milrun.report.plots.slides import Tile, place_tiles

    return place_tiles(points, Tile())


def heatmap():
    from milrun.report.plots.heatmaps import write_heatmaps

    data = read().subset(np.arange(20))
    model = milrun.fit_model(milrun.MeanPool(), milrun.TrainingSet(data.bags, data.labels))
    predictions, places = model.predictions(data, instances=True), np.split(data.coordinates, data.bags.offsets[1:-1])
    with tempfile.TemporaryDirectory() as out:
        paths = [Path(out, f"{number}.png") for number in range(20)]
        return timed(lambda: write_heatmaps(predictions, list(map(placed, places)), paths))[0] / 20


if __name__ == "__main__":
    answer, sys.stdout = sys.stdout, sys.stderr
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])), file=answer)

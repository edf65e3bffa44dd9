"""milrun's forest beside scikit-learn's, on the work that `auto` gives it, in one run on one thread.

Each tree has its own draw of bags, and a bag is scored by the trees that never saw it. scikit-learn can do that only
a tree at a time. Its whole forest is timed too, though that draws instances and so gives no such scores.
"""

from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import roc_auc_score
from sklearn.tree import ExtraTreeRegressor
from threadpoolctl import threadpool_limits

import milrun
from benchmarks.common import duration, print_header, print_machine, print_row, timed
from milrun.core.bags import singletons
from milrun.numerics.axes import Axes
from milrun.numerics.bag_forests import in_context, summaries
from milrun.numerics.forest import balanced_draws, grow_forest

TREES = 300


def ours(rows, positive, draws, min_split):
    return grow_forest(rows, positive, draws, min_split, np.random.default_rng(0)).out_of_bag(rows)


def _options(rows, min_split):
    return {"max_features": int(1.5 * np.sqrt(rows.n_features)), "min_samples_split": min_split}


def tree_by_tree(rows, positive, draws, min_split):
    points, target = rows.instances.astype(np.float32), positive[rows.owner].astype(float)
    totals, counts = np.zeros((2, len(points)))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for seed, draw in enumerate(draws):
            weights = (draw / rows.sizes)[rows.owner]
            seen = weights > 0
            tree = ExtraTreeRegressor(random_state=seed, **_options(rows, min_split))
            tree.fit(points[seen], target[seen], weights[seen], check_input=False)
            totals[~seen] += tree.predict(points[~seen], check_input=False)
            counts[~seen] += 1
    return totals / counts


def whole_forest(rows, positive, draws, min_split):
    share = float((draws > 0).mean())
    forest = ExtraTreesRegressor(len(draws), bootstrap=True, max_samples=share, **_options(rows, min_split))
    return forest.fit(rows.instances, positive[rows.owner]).predict(rows.instances)


def compare(name):
    data, rng = milrun.load_dataset(name), np.random.default_rng(0)
    bags, positive = data.bags, data.labels == 1
    axes, draws = Axes.of(bags.instances, rng), balanced_draws(positive, np.ones(len(bags)), TREES, 1000, rng)
    for kind, rows, min_split in (
        ("bag summaries", singletons(summaries(axes, bags)), 2),
        ("instances", bags.with_instances(in_context(axes, bags)), int(np.clip(bags.sizes.mean() / 2, 4, 30))),
    ):
        own, single, whole = (
            timed(partial(way, rows, positive, draws, min_split), seconds=1)
            for way in (ours, tree_by_tree, whole_forest)
        )
        cells = (f"{duration(took)} ({roc_auc_score(positive, rows.mean(said)):.3f})" for took, said in (own, single))
        ratio = min(single[0], whole[0]) / own[0]
        print_row(f"{name}, {kind}", *cells, duration(whole[0]), f"{ratio:.1f}×")


if __name__ == "__main__":
    print_header(
        "Rows", "milrun (held-out AUC)", "scikit-learn, by tree", "scikit-learn's forest", "Lead on the faster"
    )
    with threadpool_limits(1):
        for dataset in ("musk1", "elephant", "corel_hd"):
            compare(dataset)
    print_machine()

import numpy as np
import pytest
from sklearn import metrics

from milrun.core.labels import UNLABELED
from milrun.core.outcomes.classes import ManyClasses, TwoClasses
from milrun.report.plots import bag_level
from milrun.report.plots.bag_level import bag_pictures, bag_tables
from tests.report.runs import predictions_of


def test_the_areas_under_the_curves_are_the_metrics():
    rng = np.random.default_rng(0)
    positive = rng.random(300) < 0.3
    scores = (rng.normal(size=300) + positive).round(1)
    assert bag_level.roc_curve(scores, positive).mean() == pytest.approx(
        metrics.roc_auc_score(positive, scores), abs=3e-3
    )
    precision = metrics.average_precision_score(positive, scores)
    assert bag_level.precision_curve(scores, positive).mean() == pytest.approx(precision, abs=3e-3)


def test_trials_on_different_scales_are_not_pooled():
    trials = [predictions_of(TwoClasses(), [0, 1], scores) for scores in ([0.0, 1], [10.0, 11])]
    assert (bag_level.mean_curve(bag_level.roc_curve, bag_level.class_panels({"": {"m": trials}})[""]["m"]) == 1).all()


def test_only_what_the_bags_allow_is_drawn():
    def drawn(truth):
        return [
            item.name
            for item in bag_pictures({"": {"$a": [predictions_of(TwoClasses(), truth, [1.0, -1, 2])]}}, [], "", 0)
        ]

    assert drawn([1, 0, UNLABELED]) == ["roc", "precision-recall"]
    assert drawn([0, 0, UNLABELED]) == []


def test_many_classes_get_a_panel_each_and_a_confusion_matrix():
    cells = {"": {"m": [predictions_of(ManyClasses(tuple("abc")), [0, 0, 2, UNLABELED], np.eye(3)[[0, 1, 2, 2]])]}}
    assert list(bag_level.class_panels(cells)) == [f"{name} against the rest" for name in "ac"]
    [table] = bag_tables(cells, 0)
    assert [" ".join(entry.text for entry in row.entries) for row in table.rows] == ["1 1 0", "0 0 0", "0 0 1"]

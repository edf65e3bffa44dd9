import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve

from milrun.core.labels import UNLABELED
from milrun.core.outcomes.classes import classes_outcome
from milrun.core.outcomes.metrics import calibration_slope, once
from milrun.core.table import BagTable
from milrun.evaluation.metrics import measure
from milrun.learning.predictions import Predictions


def said(scores, probabilities=None, instances=None, instance_labels=None):
    scores = np.asarray(scores, dtype=float)
    outcome = classes_outcome(range(2 if scores.ndim == 1 else scores.shape[1]))
    table = BagTable.numbered(outcome, outcome.unknown(len(scores)))
    return Predictions(table, scores, probabilities, instances, instance_labels)


def binned_error(happened, chances):
    found, given = calibration_curve(happened, chances, n_bins=10)
    counts = np.histogram(chances, np.linspace(0, 1, 11))[0]
    return np.average(np.abs(found - given), weights=counts[counts > 0])


@pytest.mark.parametrize("seed", range(3))
def test_two_classes_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, chances = rng.integers(2, size=80), rng.random(80)
    scores = rng.integers(-3, 3, 80) + truth  # with ties, and zeros
    found = measure(said(scores, np.c_[1 - chances, chances]), truth)
    del found["calibration_slope"]  # scikit-learn has no Firth correction
    assert found == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, scores > 0),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, scores > 0),
            "f1": metrics.f1_score(truth, scores > 0),
            "auc": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
            "sensitivity": metrics.recall_score(truth, scores > 0),
            "specificity": metrics.recall_score(truth, scores > 0, pos_label=0),
            "ppv": metrics.precision_score(truth, scores > 0),
            "npv": metrics.precision_score(truth, scores > 0, pos_label=0),
            "positive_rate": np.mean(scores > 0),
            "brier": metrics.brier_score_loss(truth, chances),
            "calibration_error": binned_error(truth, chances),
        }
    )


@pytest.mark.parametrize("present", [4, 3])
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_many_classes_match_scikit_learn_even_if_one_has_no_test_bag(present):
    rng = np.random.default_rng(0)
    truth = rng.integers(present, size=90)
    marks = np.eye(4)[truth]
    scores = rng.normal(size=(90, 4)) + marks
    chances, called = softmax(scores, axis=1), scores.argmax(axis=1)
    assert measure(said(scores, chances), truth) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
            "f1": metrics.f1_score(truth, called, average="macro"),
            "auc": metrics.roc_auc_score(marks[:, :present], chances[:, :present]),
            "average_precision": metrics.average_precision_score(marks[:, :present], chances[:, :present]),
            "sensitivity": metrics.recall_score(truth, called, labels=range(present), average="macro"),
            "specificity": np.mean([metrics.recall_score(truth != n, called != n) for n in range(present)]),
            "kappa": metrics.cohen_kappa_score(truth, called, weights="quadratic"),
            "commonest_label_rate": np.bincount(called).max() / 90,
            "brier": sum(metrics.brier_score_loss(marks[:, n], chances[:, n]) for n in range(4)),
            "calibration_error": binned_error(called == truth, chances.max(axis=1)),
        }
    )


def test_metrics_that_need_an_absent_class_are_left_out():
    found = measure(said([1, -1]), np.array([0, 0]))
    assert found == {"accuracy": 0.5, "positive_rate": 0.5, "specificity": 0.5, "ppv": 0, "npv": 1}


def test_unlabelled_bags_are_left_out_beside_two_classes_and_give_proxies_beside_one():
    scores = [2, -1, -2, 1]
    assert measure(said(scores), np.array([1, 1, 0, UNLABELED])) == measure(said(scores[:3]), np.array([1, 1, 0]))
    found = measure(said(scores), np.array([UNLABELED, UNLABELED, 0, 0]))
    assert found == {"proxy_accuracy": 0.5, "proxy_auc": 0.75, "labeled_recall": 0.5, "unlabeled_positive_rate": 0.5}
    assert measure(said(scores), np.zeros(4, int), labeled_class=0) == {"labeled_recall": 0.5}


def test_instance_auc_is_over_the_instances_with_a_label():
    each, labels = [np.array([3.0, 1, 9]), np.array([2.0, 0])], [np.array([1, 1, UNLABELED]), np.array([0, 0])]
    assert measure(said([1, -1], None, each, labels), np.array([1, 0]))["instance_auc"] == 0.75
    assert "instance_auc" not in measure(said([1, -1], None, each, [np.zeros(3), np.zeros(2)]), np.array([1, 0]))
    by_class = [np.c_[-part, part, 0 * part] for part in each]
    assert measure(said(np.eye(3)[:2], None, by_class, labels), np.array([1, 0]))["instance_auc"] == 0.75


def test_the_calibration_slope():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 3, 20_000)
    happened = rng.random(len(odds)) < stats.logistic.cdf(odds / 2 + 1)
    assert calibration_slope(stats.logistic.cdf(odds), happened, once(len(odds)))[0] == pytest.approx(0.5, abs=0.02)
    assert 0 < calibration_slope(stats.logistic.cdf(odds[:20]), odds[:20] > 0, once(20)) < 20  # though separated

"""Measuring a model's predictions against the true labels. `core.outcomes.metrics` has the table of metrics."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.core.estimator import BagClassifier
from milrun.core.held_out import HeldOut
from milrun.core.labels import NEGATIVE, POSITIVE
from milrun.core.outcomes.metrics import Values, as_they_are, once
from milrun.evaluation.protocols.split import Split
from milrun.learning.predictions import Predictions
from milrun.numerics.nu import double_hinge

AT_THRESHOLDS = {  # for each metric, the class that it is measured on, and the false-alarm rate
    "false_alarms_1": (NEGATIVE, 0.01),
    "false_alarms_5": (NEGATIVE, 0.05),
    "false_alarms_10": (NEGATIVE, 0.1),
    "detected_5": (POSITIVE, 0.05),
}


def measure(predictions: Predictions, truth: Array, labeled_class: int | None = None) -> dict[str, float]:
    """Every metric that applies to these bags. docs/output.md defines them.

    `truth` is coded as the outcome codes labels. `labeled_class` is the only class that was labelled in training, if
    only one was.

    Examples
    --------
    >>> from milrun.core.outcomes.classes import TwoClasses
    >>> from milrun.core.table import BagTable
    >>> table = BagTable.numbered(TwoClasses(), np.array([1, 1, 0]))
    >>> metrics = measure(Predictions(table, np.array([2.0, -1.0, -3.0])), table.labels)
    >>> metrics["auc"], metrics["sensitivity"], metrics["specificity"]
    (1.0, 0.5, 1.0)
    """
    labeled = replace(predictions, table=replace(predictions.table, labels=truth))
    return as_they_are(weighted_metrics(labeled, once(len(truth)), labeled_class))


def weighted_metrics(predictions: Predictions, weights: Array, labeled_class: int | None = None) -> Values:
    """The same in each resample. `weights` has a row for each bag, with how often each resample has it."""
    outcome, scores, truth = predictions.outcome, predictions.scores, predictions.truth
    metrics = outcome.proxy_metrics(scores, truth, labeled_class, weights)
    metrics = metrics or outcome.weighted_metrics(scores, predictions.calibrated, truth, weights)
    if predictions.instance_labels is not None and predictions.instance_scores is not None:
        by_instance = np.repeat(weights, list(map(len, predictions.instance_scores)), axis=0)
        instances, labels = np.concatenate(predictions.instance_scores), np.concatenate(predictions.instance_labels)
        metrics |= outcome.instance_metrics(instances, labels, by_instance)
    return metrics


def false_alarm_metrics(held_out: HeldOut, scores: Array, truth: Array) -> dict[str, float]:
    """The shares of negative and of positive bags above the thresholds that `held_out` has enough negatives for."""
    metrics = {}
    for name, (label, rate) in AT_THRESHOLDS.items():
        if label in truth:
            with suppress(InputError):
                metrics[name] = float(np.mean(scores[truth == label] > held_out.threshold(rate)))
    return metrics


def split_metrics(estimator: BagClassifier, predictions: Predictions, split: Split) -> dict[str, float]:
    """The metrics of a model's predictions for the split's test bags."""
    labeled_class, prior = split.training.y[0] if split.training.one_class else None, split.training.prior
    instance_labels = None if split.test_instance_labels is None else split.test.split(split.test_instance_labels)
    metrics = measure(replace(predictions, instance_labels=instance_labels), split.test_y, labeled_class)
    has_bound = hasattr(estimator, "generalization_bound") and labeled_class is not None
    if has_bound and "accuracy" in metrics and prior is not None:
        # MILUD's Theorem 1, with the expected risk of Eq. 17 estimated on the test bags.
        outputs, known = estimator.sign_ * predictions.scores, split.test_y == labeled_class
        risk = prior * double_hinge(-outputs[known]).mean() + (1 - prior) * double_hinge(outputs[~known]).mean()
        metrics |= {"risk_gap": float(risk - estimator.empirical_risk_), "risk_bound": estimator.generalization_bound()}
    return metrics

"""The metrics of classes, as functions of scores and labels."""

import numpy as np
from scipy.special import expit, logit

from milrun.core.bags import Array
from milrun.core.target import POSITIVE, UNLABELED

BINS = 10  # of equal width, for the calibration error and the calibration plot


def misranked(scores: Array, positive: Array) -> float:
    """One minus the AUC."""
    positives, negatives = scores[positive], scores[~positive]
    if not (len(positives) and len(negatives)):  # as in a fold of a few large groups
        return 0.5
    negatives.sort()
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(1 - below.sum() / len(positives) / (2 * len(negatives)))


def classification_metrics(scores: Array, positive: Array) -> dict[str, float]:
    """The metrics that apply to these scores, which are above 0 for a bag that is called positive."""
    predicted = scores > 0
    hits, marked = (predicted & positive).sum(), predicted.sum() + positive.sum()
    metrics = {"accuracy": np.mean(predicted == positive), "positive_rate": predicted.mean()}
    if positive.any():
        metrics["f1"] = 2 * hits / marked
    if positive.any() and not positive.all():
        metrics["balanced_accuracy"] = (predicted[positive].mean() + (~predicted)[~positive].mean()) / 2
        metrics["auc"] = 1 - misranked(scores, positive)
    return {name: float(value) for name, value in metrics.items()}


def proxy_metrics(scores: Array, labels: Array, labeled_class: int | None = None) -> dict[str, float]:
    """What can be measured when the test bags are of one labelled class, or unlabelled."""
    hidden, positive = labels == UNLABELED, POSITIVE in labels or labeled_class == POSITIVE
    between = classification_metrics(scores, ~hidden if positive else hidden)
    metrics = {"proxy_accuracy": between["balanced_accuracy"], "proxy_auc": between["auc"]} if "auc" in between else {}
    if not hidden.all():
        metrics["labeled_recall"] = float(np.mean((scores[~hidden] > 0) == positive))
    if hidden.any():
        metrics["unlabeled_positive_rate"] = float(np.mean(scores[hidden] > 0))
    return metrics


def ranked_counts(scores: Array, positive: Array) -> tuple[Array, Array]:
    """How many positive and how many negative bags score at least each distinct score, from the highest down."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.append(scores[order][1:] != scores[order][:-1], True))
    hits = np.cumsum(positive[order])[ends]
    return hits, ends + 1 - hits


def average_precision(scores: Array, positive: Array) -> float:
    """The mean, over the positive bags, of the precision among the bags that score at least as high."""
    hits, alarms = ranked_counts(scores, positive)
    return float(np.diff(hits, prepend=0) @ (hits / (hits + alarms)) / hits[-1])


def two_class_metrics(scores: Array, positive: Array) -> dict[str, float]:
    """`classification_metrics`, with those of each class by itself."""
    metrics = classification_metrics(scores, positive)
    if positive.any():
        metrics["sensitivity"] = float(np.mean(scores[positive] > 0))
    if not positive.all():
        metrics["specificity"] = float(np.mean(scores[~positive] <= 0))
    if (scores > 0).any():
        metrics["ppv"] = float(np.mean(positive[scores > 0]))
    if (scores <= 0).any():
        metrics["npv"] = float(np.mean(~positive[scores <= 0]))
    if "auc" in metrics:
        metrics["average_precision"] = average_precision(scores, positive)
    return metrics


def many_class_metrics(scores: Array, truth: Array, ranked_by: Array | None = None) -> dict[str, float]:
    """The metrics of one score for each class: means of each class against the rest.

    A class without a test bag is left out, except that f1 counts it as 0 if some bag was given it. The AUC and the
    average precision are those of `ranked_by`, such as probabilities, if it is given.
    """
    counts = confusion(scores.argmax(axis=1), truth, scores.shape[1])
    hits, actual, called, total = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), len(truth)
    present, seen = np.flatnonzero(actual), np.flatnonzero(actual + called)
    metrics = {
        "accuracy": hits.sum() / total,
        "f1": np.mean(2 * hits[seen] / (actual + called)[seen]),
        "sensitivity": np.mean(hits[present] / actual[present]),
        "commonest_label_rate": called.max() / total,
    }
    if len(present) > 1:
        ranks = scores if ranked_by is None else ranked_by
        metrics["balanced_accuracy"] = metrics["sensitivity"]
        metrics["specificity"] = 1 - np.mean((called - hits)[present] / (total - actual[present]))
        metrics["auc"] = np.mean([1 - misranked(ranks[:, code], truth == code) for code in present])
        metrics["average_precision"] = np.mean([average_precision(ranks[:, code], truth == code) for code in present])
    return {name: float(value) for name, value in metrics.items()}


def confusion(predicted: Array, truth: Array, classes: int) -> Array:
    """How many bags of each class, by row, were given each class, by column."""
    return np.bincount(truth.astype(np.int64) * classes + predicted, minlength=classes**2).reshape(classes, classes)


def reliability(chances: Array, happened: Array) -> tuple[Array, Array, Array]:
    """For each bin of probabilities that holds any: their mean, how often the event happened, and their number."""
    bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], chances)
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    return (
        np.bincount(bins, chances)[used] / counts[used],
        np.bincount(bins, happened)[used] / counts[used],
        counts[used],
    )


def calibration_error(chances: Array, happened: Array) -> float:
    """The mean distance between a bin's probability and how often the event happened in it."""
    said, found, counts = reliability(chances, happened)
    return float(np.abs(said - found) @ counts / len(chances))


def calibration_slope(chances: Array, happened: Array) -> float:
    """The slope of a logistic regression on the probabilities' log-odds. Below 1, they are too confident.

    Firth's correction keeps it finite where the classes are separated, and takes out the bias of a small test set.
    """
    odds = logit(np.clip(chances.astype(float), 1e-6, 1 - 1e-6))
    if not (unit := odds.std()):
        return 0.0
    design, weights = np.c_[np.ones(len(odds)), (odds - odds.mean()) / unit], np.zeros(2)
    for _ in range(50):
        fitted = expit(design @ weights)
        weighted = design * (fitted * (1 - fitted))[:, None]
        inverse = np.linalg.inv(design.T @ weighted + 1e-9 * np.eye(2))
        leverage = ((weighted @ inverse) * design).sum(axis=1)
        step = inverse @ design.T @ (happened - fitted + leverage * (0.5 - fitted))
        weights += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-5:
            break
    return float(weights[1] / unit)

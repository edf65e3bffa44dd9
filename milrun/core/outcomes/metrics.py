"""The table of every metric, and the functions that compute those of classes.

An outcome computes all of its own at once, since they share their work. docs/output.md defines them. The functions take
`weights` of shape (bags, resamples), and give a value for each resample: NaN if it lacks the bags that are needed.
"""

from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from milrun.core.bags import Array

BINS = 10  # of equal width, for the calibration error and the calibration plot
Values: TypeAlias = dict[str, Array]  # each metric in each resample


class Metric(NamedTuple):
    """How a metric is shown and compared. By default it is a share, and more is better."""

    title: str  # as it is written inside a sentence
    bounds: tuple[float, float] = (0, 1)
    lower_is_better: bool = False
    chance: float | None = None  # its value for scores that know nothing, where that is the same on any data
    descriptive: bool = False  # methods are not ranked by it, and reports show it only if asked
    has_goal: bool = False  # it is best at some inner value, so reports show it although it is descriptive
    with_many_classes: str = ""  # what it means with more than two classes, if that needs saying


_ANY, _FROM_ZERO, _UP_TO_ONE = (-inf, inf), (0, inf), (-inf, 1)
_MACRO = "the mean over the classes, each against the rest"
_SUMMED = "summed over the classes, so it runs from 0 to 2"

# In the order of the columns of trials.csv.
METRIC_INFO = {
    "accuracy": Metric("accuracy"),
    "balanced_accuracy": Metric("balanced accuracy"),
    "auc": Metric("AUC", chance=0.5, with_many_classes=_MACRO),
    "f1": Metric("F1", with_many_classes=_MACRO),
    "positive_rate": Metric("positive rate", descriptive=True),
    "risk_gap": Metric("risk gap", _ANY, lower_is_better=True),
    "risk_bound": Metric("risk bound", _ANY, lower_is_better=True),
    "proxy_accuracy": Metric("proxy accuracy"),
    "proxy_auc": Metric("proxy AUC"),
    "labeled_recall": Metric("labelled recall", descriptive=True),
    "unlabeled_positive_rate": Metric("unlabelled positive rate", descriptive=True),
    "prior_estimate": Metric("prior estimate", descriptive=True),
    "prior_error": Metric("prior error", lower_is_better=True),
    "prior_covered": Metric("coverage of the prior", descriptive=True),
    "p_value": Metric("p-value", descriptive=True),
    "shift_detected": Metric("rate of shifts detected", descriptive=True),
    "effective_share": Metric("effective share", descriptive=True),
    "copied_share": Metric("copied share", descriptive=True),
    "validation_bags": Metric("validation bags", _ANY, descriptive=True),
    "commonest_label_rate": Metric("commonest label rate", descriptive=True),
    "average_precision": Metric("average precision", with_many_classes=_MACRO),
    "sensitivity": Metric("sensitivity", with_many_classes=_MACRO),
    "specificity": Metric("specificity", with_many_classes=_MACRO),
    "instance_auc": Metric("instance AUC", with_many_classes=_MACRO),
    "brier": Metric("Brier score", (0, 2), lower_is_better=True, with_many_classes=_SUMMED),
    "calibration_error": Metric("calibration error", lower_is_better=True, with_many_classes="of the likeliest class"),
    "false_alarms_1": Metric("false-alarm rate at 1%", descriptive=True),
    "false_alarms_5": Metric("false-alarm rate at 5%", descriptive=True),
    "false_alarms_10": Metric("false-alarm rate at 10%", descriptive=True),
    "detected_5": Metric("detection rate at 5%"),
    "ppv": Metric("positive predictive value"),
    "npv": Metric("negative predictive value"),
    "calibration_slope": Metric("calibration slope", _ANY, descriptive=True, has_goal=True),
    "rmse": Metric("RMSE", _FROM_ZERO, lower_is_better=True),
    "mae": Metric("MAE", _FROM_ZERO, lower_is_better=True),
    "r2": Metric("R²", _UP_TO_ONE),
    "spearman": Metric("Spearman's ρ", (-1, 1), chance=0),
    "rmse_of_mean": Metric("RMSE of the mean", _FROM_ZERO, lower_is_better=True, descriptive=True),
    "mae_of_mean": Metric("MAE of the mean", _FROM_ZERO, lower_is_better=True, descriptive=True),
    "r2_of_mean": Metric("R² of the mean", _UP_TO_ONE, descriptive=True),
    "interval_coverage": Metric("coverage of the 90% interval", descriptive=True, has_goal=True),
    "c_index": Metric("c-index", chance=0.5),
    "hamming": Metric("Hamming loss", lower_is_better=True),
    "kappa": Metric("quadratic kappa", (-1, 1)),
}


def metric_info(name: str) -> Metric:
    """A metric's row of the table. A published table may also name another number of a trial, such as `seconds`."""
    return METRIC_INFO.get(name) or Metric(name.replace("_", " "))


def once(count: int) -> Array:
    """The weights of the bags as they are."""
    return np.ones((count, 1))


def as_they_are(values: Values) -> dict[str, float]:
    """The metrics that have a value, from the weights `once`."""
    return {name: float(value[0]) for name, value in values.items() if not np.isnan(value[0])}


def ratio(parts: Array, wholes: Array) -> Array:
    """NaN where the whole is 0."""
    return np.asarray(parts / np.where(wholes > 0, wholes, np.nan))


def mean_of_known(rows: Array) -> Array:
    """The mean of each column's values that are not NaN."""
    return ratio(np.nansum(rows, axis=0), (~np.isnan(rows)).sum(axis=0))


def auc(scores: Array, positive: Array) -> float:
    """The chance that a positive bag scores above a negative one, in the quick form that tuning needs."""
    positives, negatives = scores[positive], scores[~positive]
    if not (len(positives) and len(negatives)):  # as in a fold of a few large groups
        return 0.5
    negatives.sort()
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    discordant = 1 - below.sum() / len(positives) / (2 * len(negatives))
    return float(1 - discordant)  # by way of its complement, so that it rounds as stored results did


def ranked_counts(scores: Array, positive: Array) -> tuple[Array, Array]:
    """How many positive and how many negative bags score at least each distinct score, from the highest down."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.append(scores[order][1:] != scores[order][:-1], True))
    hits = np.cumsum(positive[order])[ends]
    return hits, ends + 1 - hits


def running_sums(weights: Array) -> Array:
    """The sum of the rows before each row, and then of them all."""
    sums = np.zeros((len(weights) + 1, *weights.shape[1:]))
    np.cumsum(weights, axis=0, out=sums[1:])
    return sums


def ranking_metrics(scores: Array, positive: Array, weights: Array) -> Values:
    """The areas under the ROC curve, where ties count half, and under the precision-recall curve."""
    own, others = (np.flatnonzero(side)[np.argsort(-scores[side])] for side in (positive, ~positive))
    found, keys = weights[own], -scores[own]
    hits, alarms = running_sums(found), running_sums(weights[others])
    above, reaching = (alarms[np.searchsorted(-scores[others], keys, side)] for side in ("left", "right"))
    recalled = hits[np.searchsorted(keys, keys, "right")]
    pairs, precisions = hits[-1] * alarms[-1], recalled / np.maximum(recalled + reaching, 1e-12)
    return {
        "auc": 1 - ratio(np.einsum("ij,ij->j", found, above + reaching) / 2, pairs),
        "average_precision": ratio(np.einsum("ij,ij->j", found, precisions) * alarms[-1], pairs),
    }


def two_class_metrics(scores: Array, positive: Array, weights: Array) -> Values:
    """The metrics of scores that are above 0 for a bag that is called positive."""
    rejections, alarms, misses, hits = np.eye(4)[:, 2 * positive + (scores > 0)] @ weights
    total, called = rejections + alarms + misses + hits, hits + alarms
    sensitivity, specificity = ratio(hits, hits + misses), ratio(rejections, rejections + alarms)
    ranking = ranking_metrics(scores, positive, weights)
    return {
        "accuracy": ratio(hits + rejections, total),
        "positive_rate": ratio(called, total),
        "f1": ratio(2 * hits, (called + hits + misses) * (hits + misses > 0)),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "auc": ranking["auc"],
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": ratio(hits, called),
        "npv": ratio(rejections, total - called),
        "average_precision": ranking["average_precision"],
    }


def many_class_metrics(scores: Array, truth: Array, weights: Array, ranked_by: Array | None = None) -> Values:
    """The metrics of one score for each class: means of each class against the rest.

    A class without a test bag is left out, except that f1 counts it as 0 if some bag was given it. The AUC and the
    average precision are those of `ranked_by`, such as probabilities, if it is given.
    """
    codes, ranks = np.arange(scores.shape[1])[:, None], scores if ranked_by is None else ranked_by
    is_of, is_called = truth == codes, scores.argmax(axis=1) == codes
    hits, actual, called, total = (is_of & is_called) @ weights, is_of @ weights, is_called @ weights, weights.sum(0)
    sensitivity = mean_of_known(ratio(hits, actual))
    specificity = 1 - mean_of_known(ratio(called - hits, (total - actual) * (actual > 0)))
    return {
        "accuracy": ratio(hits.sum(axis=0), total),
        "f1": mean_of_known(ratio(2 * hits, actual + called)),
        "sensitivity": sensitivity,
        "commonest_label_rate": ratio(called.max(axis=0), total),
        "balanced_accuracy": np.where(np.isnan(specificity), np.nan, sensitivity),
        "specificity": specificity,
    } | mean_values([ranking_metrics(ranks[:, code], is_of[code], weights) for code in np.unique(truth)])


def quadratic_kappa(given: Array, truth: Array, weights: Array) -> Array:
    """Cohen's kappa of grades: 1 less their mean squared error over that of grades which are paired at random."""
    mean_product = weighted_mean(given, weights) * weighted_mean(truth, weights)
    by_chance = weighted_mean(given**2 + truth**2, weights) - 2 * mean_product
    return 1 - ratio(weighted_mean((given - truth) ** 2, weights), by_chance.round(12))


def mean_values(parts: list[Values]) -> Values:
    """Each metric's mean over the parts that have it."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: mean_of_known(np.array([part[name] for part in parts if name in part])) for name in names}


def weighted_mean(values: Array, weights: Array) -> Array:
    """The mean of a value for each bag."""
    return ratio(values @ weights, weights.sum(axis=0))


def confusion(predicted: Array, truth: Array, classes: int) -> Array:
    """How many bags of each class, by row, were given each class, by column."""
    return np.bincount(truth.astype(np.int64) * classes + predicted, minlength=classes**2).reshape(classes, classes)


def _bins(probabilities: Array) -> Array:
    return np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], probabilities)


def reliability(probabilities: Array, happened: Array) -> tuple[Array, Array, Array]:
    """For each bin of probabilities that holds any: their mean, how often the event happened, and their number."""
    bins = _bins(probabilities)
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    expected = np.bincount(bins, probabilities)[used] / counts[used]
    observed = np.bincount(bins, happened)[used] / counts[used]
    return expected, observed, counts[used]


def calibration_error(probabilities: Array, happened: Array, weights: Array) -> Array:
    """The mean distance between a bin's probability and how often the event happened in it."""
    gaps = np.eye(BINS)[:, _bins(probabilities)] * (probabilities - happened)
    return ratio(np.abs(gaps @ weights).sum(axis=0), weights.sum(axis=0))


def calibration_slope(probabilities: Array, happened: Array, weights: Array) -> Array:
    """The slope of a logistic regression on the probabilities' log-odds. Below 1, they are too confident.

    Firth's correction keeps it finite where the classes are separated, and takes out the bias of a small test set.
    """
    odds = scipy.special.logit(np.clip(probabilities.astype(float), 1e-6, 1 - 1e-6))
    unit = odds.std() or np.inf
    powers = ((odds - odds.mean()) / unit) ** np.arange(3)[:, None]

    def solved(weights: Array, line: Array, steps: int) -> Array:
        for _ in range(steps):
            fitted = scipy.special.expit(powers[:2].T @ line)
            spread = weights * fitted * (1 - fitted)
            total, first, second = powers @ spread + [[1e-9], [0], [1e-9]]
            inverse = np.array([second, -first, total]) / (total * second - first**2)  # its three distinct entries
            leverage = spread * ((powers.T * [1, 2, 1]) @ inverse)
            gradient = powers[:2] @ (weights * (happened[:, None] - fitted) + leverage * (0.5 - fitted))
            step = inverse[:2] * gradient[0] + inverse[1:] * gradient[1]
            line = line + step / np.maximum(1, np.abs(step).max(axis=0))
            if np.abs(step).max() < 1e-5:
                break
        return line

    line = solved(once(len(odds)), np.zeros((2, 1)), 50)
    if (weights != 1).any():  # a resample's slope only shows the spread, so it need not be exact
        line = solved(weights, line, 3)
    return np.where((happened @ weights > 0) & (~happened @ weights > 0), line[1] / unit, np.nan)

"""Two classes, and many. A label is a position in `classes`, or `UNLABELED`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.core.groups import independent_count
from milrun.core.labels import NEGATIVE, POSITIVE, UNLABELED
from milrun.core.outcomes.calibration import Calibration, platt, through_prior
from milrun.core.outcomes.metrics import (
    Values,
    auc,
    calibration_error,
    calibration_slope,
    many_class_metrics,
    mean_values,
    quadratic_kappa,
    ranking_metrics,
    two_class_metrics,
    weighted_mean,
)
from milrun.core.outcomes.outcome import Columns, Objective, Outcome, TuningLoss, shares

FEWEST_BAGS = 5  # in each class of one of several targets: one for each fold
_FEWEST_GROUPS, _MANY_GROUPS = 10, 20  # for probabilities
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
_SETTINGS = {  # by the labels that occur
    frozenset({NEGATIVE, UNLABELED}): "negative-unlabeled",
    frozenset({POSITIVE, UNLABELED}): "positive-unlabeled",
    frozenset({NEGATIVE, POSITIVE}): "supervised",
    frozenset({NEGATIVE, POSITIVE, UNLABELED}): "supervised, with an unlabelled target sample",
}


def balanced(positive: Array, weights: Array) -> Array:
    """`weights`, rescaled so that each class holds half of their total."""
    totals = np.where(positive, weights[positive].sum(), weights[~positive].sum())
    return np.asarray(weights * weights.sum() / (2 * totals))


def logistic_loss(scores: Array, signs: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted sum of log(1 + exp(-sign · score)) in each column, and its gradient."""
    margins = signs * scores
    return (weights * np.logaddexp(0, -margins)).sum(axis=0), -weights * signs * scipy.special.expit(-margins)


def _worth(y: Array, groups: Array | None) -> float:
    """How much of an independent label each bag's is. With many groups that matters little, and is taken as 1."""
    if groups is None or len(np.unique(groups)) >= min(_MANY_GROUPS, len(y)):
        return 1.0
    return min(independent_count(y == code, groups) for code in np.unique(y)) / len(y)


class Classes(Outcome):
    """What two classes and many have in common: each score sets one class against the rest."""

    classes: tuple[Any, ...] = ("negative", "positive")

    task = "classification"
    ranking_metric = "auc"
    effect = "odds ratio"
    leading_metrics = ("balanced_accuracy", "auc", "accuracy")

    def __post_init__(self) -> None:
        vars(self).update(class_names=self.classes, calibrated_width=len(self.classes))

    def coded(self) -> Outcome:
        return replace(self, classes=tuple(range(len(self.classes))))

    def codes_like(self, other: Outcome) -> bool:
        """The classes may be spelled otherwise, but one name must not stand for two of them."""
        if len(other.class_names) != len(self.classes):
            return False
        pairs = zip(self.classes, other.class_names, strict=True)
        return all(ours == theirs or theirs not in self.classes for ours, theirs in pairs)

    def checked(self, y: Any) -> Array:
        labels = np.asarray(y)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        is_vector = labels.ndim == 1 and labels.dtype.kind in "biuf"
        if not is_vector or not np.isin(labels, range(UNLABELED, len(self.classes))).all():
            raise InputError(f"{self.called} must hold positions in `classes`: of two, 1 is positive and 0 negative")
        return labels.astype(np.int64)

    def unknown(self, count: int) -> Array:
        return np.full(count, UNLABELED)

    def known(self, y: Array) -> Array:
        return np.asarray(y != UNLABELED)

    def strata(self, y: Array, groups: Array | None = None) -> Array:
        return y

    def setting(self, y: Array) -> str | None:
        return _SETTINGS.get(frozenset(y.clip(max=POSITIVE).tolist()))

    def too_few(self, y: Array) -> bool:
        return bool(np.bincount(y[self.known(y)], minlength=len(self.classes)).min() < FEWEST_BAGS)

    def summary(self, y: Array) -> str:
        counts = enumerate(np.bincount(y[self.known(y)]))
        return ", ".join(f"{count} of class {self.classes[code]}" for code, count in counts if count)

    def variables(self, y: Array) -> Array:
        return np.where(self.known(y)[:, None], np.column_stack(self.against_rest(y)), np.nan)

    def _one_against_rest(self, scores: Array, y: Array) -> Iterator[tuple[Array, Array]]:
        """Each column of scores, with whether each bag is of its class."""
        return zip(scores.reshape(len(y), -1).T, self.against_rest(y), strict=True)

    def objective(self, y: Array, weights: Array | None = None, balance: bool = True) -> Objective:
        known, positive = self.known(y), np.column_stack(self.against_rest(y))
        weights = np.tile((known * (1.0 if weights is None else weights))[:, None], self.width)
        if balance:
            weights = shares(weights * positive) + shares(weights * ~positive)
        signs = np.where(positive, 1.0, -1.0) * known[:, None]
        return Objective(signs, shares(weights), signs, logistic_loss)

    def tuning_loss(self, scores: Array, y: Array, weights: Array, folds: list[Array], balance: bool) -> TuningLoss:
        """The error rate, and then one minus the folds' mean AUC."""
        losses = []
        for column, positive in self._one_against_rest(scores, y):
            error = np.average((column > 0) != positive, weights=balanced(positive, weights) if balance else weights)
            losses.append((error, np.mean([1 - auc(column[fold], positive[fold]) for fold in folds])))
        error, ranking = np.mean(losses, axis=0)
        return float(error), float(ranking)

    def few_groups(self, y: Array, groups: Array | None) -> str:
        """A few hospitals that each have every class are enough; a few patients who each have one are not."""
        if groups is None or (count := len(np.unique(groups))) >= min(_FEWEST_GROUPS, len(y)):
            return ""
        if _worth(y, groups) * len(y) >= _MANY_GROUPS:
            return ""
        return f"there are no probabilities, since the labels rest on {count} groups, and {_FEWEST_GROUPS} are needed"

    def calibrate(self, scores: Array, y: Array, prior: float | None = None, groups: Array | None = None) -> Any:
        return None if self.few_groups(y, groups) else self._sigmoids(scores, y, prior, _worth(y, groups))

    def _sigmoids(self, scores: Array, y: Array, prior: float | None, worth: float) -> Calibration:
        """Probabilities for bags whose classes are as frequent as among these."""
        sigmoids = [platt(column, positive, worth) for column, positive in self._one_against_rest(scores, y)]
        return Calibration(*np.transpose(sigmoids))

    def probabilities(self, calibrated: Array) -> Array:
        return calibrated

    def instance_metrics(self, scores: Array, labels: Array, weights: Array) -> Values:
        """The AUC over the instances of all bags together."""
        if len(np.unique(labels[known := labels != UNLABELED])) < 2:
            return {}
        columns = self._one_against_rest(scores[known], labels[known])
        return {"instance_auc": mean_values([ranking_metrics(*column, weights[known]) for column in columns])["auc"]}


class TwoClasses(Classes, tag="two-classes/1"):
    """One score, above 0 for the second class, which is positive. One of the classes may have no labelled bag."""

    description = "two classes"
    plots = ("roc", "precision-recall", "calibration")

    @property
    def positive_class(self) -> Any:
        return self.classes[POSITIVE]

    def one_class(self, y: Array) -> bool:
        return len(np.unique(y[self.known(y)])) == 1

    def check_learnable(self, y: Array) -> None:
        if self.setting(y) is None:
            found = f"{self.summary(y)} and {(y == UNLABELED).sum()} unlabelled bags"
            raise InputError(f"learning needs both classes, or one class and unlabelled bags, but there are {found}")

    def counts(self, y: Array) -> dict[str, int]:
        return {"positive": int((y == POSITIVE).sum()), "negative": int((y == NEGATIVE).sum())}

    def summary(self, y: Array) -> str:
        sides = [("positive", POSITIVE), ("negative", NEGATIVE)]
        return ", ".join(f"{(y == code).sum()} {side} ({self.classes[code]})" for side, code in sides)

    def against_rest(self, y: Array) -> list[Array]:
        return [y == POSITIVE]

    def _sigmoids(self, scores: Array, y: Array, prior: float | None, worth: float) -> Calibration:
        """With one class labelled, the probabilities are for bags like the unlabelled ones."""
        if UNLABELED not in y:
            return super()._sigmoids(scores, y, prior, worth)
        assert prior is not None
        sign = -1 if POSITIVE in y else 1
        slope, intercept = through_prior(sign * scores, y == UNLABELED, prior)
        return Calibration(np.array([slope]), np.array([sign * intercept]))

    def decided(self, scores: Array) -> Array:
        return (scores > 0).astype(np.int64)

    def _metrics(self, scores: Array, calibrated: Array | None, y: Array, weights: Array) -> Values:
        positive = y == POSITIVE
        metrics = two_class_metrics(scores, positive, weights)
        if calibrated is not None:
            probabilities = calibrated[:, POSITIVE]
            metrics["brier"] = weighted_mean((probabilities - positive) ** 2, weights)
            metrics["calibration_error"] = calibration_error(probabilities, positive, weights)
            if np.ptp(probabilities) > 0:
                metrics["calibration_slope"] = calibration_slope(probabilities, positive, weights)
        return metrics

    def proxy_metrics(self, scores: Array, y: Array, labeled_class: int | None, weights: Array) -> Values:
        unlabeled, present = y == UNLABELED, set(y.tolist()) - {UNLABELED}
        if len(present) > 1 or not (unlabeled.any() or present == {labeled_class}):
            return {}
        labeled_are_positive = POSITIVE in present or labeled_class == POSITIVE
        proxies = two_class_metrics(scores, ~unlabeled if labeled_are_positive else unlabeled, weights)
        return {
            "proxy_accuracy": proxies["balanced_accuracy"],
            "proxy_auc": proxies["auc"],
            "labeled_recall": proxies["sensitivity" if labeled_are_positive else "specificity"],
            "unlabeled_positive_rate": weighted_mean(scores[unlabeled] > 0, weights[unlabeled]),
        }

    def columns(self, ids: Array, scores: Array, calibrated: Array | None) -> Columns:
        probabilities = self.or_blank(calibrated, len(ids))[:, POSITIVE]
        return {"bag": ids, "score": scores, "label": self.decided(scores), "probability": probabilities}

    def from_tested_columns(self, columns: Columns) -> tuple[Array, Array, Array, Array]:
        probabilities, y = columns["probability"], columns["truth"].astype(float).astype(int)
        return columns["bag"], columns["score"], np.c_[1 - probabilities, probabilities], y


class ManyClasses(Classes, tag="many-classes/1"):
    """A score for each class against the rest. The greatest decides."""

    plots = ("roc", "precision-recall", "calibration", "confusion")

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(description=f"{len(self.classes)} classes", width=len(self.classes))

    def check_learnable(self, y: Array) -> None:
        absent = [name for code, name in enumerate(self.classes) if code not in y]
        if absent:
            raise InputError(f"the training bags have none of the class {absent[0]!r}")

    def counts(self, y: Array) -> dict[str, int]:
        return {"classes": len(self.classes)}

    def against_rest(self, y: Array) -> list[Array]:
        return [y == code for code in range(len(self.classes))]

    def decided(self, scores: Array) -> Array:
        return np.asarray(scores.argmax(axis=1))

    def shown(self, decided: Array) -> Array:
        return np.asarray(np.array([*self.classes, None], dtype=object)[decided])  # UNLABELED takes the last

    def instance_columns(self, instance_scores: Array, bag_scores: Array) -> Columns:
        """The score for the bag's own class, the name of that, and the score for each class."""
        own = np.full(len(instance_scores), bag_scores.argmax())
        chosen = {"score": instance_scores[:, own[0]], "class": self.shown(own)}
        return chosen | self._by_class("score", instance_scores)

    def _metrics(self, scores: Array, calibrated: Array | None, y: Array, weights: Array) -> Values:
        metrics = many_class_metrics(scores, y, weights, ranked_by=calibrated)
        if len(grades := _grades(self.classes)):
            metrics["kappa"] = quadratic_kappa(grades[scores.argmax(axis=1)], grades[y], weights)
        if calibrated is not None:
            errors, correct = calibrated - np.column_stack(self.against_rest(y)), calibrated.argmax(axis=1) == y
            metrics["brier"] = weighted_mean(np.square(errors).sum(axis=1), weights)
            metrics["calibration_error"] = calibration_error(calibrated.max(axis=1), correct, weights)
        return metrics

    def columns(self, ids: Array, scores: Array, calibrated: Array | None) -> Columns:
        """The score is that of the chosen class."""
        chosen = {"bag": ids, "score": scores.max(axis=1), "label": self.shown(self.decided(scores))}
        return chosen | self._by_class("probability", self.or_blank(calibrated, len(ids)))

    def tested_columns(self, ids: Array, scores: Array, calibrated: Array | None, y: Array) -> Columns:
        return super().tested_columns(ids, scores, calibrated, y) | self._by_class("score", scores)

    def from_tested_columns(self, columns: Columns) -> tuple[Array, Array, Array, Array]:
        scores = np.column_stack([columns[f"score_{name}"] for name in self.classes])
        probabilities = np.column_stack([columns[f"probability_{name}"] for name in self.classes])
        codes = {name: code for code, name in enumerate(self.classes)}
        y = np.array([codes.get(name, UNLABELED) for name in columns["truth"]])
        return columns["bag"], scores, probabilities, y

    def _by_class(self, prefix: str, values: Array) -> Columns:
        return {f"{prefix}_{name}": column for name, column in zip(self.classes, values.T, strict=True)}


def _grades(classes: Sequence[Any]) -> Array:
    """Each class's number, if the names differ in nothing else, as "G1" and "G2" or "stage I" and "stage II" do."""
    parts = [re.fullmatch(r"(.*?)(-?\d+(?:\.\d+)?|\b(?:i{1,3}|iv|v))", str(name).casefold()) for name in classes]
    if len({part and part[1] for part in parts}) > 1:
        return np.empty(0)
    return np.array([_ROMAN.get(part[2]) or float(part[2]) for part in parts if part])


def classes_outcome(classes: Sequence[Any], name: str = "") -> Classes:
    """The outcome that has these classes. Of two, the second is positive."""
    kind = ManyClasses if len(classes) > 2 else TwoClasses
    return kind(tuple(classes), name=name)


def resolve_outcome(outcome: Outcome | None, classes: Sequence[Any]) -> Outcome:
    """The outcome of a type that takes either one or, as a shorthand, `classes`, which may rename its own."""
    if outcome is None:
        return classes_outcome(classes) if classes else TwoClasses()
    if not classes or tuple(classes) == outcome.class_names:
        return outcome
    if not outcome.class_names:
        raise InputError(f"there are classes, but the outcome is {outcome.description}; set classes=() or outcome=None")
    return classes_outcome(classes, outcome.name)

"""Simulated studies, whose truth is known, for `benchmarks.coverage` and `benchmarks.false_findings`.

The usual learner is a ridge regression, which is quick, and whose held-out scores depend on one another as much as any
learner's can. A bag's features are the mean of its instances, which only `auto` is given.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

import milrun
from milrun.core.outcomes.classes import ManyClasses, TwoClasses
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.several import Several
from milrun.core.outcomes.survival import Survival, survival_labels
from milrun.core.table import BagTable
from milrun.learning.predictions import Predictions

FEATURES, FOLDS, HOSPITALS = 8, 5, 24
OUTCOMES = {
    "two classes": TwoClasses(),
    "three classes": ManyClasses(tuple("abc")),
    "a number": Number(),
    "survival": Survival(),
    "three targets": Several(tuple(TwoClasses(name=name) for name in "abc")),
}
_SLOPES, _SHIFTS = np.array([1, 0.3, -1]), np.array([-0.5, 0.5, 0])  # of three classes or targets


class Sample(NamedTuple):
    features: np.ndarray
    table: BagTable

    def at(self, rows):
        return Sample(self.features[rows], self.table.at(rows))


def labels_of(outcome, drive, rng):
    if outcome.width > 1:
        odds = np.outer(drive, _SLOPES) + _SHIFTS
        if outcome.class_names:
            return (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
        return (rng.random(odds.shape) < expit(odds - 0.5)).astype(float)
    if outcome.class_names:
        return (rng.random(len(drive)) < expit(drive - 0.5)).astype(int)
    if outcome.task == "regression":
        return drive / 1.5 + rng.normal(size=len(drive))
    event, censoring = rng.exponential(np.exp(-drive / 1.5)), rng.exponential(1.5, len(drive))
    return survival_labels(event < censoring, np.minimum(event, censoring))


def hospitals_of(rng, bags, count=HOSPITALS):
    """Each bag's hospital. They differ in size, and each has a bag at least."""
    shares = rng.lognormal(0, 0.6, count)
    return np.r_[np.arange(count), rng.choice(count, bags - count, p=shares / shares.sum())]


def sample(outcome, rng, bags, signal, hospitals=None):
    """Labels that follow the first feature. A hospital moves its bags' features, and apart from that their labels."""
    features = rng.normal(size=(bags, FEATURES))
    drive = signal * features[:, 0]
    if hospitals is not None:
        offsets = 0.7 * rng.normal(size=(hospitals.max() + 1, FEATURES + 1))[hospitals]
        features, drive = features + offsets[:, 1:], drive + offsets[:, 0]
    return Sample(features, BagTable(list(map(str, range(bags))), outcome, labels_of(outcome, drive, rng), hospitals))


def folds_of(table, rng, repeats=1, folds=FOLDS):
    """The training and the test bags of each fold: stratified, or of whole groups."""
    for _ in range(repeats):
        if table.groups is None:
            fold_of = np.argsort(np.concatenate([rng.permutation(stratum) for stratum in table.strata()])) % folds
        else:
            fold_of = rng.permutation(table.groups.max() + 1)[table.groups] % folds
        yield from ((np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(folds))


def ridge(train, columns=slice(None), calibrated=True):
    """A function from a sample to its predictions, by these columns of the features."""
    outcome, used = train.table.outcome, train.features[:, columns]
    objective, centre = outcome.objective(train.table.labels, balance=False), used.mean(axis=0)
    design = used - centre
    weights = np.linalg.solve(design.T @ design + 10 * np.eye(design.shape[1]), design.T @ objective.response)

    def predict(new):
        scores = outcome.shaped(objective.origin + objective.unit * ((new.features[:, columns] - centre) @ weights))
        if not (calibrated and outcome.class_names):
            return Predictions(new.table, scores)
        chances = expit(2.5 * np.c_[-scores, scores]) if outcome.width == 1 else softmax(2 * scores, axis=1)
        return Predictions(new.table, scores, chances)

    return predict


def as_bags(features):
    """Bags of three instances each, whose mean is the bag's features."""
    scatter = np.random.default_rng(len(features)).normal(size=(len(features), 3, features.shape[1]))
    return milrun.Bags.from_list(features[:, None] + scatter - scatter.mean(axis=1, keepdims=True))


def auto(train):
    """As `ridge`, by the default method."""
    table = train.table
    training = milrun.TrainingSet(as_bags(train.features), table.labels, groups=table.groups, outcome=table.outcome)
    model = milrun.fit_model(milrun.Auto(), training, trace=False)
    return lambda new: replace(model.predictions(as_bags(new.features)), table=new.table)

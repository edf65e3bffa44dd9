"""What drives a model's scores on held-out bags: which features, and which kinds of instance.

Each is taken away in turn, and the bags are scored again. Its importance is how much of the scores' correlation with
the target is lost. That asks nothing of a model but its scores, and no further fit.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from milrun.core.bags import Array, Bags
from milrun.core.outcomes.outcome import Objective, Outcome
from milrun.evaluation.protocols.split import Split
from milrun.learning.model import Model

FEATURE, ANNOTATION = "feature", "annotation"
_MOST_FEATURES, _MOST_KEPT = 40, 100  # that one split measures, and that a run keeps of each target and kind
# As many instances are scored again as the model was fitted on, but within these bounds.
_FEWEST_INSTANCES, _MOST_VALUES = 20_000, 100_000_000
_FEWEST_IN_A_BAG = 8


class Driver(NamedTuple):
    """What one feature, or one kind of instance, does for one of a model's scores."""

    target: str
    kind: str  # FEATURE or ANNOTATION
    name: str
    importance: float
    direction: float  # a feature's correlation with the instances' scores, or a kind's mean score in deviations


def score_names(outcome: Outcome) -> list[str]:
    """What each column of scores is for: a target and, of many classes, the class."""
    return [
        f"{part.name or 'label'}={name}" if part.width > 1 else part.name or "label"
        for part, _, _ in outcome.targets(outcome.unknown(0))
        for name in (part.class_names if part.width > 1 else [""])
    ]


def find_drivers(model: Model, split: Split, features: list[str], kinds: Array | None) -> Iterator[Driver]:
    """The drivers on the split's test bags. `kinds` has each of their instances' annotation, if there is one."""
    bags, outcome, truth = model.preprocessing(split.test), model.outcome, split.test_y
    if split.training.one_class:  # the unlabelled bags stand for the other class
        truth = np.where(outcome.known(truth), truth, 1 - split.training.y[0])
    scores = np.concatenate(model.estimator.instance_scores(bags)).reshape(bags.n_instances, -1)
    scores = _standardised(scores, scores.mean(axis=0), scores.std(axis=0))
    means, directions, relevance = _against_scores(bags, scores)
    chosen = np.argsort(-relevance, kind="stable")[:_MOST_FEATURES]  # by the scores alone, so the labels bias nothing
    levels, codes = np.unique([] if kinds is None else kinds, return_inverse=True)

    room = min(max(_FEWEST_INSTANCES, split.training.fitted_on.n_instances), _MOST_VALUES // bags.n_features)
    sample, rows = _sample(bags, scores.max(axis=1), room // (len(chosen) + len(levels)) // len(bags))
    whole, objective = model.estimator.decision_function(sample), outcome.objective(truth)
    targets = score_names(outcome)

    def drivers(kind: str, name: str, without: Bags, direction: Array) -> Iterator[Driver]:
        lost = _lost_correlation(whole, model.estimator.decision_function(without), objective)
        for target, *figures in zip(targets, lost.tolist(), direction.tolist(), strict=True):
            yield Driver(target, kind, name, *figures)

    for feature in chosen:
        blanked = sample.instances.copy()
        blanked[:, feature] = means[feature]
        yield from drivers(FEATURE, features[feature], sample.with_instances(blanked), directions[feature])
    for code, level in enumerate(levels):
        kept = codes[rows] != code
        kept |= ~sample.max(kept)[sample.owner]  # a bag that has no other kind stays as it is
        without = Bags.from_codes(sample.instances[kept], sample.owner[kept])
        yield from drivers(ANNOTATION, level or "(missing)", without, scores[codes == code].mean(axis=0))


def over_splits(splits: list[list[Driver]]) -> list[list[Any]]:
    """The means, with the most important first. In a split that did not measure a driver, it had no importance."""
    rows = pd.DataFrame([driver for found in splits for driver in found], columns=Driver._fields)
    means = rows.groupby(["target", "kind", "name"], sort=False).agg({"importance": "sum", "direction": "mean"})
    means["importance"] /= len(splits)
    ranked = means.round(6).reset_index().sort_values("importance", ascending=False, kind="stable")
    leading = (own.head(_MOST_KEPT) for _, own in ranked.groupby(["target", "kind"]))
    return [row for own in leading for row in own.to_numpy().tolist()]


def _standardised(values: Array, means: Array, spreads: Array) -> Array:
    return np.asarray((values - means) / np.where(spreads > 0, spreads, np.inf))


def _against_scores(bags: Bags, scores: Array) -> tuple[Array, Array, Array]:
    """Each feature's mean, its correlation with each of the instances' scores, and how much any score follows it."""
    means, spreads = bags.moments()
    signed, unsigned = np.zeros((2, bags.n_features, scores.shape[1]))
    for run in bags.runs():
        values, own = _standardised(bags.read(run), means, spreads), scores[bags.rows_of(run)] / len(scores)
        signed += values.T @ own
        unsigned += np.abs(values).T @ own  # which shows a feature that matters at both its ends
    return means, signed, np.hypot(signed, unsigned).max(axis=1)


def _sample(bags: Bags, scores: Array, size: int) -> tuple[Bags, Array]:
    """About `size` of each bag's instances, and their rows. They span its scores, so its best witness is among them."""
    orders, size = map(np.argsort, bags.split(scores)), max(size, _FEWEST_IN_A_BAG)
    picks = [order[np.linspace(0, len(order) - 1, min(size, len(order)), dtype=int)] for order in orders]
    values = np.concatenate([bags.pick(bag, rows) for bag, rows in enumerate(picks)], dtype=np.float64)
    sample = Bags.from_sizes(values, list(map(len, picks)))
    return sample, np.concatenate(picks) + bags.offsets[sample.owner]


def _lost_correlation(before: Array, after: Array, objective: Objective) -> Array:
    """For each score. Scores that merely shrink count as lost, or features that repeat each other would all get 0."""
    weights = objective.weights
    columns = (values.reshape(weights.shape) for values in (before, after, objective.response))
    centred = np.array([values - (weights * values).sum(axis=0) for values in columns])
    spreads = np.sqrt((weights * centred**2).sum(axis=1, keepdims=True))
    spreads[1] = spreads[:2].max(axis=0)
    before, after, response = _standardised(centred, np.zeros(1), spreads)
    return np.asarray((weights * (before - after) * response).sum(axis=0))

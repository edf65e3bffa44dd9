"""Measuring a finished model on bags that it has not seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from milrun.core.dataset import Dataset, Grouping
from milrun.core.errors import InputError
from milrun.core.findings import Finding
from milrun.core.groups import merged
from milrun.evaluation.metrics import measure
from milrun.learning.checks import refuse_wild_targets
from milrun.learning.model import Model
from milrun.learning.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model's results on the labelled bags of a test set."""

    about: dict[str, Any]  # what the report's provenance says of the model, such as its `method` and its `file`
    predictions: Predictions
    warnings: list[str]

    @cached_property
    def metrics(self) -> dict[str, float]:
        """Every metric that applies."""
        return measure(self.predictions, self.predictions.truth)


def evaluate_model(model: Model, about: dict[str, Any], test: Dataset) -> Evaluation:
    """Score the labelled test bags, and check them against the training bags."""
    if not len(known := np.flatnonzero(test.table.known)):
        raise InputError("the test bags have no labels; name their column with --label-column, or use `milrun predict`")
    refuse_wild_targets(test.table, test.kept)
    warnings = seen_in_training(model, test)
    instance_labels = None if test.instance_labels is None else test.bags.split(test.instance_labels)
    every = model.predictions(test, instances=instance_labels is not None)
    table = replace(every.table, groups=merged(test.groups, test.copies))
    predictions = replace(every, table=table, instance_labels=instance_labels).at(known)
    companions = {name: Predictions(predictions.table, other.scores[known]) for name, other in every.companions.items()}
    result = Evaluation(about, replace(predictions, companions=companions), warnings)
    if not result.metrics:
        summary = test.outcome.summary(test.labels)
        raise InputError(f"no two test bags can be ordered, so nothing can be measured: {summary}")
    warnings += [*model.check_new(test), *drift_warning(model, test)]
    if len(known) < len(test.labels):
        warnings.append(f"{len(test.labels) - len(known)} test bags have no label, and are not counted.")
    if test.table.one_class:
        warnings.append("The test bags are all of one class, so most metrics cannot be measured.")
    return result


def seen_in_training(model: Model, test: Dataset) -> list[str]:
    """Stop at test bags or patients that the model was fitted on. If the user has turned groups off, warn instead."""
    if model.trace is None:
        return []
    known, overlaps = test.table.known, []

    def overlap(seen: list[str], total: int, what: str) -> None:
        if seen:
            among = f"{len(seen)} of the {total} test {what} were among the training {what}"
            overlaps.append(f"{among}, such as {seen[0]!r}, which makes the scores too high for new ones")

    twins = model.trace.seen(model.preprocessing.imputer.filled(test.bags)) & known
    overlap(np.array(test.table.ids)[twins].tolist(), known.sum(), "bags")
    if test.patients is not None:
        names = np.unique(test.patients[known])
        overlap(names[model.trace.known_groups(names)].tolist(), len(names), "groups")
    is_meant = test.grouping is Grouping.CHOSEN and test.groups is None
    return [f"{text}." if is_meant else Finding.SEEN_IN_TRAINING.act(text) for text in overlaps]


def drift_warning(model: Model, new: Dataset) -> list[str]:
    """A warning if the new bags are unlike any mixture of the training classes."""
    if model.trace is None:
        return []
    groups = None if new.groups is None else new.together
    drifted, p_value = model.trace.drift(model.preprocessing.imputer.filled(new.bags), groups)
    warning = (
        f"The new bags have drifted from the training bags (p = {p_value:.3f}), which can cost accuracy and spoil the "
        "probabilities and the false-alarm rate. Check that both have the same units and source."
    )
    return [warning] if drifted else []

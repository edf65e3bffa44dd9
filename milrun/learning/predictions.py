"""What a model says about some bags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from milrun.core.bags import Array, offsets_of
from milrun.core.outcomes.outcome import Outcome
from milrun.core.table import BagTable, rows_at

INSTANCES = "instances"  # the companion with the scores of the instances alone


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's scores and labels for some bags, in their order. `Model.predictions` makes them.

    Parameters
    ----------
    table : BagTable
        The bags' ids, with the outcome and any true labels.
    scores : array of shape (bags,) or (bags, classes)
        Above 0 for positive. With more than two classes, each against the rest.
    calibrated : array with a row for each bag, optional
        How sure the scores are: the classes' probabilities, a number's interval, or the chances of survival.
    instance_scores : list of arrays, optional
        For each bag, a score for each instance, higher for positive.
    instance_labels : list of arrays, optional
        For each bag, its instances' true labels.
    companions : dict of Predictions
        What a report needs beside these, by name. "instances" has a model's scores before it adds its covariates.

    Examples
    --------
    >>> import milrun
    >>> musk = milrun.load_dataset("musk1")
    >>> model = milrun.fit_model(milrun.MIKernel(), milrun.TrainingSet(musk.bags, musk.labels))
    >>> list(model.predictions(musk).to_frame())
    ['bag', 'score', 'label', 'probability']
    """

    table: BagTable
    scores: Array
    calibrated: Array | None = None
    instance_scores: list[Array] | None = None
    instance_labels: list[Array] | None = None
    companions: dict[str, Predictions] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Predictions({self.summary()})"

    @staticmethod
    def joined(parts: Sequence[Predictions]) -> Predictions:
        """The `parts`, which are of one outcome, one after another and without their instances' scores.

        Where only some are calibrated, the others' calibrated values are NaN.
        """
        table, calibrated = BagTable.joined([part.table for part in parts]), None
        if any(part.calibrated is not None for part in parts):
            calibrated = np.concatenate([table.outcome.or_blank(part.calibrated, len(part.ids)) for part in parts])
        return Predictions(table, np.concatenate([part.scores for part in parts]), calibrated)

    @property
    def ids(self) -> list[str]:
        """Each bag's name."""
        return self.table.ids

    @property
    def probabilities(self) -> Array | None:
        """Each class's probability, of shape (bags, classes); None unless the model is a calibrated classifier."""
        return None if self.calibrated is None else self.outcome.probabilities(self.calibrated)

    @property
    def outcome(self) -> Outcome:
        """The target's name and kind."""
        return self.table.outcome

    @property
    def truth(self) -> Array:
        """Each bag's true label, as the outcome codes it, which may be unknown."""
        return self.table.labels

    @property
    def codes(self) -> Array:
        """Each bag's predicted label, as the outcome codes it. A class is a position in its `class_names`."""
        return self.outcome.decided(self.scores)

    @property
    def labels(self) -> Array:
        """1 for each positive bag and 0 for each negative one; with more than two classes, the class's name."""
        return self.outcome.shown(self.codes)

    def by_target(self) -> list[Predictions]:
        """The predictions of each single target."""
        targets, by_target = self.outcome.targets(self.truth), []
        calibrated = self.outcome.calibrated_by_target(self.calibrated)
        for (outcome, labels, columns), values in zip(targets, calibrated, strict=True):
            instance_scores = self.instance_scores and [scores[..., columns] for scores in self.instance_scores]
            table = replace(self.table, outcome=outcome, labels=labels)
            by_target.append(Predictions(table, self.scores[..., columns], values, instance_scores))
        return by_target

    def metrics(self) -> dict[str, float]:
        """Every metric that applies to the bags whose labels are known."""
        return self.outcome.metrics(self.scores, self.calibrated, self.truth)

    def to_frame(self, truth: bool = False) -> pd.DataFrame:
        """The table that `milrun predict` writes. With `truth`, it also has the true labels and every score."""
        ids = np.array(self.ids, dtype=object)
        if truth:
            return pd.DataFrame(self.outcome.tested_columns(ids, self.scores, self.calibrated, self.truth))
        frame, classes = pd.DataFrame(self.outcome.columns(ids, self.scores, self.calibrated)), self.outcome.class_names
        if len(classes) == 2 and tuple(map(str, classes)) not in (("0", "1"), ("negative", "positive")):
            frame["class"] = np.array(classes, dtype=object)[self.codes]
        return frame

    def instance_columns(self) -> dict[str, list[Array]]:
        """Each column of instance scores that is written or drawn, with an array for each bag."""
        assert self.instance_scores is not None, "instance scores were not asked for"
        bags = [self.outcome.instance_columns(*pair) for pair in zip(self.instance_scores, self.scores, strict=True)]
        return {name: [bag[name] for bag in bags] for name in bags[0]}

    def _instance_rows(self) -> pd.DataFrame:
        return pd.DataFrame({name: np.concatenate(parts) for name, parts in self.instance_columns().items()})

    def instance_table(self) -> pd.DataFrame:
        """The instances' scores, with a column for each class or target."""
        frame = self._instance_rows()
        return frame.drop(columns=["score", "class"]) if "class" in frame else frame.select_dtypes("number")

    def instance_frame(self, rows: Array | None = None, coordinates: Array | None = None) -> pd.DataFrame:
        """A row for each instance, numbered from 1 within its bag.

        `rows` has each one's row in the user's table, and the columns of `coordinates` become x, y and z.
        """
        frame, sizes = self._instance_rows(), [len(part) for part in self.instance_scores or []]
        frame.insert(0, "bag", np.repeat(np.array(self.ids, dtype=object), sizes))
        frame.insert(1, "instance", np.arange(sum(sizes)) - np.repeat(offsets_of(sizes)[:-1], sizes) + 1)
        if rows is not None:
            frame["row"] = rows
        if coordinates is not None:
            for axis, values in enumerate(coordinates.T):
                frame["xyz"[axis] if axis < 3 else f"axis{axis + 1}"] = pd.Series(values).convert_dtypes()
        return frame

    def at(self, positions: Array) -> Predictions:
        """The predictions of the bags at `positions`, without any companions."""
        scores, labels = (own and [own[n] for n in positions] for own in (self.instance_scores, self.instance_labels))
        calibrated = rows_at(self.calibrated, positions)
        return Predictions(self.table.at(positions), self.scores[positions], calibrated, scores, labels)

    def summary(self) -> str:
        """What was predicted, in words."""
        return self.outcome.predicted_summary(self.scores)

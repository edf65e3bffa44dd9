"""What a model says about some bags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from milrun._moved import GainedFields
from milrun.core.bags import Array, offsets_of
from milrun.core.outcomes.classes import classes_outcome, settled
from milrun.core.outcomes.outcome import Outcome
from milrun.core.table import BagTable, rows_at


@dataclass(frozen=True, eq=False)
class Predictions(GainedFields):
    """A model's scores and labels for some bags, in their order.

    Parameters
    ----------
    ids : list of str
        Each bag's name.
    scores : array of shape (bags,) or (bags, classes)
        Above 0 for positive. With more than two classes, each against the rest.
    instance_scores : list of arrays, optional
        For each bag, a score for each instance, higher for positive.
    classes : tuple of str
        The name of each label from 0 on.
    probabilities : array of shape (bags, classes), optional
        Where the model is calibrated.
    table : BagTable, optional
        The bags' rows of their table, with the outcome and any true labels. `Predictions.of` sets it.
    calibrated : array with a row for each bag, optional
        How sure the scores are, for any outcome. For classes it is `probabilities`.

    Examples
    --------
    >>> Predictions(["a", "b"], np.array([0.5, -2.0])).to_frame()
      bag  score  label  probability
    0   a    0.5      1          NaN
    1   b   -2.0      0          NaN
    """

    ids: list[str]
    scores: Array
    instance_scores: list[Array] | None = None
    classes: tuple[str, ...] = ()
    probabilities: Array | None = None
    table: BagTable = field(default=None, repr=False)  # type: ignore[assignment]
    calibrated: Array | None = None

    def __post_init__(self) -> None:
        """Where `dataclasses.replace` has made them differ, `ids`, `classes` and `probabilities` win over the rest."""
        outcome = settled(None if self.table is None else self.table.outcome, self.classes)
        columns = int(np.prod(np.shape(self.scores)[1:]))
        if self.table is None and columns > len(outcome.class_names):
            outcome = classes_outcome(range(columns))
        if self.table is None or list(self.table.ids) != list(self.ids):
            table = BagTable(self.ids, outcome, outcome.unknown(len(self.ids)))
        else:
            table = replace(self.table, outcome=outcome)
        calibrated = self.probabilities if outcome.class_names else self.calibrated
        vars(self).update(table=table, classes=outcome.class_names, calibrated=calibrated)

    @staticmethod
    def of(
        table: BagTable, scores: Array, calibrated: Array | None = None, instance_scores: list[Array] | None = None
    ) -> Predictions:
        """The `scores`, `calibrated` values and `instance_scores` of the bags of a `table`, of any outcome."""
        chances = None if calibrated is None else table.outcome.probabilities(calibrated)
        return Predictions(table.ids, scores, instance_scores, table.outcome.class_names, chances, table, calibrated)

    @staticmethod
    def joined(parts: Sequence[Predictions]) -> Predictions:
        """The `parts`, which are of one outcome, one after another and without their instances' scores.

        Where only some are calibrated, the others' calibrated values are NaN.
        """
        table, calibrated = BagTable.joined([part.table for part in parts]), None
        if any(part.calibrated is not None for part in parts):
            calibrated = np.concatenate([table.outcome.or_blank(part.calibrated, len(part.ids)) for part in parts])
        return Predictions.of(table, np.concatenate([part.scores for part in parts]), calibrated)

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
        """Each bag's predicted label, as the outcome codes it. A class is a position in `classes`."""
        return self.outcome.decided(self.scores)

    @property
    def labels(self) -> Array:
        """1 for each positive bag and 0 for each negative one; with more than two classes, the class's name."""
        return self.outcome.shown(self.codes)

    def by_target(self) -> list[Predictions]:
        """Those of each single target."""
        found, targets = [], self.outcome.targets(self.truth)
        for (part, labels, place), calibrated in zip(
            targets, self.outcome.calibrated_by_target(self.calibrated), strict=True
        ):
            each = None if self.instance_scores is None else [scores[..., place] for scores in self.instance_scores]
            table = replace(self.table, outcome=part, labels=labels)
            found.append(Predictions.of(table, self.scores[..., place], calibrated, each))
        return found

    def metrics(self) -> dict[str, float]:
        """Every metric that applies to the bags whose labels are known."""
        return self.outcome.metrics(self.scores, self.calibrated, self.truth)

    def to_frame(self, truth: bool = False) -> pd.DataFrame:
        """The table that `milrun predict` writes. With `truth`, it also has the true labels and every score."""
        ids = np.array(self.ids, dtype=object)
        if truth:
            return pd.DataFrame(self.outcome.tested_columns(ids, self.scores, self.calibrated, self.truth))
        return pd.DataFrame(self.outcome.columns(ids, self.scores, self.calibrated))

    def own_instance_scores(self, column: str = "score") -> list[Array]:
        """One `column` of `instance_columns()`. Of many classes, an instance's score is that for its bag's class."""
        return self.instance_columns()[column]

    def instance_columns(self) -> dict[str, list[Array]]:
        """Each column of instance scores that is written or drawn, with an array for each bag."""
        assert self.instance_scores is not None, "instance scores were not asked for"
        bags = [self.outcome.own_instance_scores(*pair) for pair in zip(self.instance_scores, self.scores, strict=True)]
        return {name: [bag[name] for bag in bags] for name in bags[0]}

    def instance_frame(self, rows: Array | None = None, coordinates: Array | None = None) -> pd.DataFrame:
        """A row for each instance, numbered from 1 within its bag.

        `rows` has each one's row in the user's table, and the columns of `coordinates` become x, y and z.
        """
        columns = {name: np.concatenate(parts) for name, parts in self.instance_columns().items()}
        sizes = [len(part) for part in self.instance_scores or []]
        frame = pd.DataFrame(
            {
                "bag": np.repeat(np.array(self.ids, dtype=object), sizes),
                "instance": np.arange(sum(sizes)) - np.repeat(offsets_of(sizes)[:-1], sizes) + 1,
                **columns,
            }
        )
        if rows is not None:
            frame["row"] = rows
        if coordinates is not None:
            for axis, values in enumerate(coordinates.T):
                frame["xyz"[axis] if axis < 3 else f"axis{axis + 1}"] = pd.Series(values).convert_dtypes()
        return frame

    def at(self, positions: Array) -> Predictions:
        """Those of the bags at `positions`."""
        each = None if self.instance_scores is None else [self.instance_scores[position] for position in positions]
        return Predictions.of(
            self.table.at(positions), self.scores[positions], rows_at(self.calibrated, positions), each
        )

    def summary(self) -> str:
        """What was predicted, in words."""
        return self.outcome.predicted_summary(self.scores)

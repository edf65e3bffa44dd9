"""Scores that models gave to training bags which they had not seen, and the threshold that those support."""

from math import ceil

import numpy as np

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.core.groups import conformal_quantile
from milrun.core.labels import NEGATIVE
from milrun.core.record import Record


class HeldOut(Record, tag="held-out/1"):
    """Scores of bags from models that saw neither them nor their groups."""

    scores: Array
    labels: Array  # as the outcome codes them; UNLABELED for the mixture, where one class is labelled
    groups: Array | None = None

    def threshold(self, rate: float) -> float:
        """The conformal threshold: on average, a new negative bag scores above it with a chance of at most `rate`.

        It is for two classes.
        """
        negative = self.labels == NEGATIVE
        scores = self.scores[negative]
        units = np.arange(len(scores)) if self.groups is None else self.groups[negative]
        count = len(np.unique(units))
        if count < (needed := ceil(1 / rate - 1 - 1e-9)):
            unit = "bags" if count == len(scores) else "groups"
            text = f"a false-alarm rate of {rate:g} needs at least {needed} negative {unit}, and there are {count}"
            if count:
                text += f"; the least rate that so few can promise is {ceil(1000 / (count + 1)) / 1000:g}"
            raise InputError(text)
        return conformal_quantile(scores, units, 1 - rate)

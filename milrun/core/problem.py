"""What an estimator is asked to learn, for any outcome."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.context import FitContext
from milrun.core.outcomes.outcome import Objective, Outcome
from milrun.core.task import Task

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked bags with labels of any outcome. The other fields are as those of `Task`, its form for two classes."""

    bags: Bags
    outcome: Outcome
    y: Array
    weights: Array
    unlabeled: Bags | None = None
    parent: Problem | None = None
    context: FitContext = field(default_factory=FitContext, repr=False)
    groups: Array | None = None

    @property
    def whole(self) -> Problem:
        """The problem before any folding."""
        return self.parent.whole if self.parent else self

    @cached_property
    def one_class(self) -> bool:
        """Whether all the labelled bags are of one class."""
        return self.outcome.one_class(self.y)

    @cached_property
    def tasks(self) -> list[Task]:
        """A task of two classes for each score; none if the outcome is not one class for each bag."""
        sides = self.outcome.against_rest(self.y)
        parents = self.parent.tasks if self.parent else [None] * len(sides)
        return [
            Task(self.bags, positive, self.weights, self.unlabeled, parent, self.context, self.groups)
            for positive, parent in zip(sides, parents, strict=True)
        ]

    @property
    def supervised(self) -> Problem:
        """Itself or, where one class is labelled, with the unlabelled bags following as the other."""
        return self._with_mixture if self.one_class else self

    @cached_property
    def _with_mixture(self) -> Problem:
        bags, positive, weights = self.tasks[0].supervised
        parent = self.parent.supervised if self.parent else None
        return replace(self, bags=bags, y=positive.astype(np.int64), weights=weights, unlabeled=None, parent=parent)

    def objective(self, balance: bool = True) -> Objective:
        """What to fit on the bags of `supervised`."""
        return self.outcome.objective(self.supervised.y, self.supervised.weights, balance)

    def part(self, kept: Array) -> Problem:
        """A tuning fold's problem: that of the bags of `supervised` which the mask keeps."""
        labeled, mixture = kept[: len(self.bags)], kept[len(self.bags) :]
        return replace(
            self,
            bags=self.bags[labeled],
            y=self.y[labeled],
            weights=self.weights[labeled],
            unlabeled=self.unlabeled[mixture] if self.one_class and self.unlabeled else self.unlabeled,
            groups=None if self.groups is None else self.groups[kept],
            parent=self,
        )

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, which the context keeps for the other grid points that are fitted on this problem."""
        return self.context.remember(self, key, compute)

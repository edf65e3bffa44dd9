"""What a method's `_fit` is given."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from milrun.core.bags import Array, Bags, mean_squared_distance
from milrun.core.context import FitContext
from milrun.core.groups import fewest_groups
from milrun.core.outcomes.classes import balanced

__all__ = ["Grouped", "Labeled", "Task", "balanced"]

T = TypeVar("T")


class Labeled(NamedTuple):
    """Bags of two classes: whether each is positive, and its weight."""

    bags: Bags
    positive: Array
    weights: Array


class Grouped(NamedTuple):
    """`Labeled`, with each bag's group if there are any."""

    bags: Bags
    positive: Array
    weights: Array
    groups: Array | None = None


@dataclass(frozen=True, eq=False)
class Task:
    """One two-class problem: checked bags, labels as booleans, and perhaps unlabelled bags.

    Parameters
    ----------
    bags : Bags
        The labelled bags.
    positive, weights : arrays of shape (bags,)
        Whether each is positive, and its weight, which is above 0.
    unlabeled : Bags, optional
        With one class labelled, a mixture of both classes; with two, a sample of the bags to predict.
    parent : Task, optional
        The task that this one is a tuning fold of.
    context : FitContext
        The memory budget and the shared work.
    groups : array, optional
        A number for each bag of `supervised`. Whatever a method holds out must be whole groups.
    """

    bags: Bags
    positive: Array
    weights: Array
    unlabeled: Bags | None = None
    parent: Task | None = None
    context: FitContext = field(default_factory=FitContext, repr=False)
    groups: Array | None = None

    @property
    def whole(self) -> Task:
        """The task before any folding. Widths, density ratios and an estimated prior are taken from it, once."""
        return self.parent.whole if self.parent else self

    @cached_property
    def one_class(self) -> bool:
        """Whether all the labelled bags are of one class."""
        return bool(self.positive.all() or not self.positive.any())

    @cached_property
    def supervised(self) -> Labeled:
        """Two classes. Where only one is labelled, the unlabelled bags follow, labelled as the other."""
        if not self.one_class or self.unlabeled is None:
            return Labeled(self.bags, self.positive, self.weights)
        count = len(self.unlabeled)
        return Labeled(
            self.bags.join(self.unlabeled),
            np.r_[self.positive, np.full(count, not self.positive[0])],
            np.r_[self.weights, np.ones(count)],
        )

    @cached_property
    def grouped(self) -> Grouped:
        """`supervised` with its groups, for a method that holds bags out by itself."""
        if self.groups is not None and fewest_groups(self.supervised.positive, self.groups) < 2:
            warnings.warn("a class has only one group, so the held-out scores cannot hold out groups", stacklevel=2)
            return Grouped(*self.supervised)
        return Grouped(*self.supervised, self.groups)

    @property
    def target(self) -> Bags | None:
        """The target sample: the unlabelled bags, when both classes are labelled."""
        return None if self.one_class else self.unlabeled

    @property
    def spread(self) -> float:
        """The mean squared distance between training instances: the unit of kernel widths."""
        whole = self.whole
        return whole.remember("spread", lambda: mean_squared_distance(whole.supervised.bags.instances))

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, which the context keeps for the other grid points that are fitted on this task."""
        return self.context.remember(self, key, compute)

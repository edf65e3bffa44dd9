"""The base of methods that have an exact form, of quadratic cost, and an approximate one for large data."""

import warnings
from typing import Literal

import numpy as np

from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.methods.base import Count, Method

MAX_EXACT_INSTANCES = 200_000  # beyond this, a pass over all pairs takes minutes
_BYTES_PER_PAIR_OF_BAGS = 40  # the few bag-by-bag matrices that are alive at once


class ApproximationWarning(UserWarning):
    """A method chose its approximate form because the input is large.

    Examples
    --------
    >>> with warnings.catch_warnings(action="error", category=ApproximationWarning):
    ...     pass  # a fit here stops rather than approximate
    """


class Approximable(Method):
    """A method with an approximate form, whose cost is linear in the instances.

    Parameters
    ----------
    approximate : "auto" or bool
        "auto" approximates, with a warning, past the memory budget or 200,000 instances.
    n_centres : int
        How many sampled centres or landmarks the approximate form uses.

    Attributes
    ----------
    approximated_ : bool
        Whether the approximate form was used.
    """

    approximate: Literal["auto"] | bool = "auto"
    n_centres: Count = 500

    def _choose_form(self, task: Problem) -> None:
        """Set `approximated_`, and refuse a fit that the memory budget cannot hold in the chosen form."""
        bags = task.root.supervised.bags
        exact_size = _BYTES_PER_PAIR_OF_BAGS * len(bags) ** 2
        large = exact_size > task.context.memory or bags.n_instances > MAX_EXACT_INSTANCES
        self.approximated_ = large if self.approximate == "auto" else bool(self.approximate)
        name = type(self).__name__
        if not self.approximated_:
            task.context.require(exact_size, f"exact {name} on {len(bags):,} bags (see its `approximate` parameter)")
            return
        task.context.require(
            32 * len(bags) * min(self.n_centres, bags.n_instances), f"{name} with n_centres={self.n_centres}"
        )
        if self.approximate == "auto":
            message = f"{name} is approximated with {self.n_centres} sampled centres, because the input is large"
            warnings.warn(message, ApproximationWarning, 2)

    def _sample(self, population: int, count: int) -> Array:
        """Positions in order: all of them in the exact form, else at most `count` at random."""
        if not self.approximated_:
            return np.arange(population)
        return np.sort(np.random.default_rng(self.random_state).permutation(population)[:count])

"""From a value for each instance to one for its bag."""

from dataclasses import dataclass

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.scorers.base import Scorer


@dataclass(frozen=True, eq=False)
class Pooled(Scorer):
    """A statistic, over each bag, of what `of` gives its instances; or several statistics side by side.

    They are "min", "max", "mean", "log-mean-exp", and "power-mean" with its `exponent`. An instance keeps its own
    value. With `by_share`, its value in a "mean" is instead its bag's, moved by the instance's part in that.
    """

    of: Scorer
    statistics: tuple[str, ...]
    by_share: bool = False
    exponent: float = 1.0

    tag = "pooled/1"

    def pool(self, bags: Bags, values: Array) -> Array:
        """The statistics of values that are known already."""
        return _side_by_side([self._statistic(name, bags, values) for name in self.statistics])

    def _statistic(self, name: str, bags: Bags, values: Array) -> Array:
        if name == "log-mean-exp":
            top = bags.max(values)
            return np.asarray(top + np.log(bags.mean(np.exp(values - top[bags.owner]))))
        if name == "power-mean":
            return bags.mean(values**self.exponent) ** (1 / self.exponent)
        return {"min": bags.min, "max": bags.max, "mean": bags.mean}[name](values)

    def __call__(self, bags: Bags) -> Array:
        return self.pool(bags, self.of.instances(bags))

    def instances(self, bags: Bags) -> Array:
        values = self.of.instances(bags)
        in_mean = values
        if self.by_share:
            mean = bags.mean(values)[bags.owner]
            in_mean = mean + ((values - mean).T / bags.sizes[bags.owner]).T
        return _side_by_side([in_mean if name == "mean" else values for name in self.statistics])


def _side_by_side(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.column_stack(parts)

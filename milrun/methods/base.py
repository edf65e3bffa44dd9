"""The base classes that a method builds on, and the types of its parameters."""

from dataclasses import dataclass, field
from typing import ClassVar, dataclass_transform

from milrun.core.bags import Array, Bags
from milrun.core.estimator import BagClassifier, Count, Grid, NonNegative, Positive, Share
from milrun.core.problem import Problem
from milrun.scorers.base import Scorer

__all__ = ["BagClassifier", "Count", "Grid", "Method", "NonNegative", "Positive", "SVMClassifier", "Share"]


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
@dataclass(kw_only=True, eq=False, repr=False)
class Method(BagClassifier):
    """A method whose fit ends by setting `scorer_`. That does all of its scoring, and is what a model file holds."""

    scorer_: Scorer = field(init=False)

    def __init_subclass__(cls, **options: object) -> None:
        """Make each of milrun's own methods a dataclass of its parameters. A user's class is left as it was written."""
        super().__init_subclass__(**options)
        if cls.__module__.startswith("milrun."):
            dataclass(kw_only=True, eq=False, repr=False)(cls)

    def _scorer_to_use(self) -> Scorer:
        """`scorer_`, which a network first moves to its device."""
        return self.scorer_

    def _score(self, bags: Bags) -> Array:
        return self._scorer_to_use()(bags)

    def _instance_scores(self, bags: Bags) -> Array:
        return self._scorer_to_use().instances(bags)


class SVMClassifier(Method):
    """A method with a cost and a Gaussian kernel, as an SVM has.

    Parameters
    ----------
    C : float
        The cost of a margin error, as in libsvm.
    gamma : float, optional
        The kernel is exp(-gamma · ‖x - z‖²), as in libsvm. None takes it from `gamma_scale`.
    gamma_scale : float
        gamma times the mean squared distance between training instances.

    Attributes
    ----------
    gamma_ : float
        The gamma that was used.
    """

    C: Positive = 10.0
    gamma: Positive | None = None
    gamma_scale: Positive = 1.0

    _by_importance: ClassVar[bool] = False  # whether the importance weights for a target sample scale the costs

    def _gamma(self, task: Problem) -> float:
        return float(self.gamma or self.gamma_scale / task.spread)

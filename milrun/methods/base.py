"""What a method builds on: the estimator base and the types of its parameters, and a base for kernel machines."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from milrun.core.bags import Array, Bags
from milrun.core.estimator import BagClassifier, Count, Grid, NonNegative, Positive, Share
from milrun.core.task import Task
from milrun.scorers.base import Scorer

__all__ = ["BagClassifier", "Count", "Grid", "Method", "NonNegative", "Positive", "SVMClassifier", "Share"]


@dataclass(kw_only=True, eq=False, repr=False)
class Method(BagClassifier):
    """A method whose fit ends by setting `scorer_`. That does all of its scoring, and is what a model file holds."""

    if TYPE_CHECKING:  # at run time it would become a parameter
        scorer_: Scorer = field(init=False)

    def _score(self, bags: Bags) -> Array:
        return self.scorer_(bags)

    def _instance_scores(self, bags: Bags) -> Array:
        return self.scorer_.instances(bags)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "classes_" in state and "scorer_" not in state and not state.get("estimators_"):  # stored by 0.2.0 or before
            # Imported by name: it knows every method, and no trial's fingerprint should depend on it.
            import_module("milrun.methods.format_1").restore(self)


@dataclass(kw_only=True, eq=False, repr=False)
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

    def _gamma(self, task: Task) -> float:
        return float(self.gamma or self.gamma_scale / task.spread)

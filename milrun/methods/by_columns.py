"""The base of the methods that fit all the scores of any outcome together."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from milrun.core.estimator import BagClassifier
from milrun.core.outcomes.classes import TwoClasses
from milrun.methods.base import Method
from milrun.scorers.heads import Linear


@dataclass(kw_only=True, eq=False, repr=False)
class ByColumns(Method):
    """A method with its own `_solve`. Its attributes named in `by_column` have a last axis if there are many scores."""

    takes_any_outcome: ClassVar[bool] = True
    by_column: ClassVar[tuple[str, ...]] = ()

    @property
    def estimators_(self) -> list[BagClassifier]:
        """With more than two classes, an estimator of each class against the rest, made from its column."""
        if "scorer_" in vars(self) and len(self.classes_) > 2:
            return [self._for_class(code) for code in range(len(self.classes_))]
        if "estimators_" not in vars(self):
            raise AttributeError("estimators_")
        return self._per_class()

    @estimators_.setter
    def estimators_(self, estimators: list[BagClassifier]) -> None:
        self.__dict__["estimators_"] = estimators

    def _per_class(self) -> list[BagClassifier]:
        return list(vars(self).get("estimators_", []))  # version 0.2.0 fitted and stored one for each class

    def _for_class(self, code: int) -> Self:
        fitted: dict[str, Any] = {name: value for name, value in vars(self).items() if name.endswith("_")}
        fitted |= {name: fitted[name][..., code] for name in self.by_column if name in fitted}
        estimator: Self = clone(self)
        estimator.__dict__.update(fitted, outcome_=TwoClasses((False, True)), positive_class_=True)
        estimator.classes_ = np.array([False, True])
        estimator.scorer_ = Linear(self.scorer_, np.eye(len(self.classes_))[code])
        return estimator

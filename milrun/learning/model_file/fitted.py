"""The records that stand, in a file, for a model's estimator and its preprocessing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from milrun.core.bags import Array, Bags
from milrun.core.docstrings import entries, sections
from milrun.core.estimator import BagClassifier
from milrun.core.limits import Limits
from milrun.learning.imputing import BagImputer
from milrun.learning.model_file.archive import check_storable, is_record
from milrun.learning.preprocessing import Preprocessing
from milrun.learning.scaling import BagScaler
from milrun.numerics.sharing import Centres
from milrun.scorers.base import Scorer

_ALWAYS_KEPT = ("classes_", "positive_class_", "outcome_", "n_features_in_", "feature_names_")


@dataclass(frozen=True, eq=False)
class FittedMethod:
    """A fitted estimator: its scorer, or else one estimator for each class.

    `reported` has those of its documented attributes that are plain data. They are for users to look at, and no scorer
    reads them.
    """

    method: BagClassifier  # unfitted
    scorer: Scorer | None
    per_class: tuple[FittedMethod, ...]
    reported: dict[str, Any]

    tag: ClassVar[str] = "fitted-method/1"

    @staticmethod
    def of(estimator: BagClassifier) -> FittedMethod:
        """The record of one of milrun's methods."""
        check_storable(type(estimator))
        documented = entries(sections(type(estimator).__doc__).get("Attributes", ""))
        found = {name: value for name, value in vars(estimator).items() if name in (*_ALWAYS_KEPT, *documented)}
        reported = {name: found[name] for name in sorted(found) if name != "estimators_" and _is_data(found[name])}
        per_class = tuple(map(FittedMethod.of, estimator._per_class()))
        return FittedMethod(clone(estimator), getattr(estimator, "scorer_", None), per_class, reported)

    def restored(self) -> BagClassifier:
        """An estimator that scores as the fitted one did."""
        estimator: BagClassifier = clone(self.method)
        estimator.__dict__.update(self.reported, estimators_=[part.restored() for part in self.per_class])
        if self.scorer is not None:
            estimator.scorer_ = self.scorer
        return estimator


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return value is None or np.isscalar(value) or isinstance(value, np.ndarray | Bags | Centres) or is_record(value)


@dataclass(frozen=True, eq=False)
class FittedPreprocessing:
    """The numbers of a `Preprocessing`: its imputer's, and its scaler's mean and scale if it has one."""

    feature_names: list[str] | None
    indicators: tuple[int, ...]
    means: Array
    unseen: Array
    scaling: tuple[Array, Array] | None

    tag: ClassVar[str] = "preprocessing/1"

    def restored(self) -> Preprocessing:
        """Steps that do as the fitted ones did."""
        imputer = BagImputer(self.indicators)
        imputer.feature_names_, imputer.means_, imputer.unseen_ = self.feature_names, self.means, self.unseen
        if self.scaling is None:
            return Preprocessing(imputer)
        scaler = BagScaler()
        scaler.scaler_, scaler.feature_names_ = StandardScaler(), None
        scaler.scaler_.mean_, scaler.scaler_.scale_ = self.scaling
        return Preprocessing(imputer, scaler)


@dataclass(frozen=True, eq=False)
class LimitedPreprocessing(FittedPreprocessing):
    """Those numbers, with the limits past which values are pulled in."""

    limits: Limits | None

    tag: ClassVar[str] = "preprocessing/2"

    @staticmethod
    def of(steps: Preprocessing) -> LimitedPreprocessing:
        """The record of fitted steps."""
        imputer, scaling = steps.imputer, (steps.scaler.mean_, steps.scaler.scale_) if steps.scaler else None
        names, indicators = imputer.feature_names_, tuple(imputer.indicators)
        return LimitedPreprocessing(names, indicators, imputer.means_, imputer.unseen_, scaling, imputer.limits_)

    def restored(self) -> Preprocessing:
        """Steps that do as the fitted ones did."""
        steps = super().restored()
        steps.imputer.limits_ = self.limits
        return steps

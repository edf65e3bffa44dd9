"""The records that stand, in a file, for a model's estimator and its preprocessing."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from milrun.core.bags import Array, Bags
from milrun.core.estimator import BagClassifier
from milrun.core.limits import Limits
from milrun.core.outcomes.classes import classes_outcome
from milrun.core.record import Record
from milrun.learning.model_file.archive import check_storable, is_record
from milrun.learning.preprocessing import BagImputer, BagScaler, Preprocessing
from milrun.numerics.sharing import Centres
from milrun.scorers.base import Scorer

# The fitted attributes that a model file keeps for users to look at, of whichever methods have them. Some are large
# or hold training data, so each is named here on purpose.
_REPORTED = (
    "classes_", "positive_class_", "outcome_", "n_features_in_", "feature_names_",
    "coef_", "intercept_", "gamma_", "prior_", "n_iter_", "approximated_", "support_", "dual_coef_", "landmarks_",
    "centres_", "sign_", "pool_", "fake_labels_", "empirical_risk_", "sample_sizes_",  # MILUD and PU-SKC
    "reach_", "mapped_", "selector_weights_", "concepts_", "bag_weights_",  # the neighbours, KI-SVM, MILES and MICS
    "point_", "scales_", "weights_", "origin_", "unit_", "best_epoch_", "validation_losses_",  # EM-DD and the networks
    "shares_", "threshold_", "calibration_", "held_out_scores_", "unlabeled_scores_",  # every blend
    "view_parts_", "new_negatives_", "presence_only_", "axes_", "sparse_", "counts_",  # auto and its parts
)  # fmt: skip


class FittedMethod(Record, tag="fitted-method/1"):
    """A fitted estimator: its scorer, or else one estimator for each class.

    `reported` has fitted attributes for users to look at. No scorer reads them.
    """

    method: BagClassifier  # unfitted
    scorer: Scorer | None
    per_class: tuple[FittedMethod, ...]
    reported: dict[str, Any]

    @staticmethod
    def of(estimator: BagClassifier) -> FittedMethod:
        """The record of one of milrun's methods."""
        check_storable(type(estimator))
        fitted = vars(estimator)
        reported = {name: fitted[name] for name in sorted(_REPORTED) if name in fitted and _is_storable(fitted[name])}
        per_class = tuple(map(FittedMethod.of, estimator.estimators_))
        return FittedMethod(clone(estimator), getattr(estimator, "scorer_", None), per_class, reported)

    def restored(self) -> BagClassifier:
        """An estimator that scores as the fitted one did."""
        estimator: BagClassifier = clone(self.method)
        estimator.__dict__.update(self.reported)
        estimator.estimators_ = [part.restored() for part in self.per_class]
        if "outcome_" not in self.reported:  # the model was first saved in format 1, which had only classes
            positive_last = sorted(estimator.classes_.tolist(), key=lambda name: name == estimator.positive_class_)
            estimator.outcome_ = classes_outcome(positive_last)
        if self.scorer is not None:
            estimator.scorer_ = self.scorer
        return estimator


def _is_storable(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_storable, value.values() if isinstance(value, dict) else value))
    return value is None or np.isscalar(value) or isinstance(value, np.ndarray | Bags | Centres) or is_record(value)


class FittedPreprocessing(Record, tag="preprocessing/2"):
    """The numbers of a `Preprocessing`: its imputer's, and its scaler's mean and scale if it has one."""

    feature_names: list[str] | None
    indicators: tuple[int, ...]
    means: Array
    unseen: Array
    scaling: tuple[Array, Array] | None
    limits: Limits | None = None  # past which values are pulled in; a model of an earlier version has none

    @staticmethod
    def of(steps: Preprocessing) -> FittedPreprocessing:
        """The record of fitted steps."""
        imputer, scaling = steps.imputer, (steps.scaler.mean_, steps.scaler.scale_) if steps.scaler else None
        names, indicators = imputer.feature_names_, tuple(imputer.indicators)
        return FittedPreprocessing(names, indicators, imputer.means_, imputer.unseen_, scaling, imputer.limits_)

    def restored(self) -> Preprocessing:
        """Steps that do as the fitted ones did."""
        imputer = BagImputer(self.indicators)
        imputer.feature_names_, imputer.limits_ = self.feature_names, self.limits
        imputer.means_, imputer.unseen_ = self.means, self.unseen
        if self.scaling is None:
            return Preprocessing(imputer)
        scaler = BagScaler()
        scaler.scaler_, scaler.feature_names_ = StandardScaler(), None
        scaler.scaler_.mean_, scaler.scaler_.scale_ = self.scaling
        return Preprocessing(imputer, scaler)

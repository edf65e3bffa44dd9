"""Feature scaling for bags."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from milrun.core.bags import Array, Bags, BagsLike
from milrun.core.limits import Limits
from milrun.core.storage import Mapped, as_bags


class BagScaler(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Give each feature mean 0 and variance 1 over all instances. A constant feature becomes 0, and NaN stays.

    A far value is first pulled in, as `BagImputer` does, since it would swamp its feature's variance.
    In a `Pipeline`, the method that follows scales `unlabeled=Unlabeled(bags)` with this scaler too.

    Attributes
    ----------
    scaler_ : sklearn.preprocessing.StandardScaler
        Has each feature's `mean_` and `scale_`.
    feature_names_ : list of str or None
        The columns of the bags that it was fitted on.

    Examples
    --------
    >>> BagScaler().fit_transform([[[1, 7]], [[3, 7]]]).instances.tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """

    _limits: Limits | None = None  # in a model, the imputer has them

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Measure the features of the training `bags`, a block at a time. `y` is not used."""
        bags = as_bags(bags, allow_missing=True)
        self.scaler_, self.feature_names_ = StandardScaler(), bags.feature_names
        self._limits, pulled_in = Limits.learnt(bags)
        with np.errstate(invalid="ignore", divide="ignore"):  # a feature may be missing in every instance
            for block in pulled_in.blocks():
                self.scaler_.partial_fit(block.instances)
        return self

    @property
    def mean_(self) -> Array:
        """What is taken off each feature."""
        return np.asarray(self.scaler_.mean_)

    @property
    def scale_(self) -> Array:
        """What each feature is then divided by."""
        return np.asarray(self.scaler_.scale_)

    def scaled(self, bags: BagsLike) -> Bags:
        """The scaled `bags` without a copy: each block is scaled as it is read."""
        check_is_fitted(self)
        bags = as_bags(bags, allow_missing=True)
        bags.check_features(len(self.scale_), self.feature_names_)
        scaled = Mapped(self._limits(bags) if self._limits else bags, self._scale_block)
        scaled.may_have_missing = bags.may_have_missing
        return scaled

    def _scale_block(self, block: Bags) -> Array:
        scaled = block.instances - self.mean_
        return np.asarray(np.divide(scaled, self.scale_, out=scaled))

    def transform(self, bags: BagsLike) -> Bags:
        """A scaled copy of the `bags`, in double precision."""
        bags = as_bags(bags, allow_missing=True)
        scaled = bags.with_instances(self.scaled(bags).instances)
        scaled.scaler, scaled.feature_names = self, bags.feature_names
        return scaled

"""Feature scaling for bags."""

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from milrun.bags import Bags, BagsLike


class BagScaler(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Give each feature mean 0 and variance 1 over all instances. A constant feature becomes 0.

    In a `Pipeline`, the method that follows scales `unlabeled=Unlabeled(bags)` with this scaler too.
    """

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        self.scaler_ = StandardScaler().fit(Bags.from_list(bags).instances)
        return self

    def transform(self, bags: BagsLike) -> Bags:
        check_is_fitted(self)
        bags = Bags.from_list(bags)
        scaled = bags.with_instances(self.scaler_.transform(bags.instances))
        scaled.scaler = self
        return scaled

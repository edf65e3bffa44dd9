"""What is done to the features before a method sees them: imputation, pulling in far values, and scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from milrun.core.bags import Array, Bags, BagsLike
from milrun.core.limits import Limits
from milrun.core.storage import Mapped, as_bags, patched


class BagImputer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replace each missing value (NaN) by its feature's mean over the training instances.

    A feature that no training instance has a value for is set to 0 in all bags. A value that lies far outside the range
    of nearly all training bags is pulled in, so that it cannot dominate a fit.

    Parameters
    ----------
    indicators : sequence of int
        The features that mark a category with 1. One that no training instance has is set to 0 in all bags, so that
        a model knows only the training bags' categories.

    Attributes
    ----------
    means_ : array of shape (features,)
        What is filled in.
    unseen_ : array of int
        The features that are set to 0.
    limits_ : Limits
        Which values are far.

    Examples
    --------
    >>> BagImputer().fit([[[1], [3]]]).transform([[[np.nan], [7]]]).instances.tolist()
    [[2.0], [7.0]]
    """

    def __init__(self, indicators: Sequence[int] = ()) -> None:
        self.indicators = indicators

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Measure the features of the training `bags`, a block at a time. `y` is not used."""
        bags = as_bags(bags, allow_missing=True)
        self.limits_, pulled_in = Limits.learnt(bags)
        sums, counts = _sums_and_counts(pulled_in)
        self.means_, self.feature_names_ = sums / np.maximum(counts, 1), bags.feature_names
        self.unseen_ = np.flatnonzero((counts == 0) | (np.isin(range(len(sums)), self.indicators) & (sums == 0)))
        return self

    def filled(self, bags: BagsLike) -> Bags:
        """The completed `bags` without a copy: each block is filled in as it is read."""
        check_is_fitted(self)
        bags = as_bags(bags, allow_missing=True)
        bags.check_features(len(self.means_), self.feature_names_)
        bags = self.limits_(bags) if self.limits_ else bags
        has_blanks = bags.known.get("blanks", np.ones((len(bags), 1))).any(axis=1) & bags.may_have_missing
        filled = patched(bags, np.asarray(has_blanks | (len(self.unseen_) > 0)), self._fill)
        filled.feature_names, filled.limited, filled.may_have_missing = None, True, False
        return filled

    def _fill(self, values: Array) -> Array:
        missing = np.isnan(values)
        missing[:, self.unseen_] = True
        return np.where(missing, self.means_, values) if missing.any() else values

    def transform(self, bags: BagsLike) -> Bags:
        """A completed copy of the `bags`, in double precision."""
        filled = self.filled(bags)
        copy = filled.with_instances(np.asarray(filled.instances, dtype=np.float64))
        copy.feature_names = self.feature_names_
        return copy


def _sums_and_counts(bags: Bags) -> tuple[Array, Array]:
    """Of each feature's values that are not missing."""
    if "means" in bags.known and not bags.may_have_missing:
        return bags.sizes @ bags.means(), np.full(bags.n_features, bags.n_instances)
    sums, counts = np.zeros((2, bags.n_features))
    for block in bags.blocks():
        present = ~np.isnan(block.instances) if bags.may_have_missing else None
        sums += block.instances.sum(axis=0) if present is None else block.instances.sum(axis=0, where=present)
        counts += block.n_instances if present is None else present.sum(axis=0)
    return sums, counts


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
        if "means" in pulled_in.known and not bags.may_have_missing:
            mean, spread = pulled_in.moments()
            self.scaler_.fit(np.array([mean - spread, mean + spread]))  # two rows that have those moments
            return self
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
        scaled = Mapped(bags := self._limits(bags) if self._limits else bags, self._scale)
        if "means" in (known := bags.known):
            scaled.known = {name: self._scale(known[name]) for name in ("lows", "highs", "means")}
            scaled.known |= {"variances": known["variances"] / self.scale_**2}
        return scaled

    def _scale(self, values: Array) -> Array:
        scaled = values - self.mean_
        return np.asarray(np.divide(scaled, self.scale_, out=scaled))

    def transform(self, bags: BagsLike) -> Bags:
        """A scaled copy of the `bags`, in double precision."""
        bags = as_bags(bags, allow_missing=True)
        scaled = bags.with_instances(self.scaled(bags).instances)
        scaled.scaler, scaled.feature_names = self, bags.feature_names
        return scaled


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Imputation, and then perhaps scaling, both fitted on training bags."""

    imputer: BagImputer
    scaler: BagScaler | None = None

    def __call__(self, bags: BagsLike) -> Bags:
        """The bags as the method takes them. Nothing is copied until they are read."""
        filled = self.imputer.filled(bags)
        return self.scaler.scaled(filled) if self.scaler else filled

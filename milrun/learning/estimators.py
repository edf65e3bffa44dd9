"""scikit-learn estimators for a number and for survival. Each is a `Model` behind the usual interface."""

from collections.abc import Sequence
from traceback import walk_stack
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from milrun.core.bags import Array, BagsLike
from milrun.core.context import FitContext
from milrun.core.errors import InputError
from milrun.core.findings import as_names
from milrun.core.groups import group_codes
from milrun.core.inputs import bag_weights, checked_labels, target_names
from milrun.core.outcomes.metrics import as_they_are
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.outcome import Outcome
from milrun.core.outcomes.several import Several
from milrun.core.outcomes.survival import Survival, flags_and_times, refuse_untimed
from milrun.core.storage import as_bags
from milrun.core.table import rows_at
from milrun.learning.covariates import as_frame
from milrun.learning.fitting import Search, fit_model
from milrun.learning.predictions import Predictions
from milrun.learning.training import TrainingSet
from milrun.methods.registry import make_method


class _ModelEstimator(BaseEstimator):  # type: ignore[misc]
    """What the two estimators share.

    Parameters
    ----------
    method : str
        A method that takes any outcome, such as "auto", "mean-pool", "softmax-pool" or "abmil".
    random_state : int
        The seed of every random choice.
    keep : list of str
        The covariates, and "y" for the target, whose values are not to stop `fit` or a prediction.

    Attributes
    ----------
    model_ : Model
        The fitted model, which can be saved.
    """

    # Under scikit-learn's metadata routing, these arrive with no call of `set_fit_request` and its like.
    __metadata_request__fit: ClassVar = {"groups": True, "covariates": True}
    __metadata_request__predict: ClassVar = {"covariates": True}
    __metadata_request__score: ClassVar = {"covariates": True}

    def __init__(self, method: str = "auto", random_state: int = 0, keep: Sequence[str] = ()) -> None:
        self.method, self.random_state, self.keep = method, random_state, keep

    def _outcome(self, y: Any) -> Outcome:
        raise NotImplementedError

    def fit(self, bags: BagsLike, y: Any, groups: Any = None, covariates: Any = None) -> Self:
        """Preprocess, tune, fit and calibrate, as `milrun fit` does.

        Parameters
        ----------
        bags : Bags or list of arrays of shape (instances, features)
            NaN is a missing value.
        y : array
            A label for each bag, as the class describes. A bag whose label is NaN is left out.
        groups : array of shape (bags,), optional
            Bags with one name, such as a patient's, are held out together.
        covariates : DataFrame or array with a row for each bag, optional
            Numbers or categories to use beside the instances. `predict` then needs them too.
        """
        if covariates is not None and _is_scored_without_them():
            raise InputError(
                "scikit-learn would score this model without its covariates, which gives NaN; first call "
                "sklearn.set_config(enable_metadata_routing=True)"
            )
        checked, outcome = as_bags(bags, allow_missing=True), self._outcome(y)
        labels = checked_labels(outcome, y, len(checked))
        for target, column, _ in outcome.targets(labels):
            target.check_learnable(column)
        known = np.flatnonzero(outcome.known(labels))
        training = TrainingSet(
            checked[known],
            labels[known],
            groups=rows_at(group_codes(groups, len(checked), 0), known),
            outcome=outcome,
            covariates=None if covariates is None else rows_at(as_frame(covariates, len(checked)), known),
            kept=as_names(self.keep),
        )
        estimator = make_method(self.method, random_state=self.random_state)
        self.model_ = fit_model(estimator, training, Search(), FitContext(seed=self.random_state))
        self.n_features_in_ = checked.n_features
        return self

    def _predictions(self, bags: BagsLike, covariates: Any, **options: Any) -> Predictions:
        check_is_fitted(self)
        return self.model_.predictions(bags, covariates=covariates, keep=self.keep, **options)

    def predict(self, bags: BagsLike, covariates: Any = None) -> Array:
        """The number or, for survival, the risk of each of the `bags`, given any `covariates` that the fit had."""
        return self._predictions(bags, covariates).scores

    def instance_scores(self, bags: BagsLike, covariates: Any = None) -> list[Array]:
        """For `bags` and their `covariates`, a score for each instance: higher where it raises the prediction."""
        return self._predictions(bags, covariates, instances=True).instance_scores or []

    def score(self, bags: BagsLike, y: Any, covariates: Any = None, sample_weight: Any = None) -> float:
        """R² or, for survival, Harrell's c-index, on `bags` whose true labels are `y`.

        They need any `covariates` that the fit had. Each bag counts by its `sample_weight`.
        """
        scores, outcome = self.predict(bags, covariates), self.model_.outcome
        labels, weights = checked_labels(outcome, y, len(scores)), bag_weights(sample_weight, len(scores))
        metrics = as_they_are(outcome.weighted_metrics(scores, None, labels, weights[:, None]))
        return metrics.get("r2", metrics.get("c_index", np.nan))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class AutoRegressor(RegressorMixin, _ModelEstimator):  # type: ignore[misc]
    """Predicts a number for each bag, or several if `y` has several columns.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = rng.uniform(20, 80, 60)
    >>> bags = [rng.normal(age / 10, 1, (5, 3)) for age in y]
    >>> AutoRegressor().fit(bags[:40], y[:40]).score(bags[40:], y[40:]) > 0.9
    True
    """

    score = _ModelEstimator.score  # and not the mixin's, which takes no covariates

    def _outcome(self, y: Any) -> Outcome:
        names = target_names(y)
        return Several(tuple(Number(name=name) for name in names)) if names else Number()

    def predict_interval(self, bags: BagsLike, covariates: Any = None) -> tuple[Array, Array]:
        """The low and the high ends of the 90% intervals for `bags` and their `covariates`, from held-out errors."""
        predictions = self._predictions(bags, covariates)
        frame, shape = predictions.to_frame(), predictions.scores.shape
        return frame["low"].to_numpy().reshape(shape), frame["high"].to_numpy().reshape(shape)


class AutoSurvival(_ModelEstimator):
    """Predicts how soon each bag has an event. As in scikit-survival, `y` has two fields: the event, then the time.

    Two columns do as well. Those named `event` and `time` may come in either order.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = np.rec.fromarrays([rng.random(60) < 0.7, rng.uniform(1, 60, 60)], names="event,time")
    >>> bags = [rng.normal(time / 10, 1, (5, 3)) for time in y["time"]]
    >>> AutoSurvival().fit(bags[:40], y[:40]).score(bags[40:], y[40:]) > 0.8
    True
    """

    def _outcome(self, y: Any) -> Outcome:
        refuse_untimed(*flags_and_times(y), "y")
        return Survival()

    def predict_survival(self, bags: BagsLike, times: Sequence[float], covariates: Any = None) -> Array:
        """For `bags` and their `covariates`, the chance of no event up to each of the `times`: (bags, times).

        The times are in the unit of `y`, and within the training bags' follow-up.
        """
        return np.asarray(self._predictions(bags, covariates, times=times).calibrated)


def _is_scored_without_them() -> bool:
    """Whether this fit is in scikit-learn's cross-validation, which without routing gives its `params` only to `fit`.

    That turns an error in scoring into NaN, but stops at one in every fit.
    """
    callers = (frame.f_code.co_name for frame, _ in walk_stack(None))
    return not get_config()["enable_metadata_routing"] and "_fit_and_score" in callers

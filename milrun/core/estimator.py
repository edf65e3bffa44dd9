"""The estimator that every method builds on. A method is a dataclass of parameters, with `_fit` and `_score`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from milrun.core.bags import Array, Bags, BagsLike, singletons
from milrun.core.context import FitContext
from milrun.core.errors import InputError
from milrun.core.groups import group_codes
from milrun.core.inputs import (
    Unlabeled,
    bag_weights,
    check_labels,
    check_spread,
    checked_labels,
    label_array,
    labels_of,
    spelled_as,
    unlabeled_bags,
)
from milrun.core.labels import is_positive
from milrun.core.limits import Limits
from milrun.core.outcomes.classes import TwoClasses, balanced
from milrun.core.outcomes.outcome import Outcome
from milrun.core.problem import Labeled, Problem
from milrun.core.storage import Joined, as_bags

Grid: TypeAlias = Mapping[str, list[Any]]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]

_ONE_CLASS_SCORE = (
    "these labels are all of one class, so a model that gives every bag that class scores 1. With one class labelled, "
    "tune with milrun.Tuned, which also scores the unlabelled bags, and not with GridSearchCV"
)


@dataclass(kw_only=True, eq=False, repr=False)
class BagClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier of bags, and the base of every method.

    A method is a dataclass of parameters, with `_fit(task)` and `_score(bags)`. This class checks the input, decodes
    the labels, and checks each parameter against its annotation.

    Parameters
    ----------
    class_weight : "balanced" or None
        "balanced" gives each class half of the total weight; None gives each bag its own.
    pos_label : label, optional
        The positive label, where the labels' names do not tell. Of more than two, it is set against the rest.
    random_state : int or None
        The seed of every random choice.

    Attributes
    ----------
    classes_ : array
        The labels, in sorted order.
    positive_class_ : label
        The one of them that is positive; None if there are more than two.
    estimators_ : list
        With more than two classes, a fitted copy for each against the rest, unless the method fits them together.
    n_features_in_ : int
        The width of an instance.
    feature_names_ : list of str or None
        The training bags' columns, where they had names.

    Notes
    -----
    A subclass may set these class variables:

    - `default_grid` has the values that `Tuned` tries. Earlier ones win ties, and the first key should be the dearest
      to change.
    - `reuses_distances` says that one fit uses a table many times, so that keeping it pays.
    - `scales_itself` asks `fit_model` for the features as they are.
    - `streams` says that `_fit` reads its bags in `blocks()`, and so takes more than fits in memory.
    - `holds_out` says that `_held_out()` has scores for calibration, so that no folds are needed for them.
    - `takes_any_outcome` says that it has its own `_solve(problem)` in place of `_fit`, and that `_score` has a column
      for each of the outcome's.
    - `tuned_by_correlation` has tuning rank the grid by a smooth measure, in place of the count of errors.
    - `needs_covariates` says that it is of no use without covariates.

    Examples
    --------
    >>> class LargeBags(BagClassifier):
    ...     def _fit(self, task):
    ...         self.cut_ = task.bags.sizes.mean()
    ...
    ...     def _score(self, bags):
    ...         return bags.sizes - self.cut_
    >>> LargeBags().fit([[[0]], [[0], [0], [0]]], ["no", "yes"]).predict([[[0]] * 4]).tolist()
    ['yes']
    """

    class_weight: Literal["balanced"] | None = "balanced"
    pos_label: Any = None
    random_state: Annotated[int, Field(ge=0)] | None = 0

    # Not parameters: `fit` sets these where it needs them.
    estimators_: Sequence["BagClassifier"] = field(default=(), init=False)
    _limits: Limits | None = field(default=None, init=False)
    _fitted_on_one_class: bool = field(default=False, init=False)

    # Under scikit-learn's metadata routing, these reach `fit` with no call of `set_fit_request`.
    __metadata_request__fit: ClassVar = {"groups": True, "unlabeled": True}

    default_grid: ClassVar[Grid] = {}
    reuses_distances: ClassVar[bool] = False
    scales_itself: ClassVar[bool] = False
    streams: ClassVar[bool] = False
    holds_out: ClassVar[bool] = False
    takes_any_outcome: ClassVar[bool] = False
    tuned_by_correlation: ClassVar[bool] = False
    needs_covariates: ClassVar[bool] = False

    def _fit(self, task: Problem) -> None:
        """Learn a problem of two classes."""
        raise NotImplementedError

    def _solve(self, problem: Problem) -> None:
        """Fit the one task of two classes, or else a copy for each class. The copies share their distances."""
        if problem.is_task:
            self._fit(problem)
            return
        self.estimators_ = [clone(self) for _ in problem.tasks]
        for estimator, task in zip(self.estimators_, problem.tasks, strict=True):
            estimator._fit(task)

    def _score_folds(self, problem: Problem, folds: list[Array]) -> Array | None:
        """For tuning: each bag's score by a fit without its fold, if the method can fit the folds together."""
        return None

    def _score(self, bags: Bags) -> Array:
        """One score for each bag, above 0 for positive."""
        raise NotImplementedError

    def _instance_scores(self, bags: Bags) -> Array:
        return self._score(singletons(bags.instances))

    def _training(self, task: Problem) -> Labeled:
        """The bags of `task.supervised`, whether each is positive, and their weights with `class_weight` applied."""
        bags, positive, weights = task.supervised.bags, task.supervised.positive, task.supervised.weights
        if self.class_weight:
            weights = task.remember("balanced", lambda: balanced(positive, weights)).copy()
        return Labeled(bags, positive, weights)

    def _blocks(self, bags: Bags) -> Iterable[Bags]:
        """The parts in which bags are scored. A bag's score does not depend on the others in its part."""
        return bags.blocks()

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        # scikit-learn reads the signature anew for every clone, which takes as long as a small fit.
        return list(super()._get_param_names())

    def _settable_params(self) -> dict[str, Any]:
        """The parameters that `set_params` can set, with their values. A wrapper gives those of what it wraps."""
        return dict(self.get_params(deep=False))

    def _named_positive(self) -> Any:
        """The label that the user has named as positive, if any."""
        return self.pos_label

    def check_params(self) -> None:
        """Check each parameter against its annotation."""
        method: type = type(self)
        for name, validator in _validators(method).items():
            value = getattr(self, name)
            try:
                validator.validate_python(value.item() if isinstance(value, np.generic) else value, strict=True)
            except ValidationError as error:
                reasons = " or ".join(item["msg"].removeprefix("Input should be ") for item in error.errors())
                raise InputError(f"{name} is {value!r}, but should be {reasons}") from None

    def check_outcome(self, outcome: Outcome) -> None:
        """Refuse an `outcome` of a kind that the method cannot learn."""
        if not (outcome.class_names or self.takes_any_outcome):
            raise InputError(f"it takes one class for each bag, and not {outcome.description}")

    def fit(
        self,
        bags: BagsLike,
        y: Any,
        unlabeled: "BagsLike | Unlabeled | None" = None,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        context: FitContext | None = None,
    ) -> Self:
        """Learn from labelled bags, and perhaps from unlabelled ones.

        Parameters
        ----------
        bags : Bags or list of arrays of shape (instances, features)
            The labelled bags.
        y : array of shape (bags,) or (bags, targets)
            One known label for each: numbers, booleans or text. A method that takes any outcome also takes a column
            for each of several targets, of 0, 1, and NaN where the label is unknown.
        unlabeled : Bags, list of arrays or Unlabeled, optional
            With one class in `y`, a mixture of both classes; with two, a sample of the bags to predict.
        sample_weight : array of shape (bags,), optional
            A weight for each labelled bag. 0 leaves it out.
        groups : array, optional
            A name for each labelled bag, and perhaps then for each unlabelled one. Bags with one name, such as a
            patient's, are held out together in tuning and in `Auto`'s held-out scores.
        context : FitContext, optional
            The memory budget, and work to share with other fits.
        """
        self.check_params()
        bags = as_bags(bags)
        unlabeled, weights = unlabeled_bags(unlabeled, bags), bag_weights(sample_weight, len(bags))
        outcome, labels = labels_of(y, len(bags), self._named_positive())
        self.check_outcome(outcome)
        check_spread(bags)
        context = context or FitContext(keep_tables=self.reuses_distances or outcome.width > 1)
        fitted_on = Joined(bags, unlabeled) if unlabeled and outcome.one_class(labels) else bags
        self.check_size(fitted_on, context)
        used = weights > 0
        check_labels(outcome, labels[used], unlabeled)
        self._fitted_on_one_class = outcome.one_class(labels[used])
        codes = group_codes(groups, len(bags), len(unlabeled or []))
        if codes is not None:
            of_mixture = codes[len(bags) :] if self._fitted_on_one_class else codes[:0]
            codes = np.r_[codes[: len(bags)][used], of_mixture]
        clipped, self._limits = bags, None
        if not bags.limited:
            fitted_on = fitted_on._with_extremes()
            self._limits = Limits.of(fitted_on)
            # A feature whose training values were wild already is no reason to refuse a new bag.
            self._checked_features: Any = ~self._limits.reaches_beyond(self._limits.wild, fitted_on).any(axis=0)
            clipped, unlabeled = self._limits(bags), unlabeled and self._limits(unlabeled)
        shared, unlabeled = context.share(clipped, unlabeled)
        self.estimators_ = []
        self._solve(Problem(shared[used], labels[used], weights[used], unlabeled, codes, outcome, context))
        self._mark_fitted(outcome, bags)
        return self

    def _memory_needs(self, bags: Bags) -> dict[str, int]:
        """The bytes of each large matrix that a fit on `bags` cannot do without, by what a message calls it."""
        return {}

    def check_size(self, bags: Bags, context: FitContext) -> None:
        """Raise `MemoryBudgetError` if a fit on `bags` would pass the budget of `context`. No instance is read."""
        if bags.on_disk and not self.streams:
            context.require(8 * bags.n_instances * bags.n_features, f"holding all {bags.n_instances:,} instances")
        for what, size in self._memory_needs(bags).items():
            context.require(size, what)

    def _mark_fitted(self, outcome: Outcome, bags: Bags) -> None:
        """Record the outcome and the features that it was fitted on. This marks the estimator as fitted."""
        self.outcome_, self.positive_class_ = outcome, outcome.positive_class
        self.classes_ = np.array(sorted(outcome.class_names) or range(outcome.width))
        self.n_features_in_, self.feature_names_ = bags.n_features, bags.feature_names
        for estimator in self.estimators_:
            estimator._mark_fitted(TwoClasses((False, True)), bags)

    def _held_out(self) -> Array | None:
        """The held-out score of each bag of `task.supervised`, if the fit gave any; or a column for each class."""
        columns = [estimator._held_out() for estimator in self.estimators_]
        present = [column for column in columns if column is not None]
        return np.column_stack(present) if present and len(present) == len(columns) else None

    def _scores(self, bags: Bags, of_instances: bool = False) -> Array:
        """The scores of checked bags, or of their instances, computed a block at a time."""
        return np.concatenate([self._score_block(block, of_instances) for block in self._blocks(bags)])

    def _score_block(self, bags: Bags, of_instances: bool) -> Array:
        if self.estimators_:
            return np.column_stack([estimator._score_block(bags, of_instances) for estimator in self.estimators_])
        return self._instance_scores(bags) if of_instances else self._score(bags)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.non_deterministic = self.random_state is None
        return tags

    def _new_bags(self, bags: BagsLike) -> Bags:
        """Bags to score, checked against the training bags and with their far values clipped."""
        check_is_fitted(self, "classes_")
        bags = as_bags(bags)
        bags.check_features(self.n_features_in_, self.feature_names_)
        # In a `Model` the estimator has no limits, since the preprocessing has them.
        return self._limits.checked(bags, self._checked_features) if self._limits else bags

    def decision_function(self, bags: BagsLike) -> Array:
        """One score for each of the `bags`. As everywhere in scikit-learn, a score above 0 means `classes_[1]`.

        They must have the training bags' features, in their order. With more than two classes, each bag has a score for
        each class against the rest.
        """
        scores = self._scores(self._new_bags(bags))
        if not np.isfinite(scores).all():
            raise InputError("the scores overflowed; scale the features, as milrun.BagScaler does")
        return self._positive_sign() * scores

    def _positive_sign(self) -> int:
        """1 or -1: the factor that turns a score for the positive class into one for `classes_[1]`."""
        return -1 if self.positive_class_ in self.classes_[:1].tolist() else 1

    def _probabilities(self, scores: Array, calibration: Any) -> Array:
        """The probability of each of `classes_`, from `decision_function` and what `Outcome.calibrate` returned."""
        if calibration is None:
            raise InputError("there are no probabilities, since the training labels rest on too few groups")
        sign = self._positive_sign()
        probabilities = self.outcome_.probabilities(self.outcome_.calibrated(sign * scores, calibration))
        if probabilities is None:
            raise InputError(f"there are no probabilities for {self.outcome_.description}")
        return probabilities[:, ::sign]

    def predict(self, bags: BagsLike) -> Array:
        """One label for each of the `bags`."""
        scores = self.decision_function(bags)
        decided, names = self.outcome_.decided(self._positive_sign() * scores), self.outcome_.class_names
        return np.asarray(np.array(names)[decided]) if names else decided

    def instance_scores(self, bags: BagsLike) -> list[Array]:
        """For each of the `bags`, a score for each instance, higher for positive; or a column for each class.

        A method that scores only bags gives each instance the score of a bag that holds it alone.
        """
        checked = self._new_bags(bags)
        return checked.split(self._scores(checked, of_instances=True))

    def score(self, bags: BagsLike, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on `bags` whose true labels are `y`. Each counts by its `sample_weight`.

        Of two classes, any label but the positive one counts as negative, so 0/1 and ±1 agree.
        """
        predicted = self.predict(bags)
        if not self.outcome_.class_names:  # several targets: the share of the known labels that are right
            truth = checked_labels(self.outcome_, y, len(predicted))
            weights = ~np.isnan(truth) * bag_weights(sample_weight, len(truth))[:, None]
            return float(np.average(predicted == truth, weights=weights))
        labels, named = spelled_as(label_array(y, len(predicted)), self.classes_.tolist()), self._named_positive()
        if self.positive_class_ is None:
            return float(np.average(predicted == labels, weights=sample_weight))
        predicted = predicted == self.positive_class_
        positive = self.positive_class_ if named is None else named
        if isinstance(labels[0], str) != isinstance(positive, str):
            raise InputError(f"the labels are like {labels.tolist()[0]!r}, but the positive class is {positive!r}")
        truth = spelled_as(labels, [positive]) == positive
        if named is None:  # a fit on one class had to guess how the other is spelled
            unseen = [label for label in set(labels.tolist()) - set(self.classes_.tolist()) if is_positive(label)]
            truth = truth | np.isin(labels, unseen)
        if self._fitted_on_one_class and len(set(truth)) == 1:
            warnings.warn(_ONE_CLASS_SCORE, stacklevel=2)
        return float(np.average(predicted == truth, weights=sample_weight))


@cache
def _validators(method: type) -> dict[str, TypeAdapter[Any]]:
    """A validator for each parameter, made from its annotation."""
    annotations: dict[str, Any] = {item.name: item.type for item in fields(method) if item.init}
    return {name: TypeAdapter(annotation) for name, annotation in annotations.items()}

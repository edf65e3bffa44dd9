"""The one function that makes a model, for every command."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from milrun.core.bags import Bags
from milrun.core.context import FitContext
from milrun.core.errors import InputError
from milrun.core.estimator import BagClassifier
from milrun.core.held_out import HeldOut
from milrun.core.inputs import Labels
from milrun.core.table import BagTable
from milrun.learning.checks import check_table
from milrun.learning.last_stage import CovariatesAlone, fit_last_stage
from milrun.learning.model import Model
from milrun.learning.preprocessing import Preprocessing
from milrun.learning.trace import Trace
from milrun.learning.training import TrainingSet
from milrun.learning.tuning import Tuned, candidates, correlation_loss, grid_search


@dataclass(frozen=True)
class Search:
    """How `fit_model` tunes.

    Parameters
    ----------
    grid : dict of lists, optional
        Values to try for each parameter. None is the method's default grid.
    selection : "cv" or "iwcv"
        As for `Tuned`.
    folds : int
        The number of tuning folds.

    Examples
    --------
    >>> Search({"C": [1, 10]}).folds
    5
    """

    grid: dict[str, list[Any]] | None = None
    selection: Literal["cv", "iwcv"] = "cv"
    folds: int = 5


def fit_model(
    estimator: BagClassifier,
    training: TrainingSet,
    search: Search | None = None,
    context: FitContext | None = None,
    trace: bool = True,
    covariates: bool = True,
) -> Model:
    """Preprocess, tune, fit and calibrate. Every command does so here, so what is measured is what is used.

    Parameters
    ----------
    estimator : BagClassifier
        The method. A copy of it is fitted.
    training : TrainingSet
        The data.
    search : Search, optional
        How to tune; its folds also give the held-out scores for calibration. Without it, the estimator is fitted at
        the parameters that it has, and only one that holds bags out by itself, such as `Auto`, is calibrated.
    context : FitContext, optional
        Models that are fitted on one training set with one context share their distances.
    trace : bool
        Whether the model is to be used, and not only measured. Its targets and covariates are then checked, and it
        keeps summaries of the training bags, by which it knows them again and notices drift and wild values.
    covariates : bool
        Whether to use the training set's covariates, if it has any.

    Returns
    -------
    Model

    Examples
    --------
    >>> import milrun
    >>> musk = milrun.load_dataset("musk1")
    >>> model = fit_model(milrun.CitationKNN(), TrainingSet(musk.bags, musk.labels), Search({"references": [1, 3]}))
    >>> list(model.chosen), model.preprocessing.scaler is not None
    (['references'], True)
    """
    context, outcome, estimate = context or FitContext(), training.outcome, None
    if outcome.positive_class is None and estimator._named_positive() is not None:
        raise InputError("pos_label needs two classes here; set one against the rest with positive_label, in reading")
    estimator.check_outcome(outcome)
    estimator.check_size(training.fitted_on, context)
    if training.one_class and training.unlabeled and estimator._settable_params().get("prior", 0) is None:
        estimate = training.estimated_prior  # the same for every method
        estimator = clone(estimator).set_params(prior=estimate.value)
    frame = training.covariates if covariates else None
    if trace and not training.one_class:
        check_table(replace(BagTable.numbered(outcome, training.y), covariates=frame), training.kept)
    if estimator.needs_covariates and frame is None:
        raise InputError("this method uses only covariates, and there are none; name their columns with --covariates")
    if frame is None and not outcome.needs_last_stage:
        model = replace(_tune_and_fit(estimator, training, search, context), prior=estimate)
    else:
        model = _with_last_stage(estimator, training, frame, search or Search({}), context)
    prior = None
    if training.one_class and (model.held_out or trace):
        prior = estimator._settable_params().get("prior") or training.prior
        if prior is None:
            model.prior = training.estimated_prior
            prior = model.prior.value
    if held_out := model.held_out:
        model.calibration = outcome.calibrate(held_out.scores, held_out.labels, prior, held_out.groups)
        if cause := outcome.few_groups(held_out.labels, held_out.groups):
            warnings.warn(cause, stacklevel=2)  # which a command shows, and puts in its report
        if trace and frame is not None and not estimator.needs_covariates:
            blank, balance = replace(held_out, scores=np.zeros(held_out.scores.shape)), bool(estimator.class_weight)
            stage, alone = fit_last_stage(outcome, blank, frame, balance, context.seed)
            calibration = outcome.calibrate(alone.scores, alone.labels, None, alone.groups)
            model.covariates_alone = CovariatesAlone(stage, calibration)
    if trace:
        model.trace = Trace.of(training.imputation(training.fitted_on), training.strata, training.fitted_groups, prior)
    return model


def _tune_and_fit(estimator: BagClassifier, training: TrainingSet, search: Search | None, context: FitContext) -> Model:
    if search is None:
        return _preprocess_and_fit(clone(estimator), training, context)
    if training.validation and search.selection == "cv":
        return _best_on_validation(estimator, training, search, context)
    return _best_in_folds(estimator, training, search, context)


def _with_last_stage(
    estimator: BagClassifier, training: TrainingSet, frame: Any, search: Search, context: FitContext
) -> Model:
    """The last stage is fitted on the training bags' held-out scores, so it needs folds even with validation bags."""
    model = _tune_and_fit(estimator, training, search, context)
    if model.validated:
        point = {name: [value] for name, value in model.chosen.items()}
        model = _best_in_folds(estimator, training, replace(search, grid=point), context)
    if model.held_out is None:
        raise InputError("there are too few bags, groups or events to hold any out, which this model needs")
    balance = bool(estimator.class_weight)
    stage, held_out = fit_last_stage(training.outcome, model.held_out, frame, balance, context.seed)
    return replace(model, last_stage=stage, held_out=held_out)


def _best_in_folds(estimator: BagClassifier, training: TrainingSet, search: Search, context: FitContext) -> Model:
    tuned = Tuned(estimator, **vars(search), random_state=context.seed, always_hold_out=True)
    model = _preprocess_and_fit(tuned, training, context)  # which fits `tuned` in place, and so runs its search
    return replace(model, estimator=tuned.best_estimator_, chosen=tuned.best_params_)


def _best_on_validation(estimator: BagClassifier, training: TrainingSet, search: Search, context: FitContext) -> Model:
    assert training.validation is not None
    (bags, labels), outcome = training.validation, training.outcome
    truth = np.where(outcome.known(labels), labels, 1 - training.y[0]) if training.one_class else labels
    wanted, fitted_to = outcome.objective(truth), outcome.objective(training.y)

    def validate(candidate: BagClassifier) -> tuple[tuple[float, float], Model]:
        model = _preprocess_and_fit(candidate, training, context)
        scores = wanted.converted(model.estimator.decision_function(model.preprocessing(bags)), fitted_to)
        loss = outcome.tuning_loss(scores, truth, np.ones(len(truth)), [np.arange(len(truth))], balance=True)
        if estimator.tuned_by_correlation:
            loss = correlation_loss(scores, wanted), 0
        if model.held_out is None:
            model = replace(model, held_out=HeldOut(scores, labels), validated=True)
        return loss, model

    chosen, model = grid_search(candidates(estimator, search.grid), validate)
    return replace(model, chosen=chosen)


def _preprocess_and_fit(estimator: BagClassifier, training: TrainingSet, context: FitContext) -> Model:
    preprocessing = training.standardisation if training.scale and not estimator.scales_itself else training.imputation
    bags, unlabeled = context.remember(training, preprocessing, lambda: _share(training, preprocessing, context))
    y = training.y if training.outcome.positive_class is not None else Labels(training.outcome.coded(), training.y)
    estimator.fit(bags, y, unlabeled, training.weights, groups=training.groups, context=context)
    model = Model(estimator, preprocessing, training.outcome)
    if (scores := estimator._held_out()) is not None:
        scores = estimator._positive_sign() * scores[: len(training.labels)]
        model.held_out = HeldOut(scores, training.labels, training.fitted_groups)
    return model


def _share(training: TrainingSet, preprocessing: Preprocessing, context: FitContext) -> tuple[Bags, Bags | None]:
    """The prepared bags with shared distances. `Model.predictions` recalls the unlabelled ones, to reuse those."""
    shared = context.share(*training.prepared(preprocessing))
    if training.unlabeled:
        context.remember(training.unlabeled, preprocessing, lambda: shared[1])
    return shared

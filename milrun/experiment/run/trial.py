"""The unit of work: draw one split, and fit and score each method on it."""

import hashlib
import json
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.budget import memory_budget
from milrun.core.context import FitContext
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.core.estimator import BagClassifier
from milrun.evaluation.drivers import Driver, find_drivers
from milrun.evaluation.metrics import false_alarm_metrics, split_metrics
from milrun.evaluation.protocols.split import Protocol, Split
from milrun.evaluation.screens import PERMUTED, stacked, with_permuted_targets
from milrun.experiment.config.plug_ins import is_import_path, users_traceback
from milrun.experiment.config.recipe import Recipe
from milrun.experiment.probes import PROBES
from milrun.experiment.run.fingerprint import fingerprint
from milrun.experiment.store.database import PREDICTIONS
from milrun.experiment.store.predictions import packed
from milrun.experiment.store.records import FAILED, OK
from milrun.learning.fitting import Search, fit_model
from milrun.learning.model import Model
from milrun.learning.predictions import Predictions
from milrun.learning.tuning import candidates, grid_search
from milrun.methods.registry import needs_target_sample

TrialRecord = dict[str, Any]
_EXPLAINED_SPLITS = 5
_OTHER_CODE = "the worker's code or libraries differ from those that planned the run"


@dataclass(frozen=True)
class Job:
    """One split, and the methods still to be run on it, by the key that each one's record is stored under."""

    dataset: str
    kind: str
    protocol: Protocol
    seed: int
    split_number: int  # counted over all repeats; it is the column `trial` of trials.csv
    recipes: dict[str, Recipe]
    folder: Path  # the config's, where a user's protocol may be
    memory: int
    protocol_code: str = ""  # the fingerprint of a user's protocol; a recipe's covers milrun's own
    seed_name: str | None = None
    device: str | None = None  # no part of a trial's key, since results agree between devices but for rounding

    @property
    def identity(self) -> list[Any]:
        """All that the split's random numbers depend on."""
        return [self.seed, self.seed_name or self.dataset, self.kind, self.protocol.identity]


def digest(*parts: Any) -> str:
    """SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def failure(error: BaseException, name: str = "") -> TrialRecord:
    """The record of a trial that raised `error`, with the traceback of the plug-in `name` if it failed there."""
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    traceback = users_traceback(error, name) if is_import_path(name) else ""
    return {"status": f"{FAILED}: {' '.join(cause.split())[:500]}"} | ({"traceback": traceback} if traceback else {})


def draw_split(job: Job, dataset: Dataset) -> Split:
    """The job's split, from random numbers that depend on `job.identity` and the trial alone."""
    if job.protocol_code and fingerprint(type(job.protocol)) != job.protocol_code:
        raise InputError(_OTHER_CODE)
    # A repeat's folds share one seed, so they divide the bags alike, and `part` picks the test fold.
    repeat, part = divmod(job.split_number, job.protocol.trial_count(dataset, repeats=1))
    split = job.protocol.draw(dataset, np.random.default_rng(int(digest(job.identity, repeat), 16)), part)
    if not isinstance(split, Split) or not len(split.test) == len(split.test_y) > 0:
        raise InputError(f"{job.kind} did not draw a Split with test bags, and a label for each")
    return split


def run_job(job: Job, dataset: Dataset) -> dict[str, TrialRecord]:
    """A record for each recipe. A failure becomes a record too, and the other methods still run."""
    try:
        split = draw_split(job, dataset)
    except (Exception, SystemExit) as error:
        return dict.fromkeys(job.recipes, failure(error, job.kind))
    context = FitContext(job.memory)
    with memory_budget(job.memory):  # for the fits that a plug-in starts by itself
        return {key: _run_recipe(job, recipe, dataset, split, context) for key, recipe in job.recipes.items()}


def _run_recipe(job: Job, recipe: Recipe, dataset: Dataset, split: Split, context: FitContext) -> TrialRecord:
    seed, start = int(digest(job.identity, job.split_number, recipe.method)[:7], 16), time.perf_counter()
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            if fingerprint(recipe.source()) != recipe.code:
                raise InputError(_OTHER_CODE)
            model, metrics, predictions = _measure(recipe, split, replace(context, seed=seed), job.device)
            drivers = _drivers(job, model, split, dataset) if model and recipe.explained else []
            if predictions and recipe.permuted:
                predictions.companions[PERMUTED] = _of_permuted_targets(job, recipe, dataset, seed)
        except (Exception, SystemExit) as error:
            return failure(error, recipe.method)
    params = recipe.params | model.chosen | ({"approximated": True} if model.approximated else {}) if model else {}
    if split.copied_share is not None:
        metrics["copied_share"] = split.copied_share
    if split.training.validation:
        metrics["validation_bags"] = len(split.training.validation[1])
    record = {name: round(float(value), 10) for name, value in metrics.items()} | {
        "seconds": round(time.perf_counter() - start, 3),
        "params": json.dumps(params),
        "status": OK,
        "test_ratio": round(len(split.test) / len(split.training.fitted_on), 4),
        "warnings": "; ".join(sorted({" ".join(str(warning.message).split())[:300] for warning in caught})),
    }
    if predictions:
        record[PREDICTIONS] = packed(predictions)
    if drivers:
        record["drivers"] = drivers
    # Whether a method approximates can depend on the budget, so such a record is only good for this one.
    return record | {"memory": job.memory} if params.get("approximated") else record


def _measure(
    recipe: Recipe, split: Split, context: FitContext, device: str | None
) -> tuple[Model | None, dict[str, float], Predictions | None]:
    """The model, its metrics and its predictions. A probe has only metrics."""
    if recipe.method in PROBES:
        return None, PROBES[recipe.method](split.training, context.seed), None
    model = _fit_recipe(recipe, split, context, device)
    predictions = _predict(model, split, context)
    metrics = split_metrics(model.estimator, predictions, split)
    if recipe.false_alarms and model.held_out:
        metrics |= false_alarm_metrics(model.held_out, predictions.scores, split.test_y)
    companions = {name: Predictions(split.test_table, other.scores) for name, other in predictions.companions.items()}
    return model, metrics, replace(predictions, table=split.test_table, companions=companions)


def _drivers(job: Job, model: Model, split: Split, dataset: Dataset) -> list[Driver]:
    """Those of the first splits, which test each bag once. The later ones would mostly repeat them."""
    is_first = job.split_number < max(_EXPLAINED_SPLITS, job.protocol.trial_count(dataset, repeats=1))
    if not is_first or model.estimator.needs_covariates:
        return []
    names = dataset.feature_names or dataset.feature_columns()
    try:
        kinds = None
        if dataset.annotations is not None:
            positions = pd.Series(range(len(dataset.bags)), dataset.table.ids)[split.test_table.ids].to_numpy()
            kinds = dataset.annotations.iloc[dataset.bags.rows_of(positions), 0].to_numpy(str)
        return list(find_drivers(model, split, names, kinds))
    except Exception as error:  # a plug-in need not take bags of one instance, nor a protocol keep the bags as they are
        warnings.warn(f"no drivers, since the test bags could not be scored again: {error!r}", stacklevel=1)
        return []


def _of_permuted_targets(job: Job, recipe: Recipe, dataset: Dataset, seed: int) -> Predictions:
    """The same trial with permuted copies of the targets, which are the same in every split."""
    permuted = with_permuted_targets(dataset, np.random.default_rng(job.seed))
    split, context = draw_split(job, permuted), FitContext(job.memory, seed=seed)
    scores = _predict(_fit_recipe(recipe, split, context, job.device), split, context, instances=False).scores
    return stacked(Predictions(split.test_table, scores), dataset.outcome)


def _fit_recipe(recipe: Recipe, split: Split, context: FitContext, device: str | None) -> Model:
    estimator = recipe.build(split.training.prior, context.seed, device)
    training = split.training if needs_target_sample(recipe.method) or recipe.selection == "iwcv" else split.supervised
    if recipe.true_weights:
        if split.true_weights is None:
            raise InputError("true_weights needs a protocol that knows them, as biased-sampling does")
        training = replace(training, weights=split.true_weights)
    fit = partial(fit_model, training=training, context=context, trace=False, covariates=recipe.covariates)
    if recipe.selection in ("cv", "iwcv"):
        return fit(estimator, search=Search(recipe.grid, recipe.selection, recipe.folds))
    # An empty grid tunes nothing, but holds bags out for calibration. With no `Search` there are no folds.
    untuned = Search({}, folds=recipe.folds) if recipe.calibrated else None
    if recipe.selection == "none":
        return fit(estimator, search=untuned)

    def on_test_bags(candidate: BagClassifier) -> tuple[list[float], Model]:
        model = fit(candidate)
        metrics = split_metrics(model.estimator, _predict(model, split, context, instances=False), split)
        if "accuracy" in split.training.outcome.leading_metrics:
            return [-metrics.get("accuracy", metrics.get("proxy_accuracy", 0.0))], model
        return [-metrics.get(split.training.outcome.ranking_metric, 0.0)], model

    # An oracle takes the grid point that does best on the test labels: a ceiling, not a result.
    chosen, model = grid_search(candidates(estimator, recipe.grid), on_test_bags)
    return replace(fit(estimator.set_params(**chosen), search=untuned) if untuned else model, chosen=chosen)


def _predict(model: Model, split: Split, context: FitContext, instances: bool = True) -> Predictions:
    """The test bags' predictions, with their instances' scores if there are labels to judge those by."""
    covariates = split.test_table.covariates if model.covariates else None
    if instances and split.test_instance_labels is not None:
        try:
            return model.predictions(split.test, instances=True, context=context, covariates=covariates)
        except Exception as error:  # a plug-in need not take bags of one instance
            warnings.warn(f"no instance_auc, since instances could not be scored: {error!r}", stacklevel=1)
    return model.predictions(split.test, context=context, covariates=covariates)

"""`fit`: a tuned and calibrated model of a user's bags. `predict` and `compare --test` fit in the same way."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from milrun.core.budget import memory_budget
from milrun.core.context import FitContext
from milrun.core.dataset import Dataset
from milrun.core.device import CPU, check_device
from milrun.core.errors import InputError
from milrun.core.estimator import BagClassifier
from milrun.core.findings import tells_of_an_action
from milrun.core.storage import Joined, Selection
from milrun.core.table import BagTable, rows_at
from milrun.data.schema import Schema
from milrun.experiment.config.plug_ins import plug_in_errors
from milrun.experiment.config.recipe import Recipe
from milrun.experiment.probes import PROBES
from milrun.files import writing
from milrun.learning.fitting import Search, fit_model
from milrun.learning.leaks import check_leaks
from milrun.learning.model import Model, check_false_alarm_rate
from milrun.learning.model_file import check_storable
from milrun.learning.training import TrainingSet
from milrun.methods.registry import needs_target_sample
from milrun.report.document.text import distinct
from milrun.report.wording.names import proper_name
from milrun.study.console import announce, announce_compiling, print_result
from milrun.study.options import FitOptions
from milrun.study.outputs import study_of_data
from milrun.study.reading import check_learnable, label_remarks, place_of, read_like, read_training


def fit(source: Any, out: str | os.PathLike[str] | None = None, *, unlabeled: Any = None, **options: Any) -> Model:
    """Tune, fit and calibrate a model, as `milrun fit` does.

    Parameters
    ----------
    source : path, DataFrame, AnnData or Dataset
        The bags to learn from.
    out : path, optional
        Where to save the model.
    unlabeled : path, DataFrame, AnnData or Dataset, optional
        More bags, which are taken as unlabelled.
    **options
        The command's other flags, such as `method`, `false_alarm_rate`, `labels` and `covariates`.

    Returns
    -------
    Model
        It reads new files and tables by the columns of `source`.

    Examples
    --------
    >>> import milrun
    >>> fit(milrun.load_dataset("musk1"), method="mean-pool")
    Model(mean-pool for the label (two classes), from 166 features)
    """
    given = FitOptions(**options)
    estimator, reading, path = estimator_for(given), given.read_options, Path(out or "").expanduser()
    if out:
        check_storable(type(getattr(estimator, "estimator", estimator)))
    with memory_budget(given.memory):
        data = read_training(source, reading)
        if out:
            place = place_of(source, data)
            outputs = given.outputs(study_of_data(place, reading, path.parent, data.outcome), place, unlabeled)
            outputs.check([path])
            path.parent.mkdir(parents=True, exist_ok=True)
        # Only the bags that were asked for are a target sample.
        if unlabeled is not None and not data.one_class and data.table.known.any():
            data = data.subset(np.flatnonzero(data.table.known))
        model = fit_and_announce(data, given, None if unlabeled is None else read_like(data, unlabeled, reading))
    if out:
        with writing(outputs):
            model.save(path, given.force)
        print_result(f"Wrote {out}.")
    return model


def estimator_for(options: FitOptions) -> BagClassifier:
    """The unfitted method."""
    if options.method in PROBES:
        raise InputError(f"{options.method} measures a split in an experiment, and predicts nothing")
    check_device(options.device or CPU)
    return Recipe(options.method, folder=Path.cwd()).build(options.prior, options.seed, options.device)


def fit_and_announce(data: Dataset, options: FitOptions, unlabeled: Dataset | None) -> Model:
    """`fit_dataset` on `data` and any more bags that are taken as `unlabeled`, saying what was chosen."""
    train = _with_unlabeled(data, unlabeled) if unlabeled else data
    check_learnable(train, options.prior)
    if options.false_alarm_rate is not None:
        check_false_alarm_rate(options.false_alarm_rate, train)
    announce_compiling()
    model = fit_dataset(train, options, adapt=unlabeled is not None)
    print_result("\n".join(_remarks(train, model, options)))
    announce([], [text for text in model.about["warnings"] if text not in train.warnings])
    return at_false_alarm_rate(model, options.false_alarm_rate)


def at_false_alarm_rate(model: Model, rate: float | None) -> Model:
    """The model with its threshold set for a `rate`, if there is one."""
    if rate is not None:
        model = model.at_false_alarm_rate(rate)
        print_result(
            f"Threshold: set on held-out negatives, to flag on average at most {100 * rate:g}% of negative bags."
        )
    return model


def _with_unlabeled(train: Dataset, others: Dataset) -> Dataset:
    """The training data, followed by more bags with no label. The leak check runs again, on them all."""
    unlabeled = replace(others.table, outcome=train.outcome, labels=train.outcome.unknown(len(others.bags)))
    table = BagTable.joined([train.table, unlabeled])
    checked = check_leaks(train.with_table(table, bags=Joined(train.bags, others.bags), rows=None))
    new_notices = [text for text in checked.notices if text not in train.notices]
    announce(new_notices, [text for text in checked.warnings if text not in train.warnings], "with the unlabelled bags")
    return replace(checked, notices=distinct(checked.notices), warnings=distinct(checked.warnings))


def fit_dataset(train: Dataset, options: FitOptions, covariates: bool = True, adapt: bool = False) -> Model:
    """A tuned, calibrated model of all the training bags, which reads new files as `train` was read.

    With `adapt`, any method takes the unlabelled bags as a target sample, and not just one that is made for that.
    """
    known, unlabeled = np.flatnonzero(train.table.known), np.flatnonzero(~train.table.known)
    if not (train.one_class or adapt or needs_target_sample(options.method)):
        unlabeled = unlabeled[:0]
    training = TrainingSet(
        Selection(train.bags, known),
        train.y,
        Selection(train.bags, unlabeled),
        scale=options.scale,
        groups=None if train.together is None else train.together[np.r_[known, unlabeled]],
        outcome=train.outcome,
        indicators=train.indicators,
        prior=options.prior,
        seed=options.seed,
        covariates=rows_at(train.covariates, known) if covariates else None,
        # Reading has checked these columns already.
        kept=(*train.outcome.amounts(train.labels), *([] if train.covariates is None else train.covariates)),
    )
    with plug_in_errors(options.method), warnings.catch_warnings(record=True, action="always") as caught:
        model = fit_model(estimator_for(options), training, Search(), FitContext(seed=options.seed))
    if model.trace and train.patients is not None:
        patients = train.patients[train.table.known | train.one_class]
        model.trace.remember_groups(name for name in patients if name and not name.startswith("(bag "))
    model.schema = Schema.of(train, options.read_options)
    model.about = {
        "method": options.method,
        "setting": train.setting,
        "classes": train.class_counts(),
        "labels": train.outcome.summary(train.labels),
        "unlabeled": len(unlabeled),
        "features": train.bags.n_features,
        "feature_names": train.feature_names,
        "groups": train.group_count(),
        "prior": options.prior or (model.prior and model.prior.value),
        "seed": options.seed,
        "notices": list(filter(tells_of_an_action, train.notices)),
        "warnings": [*train.warnings, *dict.fromkeys(f"In fitting, {warning.message}." for warning in caught)],
    }
    return model


def _remarks(train: Dataset, model: Model, options: FitOptions) -> list[str]:
    """What was chosen on the way, for the user."""
    remarks = label_remarks(train)
    if model.covariates:
        remarks.append(f"Covariates: {', '.join(model.covariates)}.")
    if model.preprocessing.scaler:
        remarks.append("Features: standardised on the training bags.")
    if options.prior is not None:
        remarks.append(f"Prior: {options.prior:.2f} of the unlabelled bags are of the labelled class (as given).")
    elif prior := model.prior:
        remarks.append(
            f"Prior: {prior.value:.2f} of the unlabelled bags are of the labelled class (estimated; 90% interval "
            f"{prior.low:.2f} to {prior.high:.2f}; set it with --prior if you know it)."
        )
    method = proper_name(options.method)
    if model.chosen:
        chosen = ", ".join(f"{key}={value}" for key, value in model.chosen.items())
        method += f", with {chosen} (chosen by cross-validation)"
    if model.approximated:
        method += ", in its approximate form"
    return [*remarks, f"Method: {method}."]

"""What `fit`, `predict` and `compare --test` share: a model from a user's data and the command line's choices."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.context import FitContext
from milrun.core.dataset import TEST, TRAIN, Dataset
from milrun.core.errors import InputError
from milrun.core.estimator import BagClassifier
from milrun.core.findings import Finding, tells_of_an_action
from milrun.core.storage import Joined, Selection
from milrun.core.table import BagTable, rows_at
from milrun.data.schema import Schema
from milrun.data.splits import PART_NAMES
from milrun.diagnostics.leaks import check_leaks
from milrun.experiment.comparison import check_learnable, label_remarks
from milrun.experiment.config.plug_ins import plug_in_errors
from milrun.experiment.config.recipe import resolve
from milrun.experiment.config.schema import MethodSpec
from milrun.experiment.probes import PROBES
from milrun.learning.fitting import Search, fit_model
from milrun.learning.model import Model
from milrun.learning.predictions import Predictions
from milrun.learning.training import TrainingSet
from milrun.methods.registry import METHOD_INFO, needs_target_sample

_FOLDS = 5


@dataclass(frozen=True)
class Choices:
    """The command line's options for a fit. `method` is a registered name or an import path."""

    method: str = "auto"
    prior: float | None = None
    scale: bool = True
    seed: int = 0
    device: str | None = None
    covariates: bool = True
    adapt: bool = False  # whether any method is to take the unlabelled bags as a target sample

    def estimator(self) -> BagClassifier:
        """The unfitted method."""
        if self.method in PROBES:
            raise InputError(f"{self.method} measures a split in an experiment, and predicts nothing")
        recipe = resolve(MethodSpec(method=self.method), {}, "cv", _FOLDS, Path.cwd())
        estimator = recipe.build(Path.cwd(), self.prior, self.seed)
        if self.device:
            if "device" not in estimator._own_params():
                raise InputError(f"--device is for networks, and {self.method} is not one")
            estimator.set_params(device=self.device)
        return estimator


def with_unlabeled(train: Dataset, others: Dataset) -> Dataset:
    """The training data, followed by more bags with no label. The leak check runs again, on them all."""
    unlabeled = replace(others.table, outcome=train.outcome, labels=train.outcome.unknown(len(others.bags)))
    reading = dict(train.reading)
    if train.groups is None and others.groups is not None and "group column" in others.reading:
        reading["group column"] = others.reading["group column"]
    table = BagTable.joined([train.table, unlabeled])
    checked = check_leaks(train.with_table(table, bags=Joined(train.bags, others.bags), reading=reading, rows=None))
    return replace(checked, notices=[*dict.fromkeys(checked.notices)], warnings=[*dict.fromkeys(checked.warnings)])


def part_of_split(data: Dataset, part: int) -> Dataset:
    """The `TRAIN` or `TEST` bags of the one given split; all the bags if there is none."""
    if data.splits is None:
        return data
    if len(data.splits) > 1:
        raise InputError(
            f"--splits gives {len(data.splits)} splits, and a model is fitted or tested on one; name one split's file "
            "or, if a column has the folds, choose the bags with --where COLUMN!=FOLD or --where COLUMN=FOLD"
        )
    chosen, name = np.flatnonzero(data.splits[0] == part), PART_NAMES[part]
    notices = [*data.notices, f"Only the split's {len(chosen):,} {name} bags are used."]
    if part == TRAIN:
        apart = data.without_found_sites().apart_from(chosen, np.flatnonzero(data.splits[0] == TEST))
        if lost := len(chosen) - len(apart):
            found = f"{lost:,} of those belong with a test bag, or are copies of one, so they are not used"
            chosen, notices = apart, [*notices, Finding.SPLIT_THROUGH_GROUPS.act(found)]
    flow = data.flow | {f"Bags in the split's {name} part": len(chosen)}
    return replace(data.subset(chosen), splits=None, notices=notices, flow=flow, empty=())


def bag_frame(found: Predictions, data: Dataset) -> pd.DataFrame:
    """The table that `predict` writes. A bag with no instances has a row with only its id."""
    if not data.empty:
        return found.to_frame()
    frame = found.to_frame()
    whole_numbers = dict.fromkeys(frame.select_dtypes("integer"), "Int64")
    return pd.concat([frame.astype(whole_numbers), pd.DataFrame({"bag": data.empty})], ignore_index=True)


def by_source(found: Predictions, data: Dataset) -> Predictions:
    """With a row for each of the files that were merged into the bags. Each has its bag's scores."""
    if data.sources is None or found.instance_scores is None:
        return found
    starts = np.flatnonzero(np.r_[True, data.sources[1:] != data.sources[:-1]])
    each = found.at(data.bags.owner[starts])
    table = replace(each.table, ids=data.sources[starts].tolist())
    scores = np.split(np.concatenate(found.instance_scores), starts[1:])
    return Predictions.of(table, each.scores, each.calibrated, scores)


def instance_frame(found: Predictions, data: Dataset) -> pd.DataFrame:
    """A row for each instance. In merged bags it also names the instance's file, within which it is numbered."""
    frame = by_source(found, data).instance_frame(data.rows, data.coordinates)
    if data.sources is not None:
        frame = frame.rename(columns={"bag": "file"})
        frame.insert(0, "bag", np.repeat(np.array(data.ids, dtype=object), data.bags.sizes))
    return frame


def fit_dataset(train: Dataset, reading: dict[str, Any], choices: Choices) -> Model:
    """A tuned, calibrated model of all the training bags, which reads new files as `train` was read."""
    check_learnable(train, choices.prior)
    known, hidden = np.flatnonzero(train.table.known), np.flatnonzero(~train.table.known)
    if not (train.one_class or choices.adapt or needs_target_sample(choices.method)):
        hidden = hidden[:0]
    training = TrainingSet(
        Selection(train.bags, known),
        train.y,
        Selection(train.bags, hidden),
        scale=choices.scale,
        groups=None if train.together is None else train.together[np.r_[known, hidden]],
        outcome=train.outcome,
        indicators=train.indicators,
        prior=choices.prior,
        seed=choices.seed,
        covariates=rows_at(train.covariates, known) if choices.covariates else None,
        kept=(*train.outcome.amounts(train.labels), *([] if train.covariates is None else train.covariates)),  # checked
    )
    with plug_in_errors(choices.method), warnings.catch_warnings(record=True, action="always") as caught:
        model = fit_model(choices.estimator(), training, Search(folds=_FOLDS), FitContext(seed=choices.seed))
    if model.trace and train.patients is not None:
        patients = train.patients[train.table.known | train.one_class]
        model.trace.remember_groups(name for name in patients if name and not name.startswith("(bag "))
    model.schema = Schema.of(train, reading)
    model.about = {
        "method": choices.method,
        "setting": train.setting,
        "classes": train.class_counts(),
        "labels": train.outcome.summary(train.labels),
        "unlabeled": len(hidden),
        "features": train.bags.n_features,
        "feature_names": train.feature_names,
        "groups": train.group_count(),
        "prior": choices.prior or (model.prior and model.prior.value),
        "seed": choices.seed,
        "notices": list(filter(tells_of_an_action, train.notices)),
        "warnings": [*train.warnings, *dict.fromkeys(f"In fitting, {warning.message}." for warning in caught)],
    }
    return model


def fit_remarks(train: Dataset, model: Model, choices: Choices) -> list[str]:
    """What was chosen on the way, for the user."""
    remarks = label_remarks(train)
    if model.covariates:
        remarks.append(f"Covariates: {', '.join(model.covariates)}.")
    if model.preprocessing.scaler:
        remarks.append("Features: standardised on the training bags.")
    if choices.prior is not None:
        remarks.append(f"Prior: {choices.prior:.2f} of the unlabelled bags are of the labelled class (as given).")
    elif prior := model.prior:
        remarks.append(
            f"Prior: {prior.value:.2f} of the unlabelled bags are of the labelled class (estimated; 90% interval "
            f"{prior.low:.2f} to {prior.high:.2f}; set it with --prior if you know it)."
        )
    method = METHOD_INFO[choices.method].title if choices.method in METHOD_INFO else choices.method
    if model.chosen:
        chosen = ", ".join(f"{key}={value}" for key, value in model.chosen.items())
        method += f", with {chosen} (chosen by cross-validation)"
    if model.approximated:
        method += ", in its approximate form"
    return [*remarks, f"Method: {method}."]


def describe_model(model: Model) -> dict[str, Any]:
    """What `milrun inspect` says of a saved model."""
    return {
        **model.about,
        "method": model.about.get("method", type(model.estimator).__name__),
        "chosen": model.chosen,
        "target": model.outcome.name or None,
        "task": model.outcome.task,
        "covariates": ", ".join(model.covariates) or None,
        "positive class": model.outcome.positive_class,
        "standardised": bool(model.preprocessing.scaler),
        "calibrated": bool(model.calibration),
        "false-alarm rate": model.false_alarm_rate,
    }

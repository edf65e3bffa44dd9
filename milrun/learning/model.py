"""A fitted model: all that it takes to go from a user's features to a decision."""

from __future__ import annotations

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from milrun.core.bags import Array, Bags, BagsLike, singletons
from milrun.core.context import FitContext
from milrun.core.dataset import Dataset
from milrun.core.device import CPU, check_device
from milrun.core.errors import InputError
from milrun.core.estimator import BagClassifier
from milrun.core.findings import as_names
from milrun.core.held_out import HeldOut
from milrun.core.limits import Limits
from milrun.core.outcomes.classes import classes_outcome
from milrun.core.outcomes.outcome import Outcome
from milrun.core.storage import as_bags
from milrun.core.table import BagTable
from milrun.files import Outputs, is_model_file
from milrun.learning.checks import check_features
from milrun.learning.covariates import as_frame
from milrun.learning.last_stage import CovariatesAlone, LastStage
from milrun.learning.model_file import read_model_file, refusing_damage, write_model_file
from milrun.learning.predictions import INSTANCES, Predictions
from milrun.learning.preprocessing import Preprocessing
from milrun.learning.trace import Trace
from milrun.methods.registry import require_extra
from milrun.numerics.mixture import PriorEstimate
from milrun.numerics.twins import recalled

NewBags: TypeAlias = "BagsLike | Dataset | str | os.PathLike[str]"  # or a DataFrame, or an AnnData


class Schema(Protocol):
    """The training file's columns. The layer that reads files provides it."""

    def read(self, source: Any, labeled: bool = False, **options: Any) -> Dataset:
        """The bags of a file, folder or DataFrame, with the training features in their order."""

    def to_dict(self) -> dict[str, Any]:
        """Itself as plain data."""


@dataclass(eq=False)
class Model:
    """An estimator with its preprocessing, calibration and threshold. `fit_model` and `load_model` make one.

    Parameters
    ----------
    estimator : BagClassifier
        The fitted method.
    preprocessing : Preprocessing
        Its `imputer`, and its `scaler` if the features were standardised.
    outcome : Outcome
        The target's name and kind. Its `class_names` name the labels from 0 on.
    chosen : dict
        The parameters that tuning chose.
    prior : PriorEstimate, optional
        The estimate that the method or the calibration used, if no prior was given.
    held_out : HeldOut, optional
        Scores of bags from models that did not see them, with their labels.
    calibration : record, optional
        Says how sure the scores are, as by probabilities. It was fitted on `held_out`.
    threshold : float
        What is taken off the estimator's scores, so that 0 divides the classes.
    false_alarm_rate : float, optional
        What `threshold` was set for.
    trace : Trace, optional
        Summaries of the training bags.
    schema : Schema, optional
        The training file's columns, by which new files are read.
    about : dict
        What `milrun inspect` says of its origin.
    validated : bool
        Whether `held_out` is of validation bags, and not of the training bags.
    last_stage : LastStage, optional
        Puts the estimator's scores on the outcome's scale, and joins them to any covariates.
    covariates_alone : CovariatesAlone, optional
        A model of just the covariates, from the same training bags, which `milrun evaluate` sets it against.

    Examples
    --------
    >>> import milrun
    >>> musk = milrun.load_dataset("musk1")
    >>> model = milrun.fit_model(milrun.Auto(), milrun.TrainingSet(musk.bags[::2], musk.labels[::2]))
    >>> model.predict(musk.bags[[1, 91]]).tolist(), model.predict_proba(musk.bags[[1, 91]]).shape
    ([1, 0], (2, 2))
    """

    estimator: BagClassifier
    preprocessing: Preprocessing
    outcome: Outcome
    chosen: dict[str, Any] = field(default_factory=dict)
    prior: PriorEstimate | None = None
    held_out: HeldOut | None = None
    calibration: Any = None
    threshold: float = 0.0
    false_alarm_rate: float | None = None
    trace: Trace | None = None
    schema: Schema | None = None
    about: dict[str, Any] = field(default_factory=dict)
    validated: bool = False
    last_stage: LastStage | None = None
    covariates_alone: CovariatesAlone | None = None

    def __repr__(self) -> str:
        target = f"{self.outcome.name or 'the label'} ({self.outcome.description})"
        inputs = ", ".join([f"{len(self.preprocessing.imputer.means_):,} features", *self.covariates])
        return f"Model({self.about.get('method') or type(self.estimator).__name__} for {target}, from {inputs})"

    @property
    def classes_(self) -> Array:
        """The labels that `predict` gives, in the order of the columns of `predict_proba`."""
        return self.outcome.shown(np.arange(len(self.outcome.class_names)))

    @property
    def covariates(self) -> tuple[str, ...]:
        """The names of the covariates that it uses."""
        return self.last_stage.covariates.names if self.last_stage and self.last_stage.covariates else ()

    @property
    def approximated(self) -> bool:
        """Whether the method took its approximate form."""
        return any(getattr(part, "approximated_", False) for part in (self.estimator, *self.estimator.estimators_))

    def predictions(
        self,
        new: NewBags,
        instances: bool = False,
        context: FitContext | None = None,
        *,
        covariates: Any = None,
        times: Sequence[float] = (),
        keep: Sequence[str] = (),
    ) -> Predictions:
        """All that the model says about some bags.

        Parameters
        ----------
        new : path, DataFrame, AnnData, Dataset, Bags or list of arrays
            A file or table is read by the training file's columns. Bags must have its features, in their order.
        instances : bool
            Whether to score each instance too.
        context : FitContext, optional
            The fit's. If `new` were its unlabelled bags, the distances that it has computed are used again.
        covariates : DataFrame, dict of columns or array, optional
            A row for each bag, if the model uses covariates and `new` does not bring them.
        times : list of float
            For survival, the times at which to give each bag's chance of no event so far.
        keep : list of str
            The columns whose values are not to stop it, by name. Features with no names go by number, from 1.
        """
        outcome = self.outcome.at_times(times) if np.size(times) else self.outcome
        if isinstance(new, str | os.PathLike) or hasattr(new, "columns") or hasattr(new, "obs_names"):
            if self.schema is None:
                raise InputError("this model was not fitted on a file, so it takes bags; milrun.read_new reads them")
            new = self.schema.read(new, keep=as_names(keep) or None)
        bags = new.bags if isinstance(new, Dataset) else as_bags(new, allow_missing=True)
        prepared = context.recall(bags, self.preprocessing) if context else None  # by the fit, with their distances
        scores = self.estimator.decision_function(prepared or self.preprocessing(bags))
        table = self._table_of(new, len(scores), covariates)
        if self.trace:
            data = new if isinstance(new, Dataset) else Dataset(bags, table.labels, [])
            names = data.feature_names or self.preprocessing.imputer.feature_names_
            self.check_new(data.with_table(table, feature_names=names, kept=(*data.kept, *as_names(keep))))
        companions = {INSTANCES: Predictions(table, scores)} if self.covariates else {}
        if self.last_stage:
            scores = self.last_stage(scores, table.covariates)
        if self.false_alarm_rate and self.trace and self.held_out and not (self.validated or self.covariates):
            # The threshold is for bags that the model has not seen, so a training bag needs its held-out score.
            # That score would be wrong for the same instances with other covariates.
            twins = self.trace.twins.find(self.preprocessing.imputer.filled(bags))
            scores = recalled(twins, self.held_out.scores, scores)
        instance_scores = self._instance_scores(bags) if instances else None
        calibrated = outcome.calibrated(scores, self.calibration) if self.calibration else None
        table = replace(table, outcome=outcome)
        return Predictions(table, scores - self.threshold, calibrated, instance_scores, companions=companions)

    def check_new(self, data: Dataset) -> list[str]:
        """Stop at a value in `data` that would make its scores meaningless. Returns notices of lesser findings."""
        data, limits = replace(data, bags=data.bags._with_extremes()), self.preprocessing.imputer.limits_
        # A model of an earlier version has no limits, so the new bags are judged by each other.
        notices = check_features(data, limits, "training ") if limits else check_features(data, Limits.of(data.bags))
        if self.last_stage and self.last_stage.covariates:
            notices += self.last_stage.covariates.check_new(data.table, data.kept)
        return notices

    def _instance_scores(self, bags: Bags) -> list[Array]:
        sign, rescaled = self.estimator._positive_sign(), self.last_stage.rescaled if self.last_stage else np.asarray
        by_bag = self.estimator.instance_scores(self.preprocessing(bags))
        return [rescaled(sign * scores) - self.threshold for scores in by_bag]

    def _table_of(self, new: object, count: int, covariates: Any) -> BagTable:
        """The new bags' table, with their labels only if those are of this model's outcome."""
        table = BagTable.numbered(self.outcome, self.outcome.unknown(count))
        if isinstance(new, Dataset):
            labels = new.labels if self.outcome.codes_like(new.outcome) else table.labels
            table = replace(new.table, outcome=self.outcome, labels=labels)
        if covariates is None:
            return table
        if not self.covariates:
            raise InputError("this model was fitted without covariates, so it cannot use any")
        return replace(table, covariates=as_frame(covariates, count))

    def decision_function(self, new: NewBags, covariates: Any = None) -> Array:
        """The `scores` of `predictions` for `new` bags and their `covariates`.

        A score is above 0 for positive, or is the number or the risk. Many classes or targets have a column each.
        """
        return self.predictions(new, covariates=covariates).scores

    def predict(self, new: NewBags, covariates: Any = None) -> Array:
        """The `labels` of `predictions` for `new` bags and their `covariates`: of two classes, 1 and 0; else names."""
        return self.predictions(new, covariates=covariates).labels

    def predict_proba(self, new: NewBags, covariates: Any = None) -> Array:
        """The probability of each of `classes_`, for `new` bags and their `covariates` as `predictions` takes them."""
        if (probabilities := self.predictions(new, covariates=covariates).probabilities) is None:
            uncalibrated = "its labels rest on too few groups" if self.held_out else _NO_HELD_OUT
            cause = f"it predicts {self.outcome.description}" if self.calibration else uncalibrated
            raise InputError(f"this model has no probabilities: {cause}")
        return probabilities

    def at_false_alarm_rate(self, rate: float) -> Model:
        """The same model, with the threshold above which a negative bag scores with a chance of at most `rate`.

        That takes at least 1 / `rate` - 1 negative training bags, or groups of them.
        """
        _check_rate(rate, self.outcome)
        if self.held_out is None:
            raise InputError(f"no false-alarm rate can be set: {_NO_HELD_OUT}")
        return replace(self, threshold=self.held_out.threshold(rate), false_alarm_rate=rate)

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write the model to `path`, whole or not at all. The file holds data and no code; `load_model` reads it.

        A file that is not a model is replaced only with `force`.
        """
        if not is_model_file(Path(path)):
            Outputs({}, force).check([Path(path)])
        state = {name: self.outcome.class_names if name == "classes" else getattr(self, name) for name in _SAVED}
        versions = {name: version(name) for name in ("milrun", "numpy", "scipy", "scikit-learn")}
        about = self.about | {"versions": versions | {"python": platform.python_version()}}
        if self.schema:
            state["schema"] = self.schema.to_dict()
        write_model_file(Path(path), about, state)


_SAVED = [  # the fields of a model file, in its order
    *("estimator", "preprocessing", "classes", "chosen", "prior", "held_out", "calibration", "threshold"),
    *("false_alarm_rate", "trace", "schema", "validated", "outcome", "last_stage", "covariates_alone"),
]
_NO_HELD_OUT = "it has no held-out scores, which take a `Search` and two bags or groups of each class"


def _check_rate(rate: float, outcome: Outcome) -> None:
    if outcome.positive_class is None:
        raise InputError("a false-alarm rate needs two classes; name the one to flag with --positive-label")
    if not 0 < rate < 1:
        raise InputError(f"the false-alarm rate is a share, above 0 and below 1 (0.05 for 5%), not {rate:g}")


def check_false_alarm_rate(rate: float, train: Dataset) -> None:
    """Refuse, before the fit, a rate that no model of these bags could promise."""
    _check_rate(rate, train.outcome)
    HeldOut(np.zeros(len(train.bags)), train.labels, train.together).threshold(rate)


def read_model(path: Path, device: str | None = None) -> tuple[Model, dict[str, Any] | None]:
    """A saved model, which has been tried on a bag, and its schema as plain data. It is put on any `device`."""
    about, state = read_model_file(path, _SAVED)
    with refusing_damage(path):
        schema, classes = state.pop("schema"), state.pop("classes")
        outcome = state.pop("outcome", None) or classes_outcome(classes)  # format 1 has only the classes
        if tuple(classes) != outcome.class_names or len(classes) == 1:
            raise ValueError("its classes do not match its outcome")
        model = Model(**state, outcome=outcome, about=about)
        movable = [part for part in (model.estimator, *model.estimator.estimators_) if hasattr(part, "device")]
    if getattr(model.estimator, "optional_libraries", ()):
        require_extra("deep", type(model.estimator).__name__)
    check_device(device or CPU)
    for part in movable:
        part.set_params(device=CPU)
    with refusing_damage(path):
        _try_out(model)
    for part in movable:
        part.set_params(device=device or CPU)
    return model, schema


def _try_out(model: Model) -> None:
    """Use every part of a model, so that a wrong one shows when it is loaded."""
    bags = singletons(np.asarray(model.preprocessing.imputer.means_)[None])
    predictions = model.predictions(bags, instances=True, covariates=dict.fromkeys(model.covariates, (np.nan,)) or None)
    if predictions.scores[0].size != model.outcome.width:
        raise ValueError("its scores do not match its classes")
    predictions.to_frame()
    if model.held_out and len(model.held_out.scores) != len(model.held_out.labels):
        raise ValueError("its held-out scores do not match their labels")
    if model.trace:
        model.trace.drift(bags)

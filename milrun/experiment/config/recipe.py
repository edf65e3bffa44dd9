"""How a method is to be fitted: its entry in a config, checked, with every default filled in."""

from dataclasses import asdict, dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, refuse_unknown
from milrun.core.outcomes.outcome import Outcome
from milrun.evaluation.metrics import AT_THRESHOLDS
from milrun.experiment.config.plug_ins import import_plug_in, is_import_path, users_traceback
from milrun.experiment.config.schema import Config, MethodSpec, SelectionRule
from milrun.experiment.probes import PROBES
from milrun.experiment.run.fingerprint import fingerprint
from milrun.learning.tuning import default_grid
from milrun.methods.base import BagClassifier
from milrun.methods.external import External
from milrun.methods.registry import METHOD_INFO

MAX_GRID_POINTS = 10_000
_NEED_HELD_OUT_BAGS = {"brier", "calibration_error", "calibration_slope", *AT_THRESHOLDS}


@dataclass(frozen=True)
class Recipe:
    """All that decides how one method is fitted: its class, its fixed parameters, its grid and how that is searched.

    `resolve` makes it from a `MethodSpec`, which has only what the user wrote. It travels to the workers.
    """

    method: str  # a registered name, a probe's name or an import path
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    selection: SelectionRule = "none"
    folds: int = 5  # of the cross-validation that tunes or calibrates it
    code: str = ""  # the fingerprint of its code
    calibrated: bool = False  # whether it needs folds just for calibration, as no tuning holds bags out
    false_alarms: bool = False  # whether the metrics at set rates of false alarms are recorded
    covariates: bool = True  # whether it uses a dataset's covariates
    true_weights: bool = False  # whether it is given the protocol's own importance weights
    permuted: bool = False  # whether it is also fitted to permuted targets, for the null of a screen
    explained: bool = False  # whether its first splits also measure what drives its scores
    folder: Path = Path()  # where an import path is also looked for

    def facts(self) -> dict[str, Any]:
        """What run.json records, and what the key of a stored trial depends on."""
        return {name: value for name, value in asdict(self).items() if name != "folder"}

    def source(self) -> Any:
        """The class or probe that `method` names."""
        if not is_import_path(self.method):
            refuse_unknown("method", [self.method], [*METHOD_INFO, *PROBES])
            return PROBES.get(self.method) or METHOD_INFO[self.method].load()
        plug_in = import_plug_in(self.method, self.folder)
        if not (isinstance(plug_in, type) and issubclass(plug_in, BaseEstimator) and hasattr(plug_in, "predict")):
            raise InputError(f"{self.method} is not a scikit-learn classifier: a BaseEstimator with fit and predict")
        return plug_in

    def build(self, prior: float | None = None, seed: int = 0, device: str | None = None) -> BagClassifier:
        """The unfitted estimator. It gets those of these that it takes, unless `params` has its own."""
        source = self.source()
        known = source._get_param_names()
        refuse_unknown("parameter", [*self.params, *self.grid], known)
        offered: dict[str, Any] = {"prior": prior, "random_state": seed} | ({"device": device} if device else {})
        offered = {key: value for key, value in offered.items() if key in known}
        try:
            estimator = source(**{**offered, **self.params})
        except Exception as error:  # a user's constructor can raise anything
            message = f"{self.method} cannot be built from its params: {error}\n{users_traceback(error, self.method)}"
            raise InputError(message.rstrip()) from error
        return estimator if isinstance(estimator, BagClassifier) else External(estimator=estimator)

    def why_unsuited(self, dataset: Dataset) -> str | None:
        """Why it cannot be run on a dataset; None if it can."""
        if self.method in PROBES:
            return None
        estimator = self.build()
        if estimator.needs_covariates and (dataset.covariates is None or not self.covariates):
            return "it uses only covariates, and there are none"
        try:
            estimator.check_outcome(dataset.outcome)
        except InputError as error:
            return str(error)
        return None

    def calibrating(self) -> "Recipe":
        """The recipe that holds bags out for probabilities and thresholds. Tuning by cross-validation does anyway."""
        return replace(self, calibrated=self.selection in ("none", "oracle"))

    def for_outcome(self, outcome: Outcome) -> "Recipe":
        """The recipe for this kind of target. The Hamming loss needs probabilities."""
        if "hamming" not in outcome.leading_metrics or self.method in PROBES or self.build().holds_out:
            return self
        return self.calibrating()


def resolve(spec: MethodSpec, swept: dict[str, Any], config: Config, folder: Path) -> Recipe:
    """Check a method's entry, give it the `swept` parameters that it takes, and merge its grid over the default one."""
    recipe = Recipe(spec.method, folds=config.tuning_folds, covariates=spec.covariates, folder=folder)
    source, selection = recipe.source(), spec.selection or config.selection
    recipe = replace(recipe, code=fingerprint(source), true_weights=spec.true_weights)
    if spec.method in PROBES:
        if spec.params or spec.grid:
            raise InputError(f"{spec.method} takes no parameters")
        return recipe
    if spec.grid and spec.selection == "none":
        raise InputError("it has a grid, but `selection: none`")
    params = {**spec.params, **{key: value for key, value in swept.items() if key in source._get_param_names()}}
    grid = {**default_grid(source, set(params), set(spec.grid)), **spec.grid} if selection != "none" else {}
    grid = {key: values for key, values in grid.items() if key not in params}
    if prod(map(len, grid.values())) > MAX_GRID_POINTS:
        raise InputError(f"the grid is past the limit of {MAX_GRID_POINTS:,} points")
    recipe = replace(recipe, params=params, grid=grid, selection=selection if grid else "none")
    for change in [{}, *({key: value} for key, values in grid.items() for value in values)]:
        recipe.build().set_params(**change).check_params()
    # A trial does no more than the report's metrics need, since that would change its key.
    metrics = set(config.report.every_metric)
    recipe = replace(recipe, false_alarms=bool(metrics & AT_THRESHOLDS.keys()), explained=config.report.drivers)
    return recipe.calibrating() if metrics & _NEED_HELD_OUT_BAGS else recipe

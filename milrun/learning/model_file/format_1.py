"""Reads the model files of version 0.2.0, which stored each object as its class's name and its attributes.

What those attributes mean for a method is in `milrun.methods.format_1`. Neither changes when other code does.
"""

from typing import Any

from milrun.core.held_out import HeldOut
from milrun.core.outcomes.calibration import Calibration
from milrun.learning.model_file import archive
from milrun.learning.model_file.fitted import FittedPreprocessing
from milrun.learning.preprocessing import Preprocessing
from milrun.learning.trace import Trace
from milrun.methods.format_1 import Stored
from milrun.numerics.mixture import PriorEstimate
from milrun.numerics.sharing import Centres
from milrun.numerics.twins import Twins

FIELDS = "estimator preprocessing classes chosen prior held_out calibration threshold false_alarm_rate trace schema"
_STILL_ALIKE: dict[str, Any] = {kind.__name__: kind for kind in (Calibration, Centres, HeldOut, PriorEstimate, Trace)}
_ONLY_READ = (
    "Axes BagImputer BagRatio BagScaler Forest GraphWeights InstanceRatio Labeled Landmarks MeanRidge NarrowKernel "
    "Nystroem Ridge SoftmaxPooling StandardScaler"
)


class Reader(archive.Reader):
    """Arrays, bags and containers were stored as they are now."""

    def __call__(self, stored: Any) -> Any:
        match stored:
            case {"function": name}:
                return Stored(kind=name)
            case {"kind": kind, "state": items}:
                return _rebuilt(kind, self({"dict": items}))
        return super().__call__(stored)


def _rebuilt(kind: str, state: dict[str, Any]) -> Any:
    if kind in _ONLY_READ.split():
        return Stored(kind=kind, **state)
    if kind in _STILL_ALIKE:
        archive.check_fields(kind, state, archive.field_names(_STILL_ALIKE[kind]))
        return _STILL_ALIKE[kind](**state)
    if kind == "Twins":
        return Twins.of_format_1(state)
    if kind == "Preprocessing":
        return _preprocessing(state["imputer"], state["scaler"])
    estimator: Any = object.__new__(archive.method_named(kind))
    estimator.__setstate__(state)  # as for a pickle
    return estimator


def _preprocessing(imputer: Stored, scaler: Stored | None) -> Preprocessing:
    scaling = None if scaler is None else (scaler.scaler_.mean_, scaler.scaler_.scale_)
    names, indicators = imputer.feature_names_, imputer.indicators
    return FittedPreprocessing(names, indicators, imputer.means_, imputer.unseen_, scaling).restored()

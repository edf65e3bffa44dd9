"""Protocols by their `kind` in a config."""

from milrun.protocols.one_class import NegativeUnlabeled, PositiveUnlabeled
from milrun.protocols.resampling import CrossValidation, Holdout
from milrun.protocols.shift import BiasedSampling, CategoryShift, GroupShift
from milrun.protocols.split import Protocol

PROTOCOLS: dict[str, type[Protocol]] = {
    "negative-unlabeled": NegativeUnlabeled,
    "positive-unlabeled": PositiveUnlabeled,
    "biased-sampling": BiasedSampling,
    "category-shift": CategoryShift,
    "group-shift": GroupShift,
    "cross-validation": CrossValidation,
    "holdout": Holdout,
}

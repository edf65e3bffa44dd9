"""Protocols by their `kind` in a config."""

from milrun.evaluation.protocols.given import GivenSplits
from milrun.evaluation.protocols.one_class import NegativeUnlabeled, PositiveUnlabeled
from milrun.evaluation.protocols.planted import PlantedWitness
from milrun.evaluation.protocols.resampling import CrossValidation, Holdout
from milrun.evaluation.protocols.shift import BiasedSampling, CategoryShift, GroupShift
from milrun.evaluation.protocols.split import Protocol

# A stored run that does not name one of these keys had this value. Runs now name them, since the defaults differ.
EARLIER_DEFAULTS = {"split": "paper", "test_as_target": True, "allow_overlap": True, "stratified": False}

PROTOCOLS: dict[str, type[Protocol]] = {
    "negative-unlabeled": NegativeUnlabeled,
    "positive-unlabeled": PositiveUnlabeled,
    "biased-sampling": BiasedSampling,
    "category-shift": CategoryShift,
    "group-shift": GroupShift,
    "cross-validation": CrossValidation,
    "holdout": Holdout,
    "given-splits": GivenSplits,
    "planted-witness": PlantedWitness,
}

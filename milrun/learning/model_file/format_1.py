"""Reads model files of format 1, which version 0.2.0 wrote. Only `read_model_file` comes here.

That format stored each object as its class's name and its attributes. This module turns those into the records that
a model file holds now. It calls none of a method's code, so it does not change when the methods do, and its numbers
are the constants of that version.
"""

import zipfile
from types import SimpleNamespace
from typing import Any

import numpy as np

from milrun.core.bags import Array, Bags, singletons
from milrun.core.budget import blocks
from milrun.core.held_out import HeldOut
from milrun.core.outcomes.calibration import Calibration
from milrun.learning.model_file.archive import Decoder, check_fields, field_names, method_named
from milrun.learning.model_file.fitted import FittedMethod, FittedPreprocessing
from milrun.learning.trace import Trace
from milrun.methods.neural.network import TrainedNetwork
from milrun.numerics.axes import Axes
from milrun.numerics.distances import all_instances, squared_distances
from milrun.numerics.mixture import PriorEstimate
from milrun.numerics.sharing import Centres
from milrun.numerics.twins import Twins
from milrun.numerics.ulsif import BagRatio, InstanceRatio
from milrun.scorers.base import Instances, Pooled, Scorer, Stacked, Transformed
from milrun.scorers.embeddings import Hausdorff, MinimaxKernel, Nearest, StatisticDistances
from milrun.scorers.forests import Summaries, pooled_trees, trees_on
from milrun.scorers.heads import Gaussian, Linear, Rescaled, SquaredDistances, Vote
from milrun.scorers.kernels import (
    GraphWeights,
    KernelExpansion,
    SetKernelExpansion,
    Weighting,
    importance,
    on_landmarks,
)
from milrun.scorers.known import Rareness, Recalled

_FIELDS = "estimator preprocessing classes chosen prior held_out calibration threshold false_alarm_rate trace schema"
_UNCHANGED: dict[str, Any] = {kind.__name__: kind for kind in (Calibration, Centres, HeldOut, PriorEstimate, Trace)}
# Each network's later parameters, at the values that give it as it was. None had dropout.
_NETWORKS = {"ABMIL": {}, "DSMIL": {"smooth": False}, "CLAM": {"subtyping": True}, "TransMIL": {"exact": False}}


def read_format_1(archive: zipfile.ZipFile, stored: Any) -> dict[str, Any]:
    """The fields of a model, from the "state" in its file's index."""
    state: dict[str, Any] = {"validated": False} | _Decoder(archive)(stored)  # the first files lack that field
    check_fields("model", state, ["validated", *_FIELDS.split()])
    return state | {"estimator": _method(state["estimator"]), "preprocessing": _preprocessing(state["preprocessing"])}


class OldObject(SimpleNamespace):
    """The attributes of an object of version 0.2.0, and the name of its class as `kind`."""


class _Decoder(Decoder):
    """Arrays, bags and containers were stored as they are now."""

    def __call__(self, stored: Any) -> Any:
        match stored:
            case {"function": name}:
                return OldObject(kind=name)
            case {"kind": "Twins", "state": items}:
                return _twins(self({"dict": items}))
            case {"kind": kind, "state": items} if kind in _UNCHANGED:
                check_fields(kind, items, field_names(_UNCHANGED[kind]))
                return _UNCHANGED[kind](**self({"dict": items}))
            case {"kind": kind, "state": items}:
                return OldObject(kind=kind, **self({"dict": items}))
        return super().__call__(stored)


def _twins(state: dict[str, Any]) -> Twins:
    positions = state["positions"]
    merged = 1 - len(positions) / (positions.max() + 1)
    # A huge outlier could round most of the bags to one signature, which then tells nothing.
    kept = slice(0 if merged > 0.5 else None)
    arrays = state["origin"], state["directions"], state["signatures"][kept], positions[kept]
    return Twins(*arrays, copied=float(min(1, 2 * merged)), by_extremes=True)


def _preprocessing(old: OldObject) -> FittedPreprocessing:
    imputer, scaling = old.imputer, old.scaler and (old.scaler.scaler_.mean_, old.scaler.scaler_.scale_)
    return FittedPreprocessing(imputer.feature_names_, imputer.indicators, imputer.means_, imputer.unseen_, scaling)


def _method(old: OldObject) -> FittedMethod:
    method: Any = method_named(old.kind)()
    method.set_params(**{name: value for name, value in vars(old).items() if name in method.get_params()})
    attributes = {name: value for name, value in vars(old).items() if name.endswith("_")}
    if per_class := attributes.pop("estimators_", None):
        return FittedMethod(method, None, tuple(map(_method, per_class)), attributes)
    scorer: Scorer
    if old.kind in _NETWORKS:
        method.set_params(dropout=0.0, **_NETWORKS[old.kind])
        scorer = TrainedNetwork(method._on_device("cpu"), old.weights_, old.origin_, old.unit_)
    else:
        scorer = _scorer(old)
    if old.kind == "MICS":
        attributes["bag_weights_"] = importance(_ratio(BagRatio, old.bag_ratio_), old.training_bags_)
    return FittedMethod(method, scorer, (), attributes)


def _scorer(old: OldObject) -> Scorer:
    match old.kind:
        case "MILUD" | "PUSKC":
            mapping = _milud_mapping(old) if old.kind == "MILUD" else MinimaxKernel(old.centres_, old.degree)
            return Linear(mapping, old.sign_ * old.coef_, old.sign_ * old.intercept_)
        case "CitationKNN":
            voters = old.training_
            return Vote(Hausdorff(voters.bags), voters.positive, voters.weights, old.references, old.reach_)
        case "AMILGDM":
            distances = SquaredDistances(Gaussian(Nearest(old.pool_), old.gamma_), old.mapped_)
            return Vote(distances, old.positive_, old.weights_, old.neighbours)
        case "KISVM" | "MiSVM" | "MiSVMPlus" | "MissSVM":
            return Pooled(KernelExpansion(old.support_, old.gamma_, old.dual_coef_, old.intercept_), ("max",))
        case "MILES" | "MILESPlus":
            return Linear(Gaussian(Nearest(old.concepts_), old.gamma_), old.coef_, old.intercept_)
        case "MIKernel" | "MiGraph":
            return _set_svm(old, "uniform" if old.kind == "MIKernel" else "cliques")
        case "MICS":
            weighting = GraphWeights(_ratio(InstanceRatio, old.weigh_.ratio), old.weigh_.radius, old.weigh_.normalised)
            return _set_svm(old, weighting, _ratio(BagRatio, old.bag_ratio_) if old.bag_weighting == "kernel" else None)
        case "MeanPool" | "MaxPool" | "SoftmaxPool" | "NNPU":
            return _pooled(old, {"MeanPool": "mean", "MaxPool": "max"}.get(old.kind, "log-mean-exp"))
    blend = Linear(Stacked((_views(old),)), old.coef_, -old.threshold_)  # all that is left is `auto` and its parts
    if old.unlabeled_scores_ is not None and old.twins_:
        return Recalled(blend, old.twins_, old.unlabeled_scores_)
    return blend


def _milud_mapping(old: OldObject) -> Scorer:
    parts: list[Scorer] = []
    if old.mapping != "pool":
        parts.append(Gaussian(StatisticDistances(old.centres_), old.statistic_gamma_))
    if old.mapping != "statistic":
        parts.append(Gaussian(Nearest(old.pool_), old.pool_gamma_))
    return Stacked(tuple(parts))


def _set_svm(old: OldObject, weighting: Weighting, ratio: BagRatio | None = None) -> Scorer:
    if old.approximated_:
        centres, weights = old.features_.landmarks, old.features_.whitening @ old.coef_
    else:
        centres, weights = old.support_, old.coef_
    cosine = old.normalization == "cosine"
    return SetKernelExpansion(centres, old.gamma_, weights, old.intercept_, weighting, cosine, ratio)


def _ratio(kind: type, old: OldObject) -> Any:
    """None for the functions that gave a weight of 1."""
    return kind(old.centres, old.gamma, old.alpha, 1e-12) if hasattr(old, "alpha") else None


def _pooled(old: OldObject, statistic: str) -> Scorer:
    if old.landmarks_ is None:
        return Pooled(Linear(Instances(), old.coef_, old.intercept_), (statistic,))
    return Pooled(_on_landmarks(old.landmarks_, old.coef_, old.intercept_), (statistic,))


def _on_landmarks(old: OldObject, weights: Array, bias: Array | float) -> Scorer:
    return on_landmarks(old.points, old.gamma, old.mean, old.axes @ weights, bias)


def _views(old: OldObject) -> Scorer:
    """The scorer of the views of `auto`, or of one of its parts."""
    match old.kind:
        case "Auto":
            return Stacked(tuple(_views(part) for part in old.parts_.values()))
        case "SummaryForest":
            return trees_on(Summaries(_axes(old)), [old.forest_])
        case "InstanceForest":
            return pooled_trees(_axes(old), [old.forest_], 16)
        case "LandmarkRidge":
            return _landmark_ridge(old)
        case "Rarity":
            counted = old.counted_ if len(old.sparse_) else None
            return Rareness(old.sparse_, old.usual_, old.slack_, old.counts_, counted, old.floor_)
        case "SoftmaxPooling":
            by_fold = Pooled(_on_landmarks(old.landmarks_, old.weights_, old.biases_), ("log-mean-exp",))
            return _scaled(old, Linear(by_fold, np.full(len(old.biases_), 1 / len(old.biases_))))
        case "MeanRidge":
            means = Pooled(Instances(), ("mean",), by_share=True)
            return Linear(Rescaled(means, old.origin_, old.factors_), *_ridge(old.ridge_, old.basis_))
        case "NarrowKernel":
            weights, bias = _ridge(old.ridge_, old.whitening_)
            return _scaled(old, SetKernelExpansion(old.centres_, old.gamma_, weights, bias, cosine=True))
    raise ValueError(f"version 0.2.0 had no {old.kind}")


def _axes(old: OldObject) -> Axes:
    return Axes(old.axes_.origin, old.axes_.factors, old.axes_.axes)


def _scaled(old: OldObject, then: Scorer) -> Scorer:
    return Transformed(Rescaled(Instances(), old.axes_.origin, old.axes_.factors), then)


def _ridge(old: OldObject, projection: Array | None = None) -> tuple[Array, float]:
    """A ridge's weights and bias, for the features before their `projection`."""
    weights = old.scale * old.coef[:-1]
    bias = float(old.coef[-1] - old.origin @ weights)
    return (weights if projection is None else projection @ weights), bias


def _landmark_ridge(old: OldObject) -> Scorer:
    kernel = Gaussian(SquaredDistances(Linear(Instances(), old.whitening_), old.centres_), old.gamma_)
    heads = Linear(kernel, *_ridge(old.by_mean_, old.bag_whitening_)), Linear(Instances(), *_ridge(old.by_nearest_))
    return _scaled(old, ByLandmarks(all_instances(singletons(old.landmarks_)), old.unit_, 2.0, *heads))


class ByLandmarks(Scorer, tag="by-landmarks/1"):
    """The two views of that version's `LandmarkRidge`. No fit makes it now, but a model that is saved again holds it.

    With distances to the landmarks in `unit`s, `by_mean` scores a bag's mean of exp(-sharpness · distance) to each,
    and `by_nearest` its least distance to each.
    """

    landmarks: Centres
    unit: float
    sharpness: float
    by_mean: Scorer
    by_nearest: Scorer

    def __call__(self, bags: Bags) -> Array:
        means, minima, points = [], [], self.landmarks.values
        for part in blocks(len(bags), 16 * len(points) * int(bags.sizes.max())):
            block = bags[part]
            distances = np.sqrt(squared_distances(block.instances, points)) / self.unit
            means.append(block.mean(np.exp(-self.sharpness * distances)))
            minima.append(block.min(distances))
        return np.column_stack([self.by_mean.rows(np.vstack(means)), self.by_nearest.rows(np.vstack(minima))])

    def instances(self, bags: Bags) -> Array:
        # A lone instance is far from most landmarks, unlike any training bag, so the second column stays its bag's.
        return np.column_stack([self(singletons(bags.instances))[:, 0], self(bags)[bags.owner, 1]])

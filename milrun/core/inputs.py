"""Checks the arguments of an estimator's `fit`, and turns its labels into an outcome and class codes."""

import warnings
from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
import scipy

from milrun.core.bags import Array, Bags, BagsLike
from milrun.core.cells import as_label
from milrun.core.errors import InputError, located
from milrun.core.labels import doubt_about_classes, may_be_positive, usual_pair, usual_positive, why_no_positive
from milrun.core.outcomes.classes import TwoClasses, classes_outcome
from milrun.core.outcomes.outcome import Outcome, as_numbers
from milrun.core.outcomes.several import Several
from milrun.core.storage import as_bags

SMALLEST_SPREAD = 1e-15  # squared distances must stay inside single precision


class Unlabeled:
    """Unlabelled bags that pass whole through `GridSearchCV` and `cross_val_score`.

    scikit-learn slices any fit argument that is as long as the data. This one has no length, so it never is.
    In a `Pipeline`, the method also puts these bags through the `BagScaler` before it.

    Parameters
    ----------
    bags : Bags or list of arrays
        The unlabelled bags.

    Examples
    --------
    >>> import milrun
    >>> from sklearn.pipeline import make_pipeline
    >>> musk, steps = milrun.load_dataset("musk1"), make_pipeline(milrun.BagScaler(), milrun.MICS())
    >>> model = steps.fit(musk.bags[::2], musk.labels[::2], mics__unlabeled=Unlabeled(musk.bags[1::2]))
    """

    def __init__(self, bags: BagsLike) -> None:
        self.bags = Bags.from_list(bags)


class Labels(NamedTuple):
    """Labels that are coded already, with the outcome that says what they mean."""

    outcome: Outcome
    y: Array


def labels_of(y: Any, count: int, pos_label: Any = None) -> Labels:
    """`fit`'s argument `y`, for `count` bags."""
    if isinstance(y, Labels):
        return y
    if scipy.sparse.issparse(y):  # as MultiLabelBinarizer can give it
        y = y.toarray()
    if not (names := target_names(y)):
        return _class_labels(label_array(y, count), pos_label)
    outcome = Several(tuple(TwoClasses((0, 1), name=name) for name in names))
    if pos_label is not None:
        raise InputError("pos_label is for one target; with several, 1 is positive")
    with located("with several columns y holds 0, 1 and NaN, and AutoRegressor takes numbers"):
        labels = checked_labels(outcome, y, count)
    for target, column, _ in outcome.targets(labels):
        if len(np.unique(column[target.known(column)])) < 2:
            warnings.warn(f"{target.called} lacks one of the labels 0 and 1, so its scores mean nothing", stacklevel=3)
    return Labels(outcome, labels)


def target_names(y: Any) -> list[str]:
    """A name for each column of `y`, if it has several; else none."""
    shape = np.shape(y)
    if len(shape) != 2 or shape[1] < 2:
        return []
    return [str(name) for name in getattr(y, "columns", range(shape[1]))]


def unlabeled_bags(unlabeled: "BagsLike | Unlabeled | None", like: Bags, allow_missing: bool = False) -> Bags | None:
    """Checked unlabelled bags, on the same scale as `like`; None if there are none."""
    wrapped = isinstance(unlabeled, Unlabeled)
    if isinstance(unlabeled, Unlabeled):
        unlabeled = unlabeled.bags
    if unlabeled is None or (isinstance(unlabeled, Sized) and len(unlabeled) == 0):
        return None
    with located("unlabeled"):
        bags = as_bags(unlabeled, allow_missing)
        bags.check_features(like.n_features, like.feature_names)
    if like.scaler is None or bags.scaler is not None:
        return bags
    # A Pipeline transforms its data but not its fit arguments, so these bags have missed the scaler.
    if not wrapped:
        raise InputError(
            "the labelled bags come from a BagScaler, and the unlabelled ones do not; pass what its `transform` "
            "returns or, in a Pipeline, pass milrun.Unlabeled(bags) and they will be scaled too"
        )
    scaled: Bags = like.scaler.transform(bags)
    return scaled


def label_array(y: Any, count: int) -> Array:
    """`y` as an array, if it has one known label for each of `count` bags."""
    labels = np.asarray(y)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.dtype.names:
        raise InputError("y has fields, as survival times have; milrun.AutoSurvival takes those")
    if labels.shape != (count,):
        raise InputError(f"y must hold one label for each of the {count} bags, but its shape is {labels.shape}")
    for position, label in enumerate(labels.tolist()):
        if not isinstance(label, str | int | float | np.generic) or label != label:
            raise InputError(f"the label of bag {position} is {label}; pass bags with no label as `unlabeled`")
    return labels


def checked_labels(outcome: Outcome, y: Any, count: int, what: str = "y") -> Array:
    """`y` as the outcome codes it, if it has an entry for each of `count` bags."""
    labels = outcome.checked(y)
    if len(labels) != count:
        raise InputError(f"{what} must hold one label for each of the {count} bags, but it has {len(labels)}")
    return labels


def _class_labels(labels: Array, pos_label: Any) -> Labels:
    """The labels of one target of classes."""
    distinct = list(dict.fromkeys(labels.tolist()))
    if len({isinstance(label, str) for label in distinct}) > 1:
        raise InputError(f"y mixes text and numbers: {distinct[:5]}")
    if blanks := [label for label in distinct if _normal_form(label) is None]:
        raise InputError(f"y has {blanks[0]!r}, but holds known labels only; pass the rest as `unlabeled`")
    labels = spelled_as(labels, [pos_label, *distinct])
    distinct = list(dict.fromkeys(labels.tolist()))
    if pos_label is None and len(distinct) > 2:
        names, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if doubt := doubt_about_classes(names.tolist(), counts.tolist()):
            remedy = "To set one against the rest, name it with pos_label; pass bags with no label as `unlabeled`"
            raise InputError(f"y has {len(names)} different labels: {doubt}. {remedy}")
        return Labels(classes_outcome(names.tolist()), codes)
    if pos_label is None:
        pos_label = _usual_positive(distinct)
    elif not may_be_positive(pos_label, distinct) or isinstance(pos_label, str) != isinstance(distinct[0], str):
        raise InputError(f"pos_label is {pos_label!r}, which is not among the labels {distinct[:5]}")
    negatives = [label for label in distinct if label != pos_label]
    if not negatives and (pair := usual_pair(pos_label)):
        negatives = [label for label in pair if label != pos_label]
    # With one class against the rest, the negative class has no name.
    classes = (negatives[0], pos_label) if len(negatives) == 1 else (False, True)
    return Labels(classes_outcome(classes), (labels == pos_label).astype(np.int64))


def _normal_form(label: Any) -> Any:
    return as_label(label) if isinstance(label, str) else label


def spelled_as(labels: Array, known: list[Any]) -> Array:
    """Each text as the first of the `known` labels that means the same, as "Yes" and "yes" do in a file."""
    if not isinstance(labels[0], str):
        return labels
    first = {as_label(label): label for label in reversed(known) if isinstance(label, str)}
    distinct, codes = np.unique(labels.astype(str), return_inverse=True)
    return np.asarray(np.array([first.get(as_label(label), label) for label in distinct.tolist()])[codes])


def _usual_positive(labels: list[Any]) -> Any:
    """The positive label, spelled as these one or two are. They must be of a usual pair, such as no and yes."""
    spelled = {_normal_form(label): label for label in labels}
    if (usual := usual_positive(spelled)) is None:
        remedy = why_no_positive(spelled, "pos_label", "pass them as `unlabeled`")
        raise InputError(f"the labels are {labels}; {remedy}")
    if usual in spelled:
        return spelled[usual]
    pair = usual_pair(labels[0])  # only negatives are labelled
    return pair[1] if pair else usual


def check_labels(outcome: Outcome, y: Array, unlabeled: Bags | None) -> None:
    """Refuse to fit on `y`, the labels of the bags that have any weight, if they leave nothing to learn."""
    if outcome.one_class(y):
        if unlabeled is None:
            missing = "negative" if y[0] else "positive"
            raise InputError(f"there is no {missing} bag; give both classes, or one class and `unlabeled` bags")
        return
    weightless = [name for code, name in enumerate(outcome.class_names) if code not in y]
    if weightless:
        raise InputError(f"every bag of the class {weightless[0]!r} has the weight 0")
    outcome.check_learnable(y)


def check_spread(bags: Bags) -> None:
    """Refuse features that vary too little to compute with, going by the first few instances."""
    count = min(1000, 2 + 250_000 // bags.n_features)
    first = bags.load(np.flatnonzero(bags.offsets[:-1] < count)).instances[:count]
    if 0 < np.abs(first - first[0]).max() < SMALLEST_SPREAD:
        raise InputError(f"the features vary by less than {SMALLEST_SPREAD:g}; scale them, as milrun.BagScaler does")


def bag_weights(sample_weight: Any, count: int) -> Array:
    """`sample_weight` as an array, if it has one usable weight for each of `count` bags; all 1 if it is None."""
    weights = np.ones(count) if sample_weight is None else as_numbers(sample_weight, "sample_weight")
    if weights.shape != (count,) or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(f"sample_weight must hold one finite weight, 0 or more, for each of the {count} bags")
    return weights

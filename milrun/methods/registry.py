"""Methods by name."""

from typing import Any

from milrun.errors import InputError, unknown
from milrun.methods.amilgdm import AMILGDM
from milrun.methods.auto import Auto
from milrun.methods.base import BagClassifier
from milrun.methods.citation_knn import CitationKNN
from milrun.methods.instance_forest import InstanceForest
from milrun.methods.ki_svm import KISVM
from milrun.methods.landmark_ridge import LandmarkRidge
from milrun.methods.mi_kernel import MIKernel
from milrun.methods.mi_svm import MiSVM, MiSVMPlus
from milrun.methods.mics import MICS
from milrun.methods.migraph import MiGraph
from milrun.methods.miles import MILES, MILESPlus
from milrun.methods.milud import MILUD
from milrun.methods.miss_svm import MissSVM
from milrun.methods.pu_skc import PUSKC
from milrun.methods.summary_forest import SummaryForest

METHODS: dict[str, type[BagClassifier]] = {
    "milud": MILUD,
    "pu-skc": PUSKC,
    "citation-knn": CitationKNN,
    "amilgdm": AMILGDM,
    "ki-svm": KISVM,
    "mics": MICS,
    "mi-svm": MiSVM,
    "mi-svm+": MiSVMPlus,
    "miles": MILES,
    "miles+": MILESPlus,
    "mi-kernel": MIKernel,
    "migraph": MiGraph,
    "misssvm": MissSVM,
    "auto": Auto,
    "summary-forest": SummaryForest,
    "instance-forest": InstanceForest,
    "landmark-ridge": LandmarkRidge,
}


def make_method(name: str, **params: Any) -> BagClassifier:
    """An unfitted estimator. It does not tune itself: wrap it in `Tuned` for that.

    Every method accepts `prior`, so that one call serves them all; those with no use for it ignore it.
    """
    if name not in METHODS:
        raise InputError(unknown("method", name, METHODS))
    known = METHODS[name]().get_params()
    for key in params.keys() - known.keys() - {"prior"}:
        raise InputError(unknown(f"{name} parameter", key, known))
    return METHODS[name](**{key: value for key, value in params.items() if key in known})

"""Methods by name. Reading this list imports none of them."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from milrun.core.errors import InputError, lacking_extra, unknown

if TYPE_CHECKING:
    from milrun.core.estimator import BagClassifier

SUPERVISED, ONE_CLASS, SHIFT = "supervised", "one class", "shift"
EXTRAS = {"deep": ("torch", "torchmil")}  # the libraries that each brings


def missing_libraries(extra: str) -> list[str]:
    """Those of an extra's libraries that are not installed. None is imported to find out."""
    return [library for library in EXTRAS.get(extra, ()) if find_spec(library) is None]


def require_extra(extra: str, method: str) -> None:
    """Refuse a method whose extra is not installed, and say how to install it."""
    if missing := missing_libraries(extra):
        raise lacking_extra(method, " and ".join(missing), extra)


@dataclass(frozen=True)
class MethodInfo:
    """What can be known of a method without importing it.

    Parameters
    ----------
    title : str
        Its name as its authors write it.
    path : str
        Its class, as `module:Class` under `milrun.methods`.
    summary : str
        What it does, in a line.
    citation : str
        Where it is from; empty for milrun's own.
    settings : tuple of str
        What it was designed for. Every method runs in every setting.
    extra : str
        The optional part of milrun that it needs installed; empty for none.
    """

    title: str
    path: str
    summary: str
    citation: str = ""
    settings: tuple[str, ...] = (SUPERVISED,)
    extra: str = ""

    def load(self) -> type[BagClassifier]:
        """Import its class."""
        method: type[BagClassifier] = pkgutil.resolve_name(f"milrun.methods.{self.path}")
        return method


_MICS = "Zhang & Zhou 2014"
# fmt: off
METHOD_INFO = {
    "milud": MethodInfo("MILUD", "unilateral:MILUD",
        "A one-class risk on bag statistics and an instance pool", "Tang et al. 2021", (ONE_CLASS,)),
    "pu-skc": MethodInfo("PU-SKC", "unilateral:PUSKC",
        "The same risk on a polynomial set kernel", "Bao et al. 2018", (ONE_CLASS,)),
    "citation-knn": MethodInfo("Citation-kNN", "neighbours:CitationKNN",
        "A vote of a bag's nearest bags, and of those that it is nearest to", "Wang & Zucker 2000"),
    "amilgdm": MethodInfo("aMILGDM", "neighbours:AMILGDM",
        "Nearest neighbours after mapping bags by an instance pool", "Wu et al. 2018"),
    "ki-svm": MethodInfo("KI-SVM", "ki_svm:KISVM",
        "An SVM on one key instance of each positive bag", "Li et al. 2009"),
    "mics": MethodInfo("MICS", "set_kernels:MICS",
        "A set kernel that weights bags and instances for the target sample", _MICS, (SHIFT,)),
    "mi-svm": MethodInfo("mi-SVM", "instance_svms:MiSVM",
        "An SVM on instances, relabelled in rounds", "Andrews et al. 2003"),
    "mi-svm+": MethodInfo("mi-SVM+", "instance_svms:MiSVMPlus",
        "mi-SVM with importance weights", _MICS, (SHIFT,)),
    "bag-svm": MethodInfo("MI-SVM", "instance_svms:BagSVM",
        "An SVM on the negative instances and one witness of each positive bag", "Andrews et al. 2003"),
    "em-dd": MethodInfo("EM-DD", "em_dd:EMDD",
        "A point that every positive bag comes near, and no negative one", "Zhang & Goldman 2002"),
    "miles": MethodInfo("MILES", "miles:MILES",
        "A 1-norm SVM on a bag's similarity to every training instance", "Chen et al. 2006"),
    "miles+": MethodInfo("MILES+", "miles:MILESPlus",
        "MILES with importance weights", _MICS, (SHIFT,)),
    "mi-kernel": MethodInfo("MI-Kernel", "set_kernels:MIKernel",
        "An SVM on the mean kernel value between two bags' instances", "Gärtner et al. 2002"),
    "migraph": MethodInfo("miGraph", "set_kernels:MiGraph",
        "A set kernel in which a clique of similar instances counts as one", "Zhou et al. 2009"),
    "misssvm": MethodInfo("MissSVM", "instance_svms:MissSVM",
        "A semi-supervised SVM on instances", "Zhou & Xu 2007", (SUPERVISED, SHIFT)),
    "mivlad": MethodInfo("miVLAD", "embeddings:MiVLAD",
        "A linear SVM on a bag's residuals to a few k-means centres", "Wei et al. 2017"),
    "mifv": MethodInfo("miFV", "embeddings:MiFV",
        "A linear SVM on a bag's Fisher vector", "Wei et al. 2017"),
    "mind": MethodInfo("MInD", "embeddings:MInD",
        "A linear SVM on a bag's dissimilarity to each training bag", "Cheplygina et al. 2015"),
    "mean-pool": MethodInfo("mean-pool", "pooling:MeanPool",
        "Logistic regression on each bag's mean"),
    "max-pool": MethodInfo("max-pool", "pooling:MaxPool",
        "A logistic model of each bag's greatest instance score"),
    "softmax-pool": MethodInfo("softmax-pool", "pooling:SoftmaxPool",
        "A logistic model of the soft maximum of a bag's instance scores"),
    "nnpu": MethodInfo("nnPU", "pooling:NNPU",
        "softmax-pool with a non-negative one-class risk", "Kiryo et al. 2017", (ONE_CLASS,)),
    "mi-net": MethodInfo("MI-Net", "neural.architectures:MINet",
        "A network that pools instances by each unit's maximum", "Wang et al. 2018", extra="deep"),
    "abmil": MethodInfo("ABMIL", "neural.architectures:ABMIL",
        "A network that pools instances by attention", "Ilse et al. 2018", extra="deep"),
    "dsmil": MethodInfo("DSMIL", "neural.architectures:DSMIL",
        "A network on the top instance and those like it", "Li et al. 2021", extra="deep"),
    "clam": MethodInfo("CLAM", "neural.architectures:CLAM",
        "Gated attention, with a loss on instances too", "Lu et al. 2021", extra="deep"),
    "transmil": MethodInfo("TransMIL", "neural.architectures:TransMIL",
        "A transformer on a bag's instances", "Shao et al. 2021", extra="deep"),
    "covariates": MethodInfo("covariates", "covariates:CovariatesAlone",
        "A linear model of the covariates, which sees no instance"),
    "auto": MethodInfo("auto", "auto.auto:Auto",
        "A blend of unlike parts that needs no tuning or scaling", "", (SUPERVISED, ONE_CLASS, SHIFT)),
    "summary-forest": MethodInfo("summary forest", "auto.forests:SummaryForest",
        "A part of auto: trees on each bag's statistics", "", (SUPERVISED, ONE_CLASS)),
    "instance-forest": MethodInfo("instance forest", "auto.forests:InstanceForest",
        "A part of auto: trees on instances that take their bag's label", "", (SUPERVISED, ONE_CLASS)),
    "landmark-ridge": MethodInfo("landmark ridge", "auto.ridges:LandmarkRidge",
        "A part of auto: ridge regression on distances to sampled instances", "", (SUPERVISED, ONE_CLASS)),
}
# fmt: on


def make_method(name: str, **params: Any) -> BagClassifier:
    """An unfitted estimator. It does not tune itself: wrap it in `Tuned` for that.

    Parameters
    ----------
    name : str
        A name from `milrun list methods`.
    **params
        The method's parameters. Every method accepts `prior`, so that one call serves them all; those with no use
        for it ignore it.

    Examples
    --------
    >>> make_method("mi-kernel", C=100, prior=0.3)
    MIKernel(C=100)
    """
    if name not in METHOD_INFO:
        raise InputError(unknown("method", name, METHOD_INFO))
    require_extra(METHOD_INFO[name].extra, name)
    method = METHOD_INFO[name].load()
    known = method().get_params()
    if unknown_names := params.keys() - known.keys() - {"prior"}:
        raise InputError(unknown(f"{name} parameter", min(unknown_names), known))
    return method(**{key: value for key, value in params.items() if key in known})


def needs_target_sample(name: str) -> bool:
    """Whether choosing this method asks for unlabelled bags to be used. A plug-in gets them if it takes them."""
    settings = METHOD_INFO[name].settings if name in METHOD_INFO else (SHIFT,)
    return SHIFT in settings and ONE_CLASS not in settings

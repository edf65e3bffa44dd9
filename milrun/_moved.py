"""Keeps the import paths of earlier releases working, for users' programs and pickles."""

import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, Self

# Each old module, and the modules that now have its names, all without the leading "milrun.".
MOVED = {
    "data.readers": "data.formats",
    "protocols": "evaluation.protocols",
    "bags": "core.bags",
    "cli.console": "study.console",
    "cli.running": "study.running",
    "data.benchmarks": "data.catalogue.loaders",
    "data.catalogue": "data.catalogue.entries reproduction.published",
    "data.catalogue.fashion": "data.catalogue.loaders",
    "data.catalogue.folder_download": "data.catalogue.download",
    "data.catalogue.transfer": "data.catalogue.download",
    "data.formats.packed": "data.formats.source",
    "data.dataset": "core.dataset",
    "data.download": "data.catalogue.download",
    "data.folders.bag_rows": "data.folders.label_tables",
    "data.folders.file_lookup": "data.inference.ids",
    "data.inference.bag_column": "data.inference.ids",
    "data.inference.bag_ids": "data.inference.ids data.inference.columns",
    "data.inference.bag_labels": "data.inference.labels",
    "data.inference.carried": "data.inference.rules data.inference.labels",
    "data.inference.categories": "data.inference.features",
    "data.inference.coding": "data.inference.labels data.inference.columns",
    "data.inference.groups": "data.inference.rules",
    "data.inference.id_lookup": "data.inference.ids",
    "data.inference.label_column": "data.inference.rules",
    "data.inference.looks": "data.inference.columns",
    "data.inference.per_bag": "data.inference.columns",
    "data.inference.positions": "data.inference.ids",
    "data.inference.split_tables": "data.splits",
    "data.inference.splits": "data.splits data.inference.screening",
    "data.inference.template": "data.inference.roles",
    "data.readers.andrews": "data.formats.andrews",
    "data.readers.bag_labels": "data.inference.labels",
    "data.readers.delimited": "data.formats.delimited",
    "data.readers.excel": "data.formats.excel",
    "data.readers.frame": "data.formats.frame",
    "data.readers.header": "data.formats.header",
    "data.readers.keel": "data.formats.keel data.formats.arff",
    "data.readers.looks": "data.inference.columns",
    "data.readers.matching": "data.inference.matching",
    "data.readers.matlab": "data.formats.matlab",
    "data.readers.musk": "data.formats.musk",
    "data.readers.names": "data.inference.names",
    "data.formats.cells": "core.cells",
    "data.readers.numbers": "core.cells data.inference.features",
    "data.readers.options": "data.options",
    "data.readers.parquet": "data.formats.parquet",
    "data.readers.registry": "data.formats.registry",
    "data.readers.roles": "data.inference.roles data.inference.rules data.inference.columns",
    "data.readers.source": "data.formats.source",
    "data.readers.table": "data.formats.table",
    "data.readers.weka": "data.formats.weka",
    "data.split_files": "data.splits",
    "errors": "core.errors",
    "evaluation.metrics": "core.outcomes.class_metrics",
    "experiment.store.tested": "experiment.store.packing",
    "learning.tuning": "core.outcomes.class_metrics",
    "experiment.cluster": "experiment.run.cluster",
    "experiment.config": "experiment.config.loading reproduction.experiments",
    "experiment.config.settings": "experiment.config.schema",
    "experiment.execute": "experiment.run.execute",
    "experiment.fingerprint": "experiment.run.fingerprint",
    "experiment.local": "experiment.run.local",
    "experiment.metrics": "evaluation.metrics",
    "experiment.plan": "experiment.run.plan",
    "experiment.provenance": "experiment.run.provenance",
    "experiment.recipe": "experiment.config.recipe",
    "experiment.records": "experiment.store.records",
    "experiment.run.probes": "experiment.probes",
    "experiment.schema": "experiment.config.schema",
    "experiment.settings": "experiment.config.settings",
    "experiment.store": "experiment.store.database",
    "experiment.trial": "experiment.run.trial",
    "experiment.yaml_file": "core.yaml_file",
    "files": "core.files",
    "labels": "core.labels",
    "methods.amilgdm": "methods.neighbours.amilgdm",
    "methods.auto": "methods.auto.auto",
    "methods.blend": "methods.auto.blend",
    "methods.citation_knn": "methods.neighbours.citation_knn",
    "methods.inputs": "core.inputs",
    "methods.instance_forest": "methods.auto.instance_forest",
    "methods.instance_svm": "methods.instance.instance_svm",
    "methods.ki_svm": "methods.instance.ki_svm",
    "methods.landmark_ridge": "methods.auto.landmark_ridge",
    "methods.mi_kernel": "methods.set_kernels.mi_kernel",
    "methods.mi_svm": "methods.instance.mi_svm",
    "methods.mics": "methods.set_kernels.mics",
    "methods.migraph": "methods.set_kernels.migraph",
    "methods.miles": "methods.instance.miles",
    "methods.milud": "methods.unilateral.milud",
    "methods.miss_svm": "methods.instance.miss_svm",
    "methods.novelty": "methods.auto.novelty",
    "methods.nu_classifier": "methods.unilateral.nu_classifier",
    "methods.pool": "methods.unilateral.pool",
    "methods.prior": "diagnostics.prior",
    "methods.pu_skc": "methods.unilateral.pu_skc",
    "methods.rarity": "methods.auto.rarity",
    "methods.scaling": "learning.scaling",
    "methods.set_svm": "methods.set_kernels.set_svm",
    "methods.shift_test": "diagnostics.shift",
    "methods.summary_forest": "methods.auto.summary_forest",
    "methods.task": "core.task methods.importance",
    "methods.tuning": "learning.tuning",
    "numerics.calibration": "core.outcomes.calibration core.held_out",
    "numerics.budget": "core.budget",
    "protocols.one_class": "evaluation.protocols.one_class",
    "protocols.registry": "evaluation.protocols.registry",
    "protocols.resampling": "evaluation.protocols.resampling",
    "protocols.shift": "evaluation.protocols.shift",
    "protocols.split": "evaluation.protocols.split",
    "report.bag_level": "report.plots.bag_level",
    "report.canvas": "report.plots.canvas",
    "report.cautions": "report.wording.cautions",
    "report.claim_rules": "reproduction.claim_rules",
    "report.claims": "reproduction.claims",
    "report.comparison": "report.tables.published",
    "report.curves": "report.plots.curves",
    "report.design": "report.wording.design",
    "report.details": "report.tables.details",
    "report.figures": "report.plots.summaries",
    "report.heatmaps": "report.plots.heatmaps",
    "report.layout": "report.tables.means report.document.text",
    "report.markup": "report.document.markup",
    "report.names": "report.wording.names",
    "report.page": "report.document.files",
    "report.panels": "report.plots.sweeps",
    "report.rows": "report.wording.rows",
    "report.scores": "report.analysis.scores report.analysis.cells",
    "report.statistics": "report.analysis.statistics",
    "report.table": "report.document.model",
    "report.terminal": "report.document.terminal",
    "report.text": "report.document.text",
}


def forwarded(module: str) -> Callable[[str], Any]:
    """A module-level `__getattr__` that finds the old `module`'s names in their new homes."""

    def find(name: str) -> Any:
        # `from package import submodule` asks here first, and must go on to the import system.
        homes = MOVED[module.removeprefix("milrun.")].split()
        if not name.startswith("__") and not _is_submodule(module, name):
            for home in (import_module(f"milrun.{home}") for home in homes):
                if hasattr(home, name):
                    return getattr(home, name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def _is_submodule(package: str, name: str) -> bool:
    return any(found.name == name for found in iter_modules(getattr(sys.modules[package], "__path__", [])))


class FormerTuple:
    """A dataclass that an earlier release had, and pickled, as a named tuple."""

    def __new__(cls, *values: Any, **_: Any) -> Self:
        vars(made := super().__new__(cls)).update(zip(cls.__annotations__, values, strict=False))
        return made

    def __iter__(self) -> Iterator[Any]:
        return iter(vars(self).values())


class GainedFields:
    """A dataclass whose older pickles lack fields, which its `__post_init__` fills in."""

    __post_init__: Callable[..., None]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


class MovedModules(MetaPathFinder, Loader):
    """Python asks this last, so it serves only the old modules that no longer have a file."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        known = fullname.startswith("milrun.") and fullname.removeprefix("milrun.") in MOVED
        return ModuleSpec(fullname, self, is_package=True) if known else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = forwarded(module.__name__)

"""Multiple-instance learning with weak labels or shifted data."""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Imported on first use, so that `milrun --help` need not load the numerical stack.
_HOMES = {
    "core.bags": ["Bags"],
    "core.budget": ["memory_budget"],
    "core.context": ["FitContext"],
    "core.dataset": ["Dataset"],
    "core.errors": ["InputError", "MemoryBudgetError", "UnavailableError"],
    "core.estimator": ["BagClassifier"],
    "core.inputs": ["Unlabeled"],
    "data.catalogue.entries": ["load_dataset"],
    "data.read": ["read_bags", "read_new"],
    "data.schema": ["load_model"],
    "learning.diagnostics": ["detect_shift", "estimate_prior"],
    "learning.estimators": ["AutoRegressor", "AutoSurvival"],
    "learning.fitting": ["Search", "fit_model"],
    "learning.leaks": ["check_leaks"],
    "learning.model": ["Model"],
    "learning.predictions": ["Predictions"],
    "learning.preprocessing": ["BagImputer", "BagScaler"],
    "learning.training": ["TrainingSet"],
    "learning.tuning": ["Tuned"],
    "methods.approximation": ["ApproximationWarning"],
    "methods.auto.rarity": ["Rarity"],
    "methods.registry": ["make_method"],
    "report.output": ["Results"],
    "study.compare": ["compare"],
    "study.evaluate": ["evaluate"],
    "study.fit": ["fit"],
    "study.run": ["run_config"],
}


def _exports() -> dict[str, str]:
    """The module of each public name. Every registered method is public under its class's name."""
    methods = import_module("milrun.methods.registry").METHOD_INFO.values()
    return {name: f"milrun.{home}" for home, names in _HOMES.items() for name in names} | {
        name: f"milrun.methods.{home}" for home, name in (method.path.split(":") for method in methods)
    }


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return sorted(_exports())
    if name.startswith("_") or name not in _exports():
        raise AttributeError(f"module 'milrun' has no attribute {name!r}")
    return getattr(import_module(_exports()[name]), name)


def __dir__() -> list[str]:
    return ["__version__", *_exports()]

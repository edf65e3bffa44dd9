"""Multiple-instance learning with weak labels or shifted data."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `milrun --help` need not load the numerical stack.
_HOMES = {
    "bags": ["Bags"],
    "data.catalogue": ["load_dataset"],
    "data.dataset": ["Dataset"],
    "data.read": ["read_bags", "read_new"],
    "errors": ["InputError", "MemoryBudgetError", "UnavailableError"],
    "methods.approximation": ["ApproximationWarning"],
    "methods.base": ["BagClassifier"],
    "methods.inputs": ["Unlabeled"],
    "methods.prior": ["estimate_prior"],
    "methods.rarity": ["Rarity"],
    "methods.registry": ["make_method"],
    "methods.scaling": ["BagScaler"],
    "methods.shift_test": ["detect_shift"],
    "methods.tuning": ["Tuned"],
    "numerics.budget": ["memory_budget"],
}


def _exports() -> dict[str, str]:
    """The module of each public name. Every registered method is public under its class's name."""
    methods = import_module("milrun.methods.registry").METHODS.values()
    return {name: f"milrun.{home}" for home, names in _HOMES.items() for name in names} | {
        method.__name__: method.__module__ for method in methods
    }


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return sorted(_exports())
    if name.startswith("_") or name not in _exports():
        raise AttributeError(f"module 'milrun' has no attribute {name!r}")
    return getattr(import_module(_exports()[name]), name)


def __dir__() -> list[str]:
    return ["__version__", *_exports()]

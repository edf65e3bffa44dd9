"""Encodes records as JSON and arrays, and decodes them.

A `Record` is stored as its tag and its fields. A field is a plain value, an array, bags, a method's name and
parameters, another record, or a tuple, list or dict of those. Only known records and milrun's own methods are made in
reading, so a file cannot name other code to run.
"""

import hashlib
import io
import pkgutil
import zipfile
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from milrun.core.bags import Bags, singletons
from milrun.core.errors import InputError
from milrun.core.estimator import BagClassifier
from milrun.core.record import RECORD_TYPES
from milrun.methods.registry import METHOD_INFO
from milrun.numerics.distances import all_instances
from milrun.numerics.sharing import Centres

# Not all of `methods.neural`, whose layers import torch.
_PLACES_WITH_RECORDS = ("core", "numerics", "scorers", "methods.neural.network", "learning")
# By the names of their classes, which are public and so never change.
METHOD_PATHS = {info.path.partition(":")[2]: info.path for info in METHOD_INFO.values()}
METHOD_PATHS["Rarity"] = "auto.rarity:Rarity"
# The tags that are now only read. Each was replaced by one that added the field `limits`, which may be None.
_REPLACED_TAGS = {"covariates/1": "covariates/2", "preprocessing/1": "preprocessing/2"}


class UnknownPartError(Exception):
    """A file names something that this version does not have."""


@cache
def record_types() -> dict[str, type]:
    """Every kind of record, by its tag. A kind is known once its module has been imported."""
    for place in (import_module(f"milrun.{name}") for name in _PLACES_WITH_RECORDS):
        for module in pkgutil.walk_packages(getattr(place, "__path__", []), f"{place.__name__}."):
            import_module(module.name)
    return RECORD_TYPES


def field_names(kind: Any) -> list[str]:
    """A record's fields."""
    return [item.name for item in fields(kind)] if is_dataclass(kind) else list(kind._fields)


def method_named(name: str) -> type[BagClassifier]:
    """The class of one of milrun's methods."""
    if name not in METHOD_PATHS:
        raise UnknownPartError(f"the method {name!r:.40}")
    method: type[BagClassifier] = pkgutil.resolve_name(f"milrun.methods.{METHOD_PATHS[name]}")
    return method


def check_storable(method: type) -> str:
    """The name that a method's class is stored under. A plug-in is refused."""
    if method.__name__ not in METHOD_PATHS or method_named(method.__name__) is not method:
        raise _not_storable(method)
    return method.__name__


def _not_storable(kind: type) -> InputError:
    return InputError(
        f"{kind.__name__} cannot be saved, since a model file holds no code and {kind.__name__} is not part of milrun; "
        "`milrun predict TRAIN NEW` fits and predicts without a file"
    )


def is_record(value: Any) -> bool:
    """Whether it is one of milrun's records."""
    return type(value) in record_types().values()


class Encoder:
    """Turns a value into JSON data, and collects the arrays that it names."""

    def __init__(self) -> None:
        self.arrays: dict[str, bytes] = {}
        self.has_instances = False

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            name = hashlib.sha256(buffer.getvalue()).hexdigest()[:24]  # equal arrays are stored once
            self.arrays[f"{name}.npy"] = buffer.getvalue()
            return {"array": name}
        if isinstance(value, Bags):
            self.has_instances = True
            return {"bags": self(value.instances), "sizes": self(value.sizes)}
        if isinstance(value, Centres):  # without the rest of the bags that they were chosen from
            self.has_instances = True
            return {"centres": self(value.values)}
        if type(value) in (list, tuple):
            return {type(value).__name__: [self(item) for item in value]}
        if type(value) is dict:
            return {"dict": {name: self(item) for name, item in value.items()}}
        if isinstance(value, BagClassifier):
            return {"method": check_storable(type(value)), "parameters": self(value.get_params())["dict"]}
        if is_record(value):
            return {"tag": value.tag, "fields": {name: self(getattr(value, name)) for name in field_names(value)}}
        raise _not_storable(type(value))


class Decoder:
    """Turns an `Encoder`'s data back into its value."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._array = cache(lambda name: np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False))

    def __call__(self, stored: Any) -> Any:
        match stored:
            case None | str() | bool() | int() | float():
                return stored
            case {"array": name}:
                return self._array(name)
            case {"bags": instances, "sizes": sizes}:
                instances, sizes = self(instances), self(sizes)
                if instances.ndim != 2 or (sizes < 1).any() or sizes.sum() != len(instances):
                    raise ValueError("its bags' sizes do not match their instances")
                return Bags.from_sizes(instances, sizes)
            case {"centres": values}:
                return all_instances(singletons(self(values)))
            case {"list": items}:
                return [self(item) for item in items]
            case {"tuple": items}:
                return tuple(self(item) for item in items)
            case {"dict": items}:
                return {name: self(item) for name, item in items.items()}
            case {"method": name, "parameters": items}:
                method = method_named(name)
                if unknown := sorted(items.keys() - method().get_params().keys()):
                    raise UnknownPartError(f"the {name} parameter {unknown[0]!r:.40}")
                return method(**self({"dict": items}))
            case {"tag": tag, "fields": items} if tag in _REPLACED_TAGS:
                return self({"tag": _REPLACED_TAGS[tag], "fields": items | {"limits": None}})
            case {"tag": tag, "fields": items}:
                if tag not in record_types():
                    raise UnknownPartError(f"a part of the kind {tag!r:.40}")
                check_fields(tag, items, field_names(record_types()[tag]))
                return record_types()[tag](**self({"dict": items}))
        raise ValueError(f"a part has the form {stored!r:.60}")


def check_fields(what: str, stored: dict[str, Any], expected: list[str]) -> None:
    """Refuse fields other than the expected ones. A default in place of a lost field could change the scores."""
    if differing := sorted(stored.keys() ^ set(expected)):
        raise ValueError(f"its {what} {'has a stray' if differing[0] in stored else 'lacks the'} field {differing[0]}")

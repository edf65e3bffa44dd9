"""A config's sweeps, expanded into settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

from milrun._moved import forwarded
from milrun.core.errors import InputError
from milrun.evaluation.protocols.registry import PROTOCOLS
from milrun.evaluation.protocols.split import Protocol
from milrun.experiment.config.plug_ins import import_plug_in, is_import_path, plug_in_errors
from milrun.experiment.config.schema import Config, located, refuse_unknown

__getattr__ = forwarded(__name__)

MAX_SETTINGS = 1000


@dataclass(frozen=True, eq=False)
class Setting:
    """One protocol with one value of everything that is swept."""

    kind: str
    protocol: Protocol
    method_params: dict[str, Any]
    datasets: list[str] | None  # None: all of the config's

    def value(self, column: str) -> Any:
        """What the tables show. A key that this setting lacks shows as "none", since a blank would not group."""
        value = {"kind": self.kind, **dict(self.protocol), **self.method_params}.get(column)
        return "none" if value is None else value

    def covers(self, dataset: str) -> bool:
        """Whether this setting is run on the dataset."""
        return self.datasets is None or dataset in self.datasets


def _combinations(options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    swept = {key: value if isinstance(value, list) else [value] for key, value in options.items()}
    for key, values in swept.items():
        if not values:
            raise InputError(f"{key}: the list is empty")
    return (dict(zip(swept, values, strict=True)) for values in product(*swept.values()))


def _protocol_class(kind: Any, folder: Path) -> type[Protocol]:
    if not is_import_path(kind):
        refuse_unknown("kind", [kind], PROTOCOLS)
        return PROTOCOLS[kind]
    found = import_plug_in(kind, folder)
    if not (isinstance(found, type) and issubclass(found, Protocol) and found.draw is not Protocol.draw):
        raise InputError(f"{kind} is not a protocol: a subclass of {Protocol.__module__}.Protocol with a method draw")
    return found


def _expand(entry: dict[str, Any], config: Config, folder: Path) -> Iterator[Setting]:
    options = dict(entry)
    kind, datasets = options.pop("kind", None), options.pop("datasets", None)
    protocol = _protocol_class(kind, folder)
    refuse_unknown("key", options, [*protocol.model_fields, "kind", "datasets"])
    datasets = datasets if datasets is None or isinstance(datasets, list) else [datasets]
    refuse_unknown("dataset", datasets or [], [spec.name for spec in config.datasets])
    for values in _combinations(options):
        for params in _combinations(config.sweep):
            yield Setting(kind, protocol(**values), params, datasets)


def expand_settings(config: Config, folder: Path = Path()) -> tuple[list[str], list[Setting]]:
    """The names of the swept settings, and every combination of their values. `folder` is the config's."""
    settings: list[Setting] = []
    for entry in config.protocol:
        with located("protocol"), plug_in_errors(str(entry.get("kind"))):
            settings += islice(_expand(entry, config, folder), MAX_SETTINGS + 1)
        if len(settings) > MAX_SETTINGS:
            raise InputError(f"protocol: the sweep is past the limit of {MAX_SETTINGS:,} settings")
    keys = dict.fromkeys(key for entry in config.protocol for key in entry if key != "datasets")
    listed = {key for entry in config.protocol for key, value in entry.items() if isinstance(value, list)}
    values = {key: {str(item.value(key)) for item in settings} for key in keys}
    values.get("test_as_target", set()).discard("none")  # which the protocols that lack it settle by themselves
    columns = [key for key in keys if key in listed or len(values[key]) > 1]
    if both := config.sweep.keys() & keys:
        raise InputError(f"sweep: {min(both)} is a key of the protocol too")
    return [*columns, *config.sweep], settings

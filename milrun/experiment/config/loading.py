"""Loading a config: checking it, expanding its sweeps, and applying the command line's options to it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from milrun.core.errors import InputError, located, refuse_unknown
from milrun.core.outcomes.metrics import METRIC_INFO
from milrun.data.catalogue.entries import catalogue, check_options
from milrun.data.yaml_file import read_yaml
from milrun.evaluation.protocols.registry import EARLIER_DEFAULTS, PROTOCOLS
from milrun.evaluation.protocols.split import Protocol
from milrun.experiment.config.changes import bears_on_figures, with_changes
from milrun.experiment.config.plug_ins import import_plug_in, is_import_path, plug_in_errors
from milrun.experiment.config.recipe import Recipe, resolve
from milrun.experiment.config.schema import Config, DatasetSpec, MethodSpec
from milrun.experiment.probes import PROBES
from milrun.methods.registry import METHOD_INFO, require_extra

MAX_SWEEP_POINTS = 1000
QUICK = "quick"


@dataclass(frozen=True, eq=False)
class SweepPoint:
    """One protocol, with one value for each key that the config sweeps. The manual and messages call it a setting.

    A config sweeps a protocol's key by giving it a list, and a method's parameter by naming it under `sweep`.
    """

    kind: str  # the protocol's name or import path
    protocol: Protocol
    method_params: dict[str, Any]
    datasets: list[str] | None  # those that it is run on; None for all of the config's

    def value(self, key: str) -> Any:
        """What the tables show for a swept key. One that this point lacks is "none", since a blank would not group."""
        value = {"kind": self.kind, **dict(self.protocol), **self.method_params}.get(key)
        return "none" if value is None else value


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """What the command line puts in place of a config's keys. `quick` takes them from the config's key of that name."""

    quick: bool = False
    trials: int | None = None
    seed: int | None = None
    datasets: Sequence[str] | None = None
    methods: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Experiment:
    """A config that has been checked, with its sweeps expanded. No data has been read yet."""

    config: Config
    folder: Path  # the config's paths are relative to it
    sweep_points: list[SweepPoint]
    swept_keys: list[str]  # each is a column of the tables
    variants: tuple[str, ...] = ()  # how it departs from its config: the changes of --set, and QUICK

    @staticmethod
    def from_dict(content: Any, folder: Path) -> "Experiment":
        """Check a config's content. Anything wrong raises a `ValidationError` or an `InputError`."""
        config, folder = Config.model_validate(content), folder.resolve()
        with located("protocol"):
            points = list(islice(_expand_sweeps(config, folder), MAX_SWEEP_POINTS + 1))
            if len(points) > MAX_SWEEP_POINTS:
                raise InputError(f"the sweep is past the limit of {MAX_SWEEP_POINTS:,} settings")
        experiment = Experiment(config, folder, points, _swept_keys(config, points))
        _check_datasets_and_methods(experiment)
        with located("report"):
            _check_report(experiment)
        return experiment.changed(protocol=list(map(_naming_changed_defaults, config.protocol)))

    @property
    def slug(self) -> str:
        """The name, made safe for a folder."""
        return _slug(self.config.name)

    @property
    def folder_names(self) -> list[str]:
        """The name of its own folder, and then those of the folders that may share its trials."""
        stem = _slug("-".join([self.config.name, *(variant for variant in self.variants if variant != QUICK)]))
        own = f"{stem}-{QUICK}" if QUICK in self.variants else stem
        return list(dict.fromkeys([own, stem, f"{stem}-{QUICK}", self.slug]))

    def as_quick(self) -> "Experiment":
        """The experiment, with a title that says that it is not the whole of it."""
        titled = self.changed(title=f"Quick run of {self.config.title or self.config.name}")
        return replace(titled, variants=(*self.variants, QUICK))

    def file(self, path: str) -> Path:
        """Where a path written in the config leads."""
        return self.folder / Path(path).expanduser()

    def points_on(self, dataset: DatasetSpec) -> list[SweepPoint]:
        """The sweep's points that are run on a dataset."""
        return [point for point in self.sweep_points if point.datasets is None or dataset.name in point.datasets]

    def recipe(self, method: MethodSpec, point: SweepPoint) -> Recipe:
        """How one of the config's methods is fitted at a point of the sweep."""
        return resolve(method, point.method_params, self.config, self.folder)

    def changed(self, **keys: Any) -> "Experiment":
        """The experiment with these keys of its config replaced. They are not checked."""
        return replace(self, config=self.config.model_copy(update=keys))

    def narrowed(self, overrides: Overrides) -> "Experiment":
        """The experiment with the `overrides`, which may name datasets and methods that its config lacks."""
        config, trials, datasets, methods = self.config, overrides.trials, overrides.datasets, overrides.methods
        if overrides.quick:
            trials = trials or min(config.quick.trials, config.trials)
            datasets, methods = datasets or config.quick.datasets, methods or config.quick.methods
        catalogued = [DatasetSpec(name=name) for name in catalogue()]
        registered = [MethodSpec(method=name) for name in [*METHOD_INFO, *PROBES]]
        return (self.as_quick() if overrides.quick else self).changed(
            trials=trials or config.trials,
            seed=config.seed if overrides.seed is None else overrides.seed,
            datasets=_pick_by_name("dataset", datasets or [], catalogued + config.datasets) or config.datasets,
            methods=_pick_by_name("method", methods or [], registered + config.methods) or config.methods,
        )

    def adding(self, methods: Sequence[str], taken: Sequence[str] = ()) -> "Experiment":
        """The experiment with further methods. Each is named by its class, unless that name is in use or `taken`."""
        specs = list(self.config.methods)
        for method in dict.fromkeys(methods):
            used = {*taken, *(spec.name for spec in specs)}
            name = re.split(r"[:.]", method)[-1]
            specs.append(MethodSpec(method=method, name=f"{method} (added)" if name in used else name))
            with located("--add"):
                self.recipe(specs[-1], self.sweep_points[0])  # which checks it
        return self.changed(methods=specs)

    def require_extras(self) -> None:
        """Refuse a method whose extra is not installed. Loading does not, since `narrowed` may yet leave it out."""
        for spec in self.config.methods:
            if spec.method in METHOD_INFO:
                require_extra(METHOD_INFO[spec.method].extra, spec.method)


def load_experiment(path: Path, changes: Sequence[str] = ()) -> Experiment:
    """Read and check a config, with the `changes` of --set. Its name is the file's, unless it gives one."""
    if not isinstance(content := read_yaml(path), dict):
        raise InputError(f"{path}: a config is a mapping, with the keys datasets, protocol and methods")
    changed = with_changes({"name": path.stem, **content}, changes)
    with located(f"{path}, with --set" if changes else path):
        experiment = Experiment.from_dict(changed, path.parent)
    if not (variants := tuple(filter(bears_on_figures, changes))):
        return experiment
    config, report = experiment.config, experiment.config.report
    # A shipped table knows its protocol. A user's is taken to be for the protocol in the file.
    is_same_file = Path(report.published or "").suffix and not any("report.published" in text for text in changes)
    if is_same_file and changed["protocol"] != content.get("protocol"):
        report = report.model_copy(update={"published": None})
    title = f"{config.title or config.name} (with {', '.join(variants)})"
    return replace(experiment, variants=variants).changed(title=title, report=report)


def _slug(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", name).strip("._-")[:100] or "run"


def _pick_by_name(kind: str, names: Sequence[str], specs: Sequence[DatasetSpec | MethodSpec]) -> list[Any]:
    """The spec for each name. Of two specs with one name, the later counts."""
    by_name = {spec.name: spec for spec in specs}
    refuse_unknown(kind, names, by_name)
    return [by_name[name] for name in dict.fromkeys(names)]


def _naming_changed_defaults(entry: dict[str, Any]) -> dict[str, Any]:
    """A protocol's entry with the keys whose defaults have changed, so that run.json is not read with the old ones."""
    fields = PROTOCOLS[entry["kind"]].model_fields if entry["kind"] in PROTOCOLS else {}
    return entry | {key: entry.get(key, fields[key].default) for key in EARLIER_DEFAULTS if key in fields}


def _expand_sweeps(config: Config, folder: Path) -> Iterator[SweepPoint]:
    """Every combination of the swept values, for each entry of the config's `protocol`."""
    for entry in config.protocol:
        options: dict[str, Any] = dict(entry)
        kind, datasets = options.pop("kind", None), options.pop("datasets", None)
        protocol = _protocol_class(kind, folder)
        refuse_unknown("key", options, [*protocol.model_fields, "kind", "datasets"])
        datasets = datasets if datasets is None or isinstance(datasets, list) else [datasets]
        refuse_unknown("dataset", datasets or [], [spec.name for spec in config.datasets])
        for values in _combinations(options):
            with plug_in_errors(kind):
                configured = protocol(**values)
            yield from (SweepPoint(kind, configured, params, datasets) for params in _combinations(config.sweep))


def _protocol_class(kind: Any, folder: Path) -> type[Protocol]:
    if not is_import_path(kind):
        refuse_unknown("kind", [kind], PROTOCOLS)
        return PROTOCOLS[kind]
    plug_in = import_plug_in(kind, folder)
    if not (isinstance(plug_in, type) and issubclass(plug_in, Protocol) and plug_in.draw is not Protocol.draw):
        raise InputError(f"{kind} is not a protocol: a subclass of {Protocol.__module__}.Protocol with a method draw")
    return plug_in


def _combinations(options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each way to take one value for every key, where a key has a list of values or just one."""
    swept = {key: value if isinstance(value, list) else [value] for key, value in options.items()}
    if empty := [key for key, values in swept.items() if not values]:
        raise InputError(f"{empty[0]}: the list is empty")
    return (dict(zip(swept, values, strict=True)) for values in product(*swept.values()))


def _swept_keys(config: Config, points: list[SweepPoint]) -> list[str]:
    """The protocols' keys that have a list or differ between the entries, and then those under `sweep`."""
    keys = dict.fromkeys(key for entry in config.protocol for key in entry if key != "datasets")
    if both := config.sweep.keys() & keys:
        raise InputError(f"sweep: {min(both)} is a key of the protocol too")
    listed = {key for entry in config.protocol for key, value in entry.items() if isinstance(value, list)}
    values = {key: {str(point.value(key)) for point in points} for key in keys}
    if "test_as_target" in values:  # a protocol that lacks this key has a target sample anyway, which is no difference
        values["test_as_target"].discard("none")
    return [*(key for key in keys if key in listed or len(values[key]) > 1), *config.sweep]


def _check_datasets_and_methods(experiment: Experiment) -> None:
    config = experiment.config
    for number, dataset in enumerate(config.datasets):
        if dataset.path is None:
            with located(f"datasets[{number}]"):
                check_options(dataset.catalogued, dataset.read_options)
        labels = [[point.value(key) for key in experiment.swept_keys] for point in experiment.points_on(dataset)]
        _refuse_repeats("setting of the protocol", map(str, labels))
    with_distinct_params = {repr(point.method_params): point for point in experiment.sweep_points}.values()
    used_params: set[str] = set()
    for number, method in enumerate(config.methods):
        with located(f"methods[{number}]"):
            used_params.update(key for point in with_distinct_params for key in experiment.recipe(method, point).params)
    if unused := config.sweep.keys() - used_params:
        raise InputError(f"sweep: none of the methods has a parameter {min(unused)!r}")
    _refuse_repeats("dataset name", (spec.name for spec in config.datasets))
    _refuse_repeats("method name", (spec.name for spec in config.methods))
    with located("quick"):
        experiment.narrowed(Overrides(quick=True))


def _check_report(experiment: Experiment) -> None:
    config, report = experiment.config, experiment.config.report
    refuse_unknown("metric", report.every_metric, METRIC_INFO)
    refuse_unknown("reference", filter(None, [report.reference]), [spec.name for spec in config.methods])
    for names in (*report.groups.values(), *(figure.datasets for figure in report.figures)):
        refuse_unknown("dataset", names, [spec.name for spec in config.datasets])
    _refuse_repeats("figure name", (figure.name.lower() for figure in report.figures))
    for figure in report.figures:
        refuse_unknown("swept setting", [figure.x, figure.series, *figure.where], [*experiment.swept_keys, "method"])


def _refuse_repeats(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"duplicate {kind} {name}: it appears {count} times")

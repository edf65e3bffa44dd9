"""Loading a config, and applying the command line's choices to it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from milrun.core.errors import InputError
from milrun.core.yaml_file import read_yaml
from milrun.data.catalogue.entries import catalogue, check_options
from milrun.evaluation.protocols.registry import EARLIER_DEFAULTS, PROTOCOLS
from milrun.experiment.config.recipe import Recipe, resolve
from milrun.experiment.config.schema import Config, DatasetSpec, MethodSpec, located, refuse_unknown
from milrun.experiment.config.settings import Setting, expand_settings
from milrun.experiment.probes import PROBES
from milrun.experiment.store.records import EXTRA_METRICS, METRICS
from milrun.methods.registry import METHOD_INFO, METHODS, require_extra


@dataclass(frozen=True, eq=False)
class Experiment:
    """A checked config. Paths in it are relative to `folder`."""

    config: Config
    folder: Path
    columns: list[str]  # the names of the swept settings
    settings: list[Setting]

    @staticmethod
    def from_dict(content: Any, folder: Path) -> "Experiment":
        """Check a config's content. Anything wrong raises a `ValidationError` or an `InputError`."""
        config = Config.model_validate(content)
        experiment = Experiment(config, folder.resolve(), *expand_settings(config, folder.resolve()))
        experiment._check_entries()
        with located("report"):
            experiment._check_report()
        return experiment.changed(protocol=list(map(_with_changed_defaults, config.protocol)))

    @property
    def slug(self) -> str:
        """The name, made safe for a folder."""
        return re.sub(r"[^\w.+-]+", "_", self.config.name).strip("._-")[:100] or "run"

    def file(self, path: str) -> Path:
        """Where a path written in the config leads."""
        return self.folder / Path(path).expanduser()

    def covering(self, dataset: DatasetSpec) -> list[Setting]:
        """The settings that are run on a dataset."""
        return [item for item in self.settings if item.covers(dataset.name)]

    def recipe(self, spec: MethodSpec, setting: Setting) -> Recipe:
        """How the method entry `spec` is fitted under `setting`."""
        recipe = resolve(spec, setting.method_params, self.config.selection, self.config.tuning_folds, self.folder)
        return recipe.measuring(set(self.config.report.every_metric))

    def changed(self, **keys: Any) -> "Experiment":
        """The experiment with these keys of its config replaced. They are not checked."""
        return replace(self, config=self.config.model_copy(update=keys))

    def narrowed(
        self,
        quick: bool = False,
        trials: int | None = None,
        seed: int | None = None,
        datasets: Sequence[str] | None = None,
        methods: Sequence[str] | None = None,
    ) -> "Experiment":
        """The experiment with the command line's options, which may name datasets and methods that it lacks."""
        config = self.config
        if quick:
            trials, datasets = trials or min(config.quick.trials, config.trials), datasets or config.quick.datasets
            methods = methods or config.quick.methods
        changes: dict[str, Any] = {"trials": trials or config.trials, "seed": config.seed if seed is None else seed}
        if datasets:
            catalogued = [DatasetSpec(name=name) for name in catalogue()]
            changes["datasets"] = _named("dataset", datasets, catalogued + config.datasets)
        if methods:
            registered = [MethodSpec(method=name) for name in [*METHODS, *PROBES]]
            changes["methods"] = _named("method", methods, registered + config.methods)
        return self.changed(**changes)

    def adding(self, methods: Sequence[str], taken: Sequence[str] = ()) -> "Experiment":
        """The experiment with further methods. Each is named by its class, unless that name is in use or `taken`."""
        specs = list(self.config.methods)
        for method in dict.fromkeys(methods):
            used = {*taken, *(spec.name for spec in specs)}
            name = re.split(r"[:.]", method)[-1]
            specs.append(MethodSpec(method=method, name=f"{method} (added)" if name in used else name))
            with located("--add"):
                self.recipe(specs[-1], self.settings[0])
        return self.changed(methods=specs)

    def require_extras(self) -> None:
        """Refuse a method whose extra is not installed. Loading does not, since `narrowed` may yet leave it out."""
        for spec in self.config.methods:
            if spec.method in METHOD_INFO:
                require_extra(METHOD_INFO[spec.method].extra, spec.method)

    def _check_entries(self) -> None:
        config = self.config
        for number, dataset in enumerate(config.datasets):
            with located(f"datasets[{number}]"):
                if dataset.path is None:
                    check_options(dataset.catalogued, dataset.read_options)
            with located("protocol"):
                _refuse_repeats(
                    "setting", (str(list(map(item.value, self.columns))) for item in self.covering(dataset))
                )
        sweeps = {repr(setting.method_params): setting for setting in self.settings}.values()
        taken: set[str] = set()
        for number, method in enumerate(config.methods):
            with located(f"methods[{number}]"):
                taken.update(key for setting in sweeps for key in self.recipe(method, setting).params)
        if unused := config.sweep.keys() - taken:
            raise InputError(f"sweep: none of the methods has a parameter {min(unused)!r}")
        _refuse_repeats("dataset name", (spec.name for spec in config.datasets))
        _refuse_repeats("method name", (spec.name for spec in config.methods))
        with located("quick.methods"):
            self.narrowed(methods=config.quick.methods)
        with located("quick.datasets"):
            self.narrowed(quick=True)

    def _check_report(self) -> None:
        report, datasets = self.config.report, [spec.name for spec in self.config.datasets]
        refuse_unknown("metric", report.every_metric, [*METRICS, *EXTRA_METRICS])
        refuse_unknown("reference", filter(None, [report.reference]), [spec.name for spec in self.config.methods])
        for names in (*report.groups.values(), *(figure.datasets for figure in report.figures)):
            refuse_unknown("dataset", names, datasets)
        _refuse_repeats("figure name", (figure.name.lower() for figure in report.figures))
        for figure in report.figures:
            refuse_unknown("swept setting", [figure.x, figure.series, *figure.where], [*self.columns, "method"])


def _with_changed_defaults(entry: dict[str, Any]) -> dict[str, Any]:
    """A protocol's entry as run.json is to have it."""
    fields = PROTOCOLS[entry["kind"]].model_fields if entry["kind"] in PROTOCOLS else {}
    return entry | {key: entry.get(key, fields[key].default) for key in EARLIER_DEFAULTS if key in fields}


def _named(kind: str, names: Sequence[str], specs: Sequence[DatasetSpec | MethodSpec]) -> list[Any]:
    """The entry for each name. Of two entries with one name, the later counts."""
    by_name = {spec.name: spec for spec in specs}
    refuse_unknown(kind, names, by_name)
    return [by_name[name] for name in dict.fromkeys(names)]


def _refuse_repeats(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"duplicate {kind} {name}: it appears {count} times")


def load_experiment(path: Path) -> Experiment:
    """Read and check a config. Its name is the file's, unless it gives one."""
    content = read_yaml(path)
    with located(path):
        if not isinstance(content, dict):
            raise InputError("a config is a mapping, with the keys datasets, protocol and methods")
        return Experiment.from_dict({"name": path.stem, **content}, path.parent)

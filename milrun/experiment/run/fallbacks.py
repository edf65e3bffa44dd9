"""Running an experiment on bundled stand-ins, where the downloads that it names cannot be had."""

from dataclasses import replace
from typing import Any

from milrun.core.errors import UnavailableError
from milrun.data.catalogue.entries import catalogue, fetch
from milrun.experiment.config.loading import Experiment
from milrun.experiment.config.schema import Config


def fall_back(experiment: Experiment) -> tuple[Experiment, dict[str, str], str | None]:
    """If the config allows it, and a dataset with a `fallback` cannot be had, replace every dataset that has one.

    All are replaced or none, so that no mean or test mixes the two kinds, and only one download is waited for.
    A stand-in runs under its own name, so that no stored trial or table can pass for the real dataset's.

    Returns the experiment to run, the dataset that each stand-in replaces, and any warning for the user.
    """
    specs = experiment.config.datasets
    by_name = [spec.name for spec in specs if spec.path is None and spec.source is None]
    names = {name: fallback for name in by_name if (fallback := catalogue()[name].fallback)}
    # A config that compares the two kinds cannot have one for the other.
    if not experiment.config.stand_ins or any(spec.name in names.values() for spec in specs):
        return experiment, {}, None
    for name in names:
        try:
            fetch(name)
        except UnavailableError as error:
            return _renamed(experiment, names), {new: old for old, new in names.items()}, _warning(name, error, names)
    return experiment, {}, None


def _warning(name: str, error: UnavailableError, names: dict[str, str]) -> str:
    text = f"dataset {name} is unavailable: {error}.\nRunning on the stand-in {names[name]} instead."
    if len(names) > 1:
        text += (
            f" The other datasets that have a stand-in ({len(names) - 1}) are replaced too, so that no mean mixes the "
            "two kinds; to run on those that you have, name just them with --datasets."
        )
    return f"{text} Stand-ins are marked †, and are not comparable with published figures."


def _renamed(experiment: Experiment, names: dict[str, str]) -> Experiment:
    """The experiment with the new names wherever its config lists datasets."""

    def renamed(listed: Any) -> Any:
        return [renamed(name) for name in listed] if isinstance(listed, list) else names.get(listed, listed)

    content = experiment.config.model_dump(exclude_unset=True)
    report = content.get("report", {})
    for spec in content["datasets"]:
        spec["name"] = renamed(spec["name"])
    for section in (*content["protocol"], *report.get("figures", []), content.get("quick", {})):
        if "datasets" in section:
            section["datasets"] = renamed(section["datasets"])
    for group, listed in report.get("groups", {}).items():
        report["groups"][group] = renamed(listed)
    settings = [replace(item, datasets=renamed(item.datasets)) for item in experiment.settings]
    return replace(experiment, config=Config.model_validate(content), settings=settings)

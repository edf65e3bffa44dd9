"""The shipped experiments: the papers' own, and our studies of them."""

from functools import cache
from pathlib import Path

from milrun.core.errors import InputError
from milrun.core.files import SHIPPED
from milrun.core.yaml_file import read_yaml
from milrun.data.catalogue.entries import catalogue
from milrun.experiment.config.loading import Experiment
from milrun.experiment.config.schema import refuse_unknown

# What the names in each group begin with. An experiment is in the first group that fits.
_GROUPS = {
    "the papers": ("milud-table", "milud-fig", "mics-table", "mics-fig"),
    "the benchmarks": (
        "benchmark",
        "tcga-",
        "multi-label",
        "regression",
        "rare-witnesses",
        "attention-networks",
        "mil-assumption",
    ),
    "checks of our own": ("",),
}


def group_of(name: str) -> str:
    """The heading that an experiment is listed under."""
    return next(group for group, starts in _GROUPS.items() if name.startswith(starts))


def shipped_experiments() -> dict[str, Path]:
    """The configs that `reproduce` knows, by name. They are in groups, with tables first and auto's last in each."""

    def place(name: str) -> tuple[int, bool, bool, str]:
        leads = "-table" in name or name == "benchmark"
        return list(_GROUPS).index(group_of(name)), name.startswith("auto"), not leads, name

    return {name: _configs_by_name()[name] for name in sorted(_configs_by_name(), key=place)}


@cache
def _configs_by_name() -> dict[str, Path]:
    return {read_yaml(path)["name"]: path for path in (SHIPPED / "configs").glob("*.yaml")}


def narrow_all(
    experiments: list[Experiment],
    quick: bool,
    trials: int | None,
    seed: int | None,
    datasets: list[str] | None,
    methods: list[str] | None,
) -> list[Experiment]:
    """Each experiment cut down to those of the named datasets and methods that it has, if it has any."""
    refuse_unknown("dataset", datasets or [], catalogue())
    refuse_unknown("method", methods or [], (spec.name for item in experiments for spec in item.config.methods))
    narrowed = []
    for item in experiments:
        own_datasets = [spec.name for spec in item.config.datasets if spec.name in (datasets or [])]
        own_methods = [spec.name for spec in item.config.methods if spec.name in (methods or [])]
        if (own_datasets or not datasets) and (own_methods or not methods):
            narrowed.append(item.narrowed(quick, trials, seed, own_datasets, own_methods))
    if not narrowed:
        raise InputError("no experiment has both those datasets and those methods")
    for item in narrowed:  # now, rather than hours into the run
        item.require_extras()
    return narrowed

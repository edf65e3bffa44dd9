"""The shipped experiments: the papers' own, and our studies of them."""

from functools import cache
from pathlib import Path

from pyarrow import csv

from milrun.data.yaml_file import read_yaml
from milrun.files import REFERENCE, SHIPPED

shipped_config = cache(read_yaml)

# What the names of the experiments in each group begin with.
_PAPERS = ("milud-table", "milud-fig", "mics-table", "mics-fig")
_BENCHMARKS = ("benchmark", "tcga-", "multi-label", "regression", "rare-witnesses", "attention-", "mil-assumption")
_GROUPS = {"the papers": _PAPERS, "the benchmarks": _BENCHMARKS, "checks of our own": ("",)}  # the first that fits


def group_of(name: str) -> str:
    """The heading that an experiment is listed under."""
    return next(group for group, starts in _GROUPS.items() if name.startswith(starts))


def _listing_order(name: str) -> tuple[int, bool, bool, str]:
    """By group, with the tables first and auto's experiments last in each."""
    is_table = "-table" in name or name == "benchmark"
    return list(_GROUPS).index(group_of(name)), name.startswith("auto"), not is_table, name


@cache
def shipped_experiments() -> dict[str, Path]:
    """The configs that `reproduce` knows, by name."""
    paths = {shipped_config(path)["name"]: path for path in (SHIPPED / "configs").glob("*.yaml")}
    return {name: paths[name] for name in sorted(paths, key=_listing_order)}


def stored_seconds(name: str) -> float | None:
    """The time that an experiment's stored trials took, if it has any."""
    if not (path := REFERENCE / name / "trials.csv").is_file():
        return None
    table = csv.read_csv(path, convert_options=csv.ConvertOptions(include_columns=["seconds"]))
    return float(sum(filter(None, table["seconds"].to_pylist())))

"""Look up a named dataset in datasets/catalogue.yaml, fetch its files, and load it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from milrun.core.errors import InputError, refuse_unknown
from milrun.data.yaml_file import read_yaml
from milrun.files import SHIPPED

if TYPE_CHECKING:  # `milrun list` reads the catalogue, and need not wait for the code that loads data
    from milrun.core.dataset import Dataset

_FOLDER = SHIPPED / "datasets"


@dataclass(frozen=True)
class CatalogueEntry:
    """One item of datasets/catalogue.yaml, whose first lines explain the fields."""

    loader: str
    counts: list[int]
    files: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    standardize: bool | None = False
    stand_in: str | None = None
    fallback: str | None = None


@cache
def catalogue() -> dict[str, CatalogueEntry]:
    """Every named dataset."""
    return {name: CatalogueEntry(**entry) for name, entry in read_yaml(_FOLDER / "catalogue.yaml").items()}


@cache
def sources() -> dict[str, dict[str, Any]]:
    """The `url` and `sha256` of each downloadable file, and the `urls` and perhaps `hashes` of each folder."""
    return dict(read_yaml(_FOLDER / "files.yaml"))


def fetch(name: str) -> list[Path]:
    """Verified local copies of a dataset's files."""
    check_options(name, {})
    return list(map(_locate, catalogue()[name].files))


def _locate(name: str) -> Path:
    from milrun.data.catalogue.download import locate, locate_folder, pinned_hashes

    source = sources()[name]
    if "urls" not in source:
        return locate(name, **source)
    return locate_folder(name, source["urls"], source.get("hashes") or pinned_hashes(name))


def check_options(name: str, options: dict[str, Any]) -> None:
    """Refuse an unknown name, and reading options for a dataset whose layout is fixed."""
    refuse_unknown("dataset", [name], catalogue())
    if options and catalogue()[name].loader not in ("cohort", "one_file"):  # which take them as `given`
        raise InputError(f"{min(options)} applies only to a dataset with a path or a label table, and not to {name}")


def load_dataset(name: str, *, relative_to: str | os.PathLike[str] = ".", **options: Any) -> Dataset:
    """A catalogued dataset, as its files have it: the protocols do any scaling.

    Parameters
    ----------
    name : str
        A name from `milrun list datasets`. Files that are not bundled are downloaded on first use.
    relative_to : str or path, default "."
        The folder that a relative path in the options starts from.
    **options
        For the TCGA cohorts and `scenes`: fields of `ReadOptions`, such as `group_column`, which
        replace the catalogue's own.

    Examples
    --------
    >>> load_dataset("musk1").bags
    Bags(92 bags, 476 instances, 166 features)
    """
    from milrun.data.catalogue import loaders

    check_options(name, options)
    files, entry = fetch(name), catalogue()[name]
    users_options = {"given": {**options, "relative_to": relative_to}} if options else {}
    dataset: Dataset = getattr(loaders, entry.loader)(files, **entry.options, **users_options)
    return replace(dataset, standardize=entry.standardize)

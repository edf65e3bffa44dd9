"""The commands `list` and `fetch`."""

import math
from itertools import groupby
from typing import Annotated

from typer import Argument, Exit

from milrun.core.errors import UnavailableError, refuse_unknown
from milrun.evaluation.protocols.kinds import KINDS
from milrun.methods.registry import METHOD_INFO
from milrun.study.console import print_result, print_status, show

Row = tuple[str, ...]
_TEXT_VARIANTS = {
    "leaky": "its words chosen on the bags' own witnesses",
    "control": "its words chosen on other posts",
    "blind": "its words chosen without labels",
}


def _experiments() -> list[Row]:
    from milrun.data.catalogue.entries import catalogue
    from milrun.experiment.config.schema import Config
    from milrun.study.reproduction.experiments import group_of, shipped_config, shipped_experiments, stored_seconds

    rows: list[Row] = [("experiments", "one core", "data", "")]
    for group, names in groupby(shipped := shipped_experiments(), group_of):
        rows += [(), (f"{group.capitalize()}:",)]
        for name in names:
            config, seconds = Config.model_validate(shipped_config(shipped[name])), stored_seconds(name)
            cost = "" if seconds is None else f"{math.ceil(seconds / 60)} min"
            downloads = any(catalogue()[spec.catalogued].files for spec in config.datasets)
            rows.append((name, cost, "download" if downloads else "bundled", config.title))
    return rows


def _methods() -> list[Row]:
    rows: list[Row] = [("methods", "")]
    for name, info in METHOD_INFO.items():
        citation = f" ({info.citation})" if info.citation else ""
        extra = f"; needs the extra {info.extra}" if info.extra else ""
        rows.append((name, info.summary + citation + extra))
    return rows


def _datasets() -> list[Row]:
    from milrun.data.catalogue.entries import catalogue

    rows: list[Row] = [("datasets", "bags", "positive", "features", "instances", "")]
    for name, entry in catalogue().items():
        if name.rpartition("_")[2] not in _TEXT_VARIANTS:
            counts = (f"{count:,}" if count else "" for count in entry.counts)
            origin = "download" if entry.files else "bundled"
            rows.append((name, *counts, f"{origin}, stand-in" if entry.stand_in else origin))
    return rows


def _protocols() -> list[Row]:
    return [("protocols", ""), *((kind, summary) for kind, (_, summary) in KINDS.items())]


_LISTS = {"experiments": _experiments, "methods": _methods, "datasets": _datasets, "protocols": _protocols}


def list_names(what: Annotated[str, Argument(help=f"One of {', '.join(_LISTS)}; by default all.")] = "") -> None:
    """List the experiments, methods, datasets and protocols."""
    from rich.table import Column, Table

    for listing in [what] if what else _LISTS:
        refuse_unknown("kind of name", [listing], _LISTS)
        header, *rows = _LISTS[listing]()
        columns = [Column(title, no_wrap=True) for title in header[:-1]]
        table = Table(*columns, header[-1], box=None, pad_edge=False, padding=(0, 1, 0, 0))
        for row in rows:
            table.add_row(*row)
        show(table)
        if listing == "datasets":
            print_result("\nEach of the 20 newsgroups, such as sci.med, is also bundled in three rebuilt forms:")
            print_result("\n".join(f"sci.med_{ending:<8} {meaning}" for ending, meaning in _TEXT_VARIANTS.items()))
        print_result("")


def fetch(datasets: Annotated[list[str] | None, Argument(help="All of them, if not given.")] = None) -> None:
    """Download datasets into the cache, for offline use."""
    from milrun.data.catalogue import entries as catalogue

    refuse_unknown("dataset", datasets or [], catalogue.catalogue())
    complete = True
    for name in datasets or catalogue.catalogue():
        try:
            files = catalogue.fetch(name)
            print_result(f"{name}: {f'verified in {files[0].parent}' if files else 'bundled'}")
        except UnavailableError as error:
            print_status(f"dataset {name} is unavailable: {error}")
            complete = False
    raise Exit(0 if complete else 1)

"""The figures that others have published: a table of datasets/published, or a user's own file."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from milrun.core.errors import InputError, located, refuse_unknown
from milrun.core.outcomes.metrics import METRIC_INFO
from milrun.data.formats.registry import read_table
from milrun.data.formats.source import Expected
from milrun.data.options import ReadOptions
from milrun.data.yaml_file import read_yaml
from milrun.experiment.config.loading import Experiment
from milrun.experiment.store.records import FIRST_METRICS, Run
from milrun.files import SHIPPED
from milrun.methods.registry import METHOD_INFO
from milrun.report.analysis.scores import report_spec
from milrun.report.joining import OMITTED

_FOLDER = SHIPPED / "datasets" / "published"
_REQUIRED, _FIGURES = ("dataset", "method", "mean"), ("mean", "std", "trials")
_COLUMNS = ("dataset", "method", "metric", *_FIGURES, "note")


def shipped_tables() -> list[str]:
    """The names of the shipped tables."""
    return sorted(path.stem for path in _FOLDER.glob("*.csv"))


def published(table: str) -> pd.DataFrame:
    """A paper's table, with columns `dataset`, any setting, `method`, `mean` and perhaps `std` and `trials`."""
    refuse_unknown("published table", [table], shipped_tables())
    return pd.read_csv(_FOLDER / f"{table}.csv")


def published_for(run: Run) -> pd.DataFrame | None:
    """The table that the run's config asks to be compared with, if any, without the methods that are not shown."""
    if not (name := report_spec(run).published):
        return None
    if "published" in run.info:
        table = pd.DataFrame(run.info["published"])
    else:  # as columns, so that only rows under that protocol match
        table = published(name).assign(**read_yaml(_FOLDER / "protocols.yaml")[name])
    return table[~table["method"].isin(run.info.get(OMITTED, []))] if len(table) else None


def users_figures(experiment: Experiment) -> dict[str, Any]:
    """The entry of run.json that keeps a user's table, so that a report needs only the run. It is checked here."""
    name = experiment.config.report.published or ""
    if not Path(name).suffix:
        refuse_unknown("published table", filter(None, [name]), shipped_tables())
        return {}
    path, datasets = experiment.file(name), [spec.name for spec in experiment.config.datasets]
    with located(path):
        keys = {key for entry in experiment.config.protocol for key in entry}
        table = _read(path, datasets, [*experiment.swept_keys, *keys])
        if set(table["dataset"]).isdisjoint(datasets):
            warnings.warn(f"{path}: none of its datasets is among {', '.join(datasets)}", stacklevel=1)
    return {"published": [row.dropna().to_dict() for _, row in table.iterrows()]}


def _read(path: Path, datasets: list[str], settings: list[str]) -> pd.DataFrame:
    """A user's table of published figures, checked, with its datasets and methods named as the run names them."""
    _, source = read_table(path, ReadOptions(), Expected(lambda cell: cell.lower() in _COLUMNS, mostly_numbers=False))
    names = [name.lower() for name in source.names or []]
    if any(names.count(name) != 1 for name in (*_REQUIRED, *filter(None, names))):
        raise InputError(f"it needs a header that has each of {', '.join(_REQUIRED)}, and no name twice")
    refuse_unknown("column", filter(None, names), [*_COLUMNS, *settings])
    table = pd.DataFrame({name: source.text(column).to_pylist() for column, name in enumerate(names) if name})
    for name in ("dataset", "method"):
        if (blank := table[name] == "").any():
            raise InputError(f"{source.place(blank.argmax(), names.index(name))} is blank")
    # Papers write "Musk1" and "MI-SVM". A method's case counts, since mi-SVM is another.
    table["dataset"] = [{name.lower(): name for name in datasets}.get(text.lower(), text) for text in table["dataset"]]
    keys = {info.title: key for key, info in METHOD_INFO.items()}
    table["method"] = [keys.get(text, text) for text in table["method"]]
    for name in table.columns.intersection([*_FIGURES, *settings]):
        table[name] = table[name].str.replace(",", ".")
    for name in table.columns.intersection(_FIGURES):
        numbers = pd.to_numeric(table[name], errors="coerce")
        wrong = ~(numbers.abs() < float("inf")) & ((table[name] != "") | (name == "mean"))
        if wrong.any():
            raise InputError(f"{source.place(wrong.argmax(), names.index(name))} is not a number")
        table[name] = numbers
    metrics = table.get("metric", pd.Series("accuracy", table.index))
    refuse_unknown("metric", metrics, sorted(METRIC_INFO))
    if (above := metrics.isin(FIRST_METRICS) & (table["mean"] > 1)).any():
        raise InputError(f"{source.place(above.argmax(), names.index('mean'))} is above 1; write 87.4% as 0.874")
    if (repeats := table.duplicated(table.columns.difference([*_FIGURES, "note"]))).any():
        raise InputError(f"row {source.cells.index[repeats.argmax()]} repeats an earlier row's dataset and method")
    return table

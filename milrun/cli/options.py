"""Options that several commands take."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from milrun.core.errors import InputError
from milrun.data.options import ReadOptions

Out = Annotated[Path | None, Option(metavar="DIR", help="Where to write. [default: results/NAME]")]
Quick = Annotated[bool, Option("--quick", help="Fewer trials and datasets, with the same grids and seeds.")]
Trials = Annotated[int | None, Option(min=1, metavar="N", help="Trials for each cell; repeats, in cross-validation.")]
Seed = Annotated[int | None, Option(min=0, max=2**32 - 1, metavar="N", help="The seed of every random choice.")]
Datasets = Annotated[str | None, Option(metavar="a,b", help="Run these datasets.")]
Methods = Annotated[str | None, Option(metavar="a,b", help="Run these methods.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Worker processes. [default: one for each core]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Memory = Annotated[str | None, Option(metavar="SIZE", help="Memory budget of each process. [default: 2GB]")]
Force = Annotated[bool, Option("--force", help="Replace an output that milrun did not write for this study.")]
Metric = Annotated[str | None, Option(metavar="NAME", help="The metric that leads the report and is tested.")]

Prior = Annotated[
    float | None,
    Option(metavar="P", help="The labelled class's share of the unlabelled bags. [default: estimated]"),
]
Scale = Annotated[bool, Option(help="Standardise the features. Sparse counts and TF-IDF often do better without.")]


def names(listed: str | None) -> list[str] | None:
    """The names in a comma-separated list."""
    return None if listed is None else [name.strip() for name in listed.split(",")]


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each field of `ReadOptions`.

    The command takes a keyword argument `reading`, and gets in it the options that were given, ready for `read_bags`.
    """

    @wraps(command)
    def run(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in ReadOptions.model_fields}
        reading = {name: _value(name, given) for name, given in flags.items() if given not in (None, [])}
        command(**arguments, reading=reading)

    own = [parameter for parameter in signature(command).parameters.values() if parameter.name != "reading"]
    parameters = [*own, *map(_reading_flag, ReadOptions.model_fields)]
    vars(run)["__signature__"] = signature(command).replace(parameters=parameters)  # typer reads the flags from it
    return run


def _value(name: str, given: list[str] | bool) -> Any:
    """An option's value, from the values of each use of its flag."""
    if isinstance(given, bool) or name in ("labels", "where"):  # a comma may be a part of these
        return given
    if name == "label_column" and len(given) > 1:
        return given
    if ReadOptions.model_fields[name].annotation == list[str]:
        return names(",".join(given))
    if len(set(given)) > 1:
        raise InputError(f"--{name.replace('_', '-')} is given {len(given)} times, but takes one value")
    return given[0]


def _reading_flag(name: str) -> Parameter:
    field = ReadOptions.model_fields[name]
    assert isinstance(field.json_schema_extra, dict)
    metavar: Any = field.json_schema_extra["metavar"]
    # Values stay text, so that ReadOptions alone judges them. Each is a list, so that a repeated flag shows.
    kind: Any = bool if field.annotation == bool | None else list[str]
    annotation = Annotated[kind | None, Option(metavar=metavar, help=field.description)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

"""The commands' flags. Each is named as the keyword argument that it sets in a function of `study`."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from milrun.core.errors import InputError
from milrun.data.options import ReadOptions

Command = Callable[..., None]


def split_at_commas(text: str) -> list[str]:
    """The names in a comma-separated list."""
    return [name.strip() for name in text.split(",")]


def _names(meaning: str) -> Any:
    return Annotated[Any, Option(metavar="a,b", parser=split_at_commas, help=meaning)]


_FLAGS: dict[str, Any] = {
    # What to run
    "quick": Annotated[
        bool, Option("--quick", help="Fewer trials and, in an experiment, fewer datasets. The grids are the same.")
    ],
    "trials": Annotated[int, Option(min=1, metavar="N", help="Trials for each cell; repeats, in cross-validation.")],
    "seed": Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The seed of every random choice.")],
    "datasets": _names("Only these datasets."),
    "methods": _names("Only these methods, in this order."),
    "add": Annotated[list[str], Option(metavar="module:Class", help="A method of your own. May be repeated.")],
    "set": Annotated[
        list[str], Option(metavar="KEY=VALUE", help="Change the config, as in protocol.bias=0.2. May be repeated.")
    ],
    "test": Annotated[Path, Option(metavar="FILE", help="Also fit on all of FILE, and test on these.")],
    # How to fit
    "method": Annotated[
        str, Option(metavar="NAME", help="From `milrun list methods`, or module:Class. [default: auto]")
    ],
    "prior": Annotated[
        float, Option(metavar="P", help="The labelled class's share of the unlabelled bags. [default: estimated]")
    ],
    "unlabeled": Annotated[Path, Option(metavar="FILE", help="More bags, taken as unlabelled.")],
    "false_alarm_rate": Annotated[
        float, Option(metavar="R", help="Flag at most this share of negative bags, such as 0.05.")
    ],
    "scale": Annotated[
        bool, Option(help="Standardise the features, as by default. Sparse counts and TF-IDF often do better without.")
    ],
    # Where to compute
    "jobs": Annotated[int, Option(min=1, metavar="N", help="Worker processes. [default: one for each core]")],
    "scheduler": Annotated[str, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")],
    "device": Annotated[
        str, Option(metavar="NAME", help="Where auto and the networks compute, such as cuda. [default: cpu]")
    ],
    "memory": Annotated[str, Option(metavar="SIZE", help="Memory budget of each process. [default: 2GB]")],
    # What to write
    "out": Annotated[Path, Option(metavar="DIR", help="Where to write. [default: results/NAME]")],
    "force": Annotated[bool, Option("--force", help="Replace an output that milrun did not write for this study.")],
    "metric": Annotated[str, Option(metavar="NAME", help="The metric that leads the report and is tested.")],
    "percent": Annotated[bool, Option(help="Print shares as percentages.")],
    "digits": Annotated[int, Option(min=0, max=9, metavar="N", help="Digits after the point.")],
    "transpose": Annotated[bool, Option(help="Give each method a row.")],
    "published": Annotated[bool, Option(help="Show published figures beside ours, as by default.")],
    "instance_scores": Annotated[Path, Option(metavar="FILE.csv", help="Also score each instance.")],
    "heatmaps": Annotated[Path, Option(metavar="DIR", help="Draw each bag's instance scores.")],
    "heatmap_targets": _names("Of several targets, draw these."),
    "geojson": Annotated[Path, Option(metavar="DIR", help="Write each slide's scored tiles for QuPath.")],
    "slides": Annotated[Path, Option(metavar="DIR", help="Draw the heatmaps over these slides, with their top tiles.")],
}
READING = tuple(ReadOptions.model_fields)


def with_flags(*names: str) -> Callable[[Command], Command]:
    """Give a command these flags. Its `**options` get those that the user gave, so the defaults are `study`'s."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in names}
            given = {name: _value(name, value) for name, value in flags.items() if value not in (None, [])}
            command(**arguments, **given)

        *arguments, _options = signature(command).parameters.values()
        parameters = [*arguments, *map(_parameter, names)]
        vars(run)["__signature__"] = signature(command).replace(parameters=parameters)  # typer reads the flags from it
        return run

    return decorate


def _parameter(name: str) -> Parameter:
    annotation = _reading_flag(name) if name in READING else _FLAGS[name]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _reading_flag(name: str) -> Any:
    field = ReadOptions.model_fields[name]
    assert isinstance(field.json_schema_extra, dict)
    metavar: Any = field.json_schema_extra["metavar"]
    # Values stay text, so that ReadOptions alone judges them. Each is a list, so that a repeated flag shows.
    kind: Any = bool if field.annotation == bool | None else list[str]
    return Annotated[kind, Option(metavar=metavar, help=field.description)]


def _value(name: str, given: Any) -> Any:
    """An option's value. That of a reading option is made from the values of each use of its flag."""
    if name not in READING or isinstance(given, bool) or name in ("labels", "where"):  # these two may hold a comma
        return given
    if name in ("label_column", "time_column", "positive_label") and len(given) > 1:
        return given
    if ReadOptions.model_fields[name].annotation == list[str]:
        return split_at_commas(",".join(given))
    if len(set(given)) > 1:
        raise InputError(f"--{name.replace('_', '-')} is given {len(given)} times, but takes one value")
    return given[0]

"""The commands that do work. Each calls the function of its name in `study`, which it imports only when it runs."""

import io
import json
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from milrun.cli.flags import READING, split_at_commas, with_flags
from milrun.core.errors import InputError

_CHOOSING = "quick", "trials", "seed", "datasets", "methods", "add", "set"
_RUNNING = "jobs", "scheduler", "device", "memory", "force"
_FITTING = "method", "prior", "false_alarm_rate", "device", "scale", "seed", "memory", "force"


@with_flags("out", *_CHOOSING, *_RUNNING)
def reproduce(
    name: Annotated[str, Argument(help="An experiment from `milrun list experiments`, or all.")], **options: Any
) -> None:
    """Run a shipped experiment, or all of them.

    With --add, only that method is run, and the report sets it beside the stored trials of the others.
    """
    from milrun.study.reproduce import reproduce

    raise Exit(0 if all(finished.complete for finished in reproduce(name, **options)) else 1)


@with_flags("out", *_CHOOSING, *_RUNNING)
def run(config: Annotated[Path, Argument(help="A YAML config.")], **options: Any) -> None:
    """Run the experiment that a config describes. Running it again resumes."""
    from milrun.study.run import run

    raise Exit(0 if run(config, **options).run.complete else 1)


@with_flags("methods", "datasets", "percent", "digits", "transpose", "published", "force")
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="The output folders of one or more runs.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write; by default, the one run's folder.")] = None,
    **options: Any,
) -> None:
    """Rebuild the tables and figures from the stored trials. Several runs are joined on the splits that they share."""
    from milrun.study.report import report

    raise Exit(0 if report(folders, out, **options).complete else 1)


@with_flags(*READING)
def inspect(
    file: Annotated[Path, Argument(help="A file or folder of bags, or a saved model.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Show how a file is understood, and check it for leaks."""
    from milrun.study.inspect import inspect, print_facts

    facts = inspect(file, **options)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        print_facts(facts)


@with_flags("test", "out", "quick", "trials", "seed", "methods", "metric", "prior", "scale", *_RUNNING, *READING)
def compare(file: Annotated[Path, Argument(help="A file or folder of bags.")], **options: Any) -> None:
    """Compare the methods that suit a file, with tuning and significance tests."""
    from milrun.study.compare import compare

    raise Exit(0 if compare(file, **options).run.complete else 1)


@with_flags("unlabeled", *_FITTING, *READING)
def fit(
    train: Annotated[Path, Argument(help="The bags to learn from: a file or a folder.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    **options: Any,
) -> None:
    """Tune, fit and calibrate a model on TRAIN, and save it."""
    from milrun.study.fit import fit

    fit(train, out, **options)


@with_flags("metric", "seed", "device", "memory", "force", *READING)
def evaluate(
    models: Annotated[
        list[Path], Argument(metavar="MODEL...", help="From `milrun fit`. Others are set against the first.")
    ],
    test: Annotated[Path, Argument(help="Labelled bags that it has not seen: a file or a folder.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write. [default: results/MODEL-on-TEST]")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON. Files are then written only with --out.")] = False,
    **options: Any,
) -> None:
    """Measure saved models on TEST, with bootstrap intervals and a report."""
    from milrun.study.evaluate import evaluate

    with redirect_stdout(io.StringIO()) if as_json else nullcontext():  # the JSON takes the tables' place
        metrics = evaluate(models, test, out, write=bool(out) or not as_json, **options).run.info["metrics"]
    if as_json:
        print(json.dumps(metrics if len(models) > 1 else metrics.popitem()[1], indent=2))


@with_flags("instance_scores", "heatmaps", "heatmap_targets", "geojson", "slides", *_FITTING, *READING)
def predict(
    train: Annotated[Path, Argument(metavar="MODEL|TRAIN", help="A saved model, or the bags to learn from.")],
    new: Annotated[Path, Argument(help="The bags to predict: a file or a folder.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the predictions.")],
    times: Annotated[str | None, Option(metavar="12,60", help="For survival: add the chance at these times.")] = None,
    **options: Any,
) -> None:
    """Predict the bags of NEW, by a saved model or by one fitted on TRAIN."""
    from milrun.study.predict import predict

    try:
        numbers = [] if times is None else [float(time) for time in split_at_commas(times)]
    except ValueError:
        raise InputError(f"--times takes numbers with commas between them, such as 12,60, not {times!r}") from None
    predict(train, new, out, times=numbers, **options)

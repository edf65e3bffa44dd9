"""The commands that make and use one model: `fit`, `predict` and `evaluate`."""

import json
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from milrun.cli import options as opt
from milrun.core.errors import InputError, unknown
from milrun.core.files import Outputs, writing
from milrun.study.console import announce, announce_compiling, note, say, show

if TYPE_CHECKING:
    from milrun.core.dataset import Dataset
    from milrun.core.outcomes.outcome import Outcome
    from milrun.experiment.prediction import Choices
    from milrun.learning.model import Model

_MOST_DRAWN = 10  # targets whose heatmaps are drawn without being named

Method = Annotated[
    str | None, Option(metavar="NAME", help="From `milrun list methods`, or module:Class. [default: auto]")
]
Device = Annotated[str | None, Option(metavar="NAME", help="Where a network computes, such as cuda. [default: cpu]")]
Rate = Annotated[float | None, Option(metavar="R", help="Flag at most this share of negative bags, such as 0.05.")]


@opt.with_reading_flags
def fit(
    train: Annotated[Path, Argument(help="The bags to learn from: a file or a folder.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    method: Method = None,
    prior: opt.Prior = None,
    unlabeled: Annotated[Path | None, Option(metavar="FILE", help="More bags, taken as unlabelled.")] = None,
    false_alarm_rate: Rate = None,
    device: Device = None,
    scale: opt.Scale = True,
    seed: opt.Seed = None,
    memory: opt.Memory = None,
    force: opt.Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Tune, fit and calibrate a model on TRAIN, and save it."""
    from milrun.core.budget import memory_budget
    from milrun.experiment.prediction import Choices, with_unlabeled
    from milrun.learning.model_file import check_storable
    from milrun.study.outputs import study_of_data

    choices = Choices(method or "auto", prior, scale, seed or 0, device, adapt=unlabeled is not None)
    estimator = choices.estimator()
    check_storable(type(getattr(estimator, "estimator", estimator)))
    with memory_budget(memory):
        data = read_training(train, reading, has_second=unlabeled is not None)
        outputs = Outputs(
            study_of_data(train, reading, out.parent, data.outcome), force, _inputs(reading, train, unlabeled)
        )
        outputs.check([out])
        out.parent.mkdir(parents=True, exist_ok=True)
        if unlabeled:
            if not data.one_class and data.table.known.any():  # only the bags that were asked for are a target sample
                data = data.subset(data.table.known.nonzero()[0])
            told, data = data, with_unlabeled(data, _read_like(data, unlabeled, reading))
            notices = [text for text in data.notices if text not in told.notices]
            announce(
                notices, [text for text in data.warnings if text not in told.warnings], f"{train} with {unlabeled}"
            )
        model = _fit(data, reading, choices, false_alarm_rate)
    with writing(outputs):
        model.save(out, force)
    say(f"Wrote {out}.")


@opt.with_reading_flags
def predict(
    train: Annotated[Path, Argument(metavar="MODEL|TRAIN", help="A saved model, or the bags to learn from.")],
    new: Annotated[Path, Argument(help="The bags to predict: a file or a folder.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the predictions.")],
    method: Method = None,
    prior: opt.Prior = None,
    false_alarm_rate: Rate = None,
    instance_scores: Annotated[Path | None, Option(metavar="FILE.csv", help="Also score each instance.")] = None,
    heatmaps: Annotated[Path | None, Option(metavar="DIR", help="Draw each bag's instance scores.")] = None,
    heatmap_targets: Annotated[str | None, Option(metavar="a,b", help="Of several targets, draw these.")] = None,
    times: Annotated[str | None, Option(metavar="12,60", help="For survival: add the chance at these times.")] = None,
    device: Device = None,
    scale: opt.Scale = True,
    seed: opt.Seed = None,
    memory: opt.Memory = None,
    force: opt.Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Predict the bags of NEW, by a saved model or by one fitted on TRAIN."""
    from milrun.core.budget import memory_budget
    from milrun.data.saved_model import load_model
    from milrun.evaluation.external_test import drift_warning
    from milrun.experiment.comparison import check_learnable
    from milrun.experiment.config.plug_ins import plug_in_errors
    from milrun.experiment.config.schema import located
    from milrun.experiment.prediction import Choices, bag_frame, by_source, instance_frame, with_unlabeled
    from milrun.experiment.store.records import write_csv
    from milrun.learning.model_file import is_model_file
    from milrun.methods.registry import needs_target_sample
    from milrun.study.outputs import study_of_data

    tables = [out, instance_scores] if instance_scores else [out]
    outputs = Outputs(study_of_data(new, reading, out.parent), force, _inputs(reading, train, new))
    _check_tables(tables, outputs)
    choices, at = Choices(method or "auto", prior, scale, seed or 0, device), _times(times)
    with memory_budget(memory):
        if is_model_file(train):
            if method or choices != Choices(device=device):
                raise InputError("--method, --prior, --no-scale and --seed are for fitting, and this model is fitted")
            model = load_model(train, device)
            _check_classes(model, reading)
            target = read_for(model, new, reading)
            pictures = _heatmap_paths(target, model.outcome, heatmaps, heatmap_targets)
            model = model if false_alarm_rate is None else _at_rate(model, false_alarm_rate)
        else:
            if prior is not None and "prior" not in choices.estimator()._own_params():
                raise InputError(f"{method} uses no prior; leave out --prior, or choose a method such as auto or milud")
            check_learnable(data := read_training(train, reading, has_second=True), prior)
            target = _read_like(data, new, reading)
            pictures = _heatmap_paths(target, data.outcome, heatmaps, heatmap_targets)
            if at:
                data.outcome.at_times(at)  # so that it fails before the fit
            adapts = needs_target_sample(choices.method) and not data.one_class
            model = _fit(data, reading, choices, false_alarm_rate, with_unlabeled(data, target) if adapts else None)
        outputs = replace(outputs, study=study_of_data(new, reading, out.parent, model.outcome))
        outputs.check([*tables, *chain(*pictures.values())])
        with located(new):
            announce(model.check_new(target), [], new)
        drift = drift_warning(model, target)
        say("Shift: detected." if drift else "Shift: none detected.")
        announce([], drift)
        with plug_in_errors(choices.method):
            found = model.predictions(target, instances=bool(instance_scores or heatmaps), times=at)
    with writing(outputs):
        write_csv(bag_frame(found, target), out)
        say(f"Wrote {out}: {found.summary()}.")
        if instance_scores:
            write_csv(instance_frame(found, target), instance_scores)
    if pictures and target.coordinates is not None:
        import numpy as np

        from milrun.report.plots.heatmaps import write_heatmaps

        each = by_source(found, target)
        places = np.split(target.coordinates, np.cumsum(list(map(len, each.instance_scores or [])))[:-1])
        by_target = each.by_target()
        with writing(outputs):
            drawn = [write_heatmaps(by_target[position], places, paths) for position, paths in pictures.items()]
        say(f"Drew {drawn[0]} bags in {heatmaps}.")


@opt.with_reading_flags
def evaluate(
    models: Annotated[
        list[Path], Argument(metavar="MODEL...", help="From `milrun fit`. Others are set against the first.")
    ],
    test: Annotated[Path, Argument(help="Labelled bags that it has not seen: a file or a folder.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write. [default: results/MODEL-on-TEST]")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON. Files are then written only with --out.")] = False,
    metric: opt.Metric = None,
    seed: opt.Seed = None,
    memory: opt.Memory = None,
    force: opt.Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Measure saved models on TEST, with bootstrap intervals and a report."""
    from milrun.core.budget import memory_budget
    from milrun.data.saved_model import load_model
    from milrun.evaluation.external_test import evaluate_model
    from milrun.experiment.config.schema import located
    from milrun.experiment.external_run import check_alike, external_run, model_facts
    from milrun.report.external_test import as_plain_data, write_evaluation
    from milrun.study.outputs import default_folder, evaluation_study, writing_in

    results, facts, stems = {}, {}, {path.stem for path in models}
    with memory_budget(memory):
        for path in models:
            loaded = load_model(path)
            data = read_for(loaded, test, reading, labeled=True)
            name = path.stem if len(stems) == len(models) else str(path)
            if len(models) == 1:
                name = loaded.about.get("method", name)
            with located(test):
                results[name], facts[name] = evaluate_model(loaded, data, seed or 0), model_facts(loaded, path)
            announce([], results[name].warnings)
            check_alike(results)
    title = f"{', '.join(path.name for path in models)} on {test.resolve().name}"
    run = external_run(results, facts, data, test, title, seed or 0, metric)
    if as_json:
        plain = {name: as_plain_data(result) for name, result in results.items()}
        print(json.dumps(plain if len(models) > 1 else plain[name], indent=2))
    if out or not as_json:
        outputs = Outputs(evaluation_study(test, reading, out, data.outcome), force, _inputs(reading, *models, test))
        folder = out or default_folder(f"{models[0].stem}-on-{test.resolve().stem}", outputs)
        with writing_in(folder, outputs):
            report = write_evaluation(run, results, folder)
        if not as_json:
            show(report)
        note(f"see {folder / 'report.html'}")


def read_training(path: Path, reading: dict[str, Any], has_second: bool = False) -> "Dataset":
    """Read the bags to learn from, and say what was found."""
    from milrun.core.dataset import TRAIN
    from milrun.data.read import read_first
    from milrun.experiment.prediction import part_of_split

    data = part_of_split(read_first(path, reading, has_second)[0], TRAIN)
    announce(data.notices, data.warnings, path)
    return data


def read_for(model: "Model", path: Path, reading: dict[str, Any], labeled: bool = False) -> "Dataset":
    """Read new bags by a model's own schema, and say what was found."""
    from milrun.core.dataset import TEST
    from milrun.data.cohort import what_was_read
    from milrun.experiment.prediction import part_of_split

    if model.schema is None:
        raise InputError("this model was fitted in Python on bags, not on a file, so it knows no columns to read")
    data = part_of_split(model.schema.read(path, labeled=labeled, **reading), TEST)
    note(what_was_read(data) or "")
    return _announced(data, path)


def _read_like(train: "Dataset", path: Path, reading: dict[str, Any]) -> "Dataset":
    from milrun.data.read import read_second

    return _announced(read_second(path, train, reading), path)


def _announced(data: "Dataset", path: Path) -> "Dataset":
    announce(data.notices, data.warnings, path)
    if extra := data.reading.get("extra columns"):
        announce([], [f"These columns are not features of the training bags, and are ignored: {extra}"], path)
    return data


def _fit(
    data: "Dataset", reading: dict[str, Any], choices: "Choices", rate: float | None, more: "Dataset | None" = None
) -> "Model":
    from milrun.experiment.comparison import check_learnable
    from milrun.experiment.prediction import fit_dataset, fit_remarks
    from milrun.learning.model import check_false_alarm_rate

    if rate is not None:
        check_learnable(data, choices.prior)  # whose messages say more, if the labels are the trouble
        check_false_alarm_rate(rate, more or data)
    announce_compiling()
    model = fit_dataset(more or data, reading, choices)
    say("\n".join(fit_remarks(data, model, choices)))
    announce([], [text for text in model.about["warnings"] if text not in (more or data).warnings])
    return model if rate is None else _at_rate(model, rate)


def _at_rate(model: "Model", rate: float) -> "Model":
    model = model.at_false_alarm_rate(rate)
    say(f"Threshold: set on held-out negatives, to flag on average at most {100 * rate:g}% of negative bags.")
    return model


def _check_classes(model: "Model", reading: dict[str, Any]) -> None:
    """Refuse options that ask a fitted model for other classes than its own."""
    positive, own = model.outcome.positive_class, list(model.classes)
    if not own:
        return
    if reading.get("positive_label", positive) != positive or set(reading.get("classes", own)) != set(own):
        classes = ", ".join(map(repr, own)) + ("" if positive is None else ", the second positive")
        raise InputError(f"--positive-label and --classes are for fitting, and this model's classes are {classes}")


def _times(listed: str | None) -> list[float]:
    try:
        return [float(time) for time in opt.names(listed) or []]
    except ValueError:
        raise InputError(f"--times takes numbers with commas between them, such as 12,60, not {listed!r}") from None


def _heatmap_paths(
    target: "Dataset", outcome: "Outcome", folder: Path | None, chosen: str | None
) -> dict[int, list[Path]]:
    """Each bag's picture, for each target that is drawn, by its position."""
    if folder is None:
        if chosen:
            raise InputError("--heatmap-targets chooses what --heatmaps draws, and that is not given")
        return {}
    if target.coordinates is None:
        remedy = "the new bags need columns x and y, or else the ones that --coordinates names"
        if target.rows is None and not target.feature_names:
            remedy = "these files have none, so save them with an array `coords`"
        raise InputError(f"--heatmaps needs each instance's coordinates; {remedy}")
    from milrun.report.plots.heatmaps import heatmap_paths

    ids = target.ids if target.sources is None else list(dict.fromkeys(target.sources))
    names = [part.name for part, _, _ in outcome.targets(outcome.unknown(0))]
    wanted = opt.names(chosen) or names
    if strangers := [name for name in wanted if name not in names]:
        raise InputError(unknown("target", strangers[0], names))
    if not chosen and len(names) > _MOST_DRAWN:
        raise InputError(f"the model has {len(names)} targets; name those to draw with --heatmap-targets")
    if len(names) == 1:
        return {0: heatmap_paths(ids, folder)}
    paths = heatmap_paths([f"{name[:20]} {bag}" for name in wanted for bag in ids], folder)
    return {names.index(name): paths[n * len(ids) : (n + 1) * len(ids)] for n, name in enumerate(wanted)}


def _inputs(reading: dict[str, Any], *paths: Path | None) -> list[Path]:
    return [Path(path) for path in (*paths, *reading.get("labels", []), reading.get("splits")) if path]


def _check_tables(paths: list[Path], outputs: Outputs) -> None:
    """Refuse before the work what would fail, or destroy something, after it."""
    taken = [path.resolve() for path in outputs.inputs]
    for path in paths:
        if path.resolve() in taken:
            raise InputError(f"writing {path} would overwrite another of this command's files")
        if any(folder.is_dir() and folder in path.resolve().parents for folder in taken):
            raise InputError(f"{path} is in a folder of bags, where it could replace a bag or pass for one")
        if path.suffix.lower() not in (".csv", ".txt", ""):
            raise InputError(f"the predictions are written as CSV, so {path} should end in .csv")
        outputs.check([path])
        path.parent.mkdir(parents=True, exist_ok=True)
        taken.append(path.resolve())

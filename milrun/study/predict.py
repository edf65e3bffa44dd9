"""`predict`: the scores of new bags, by a saved model or by one that is fitted first."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from milrun.core.budget import memory_budget
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, located
from milrun.core.outcomes.outcome import Outcome
from milrun.data.schema import load_model
from milrun.evaluation.external_test import drift_warning
from milrun.experiment.config.plug_ins import plug_in_errors
from milrun.files import Outputs, is_model_file, write_csv, writing
from milrun.learning.predictions import Predictions
from milrun.methods.registry import needs_target_sample
from milrun.study.console import announce, print_result
from milrun.study.fit import at_false_alarm_rate, estimator_for, fit_and_announce
from milrun.study.instances import Maps, by_file, instance_frame, write_scores_by_kind
from milrun.study.options import FitOptions
from milrun.study.outputs import study_of_data
from milrun.study.reading import check_learnable, read_for_model, read_like, read_training


def predict(
    train: Path,
    new: Path,
    out: Path,
    *,
    instance_scores: Path | None = None,
    heatmaps: Path | None = None,
    heatmap_targets: Sequence[str] = (),
    geojson: Path | None = None,
    slides: Path | None = None,
    times: Sequence[float] = (),
    **flags: Any,
) -> Predictions:
    """Predict the bags at `new`, and write the table `out`. `train` is a saved model, or the bags to learn from.

    The `flags` are the fields of `FitOptions`, and the reading options.
    """
    options, tables = FitOptions(**flags), [out, instance_scores] if instance_scores else [out]
    by_kind = [out.with_name(f"{out.stem}-by-annotation.{kind}") for kind in ("csv", "png") if "explain_by" in flags]
    if slides and not (heatmaps or geojson):
        heatmaps = out.with_name(f"{out.stem}-heatmaps")
    maps = Maps(heatmaps, geojson, slides, heatmap_targets)
    outputs = options.outputs(study_of_data(new, options.read_options, out.parent), train, new)
    if not train.exists():
        raise InputError(f"{train}: there is no such model, file or folder")
    _check_tables(tables + by_kind[:1], outputs)
    with memory_budget(options.memory):
        if is_model_file(train):
            if "method" in flags or options.prior is not None or not options.scale or options.seed:
                raise InputError("--method, --prior, --no-scale and --seed are for fitting, and this model is fitted")
            model = load_model(train, options.device)
            _check_classes(model.outcome, options.read_options)
            target = read_for_model(model, new, options.read_options)
            pictures = maps.prepare(target, model.outcome)
            model = at_false_alarm_rate(model, options.false_alarm_rate)
        else:
            if options.prior is not None and "prior" not in estimator_for(options)._settable_params():
                raise InputError(f"{options.method} uses no prior; leave out --prior, or choose auto or milud")
            data = read_training(train, options.read_options)
            check_learnable(data, options.prior)
            target = read_like(data, new, options.read_options)
            pictures = maps.prepare(target, data.outcome)
            if times:
                data.outcome.at_times(times)  # so that it fails before the fit
            adapts = needs_target_sample(options.method) and not data.one_class
            model = fit_and_announce(data, options, target if adapts else None)
        outputs = replace(outputs, study=study_of_data(new, options.read_options, out.parent, model.outcome))
        outputs.check([*tables, *by_kind, *pictures])
        with located(new):
            announce(model.check_new(target), [], new)
        drift = drift_warning(model, target)
        print_result("Shift: detected." if drift else "Shift: none detected.")
        announce([], drift)
        with plug_in_errors(options.method):
            predictions = model.predictions(target, instances=bool(instance_scores or by_kind or pictures), times=times)
    with writing(outputs):
        write_csv(_bag_frame(predictions, target), out)
        print_result(f"Wrote {out}: {predictions.summary()}.")
        if instance_scores:
            write_csv(instance_frame(predictions, target), instance_scores)
        if by_kind:
            write_scores_by_kind(predictions, target, *by_kind)
        maps.write(by_file(predictions, target))
    return predictions


def _check_tables(paths: list[Path], outputs: Outputs) -> None:
    """Refuse before the work what would fail, or destroy something, after it."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("the instance scores would overwrite the predictions; name two files")
    outputs.check(paths)
    for path in paths:
        if any(folder.resolve() in path.resolve().parents for folder in outputs.inputs):
            raise InputError(f"{path} is in a folder of bags, where it could replace a bag or pass for one")
        if path.suffix.lower() not in (".csv", ".txt", ""):
            raise InputError(f"the predictions are written as CSV, so {path} should end in .csv")
        path.parent.mkdir(parents=True, exist_ok=True)


def _check_classes(outcome: Outcome, reading: dict[str, Any]) -> None:
    """Refuse options that ask a fitted model for other classes than its own."""
    positive, classes = outcome.positive_class, outcome.class_names
    asked = reading.get("positive_label", positive), set(reading.get("classes", classes))
    if classes and asked != (positive, set(classes)):
        names = ", ".join(map(repr, classes)) + ("" if positive is None else ", the second positive")
        raise InputError(f"--positive-label and --classes are for fitting, and this model's classes are {names}")


def _bag_frame(predictions: Predictions, data: Dataset) -> pd.DataFrame:
    """The table that `predict` writes. A bag with no instances has a row with only its id."""
    frame = predictions.to_frame()
    if not data.empty:
        return frame
    whole_numbers = dict.fromkeys(frame.select_dtypes("integer"), "Int64")
    return pd.concat([frame.astype(whole_numbers), pd.DataFrame({"bag": data.empty})], ignore_index=True)

"""`inspect`: how a file of bags is understood, or what a saved model is."""

from pathlib import Path
from typing import Any

from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.data.read import read_bags
from milrun.files import is_model_file
from milrun.study.console import print_result


def inspect(file: Path, **reading: Any) -> dict[str, Any]:
    """The facts about a file or folder of bags, or about a saved model, as JSON can hold them."""
    if not is_model_file(file):
        return _facts_of_bags(read_bags(file, **reading))
    if reading:
        raise InputError(f"--{next(iter(reading)).replace('_', '-')} is for reading bags, and {file} is a model")
    return _facts_of_model(file)


def _facts_of_bags(dataset: Dataset) -> dict[str, Any]:
    sizes = dataset.bags.sizes
    return {
        **dataset.counts(),
        "instances a bag": f"{sizes.min()} to {sizes.max()}, mean {sizes.mean():.1f}",
        "setting": dataset.setting,
        "task": dataset.outcome.task,
        "targets": [target.name for target, _, _ in dataset.outcome.targets(dataset.labels) if target.name],
        "events": dataset.counts().get("events"),
        **dataset.reading,
        "classes": dataset.class_counts(),
        "groups": dataset.group_count(),
        "flow": dataset.flow,
        "feature_names": dataset.feature_names,
        "notices": dataset.notices,
        "warnings": dataset.warnings,
    }


def _facts_of_model(file: Path) -> dict[str, Any]:
    from milrun.data.schema import load_model  # which imports every method

    model = load_model(file)
    return {
        **model.about,
        "method": model.about.get("method", type(model.estimator).__name__),
        "chosen": model.chosen,
        "target": model.outcome.name or None,
        "task": model.outcome.task,
        "covariates": ", ".join(model.covariates) or None,
        "positive class": model.outcome.positive_class,
        "standardised": bool(model.preprocessing.scaler),
        "calibrated": bool(model.calibration),
        "false-alarm rate": model.false_alarm_rate,
    }


def print_facts(facts: dict[str, Any]) -> None:
    """Print what `inspect` returns, a line for each fact."""
    # The label column shows the targets, and only survival has events.
    facts = {name: value for name, value in facts.items() if name != "targets" and (name, value) != ("events", None)}
    notices, warnings, names = (facts.pop(key, None) or [] for key in ("notices", "warnings", "feature_names"))
    flow = facts.pop("flow", {})
    if names:
        facts["feature columns"] = ", ".join(names if len(names) <= 12 else [*names[:6], "…", *names[-3:]])
    if any(step.startswith("Left out") or "merging" in step for step in flow):
        facts["flow"] = "; ".join(f"{step}: {count:,}" for step, count in flow.items())
    width = max(20, *(len(name) + 1 for name in facts))
    for name, value in facts.items():
        print_result(f"{name + ':':<{width}} {_as_text(value)}")
    for kind, texts in (("notice", notices), ("warning", warnings)):
        for text in texts:
            print_result(f"{kind}: {text}")


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {item}" for key, item in value.items()) or "none"
    return {None: "none", True: "yes", False: "no"}[value] if isinstance(value, bool | None) else str(value)

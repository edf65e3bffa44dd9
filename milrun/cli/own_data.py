"""The commands that look at a user's data as a whole: `inspect` and `compare`."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from milrun.cli import options as opt
from milrun.core.errors import InputError, MemoryBudgetError
from milrun.core.files import Outputs
from milrun.study.console import announce, note, say, show


@opt.with_reading_flags
def inspect(
    file: Annotated[Path, Argument(help="A file or folder of bags, or a saved model.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show how a file is understood, and check it for leaks."""
    from milrun.learning.model_file import is_model_file

    is_model = is_model_file(file)
    if is_model:
        if reading:
            raise InputError(f"--{next(iter(reading)).replace('_', '-')} is for reading bags, and {file} is a model")
        from milrun.data.saved_model import load_model
        from milrun.experiment.prediction import describe_model

        facts = describe_model(load_model(file))
    else:
        facts = _describe_bags(file, reading)
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    notices, warnings, names = (facts.pop(key, None) or [] for key in ("notices", "warnings", "feature_names"))
    flow = facts.pop("flow", {})
    if not is_model:  # the label column shows the targets
        facts = {
            name: value for name, value in facts.items() if name != "targets" and (name, value) != ("events", None)
        }
    if names:
        facts["feature columns"] = ", ".join(names if len(names) <= 12 else [*names[:6], "…", *names[-3:]])
    width = max(20, *(len(name) + 1 for name in facts))
    for name, value in facts.items():
        say(f"{name + ':':<{width}} {_shown(value)}")
    if any(step.startswith("Left out") or "merging" in step for step in flow):
        say(f"{'flow:':<{width}} {'; '.join(f'{step}: {count:,}' for step, count in flow.items())}")
    for kind, texts in (("notice", notices), ("warning", warnings)):
        for text in texts:
            say(f"{kind}: {text}")


def _describe_bags(file: Path, reading: dict[str, Any]) -> dict[str, Any]:
    from milrun.data.read import read_bags

    dataset = read_bags(file, **reading)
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


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {item}" for key, item in value.items()) or "none"
    return {None: "none", True: "yes", False: "no"}[value] if isinstance(value, bool | None) else str(value)


@opt.with_reading_flags
def compare(
    file: Annotated[Path, Argument(help="A file or folder of bags.")],
    test: Annotated[Path | None, Option(metavar="FILE", help="Also fit on all of FILE, and test on these.")] = None,
    out: opt.Out = None,
    quick: opt.Quick = False,
    trials: opt.Trials = None,
    seed: opt.Seed = None,
    methods: opt.Methods = None,
    metric: opt.Metric = None,
    prior: opt.Prior = None,
    scale: opt.Scale = True,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
    memory: opt.Memory = None,
    force: opt.Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Compare the methods that suit a file, with tuning and significance tests."""
    from milrun.core.budget import memory_budget
    from milrun.data.read import read_first, read_second
    from milrun.experiment.comparison import comparison_config, leading_with, save_config
    from milrun.experiment.config.loading import Experiment
    from milrun.experiment.config.schema import located
    from milrun.experiment.run.plan import dataset_facts
    from milrun.study.outputs import default_folder, evaluation_study, remove_report, study_of_run, writing_in
    from milrun.study.running import run_experiment

    with memory_budget(memory):
        data, of_file = read_first(file, reading, has_second=test is not None)
        if data.splits is not None and (trials or 1) > 1:
            raise InputError("--trials repeats cross-validation, but given splits are each run once; leave it out")
        content, remarks = comparison_config(data, file, of_file, opt.names(methods), prior, scale)
        external = test and read_second(test, data, reading, labeled=True)  # so that it fails before the long run
    content |= {"trials": trials or (1 if quick else content["trials"]), "seed": seed or 0}
    if metric:
        content["report"]["metrics"] = leading_with(metric, content["report"]["metrics"], data)
    experiment = Experiment.from_dict(content, Path())
    folder = out or default_folder(
        experiment.slug, Outputs(study_of_run({"config": content, "datasets": {content["name"]: dataset_facts(data)}}))
    )
    if test:
        inputs = [file, test, *map(Path, reading.get("labels", []))]
        of_test = Outputs(evaluation_study(test, reading, folder / "test", data.outcome), force, inputs)
        writing_in(folder / "test", of_test)
    say("\n".join([*remarks, ""]))
    finished = run_experiment(experiment, folder, jobs, scheduler, memory, loaded={content["name"]: data}, force=force)
    trained_on = {"training": [finished.info["datasets"][content["name"]]["sha256"]]}
    remove_report(folder / "test", unless=trained_on)
    command = shlex.join(["milrun", "run", str(save_config(content, folder)), "--out", str(folder)])
    if test and external:
        from milrun.data.cohort import what_was_read
        from milrun.evaluation.external_test import evaluate_model
        from milrun.experiment.external_run import external_run
        from milrun.experiment.prediction import Choices, fit_dataset
        from milrun.report.external_test import write_evaluation

        with memory_budget(memory):
            sound = finished.trials.query("status == 'ok'")["method"].unique()
            results = {}
            for name in sound:
                try:
                    entry = finished.info["methods"][name]
                    choices = Choices(entry["method"], prior, scale, seed or 0, covariates=entry["covariates"])
                    model = fit_dataset(data, reading, choices)
                    with located(test):
                        results[name] = evaluate_model(model, external, seed or 0)
                except MemoryBudgetError as error:
                    announce([], [f"{name} is left out of this test: {error}."], test)
        if results:
            title = f"Fitted on {file.resolve().name}, tested on {test.resolve().name}"
            note(f"{test}: {what_was_read(external)}")
            fitted = {name: finished.info["methods"][name] for name in results}
            lead = metric if any(metric in result.metrics for result in results.values()) else None
            run = external_run(results, fitted, external, test, title, seed or 0, lead, data.warnings)
            announce(external.notices, run.info["datasets"][run.info["config"]["name"]]["warnings"], test)
            with writing_in(folder / "test", Outputs(of_test.study | trained_on, force, inputs)):
                show(write_evaluation(run, results, folder / "test"))
            note(f"see {folder / 'test' / 'report.html'}")
    say(f"To repeat or change this comparison: {command}")
    raise Exit(0 if finished.complete else 1)

"""`reproduce`: the shipped experiments, and a user's method beside their stored trials."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from milrun.core.budget import memory_budget
from milrun.core.errors import InputError, refuse_unknown
from milrun.data.catalogue.entries import catalogue
from milrun.experiment.config.loading import QUICK, Experiment, Overrides, load_experiment
from milrun.experiment.run.plan import make_plan
from milrun.experiment.store.records import Run
from milrun.files import Outputs, writing
from milrun.study.console import print_result
from milrun.study.options import RunOptions
from milrun.study.reproduction.claims import CLAIMS_NOTE, judge_claims, write_claims
from milrun.study.reproduction.experiments import shipped_experiments
from milrun.study.reproduction.stored import plan_beside_stored
from milrun.study.run import run_plan


def reproduce(name: str, out: Path | None = None, **flags: Any) -> list[Run]:
    """Run the shipped experiment of this `name`, or "all" of them. The `flags` are the fields of `RunOptions`.

    With `add`, only those methods are run, and the stored trials of the others are shown beside them.
    """
    options, shipped = RunOptions(**flags), shipped_experiments()
    refuse_unknown("experiment", [name], [*shipped, "all"])
    with memory_budget(options.memory):
        if name == "all":
            return _reproduce_all(out or Path("results", QUICK if options.quick else ""), options)
        experiment = load_experiment(shipped[name], options.set)
        if options.add:
            return [run_plan(plan_beside_stored(experiment, options, options.add), out, options).run]
        return [run_plan(make_plan(experiment.narrowed(options)), out, options).run]


def _reproduce_all(root: Path, options: RunOptions) -> list[Run]:
    """Run every experiment in a folder of its own, and then judge the papers' claims."""
    if options.add or options.set:
        flag = "--add" if options.add else "--set"
        raise InputError(f"{flag} takes one experiment at a time; `milrun list experiments` has their names")
    runs = {}
    for experiment in _all_narrowed(options):
        # Experiments overlap, and a trial is the same wherever it is run.
        others = [root / name for name in shipped_experiments() if name != experiment.slug]
        runs[experiment.slug] = run_plan(make_plan(experiment), root / experiment.slug, options, others).run
    claims = judge_claims(runs)
    with writing(Outputs({"run": ["claims"]}, options.force)):
        write_claims(claims, root)
    for claim in claims:
        print_result(f"{claim.qualified_verdict.upper()}: {claim.claim}\n{claim.evidence}\n")
    print_result(f"{CLAIMS_NOTE} The rules are in {root / 'claims.md'}.")
    return list(runs.values())


def _all_narrowed(overrides: Overrides) -> list[Experiment]:
    """Each shipped experiment cut down to those of the named datasets and methods that it has, if it has any."""
    experiments = [load_experiment(path) for path in shipped_experiments().values()]
    datasets, methods, narrowed = overrides.datasets or [], overrides.methods or [], []
    refuse_unknown("dataset", datasets, catalogue())
    refuse_unknown("method", methods, (spec.name for item in experiments for spec in item.config.methods))
    for experiment in experiments:
        its_datasets = [spec.name for spec in experiment.config.datasets if spec.name in datasets]
        its_methods = [spec.name for spec in experiment.config.methods if spec.name in methods]
        if (its_datasets or not datasets) and (its_methods or not methods):
            narrowed.append(experiment.narrowed(replace(overrides, datasets=its_datasets, methods=its_methods)))
            narrowed[-1].require_extras()  # now, rather than hours into the run
    if not narrowed:
        raise InputError("no experiment has both those datasets and those methods")
    return narrowed

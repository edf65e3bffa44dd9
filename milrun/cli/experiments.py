"""The commands `reproduce`, `run` and `report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from milrun.cli import options as opt
from milrun.core.errors import InputError, unknown
from milrun.core.files import Outputs, writing
from milrun.study.console import show

Add = Annotated[list[str] | None, Option(metavar="module:Class", help="A method of your own. May be repeated.")]


def reproduce(
    name: Annotated[str, Argument(help="An experiment from `milrun list experiments`, or all.")],
    out: opt.Out = None,
    quick: opt.Quick = False,
    trials: opt.Trials = None,
    seed: opt.Seed = None,
    datasets: opt.Datasets = None,
    methods: opt.Methods = None,
    add: Add = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
    memory: opt.Memory = None,
    force: opt.Force = False,
) -> None:
    """Run a shipped experiment, or all of them.

    With --add, only that method is run, and the report sets it beside the stored trials of the others.
    """
    from milrun.experiment.config.loading import load_experiment
    from milrun.reproduction.claims import claims_table, judge_claims, write_claims
    from milrun.reproduction.experiments import narrow_all, shipped_experiments
    from milrun.reproduction.stored import Stored
    from milrun.study.running import run_experiment

    shipped = shipped_experiments()
    if name not in (*shipped, "all"):
        raise InputError(unknown("experiment", name, [*shipped, "all"]))
    if add:
        if name == "all":
            raise InputError("--add takes one experiment at a time; `milrun list experiments` has their names")
        stored = Stored.load(name, opt.names(methods))
        experiment = stored.common(load_experiment(shipped[name]), quick, trials, seed, opt.names(datasets))
        finished = run_experiment(
            stored.newcomers(experiment, add), out, jobs, scheduler, memory, stored=stored, force=force
        )
        raise Exit(0 if finished.complete else 1)
    if name != "all":
        return run(shipped[name], out, quick, trials, seed, datasets, methods, None, jobs, scheduler, memory, force)
    root, runs = out or Path("results"), {}
    experiments = [load_experiment(path) for path in shipped.values()]
    for experiment in narrow_all(experiments, quick, trials, seed, opt.names(datasets), opt.names(methods)):
        # Experiments overlap, and a trial is the same wherever it is run.
        others = [root / other for other in shipped if other != experiment.slug]
        runs[experiment.slug] = run_experiment(
            experiment, root / experiment.slug, jobs, scheduler, memory, others, force=force
        )
    claims = judge_claims(runs)
    with writing(Outputs({"run": ["claims"]}, force)):
        write_claims(claims, root)
    show(claims_table(claims))
    raise Exit(0 if all(finished.complete for finished in runs.values()) else 1)


def run(
    config: Annotated[Path, Argument(help="A YAML config.")],
    out: opt.Out = None,
    quick: opt.Quick = False,
    trials: opt.Trials = None,
    seed: opt.Seed = None,
    datasets: opt.Datasets = None,
    methods: opt.Methods = None,
    add: Add = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
    memory: opt.Memory = None,
    force: opt.Force = False,
) -> None:
    """Run the experiment that a config describes. Running it again resumes."""
    from milrun.experiment.config.loading import load_experiment
    from milrun.study.running import run_experiment

    experiment = load_experiment(config).narrowed(quick, trials, seed, opt.names(datasets), opt.names(methods))
    finished = run_experiment(experiment.adding(add or []), out, jobs, scheduler, memory, force=force)
    raise Exit(0 if finished.complete else 1)


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="The output folders of one or more runs.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write; by default, the one run's folder.")] = None,
    methods: Annotated[str | None, Option(metavar="a,b", help="Report only these methods, in this order.")] = None,
    datasets: Annotated[str | None, Option(metavar="a,b", help="Report only these datasets.")] = None,
    percent: Annotated[bool | None, Option(help="Print shares as percentages.", show_default=False)] = None,
    digits: Annotated[int | None, Option(min=0, max=9, metavar="N", help="Digits after the point.")] = None,
    transpose: Annotated[bool | None, Option(help="Give each method a row.", show_default=False)] = None,
    force: opt.Force = False,
) -> None:
    """Rebuild the tables and figures from the stored trials. Several runs are joined on the splits that they share."""
    from milrun.study.running import report_runs

    style = {"percent": percent, "digits": digits, "transpose": transpose}
    raise Exit(0 if report_runs(folders, out, opt.names(methods), opt.names(datasets), force, **style).complete else 1)

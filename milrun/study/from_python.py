"""Running a config from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from milrun.core.errors import InputError
from milrun.experiment.config.loading import load_experiment
from milrun.report.output import Findings
from milrun.reproduction.published import published_for
from milrun.study.running import run_experiment


def run_config(
    config: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    quick: bool = False,
    trials: int | None = None,
    seed: int | None = None,
    datasets: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    add: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    memory: str | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """Run a config as `milrun run` does, and return its summary. Calling it again resumes.

    Progress, warnings and the causes of failed trials go to stderr.

    Parameters
    ----------
    config : str or path
        A YAML config.
    out : str or path, optional
        The folder for the trials and the report; by default `results/NAME`.
    quick : bool, default False
        Run only what the config's `quick` names.
    trials, seed : int, optional
        In place of the config's.
    datasets, methods : list of str, optional
        Run only these.
    add : list of str, optional
        Further methods, each as `module:Class`.
    jobs : int, optional
        Worker processes; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    memory : str, optional
        Each process's memory budget, such as "8GB".
    force : bool, default False
        Replace files that milrun did not write for this study.

    Returns
    -------
    DataFrame
        The content of summary.csv: a row for each dataset, setting, method and metric.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     config = pathlib.Path(folder, "study.yaml")
    ...     _ = config.write_text("{datasets: musk1, protocol: {kind: holdout}, methods: citation-knn, trials: 2}")
    ...     table = run_config(config, out=pathlib.Path(folder, "out"), jobs=1)
    >>> table.query("metric == 'auc'")[["dataset", "method", "trials"]].values.tolist()
    [['musk1', 'citation-knn', 2]]
    """
    for name, value, least in (("trials", trials, 1), ("seed", seed, 0), ("jobs", jobs, 1)):
        if value is not None and value < least:
            raise InputError(f"{name} is {value}, but should be at least {least}")
    datasets, methods, add = ([names] if isinstance(names, str) else names or [] for names in (datasets, methods, add))
    experiment = load_experiment(Path(config)).narrowed(quick, trials, seed, datasets, methods).adding(add)
    run = run_experiment(experiment, Path(out) if out else None, jobs, scheduler, memory, from_python=True, force=force)
    return Findings(run, published_for(run)).summary()

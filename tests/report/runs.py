"""Made-up runs for the report's tests, and ways to read what is made of them."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.console import Console

from milrun.core.outcomes.kinds import to_plain
from milrun.core.table import BagTable
from milrun.experiment.config.schema import Config
from milrun.experiment.store.records import FORMAT, OK, Run, to_frame
from milrun.learning.predictions import Predictions
from milrun.report.analysis.scores import reported
from milrun.report.document.terminal import for_terminal
from milrun.report.output import Results
from milrun.report.tables.means import score_table
from milrun.study.reproduction.published import published_for

NOISE = np.array([-0.01, 0.0, 0.01, 0.005, -0.005, 0.0])
TEN_FOLDS = {"kind": "cross-validation", "folds": 10}  # as in MICS's Table 3
ODD_NAMES = [
    "=1+1",
    "<b id=injected>&amp;",
    "a|b_c *d* [e](f)",
    "$x^{$ \\end{table} 100%",
    "../up\nline\x1b[31m",
    "_ε中é",
]


def around(mean, turn=0):
    """Six scores with this mean. Different turns keep two methods' differences from being constant."""
    return list(mean + np.roll(NOISE, turn))


def make_run(cells, settings=(), stand_ins=None, selections=None, trials=None, protocol=None, **report):
    """`cells` maps a dataset, or (dataset, *settings), to each method's trials: an accuracy, metrics, or a status."""
    records = []
    for place, methods in cells.items():
        dataset, *values = place if isinstance(place, tuple) else [place]
        for method, outcomes in methods.items():
            for trial, outcome in enumerate(outcomes):
                record = {"dataset": dataset, **dict(zip(settings, values, strict=True)), "method": method}
                if isinstance(outcome, str):
                    records.append(record | {"trial": trial, "status": outcome})
                    continue
                metrics = outcome if isinstance(outcome, dict) else {"accuracy": round(outcome, 10)}
                facts = {"trial": trial, "status": OK, "seconds": 0.5, "test_ratio": 1.0, "params": '{"C": 10}'}
                records.append(record | facts | metrics)
    frame = to_frame(records, list(settings))
    datasets, names = list(frame["dataset"].unique()), list(frame["method"].unique())
    config = Config(
        name="study",
        datasets=datasets,
        protocol=protocol or {"kind": "holdout"},
        methods=names,
        trials=trials or int(frame["trial"].max()) + 1,
        report={"test": "paired", **report},
    )
    info = {
        "format": FORMAT,
        "config": config.model_dump(mode="json"),
        "settings": list(settings),
        "methods": {name: {"method": name, "selection": (selections or {}).get(name, "cv")} for name in names},
        "datasets": {name: {"stand_in": (stand_ins or {}).get(name)} for name in datasets},
        "versions": {"milrun": "0"},
        "hardware": {"cores": 1},
    }
    return Run(frame, info)


def odd_run():
    """A run with awkward text in every place that a user can name."""
    methods = {name: around(0.5 + 0.05 * number, number) for number, name in enumerate(ODD_NAMES)}
    methods[ODD_NAMES[0]][0] = "failed: <img id=injected> | $"
    cells = {(ODD_NAMES[number % 2 + 3], value): methods for number, value in enumerate(ODD_NAMES)}
    figure = {"name": "odd", "x": "flavour", "kind": "bars"}
    run = make_run(cells, ["flavour"], groups={ODD_NAMES[1]: [ODD_NAMES[3]]}, figures=[figure])
    run.info["config"]["title"] = " ".join(ODD_NAMES)
    return run


def mixed_run():
    values = [(True, 0.1, "none"), (False, 1e-05, 3), ("none", "none", "-x"), (True, 2, "=y"), (False, -1e-05, 0.5)]
    return make_run({("d", *row): {"a": around(0.7), "b": around(0.6, 1)} for row in values}, ["flag", "size", "mode"])


def contents(folder: Path):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def table_of(run):
    return score_table(reported(run, published_for(run))[0])


def texts(run):
    table = table_of(run)
    return {" ".join(row.labels): [entry.text for entry in row.entries] for row in table.rows + table.summary}


def on_terminal(run):
    console = Console(width=80, file=io.StringIO())
    console.print(for_terminal(Results(run).report()))
    return console.file.getvalue()


def predictions_of(outcome, truth, scores, calibrated=None, ids=None, **columns):
    """Predictions for bags with these labels. `columns` are those of a `BagTable`."""
    ids = [f"b{number}" for number in (range(len(truth)) if ids is None else ids)]
    return Predictions(BagTable(ids, outcome, np.asarray(truth), **columns), np.asarray(scores), calibrated)


def run_of(methods, **report):
    """A run of one dataset, from each method's predictions in each trial."""
    trials = {name: [found.metrics() | {"test_ratio": 0.25} for found in own] for name, own in methods.items()}
    run = make_run({"d": trials}, **{"test": "corrected", **report})
    every = [found for own in methods.values() for found in own]
    run.info["datasets"]["d"]["outcome"] = to_plain(every[0].table.outcome)
    return replace(run, predictions=dict(enumerate(every)))

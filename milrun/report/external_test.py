"""The files of `evaluate` and `compare --test`: those of a run's report, with evaluation.json and predictions.csv."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import RenderableType

from milrun.core.files import write_atomically
from milrun.evaluation.external_test import Evaluation
from milrun.experiment.store.records import Run, write_csv
from milrun.report.output import write_report

_INDEX = "evaluation.json"


def as_plain_data(result: Evaluation) -> dict[str, dict[str, float | None]]:
    """Each metric's `value`, `low` and `high`, as JSON can hold them."""
    return {
        name: {end: None if np.isnan(value) else value for end, value in interval._asdict().items()}
        for name, interval in result.metrics.items()
    }


def write_evaluation(run: Run, results: dict[str, Evaluation], folder: Path) -> RenderableType:
    """Write the files of the `run` that was made of `results`, and return its report for the terminal."""
    [facts] = run.info["datasets"].values()
    metrics = {name: as_plain_data(result) for name, result in results.items()}
    index = {"warnings": facts["warnings"], "metrics": metrics, **run.info}
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / _INDEX, json.dumps(index, indent=2, ensure_ascii=False) + "\n")
    frames = {name: result.predictions.to_frame(truth=True) for name, result in results.items()}
    write_csv(pd.concat(frames, names=["method"]).reset_index("method"), folder / "predictions.csv")
    return write_report(run, folder, prefix="")

"""A `Run`, which holds the records of an experiment's trials, and its form on disk as trials.csv and run.json."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import pandas as pd
from pydantic import ValidationError

from milrun.core.errors import InputError, explain
from milrun.core.outcomes.classes import classes_outcome
from milrun.core.outcomes.kinds import from_plain
from milrun.core.outcomes.metrics import METRIC_INFO
from milrun.core.outcomes.outcome import Outcome
from milrun.evaluation.resampling import Resampled
from milrun.experiment.config.schema import Config
from milrun.files import write_csv, write_json
from milrun.learning.predictions import Predictions

FORMAT = 4  # of the trial store and of run.json
# trials.csv always has these metrics, and the others if they apply.
FIRST_METRICS = ("accuracy", "balanced_accuracy", "auc", "f1")
OK, PENDING, FAILED, UNAVAILABLE = "ok", "pending", "failed", "unavailable"  # the last two are followed by ": cause"

EXTERNAL_TEST = "external-test"  # the protocol of a run whose one trial is a fitted model on a test set

_PARTS_OF_INFO = ("format", "config", "settings", "methods", "datasets", "versions", "hardware")
_TEXT_COLUMNS = ("dataset", "method", "params", "status", "warnings")


@dataclass(frozen=True, eq=False)
class Run:
    """Everything that a report is made from.

    `trials` has a row for every planned trial, in the config's order: `dataset`, each of `settings`, `method`,
    `trial`, the metrics (NaN unless `status` is OK), `seconds`, `params` (JSON), `status`, `test_ratio` (test bags
    over training bags), `warnings`, and any extra metrics.

    `info` is run.json: `format`, `config` (resolved), `settings`, `methods` (name: `method`, `selection`, `code`),
    `datasets` (name: `sha256`, `counts` and `outcome` if it was available, `stand_in`, and perhaps `groups`, `notices`
    and `warnings`), `versions`, `hardware` and, once the run has ended, `timing` (`wall_seconds`, `jobs`, `computed`,
    `reused`, `peak_worker_bytes`). Plug-ins add `protocol_code` and `tracebacks` (`method`, `text`, `trials`).

    `predictions` are by position in `trials`, for the trials that have any. They are None if they were not kept.
    `resamples` are those of the test bags of each dataset and setting, if a report has made them. They are not stored.
    """

    trials: pd.DataFrame
    info: dict[str, Any]
    predictions: dict[int, Predictions] | None = None
    resamples: dict[tuple[str, ...], Resampled] = field(default_factory=dict)

    def outcome(self, dataset: str) -> Outcome:
        """A dataset's target."""
        return outcome_of(self.info["datasets"][dataset])

    @property
    def settings(self) -> list[str]:
        """The names of the swept settings."""
        return list(self.info["settings"])

    @property
    def quick(self) -> bool:
        """Whether `--quick` cut it short."""
        return bool(self.info.get("quick"))

    @property
    def complete(self) -> bool:
        """Whether every planned trial has a result."""
        return bool((self.trials["status"] == OK).all())


def outcome_of(facts: dict[str, Any]) -> Outcome:
    """The outcome of a dataset, from what run.json says of it. Formats 1 and 2 knew only classes."""
    classes = facts.get("classes", ["negative", "positive"])
    return cast(Outcome, from_plain(facts["outcome"])) if "outcome" in facts else classes_outcome(classes)


def to_frame(records: list[dict[str, Any]], settings: list[str]) -> pd.DataFrame:
    """Records as the table that `Run.trials` describes."""
    extras = [name for name in METRIC_INFO if name not in FIRST_METRICS and any(name in record for record in records)]
    columns = ["dataset", *settings, "method", "trial", *FIRST_METRICS, "seconds", "params", "status"]
    filled = [{"params": "{}", "warnings": "", **record} for record in records]
    frame = pd.DataFrame(filled, columns=[*columns, "test_ratio", "warnings", *extras])
    return frame.astype(dict.fromkeys([*FIRST_METRICS, "seconds", "test_ratio", *extras], float))


def write_records(run: Run, folder: Path) -> None:
    """Write trials.csv and run.json."""
    write_csv(run.trials, folder / "trials.csv")
    write_json(run.info, folder / "run.json")


@contextmanager
def parsing(complaint: str, advice: str = "") -> Iterator[None]:
    """Turn an error that malformed content raises in this block into an `InputError`: complaint, cause and advice."""
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        raise InputError(f"{complaint} ({explain(error)}){advice}") from error
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, zlib.error) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).strip()
        raise InputError(f"{complaint} ({cause}){advice}") from error


def read_info(folder: Path) -> dict[str, Any]:
    """The content of run.json, of which the parts and the config are checked."""
    path = folder / "run.json"
    with parsing(f"{path} is damaged, or is not milrun's"):
        info = dict(json.loads(path.read_bytes()))
        refuse_newer(int(info["format"]), path)
        if missing := [part for part in _PARTS_OF_INFO if part not in info]:
            raise KeyError(missing[0])
        Config.model_validate(info["config"])
    return info


def read_records(folder: Path) -> Run:
    """The run that `write_records` wrote."""
    info, path = read_info(folder), folder / "trials.csv"
    with parsing(f"{path} is damaged, or does not match run.json"):
        unescape = dict.fromkeys(_TEXT_COLUMNS, lambda cell: cell.removeprefix("'"))
        trials = pd.read_csv(path, converters=unescape, keep_default_na=False, na_values=[""])
        _check_trials(trials, info)
    return Run(trials, info)


def _check_trials(trials: pd.DataFrame, info: dict[str, Any]) -> None:
    """Raise a `KeyError` or a `ValueError` for a table that is not as `Run.trials` describes."""
    if missing := [name for name in to_frame([], info["settings"]) if name not in trials]:
        raise KeyError(missing[0])
    if trials.empty:
        raise ValueError("it has no trials")
    valid_cells = {
        "dataset": trials["dataset"].isin(info["datasets"]),
        "method": trials["method"].isin(info["methods"]),
        "trial": pd.to_numeric(trials["trial"], errors="coerce").notna(),
        "status": trials["status"].fillna("").str.match(f"{OK}$|{PENDING}$|{FAILED}: |{UNAVAILABLE}: "),
    }
    for name in {*METRIC_INFO, "seconds", "test_ratio"}.intersection(trials):
        valid_cells[name] = trials[name].isna() | pd.to_numeric(trials[name], errors="coerce").notna()
    for name, is_valid in valid_cells.items():
        if not is_valid.all():
            row = is_valid.argmin()
            raise ValueError(f"row {row + 1}: {name} cannot be '{trials[name].iloc[row]}'")
    for params in trials["params"].unique():
        dict(json.loads(params or "{}"))  # raises unless it is a JSON object


def refuse_newer(version: int, path: Path) -> None:
    """Raise an `InputError` for a file in a format that a later milrun wrote."""
    if version > FORMAT:
        raise InputError(f"{path} has format version {version}, newer than this milrun's {FORMAT}; upgrade milrun")

"""A run's trial records, and their form as trials.csv and run.json."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.core.files import write_atomically
from milrun.core.outcomes.classes import classes_outcome
from milrun.core.outcomes.kinds import METRIC_INFO, from_plain
from milrun.core.outcomes.outcome import Outcome
from milrun.experiment.store.shapes import check_info, check_places, check_record
from milrun.learning.predictions import Predictions

FORMAT = 3  # of the trial store and of run.json
METRICS = ("accuracy", "balanced_accuracy", "auc", "f1")
PROBABILITY_METRICS = ("brier", "calibration_error")
FALSE_ALARM_METRICS = ("false_alarms_1", "false_alarms_5", "false_alarms_10", "detected_5")  # at so many per cent
# Further metrics, present where they apply; docs/output.md defines them.
EXTRA_METRICS = (
    *("positive_rate", "risk_gap", "risk_bound"),
    *("proxy_accuracy", "proxy_auc", "labeled_recall", "unlabeled_positive_rate"),
    *("prior_estimate", "prior_error", "prior_covered", "p_value", "shift_detected", "effective_share"),
    *("copied_share", "validation_bags", "commonest_label_rate"),
    *("average_precision", "sensitivity", "specificity", "instance_auc"),
    *PROBABILITY_METRICS,
    *FALSE_ALARM_METRICS,
    *METRIC_INFO,
)
NUMBERS = frozenset([*METRICS, "seconds", "test_ratio", *EXTRA_METRICS])
LOWER_IS_BETTER: tuple[str, ...] = ("prior_error", "risk_gap", "risk_bound", *PROBABILITY_METRICS)
LOWER_IS_BETTER += tuple(name for name, info in METRIC_INFO.items() if info.lower_is_better)
OK, PENDING, FAILED, UNAVAILABLE = "ok", "pending", "failed", "unavailable"  # the last two are followed by ": cause"

EXTERNAL_TEST = "external-test"  # the protocol of a run whose one trial is a fitted model on a test set

_TEXT_COLUMNS = ("dataset", "method", "params", "status", "warnings")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


class DamagedError(InputError):
    """A file of a run that is not as milrun writes it."""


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
    `resamples` are likewise by position: each metric in resamples of a trial's test bags. They are not stored.
    """

    trials: pd.DataFrame
    info: dict[str, Any]
    predictions: dict[int, Predictions] | None = None
    resamples: dict[int, dict[str, Array]] = field(default_factory=dict)

    def outcome(self, dataset: str) -> Outcome:
        """A dataset's target."""
        return outcome_of(self.info["datasets"][dataset])

    @property
    def settings(self) -> list[str]:
        """The names of the swept settings."""
        return list(self.info["settings"])

    @property
    def complete(self) -> bool:
        """Whether every planned trial has a result."""
        return bool((self.trials["status"] == OK).all())


def outcome_of(facts: dict[str, Any]) -> Outcome:
    """The outcome of an entry of run.json's `datasets`. Formats 1 and 2 knew only classes."""
    if "outcome" in facts:
        found: Outcome = from_plain(facts["outcome"])
        return found
    return classes_outcome(facts.get("classes", ["negative", "positive"]))


def to_frame(records: list[dict[str, Any]], settings: list[str]) -> pd.DataFrame:
    """Records as the table that `Run.trials` describes."""
    extras = [name for name in EXTRA_METRICS if any(name in record for record in records)]
    columns = ["dataset", *settings, "method", "trial", *METRICS, "seconds", "params", "status"]
    frame = pd.DataFrame(
        [{"params": "{}", "warnings": "", **record} for record in records],
        columns=[*columns, "test_ratio", "warnings", *extras],
    )
    return frame.astype(dict.fromkeys([*METRICS, "seconds", "test_ratio", *extras], float))


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not re.fullmatch(r"-[0-9.]+", cell)
    return f"'{cell}" if risky else cell


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table in which text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {name: column.map(_as_text) for name, column in frame.items() if column.dtype.kind not in "biuf"}
    # Ending lines with both characters gets a lone carriage return in a cell quoted too.
    write_atomically(path, frame.assign(**text).to_csv(index=False, lineterminator="\r\n").replace("\r\n", "\n"))


def write_records(run: Run, folder: Path) -> None:
    """Write trials.csv and run.json."""
    write_csv(run.trials, folder / "trials.csv")
    write_atomically(folder / "run.json", json.dumps(run.info, indent=2, ensure_ascii=False) + "\n")


def read_info(folder: Path) -> dict[str, Any]:
    """The content of run.json."""
    path = folder / "run.json"
    try:
        info = dict(json.loads(path.read_bytes()))
        version = int(info["format"])
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise DamagedError(f"{path} is damaged, or is not milrun's ({_told(error)})") from error
    refuse_newer(version, path)
    return info


def _told(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error).strip()


def read_records(folder: Path) -> Run:
    """The run that `write_records` wrote."""
    info, path = read_info(folder), folder / "trials.csv"
    try:
        check_info(info)
    except ValueError as error:
        raise DamagedError(f"{folder / 'run.json'} is damaged ({error})") from error
    try:
        text = dict.fromkeys(_TEXT_COLUMNS, lambda cell: cell.removeprefix("'"))
        trials = pd.read_csv(path, converters=text, keep_default_na=False, na_values=[""])
        _check_trials(trials, info)
    except (ValueError, KeyError) as error:
        raise DamagedError(f"{path} is damaged ({_told(error)})") from error
    return Run(trials, info)


def _check_trials(trials: pd.DataFrame, info: dict[str, Any]) -> None:
    missing = to_frame([], info["settings"]).columns.difference(trials.columns)
    if len(missing):
        raise KeyError(missing[0])
    for name in ["trial", *NUMBERS.intersection(trials.columns)]:
        wrong = pd.to_numeric(trials[name], errors="coerce").isna() & (trials[name].notna() | (name == "trial"))
        if wrong.any():
            raise ValueError(f"row {wrong.argmax() + 1}: {name} is not a number")
    for row, record in trials[["status", "params"]].drop_duplicates().to_dict("index").items():
        try:
            check_record(record | {"params": record["params"] or "{}"}, NUMBERS)
        except ValueError as error:
            raise ValueError(f"row {row + 1}: {error}") from error
    places = trials[["dataset", *info["settings"], "method", "trial"]].drop_duplicates(["dataset", "method"])
    check_places(places.to_dict("records"), info)


def refuse_newer(version: int, path: Path) -> None:
    """Raise an `InputError` for a file in a format that a later milrun wrote."""
    if version > FORMAT:
        raise InputError(f"{path} has format version {version}, newer than this milrun's {FORMAT}; upgrade milrun")

"""Which study a command's files belong to, and the folders that they go in. `files.py` has the rule."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from milrun.core.errors import InputError
from milrun.core.outcomes.kinds import to_plain
from milrun.core.outcomes.outcome import Outcome
from milrun.experiment.run.trial import digest
from milrun.experiment.store.database import STORE_NAME
from milrun.experiment.store.predictions import PREDICTIONS_NAME
from milrun.files import WRITTEN, Outputs, StudyIdentity, numbered, writing
from milrun.report.document.files import MAKER, pictures_in
from milrun.report.joining import JOINED_FROM
from milrun.report.output import OUTPUTS

_INDEXES = ("run.json", "evaluation.json")
RUN_FILES = (*_INDEXES, PREDICTIONS_NAME, *OUTPUTS)
FOLDER_FILES = (*RUN_FILES, "predictions.csv")  # an evaluation also writes this
_DEFAULT = Path("results", "name")  # as deep as any default folder


def study_of_data(
    path: Path, reading: Mapping[str, Any], folder: Path, outcome: Outcome | None = None
) -> StudyIdentity:
    """The identity of some bags and their target, for outputs in `folder`. Methods and values play no part in it."""
    return {"data": _places({**reading, "path": path}, Path(), folder)} | _target("", to_plain(outcome))


def evaluation_study(test: Path, reading: Mapping[str, Any], folder: Path | None, outcome: Outcome) -> StudyIdentity:
    """The identity of some models' results on a test set."""
    of_data = study_of_data(test, reading, folder or _DEFAULT, outcome)
    return {"run": ["evaluation"], "on": [test.resolve().name]} | of_data


def study_of_run(info: Mapping[str, Any], base: Path | None = None, folder: Path | None = None) -> StudyIdentity:
    """The identity of a run with this run.json, whose paths start at `base`. Datasets may be added, but not changed."""
    study = {"run": [info["config"]["name"]], "joined": [str(JOINED_FROM in info)]}
    for spec in info["config"]["datasets"]:
        name, facts = spec["name"], info["datasets"].get(spec["name"], {})
        study |= _target(name, facts.get("outcome"))
        if not spec.get("path"):
            study[f"data {name}"] = [digest([spec.get(key) or None for key in ("source", "where", "classes")])[:12]]
        elif base or Path(spec["path"]).is_absolute():  # a stored run does not say where its config was
            study[f"data {name}"] = [facts["sha256"][:12], *_places(spec, base or Path(), folder or _DEFAULT)]
    return study


def _places(spec: Mapping[str, Any], base: Path, folder: Path) -> list[str]:
    """Where the bags are: in full, and as seen from the outputs, so that either may move or both together."""
    tables = [table for table in spec.get("labels", []) if isinstance(table, str)]  # and not DataFrames
    paths = [(base / Path(path).expanduser()).resolve() for path in (spec["path"], *tables)]
    chosen = [spec.get(option) or None for option in ("where", "classes")]
    ways = [list(map(str, paths))]
    with suppress(ValueError):  # on Windows they may be on two drives
        ways.append([os.path.relpath(path, folder.resolve()) for path in paths])
    return [digest(way, chosen)[:12] for way in ways]


def _target(name: str, outcome: Any) -> StudyIdentity:
    return {f"target {name}": [digest(outcome)[:12]]} if outcome else {}


def study_in(folder: Path, info: Mapping[str, Any]) -> StudyIdentity:
    """The identity of the run in a folder, whose run.json is `info`."""
    return Outputs({}).study_of(folder / _INDEXES[0]) or study_of_run(info)


def check_folder(folder: Path, outputs: Outputs, files: Iterable[str] = FOLDER_FILES) -> None:
    """Refuse, before the work, a folder whose `files` the rule of `outputs` does not allow to be replaced."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out needs a folder")
    paths = [folder / name for name in files]
    _adopt_unlisted_files(folder, paths, outputs)
    outputs.check(paths)


def writing_in(folder: Path, outputs: Outputs, files: Iterable[str] = FOLDER_FILES) -> AbstractContextManager[None]:
    """`check_folder` at once, and then a block in which every write obeys the rule of `outputs`."""
    check_folder(folder, outputs, files)
    return writing(outputs)


def _adopt_unlisted_files(folder: Path, paths: list[Path], outputs: Outputs) -> None:
    """Have `outputs` count the report in a folder as milrun's, if an earlier release wrote it and so kept no list.

    A run.json beside a store also counts, since the store can make it anew.
    """
    index = next((folder / name for name in _INDEXES if (folder / name).is_file()), folder / _INDEXES[0])
    if outputs.study_of(index) is not None:
        return
    study: StudyIdentity | None = {} if (folder / STORE_NAME).is_file() else None
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        info = json.loads(index.read_bytes())
        study = (
            study_of_run(info) if index.name == "run.json" else {"run": ["evaluation"], "on": [info["config"]["name"]]}
        )
    if study is None:
        return
    pictures = [path for path in pictures_in(folder) if MAKER.encode() in path.read_bytes()]
    for path in filter(Path.is_file, [index] if (folder / WRITTEN).exists() else [*paths, *pictures]):
        outputs.count_as_written(path, path.read_bytes(), study)


def move_aside_if_stale(folder: Path, identity: StudyIdentity) -> Path | None:
    """Rename a folder whose evaluation belongs to another study, and return its new path. Nothing is deleted."""
    outputs = Outputs(identity)
    if not outputs.is_other(outputs.study_of(folder / "evaluation.json") or {}):
        return None
    names = map(folder.with_name, numbered(f"{folder.name}-earlier", "-"))
    return folder.rename(next(path for path in names if not path.exists()))


def default_folder(name: str, outputs: Outputs) -> Path:
    """results/NAME or, if that holds another study, NAME-2 and so on."""
    for folder in map(Path("results").joinpath, numbered(name, "-")):
        _adopt_unlisted_files(folder, [folder / file for file in FOLDER_FILES], outputs)
        studies = (outputs.study_of(folder / index) for index in _INDEXES)
        if not any(study and outputs.is_other(study) for study in studies):
            break
    return folder

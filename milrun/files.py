"""Where the shipped files are, and the one rule for output: replace or delete only what was written for this study.

A hidden list in each folder has the name, hash and study of every file that a command wrote there.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any

from milrun.core.errors import InputError
from milrun.core.scoped import scoped

_PACKAGE = Path(__file__).parent
# A wheel carries configs/, datasets/ and the stored trials inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
REFERENCE = SHIPPED / "results" / "reference"

INDEX = "model.json"  # the first member of a model file
WRITTEN = ".milrun-written"
DRAFTS = ".*.milrun-part"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

# What tells one study from another: for each aspect, such as the data, the marks by which it can be recognised.
StudyIdentity = dict[str, list[str]]


@dataclass(frozen=True)
class Outputs:
    """The files that a command may write: none of its `inputs` and, without `force`, only those of its `study`."""

    study: StudyIdentity
    force: bool = False
    inputs: Iterable[Path] = ()
    _lists: dict[Path, dict[tuple[str, str], StudyIdentity]] = field(default_factory=dict)
    _unsaved: dict[Path, list[str]] = field(default_factory=dict)  # the lines that each folder's list is to gain

    def _written_in(self, folder: Path) -> dict[tuple[str, str], StudyIdentity]:
        if folder not in self._lists:
            self._lists[folder] = {}
            for line in (folder / WRITTEN).read_bytes().splitlines() if (folder / WRITTEN).is_file() else []:
                with suppress(ValueError, TypeError):  # a crash may have cut it short
                    name, digest, study = json.loads(line)
                    self._lists[folder][name, digest] = dict(study)
        return self._lists[folder]

    def study_of(self, path: Path) -> StudyIdentity | None:
        """The study that a file was written for; None if milrun did not write it as it is now."""
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return self._written_in(path.parent).get((path.name, hashlib.file_digest(file, "sha256").hexdigest()))

    def is_other(self, study: StudyIdentity) -> bool:
        """Whether `study` has no mark in common with this one, in some aspect that both have."""
        return any(set(marks).isdisjoint(self.study.get(aspect, marks)) for aspect, marks in study.items())

    def count_as_written(self, path: Path, content: bytes, study: StudyIdentity) -> None:
        """Take a file as written for a study. Its folder's list gains that with the next file that is written there."""
        key, written = (path.name, hashlib.sha256(content).hexdigest()), self._written_in(path.parent)
        if written.get(key) != study:
            written[key] = study
            self._unsaved.setdefault(path.parent, []).append("\n" + json.dumps([*key, study]))

    def record(self, path: Path, content: bytes) -> None:
        """List a file as written for this study."""
        self.count_as_written(path, content, self.study)
        with (path.parent / WRITTEN).open("a") as file:
            file.writelines(self._unsaved.pop(path.parent, []))

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse to replace any of these files, unless the rule allows it."""
        for path in filter(Path.exists, paths):
            if not path.is_file():
                raise InputError(f"{path} is not a regular file; write elsewhere")
            if any(other.exists() and path.samefile(other) for other in self.inputs):
                raise InputError(f"writing {path} would overwrite one of this command's inputs; write elsewhere")
            if self.force or not path.stat().st_size:
                continue
            study = self.study_of(path)
            if study is None or self.is_other(study):
                whose = "milrun did not write as it is now" if study is None else "is of other data or another target"
                raise InputError(f"this would overwrite {path}, which {whose}; write elsewhere, or give --force")


_outputs: ContextVar[Outputs | None] = ContextVar("outputs", default=None)


def writing(outputs: Outputs) -> AbstractContextManager[None]:
    """Hold all that is written or removed in this block to the rule, and make the folders that it needs."""
    return scoped(_outputs, outputs)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file whole."""
    content = content.encode() if isinstance(content, str) else content
    draft = path.with_name(f".{os.getpid()}.milrun-part")
    try:
        if outputs := _outputs.get():
            path.parent.mkdir(parents=True, exist_ok=True)
            outputs.check([path])
            outputs.record(path, content)  # first, so that no crash leaves a file unlisted
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_stale(paths: Iterable[Path]) -> None:
    """Delete those of these files that were written for this study or, with `force`, for any."""
    if outputs := _outputs.get():
        for path in list(paths):
            study = outputs.study_of(path)
            if study is not None and (outputs.force or not outputs.is_other(study)):
                path.unlink()


def _escape_formula(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not re.fullmatch(r"-[0-9.]+", cell)
    return f"'{cell}" if risky else cell


def write_csv(frame: Any, path: Path) -> None:
    """Write a DataFrame in which text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {name: column.map(_escape_formula) for name, column in frame.items() if column.dtype.kind not in "biuf"}
    # Ending lines with both characters gets a lone carriage return in a cell quoted too.
    write_atomically(path, frame.assign(**text).to_csv(index=False, lineterminator="\r\n").replace("\r\n", "\n"))


def write_json(content: Any, path: Path) -> None:
    """Write JSON that people can read."""
    write_atomically(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def numbered(name: str, separator: str) -> Iterator[str]:
    """As in "a", "a-2", "a-3" and so on without end."""
    return chain([name], (f"{name}{separator}{number}" for number in count(2)))


def is_model_file(path: Path) -> bool:
    """Whether the file starts as a model does, whatever its name and however it goes on."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(30 + len(INDEX))
    return start.startswith(b"PK\x03\x04") and start.endswith(INDEX.encode())

"""A model as one file that holds data and no code: a zip archive of `model.json` and NumPy arrays."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from milrun.core.errors import InputError
from milrun.files import INDEX, is_model_file, write_atomically
from milrun.learning.model_file.archive import Decoder, Encoder, UnknownPartError, check_fields
from milrun.learning.model_file.archive import check_storable as check_storable
from milrun.learning.model_file.fitted import FittedMethod, FittedPreprocessing
from milrun.learning.model_file.format_1 import read_format_1

MAX_UNPACKED_BYTES = 4_000_000_000
FORMAT = 2  # a change to the fields of `Model` needs a new one; a new kind of record does not


def write_model_file(path: Path, about: dict[str, Any], state: dict[str, Any]) -> None:
    """Write a model's fields, with plain facts `about` it that can be read without rebuilding it."""
    estimator, preprocessing = FittedMethod.of(state["estimator"]), FittedPreprocessing.of(state["preprocessing"])
    encoder = Encoder()
    stored = encoder(state | {"estimator": estimator, "preprocessing": preprocessing})
    about = about | {"training instances": encoder.has_instances}
    members = {INDEX: json.dumps({"milrun model": FORMAT, "about": about, "state": stored}).encode()} | encoder.arrays
    if sum(map(len, members.values())) > MAX_UNPACKED_BYTES:
        raise InputError(f"the model is larger than the {MAX_UNPACKED_BYTES / 1e9:g} GB that a model file may hold")
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # no date: equal models are equal
    write_atomically(path, content.getvalue())


def read_model_file(path: Path, names: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The facts about a model, with its `format`, and its fields, which have these `names`."""
    if not is_model_file(path):
        cause = "it is not a model that `milrun fit` wrote" if path.exists() else "there is no such file"
        raise InputError(f"{path}: {cause}")
    with refusing_damage(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB")
        index = json.loads(archive.read(INDEX))
        if (version := index["milrun model"]) > FORMAT:
            raise UnknownPartError(f"model format {version}")
        if version == 1:
            state = read_format_1(archive, index["state"])
        else:
            state = {"covariates_alone": None} | Decoder(archive)(index["state"])  # which version 0.3.0 lacks
            check_fields("model", state, names)
        state |= {name: state[name].restored() for name in ("estimator", "preprocessing")}
        return index["about"] | {"format": version}, state


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Whatever fails in this block becomes a clear error about the file."""
    try:
        yield
    except UnknownPartError as error:
        raise InputError(f"{path} has {error}, which is newer than this version knows; upgrade milrun") from error
    except Exception as error:  # a wrong byte or a wrong field can fail in any way
        cause = f"{type(error).__name__}: {error!s:.100}"
        raise InputError(f"{path} is damaged ({cause}); copy it again, or fit it again") from error

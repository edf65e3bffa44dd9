"""The bytes that the store keeps of one trial's predictions.

They are a header's length, the compressed header, the scores, and any calibrated values in single precision. The header
is a JSON list: ids, labels, the scores' shape and, since format 3, groups and subgroups.
"""

import json
import zlib
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.outcomes.outcome import Outcome
from milrun.core.table import BagTable
from milrun.learning.predictions import Predictions

_LENGTH_BYTES = 4


def packed(said: Predictions) -> bytes:
    """The predictions as bytes, without their outcome or their instances' scores."""
    table = said.table
    groups = None if table.groups is None else table.groups.tolist()
    subgroups = None if table.subgroups is None else json.loads(table.subgroups.to_json(orient="split", index=False))
    header = zlib.compress(
        json.dumps([table.ids, table.labels.tolist(), said.scores.shape, groups, subgroups]).encode()
    )
    calibrated = b"" if said.calibrated is None else said.calibrated.astype("<f4").tobytes()
    return len(header).to_bytes(_LENGTH_BYTES, "little") + header + said.scores.astype("<f8").tobytes() + calibrated


def unpacked(content: bytes, outcome: Outcome) -> Predictions:
    """The reverse of `packed`."""
    header, scores, numbers = _parts(content)
    calibrated = numbers.reshape(len(scores), -1) if len(numbers) else None
    if calibrated is not None and calibrated.shape[1] < outcome.calibrated_width:
        calibrated = np.c_[1 - calibrated, calibrated]  # format 2 kept only the positive one of two classes
    return Predictions.of(_table(header, outcome), scores, calibrated)


def check_packed(content: bytes) -> None:
    """Raise a `ValueError` for bytes that `packed` did not write."""
    _, scores, numbers = _parts(content)
    if len(numbers) % len(scores):
        raise ValueError("its predictions are cut short")


def _parts(content: bytes) -> tuple[bytes, Array, Array]:
    start = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    header = content[_LENGTH_BYTES:start]
    shape = _entries(header)[2]
    size = int(np.prod(shape))
    scores = np.frombuffer(content, "<f8", size, start).reshape(shape)
    return header, scores, np.frombuffer(content, "<f4", offset=start + 8 * size)


@lru_cache(maxsize=8)
def _entries(header: bytes) -> list[Any]:
    try:
        return list(json.loads(zlib.decompress(header)))
    except zlib.error as error:
        raise ValueError(error) from error


@lru_cache(maxsize=1024)  # the methods of a split have the same one
def _table(header: bytes, outcome: Outcome) -> BagTable:
    ids, labels, _, *later = _entries(header)
    groups, subgroups = later or (None, None)
    return BagTable(
        ids,
        outcome,
        outcome.checked(labels),
        groups=None if groups is None else np.array(groups),
        subgroups=None if subgroups is None else pd.DataFrame(**subgroups),
    )

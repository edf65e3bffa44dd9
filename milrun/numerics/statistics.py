"""All that the checks and the scaling need of a bag's values, from one pass, so that its file is read only once."""

import numpy as np
from pandas.util import hash_array

from milrun.core.bags import Array
from milrun.numerics.compiling import compiled


def statistics_of(values: Array) -> dict[str, Array]:
    """The one row of each table that `Bags.known` can have."""
    values, width = np.ascontiguousarray(values, np.result_type(values, np.float32)), values.shape[1]
    lows, highs = np.full(width, np.inf, values.dtype), np.full(width, -np.inf, values.dtype)
    (sums, squares), blanks = np.zeros((2, width)), np.zeros(width, np.int32)
    origin = np.nan_to_num(values[0], posinf=0, neginf=0).astype(np.float64)
    mixers = np.asarray(np.random.default_rng(0).integers(2**63, size=width, dtype=np.uint64) * 2 + 1)
    rows = _add_up(values, origin, mixers, lows, highs, sums, squares, blanks)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = sums / (len(values) - blanks)
        variances = np.maximum(squares / (len(values) - blanks) - gaps**2, 0)
    lows[blanks == len(values)] = highs[blanks == len(values)] = np.nan
    found = {"lows": lows, "highs": highs, "means": origin + gaps, "variances": variances, "blanks": blanks}
    # A sum does not depend on the order of the instances, or on how they are divided among files.
    return {name: row[None] for name, row in found.items()} | {"digests": hash_array(rows).sum(keepdims=True)}


@compiled(nogil=True)
def _add_up(
    values: Array, origin: Array, mixers: Array, lows: Array, highs: Array, sums: Array, squares: Array, blanks: Array
) -> Array:
    """Count each value in its column's statistics. Returns a hash of each row."""
    hashes = np.empty(len(values), np.uint64)
    for i in range(len(values)):
        row, total = values[i], np.uint64(0)
        for j in range(len(row)):
            lows[j], highs[j] = row[j] if row[j] < lows[j] else lows[j], row[j] if row[j] > highs[j] else highs[j]
            blanks[j] += row[j] != row[j]
        for j in range(len(row)):
            gap = row[j] - origin[j] if row[j] == row[j] else 0.0
            sums[j] += gap
            squares[j] += gap * gap
            bits = np.float64(row[j] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
            total += (bits ^ (bits >> np.uint64(29))) * mixers[j]
        hashes[i] = total
    return hashes

"""One compiled, warm-startable solver for every dual problem here:

    minimise ½ βᵀKβ + pᵀβ + kink · ‖β‖₁   subject to   lower ≤ β ≤ upper,  Σβ unchanged.

An SVM has no kink; the double hinge has one. Steps are SMO's, with the second-order choice of pair of
Fan, Chen & Lin (2005). SMO alone crawls when K is ill-conditioned, as at λ = 1e-6, so it is interleaved with
Newton steps on the variables that are off their bounds.
"""

import warnings
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from scipy.linalg.lapack import dpotrf
from sklearn.exceptions import ConvergenceWarning

from milrun.core.bags import Array
from milrun.numerics.compiling import compiled, inner
from milrun.numerics.kernels import add_rows
from milrun.numerics.sharing import gather

_MAX_STEPS = 2_000_000
_MAX_NEWTON_SIZE = 1500
_Settings = tuple[float, float, float]  # the kink, the tolerance, and the least curvature that a step assumes


def solve(
    kernel: Array, gradient: Array, beta: Array, lower: Array, upper: Array, tolerance: float, kink: float = 0.0
) -> float:
    """Improve a feasible `beta` in place, keeping `gradient` equal to Kβ + p; return the bias.

    The bias is the multiplier of the sum. `kernel` may be larger than the problem, which is its leading block.
    The search ends when no pair of variables violates optimality by more than `tolerance`. It works in the
    kernel's precision.
    """
    work = np.empty((4, len(beta)), kernel.dtype)
    work[0], work[1] = gradient, kernel.diagonal()[: len(beta)]
    settings = float(kink), float(tolerance), 1e-14 * float(work[1].max()) + 1e-36
    level, steps_left = 0.0, _MAX_STEPS
    while True:
        level, bias, steps, ended = _steps(kernel, work, beta, lower, upper, settings, level, steps_left)
        steps_left -= steps
        if ended or steps_left == 0:
            break
        _newton(kernel, work, beta, lower, upper, kink)
    np.add(work[0], level, out=gradient, dtype=np.float64)
    if not ended:
        warnings.warn("the solver stopped at its step limit; try stronger regularisation", ConvergenceWarning, 2)
    return float(bias - level)


def _newton(kernel: Array, work: Array, beta: Array, lower: Array, upper: Array, kink: float) -> None:
    """Minimise over the free variables, none of which may cross the kink."""
    gradient, right, left = work[0].astype(np.float64), work[2], work[3]
    free = np.flatnonzero(right == left)
    start, floor, ceiling = beta[free], lower[free], upper[free]
    if kink:
        floor[(start > 0) & (floor < 0)], ceiling[(start < 0) & (ceiling > 0)] = 0, 0
    beta[free] = end = descend(gather(kernel, free, free), gradient[free] + right[free], start, floor, ceiling)
    add_rows(gradient, kernel, free, end - start)
    work[0] = gradient


@inner()
def _slopes(value: float, lower: float, upper: float, kink: float) -> tuple[float, float]:
    """The slope of the kink term to the right of `value`, and to its left; infinite where a bound forbids the move."""
    right = np.inf if value >= upper else kink if value >= 0 else -kink
    left = -np.inf if value <= lower else kink if value > 0 else -kink
    return right, left


@inner()
def _stop(value: float, direction: float, lower: float, upper: float, kink: float) -> float:
    """The bound or kink that `value` meets first in the given direction."""
    if direction > 0:
        return 0.0 if kink > 0 and value < 0 < upper else upper
    return 0.0 if kink > 0 and value > 0 > lower else lower


def _ranked(value: float, index: int, mask: int) -> int:
    """`value` as an integer of its own width that sorts as it does, with `index` in the last bits, those of `mask`.

    The processor can take the maximum of such integers several at a time, which it cannot do for an argmax.
    """
    raise NotImplementedError("for compiled code only")


@overload(_ranked)
def _ranked_at_width(value, index, mask):  # type: ignore[no-untyped-def]
    widths: Any = (np.float32, np.int32) if value == types.float32 else (np.float64, np.int64)
    real, integer = widths
    magnitude = np.iinfo(integer).max

    def ranked(value, index, mask):  # type: ignore[no-untyped-def]
        bits = real(value).view(integer)
        # numba widens every result to 64 bits, which would halve the speed in single precision.
        ordered = integer(bits ^ magnitude) if bits < 0 else bits
        return integer(integer(ordered & integer(~mask)) | integer(index))

    return ranked


@inner(fastmath={"contract"}, error_model="numpy")
def _move(gradient: Array, rising: Array, falling: Array, step: float, shift: float, right: Array, mask: int) -> int:
    """Update the gradient for one step, less `shift`, and return the variable that is now cheapest to raise."""
    real = gradient.dtype.type
    length, lowered, best = real(step), real(shift), _ranked(real(np.inf), 0, mask)
    for t in range(len(gradient)):
        value = gradient[t] + (length * (rising[t] - falling[t]) - lowered)
        gradient[t] = value
        rank = _ranked(value + right[t], t, mask)
        best = rank if rank < best else best
    return best & mask


@inner(fastmath={"contract", "arcp"}, error_model="numpy")
def _partner(
    gradient: Array, left: Array, row: Array, diagonal: Array, own: float, cheapest: float, flat: float, mask: int
) -> int:
    """The variable whose fall would gain most."""
    real = gradient.dtype.type
    level, least, zero, best = real(cheapest), real(flat), real(0), _ranked(real(0), 0, mask)
    for t in range(len(gradient)):
        violation, curvature = gradient[t] + left[t] - level, own + diagonal[t] - (row[t] + row[t])
        violation = violation if violation > zero else zero
        rank = _ranked(violation * violation / (curvature if curvature > least else least), t, mask)
        best = rank if rank > best else best
    return best & mask


@compiled(error_model="numpy")
def _steps(
    kernel: Array, work: Array, beta: Array, lower: Array, upper: Array, settings: _Settings, level: float, budget: int
) -> tuple[float, float, int, bool]:
    """SMO's steps, until the search ends, a Newton step is due, or the `budget` of steps is spent.

    Returns the level that has been taken off the gradient, the bias for what is left, the steps, and whether it ended.
    """
    gradient, diagonal, right, left = work[0], work[1], work[2], work[3]
    kink, tolerance, flat = settings
    n, mask = len(beta), 1
    while mask < n:
        mask += mask + 1
    for t in range(n):
        right[t], left[t] = _slopes(beta[t], lower[t], upper[t], kink)
    i = j = steps = 0
    step = cheapest = dearest = 0.0
    while steps < budget:
        # Keeping the slopes that matter near 0 keeps their digits, of which _ranked drops some.
        level += cheapest
        i = _move(gradient, kernel[i], kernel[j], step, cheapest, right, mask)
        cheapest = gradient[i] + right[i]
        j = _partner(gradient, left, kernel[i], diagonal, diagonal[i], cheapest, flat, mask)
        dearest, enough = gradient[j] + left[j], tolerance + 1e-8 * abs(level)
        if not dearest - cheapest > enough:
            for t in range(n):  # the best partner gains nothing, so look at the steepest, and look exactly
                if gradient[t] + right[t] < cheapest:
                    i, cheapest = t, gradient[t] + right[t]
                if gradient[t] + left[t] > dearest:
                    j, dearest = t, gradient[t] + left[t]
            if not dearest - cheapest > enough:
                if cheapest == np.inf:
                    return level, -dearest if dearest > -np.inf else 0.0, steps, True
                return level, -cheapest if dearest == -np.inf else -(cheapest + dearest) / 2, steps, True
        top, bottom = _stop(beta[i], 1.0, lower[i], upper[i], kink), _stop(beta[j], -1.0, lower[j], upper[j], kink)
        curvature = max(diagonal[i] + diagonal[j] - 2.0 * kernel[i, j], flat)
        step = min(min((dearest - cheapest) / curvature, top - beta[i]), beta[j] - bottom)
        # Land exactly on a bound that is within rounding, or the variable would count as free and set the bias.
        reach = step * (1 + 1e-12)
        beta[i] = top if reach >= top - beta[i] else beta[i] + step
        beta[j] = bottom if reach >= beta[j] - bottom else beta[j] - step
        right[i], left[i] = _slopes(beta[i], lower[i], upper[i], kink)
        right[j], left[j] = _slopes(beta[j], lower[j], upper[j], kink)
        steps += 1
        if steps % 64 == 0:
            free = 0
            for t in range(n):
                free += right[t] == left[t]
            # Spend a little less on Newton steps than on SMO's.
            if 2 < free <= _MAX_NEWTON_SIZE and free * (free + 60) * (free + 200) < 10 * steps * (n + 200):
                break
    _move(gradient, kernel[i], kernel[j], step, 0.0, right, mask)
    return level, -(cheapest + dearest) / 2, steps, False


def descend(block: Array, slopes: Array, start: Array, floor: Array, ceiling: Array) -> Array:
    """Where the variables end that go from `start` towards the least value, keeping their sum and their limits.

    `block` is their part of the kernel, and `slopes` their gradient. One that meets a limit stays there.
    """
    size, scale, end = len(block), float(block.diagonal().max()), start.copy()
    # The ridge covers the rounding that can make the block indefinite. Moves of sum 0 do not feel the constant.
    for ridge in (1e-5,) if block.dtype == np.float32 else (1e-13, 1e-9, 1e-5):
        matrix = np.add(block, scale / size, dtype=np.float64)
        matrix.flat[:: size + 1] += ridge * scale
        factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True)
        if not failed:
            _descend(factor.T, slopes - slopes.sum() / size, end, floor, ceiling, np.ones((3, size)))
            break
    return end


@compiled(fastmath=True, error_model="numpy")
def _descend(factor: Array, residual: Array, values: Array, floor: Array, ceiling: Array, work: Array) -> None:
    size, moving, direction, balance = len(values), work[0], work[1], work[2]
    # These two are kept divided by the factor's transpose, so each move needs just one pass over the factor.
    _divide_forwards(factor, residual)
    _divide_forwards(factor, balance)
    for count in range(size, 1, -1):
        overlap = norm = 0.0
        for k in range(size):
            overlap += balance[k] * residual[k]
            norm += balance[k] * balance[k]
        for k in range(size):
            residual[k] -= overlap / norm * balance[k]
            direction[k] = -residual[k]
        total = _divide_backwards(factor, direction, moving)
        length, blocker, blocked_at = 1.0, size, 0.0
        for k in range(size):
            direction[k] -= moving[k] * total / count
            limit = ceiling[k] if direction[k] > 0 else floor[k]
            if direction[k] != 0 and (limit - values[k]) / direction[k] < length:
                length, blocker, blocked_at = (limit - values[k]) / direction[k], k, limit
        for k in range(size):
            values[k] += length * direction[k]
            residual[k] *= 1 - length
        if blocker == size:
            break
        values[blocker], moving[blocker] = blocked_at, 0.0
        _remove(factor, blocker, direction, residual, balance)


@inner(fastmath=True, error_model="numpy")
def _divide_forwards(factor: Array, values: Array) -> None:
    """Overwrite `values` with U⁻ᵀ values."""
    for i in range(len(values)):
        values[i] /= factor[i, i]
        row, rest, value = factor[i, i + 1 :], values[i + 1 :], values[i]
        for j in range(len(row)):
            rest[j] -= value * row[j]


@inner(fastmath=True, error_model="numpy")
def _divide_backwards(factor: Array, values: Array, moving: Array) -> float:
    """Overwrite `values`, which are 0 where not `moving`, with U⁻¹ values, and return their sum."""
    total = 0.0
    for i in range(len(values) - 1, -1, -1):
        if moving[i]:
            row, rest, value = factor[i, i + 1 :], values[i + 1 :], values[i]
            for j in range(len(row)):
                value -= row[j] * rest[j]
            values[i] = value / factor[i, i]
            total += values[i]
    return total


@inner(fastmath=True, error_model="numpy")
def _remove(factor: Array, gone: int, spill: Array, first: Array, second: Array) -> None:
    """Take one variable out of a Cholesky factor by Givens rotations, leaving a row and column of zeros.

    `first` and `second` have been divided by its transpose, and are rotated with it so that they stay so.
    """
    for k in range(len(factor)):
        spill[k] = factor[gone, k]
        factor[gone, k] = factor[k, gone] = 0
    one, other, first[gone], second[gone] = first[gone], second[gone], 0.0, 0.0
    for i in range(gone + 1, len(factor)):
        row, rest = factor[i, i:], spill[i:]
        if rest[0] != 0:
            length = (row[0] * row[0] + rest[0] * rest[0]) ** 0.5
            cosine, sine = row[0] / length, rest[0] / length
            for j in range(len(row)):
                row[j], rest[j] = cosine * row[j] + sine * rest[j], cosine * rest[j] - sine * row[j]
            first[i], one = cosine * first[i] + sine * one, cosine * one - sine * first[i]
            second[i], other = cosine * second[i] + sine * other, cosine * other - sine * second[i]

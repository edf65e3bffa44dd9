"""The memory budget that a `FitContext` has by default, and the blocks in which large work is done."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from functools import cache

from pydantic import ByteSize, TypeAdapter, ValidationError

from milrun.core.errors import InputError, MemoryBudgetError
from milrun.core.scoped import scoped

DEFAULT_BUDGET = "2GB"
BLOCK_BYTES = 16_000_000  # large enough for fast matrix products, and small beside any usual budget
_SMALLEST = 1_000_000
_override: ContextVar[int | None] = ContextVar("memory_budget", default=None)


@cache
def parse_size(size: str | int) -> int:
    """A budget such as "4GB", in bytes."""
    with suppress(ValidationError):
        if (count := int(TypeAdapter(ByteSize).validate_python(size))) >= _SMALLEST:
            return count
    raise InputError(f"{size!r} is not a memory budget; give 1MB or more, such as 500MB or 4GB")


def budget() -> int:
    """Bytes for working matrices: from `memory_budget`, else MILRUN_MEMORY, else the default."""
    return _override.get() or parse_size(os.environ.get("MILRUN_MEMORY") or DEFAULT_BUDGET)


def memory_budget(size: str | int | None) -> AbstractContextManager[None]:
    """Set the memory budget of the fits that start inside a `with` block.

    Parameters
    ----------
    size : str, int or None
        Such as "4GB", or bytes. None changes nothing.

    Examples
    --------
    >>> with memory_budget("8GB"):
    ...     budget()
    8000000000
    """
    return scoped(_override, budget() if size is None else parse_size(size))


def require(size: int, what: str, memory: int | None = None) -> None:
    """Refuse, before allocating it, a matrix that a budget of `memory` bytes cannot hold."""
    if size > (memory := memory or budget()):
        raise MemoryBudgetError(
            f"{what} needs {ByteSize(size).human_readable(decimal=True)}, and the memory budget is "
            f"{ByteSize(memory).human_readable(decimal=True)}; raise it (--memory, or MILRUN_MEMORY), "
            "or use auto, which works in linear memory and reads files in blocks"
        )


def blocks(count: int, bytes_each: int) -> Iterator[slice]:
    """Slices over `count` items, each of about `BLOCK_BYTES`."""
    step = max(1, BLOCK_BYTES // max(1, bytes_each))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))

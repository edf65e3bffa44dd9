"""Settings that hold only inside a `with` block."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def scoped(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Give the variable this value until the block ends."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)

"""Where torch computes. It is an optional library, and is imported only for a device other than the processor."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar

import numpy as np

from milrun.core.bags import Array
from milrun.core.errors import InputError, needs_extra
from milrun.core.scoped import scoped

CPU = "cpu"
_current: ContextVar[str] = ContextVar("device", default=CPU)


def check_device(name: str) -> None:
    """Refuse a device that torch cannot compute on here."""
    if name == CPU:
        return
    with needs_extra(f"the device {name!r}", "deep"):
        import torch
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"device is {name!r}, which torch cannot use here: {reason}") from None


def on_device(name: str) -> AbstractContextManager[None]:
    """Compute there inside a `with` block. Scorers are plain records, which is why they do not hold their device."""
    check_device(name)
    return scoped(_current, name)


def product_with(matrix: Array) -> Callable[[Array, Array], object]:
    """A function that puts `rows @ matrix` in `out`. The matrix stays on the device of the innermost `on_device`."""
    if (device := _current.get()) == CPU:
        return lambda rows, out: np.matmul(rows, matrix, out=out)
    import torch

    held = torch.tensor(matrix, device=device)
    return lambda rows, out: np.copyto(out, (held.new_tensor(rows) @ held).cpu().numpy())

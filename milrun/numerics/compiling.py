"""Compiling inner loops with numba: once for all processes where the result can be kept, and anyway where it cannot."""

import pickle
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock
from numba import njit
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_LEAN: dict[str, Any] = {"no_cfunc_wrapper": True}  # nothing here is called from C
_LONGEST_WAIT = 120  # seconds; after that a process compiles for itself


def compiled(**options: Any) -> Callable[[F], F]:
    """Compile a function on its first call, with these options of `numba.njit`.

    It must not call compiled code in another file: numba would not notice a change to that.
    """

    def decorate(function: F) -> F:
        dispatcher: Any = njit(**_LEAN, **options)(function)
        with suppress(RuntimeError):  # numba has found no folder that it can write to
            dispatcher.enable_caching()
            dispatcher.compile = partial(_compile_in_turn, dispatcher, dispatcher.compile)
        return cast(F, _Interruptible(dispatcher))

    return decorate


class _Interruptible:
    """A compiled function from which Ctrl-C comes as a `KeyboardInterrupt`. numba buries that in a `SystemError`."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def __getattr__(self, name: str) -> Any:  # which also gives numba its type, so that compiled code can call it
        return getattr(self._dispatcher, name)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._dispatcher(*arguments)
        except SystemError as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, KeyboardInterrupt):
                cause = cause.__cause__
            raise cause or error from None


def inner(**options: Any) -> Callable[[F], F]:
    """As `compiled`, for a function that only compiled code calls. That takes half as long to compile."""
    return cast(Callable[[F], F], register_jitable(**_LEAN, **options))


def _compile_in_turn(dispatcher: Any, compile_or_load: Callable[[Any], Any], signature: Any) -> Any:
    """Let one process compile, while the others wait to load what it has stored."""
    with global_compiler_lock, ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # the wait is over, or the file system has no locks
            lock = Path(dispatcher.stats.cache_path, f"{dispatcher.__name__}.lock")
            held.enter_context(FileLock(lock, timeout=_LONGEST_WAIT))
        try:
            return compile_or_load(signature)
        except (OSError, EOFError, pickle.UnpicklingError):  # a full disk, or a damaged file
            dispatcher._cache.disable()
            return compile_or_load(signature)


def notice(function: Any) -> str | None:
    """What to tell a user who is about to wait for a `compiled` function; None if it is ready or stored."""
    if function.signatures:
        return None
    if function.stats.cache_path is None:
        return "compiling the solvers for this run; to keep them, set NUMBA_CACHE_DIR to a folder that can be written"
    source = Path(function.py_func.__code__.co_filename)
    stored = Path(function.stats.cache_path).glob(f"{source.stem}.{function.__name__}-*.nbi")
    if any(index.stat().st_mtime >= source.stat().st_mtime for index in stored):
        return None
    return "compiling the solvers, which adds some seconds to the first use of each"

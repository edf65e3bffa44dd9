"""What the commands print. Progress and warnings go to stderr; results go to stdout, on the command line only."""

import math
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from milrun.report.document.text import printable

_FIRST_PAUSE, _LONGEST_PAUSE = 15, 1800  # seconds between lines of progress
on_command_line = ContextVar("on_command_line", default=False)  # a caller in Python gets return values instead


def _safe(text: str, wrap: bool = True) -> str:
    """`text` with control characters spelled out, so that a name in a file cannot drive the terminal."""
    lines, width = map(printable, text.split("\n")), shutil.get_terminal_size().columns
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines) if wrap else lines)


def print_status(message: str) -> None:
    """Print progress or a warning."""
    print(_safe(message), file=sys.stderr, flush=True)


def announce(notices: list[str], warnings: list[str], subject: object = "") -> None:
    """Print what reading a dataset has found."""
    about = f"{subject}: " if subject else ""
    for kind, texts in (("notice", notices), ("warning", warnings)):
        for text in texts:
            print_status(f"{kind}: {about}{text}")


def print_result(message: str, wrap: bool = True) -> None:
    """Print a result. One that is to be copied should not `wrap`."""
    if on_command_line.get():
        print(_safe(message, wrap), flush=True)


def show(renderable: Any) -> None:
    """Print a table."""
    from rich.console import Console

    if on_command_line.get():
        Console(markup=False, highlight=False, emoji=False).print(renderable)


def announce_compiling() -> None:
    """Explain the wait of a first run."""
    from milrun.numerics.distances import compiling_notice

    if text := compiling_notice():
        print_status(text)


@contextmanager
def progress(name: str) -> Iterator[Callable[[int, int], None]]:
    """A function to call with (done, total): it moves a bar on a terminal, and prints plain lines elsewhere."""
    from rich import progress as bars
    from rich.console import Console

    # rich takes the pace from the first result on, so the time left leaves out starting workers and compiling.
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        speed_estimate_period=math.inf,
        get_time=time.monotonic,
    )
    task, start, pause = bar.add_task(printable(name), total=None), time.monotonic(), _FIRST_PAUSE

    def print_line(done: int, total: int) -> None:
        nonlocal pause
        bar.update(task, completed=done, total=total)
        if done == 0:
            print_status(f"{name}: {total} trials to run")
        elif done < total and time.monotonic() - start >= pause:
            # Ever fewer lines, so that they do not bury the result.
            pause, seconds = min(4 * pause, pause + _LONGEST_PAUSE), bar.tasks[0].time_remaining
            left = f", {timedelta(seconds=seconds)} left" if seconds else ""
            print_status(f"{name}: {done}/{total} trials{left}")

    if sys.stderr.isatty():
        with bar:
            yield lambda done, total: bar.update(task, completed=done, total=total)
    else:
        yield print_line

"""The command line: parse, call, print. Commands import the numerical stack only when they run."""

import io
import sys
import warnings
from typing import Annotated

import typer

from milrun import __version__
from milrun.cli import catalog, commands
from milrun.core.errors import InputError
from milrun.core.scoped import scoped
from milrun.study.console import on_command_line, print_status

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (commands.reproduce, commands.run, commands.report):
    app.command()(command)
app.command("list")(catalog.list_names)
for other in (catalog.fetch, commands.inspect, commands.compare, commands.fit, commands.evaluate, commands.predict):
    app.command()(other)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"milrun {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Multiple-instance learning with weak labels or shifted data.

    Exit status: 0 complete; 1 finished, with failed trials or unavailable datasets; 2 bad input or usage.
    """
    context.with_resource(scoped(on_command_line, True))


def main() -> None:
    """Run the command line. Bad input ends in a message and status 2, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected output on Windows has no Greek letters
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: print_status(f"warning: {message}")
    try:
        app(prog_name="milrun")
    except InputError as error:
        print_status(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        print_status(f"error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        sys.exit(2)

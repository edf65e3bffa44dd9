import io
import sys
from types import SimpleNamespace

import pytest
from rich.progress import Progress

from milrun.cli import catalog
from milrun.study import console

# Twenty seconds of start-up, two workers' first results together, and then ten trials a second.
STEPS = [(0, 0), (20, 5), (20.1, 10), *((20 + second, 5 + 10 * second) for second in range(1, 30)), (50, 305)]


@pytest.fixture
def follow(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(console, "time", clock)

    def go():
        with console.progress("study") as update:
            for clock.now, done in STEPS:
                update(done, 305)

    return go


def test_the_printed_estimate_leaves_out_start_up(follow, monkeypatch, capsys):
    monkeypatch.setattr(console, "_FIRST_PAUSE", 7.5)
    follow()
    assert capsys.readouterr().err.splitlines() == [
        "study: 305 trials to run",
        "study: 5/305 trials",
        "study: 105/305 trials, 0:00:20 left",
    ]


def test_a_terminal_gets_a_bar_in_place_of_lines(follow, monkeypatch, capsys):
    shown = []
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(Progress, "update", lambda _, task, completed, total: shown.append(completed))
    follow()
    assert shown == [done for _, done in STEPS] and "trials" not in capsys.readouterr().err


def test_output_that_cannot_hold_greek_letters_spells_them_out(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    monkeypatch.setattr(catalog, "print_result", lambda _: console.print_result("χ² ± 1"))
    assert cli("list", "methods").status == 0
    assert "\\u03c7² ± 1" in out.buffer.getvalue().decode("cp1252")

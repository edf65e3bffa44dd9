import re
import subprocess
import sys

import pytest


def test_lists(cli):
    listed = cli("list").out
    assert all(name in listed for name in ("mi-svm+", "alt.atheism", "holdout"))
    order = ("The papers", "milud-table2", "The benchmarks", "rare-witnesses", "Checks of our own", "calibration")
    assert sorted(order, key=listed.index) == list(order)
    assert re.search(r"\nmilud-table2 +\d+ min +download", listed) and re.search(r"\nmics-table2 .* bundled", listed)
    assert listed.count("_leaky") == 1
    assert "did you mean 'milud-table2'" in cli("reproduce", "milud-tabel2").err


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_does_not_load_the_numerical_stack(flag):
    result = subprocess.run([sys.executable, "-X", "importtime", "-m", "milrun", flag], capture_output=True, text=True)
    assert (result.returncode, "milrun" in result.stdout, "numpy" in result.stderr) == (0, True, False)

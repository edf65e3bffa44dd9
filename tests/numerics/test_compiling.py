import importlib.util
import subprocess
import sys

import pytest
from numba.core import caching, config

from milrun.numerics.compiling import notice
from tests.conftest import ROOT

SOURCE = """
from milrun.numerics.compiling import compiled

@compiled()
def double(x):
    return 2 * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports a module with one compiled function afresh, as a new process would."""
    monkeypatch.setattr(config, "CACHE_DIR", "")
    (tmp_path / "doubling.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        monkeypatch.setitem(sys.modules, "doubling", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.double

    return load


def test_the_wait_is_announced_until_the_code_is_stored(load):
    first = load()
    assert "compiling" in notice(first)
    assert first(2) == 4
    second = load()
    assert (notice(second), second(3), sum(second.stats.cache_hits.values())) == (None, 6, 1)


def test_with_no_folder_to_write_to(load, tmp_path, monkeypatch):
    # A file in each folder's place stops root too, which permissions would not.
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__" / "home"))
    function = load()
    assert "NUMBA_CACHE_DIR" in notice(function)
    assert function(2) == 4


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_with_a_damaged_cache(load, tmp_path, ending, kept):
    load()(1)
    [path] = tmp_path.rglob(f"*.{ending}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert load()(2) == 4


def test_with_a_full_disk(load, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", refuse)
    assert load()(2) == 4


def test_of_two_processes_one_compiles(load, tmp_path):
    program = """
import sys
sys.path.append(sys.argv[1])
from doubling import double
print(flush=True), input()
print(double(2), sum(double.stats.cache_misses.values()))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    processes = [subprocess.Popen([sys.executable, "-c", program, tmp_path], **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert sorted(process.communicate()[0] for process in processes) == ["4 0\n", "4 1\n"]


def test_ctrl_c_inside_a_compiled_loop_is_a_keyboard_interrupt(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import signal\n"
        "import numpy as np\n"
        "from milrun.numerics.compiling import compiled\n"
        "@compiled()\n"
        "def slow(count):\n"
        "    found = np.ones(2)\n"
        "    for _ in range(count):\n"
        "        found[0] = np.cos(found[0])\n"
        "    return found, found.copy()\n"
        "slow(1)\n"
        "signal.signal(signal.SIGALRM, signal.default_int_handler)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.02)\n"
        "try:\n"
        "    while True:\n"
        "        slow(10**7)\n"
        "except KeyboardInterrupt:\n"
        "    print('interrupted')\n"
    )
    result = subprocess.run([sys.executable, "slow.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.stdout == "interrupted\n", result.stderr

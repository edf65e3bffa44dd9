"""Timing, and the Markdown that the benchmarks print."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from milrun.experiment.run.fingerprint import hardware, versions
from milrun.experiment.store.records import read_info

ROOT = Path(__file__).parent.parent
_THREADS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"


def environment(code=ROOT):
    """That of a process which runs the package in the folder `code`, on one thread."""
    return os.environ | dict.fromkeys(_THREADS, "1") | {"PYTHONPATH": str(code)}


class Usage(NamedTuple):
    cpu: float  # seconds
    peak: int  # bytes


def usage(arguments, folder, code=ROOT):
    """What Python takes with these arguments, and with the package in the folder `code`."""
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment(code), stdout=sys.stderr) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Usage(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def release(commit, folder):
    """An earlier version from the repository's history, unpacked within the folder."""
    subprocess.run(["git", "archive", "--output", folder / "released.zip", commit], cwd=ROOT, check=True)
    shutil.unpack_archive(folder / "released.zip", folder / "released")
    return folder / "released"


def timed(work, seconds=2.0, least=2):
    """The least time of a few runs, which leaves out compilation and other processes; and the result."""
    times = []
    while len(times) < least or (sum(times) < seconds and len(times) < 200):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def reproduce(*arguments):
    """The time of a whole `milrun reproduce` command in an empty folder, and the `timing` of its run.json."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-m", "milrun", "reproduce", *arguments, "--out", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start, read_info(Path(folder))["timing"]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def print_machine():
    machine, software = hardware(), versions()
    libraries = ", ".join(f"{name} {software[name]}" for name in ("python", "numpy", "scikit-learn", "numba", "cvxpy"))
    print(f"\nMeasured on {machine['cores']} cores of {machine['processor']} ({machine['system']}); {libraries}.")

"""`milrun evaluate` against version 0.3.0, and how its time grows, in CPU seconds on one thread, start-up aside."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import ROOT, duration, environment, print_header, print_machine, print_row, release

RELEASED = "dd4aa50"
# The command twice in one process, so that the second has nothing to import or compile.
TWICE = """
import contextlib, sys, tempfile, time
from milrun.cli import main
for _ in range(2):
    start, sys.argv = time.process_time(), ["milrun", "evaluate", *{arguments}, "--out", tempfile.mkdtemp(dir=".")]
    with contextlib.suppress(SystemExit):
        main()
print(time.process_time() - start)
"""


def write_cohort(path, patients, targets, seed):
    """Bags of 4 × 8 with survival times or, if `targets`, with so many of two classes. Returns the reading options."""
    rng, bag = np.random.default_rng(seed), np.repeat(np.arange(patients), 4)
    features = rng.normal(size=(patients, 4, 8))
    signal = 2 * features[:, :, 0].mean(axis=1)
    table = pd.DataFrame(signal[:, None] + rng.normal(size=(patients, targets)) > 0).astype(int).add_prefix("gene")
    options = ["--label-column", ",".join(table)]
    if not targets:
        table = pd.DataFrame({"months": rng.exponential(np.exp(-signal)), "died": rng.binomial(1, 0.6, patients)})
        options = ["--time-column", "months", "--event-column", "died"]
    table = table.assign(sex=rng.choice(["f", "m"], patients), stage=rng.choice(["I", "II", "III"], patients))
    instances = pd.DataFrame(features.reshape(-1, 8)).add_prefix("f").assign(bag=[f"{seed}-{n}" for n in bag])
    instances.join(table.loc[bag].reset_index(drop=True)).round(4).to_csv(path, index=False)
    return [*options, "--ignore", "sex,stage"]


def seconds(code, patients, targets=0, subgroups=False):
    with tempfile.TemporaryDirectory() as folder:
        options = write_cohort(Path(folder, "train.csv"), 300, targets, 0)
        write_cohort(Path(folder, "test.csv"), patients, targets, 1)
        by_subgroup = ["--subgroups", "sex,stage"] * subgroups
        options = options[:-2] + by_subgroup if subgroups else options

        def run(*arguments):
            command = [sys.executable, *arguments]
            return subprocess.run(command, cwd=folder, env=environment(code), check=True, capture_output=True).stdout

        run("-m", "milrun", "fit", "train.csv", *options, "--out", "model")
        *report, last = run("-c", TWICE.format(arguments=["model", "test.csv", *by_subgroup])).splitlines()
        assert any(b"95% interval" in line for line in report)
        return float(last)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        released = release(RELEASED, Path(scratch))
        print_header("`evaluate`", "0.3.0", "Now", "Speed-up")
        for work, size in (
            ("Survival of 2,000 patients", (2000,)),
            ("10 targets of 500, with subgroups", (500, 10, True)),
        ):
            before, now = seconds(released, *size), seconds(ROOT, *size)
            print_row(work, duration(before), duration(now), f"{before / now:.1f}×")
    print()
    print_header("`evaluate`", "A tenth", "All", "Growth")
    for work, sizes in (
        ("Survival of 20,000 patients", [(2000,), (20000,)]),
        ("1,000 targets of 300", [(300, 100), (300, 1000)]),
    ):
        tenth, whole = (seconds(ROOT, *size) for size in sizes)
        print_row(work, duration(tenth), duration(whole), f"{whole / tenth:.1f}×")
    print_machine()

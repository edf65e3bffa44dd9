"""The cohort of `benchmarks.cohort`, against a torchmil loop and version 0.3.0, by CPU time on one thread.

The second table has as many slides as half of the free temporary space holds, up to 2,000 (33 GB).
`python -m benchmarks.slides SLIDES` sets another number for it.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.cohort import BYTES_PER_SLIDE, write_cohort
from benchmarks.common import ROOT, duration, environment, print_header, print_machine, print_row, release, usage

RELEASED = "dd4aa50"
MILRUN = "-m", "milrun"
COMPARE = *MILRUN, "compare", "features", "--labels", "labels.csv", "--jobs", "1"


def work(folder, *arguments, code=ROOT):
    """What a function of slide_work.py returns, in a fresh process."""
    command = [sys.executable, ROOT / "benchmarks" / "slide_work.py", *arguments]
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment(code)))


def compare(folder, *options, code=ROOT):
    """The command's usage, and its first method's AUC."""
    out = Path(tempfile.mkdtemp(dir=folder))
    used, trials = usage([*COMPARE, *options, "--out", out], folder, code), pd.read_csv(out / "trials.csv")
    return used, trials["auc"][trials["method"] == trials["method"][0]].mean()


def print_pair(title, against, ours, theirs):
    """Each side is its seconds, and then any remarks."""
    sides = (f"{duration(cpu)} ({', '.join(more)})" if more else duration(cpu) for cpu, *more in (ours, theirs))
    print_row(title, against, *sides, f"{ours[0] / theirs[0]:.2f}")


def side_by_side(folder, old):
    print_header("Work on 100 slides", "Against", "milrun", "The other", "Ratio")
    fits = (work(folder, *arguments) for arguments in (["fit", "abmil", "3"], ["loop", "3"]))
    print_pair("An `abmil` fit", "A torchmil loop", *((fit["cpu"], f"AUC {fit['auc']:.3f}") for fit in fits))
    runs = (compare(folder, "--methods", "auto,mean-pool", code=code) for code in (ROOT, old))
    sides = ((used.cpu, f"AUC {auc:.3f}", f"{used.peak / 1e9:.2f} GB") for used, auc in runs)
    print_pair("`compare --methods auto,mean-pool`", "0.3.0", *sides)
    print_pair("Tuned `mean-pool`, 15 splits", "`read_bags`", *([cpu] for cpu in work(folder, "mean_pool")))
    print_pair("A heatmap", "0.3.0", *([work(folder, "heatmap", code=code)] for code in (ROOT, old)))
    pandas = min(usage(["-c", "import pandas"], folder).cpu for _ in range(5))
    for command in (["inspect", "small.csv"], ["list"]):
        least = min(usage([*MILRUN, *command], folder).cpu for _ in range(5))
        print_pair(f"`{' '.join(command)}`", "Importing pandas", [least], [pandas])


def at_scale(folder, count):
    print_header(f"Work on {count:,} slides", "CPU time", "Peak memory", "AUC")
    pooling, reading = work(folder, "mean_pool")
    print_row("`read_bags`", duration(reading), "", "")
    print_row("Tuned `mean-pool`, 15 splits", duration(pooling), "", "")
    for method in ("auto", "softmax-pool", "abmil"):
        fit = work(folder, "fit", method, "1")
        print_row(
            f"An untuned `{method}` fit", duration(fit["cpu"]), f"{fit['peak'] / 1e9:.2f} GB", f"{fit['auc']:.3f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        released = release(RELEASED, scratch)
        write_cohort(scratch / "few", 20)
        for code in (ROOT, released):  # compiles the numerical code, which is then cached
            compare(scratch / "few", "--methods", "auto,mean-pool", "--quick", code=code)
        write_cohort(scratch / "small", 100)
        rows = {"bag": range(40), "label": [0, 1] * 20, "size": [number * 7 % 11 / 4 for number in range(40)]}
        pd.DataFrame(rows).to_csv(scratch / "small" / "small.csv", index=False)
        side_by_side(scratch / "small", released)
        most = int(sys.argv[1]) if sys.argv[1:] else min(2000, shutil.disk_usage(scratch).free // 2 // BYTES_PER_SLIDE)
        if most:
            print()
            write_cohort(scratch / "large", most)
            at_scale(scratch / "large", most)
    print_machine()

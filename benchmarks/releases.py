"""This code against version 0.2.0, which is taken from the repository's history, by CPU time on one thread.

It needs torch and the downloaded datasets.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import ROOT, duration, environment, print_header, print_machine, print_row, release, usage
from milrun.data.catalogue.entries import fetch

RELEASED = "cb58d4a"
IN_ONE_PROCESS = {
    "scoring": "Scoring a bag of 10,000 × 512",
    "slides": "A fit and its predictions, lung slides",
    "witnesses": "The same, rare witnesses",
    "one class": "The same, a split of MILUD's Table 2",
    "narrow": "A fit of 44,000 instances of 61 features",
}
YARDSTICKS = (
    ("Scoring that bag", "scoring", "The bare product and exp", "bare product"),
    ("A fit and its predictions, rare witnesses", "witnesses", "One untuned `abmil`", "abmil"),
    ("A fit of SIVAL's 25 classes", "25 classes", "Two classes", "2 classes"),
    ("A fit of 100 lung mutations", "100 targets", "One mutation", "1 target"),
)


def in_one_process(code, *flags):
    command = [sys.executable, ROOT / "benchmarks" / "auto_work.py", *flags]
    return json.loads(subprocess.run(command, env=environment(code), check=True, stdout=subprocess.PIPE).stdout)


def print_speed_up(work, before, now):
    print_row(work, duration(before), duration(now), f"{before / now:.1f}×")


def whole_command(work, arguments, old, folder, warm_up=()):
    times = []
    for code in (old, ROOT):
        command = ["-m", "milrun", *arguments, "--jobs", "1", "--out"]
        if warm_up:  # compiles the solvers
            usage([*command, tempfile.mkdtemp(dir=folder), *warm_up], folder, code)
        times.append(usage([*command, tempfile.mkdtemp(dir=folder)], folder, code).cpu)
    print_speed_up(work, *times)


def compare_lung():
    [cohort] = fetch("tcga_lung")
    columns = "--label-column", "oncotree_code", "--positive-label", "LUSC", "--group-column", "case_id"
    return ["compare", cohort / "features", "--labels", cohort / "tcga_lung_subset.csv.zip", *columns]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        released = release(RELEASED, scratch)
        earlier, found = in_one_process(released), in_one_process(ROOT, "--yardsticks")
        print_header("Work", "0.2.0", "Now", "Speed-up")
        for key, title in IN_ONE_PROCESS.items():
            print_speed_up(title, earlier[key], found[key])
        whole_command("`compare`, lung slides", compare_lung(), released, scratch)
        # With one trial the report would also resample the test bags, which it does not for the whole table.
        table = ["reproduce", "milud-table2", "--trials", "3"]
        whole_command(f"`{' '.join(table)}`", table, released, scratch, warm_up=["--quick"])
    print()
    print_header("Work of `auto`", "Against", "Ratio")
    for title, key, against, other in YARDSTICKS:
        ours, theirs = found[key], found[other]
        print_row(f"{title}: {duration(ours)}", f"{against}: {duration(theirs)}", f"{ours / theirs:.2f}")
    print_machine()

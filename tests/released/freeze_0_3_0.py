"""What is kept of version 0.3.0, and the script that recorded it. The folder is never made again.

It was run from a checkout of that release (commit dd4aa50): `python -m tests.released.freeze_0_3_0 FOLDER`.
"""

import contextlib
import json
import re
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

STUDY = """\
name: frozen
datasets:
  - {name: two, path: train.csv, label_column: relapse, ignore: [grade, size, months, died], subgroups: stage}
  - {name: three, path: train.csv, label_column: grade, ignore: [relapse, size, months, died, age, stage, dose]}
  - {name: number, path: train.csv, label_column: size, covariates: age}
  - {name: survival, path: train.csv, time_column: months, event_column: died}
  - {name: several, path: train.csv, label_column: [relapse, size]}
protocol: {kind: cross-validation, folds: 2}
methods: [{method: mean-pool, grid: {lam: 0.1}}]
report: {metrics: [auc, rmse, c_index]}
trials: 1
"""
_OTHERS = "--ignore size,months,died"
# The options of each model. In the first two, `age`, `stage` and `dose` are features that are constant within the bags.
FITS = {
    "two-classes": f"--label-column relapse {_OTHERS},grade --false-alarm-rate 0.2",
    "many-classes": f"--label-column grade {_OTHERS},relapse --method mi-kernel",
    "one-class": f"--label-column clean {_OTHERS},relapse,grade,age,stage,dose --method milud --prior 0.4",
    "number": "--label-column size --covariates age,stage --method mean-pool",
    "survival": "--time-column months --event-column died --covariates age,stage --method mean-pool",
    "several": "--label-column relapse --label-column size --method softmax-pool",
    "hospitals": f"--label-column relapse {_OTHERS},grade --group-column site --method mean-pool",
}


def cohort(first, count, seed):
    """Two slides for each patient, with a target of every kind."""
    rng, rows = np.random.RandomState(seed), []
    for patient in range(first, first + count):
        burden = rng.uniform(0, 3)
        facts = {
            "patient": f"P{patient}",
            "site": f"H{patient % 4}",
            "relapse": "yes" if burden > 1.5 else "no",
            "grade": ["low", "mid", "high"][int(burden)],
            "size": round(10 * burden + rng.normal(0, 3), 1),
            "months": round(rng.exponential(40 / (1 + burden)) + 1, 1),
            "died": int(rng.rand() < 0.7),
            "age": rng.randint(40, 80),
            "stage": ["I", "II", "III"][rng.randint(3)],
            "dose": round(rng.uniform(1, 2), 2),
        }
        for slide in "AB":
            tiles = rng.normal(size=(3, 3)) + np.outer([burden, 0, 0], [1, 1, 0])
            rows += [{"slide": f"P{patient}{slide}", **facts, "a": a, "b": b, "c": c} for a, b, c in tiles.round(3)]
    return pd.DataFrame(rows)


def predicting(name):
    """The arguments of `predict` for a model, but for the files that it writes."""
    return f"predict {name}.milrun new.csv" + " --times 6,12" * (name == "survival")


def freeze(folder):
    from milrun.cli import app

    def run(command):
        assert not app(command.split(), standalone_mode=False), command

    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        train = cohort(0, 40, 0)
        train.to_csv("train.csv", index=False)
        clean = train["relapse"].where((train["relapse"] == "no") & (train.index < 120))
        train.assign(clean=clean).to_csv("screening.csv", index=False)
        cohort(100, 12, 1).to_csv("new.csv", index=False)
        for name, options in FITS.items():
            run(f"fit {'screening' if name == 'one-class' else 'train'}.csv {options} --out {name}.milrun")
            run(f"{predicting(name)} --out {name}-bags.csv --instance-scores {name}-instances.csv")
            if name != "one-class":
                run(f"evaluate {name}.milrun new.csv --out evaluation")
                Path("evaluation/evaluation.json").rename(f"{name}.json")
                for path in Path("evaluation").iterdir():
                    path.unlink()
        Path("evaluation").rmdir()
        Path("study.yaml").write_text(STUDY)
        run("run study.yaml --out run --jobs 1")
        for path in Path("run").iterdir():
            if path.suffix in (".png", ".pdf", ".html") or path.name == ".lock":
                path.unlink()
        with tarfile.open(folder / "stored.tar.xz", "w:xz") as packed:
            for path in sorted(Path().iterdir()):
                packed.add(path)
    manual = {
        page.name: re.findall(r"^```(python|yaml|console)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
        for page in sorted(Path("docs").glob("*.md"))
    }
    lines = [f"{json.dumps(page)}: {json.dumps(code)}" for page, code in manual.items() if code and page != "api.md"]
    (folder / "manual.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]).resolve())

"""Draw the first splits of the reference results, and record their signatures, by which `reproduce --add` knows them.

python -m scripts.record_splits [EXPERIMENT ...]
"""

import json
import sys
from pathlib import Path

from milrun.core.errors import InputError
from milrun.experiment.config.loading import Overrides, load_experiment
from milrun.experiment.run.plan import Plan, make_plan
from milrun.experiment.store.records import read_info
from milrun.files import REFERENCE
from milrun.study.reproduction.experiments import shipped_experiments
from milrun.study.reproduction.stored import SPLITS_NAME, signatures


def record(plan: Plan, folder: Path) -> None:
    """Write the signatures of a plan's splits beside the records in `folder`, which must have its data and protocol."""
    stored = read_info(folder)
    for name, facts in stored["datasets"].items():
        if plan.info["datasets"].get(name, {}).get("sha256") != facts["sha256"]:
            raise InputError(f"{folder}: {name} is unavailable, or is not the data that was run")
    if any(plan.info["config"][key] != stored["config"][key] for key in ("protocol", "seed")):
        raise InputError(f"{folder}: the config's protocol or seed has changed since it was run")
    (folder / SPLITS_NAME).write_text(json.dumps(signatures(plan), indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    shipped = shipped_experiments()
    for experiment in sys.argv[1:] or shipped:
        record(make_plan(load_experiment(shipped[experiment]).narrowed(Overrides(trials=1))), REFERENCE / experiment)

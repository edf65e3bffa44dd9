"""Saves a small model, and what it says, for each kind of record that has no frozen file yet.

Run `python -m tests.released.freeze_records`, with the names of some examples to try only those. A file that a release
has shipped is never changed or removed.
"""

import json
import re
import sys
import tempfile
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import milrun
from milrun.core.outcomes.classes import TwoClasses
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.several import Several
from milrun.core.outcomes.survival import Survival
from milrun.learning.model_file.archive import record_types
from milrun.methods.registry import METHOD_INFO
from tests.released import freeze_0_2_0
from tests.released.freeze_0_2_0 import TRAINING, asked

FOLDER = Path(__file__).parent / "0.4.0/records"  # of the next release


def frozen_files():
    return sorted(Path(__file__).parent.glob("*/records/*.milrun"))


def _at_defaults(method, setting):
    training = milrun.TrainingSet(**TRAINING[setting])
    return milrun.fit_model(milrun.make_method(method), training, milrun.Search({}, folds=2))


def _without_forests():
    with (
        patch.multiple("milrun.methods.auto.auto", _SMALL_INSTANCES=0, _NARROW_FEATURES=0),
        patch("milrun.methods.auto.auto.N_LANDMARKS", 20),
    ):
        return _at_defaults("auto", "supervised")


def _covariates(count):
    return {"age": 40.0 + np.arange(count) % 7, "stage": np.array(["I", "II", "III"])[np.arange(count) % 3]}


def _with_covariates(kind, method="covariates"):
    bags, y = (TRAINING["supervised"][part] for part in ("bags", "y"))
    number = np.arange(len(y)) % 7 + 3.0 * y
    outcome, labels = Survival(), np.c_[np.arange(len(y)) % 4 > 0, number]
    if kind == "several":
        outcome, labels = Several((TwoClasses(name="tumour"), Number(name="size"))), np.c_[y, number]
    training = milrun.TrainingSet(bags, labels, outcome=outcome, covariates=_covariates(len(y)))
    return milrun.fit_model(milrun.make_method(method), training)


# Each makes a model of the seven features of `asked("shift")`. Add one for a record that none of these has.
EXAMPLES = {name: partial(_at_defaults, name, "supervised") for name in METHOD_INFO if name != "covariates"}
EXAMPLES["auto-on-wide-data"] = _without_forests
EXAMPLES |= {kind: partial(_with_covariates, kind) for kind in ("survival", "several")}
EXAMPLES["beside-its-covariates"] = partial(_with_covariates, "survival", "mean-pool")
EXAMPLES |= {
    name: partial(freeze_0_2_0.fitted, name)
    for name, (_, setting, *_) in freeze_0_2_0.MODELS.items()
    if setting not in freeze_0_2_0.NEW_BAGS
}


def answers(model):
    """What a model says of new bags, of training bags and of unlabelled ones."""
    bags, times = asked("shift"), [2, 5] if model.outcome.task == "survival" else []
    covariates = _covariates(len(bags)) if model.covariates else None
    found = model.predictions(bags, instances=True, covariates=covariates, times=times)
    table = found.to_frame().select_dtypes("number")
    return {"table": table.to_numpy(float), "scores": found.scores, "instances": np.concatenate(found.instance_scores)}


def tags_in(path):
    with zipfile.ZipFile(path) as archive:
        return set(re.findall(r'"tag": "([^"]+)"', archive.read("model.json").decode()))


def unfrozen():
    return set(record_types()).difference(*map(tags_in, frozen_files()))


def freeze(names):
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        made = []
        for name in names if unfrozen() else []:
            model = EXAMPLES[name]()
            for label, each in ((name, replace(model, trace=None)), (f"{name}-with-trace", model)):
                each.save(path := Path(scratch, f"{label}.milrun"))
                made.append((path, each))
        for path, model in sorted(made, key=lambda pair: pair[0].stat().st_size):
            if new := sorted(tags_in(path) & unfrozen()):
                kept = FOLDER / f"{new[0].replace('/', '-')}.milrun"
                kept.write_bytes(path.read_bytes())
                said = {what: values.round(8).tolist() for what, values in answers(model).items()}
                kept.with_suffix(".json").write_text(json.dumps(said) + "\n")
                print(f"{kept.name} ({path.stem}) freezes {', '.join(new)}")
    if left := unfrozen():
        sys.exit(f"no example has {', '.join(sorted(left))}; add one to EXAMPLES")


if __name__ == "__main__":
    freeze(sys.argv[1:] or EXAMPLES)

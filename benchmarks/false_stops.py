"""How often the checks stop a sound study, or act on one: in training, and then on new bags from the same source."""

import numpy as np

import milrun
from benchmarks.common import print_header, print_row
from tests.traps import OUTCOMES, TAILS, sound

STUDIES = 300
KINDS = {f"Values: {tail}": {"tail": tail} for tail in TAILS} | {
    "3 clusters, unrelated to the target": {"clusters": 3},
    "30 clusters, unrelated to the target": {"clusters": 30},
    "2 clusters, which decide the target": {"clusters": 2, "by_cluster": True},
    "4 clusters, which decide the target": {"clusters": 4, "by_cluster": True},
    "10 clusters, which decide the target": {"clusters": 10, "by_cluster": True},
}


def study(seed, **kind):
    """The message of any stop in training, and in prediction; and whether a column was left out or sites held out."""
    rng, outcome = np.random.default_rng(seed), list(OUTCOMES)[seed % len(OUTCOMES)]
    frame = sound(rng, outcome, **kind)
    is_new = frame["bag"].factorize()[0] % 3 == 0
    try:
        data = milrun.read_bags(frame[~is_new], covariates="marker", **OUTCOMES[outcome])
    except milrun.InputError as error:
        return str(error), None, False
    acted = any(text.startswith("Not a feature") or "held out" in text for text in data.notices)
    training = milrun.TrainingSet(data.bags, data.labels, outcome=data.outcome, covariates=data.covariates)
    model = milrun.fit_model(milrun.make_method("covariates"), training)
    try:
        model.predict(milrun.read_new(frame[is_new], data))
    except milrun.InputError as error:
        return None, str(error), acted
    return None, None, acted


if __name__ == "__main__":
    print_header("Sound data", "Stops in training", "Stops in prediction", "Other actions")
    for name, kind in KINDS.items():
        found = np.array([list(map(bool, study(seed, **kind))) for seed in range(STUDIES)])
        print_row(name, *(f"{share:.1%}" for share in found.mean(axis=0)))
    print(f"\n`python -m benchmarks.false_stops`: {STUDIES} simulated studies a row.")

"""Tables of noise with traps in them, and sound tables that must pass every check."""

import numpy as np
import pandas as pd

OUTCOMES = {
    "classes": {"label_column": "target"},
    "number": {"label_column": "target", "task": "regression"},
    "survival": {"time_column": "target", "event_column": "happened"},
}
TAILS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 2, shape),
    "Student's t, 2 degrees": lambda rng, shape: rng.standard_t(2, shape),
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "counts": lambda rng, shape: rng.poisson(rng.lognormal(-1, 2, shape[-1]) * rng.gamma(0.3, 3, shape)),
}


def targets(outcome, latent, rng):
    """The columns of a target that follows one number for each bag."""
    if outcome == "classes":
        return {"target": (latent > np.median(latent)).astype(int)}
    if outcome == "number":
        return {"target": (50 + 10 * latent).round(2)}
    return {"target": (30 * np.exp(-latent)).round(3), "happened": (rng.random(len(latent)) < 0.75).astype(int)}


def random_ids(rng, count):
    return [f"s{number:08x}" for number in rng.choice(2**32, count, replace=False)]


def table(instances, ids, **columns):
    """A row for each of the `instances`, whose shape is (bags, size, features). A column has a value for either."""
    count, size, width = instances.shape
    each = {name: np.repeat(own, size) if len(own) == count else own for name, own in {"bag": ids, **columns}.items()}
    return pd.DataFrame(each).join(pd.DataFrame(instances.reshape(-1, width)).add_prefix("f"))


def sound(rng, outcome, tail="normal", clusters=0, by_cluster=False):
    """Independent bags with a real signal, and a sound covariate. They may lie in clusters, such as subtypes."""
    count, size, width = rng.choice([30, 60, 120, 300]), rng.choice([1, 4, 20]), rng.choice([3, 12, 100])
    instances, latent = TAILS[tail](rng, (count, size, width)).astype(float), rng.normal(size=count)
    if clusters:
        cluster = rng.integers(clusters, size=count)
        instances += 3 * rng.normal(size=(clusters, width))[cluster, None]
        latent = 0.05 * latent + rng.permutation(clusters)[cluster] / clusters if by_cluster else latent
    if tail == "counts":
        instances[:, 0, 0] += rng.poisson(3 * np.exp(latent))
    elif not by_cluster:
        instances[:, 0, 0] += rng.uniform(1, 4) * (latent + rng.normal(size=count))
    covariate = TAILS[tail](rng, (count, 1))[:, 0] + rng.poisson(1, count)
    site = rng.choice(list("ABCDE"), count)
    return table(instances, random_ids(rng, count), marker=covariate, site=site, **targets(outcome, latent, rng))


def trapped(rng, outcome, trap):
    """Noise that says nothing of a new bag's target, with a trap of random name and size; and its reading options."""
    each = int(rng.choice([3, 6, 12] if trap != "ids" else [3, 12, 50])) if trap in GROUP_TRAPS else 1
    sets, size, width = 150 if each == 1 else int(np.clip(300 // each, 16, 70)), rng.integers(3, 7), rng.integers(4, 12)
    owner = np.repeat(np.arange(sets), each)
    latent, count = rng.normal(size=sets)[owner], len(owner)
    instances = rng.normal(size=(count, size, width)) + (each > 1) * 2 * rng.normal(size=(sets, width))[owner, None]
    ids, columns, options = random_ids(rng, count), targets(outcome, latent, rng), dict(OUTCOMES[outcome])
    name, unit = str(rng.choice(["ki67", "Score 2", "relapse_days", "z", "v17"])), 10.0 ** rng.integers(-3, 5)
    truth = columns["target"].astype(float)
    if trap == "another outcome":
        columns[name] = unit * (latent + rng.uniform(0, 1) * rng.normal(size=count))
    elif trap == "another outcome in words":
        columns[name] = np.array(["low", "mid", "high"])[
            np.digitize(latent + 0.3 * rng.normal(size=count), [-0.5, 0.5])
        ]
    elif trap == "time stamp":
        columns[name] = unit * (
            np.repeat(latent + 0.5 * rng.normal(size=count), size) + 0.01 * rng.random(count * size)
        )
    elif trap == "the target with noise":
        columns[name] = unit * np.repeat(truth, size) * (
            1 + 0.03 * rng.normal(size=count * size)
        ) + unit / 50 * rng.random(count * size)
    elif trap == "blanks":
        measured = (latent > np.median(latent)) & (rng.random(count) < rng.uniform(0.6, 1))
        columns[name] = np.where(np.repeat(measured, size), rng.normal(size=count * size), np.nan)
    elif trap == "covariate":
        columns[name], options["covariates"] = unit * truth, [name]
    elif trap == "copies":
        again = np.r_[np.arange(count), rng.integers(count, size=count)]
        instances, ids = instances[again], random_ids(rng, len(again))
        columns = {column: own[again] for column, own in columns.items()}
    elif trap == "patients":
        columns[str(rng.choice(["patient", "Donor ID", "animal", "case_id"]))] = [f"x{number}" for number in owner]
    elif trap == "sites":
        columns[str(rng.choice(["site", "Batch", "hospital_id", "staining batch"]))] = [
            f"H{number}" for number in owner
        ]
    elif trap == "ids":
        forms = [
            "TCGA-A7-{:04}-01Z-00-DX{}",
            "mouse{}_img{:02}",
            "K{:02}-{}",
            "img{1}_rat{0}",
            "T{:03}s{:02}",
            "{}.{}.tif",
        ]
        form = str(rng.choice(forms))
        ids = [form.format(number + 1, bag % each + 1) for bag, number in enumerate(owner)]
    return table(instances, ids, **columns), options


COLUMN_TRAPS = ["another outcome", "another outcome in words", "time stamp", "the target with noise", "blanks"]
GROUP_TRAPS = ["patients", "sites", "ids", "twins"]
TRAPS = [*COLUMN_TRAPS, "covariate", "copies", *GROUP_TRAPS]

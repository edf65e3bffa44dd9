"""A simulated cohort of slides, as a foundation model's features of their tiles, in a folder of .h5 files.

A slide has 1,000 to 7,000 tiles of 1,024 features. Each is of one of 24 kinds of tissue, which every slide mixes in
its own way, and each slide has its own stain. In a positive slide, 0.2% to 5% of the tiles are of a further kind.
"""

import h5py
import numpy as np
import pandas as pd

FEATURES, _LATENT, _TISSUES = 1024, 96, 24
BYTES_PER_SLIDE = 4 * 4000 * FEATURES
_WORLD = np.random.default_rng(0)
_KINDS = _WORLD.standard_normal((_TISSUES + 1, _LATENT), np.float32)
_KINDS[-1] = 0.7 * (_KINDS[0] + _KINDS[-1])  # the witnesses resemble one of the usual kinds
_MIXING = (
    _WORLD.standard_normal((_LATENT, FEATURES), np.float32) / np.arange(4, _LATENT + 4, dtype="f4")[:, None] ** 0.5
)


def slide(positive, rng):
    size = rng.integers(1000, 7001)
    kinds = rng.choice(_TISSUES, size, p=rng.dirichlet(np.full(_TISSUES, 0.5)))
    if positive:
        kinds[rng.choice(size, round(size * 0.002 * 25 ** rng.random()), replace=False)] = _TISSUES
    latent = _KINDS[kinds] + 0.7 * rng.standard_normal((size, _LATENT), np.float32)
    latent += 0.3 * rng.standard_normal(_LATENT, np.float32)
    return latent @ _MIXING + 3 * rng.random((size, FEATURES), np.float32)


def write_cohort(folder, count, seed=0):
    """Write `features/` and `labels.csv` in the folder."""
    rng, labels = np.random.default_rng(seed), pd.Series({f"slide_{number}": number % 2 for number in range(count)})
    (folder / "features").mkdir(parents=True)
    for name, positive in labels.items():
        tiles = slide(positive, rng)
        with h5py.File(folder / "features" / f"{name}.h5", "w") as file:
            file["features"], file["coords"] = tiles, 256 * np.column_stack(np.divmod(np.arange(len(tiles)), 80))
    labels.rename_axis("bag").rename("label").to_csv(folder / "labels.csv")

"""Loading a saved model, so that it reads new files as its training file was read."""

import os
from pathlib import Path

from milrun.data.schema import Schema
from milrun.learning.model import Model, read_model
from milrun.learning.model_file import refusing_damage


def load_model(path: str | os.PathLike[str], device: str | None = None) -> Model:
    """Load what `milrun fit` or `Model.save` wrote. The file holds no code, and none is run.

    Parameters
    ----------
    path : path
        The model file.
    device : str, optional
        Where a network scores, such as "cuda". By default it is the CPU, wherever it was fitted.

    Returns
    -------
    Model
        Its `predict`, `predict_proba` and `predictions` take a path, a DataFrame or bags.

    Raises
    ------
    InputError
        If the file is damaged, or needs a newer milrun.

    Examples
    --------
    >>> import milrun, tempfile
    >>> musk, folder = milrun.load_dataset("musk1"), tempfile.TemporaryDirectory()
    >>> milrun.fit_model(milrun.MIKernel(), milrun.TrainingSet(musk.bags, musk.labels)).save(f"{folder.name}/musk")
    >>> load_model(f"{folder.name}/musk").predict(musk.bags[[0, 91]]).tolist()
    [1, 0]
    """
    file = Path(path).expanduser()
    model, schema = read_model(file, device)
    with refusing_damage(file):
        model.schema = Schema.from_dict(schema) if schema else None
    return model

"""What a model keeps of how its training file was read, so that it reads new files in the same way."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from milrun.core.dataset import Dataset, Grouping
from milrun.core.errors import InputError, quoted
from milrun.data.inference.labels import Coding
from milrun.data.inference.roles import Request, Template
from milrun.data.options import SURVIVAL, option
from milrun.data.read import checked_options, read
from milrun.learning.model import Model, read_model
from milrun.learning.model_file import refusing_damage

# These say which column is what. How a file is saved (its encoding, sheet, decimal mark…) is its own affair.
_SAVED_OPTIONS = (
    *("bag_column", "label_column", "group_column", "id_pattern", "merge_by"),
    *("task", *SURVIVAL, "event_value", "covariates", "subgroups"),
    *("coordinates", "instance_label_column", "ignore", "keep", "missing", "array"),
)
_TEMPLATE = TypeAdapter(Template)


@dataclass(frozen=True)
class Schema:
    """Reads new bags as the training bags were read, without the training data.

    Examples
    --------
    >>> import pandas as pd
    >>> from milrun import read_bags
    >>> train = read_bags(pd.DataFrame({"bag": ["a", "b"], "label": ["no", "yes"], "mass": [1.5, 2.5]}))
    >>> schema = Schema.from_dict(Schema.of(train).to_dict())
    >>> schema.read(pd.DataFrame({"mass": [3.5], "bag": ["c"], "label": ["Yes"]}), labeled=True).labels.tolist()
    [1]
    """

    template: Template
    options: dict[str, Any]

    @staticmethod
    def of(training: Dataset, options: Mapping[str, Any] | None = None) -> "Schema":
        """The schema of a dataset, from a file, a folder or the catalogue, that was read with `options`."""
        settings = checked_options(dict(options or {}))
        saved = {name: value for name in _SAVED_OPTIONS if (value := getattr(settings, name))}
        return Schema(Template.of(training), saved)

    def read(self, source: Any, labeled: bool = False, **options: Any) -> Dataset:
        """The bags of a file, folder or DataFrame, as `read_new` gives them. `options` override the training file's."""
        given = {name: value for name, value in options.items() if value is not None}
        if given.keys() & {"event_column", "censored_column"}:
            given.setdefault("event_value", None)  # the training file's is of another column
        settings, trained = checked_options(self.options | given), checked_options(self.options)
        explicit = frozenset(name for name in given if getattr(settings, name) != getattr(trained, name))
        features = self.template.names or []
        if "ignore" in explicit and (used := [name for name in settings.ignore if name in features]):
            raise InputError(f"{option('ignore')} names {quoted(used)}, but the model was fitted on that")
        known = [*features, self.template.label_column, settings.array, *chain(*self.template.study.values())]
        unused = [name for name in settings.keep if name not in known and not name.isdecimal()]
        if "keep" in explicit and unused:
            raise InputError(f"{option('keep')} names {quoted(unused)}, but the model was not fitted on that")
        # These two add to the training file's, where the other options replace them.
        added = {name: [*getattr(trained, name), *getattr(settings, name)] for name in explicit & {"keep", "missing"}}
        settings = settings.model_copy(update=added)
        data = read(Request(source, settings, template=self.template, labeled=labeled, explicit=explicit))
        # What was chosen for training does not vouch for these bags.
        return data if "group_column" in given else replace(data, grouping=Grouping.FOUND)

    def to_dict(self) -> dict[str, Any]:
        """Itself as JSON data. Model files hold this, so `from_dict` must go on reading every key as it is."""
        template = self.template
        unsaved: Any = {"width": True, "names": True, "coding": True, "table": {"split", "other_ids"}}
        return {
            **_TEMPLATE.dump_python(template, mode="json", exclude=unsaved),
            **_coding_to_dict(template.coding),
            "feature_columns": {"count": template.width, "names": template.names},
            "categories": [{"column": at, "levels": levels} for at, levels in template.categories.items()],
            "targets": [None if coding is None else _coding_to_dict(coding) for coding in template.targets],
            "options": dict(self.options),
        }

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Schema":
        """The schema that `to_dict` gave. A field that an older model lacks gets its default."""
        fields = {
            **stored,
            "width": stored["feature_columns"]["count"],
            "names": stored["feature_columns"]["names"],
            "coding": _coding_from_dict(stored),
            "categories": {item["column"]: item["levels"] for item in stored["categories"]},
            "targets": [None if item is None else _coding_from_dict(item) for item in stored.get("targets", [])],
        }
        return Schema(_TEMPLATE.validate_python(fields), dict(stored["options"]))


def _coding_to_dict(coding: Coding) -> dict[str, Any]:
    known = [list(pair) for pair in coding.known.items()]
    return {"classes": list(coding.classes), "labels": {"known": known, "others": coding.others}}


def _coding_from_dict(stored: Mapping[str, Any]) -> Coding:
    return Coding(tuple(stored["classes"]), dict(stored["labels"]["known"]), stored["labels"]["others"])


def load_model(path: str | os.PathLike[str], device: str | None = None) -> Model:
    """Load what `milrun fit` or `Model.save` wrote. The file holds no code, and none is run.

    Parameters
    ----------
    path : path
        The model file.
    device : str, optional
        Where `auto` or a network scores, such as "cuda". By default it is the CPU, wherever it was fitted.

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

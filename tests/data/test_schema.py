"""Reading new bags, with or without labels, by what a saved model keeps."""

import json

import numpy as np
import pandas as pd
import pytest

from milrun import (
    CitationKNN,
    InputError,
    Search,
    TrainingSet,
    fit_model,
    load_dataset,
    load_model,
    read_bags,
    read_new,
)
from milrun.data.schema import Schema
from tests.data.samples import LABEL_FIRST, assert_clean, said, study


def saved(source, **options):
    return Schema.from_dict(json.loads(json.dumps(Schema.of(read_bags(source, **options), options).to_dict())))


def with_labels(labels, column="label"):
    return pd.DataFrame({"bag": [f"b{bag}" for bag in range(len(labels))], column: labels, "a": 0.5})


def test_a_new_file_is_saved_in_its_own_way(tmp_path):
    (tmp_path / "old.csv").write_text("bag;label;größe\na;0;1,5\nb;1;2,5\n", encoding="cp1252")
    (tmp_path / "new.csv").write_text("größe,bag\n3.5,Zürich\n", encoding="utf-8")
    new = saved(tmp_path / "old.csv", encoding="cp1252", decimal=",", layout="csv").read(tmp_path / "new.csv")
    assert (new.ids, new.bags[0].tolist(), new.labels.tolist()) == (["Zürich"], [[3.5]], [-1])


@pytest.mark.parametrize(
    ("train", "options", "test", "expected"),
    [
        (["ant", "bee", "cow"], {}, ["Cow", None, "bee"], [2, -1, 1]),
        (["LUAD", "LUSC"], {"positive_label": "LUAD"}, ["LUSC"], [0]),
        (["ant", "bee", "cow"], {"positive_label": "bee"}, ["dog", "bee"], [0, 1]),
        (["ant", "bee", "cow"], {"classes": ["cow", "ant"]}, ["dog", "ant", "bee"], [1]),
        ([0, None], {}, [1, 0], [1, 0]),
        ([0, 1], {}, [None, None], [-1, -1]),
    ],
)
def test_labels_are_the_training_classes(train, options, test, expected):
    like = read_bags(with_labels(train), **options)
    for new in (
        saved(with_labels(train), **options).read(with_labels(test), labeled=True),
        read_new(with_labels(test), like, labeled=True, **options),
    ):
        assert (new.labels.tolist(), new.classes) == (expected, like.classes)


def test_a_new_label_that_counts_as_negative_gets_a_notice():
    schema = saved(with_labels(["ant", "bee", "cow"]), positive_label="bee")
    assert said(schema.read(with_labels(["ant", "bea"]), labeled=True).notices, "so 'bea' counts as negative")
    assert schema.read(with_labels(["ant", "cow"]), labeled=True).notices == []
    assert said(read_bags(with_labels(["ant", "bee", "cow"]), positive_label="bee").notices, "so 'ant', 'cow' counts")


@pytest.mark.parametrize(
    "options",
    [{"where": "arm=A"}, {"group_column": "ward"}, {"ignore": "a"}, {"keep": "b"}, {"sheet": "1"}],
    ids=str,
)
def test_an_option_for_new_bags_has_its_effect_or_is_refused(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        saved(with_labels([0, 1])).read(with_labels([0, 1]), **options)


def test_a_label_that_training_did_not_have():
    schema = saved(with_labels([0, 1]))
    with pytest.raises(InputError, match="has '-1', but the training classes are '0', '1'"):
        schema.read(with_labels([-1, 0, 1]), labeled=True)
    assert schema.read(with_labels(["ill", "well"]), labeled=True, positive_label="ill").labels.tolist() == [1, 0]
    with pytest.raises(InputError, match="the second positive"):
        schema.read(with_labels([0, 1]), labeled=True, positive_label=0)


def test_the_label_column_is_the_training_one_unless_another_is_named():
    schema = saved(with_labels([0, 1], "relapse"), label_column="relapse")
    assert schema.read(with_labels([1, 0], "relapse").assign(label=0), labeled=True).labels.tolist() == [1, 0]
    assert schema.read(with_labels([1, 0], "truth"), labeled=True, label_column="truth").labels.tolist() == [1, 0]
    with pytest.raises(InputError, match="no column 'relapse'"):
        schema.read(with_labels([1, 0]), labeled=True)
    with pytest.raises(InputError, match="'relaps'"):
        schema.read(with_labels([1, 0], "relapse"), labeled=True, label_column="relaps")


def test_files_without_a_header(tmp_path):
    LABEL_FIRST.to_csv(path := tmp_path / "bags.csv", header=False, index=False)
    assert_clean(saved(path).read(path, labeled=True), names=None)


def test_groups_are_read_and_no_training_value_is_kept():
    frame = study(patient=lambda bag: f"P{bag // 2}")
    schema = saved(frame)
    assert schema.read(frame[:9], labeled=True).groups.tolist() == ["P0", "P0", "P1"]
    assert not any(value in json.dumps(schema.to_dict()) for value in ("P1", "b1", str(frame["f0"][0])))


def test_a_catalogued_dataset():
    musk = load_dataset("musk1")
    frame = pd.DataFrame(musk.bags[:2].instances).add_prefix("f").assign(bag=musk.bags[:2].owner, label="yes")
    new = Schema.from_dict(Schema.of(musk).to_dict()).read(frame, labeled=True)
    assert new.labels.tolist() == [1, 1]
    assert np.array_equal(new.bags.instances, musk.bags[:2].instances)


def test_folders(tmp_path):
    for name, kinds in (("old", ["ant", "bee", "cow", "dog"]), ("new", ["dog", "cow", "bee"])):
        (tmp_path / name).mkdir()
        for number in range(len(kinds)):
            np.save(tmp_path / name / f"s{number}.npy", np.full((2, 3), float(number)))
        table = pd.DataFrame({"slide_id": [f"s{number}" for number in range(len(kinds))], "kind": kinds, "age": 50})
        table.to_csv(tmp_path / f"{name}.csv.zip", index=False)
    schema = saved(
        tmp_path / "old", labels=tmp_path / "old.csv.zip", label_column="kind", classes=["ant", "bee", "cow"]
    )
    assert str(tmp_path) not in json.dumps(schema.to_dict())
    assert schema.read(tmp_path / "new").labels.tolist() == [-1, -1, -1]
    new = schema.read(tmp_path / "new", labeled=True, labels=tmp_path / "new.csv.zip")
    assert (new.ids, new.labels.tolist(), new.bags[0][0, 0]) == (["s1", "s2"], [2, 1], 1)
    with pytest.raises(InputError, match="--labels"):
        schema.read(tmp_path / "new", labeled=True)


def test_a_model_with_a_damaged_schema(tmp_path, monkeypatch):
    data = read_bags(study(bags=12))
    model = fit_model(CitationKNN(), TrainingSet(data.bags, data.labels), Search({}))
    model.schema = Schema.of(data)
    monkeypatch.setattr(Schema, "to_dict", lambda self: {"classes": []})
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model")

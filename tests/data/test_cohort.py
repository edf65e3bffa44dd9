"""The table defines the study: where, unlisted, id_pattern and merge_by, for folders and tables alike."""

import json

import numpy as np
import pandas as pd
import pytest

from milrun import InputError, read_bags, read_new
from milrun.core.budget import memory_budget
from milrun.core.dataset import TEST, TRAIN
from milrun.data.cohort import what_was_read
from milrun.data.schema import Schema
from tests.data.samples import said

# A patient's slides are not adjacent in the order of the files.
SLIDES = pd.DataFrame(
    {
        "slide": ["a-H1-P1", "a-H1-P2", "a-H2-P3", "b-H1-P1", "b-H2-P3", "b-H2-P4"],
        "case_id": ["P1", "P2", "P3", "P1", "P3", "P4"],
        "arm": ["x, y", "x, y", "z", "x, y", "z", None],
        "label": [1, 0, 0, 1, 0, 1],
    }
)
PATTERN = r"(?P<site>H\d)-(?P<patient>P\d)"


def values(data):
    """The numbers of the slides whose instances each bag has."""
    return {name: bag[:, -1].astype(int).tolist() for name, bag in zip(data.ids, data.bags, strict=True)}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "features").mkdir()
    for number, slide in enumerate(SLIDES["slide"]):
        np.save(tmp_path / "features" / f"{slide}.npy", np.array([[0.5, number + 0.25], [number / 7, number + 0.5]]))

    def read(*tables, **options):
        for number, table in enumerate(tables):
            table.to_csv(tmp_path / f"{number}.csv", index=False)
        labels = [tmp_path / f"{number}.csv" for number in range(len(tables))]
        return read_bags(tmp_path / "features", labels=labels, relative_to=tmp_path, **options)

    return read


def instances(slides):
    rows = slides.loc[slides.index.repeat(2)]
    return rows.assign(f=rows.index + np.tile([0.25, 0.5], len(slides)))


@pytest.fixture(params=["folder", "table"])
def read(request, folder, tmp_path):
    if request.param == "folder":
        return folder
    return lambda slides, **options: read_bags(instances(slides), relative_to=tmp_path, **options)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("case_id=P1,p4", [0, 3, 5]),
        ("arm = x, y", [0, 1, 3]),
        ("arm!=z", [0, 1, 3, 5]),
        ("label=1,0", [0, 1, 2, 3, 4, 5]),
        ("arm!=NA", [0, 1, 2, 3, 4]),
        (["label=0.0", "site!=H1"], [2, 4]),
    ],
)
def test_where(read, where, kept):
    data = read(SLIDES, where=where, id_pattern=PATTERN)
    assert values(data) == {SLIDES["slide"][slide]: [slide, slide] for slide in kept}
    assert data.labels.tolist() == SLIDES["label"][kept].tolist()
    assert sum(count for step, count in data.flow.items() if step.startswith("Left out")) == 6 - len(kept)


def test_a_value_that_no_bag_has_gets_a_warning(read):
    assert said(read(SLIDES, where="arm!=zz").warnings, "No bag has 'zz'")


def test_merging_by_a_part_of_the_ids(read):
    data = read(SLIDES.drop(columns="case_id"), id_pattern=PATTERN, merge_by="patient", group_column="site")
    assert values(data) == {"P1": [0, 0, 3, 3], "P2": [1, 1], "P3": [2, 2, 4, 4], "P4": [5, 5]}
    assert (data.labels.tolist(), data.groups.tolist()) == ([1, 0, 0, 1], ["H1", "H1", "H2", "H2"])
    assert data.sources.tolist() == SLIDES["slide"][data.bags.instances[:, -1].astype(int)].tolist()
    assert data.subset(np.array([2])).sources.tolist() == ["a-H2-P3"] * 2 + ["b-H2-P3"] * 2
    assert what_was_read(data).startswith(
        "Read: ids from slide, merged by patient; target from label; groups from site"
    )


def test_other_classes_are_left_out_before_merging(read):
    data = read(SLIDES.assign(label=[*"uvvnvu"]), merge_by="case_id", classes=["u", "v"])
    assert (values(data)["P1"], data.labels.tolist()) == ([0, 0], [0, 1, 1, 0])


def test_a_bag_without_a_value_is_not_merged(read):
    data = read(SLIDES.assign(case_id=["P1", None, None, "P1", None, "P4"]), merge_by="case_id")
    assert data.ids == ["P1", "a-H1-P2", "a-H2-P3", "b-H2-P3", "P4"]
    assert said(data.warnings, "blank for 3 bags")


@pytest.mark.parametrize("merge_by", [None, "case_id"])
def test_published_splits_of_patients(read, tmp_path, merge_by):
    (tmp_path / "given.csv").write_text(",train,val\n0,P1,P3\n1,P2,P9\n2,P4,\n")
    data = read(SLIDES, splits="given.csv", where="case_id!=P2", merge_by=merge_by)
    assert data.splits.tolist() == [[TEST if "P3" in bag else TRAIN for bag in data.ids]]
    assert said(data.warnings, "1 id without a bag: 'P9'")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "arm=w"}, "'arm=w' leaves no bag: column 'arm' has 'x, y', 'z'"),
        ({"where": "stage=1"}, "--where .* 'stage', but the columns are"),
        ({"where": "arm>=1"}, "COLUMN=a,b"),
        ({"id_pattern": "(?P<patient>Q)"}, "matches none of the bags' ids"),
        ({"id_pattern": "P[0-9]"}, "no named group"),
        ({"id_pattern": "(?P<patient>a{99999999999})"}, "not a regular expression"),
        ({"id_pattern": "(?P<patient>P"}, "not a regular expression"),
        ({"merge_by": "arm"}, "bag 'x, y' has two values in column 'label'"),
        ({"merge_by": "label"}, "holds the labels"),
        ({"id_pattern": PATTERN, "merge_by": "site"}, r"bag 'H1' has two values .*so have 'H2'"),
    ],
)
def test_refusals(read, options, message):
    with pytest.raises(InputError, match=message):
        read(SLIDES, **options)


def test_where_chooses_instances_unless_their_difference_is_a_slip():
    table = instances(SLIDES)
    assert read_bags(table.assign(kind=["T", "B"] * 6), where="kind=T").bags.sizes.tolist() == [1] * 6
    with pytest.raises(InputError, match="chooses whole bags"):
        read_bags(table.assign(kind=["T"] * 11 + ["B"]), where="kind=T")


def test_only_the_cohorts_files_are_opened(folder, tmp_path):
    for name in ("a-H1-P2", "c-H3-P5"):
        (tmp_path / "features" / f"{name}.npy").write_text("damaged")
    data = folder(pd.concat([SLIDES, SLIDES[:1].assign(slide="lost")]), where="case_id!=P2")
    assert data.flow == {
        "Files in the folder": 7,
        "Rows in the label tables": 7,
        "Rows without a file": 1,
        "Left out: files that no table lists": 1,
        "Left out: by the condition case_id!=P2": 1,
        "Bags in the study": 5,
    }
    assert what_was_read(data).endswith("6 of 7 files matched.")


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, [1, 0, 0, 1, -1, -1]),
        ({"unlisted": "skip"}, [1, 0, 0, 1]),
        ({"where": "arm=z"}, [0]),
        ({"where": "arm=z", "unlisted": "unlabeled"}, [0, -1, -1]),
        ({"merge_by": "case_id"}, [1, 0, 0]),
    ],
)
def test_unlisted_files(folder, options, labels):
    assert folder(SLIDES[:4], **options).labels.tolist() == labels


def test_a_table_of_patients_is_joined_on_the_pattern(folder):
    clinical = pd.DataFrame(
        {"id": range(4), "Patient": ["p4", "P3", "P1", "P9"], "site": "lung", "label": [1, 0, 1, 0]}
    )
    for tables in ([clinical], [SLIDES[["slide", "arm"]].assign(id=range(6)), clinical]):
        data = folder(*tables, id_pattern=PATTERN, group_column="site")
        assert (data.labels.tolist(), data.groups.tolist()) == ([1, -1, 0, 1, 0, 1], [f"H{n}" for n in "112122"])
        assert (data.reading["joined on"], said(data.notices + data.warnings, "no file", "'P9'")) == ("patient", True)
    with pytest.raises(InputError, match="--id-pattern"):
        folder(clinical)
    with pytest.raises(InputError, match="could each be the label column"):
        folder(SLIDES[["slide"]].assign(label=0), clinical, id_pattern=PATTERN)


def test_the_label_may_be_a_part_of_the_ids(folder):
    assert folder(id_pattern="(?P<label>[ab])-", positive_label="b").labels.tolist() == [0, 0, 0, 1, 1, 1]


def test_two_labels_for_a_slide_count_only_among_the_chosen(folder):
    slides = SLIDES.assign(label=[*"uvnnuv"])
    twice = pd.concat([slides, slides[2:4].assign(label="m", arm="old")])
    assert folder(twice, classes=["u", "v"]).labels.tolist() == [0, 1, 0, 1]
    assert len(folder(twice, where="arm!=old").ids) == 6
    with pytest.raises(InputError, match=r"'a-H2-P3' has two values .*so have 'b-H1-P1'"):
        folder(twice)


def test_merged_bags_may_stay_on_disk_and_lose_an_empty_file(folder, tmp_path, monkeypatch):
    for name in ("a-H1-P1", "a-H1-P2"):
        np.save(tmp_path / "features" / f"{name}.npy", np.zeros((0, 2)))
    loaded = folder(SLIDES, merge_by="case_id")
    monkeypatch.setattr("milrun.data.folders.instances._LOADED_SHARE", 0)
    with memory_budget("10MB"):
        data = folder(SLIDES, merge_by="case_id")
    assert (data.bags.on_disk, data.digest(), data.empty) == (True, loaded.digest(), ("P2",))
    assert (values(data), data.labels.tolist()) == ({"P1": [3, 3], "P3": [2, 2, 4, 4], "P4": [5, 5]}, [1, 0, 1])


def test_a_saved_model_merges_new_bags_but_does_not_choose_them(read, tmp_path):
    options = {"id_pattern": PATTERN, "merge_by": "patient", "where": "site=H1"}
    train = read(SLIDES[["slide", "label"]], **options)
    schema = Schema.from_dict(json.loads(json.dumps(Schema.of(train, options).to_dict())))
    new = instances(SLIDES[["slide"]]) if train.feature_names else tmp_path / "features"
    assert schema.read(new).ids == ["P1", "P2", "P3", "P4"]
    assert schema.read(new, merge_by="none", where="site=H2").ids == ["a-H2-P3", "b-H2-P3", "b-H2-P4"]
    with pytest.raises(InputError, match="one bag for each 'case_id'"):
        read_new(new, train, merge_by="case_id")
    assert said(read_new(new, train, where="arm=z").notices, "all of them pass")


def test_a_table_without_names_may_have_a_pattern(tmp_path):
    instances(SLIDES)[["label", "slide", "f"]].to_csv(tmp_path / "bags.csv", index=False, header=False)
    options = {"id_pattern": PATTERN, "merge_by": "patient"}
    train = read_bags(tmp_path / "bags.csv", **options)
    assert values(train) == values(read_new(tmp_path / "bags.csv", train, **options))
    assert (values(train)["P3"], train.feature_names) == ([2, 2, 4, 4], None)


def test_a_wide_table_gives_its_late_columns(folder):
    wide = pd.DataFrame(0, range(6), [f"g{n}" for n in range(300)]).assign(Schnitt=SLIDES["slide"])
    data = folder(wide.assign(relapse=SLIDES["label"], case_id=SLIDES["case_id"]), label_column="Relapse")
    assert (data.labels.tolist(), data.groups.tolist()) == (SLIDES["label"].tolist(), SLIDES["case_id"].tolist())


def test_a_pattern_that_would_never_finish_is_refused(monkeypatch):
    monkeypatch.setattr("milrun.data.inference.ids._SECONDS_FOR_AN_ID", 0.05)
    frame = pd.DataFrame({"bag": ["TCGA-55-7816-01Z-00-DX1" * 4 + ".svs_1", "b"], "label": [0, 1], "a": [0.5, 1.5]})
    with pytest.raises(InputError, match="takes too long"):
        read_bags(frame, id_pattern=r"^(?P<patient>(\w|\w\w|\w-|-)+)\1_")

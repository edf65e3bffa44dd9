"""Groups of bags, and telling them from the bags themselves."""

import pytest

from milrun.core.errors import InputError
from milrun.data.read import read_bags, read_new
from tests.data.samples import said, study

PATIENTS = [f"p{bag // 3}" for bag in range(60)]


def patient(bag):
    return PATIENTS[bag]


@pytest.mark.parametrize(
    "name", ["patient", "Patient ID", "subject_no", "donorID", "case", "mouse", "family_id", "who"]
)
def test_groups_are_found(read, name):
    data = read(study(**{name: patient}).sample(frac=1, random_state=0).to_csv(index=False))
    assert data.groups.tolist() == [PATIENTS[int(bag[1:])] for bag in data.ids]
    assert (data.feature_names, data.reading["group column"]) == (["f0", "f1"], name)
    assert said(data.notices, repr(name), "20 groups", "--group-column")


def test_blanks_are_groups_of_their_own_and_numbers_stay_whole(read):
    data = read(study(bags=6, patient=lambda bag: [7, 7, None, None, 8, 8][bag]).to_csv(index=False))
    assert data.groups.tolist() == ["7", "7", "(bag b2)", "(bag b3)", "8", "8"]
    assert said(data.notices, "4 groups", "blank for 2 bags")


def test_a_group_may_be_written_once_and_in_any_case():
    frame = study(bags=4, size=2, patient=["P1", "", "p1", "", "", "p2", "p2 ", "P2"])
    assert read_bags(frame).groups.tolist() == ["P1", "P1", "p2", "p2"]


@pytest.mark.parametrize(
    ("name", "values"),
    [("age", lambda bag: 40 + bag // 3), ("weight", lambda bag: bag // 3 + 0.5), ("case", lambda bag: bag // 30)],
)
def test_measurements_that_bags_share_are_features(name, values):
    data = read_bags(study(**{name: values}))
    assert (data.groups, data.feature_names, data.notices) == (None, ["f0", "f1", name], [])


@pytest.mark.parametrize("name", ["stain", "sex"])
def test_categories_are_not_groups(name):
    assert read_bags(study(**{name: lambda bag: "AB"[bag // 30]}), ignore=name).groups is None


@pytest.mark.parametrize(("name", "values"), [("site", patient), ("scanner_id", lambda bag: bag // 20)])
def test_other_ids_are_offered(name, values):
    frame = study(**{name: values})
    data = read_bags(frame)
    assert (data.groups, data.feature_names) == (None, ["f0", "f1"])
    assert said(data.notices, repr(name), "--group-column", "--keep")
    assert read_bags(frame, group_column=name).groups.tolist() == [str(values(bag)) for bag in range(60)]


def test_numbers_under_an_unusual_name_stay():
    data = read_bags(study(who=lambda bag: 1000 + bag // 3))
    assert (data.groups, data.feature_names[-1]) == (None, "who")
    assert said(data.warnings, "'who'", "--group-column")


def test_the_option_decides():
    frame = study(patient=lambda bag: bag // 3, case_id=lambda bag: bag // 2, ward=lambda bag: bag // 30)
    assert read_bags(frame).reading["group column"] == "patient"
    assert read_bags(frame, ignore="patient").reading["group column"] == "patient"
    by_ward, off = read_bags(frame, group_column="WARD"), read_bags(frame, group_column="None")
    assert (set(by_ward.groups), by_ward.feature_names) == ({"0", "1"}, ["f0", "f1"])
    assert (off.groups, off.feature_names) == (None, ["f0", "f1", "ward"])


def test_a_bag_in_two_groups():
    frame = study(patient=patient)
    frame.loc[4, "patient"] = "p9"
    data = read_bags(frame)
    assert data.groups is None
    assert said(data.warnings, "'patient'", "row 5", "'b1'")
    with pytest.raises(InputError, match=r"bag 'b1' .* 'p0' in row 4, and 'p9' in row 5.*--group-column"):
        read_bags(frame, group_column="patient")


@pytest.mark.parametrize(
    ("fine", "coarse"),
    [
        ("slide_id", "patient"),
        ("sample_id", "patient_id"),
        ("specimen", "donor"),
        ("image", "case_id"),
        ("sample_id", "group"),
        ("patient", "group"),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_the_finer_id_is_the_bag(fine, coarse, step):
    data = read_bags(study(**{coarse: patient}).rename(columns={"bag": fine}).iloc[:, ::step])
    assert (data.reading["bag column"], len(data.ids), data.groups.tolist()) == (fine, 60, PATIENTS)


def test_two_arms_of_a_study_are_neither_bags_nor_groups():
    data = read_bags(study(group=lambda bag: 1 + bag // 30).rename(columns={"bag": "sample_id"}))
    assert (len(data.ids), data.groups, data.feature_names) == (60, None, ["f0", "f1"])


@pytest.mark.parametrize("samples", [list(range(180)), [1, 2, 3] * 60, [0, *range(179)]])
def test_a_patient_stays_the_bag_where_samples_are_instances(samples):
    data = read_bags(study(sample_id=samples).rename(columns={"bag": "patient"}))
    assert (data.reading["bag column"], data.groups) == ("patient", None)


def test_ids_that_do_not_nest_need_the_option():
    with pytest.raises(InputError, match="could each be the bag column"):
        read_bags(study(slide=[1, 2, 2] * 60).rename(columns={"bag": "patient"}))


def test_new_bags_need_no_groups_and_get_those_they_have():
    frame = study(patient=patient, fold=lambda bag: bag % 5)
    options = {"group_column": "patient", "splits": "fold"}
    train = read_bags(frame, **options)
    same, bare = (read_new(new, train, **options) for new in (frame, frame[["f1", "f0", "bag"]]))
    assert (same.groups.tolist(), bare.groups, same.splits) == (PATIENTS, None, None)
    assert "extra columns" not in same.reading
    assert same.bags.instances.tolist() == bare.bags.instances.tolist() == train.bags.instances.tolist()
    assert said(read_new(frame.drop(columns="bag"), train).warnings, "each 'patient' is one bag")


def test_ids_that_begin_with_the_patients_get_a_pattern_that_works():
    frame = study(bag=lambda bag: f"TC-{bag // 24}-{bag // 2:03}-DX{bag % 2}.{bag * 7919:x}")
    [warning] = read_bags(frame).warnings
    data = read_bags(frame, id_pattern=warning.split("--id-pattern '")[1].split("'")[0])
    assert data.groups.tolist() == [f"TC-{bag // 24}-{bag // 2:03}" for bag in range(60)]
    assert read_bags(frame, group_column="none").warnings == []
    for ids in (lambda bag: f"arm{bag // 30}_slide_{bag}", lambda bag: f"{'NON-' * (bag % 2)}MUSK-{bag}"):
        assert read_bags(study(bag=ids)).warnings == []


def test_a_site_with_one_class_is_offered_as_a_group():
    assert said(read_bags(study(site=lambda bag: f"H{bag % 6}")).warnings, "6 of the 6", "'site'", "--group-column")
    assert read_bags(study(site=lambda bag: f"H{bag % 5}")).warnings == []

"""Clinical tables in the forms of cBioPortal, the GDC and R; and that the advice of a refusal can be followed."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from milrun import InputError, read_bags
from milrun.data.schema import Schema
from tests.data.bag_files import write_bag

COUNT = 24
PATIENTS = [f"TCGA-{number:02}-{number * 37 % 100:02}Z{number % 7}" for number in range(COUNT)]
SLIDES = [f"{patient}-01Z-00-DX1" for patient in PATIENTS]
DEAD, DAYS = np.arange(COUNT) % 3 == 0, 10.0 + np.arange(COUNT) * 53 % 97
BY_PATIENT = "(?P<{}>TCGA-..-....)"


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Reads a folder of slides with these columns, or with this text, as its label table."""
    monkeypatch.chdir(tmp_path)
    for slide, values in zip(SLIDES, np.random.default_rng(0).normal(size=(COUNT, 5, 4)), strict=True):
        write_bag(tmp_path / "f" / f"{slide}.npy", values)

    def read(table, **options):
        text = table if isinstance(table, str) else pd.DataFrame(table).to_csv(sep="\t", index=False)
        (tmp_path / "clinical.txt").write_text(text, encoding="utf-8")
        return read_bags("f", labels="clinical.txt", **options)

    return read


def assert_survival(data):
    assert (data.labels["event"].tolist(), data.labels["time"].tolist()) == (DEAD.tolist(), DAYS.tolist())
    assert not data.warnings


@pytest.mark.parametrize("titles", ["#Patient Identifier\tStatus\tMonths", "#Patient ID\tOS Status\tOS Months"])
@pytest.mark.parametrize(
    "words",
    [("1:DECEASED", "0:LIVING"), ("DECEASED", "LIVING"), ("Recurred/Progressed", "DiseaseFree"), ("1:X", "0:Y")],
)
def test_cbioportal(study, titles, words):
    comments = f"{titles}\n#The id of a subject or sample\tThe sample\tA sample slide\n#STRING\tSTRING\tNUMBER\n"
    table = pd.DataFrame({"PATIENT_ID": PATIENTS, "OS_STATUS": np.where(DEAD, *words), "OS_MONTHS": DAYS})
    table.loc[COUNT] = "TCGA-ZZ-0000", "[Not Available]", 1  # a patient of another cohort
    text = comments + table.to_csv(sep="\t", index=False)
    options = {"id_pattern": BY_PATIENT.format("patient_id"), "time_column": "OS_MONTHS"}
    assert_survival(study(text, event_column="OS_STATUS", **options))
    assert_survival(study(text, censored_column="OS_STATUS", **options))
    assert_survival(study(re.sub(r"[^\t\n]+", r'"\g<0>"', text), event_column="OS_STATUS", **options))


def gdc(new, blank="'--"):
    """A row for each of a patient's two treatments, and the columns that matter after many that do not."""
    names = "submitter_id", "vital_status", "days_to_death", "days_to_last_follow_up"
    owners = ("cases.", "demographic.", "demographic.", "diagnoses.") if new else ("case_", "", "", "")
    values = PATIENTS, np.where(DEAD, "Dead", "Alive"), np.where(DEAD, DAYS.astype(str), blank), np.where(DEAD, 1, DAYS)
    columns = {owner + name: column for owner, name, column in zip(owners, names, values, strict=True)}
    table = pd.DataFrame({f"item_{number}": blank for number in range(60)} | columns)
    return pd.concat([table, table]), list(columns)


@pytest.mark.parametrize(("new", "blank"), [(True, "'--"), (False, "--"), (False, "Not Reported")])
def test_the_gdc(study, new, blank):
    table, (patient, status, *times) = gdc(new, blank)
    options = {"id_pattern": BY_PATIENT.format(patient.replace(".", "_")), "event_column": status}
    assert_survival(study(table, time_column=times, **options))
    data = study(table, time_column=",".join(times), **options)
    schema = Schema.from_dict(Schema.of(data, options | {"time_column": times}).to_dict())
    assert_survival(schema.read("f", labeled=True, labels="clinical.txt"))


def test_an_event_value_is_remembered_for_its_own_column(study):
    table = {"slide": SLIDES, "days": DAYS, "code": np.where(DEAD, 2, np.arange(COUNT) % 2), "dead": DEAD}
    options = {"time_column": "days", "event_column": "code", "event_value": 2}
    assert_survival(data := study(table, **options))
    for more in ({}, {"event_column": "dead"}):
        assert_survival(Schema.of(data, options).read("f", labeled=True, labels="clinical.txt", **more))
    with pytest.raises(InputError, match="is '3', but column 'code' has"):
        study(table, **options | {"event_value": 3})
    with pytest.raises(InputError, match="it needs --event-column"):
        study({"slide": SLIDES, "label": DEAD}, event_value=1)


@pytest.mark.parametrize("by_patient", [False, True])
def test_ids_with_dots_for_dashes(study, by_patient):
    ids = [text.replace("-", ".") for text in (PATIENTS if by_patient else SLIDES)]
    options = {"id_pattern": BY_PATIENT.format("case")} if by_patient else {}
    assert study({"case": ids[::-1], "label": DEAD[::-1]}, **options).labels.tolist() == DEAD.tolist()


@pytest.mark.parametrize("form", ["{}.svs;{}.svs", "{}, {}", "['{}', '{}']", "{}|{}", 'c("{}", "{}")'])
@pytest.mark.parametrize("with_patients", [False, True])
def test_a_cell_that_lists_a_patients_slides(study, form, with_patients):
    table = {"slides": [form.format(*pair) for pair in zip(SLIDES[:12], SLIDES[12:], strict=True)], "label": DEAD[:12]}
    data = study(table | ({"case_id": list("abcdefghijkl")} if with_patients else {}))
    assert data.labels.tolist() == DEAD.tolist()
    assert data.groups[:12].tolist() == data.groups[12:].tolist() and len(set(data.groups)) == 12


@pytest.mark.parametrize("name", ["{part}_{fold}.csv", "fold{fold}_{part}.csv", "k={fold}/{part}.txt"])
def test_a_file_for_each_part(study, tmp_path, name):
    parts = np.array([np.roll(np.repeat([1, 2, 3], [12, 6, 6]), 6 * fold) for fold in (0, 1)])
    for fold, (code, part) in ((fold, part) for fold in (0, 1) for part in enumerate(["train", "val", "test"], 1)):
        (path := tmp_path / "splits" / name.format(part=part, fold=fold)).parent.mkdir(exist_ok=True, parents=True)
        ids = pd.DataFrame({"slide_id": np.array(SLIDES)[parts[fold] == code]})
        ids.to_csv(path, index=False, header=name.endswith("csv"))
    assert study({"slide": SLIDES, "label": DEAD}, splits="splits").splits.tolist() == parts.tolist()


GENES = {"slide": SLIDES, "KRAS": np.where(DEAD, "MUT", "WT"), "MSI": np.where(DAYS > 50, "MSI-H", "MSS")}


@pytest.mark.parametrize(
    "given", ["MUT,MSI-H", ["msi-h", "mut"], "KRAS=MUT, MSI=MSI-H", {"KRAS": "MUT", "MSI": "MSI-H"}]
)
def test_targets_with_their_own_words(study, given):
    data = study(GENES | {"TP53": ~DEAD}, label_column="KRAS,MSI,TP53", positive_label=given)
    assert data.labels.tolist() == np.c_[DEAD, DAYS > 50, ~DEAD].tolist()


@pytest.mark.parametrize(
    "names", ["Stage I,Stage II,Stage IV", "T1a,T2,T1b", "Luminal A,Basal,Luminal B", "GradeII,G,GradeIII"]
)
def test_a_rare_grade_is_no_misspelling(study, names):
    assert len(study({"slide": SLIDES, "label": np.repeat(names.split(","), [12, 11, 1])}).classes) == 3


@pytest.mark.parametrize("form", ["{}-99%", "{} mm", "2020-01-{:02}", "Jan {}, 2020", "{:02}/03/2020", "<{}"])
@pytest.mark.parametrize("share", [0.3, 1])
def test_a_covariate_of_amounts_or_dates_stops_at_its_cell(study, form, share):
    values = [form.format(number + 1) if number < share * COUNT else number for number in range(COUNT)]
    with pytest.raises(InputError, match=rf"row 2, column 3 \('ki67'\) is '{form.format(1)}'"):
        study({"slide": SLIDES, "label": DEAD, "ki67": values}, covariates="ki67")


def test_a_few_bands_are_categories(study):
    bands = np.resize(["40-49", "50-59", "60-69", "70+"], COUNT)
    assert study({"slide": SLIDES, "label": DEAD, "age": bands}, covariates="age").covariates["age"].nunique() == 4


SURVIVAL = {"slide": SLIDES, "days": DAYS, "dead": DEAD}
TIMED = "--time-column days --event-column dead"
# A table, the options that are refused, and for each option that the message advises, a value for it.
ADVICE = [
    ({"cases.submitter_id": PATIENTS, "label": DEAD}, "", {"--id-pattern": None}),
    ({"case": [text.replace("-", ".") for text in PATIENTS], "label": DEAD}, "", {"--id-pattern": None}),
    (GENES, "--label-column KRAS,MSI", {"--positive-label": "MUT,MSI-H"}),
    (
        GENES | {"KRAS": DEAD, "MSI": ["msi"] * 12 + ["stable"] * 11 + ["stabel"]},
        "--label-column KRAS,MSI",
        {"--positive-label": "msi"},
    ),
    (
        {"slide": SLIDES, "label": ["a"] * 12 + ["stable"] * 11 + ["stabel"]},
        "",
        {"--classes": "a,stable", "--positive-label": "a"},
    ),
    (SURVIVAL | {"dead": DEAD + 1}, TIMED, {"--event-column": "dead --event-value 2", "--event-value": "2"}),
    (SURVIVAL | {"days": np.r_[DAYS[1:], -7]}, TIMED, {"--missing": "-7"}),
    (SURVIVAL | {"days": [*DAYS[1:], "lost"]}, TIMED, {"--missing": "lost"}),
    (
        SURVIVAL | {"days": np.where(DAYS > 60, np.nan, DAYS), "last": DAYS},
        TIMED,
        {"--time-column": "last", "--keep": "days"},
    ),
    (
        {"slide": SLIDES, "label": DEAD, "icd": [f"81{n}/3" for n in range(COUNT)]},
        "--covariates icd",
        {"--keep": "icd"},
    ),
    ({"slide": SLIDES * 2, "label": [*DEAD, *~DEAD], "first": [1] * COUNT + [0] * COUNT}, "", {"--where": "first=1"}),
    (
        {"slide": SLIDES, "label": np.arange(COUNT) // 2},
        "",
        {"--task": "regression", "--classes": "1,2", "--positive-label": "1"},
    ),
]


@pytest.mark.parametrize(("table", "refused", "values"), ADVICE)
def test_each_option_that_a_refusal_advises_is_then_accepted(study, cli, table, refused, values):
    pd.DataFrame(table).to_csv("labels.csv", index=False)
    command = ["inspect", "f", "--labels", "labels.csv", *refused.split()]
    result = cli(*command)
    advised = set(re.findall(r"--[a-z-]+", result.err))
    assert result.status == 2 and advised and advised <= values.keys(), result.err
    for flag in advised:
        value = values[flag] or re.search(r"as in ('.*')", result.err)[1]
        assert (followed := cli(*command, flag, *shlex.split(value))).status == 0, followed.err


def test_a_missing_model_is_named(study, cli):
    assert (
        "no.milrun: there is no such model" in cli("predict", "no.milrun", "f", "--labels", "x", "--out", "o.csv").err
    )


@pytest.mark.parametrize("pair", ["false,true", "-1,1", "0.0,1.0"])
def test_weka_targets_in_any_usual_pair(read, pair):
    words, flags = np.array(pair.split(",")), np.c_[DEAD, DAYS > 50].astype(int)
    header = "@relation r\n@attribute id string\n@attribute bag relational\n@attribute f numeric\n@end bag\n"
    header += f"@attribute A {{{pair}}}\n@attribute B {{{pair}}}\n@data\n"
    rows = [f'b{n},"{n % 5}.5\\n{n % 7}",{",".join(words[row])}\n' for n, row in enumerate(flags)]
    assert read(header + "".join(rows), "a.arff").labels.tolist() == flags.tolist()


def test_groups_can_be_turned_off_for_a_new_file_without_a_header(tmp_path):
    rows = [f"b{bag},{bag // 2 % 2},P{bag // 2},{bag * 7 % 5 + row / 3}" for bag in range(20) for row in range(2)]
    (path := tmp_path / "bags.csv").write_text("\n".join(rows))
    columns = {"bag_column": 1, "label_column": 2, "group_column": 3}
    schema = Schema.of(read_bags(path, **columns), columns)
    assert schema.read(path, labeled=True).groups is not None
    assert schema.read(path, labeled=True, group_column="none").groups is None

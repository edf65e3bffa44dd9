from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.data.bag_files import write_folder, write_h5
from tests.data.samples import study


@pytest.fixture
def cohort(cli):
    write_folder(Path("cohort.v2/features"), range(10))
    Path("a, b.csv").write_text("file,visit\n" + "".join(f"{n}.npy,v{n}\n" for n in range(10)))
    Path("visits.csv").write_text("visit,label\n" + "".join(f"v{n},{n % 2}\n" for n in range(10)))
    return ["--labels", "a, b.csv", "--labels", "visits.csv"]


def test_compare_names_the_run_after_the_cohort_and_stores_whole_paths(cli, cohort):
    cli("compare", "cohort.v2/features", *cohort, "--quick", "--methods", "citation-knn", "--jobs", "1")
    [dataset] = yaml.safe_load(Path("results/cohort.v2/config.yaml").read_text())["datasets"]
    assert dataset["labels"] == [str(Path(name).resolve()) for name in cohort[1::2]]


def test_predict_writes_over_no_label_table_and_into_no_folder_of_bags(cli, cohort):
    before, folders = Path("visits.csv").read_text(), ["cohort.v2/features"] * 2
    for out in ("visits.csv", "cohort.v2/features/out.csv", "out.csv"):
        cli("predict", *folders, *cohort, "--method", "citation-knn", "--out", out)
    assert Path("visits.csv").read_text() == before
    assert not Path("cohort.v2/features/out.csv").exists()
    assert [line.partition(",")[0] for line in Path("out.csv").read_text().split()] == ["bag", *"0123456789"]


def test_a_model_of_patients_is_fitted_and_tested_on_one_published_split(cli):
    rng = np.random.default_rng(0)
    Path("slides").mkdir()
    for slide in range(28):
        values = rng.normal(size=(2, 3)) + 5 * (slide // 2 % 2)
        write_h5(Path(f"slides/P{slide // 2}-DX{slide % 2}.h5"), features=values, coords=[[0, 0], [0, 1]])
    Path("clinical.csv").write_text("patient,label\n" + "".join(f"P{n},{n % 2}\n" for n in range(14)))
    Path("split.csv").write_text("train,val\n" + "".join(f"P{n},{f'P{10 + n}' if n < 4 else ''}\n" for n in range(10)))
    tables = ["--labels", "clinical.csv", "--splits", "split.csv"]
    patients = ["--id-pattern", r"(?P<patient>P\d+)", "--merge-by", "patient"]
    fitted = cli("fit", "slides", *tables, *patients, "--method", "mean-pool", "--out", "model")
    assert "Labels: 5 positive (1), 5 negative (0)" in fitted.out, fitted.err
    assert "joined on patient; 28 of 28 files matched" in " ".join(fitted.out.split())
    tested = cli("evaluate", "model", "slides", *tables, "--json")
    assert "merged by patient; target from label" in tested.err
    assert "Only the split's 4 test bags" in tested.err
    assert "training bags" not in tested.err

    Path("new").mkdir()
    for name in ("P3-DX0", "P3-DX1"):
        Path(f"slides/{name}.h5").rename(f"new/{name}.h5")
    write_h5(Path("new/P99-DX0.h5"), features=np.zeros((0, 3)))
    predicted = cli(
        "predict", "model", "new", "--out", "out.csv", "--instance-scores", "each.csv", "--heatmaps", "maps"
    )
    assert predicted.status == 0, predicted.err
    assert pd.read_csv("out.csv", dtype=str)[["bag", "label"]].fillna("").values.tolist() == [["P3", "1"], ["P99", ""]]
    rows = pd.read_csv("each.csv")[["bag", "file", "instance"]].values.tolist()
    assert rows == [["P3", f"P3-DX{slide}", instance] for slide in (0, 1) for instance in (1, 2)]
    assert sorted(path.name for path in Path("maps").glob("*.png")) == ["P3-DX0.png", "P3-DX1.png"]
    assert "is for reading bags" in cli("inspect", "model", "--merge-by", "patient").err


def test_one_model_is_not_fitted_on_several_splits(cli):
    study(fold=lambda bag: bag % 3).rename(columns={"label": "none"}).to_csv("bags.csv", index=False)
    fit = ["fit", "bags.csv", "--label-column", "none", "--method", "mean-pool", "--out", "model"]
    assert "--where COLUMN!=FOLD" in cli(*fit, "--splits", "fold").err
    assert "Labels: 20 positive" in cli(*fit, "--where", "fold!=0").out

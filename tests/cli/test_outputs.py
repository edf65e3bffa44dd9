"""A trial is reused only for the same question, and a file is replaced only for the same study."""

import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import milrun
from tests.synthetic import numbers, witness_bags, write_table


@pytest.fixture
def compare(cli):
    for folder, seed in (("a", 0), ("b", 1), ("c", 2)):
        Path(folder).mkdir()
        write_table(f"{folder}/bags.csv", *witness_bags(12, 12, seed, shift=1))
    return lambda *arguments: cli("compare", *arguments, "--quick", "--methods", "mean-pool", "--jobs", 1)


def test_the_same_codes_as_classes_and_as_numbers_are_two_questions(compare):
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    frame = pd.read_csv(write_table("t.csv", list(rng.normal(size=(60, 3, 2)) + y[:, None, None]), None))
    frame.assign(u=np.repeat(y, 3), v=np.repeat(2 - y, 3)).to_csv("t.csv", index=False)
    targets = ["t.csv", "--label-column", "u,v", "--out", "out"]
    assert compare(*targets).status == 0
    assert "is of other data or another target" in compare(*targets, "--task", "regression").err
    assert "and 0 reused" in compare(*targets, "--task", "regression", "--force").err
    assert pd.read_csv("out/trials.csv")["spearman"].min() > 0.5


def test_renaming_a_file_changes_no_split(compare):
    compare("a/bags.csv", "--out", "before")
    compare(Path("a/bags.csv").rename("a/final.csv"), "--out", "after")
    assert numbers(Path("before"))["auc"].tolist() == numbers(Path("after"))["auc"].tolist()


def test_another_study_gets_another_folder_and_keeps_it(compare):
    assert "see results/bags/report.html" in compare("a/bags.csv").err
    report = Path("results/bags/report.html").read_bytes()
    assert "see results/bags-2/report.html" in compare("b/bags.csv").err
    assert "0 trials run" in compare("b/bags.csv", "--force").err
    assert compare("b/bags.csv", "--out", "results/bags").status == 2
    assert Path("results/bags/report.html").read_bytes() == report


def test_a_study_is_known_by_its_files_wherever_they_move(cli, compare):
    for folder in "ab":
        Path(folder, "c.yaml").write_text(
            "{datasets: [{name: d, path: bags.csv}], protocol: {kind: holdout}, methods: citation-knn}"
        )
    assert [cli("run", f"{folder}/c.yaml", "--trials", 1, "--jobs", 1).status for folder in "ab"] == [0, 2]
    commands = ["fit bags.csv --method citation-knn --out m", "run c.yaml --trials 1 --jobs 1", "report results/c"]
    with chdir("a"):
        assert [cli(*command.split()).status for command in commands] == [0, 0, 0]
    with chdir(Path("a").rename("moved")):
        write_table("bags.csv", *witness_bags(12, 12, 5))
        assert [cli(*command.split()).status for command in commands] == [0, 0, 0]


def test_an_external_test_of_other_training_data_is_moved_aside_and_never_deleted(compare):
    assert compare("a/bags.csv", "--test", "c/bags.csv", "--out", "out").status == 0
    assert compare("a/bags.csv", "--out", "out").status == 0 and Path("out/test/report.html").is_file()
    Path("out/test/notes.txt").write_text("mine")
    report = Path("out/test/report.html").read_bytes()
    assert "see out/test-earlier" in compare("a/bags.csv", "--out", "out", "--no-scale").err.replace("\\", "/")
    assert Path("out/test-earlier/report.html").read_bytes() == report and not Path("out/test").exists()
    assert Path("out/test-earlier/notes.txt").read_text() == "mine"
    assert compare("a/bags.csv", "--test", "c/bags.csv", "--out", "out").status == 0
    assert compare("b/bags.csv", "--out", "out", "--force").status == 0
    assert sorted(path.name for path in Path("out").glob("test*")) == ["test-earlier", "test-earlier-2"]


def test_an_edited_table_and_other_programs_drafts_stay(compare):
    compare("a/bags.csv", "--out", "out")
    Path("out/.download.part").write_text("mine")
    Path("out/table.tex").write_text("edited")
    assert "out/table.tex, which milrun did not write as it is now" in compare("a/bags.csv", "--out", "out").err
    assert Path("out/table.tex").read_text() == "edited"
    assert compare("a/bags.csv", "--out", "out", "--force").status == 0
    assert Path("out/table.tex").read_text() != "edited" and Path("out/.download.part").exists()


def test_predictions_and_models_replace_only_their_own(cli, compare):
    def status(command):
        return cli(*command.split()).status

    fit = "fit {}/bags.csv --method citation-knn --out m"
    assert [status(fit.format(folder)) for folder in "aab"] == [0, 0, 2]
    Path("clinical.csv").write_text("bag,score\nb0,7\n")
    assert status("predict m b/bags.csv --out clinical.csv") == 2
    with pytest.raises(milrun.InputError, match=r"would overwrite clinical\.csv"):
        milrun.load_model("m").save("clinical.csv")
    assert Path("clinical.csv").read_text() == "bag,score\nb0,7\n"
    assert [status(f"predict m {folder}/bags.csv --out p.csv") for folder in "bbc"] == [0, 0, 2]
    assert status("predict m c/bags.csv --out p.csv --force") == 0
    assert (
        status("predict m c/bags.csv --out c/bags.csv --force")
        == status("fit a/bags.csv --out a/bags.csv --force")
        == 2
    )


def test_a_failed_write_names_its_file(cli, compare, monkeypatch):
    def full(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert "No space left on device: m\n" in cli("fit", "a/bags.csv", "--method", "citation-knn", "--out", "m").err


def test_models_save_and_load_without_assertions_and_without_torch(tmp_path):
    code = (
        "import milrun; from milrun.core.examples import witness_bags; bags, y = witness_bags(seed=0);"
        "milrun.fit_model(milrun.CitationKNN(), milrun.TrainingSet(bags, y)).save('m'); milrun.load_model('m');"
        "import sys; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-O", "-c", code], cwd=tmp_path, check=True)

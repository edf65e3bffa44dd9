import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from milrun.report.document import text
from milrun.report.document.markup import latex_files, markdown_report, to_latex, to_markdown
from milrun.report.document.text import latex, printable
from milrun.report.output import Results, write_report
from tests.report.runs import ODD_NAMES, around, make_run, odd_run, on_terminal, table_of


def test_names_stay_text():
    run = odd_run()
    assert "\x1b" not in on_terminal(run) and "[e](f)" in on_terminal(run)
    tokens = MarkdownIt().enable("table").parse(to_markdown(table_of(run)))
    headers = [tokens[index + 1].children for index, token in enumerate(tokens) if token.type == "th_open"]
    assert [[(part.type, part.content) for part in header] for header in headers[2:]] == [
        [("text", printable(name))] for name in ODD_NAMES
    ]
    assert latex("a_b & 5% \\x{ε}--中") == r"a\_b \& 5\% \textbackslash{}x\{$\varepsilon$\}-{}-(U+4E2D)"
    assert latex("≥65, CD4⁺") == r"$\geq$65, CD4$^{+}$"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_latex_compiles_and_fits_the_page(tmp_path):
    methods = {"milud": around(0.7), "pu-skc": around(0.6, 1)}
    cells = {(name, 0.1 * n): methods for name in ("atoms", "bonds", "tiger") for n in range(20)}
    tall = make_run(cells, ["negative_prior"], protocol={"kind": "negative-unlabeled"}, published="milud-table2")
    odd = odd_run()
    odd.info["config"]["title"] += ' αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ ßæøłéñ ² – ` ~ " ≥ Жук 中'
    odd.info["config"]["title"] += " ".join([*text._LATEX, *map(chr, range(0xA0, 0x180)), "‘’“”—…€"])
    write_report(odd, tmp_path)
    body = "".join(rf"\input{{{path.relative_to(tmp_path)}}}" for path in tmp_path.rglob("*.tex"))
    body += to_latex(table_of(tall), {})
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1000:]
    assert not re.search(rb"Float too large|Overfull", done.stdout)


def test_the_best_and_those_tied_with_it_look_different_and_the_notes_say_how():
    table = table_of(make_run({"d": {"a": around(0.8), "b": around(0.798, 1), "c": around(0.5, 2)}}))
    md, tex = to_markdown(table), to_latex(table, {})
    assert "| **0.800 ± 0.007** | *0.798 ± 0.007* | 0.500 ± 0.007 |" in md and "Italic: not significantly" in md
    assert r"\textbf{0.800 $\pm$ 0.007} & \underline{0.798 $\pm$ 0.007} & 0.500" in tex and "Underlined: not" in tex


def test_a_latex_table_has_one_safe_label_after_its_caption():
    run = make_run({f"d{number}": {"a": [{"instance_auc": 0.5}]} for number in range(40)}, metrics="instance_auc")
    run.info["config"]["name"] = "my study}%é"
    tex = to_latex(table_of(run), {})
    assert tex.count(r"\caption") == 2
    assert re.findall(r"\\caption.*\\label\{(.*)\}", tex) == ["tab:my-studyU7DU25UE9:instance-auc"]


def test_a_table_for_a_paper_is_turned_and_has_a_raw_name_only_where_asked():
    methods = {"our_method": around(0.8), "their_method": around(0.5, 1)[:3]}
    names = {"their_method": r"\textsc{Theirs}"}
    run = make_run({"d": methods, "e": methods}, percent=True, digits=0, transpose=True, latex_names=names)
    report = Results(run).report()
    assert r"our\_method & \textbf{80 $\pm$ 1} & \textbf{80 $\pm$ 1} & \textbf{80}" in latex_files(report)["table.tex"]
    assert r"\textsc{Theirs}\S{} & 50" in latex_files(report)["table.tex"] and "textsc" not in markdown_report(report)
    assert (
        r"\caption{study: Accuracy (\%). Mean $\pm$ standard deviation over 6 trials.}"
        in latex_files(report)["table.tex"]
    )
    tables = [table for section in (*report.sections, *report.appendix) for table in section.tables]
    beside = [table for table in tables if "minus" in table.title or "intervals" in table.title]
    assert [table.columns[:2] for table in beside] == [["d", "e"]] * 2
    one_cell = Results(make_run({"d": methods}, transpose=True)).report()
    assert r"our\_method & \textbf{0.8" in latex_files(one_cell)["table.tex"]


def test_table_tex_has_the_results_alone_and_each_other_table_has_a_file(tmp_path):
    run = make_run({name: {"a": around(0.8), "b": around(0.5, 1)} for name in "de"}, stand_ins={"d": "x"})
    run.info["datasets"]["e"]["warnings"] = ["A leak."]
    files = latex_files(Results(run).report())
    assert list(files) == ["table.tex", "tables/differences.tex", "tables/intervals.tex"]
    assert all(file.count(r"\begin{table}") == 1 for file in files.values())
    printed = "".join(line for line in files["table.tex"].splitlines() if not line.startswith("%"))
    assert "A leak." in files["table.tex"] and "A leak." not in printed and "Stand-in data" in printed


def test_ties_are_not_marked_where_the_trials_are_too_few_to_tell():
    table = table_of(make_run({"d": {"a": around(0.8)[:3], "b": around(0.798, 1)[:3]}}))
    assert [(entry.bold, entry.tied) for entry in table.rows[0].entries] == [(True, False), (False, False)]

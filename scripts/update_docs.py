"""Refill the results tables of the README and the docs from results/reference.

A block starts with `<!-- generated: KIND ARGUMENT -->` and ends with `<!-- end -->`; KIND is a key of BLOCKS.
"""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from milrun.report.analysis.scores import reported
from milrun.report.document.markup import to_markdown
from milrun.report.document.model import Table
from milrun.report.tables.means import column_names, comparison_rows, heading, mean_rows
from milrun.report.wording.notes import name_of_test, pairing_notes, standing_notes
from milrun.study.reproduction.published import published_for
from scripts import auto_tables, headline, protocol_readings, text_vocabulary
from scripts.headline import REFERENCE, markdown, run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_SHOWN_ROWS = {
    "speed": r"Tuned mi-kernel|\| mi-svm, elephant|λ = 0\.01 |--jobs",
    "scale": r"\| (milud|mics|auto) \| 50?,000 ",
}
_BLOCK = re.compile(r"(<!-- generated: (\S+)(.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def means(name: str) -> str:
    """An experiment's command and summary rows."""
    scores = reported(run(name), published_for(run(name)))[0]
    rows, test = [*mean_rows(scores), *comparison_rows(scores)], name_of_test(scores)
    notes = [f"Win/tie/loss: {test}, 95%.", *pairing_notes(scores), *standing_notes(scores)]
    table = to_markdown(Table("", [heading(scores)], column_names(scores), [], rows, notes, test=test))
    return f"`milrun reproduce {name}` ([full table](../results/reference/{name}/table.md))\n\n{table}"


def claims() -> str:
    """The verdicts on the papers' claims."""
    table = pd.read_csv(REFERENCE / "claims.csv")
    return markdown(["Claim", "Verdict"], table[["claim", "verdict"]].to_numpy().tolist())


def excerpt(benchmark: str) -> str:
    """A benchmark's table with only the rows that the manual shows."""
    header, rule, *lines = (REFERENCE / f"benchmarks/{benchmark}.md").read_text(encoding="utf-8").splitlines()
    kept = [line for line in lines if not line.startswith("|") or re.search(_SHOWN_ROWS[benchmark], line)]
    return "\n".join([header, rule, *kept])


BLOCKS: dict[str, Callable[..., str]] = {
    "means": means,
    "claims": claims,
    "file": lambda name: (REFERENCE / name).read_text(encoding="utf-8"),
    "excerpt": excerpt,
    "papers": headline.papers,
    "auto-all": auto_tables.every_study,
    "auto-ablation": auto_tables.ablation,
    "slides": auto_tables.slides,
    "by-method": auto_tables.by_method,
    "by-dataset": auto_tables.by_dataset,
    "readings": protocol_readings.readings,
    "text-gains": text_vocabulary.gains_table,
}


def refilled(text: str) -> str:
    """A page with every generated block made afresh."""
    return _BLOCK.sub(lambda block: f"{block[1]}{BLOCKS[block[2]](*block[3].split()).strip()}\n{block[4]}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refilled(page.read_text(encoding="utf-8")), encoding="utf-8")

"""The verdicts on the papers' claims, as files and as a table for the terminal."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from milrun.core.files import write_atomically
from milrun.core.yaml_file import read_yaml
from milrun.experiment.config.schema import Config
from milrun.experiment.store.records import OK, Run, write_csv
from milrun.report.document.markup import to_markdown
from milrun.report.document.model import Row, Table
from milrun.report.document.text import counted, plain
from milrun.reproduction.claim_rules import HOLDS, NOT_SHOWN, REFUTED, RULES, VACUOUS, Rule, TooThinError
from milrun.reproduction.experiments import shipped_experiments
from milrun.reproduction.vocabulary import VOCABULARY_RULE

NOT_JUDGED = "not judged"
_NOTE = (
    "Stand-in data decides no claim. A gain is in accuracy, ± the half-width of its 95% interval, corrected for the "
    "data that trials share. A claim is refuted only where that interval rules it out; else it is not shown."
)


@dataclass(frozen=True)
class Claim:
    """A rule's verdict on a run: a row of claims.csv."""

    claim: str
    experiment: str
    verdict: str
    partial: bool  # judged on less than the full experiment
    evidence: str
    rule: str

    @property
    def qualified_verdict(self) -> str:
        """The verdict, saying so if it rests on part of the experiment."""
        return f"{self.verdict} (partial run)" if self.partial else self.verdict


def _shortfall(run: Run, full: Config) -> str:
    """What the run lacks of the shipped experiment, if anything."""
    trials, wanted = run.info["config"]["trials"], {spec.name for spec in full.datasets}
    present, unfinished = len(wanted & set(run.trials["dataset"])), int((run.trials["status"] != OK).sum())
    lacks = []
    if trials < full.trials:
        lacks.append(f"{trials} of {full.trials} trials")
    if present < len(wanted):
        lacks.append(f"{present} of its {len(wanted)} datasets")
    if unfinished:
        lacks.append(f"{counted(unfinished, 'trial')} without a result")
    return ", ".join(lacks)


def _judge(rule: Rule, run: Run | None, config: Path) -> Claim:
    try:
        if run is None:
            raise TooThinError("it was not run")
        verdict, evidence = rule.judge(run)
    except TooThinError as reason:
        return Claim(rule.statement, rule.experiment, NOT_JUDGED, False, f"In {rule.experiment}, {reason}.", rule.text)
    if shortfall := _shortfall(run, Config.model_validate(read_yaml(config))):
        evidence += f" Partial run: {shortfall}."
    return Claim(rule.statement, rule.experiment, verdict, bool(shortfall), evidence, rule.text)


def judge_claims(runs: dict[str, Run]) -> list[Claim]:
    """Every claim's verdict, from runs keyed by the name of their experiment."""
    configs = shipped_experiments()
    return [_judge(rule, runs.get(rule.experiment), configs[rule.experiment]) for rule in (*RULES, VOCABULARY_RULE)]


def write_claims(claims: list[Claim], folder: Path) -> None:
    """Write claims.md and claims.csv."""
    rows = [
        Row.of([item.claim], [item.qualified_verdict, item.evidence, item.rule, item.experiment]) for item in claims
    ]
    columns = ["verdict", "evidence", "rule", "experiment"]
    table = Table("The papers' claims", ["claim"], columns, rows, notes=[_NOTE], words=True)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "claims.md", to_markdown(table))
    write_csv(pd.DataFrame(map(asdict, claims)), folder / "claims.csv")


def claims_table(claims: list[Claim]) -> RichTable:
    """The verdicts and their evidence, for the terminal."""
    table = RichTable(box=box.HORIZONTALS, show_edge=False, show_lines=True, pad_edge=False, padding=(0, 1, 0, 0))
    table.title, table.caption = "The papers' claims", f"{_NOTE} The rules are in claims.md."
    table.title_justify = table.caption_justify = "left"
    for heading, width in (("claim", 21), ("verdict", len("(partial run)")), ("evidence", None)):
        table.add_column(heading, width=width, overflow="fold")
    for item in claims:
        verdict = Text(
            item.qualified_verdict.replace(" (", "\n("),
            {HOLDS: "green", REFUTED: "red", NOT_SHOWN: "yellow", VACUOUS: "yellow"}.get(item.verdict, ""),
        )
        table.add_row(Text(item.claim), verdict, Text(plain(item.evidence)))
    return table

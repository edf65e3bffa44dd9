"""The verdict of each rule on a run, and the verdicts as files."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from milrun.core.errors import counted
from milrun.data.yaml_file import read_yaml
from milrun.experiment.config.schema import Config
from milrun.experiment.store.records import OK, Run
from milrun.files import write_atomically, write_csv
from milrun.report.document.markup import to_markdown
from milrun.report.document.model import Row, Table
from milrun.study.reproduction.experiments import shipped_experiments
from milrun.study.reproduction.rules import NOT_JUDGED, RULES, Rule, UndecidableError

CLAIMS_NOTE = (
    "Stand-in data decides no claim. A gain is in accuracy, ± the half-width of its 95% interval, corrected for the "
    "data that trials share. A claim is refuted only where that interval rules it out; else it is not shown."
)


class Claim(NamedTuple):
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


def _shortfall(run: Run, experiment: str) -> str:
    """What the run lacks of the shipped experiment, if anything."""
    full, lacks = Config.model_validate(read_yaml(shipped_experiments()[experiment])), ["quick"] * run.quick
    if (trials := run.info["config"]["trials"]) < full.trials:
        lacks.append(f"{trials} of {full.trials} trials")
    wanted = {spec.name for spec in full.datasets}
    if (present := len(wanted & set(run.trials["dataset"]))) < len(wanted):
        lacks.append(f"{present} of its {len(wanted)} datasets")
    if unfinished := int((run.trials["status"] != OK).sum()):
        lacks.append(f"{counted(unfinished, 'trial')} without a result")
    return ", ".join(lacks)


def _judge(claim: str, rule: Rule, run: Run | None) -> Claim:
    try:
        if run is None:
            raise UndecidableError("it was not run")
        verdict, evidence = rule.judge(run)
    except UndecidableError as reason:
        return Claim(claim, rule.experiment, NOT_JUDGED, False, f"In {rule.experiment}, {reason}.", rule.text)
    if shortfall := _shortfall(run, rule.experiment):
        evidence += f" Partial run: {shortfall}."
    return Claim(claim, rule.experiment, verdict, bool(shortfall), evidence, rule.text)


def judge_claims(runs: dict[str, Run]) -> list[Claim]:
    """Every claim's verdict, from runs keyed by the name of their experiment."""
    return [_judge(claim, rule, runs.get(rule.experiment)) for claim, rule in RULES.items()]


def write_claims(claims: list[Claim], folder: Path) -> None:
    """Write claims.md and claims.csv."""
    rows = [Row([item.claim], [item.qualified_verdict, item.evidence, item.rule, item.experiment]) for item in claims]
    columns = ["verdict", "evidence", "rule", "experiment"]
    table = Table("The papers' claims", ["claim"], columns, rows, notes=[CLAIMS_NOTE], words=True)
    write_atomically(folder / "claims.md", to_markdown(table))
    write_csv(pd.DataFrame(claims), folder / "claims.csv")

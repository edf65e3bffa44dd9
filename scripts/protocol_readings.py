"""The docs' tables of the readings of MICS's text protocol, computed from results/reference/mics-protocol."""

import pandas as pd

from milrun.report.analysis.statistics import Gain, Ranking
from milrun.report.wording.names import method_name, proper_name
from milrun.study.reproduction.published import published
from scripts.headline import by_split, cells, link, markdown, paired_gain, run

NAME = "mics-protocol"
_DIRECTIONS = {0.8: "the prose", 0.2: "reversed", 0.5: "the formula"}
_READINGS = {
    f"{'Within each class' if stratified else 'Ignoring the classes'}, {direction}": (
        f"stratified == {stratified} and bias == {bias}"
    )
    for stratified in (True, False)
    for bias, direction in _DIRECTIONS.items()
}


def _published_means() -> pd.Series:
    return published("mics-table1").groupby("method", sort=False)["mean"].mean()


def accuracies() -> str:
    """Each method's mean under each reading. Bold marks the reading that is nearest to its published mean."""
    means = pd.DataFrame({reading: cells(NAME, query).mean() for reading, query in _READINGS.items()})
    theirs, rows = _published_means(), []
    for method, ours in means.iterrows():
        target = theirs.get("mi-kernel" if method == "mi-kernel untuned" else method)
        nearest = None if target is None else (ours - target).abs().idxmin()
        figures = [f"**{mean:.3f}**" if reading == nearest else f"{mean:.3f}" for reading, mean in ours.items()]
        rows.append([method_name(run(NAME), str(method)), "–" if target is None else f"{target:.3f}", *figures])
    gaps = means.loc[theirs.index].sub(theirs, axis=0).abs().mean()
    rows.append(["Mean gap to the eight published means", "–", *(f"{gap:.3f}" for gap in gaps)])
    table = markdown(["Accuracy", "Published", *means.columns], rows)
    return f"`milrun reproduce {NAME}` ({link(NAME, 'full table')})\n\n{table}"


def leads() -> str:
    """Under each reading, MICS's lead over the paper's best baseline, and what the true weights add."""
    baselines, rows = _published_means().index.drop("mics"), []
    for reading, query in _READINGS.items():
        splits, means = by_split(NAME, query, "accuracy"), cells(NAME, query)
        best = str(means[baselines].mean().idxmax())
        p = Ranking(means[["mics", best]].to_numpy(), ["mics", best]).sign_test("mics", best)
        pairs = ("mics", best), ("mics", "mi-kernel untuned"), ("mi-kernel weighted", "mi-kernel")
        lead, *others = (Gain(*paired_gain(splits, *pair)) for pair in pairs)
        rows.append([reading, f"{lead} ({proper_name(best)})", f"{p:.3f}", *others])
    header = ["MICS over the best baseline", "Sign test's p", "MICS over untuned MI-Kernel", "True weights' gain"]
    return markdown(["Reading", *header], rows)

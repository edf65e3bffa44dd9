"""The docs' table of the readings of MICS's text protocol, computed from results/reference/mics-protocol."""

from milrun.report.analysis.statistics import Gain
from milrun.study.reproduction.published import published
from scripts.headline import by_split, cells, link, markdown, paired_gain

NAME = "mics-protocol"
_DIRECTIONS = {0.8: "the prose", 0.2: "reversed", 0.5: "the formula"}
_READINGS = {
    f"{'Within each class' if stratified else 'Ignoring the classes'}, {direction}": (
        f"stratified == {stratified} and bias == {bias}"
    )
    for stratified in (True, False)
    for bias, direction in _DIRECTIONS.items()
}


def readings() -> str:
    """Under each reading, MICS's lead over the paper's best baseline, and what might explain the published one."""
    theirs = published("mics-table1").groupby("method", sort=False)["mean"].mean()
    baselines, rows = theirs.index.drop("mics"), []
    for reading, query in _READINGS.items():
        splits, means = by_split(NAME, query, "accuracy"), cells(NAME, query).mean()
        pairs = ("mics", str(means[baselines].idxmax())), ("mi-kernel weighted", "mi-kernel")
        gains = (Gain(*paired_gain(splits, *pair)) for pair in pairs)
        figures = (means[theirs.index] - theirs).abs().mean(), means["mics"], means["mi-kernel untuned"]
        rows.append([reading, *(f"{figure:.3f}" for figure in figures), *gains])
    header = ["Reading", "Gap", "MICS", "Untuned MI-Kernel", "MICS over the best baseline", "True weights' gain"]
    return f"`milrun reproduce {NAME}` ({link(NAME, 'full table')})\n\n{markdown(header, rows)}"

from milrun.experiment.config.schema import FigureSpec
from milrun.report.analysis.scores import Scores
from milrun.report.plots.sweeps import arrange
from tests.report.runs import make_run


def test_a_figure_never_averages_over_a_setting():
    cells = {("d", n, u): {"a": [n / 100 + u / 1000]} for n in (10, 20) for u in (1, 2)}
    scores = Scores(make_run(cells, ["n", "u"]), "accuracy")
    assert list(arrange(scores, FigureSpec(name="f", x="n"))) == ["d, u=1", "d, u=2"]
    held = arrange(scores, FigureSpec(name="f", x="n", where={"u": 2.0}, datasets=["absent"]))
    assert {x: point.mean for x, point in held["d"]["a"].items()} == {"10": 0.102, "20": 0.202}

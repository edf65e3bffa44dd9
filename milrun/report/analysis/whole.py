"""`Analysis`, which gathers all that is worked out from a run."""

import pandas as pd

from milrun.experiment.store.records import Run
from milrun.report.analysis.drivers import explanations
from milrun.report.analysis.predictions import add_resamples, effects, subgroups, target_screens
from milrun.report.analysis.scores import reported


class Analysis:
    """The numbers that a report's opening, sections and CSV files are all made from."""

    def __init__(self, run: Run, published: pd.DataFrame | None = None) -> None:
        add_resamples(run)  # which fills `run.resamples` in place
        self.run, self.published, self.metrics = run, published, reported(run, published)
        self.first = first = self.metrics[0]  # the opening, the tests and the figures go by this metric
        self.subgroups, self.screens, self.effects = subgroups(first), target_screens(first), effects(first)
        self.explanations = explanations(first, self.screens)

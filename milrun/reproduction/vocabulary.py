"""Our check of the text benchmark: how much of a method's accuracy comes from a vocabulary chosen on the labels."""

from collections.abc import Sequence

import numpy as np

from milrun.core.bags import Array
from milrun.experiment.store.records import Run
from milrun.report.analysis.cells import shared_means
from milrun.report.analysis.scores import Scores, is_oracle
from milrun.report.analysis.statistics import MARGIN, mean_interval
from milrun.report.document.text import counted
from milrun.report.wording.names import method_title
from milrun.reproduction.claim_rules import Finding, Rule, TooThinError, matters

_FEWEST_TARGETS = 3


def target_means(run: Run, features: Sequence[str]) -> tuple[list[str], Array]:
    """The methods, and their mean accuracy as features by targets by methods.

    A dataset is named TARGET_FEATURES. Only the targets that have results for all of `features` are used.
    """
    scores = Scores(run, "accuracy")
    methods = [name for name in scores.scored if not is_oracle(run, name)]
    cells = {cell.dataset: cell for cell in scores.cells if cell in scores.common and not cell.stand_in}
    targets = dict.fromkeys(name.rpartition("_")[0] for name in cells)
    complete = [target for target in targets if all(f"{target}_{kind}" in cells for kind in features)]
    if not methods or len(complete) < _FEWEST_TARGETS:
        raise TooThinError(f"fewer than {_FEWEST_TARGETS} targets have results for {' and '.join(features)}")
    by_kind = [[cells[f"{target}_{kind}"] for target in complete] for kind in features]
    return methods, np.array([shared_means(own, methods) for own in by_kind])


def shown_gain(gains: Array) -> str:
    """The mean of one gain for each target, ± the half-width of its 95% interval.

    A target's trials share their bags, so the target is the unit, and overlapping splits need no correction.
    """
    return "{:+.3f} ± {:.3f}".format(*mean_interval([gains]))


def _vocabulary_inflates(run: Run) -> Finding:
    methods, (leaky, control) = target_means(run, ["leaky", "control"])
    gains = leaky - control
    listed = "; ".join(
        f"{method_title(run, name)} {shown_gain(own)}" for name, own in zip(methods, gains.T, strict=True)
    )
    return matters(mean_interval([gains.mean(axis=1)])), (
        f"On rebuilt bags it adds {shown_gain(gains.mean(axis=1))} over {counted(len(gains), 'target')} "
        f"and {counted(len(methods), 'method')}. Gains: {listed}."
    )


VOCABULARY_RULE = Rule(
    "Our check: a vocabulary chosen on the bags' own witnesses inflates accuracy",
    "text-vocabulary",
    f"The methods' mean accuracy is over {MARGIN} higher than with words chosen in the same way on other posts, and "
    "the gain has a 95% interval over targets above zero.",
    _vocabulary_inflates,
)

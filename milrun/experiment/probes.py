"""Entries of a config's `methods` that measure something about a split instead of classifying it."""

from collections.abc import Callable

from milrun.core.errors import InputError
from milrun.learning.diagnostics import detect_shift
from milrun.learning.training import TrainingSet


def prior_estimate(training: TrainingSet, seed: int) -> dict[str, float]:
    """The estimated prior, and its error where the true one is known."""
    if not training.one_class:
        raise InputError("prior-estimate needs a protocol with one labelled class")
    estimate, truth = training.estimate_prior(seed), training.prior
    if truth is None:
        return {"prior_estimate": estimate.value}
    covered = estimate.low <= truth <= estimate.high
    return {"prior_estimate": estimate.value, "prior_error": abs(estimate.value - truth), "prior_covered": covered}


def shift_test(training: TrainingSet, seed: int) -> dict[str, float]:
    """Whether the target sample is found to differ from the training bags."""
    if not training.unlabeled:
        raise InputError("shift-test needs a target sample; use a shift protocol, or set test_as_target to true")
    prepare = training.standardisation if training.scale else training.imputation
    test = detect_shift(prepare(training.bags), prepare(training.unlabeled), random_state=seed)
    share = test.effective_sample_size / len(training.bags)
    return {"p_value": test.p_value, "shift_detected": test.detected, "effective_share": share}


Probe = Callable[[TrainingSet, int], dict[str, float]]
PROBES: dict[str, Probe] = {"prior-estimate": prior_estimate, "shift-test": shift_test}

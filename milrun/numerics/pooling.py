"""A linear instance score, pooled into a bag's score and fitted under any loss, for many columns together.

With instance scores f, a bag's is log(mean(exp(f))) plus a bias, or with `hard`, max(f) plus a bias.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from scipy.special import expit, softmax

from milrun.core.bags import Array, Bags, offsets_of
from milrun.core.outcomes.classes import logistic_loss
from milrun.numerics.descent import Evaluate, minimise_rows
from milrun.numerics.distances import pieces

# From scores of shape (bags, columns) to each column's loss, and the gradient. An `Objective` is one.
Risk: TypeAlias = Callable[[Array], tuple[Array, Array]]

_NEGLIGIBLE = -30.0  # a score this far below its bag's best has no say; further below, arithmetic is slow
_ROUNDING = 0.01  # the width over which the corner of the non-negative risk is rounded
_BATCH_COLUMNS = 32  # columns that fill a matrix product well; more would only take more memory
_THIN = 10  # columns; a product with no more is taken in blocks
_BLOCK = 640  # scores in such a block
_CURVATURE = 0.05  # a guess at the loss's along a feature, over that feature's variance; it only sets the first steps


class Sampled(Bags):
    """Some of each bag's instances. The mean of exp(score + log weight) over them estimates that of the whole bag."""

    log_weights: Array


def sample_by_attention(bags: Iterable[Array], sizes: Array, fit: Array) -> Sampled:
    """So many rows of each bag: all that a `fit` of `fit_pooled` attends to most, and the others at even steps."""
    offsets = offsets_of(sizes)
    rows, log_weights = np.empty((offsets[-1], fit.shape[1] - 1), np.float32), np.empty(offsets[-1], np.float32)
    for features, size, start in zip(bags, sizes, offsets, strict=False):
        ranked = np.argsort(-softmax(features @ fit[:, :-1].T.astype(np.float32), axis=0).max(axis=1), kind="stable")
        top, steps = size // 2, np.arange(size - size // 2) + 0.5
        stride = (len(features) - top) / len(steps)
        rows[start : start + size] = features[np.r_[ranked[:top], ranked[top + (steps * stride).astype(int)]]]
        log_weights[start : start + size] = np.log(np.where(np.arange(size) < top, 1, stride) * size / len(features))
    sample = Sampled(rows, offsets)
    sample.log_weights = log_weights
    return sample


def non_negative_risk(positive: Array, weights: Array, known: Array, prior: float, known_cost: float) -> Risk:
    """The non-negative risk of Kiryo et al. (2017), with the logistic loss, for one column.

    The other class's loss is the mixture's less the labelled class's part of it, and is not let below 0.

    Parameters
    ----------
    positive, weights : arrays of shape (bags,)
        The labels, with the unlabelled bags as the other class, and the bags' weights.
    known : array of shape (bags,)
        Which bags are labelled.
    prior : float
        The labelled class's share of the unlabelled bags.
    known_cost : float
        The labelled class's share of the risk. The paper's is `prior`; ½ balances the classes.
    """
    signs = np.where(positive, 1.0, -1.0)[:, None]
    labeled, mixture = ((weights * side / weights[side].sum())[:, None] for side in (known, ~known))

    def risk(scores: Array) -> tuple[Array, Array]:
        loss, slopes = logistic_loss(scores, signs, labeled)
        mixture_loss, mixture_slopes = logistic_loss(scores, signs, mixture)
        known_loss, known_slopes = logistic_loss(scores, -signs, labeled)
        other = (mixture_loss - prior * known_loss) / (1 - prior)
        other_slopes = (mixture_slopes - prior * known_slopes) / (1 - prior)
        clipped, passed = _ROUNDING * np.logaddexp(0, other / _ROUNDING), expit(other / _ROUNDING)
        gradient = known_cost * slopes + (1 - known_cost) * passed * other_slopes
        return known_cost * loss + (1 - known_cost) * clipped, gradient

    return risk


def fit_pooled(
    features: Bags,
    risks: Sequence[Risk],
    penalties: Array,
    *,
    start: Array | None = None,
    hard: bool = False,
    max_steps: int = 200,
    tolerance: float = 1e-5,
) -> Array:
    """For each risk and column, the weights w and then the bias at a local minimum of risk + penalty · ‖w‖²/2.

    Parameters
    ----------
    features : Bags
        Centred, and best on their principal axes. The products are in their precision.
    risks : list of callables
        Losses of all the bags' scores, such as one for each fold, which gives the bags that it leaves out no weight.
    penalties : array of shape (columns,)
        The weight of ‖w‖²/2.
    start : array, optional
        An earlier result to go on from; zero by default.
    hard : bool
        Whether to pool by the maximum.
    max_steps, tolerance
        A column stops after this many steps, or once its steps gain less than this.

    Returns
    -------
    array of shape (risks, columns, features + 1)
    """
    rows, width = features.instances, len(penalties)
    fits = np.zeros((len(risks), width, features.n_features + 1)) if start is None else start.copy()
    variances = np.mean(rows[:: 1 + len(rows) // 2000] ** 2, axis=0)
    # In these units the curvature is about the same along every axis, so few steps are needed.
    units = np.c_[(_CURVATURE * variances + penalties[:, None]) ** -0.5, np.full(width, 2.0)]
    for batch in pieces(len(risks), max(1, _BATCH_COLUMNS // width)):
        evaluate = _evaluator(features, risks[batch], penalties, units, hard)
        points = minimise_rows(evaluate, np.concatenate(fits[batch] / units), max_steps, tolerance)
        fits[batch] = points.reshape(-1, *units.shape) * units
    return fits


def _evaluator(features: Bags, risks: Sequence[Risk], penalties: Array, units: Array, hard: bool) -> Evaluate:
    """The penalised losses of one risk's columns after another's, and their gradients, for points in `units`."""
    rows, width = features.instances, len(penalties)
    scores = np.zeros((len(risks) * width, len(features)))

    def evaluate(points: Array, problems: Array) -> tuple[Array, Array]:
        columns = problems % width
        fits = points * units[columns]
        weights, shrinkage = fits[:, :-1], penalties[columns, None] * fits[:, :-1]
        blocks, rounded = _row_blocks(len(rows), len(problems)), weights.astype(rows.dtype)
        attention = np.hstack([rounded @ rows[block].T for block in blocks])
        by_bag, totals = _pool(attention, features, hard)
        scores[problems] = by_bag + fits[:, -1:]
        losses, slopes = np.empty(len(scores)), np.empty(scores.shape)
        for number in np.unique(problems // width):
            of_risk = slice(number * width, (number + 1) * width)
            losses[of_risk], slopes.T[:, of_risk] = risks[number](scores[of_risk].T)
        attention *= np.repeat((slopes[problems] / totals).astype(rows.dtype), features.sizes, axis=1)
        weight_gradients = sum(attention[:, block] @ rows[block] for block in blocks)
        gradients = np.column_stack([weight_gradients + shrinkage, slopes[problems].sum(axis=1)])
        return losses[problems] + (shrinkage * weights).sum(axis=1) / 2, gradients * units[columns]

    return evaluate


def _row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """The rows in the pieces that multiply fastest with so many columns.

    BLAS rearranges a large matrix before a product, which for a few columns costs more than the product itself.
    It takes a small matrix as it is.
    """
    return pieces(n_rows, _BLOCK // n_columns if 1 < n_columns <= _THIN else n_rows)


def _pool(scores: Array, bags: Bags, hard: bool) -> tuple[Array, Array]:
    """Each bag's pooled score, from `scores` of shape (columns, instances); and its total attention.

    `scores` is overwritten with each instance's attention: its part in the gradient, before division by that total.
    """
    if isinstance(bags, Sampled) and not hard:
        scores += bags.log_weights
    if len(bags) == bags.n_instances:
        pooled, scores[:] = scores.astype(np.float64), 1
        return pooled, np.ones(1)
    top = np.maximum.reduceat(scores, bags.offsets[:-1], axis=1)
    scores -= np.repeat(top, bags.sizes, axis=1)
    if hard:
        scores[:] = scores == 0
    else:
        np.exp(np.maximum(scores, _NEGLIGIBLE, out=scores), out=scores)
    totals = np.add.reduceat(scores, bags.offsets[:-1], axis=1).astype(np.float64)
    return top + (0 if hard else np.log(totals / bags.sizes)), totals


def pooled_scores(features: Bags, fits: Array, hard: bool = False) -> Array:
    """What the result of `fit_pooled` says of these bags: (bags, risks, columns)."""
    rows = features.instances
    by_risk = [_pool(fit[:, :-1].astype(rows.dtype) @ rows.T, features, hard)[0].T + fit[:, -1] for fit in fits]
    return np.stack(by_risk, axis=1)


def out_of_fold(scores: Array, masks: Sequence[Array]) -> Array:
    """Of `pooled_scores`, each bag's by the fit whose mask left it out; or else by the mean of all the fits."""
    held_out = scores.mean(axis=1)
    for number, kept in enumerate(masks):
        held_out[~kept] = scores[~kept, number]
    return np.asarray(held_out)

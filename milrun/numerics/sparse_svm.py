"""The 1-norm SVM of MILES, by column generation."""

import highspy
import numpy as np

from milrun.bags import Array

_COLUMNS_A_ROUND = 25
_TOLERANCE = 1e-6


def _optimum(lp: highspy.Highs) -> highspy.HighsSolution:
    """Simplex from the last basis. If nearly equal columns have made that singular, interior point from scratch."""
    for solver in ("simplex", "ipm"):
        lp.setOptionValue("solver", solver)
        lp.run()
        if lp.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            return lp.getSolution()
        lp.clearSolver()
    raise RuntimeError("HiGHS could not solve the 1-norm SVM; try a smaller C")


def one_norm_svm(features: Array, positive: Array, costs: Array) -> tuple[Array, float]:
    """Minimise ‖w‖₁ + Σ costs_i · max(0, 1 - y_i(wᵀφ_i + b)), and return w and b.

    HiGHS solves the dual: maximise Σu subject to 0 ≤ u ≤ costs, Σ u_i y_i = 0 and |Σ u_i y_i φ_ik| ≤ 1 for each
    feature k. Few of those last constraints bind, so the most violated are added in rounds, each a warm start.
    """
    count, signs = len(features), np.where(positive, 1.0, -1.0)
    everyone = np.arange(count, dtype=np.int32)
    lp = highspy.Highs()
    for option, value in (("output_flag", False), ("presolve", "off"), ("threads", 1), ("simplex_scale_strategy", 0)):
        lp.setOptionValue(option, value)
    lp.addVars(count, np.zeros(count), costs.astype(np.float64))
    lp.changeColsCost(count, everyone, -np.ones(count))
    lp.addRow(0, 0, count, everyone, signs)
    # The bias absorbs each column's mean, and centred columns make a better conditioned basis.
    chosen, means = np.empty(0, dtype=np.int64), features.mean(axis=0, dtype=np.float64)
    centred = features - means
    while True:
        solution = _optimum(lp)
        excess = np.abs((np.array(solution.col_value) * signs) @ centred) - 1
        excess[chosen] = 0
        violated = np.flatnonzero(excess > _TOLERANCE)
        if not len(violated):
            break
        # Duplicate instances give equal columns, and one of each is enough.
        _, distinct = np.unique(-excess[violated].astype(np.float32), return_index=True)
        new = violated[distinct[:_COLUMNS_A_ROUND]]
        rows, ones = (centred[:, new].T * signs).ravel(), np.ones(len(new))
        starts = np.arange(0, len(rows), count, dtype=np.int32)
        lp.addRows(len(new), -ones, ones, len(rows), starts, np.tile(everyone, len(new)), rows)
        chosen = np.concatenate([chosen, new])
    duals, weights = -np.array(solution.row_dual), np.zeros(features.shape[1])
    weights[chosen] = duals[1:]
    return weights, float(duals[0] - means @ weights)

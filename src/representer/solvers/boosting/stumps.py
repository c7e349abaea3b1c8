"""Stumps on binned columns.

Each column is binned once. Only the rows outside its commonest bin are kept, grouped by bin, so a
stage costs one load for each of those, and a one-hot table costs no more than its categories.
"""

import numpy as np

from representer._compute import stumps
from representer._compute.cells import last_at_or_below
from representer._compute.matrices import is_sparse
from representer._compute.threads import parallel_map
from representer._types import Array, Matrix
from representer.functions.stages import Stages, Stumps, column_of, size_of
from representer.solvers.boosting.weak import WeakLearner

# Enough that binning costs no accuracy, and few enough that the scan is a small part of a stage.
_MOST_BINS = 256
# Where the curvature vanishes a Newton step is wild. This is the bound that LogitBoost uses.
_LONGEST_NEWTON_STEP = 4.0


class StumpLearner(WeakLearner):
    """The best single split, shared by all the functions. `leaf` is what its two sides hold."""

    needs_search = False

    def __init__(self, X: Matrix, weight: Array, leaf: int) -> None:
        self.leaf, self.discrete, self.n_rows = leaf, leaf == stumps.VOTE, len(weight)
        X = X.tocsc() if is_sparse(X) else X

        def binned(j: int) -> tuple[Array, Array, Array, int]:
            x = np.ascontiguousarray(column_of(X, j))
            cuts = thresholds_of(x, weight)
            lowest = np.r_[-np.inf, np.nextafter(cuts, np.inf)]  # A cut is in the bin below it.
            rows, counts, commonest = stumps.group_by_bin(last_at_or_below(lowest, x), len(lowest))
            return np.append(cuts, np.inf), rows, counts, commonest

        tops, rows, counts, commonest = zip(*parallel_map(binned, range(X.shape[1])), strict=True)
        # Bins are numbered through all the columns.
        self.tops, self.rows = np.concatenate(tops), np.concatenate(rows)
        self.starts = np.r_[0, np.concatenate(counts).cumsum()]
        self.first_bins = np.cumsum([0, *map(len, tops)])
        self.commonest = self.first_bins[:-1] + commonest

    def fit(self, derivatives: Array) -> tuple[Stages, Array]:
        total = stumps.sum_all(derivatives)
        # A mean row's curvature keeps a pure leaf finite, whatever the scale of the weights.
        smoothing = total[:, 1] / self.n_rows + np.finfo(float).tiny
        sums = stumps.sum_by_bin(derivatives, self.rows, self.starts)
        column, last_below, sides = stumps.best_split(
            sums, total, self.first_bins, self.commonest, self.leaf, smoothing
        )
        leaves = self._leaves(sides[..., 0], np.maximum(sides[..., 1], 0), smoothing)
        if last_below < 0:
            leaves[1] = leaves[0]
        where = np.array([column]), self.tops[[last_below]]
        stage = Stumps(size_of(leaves), *where, leaves[:1], leaves[1:])
        return stage, self._values(column, last_below, leaves)

    def _leaves(self, gradient: Array, curvature: Array, smoothing: Array) -> Array:
        width = gradient.shape[1]
        if self.leaf == stumps.CONFIDENCE:
            twice = np.maximum([curvature - gradient, curvature + gradient], 0) + smoothing
            return 0.5 * (np.log(twice[0]) - np.log(twice[1]))
        if self.leaf == stumps.VOTE:
            if width == 1:
                return np.where(gradient < 0, 0.5, -0.5)
            return np.eye(width)[gradient.argmin(axis=1)] - 1 / width
        floor = np.abs(gradient) / _LONGEST_NEWTON_STEP
        step = -gradient / np.maximum(curvature + smoothing, floor)
        if width == 1:
            return step
        return (step - step.mean(axis=1, keepdims=True)) * (width - 1) / width

    def _values(self, column: int, last_below: int, leaves: Array) -> Array:
        """Every row is listed on the side of the split that lacks the commonest bin."""
        first, end = self.first_bins[column : column + 2]
        if self.commonest[column] <= last_below:
            first, (usual, other) = last_below + 1, leaves
        else:
            end, (other, usual) = last_below + 1, leaves
        rows = self.rows[self.starts[first] : self.starts[end]]
        return stumps.two_valued(self.n_rows, usual, rows, other)


def thresholds_of(x: Array, weight: Array) -> Array:
    """Midway between neighbouring values: all of them, or those at weighted quantiles."""
    ordered = np.sort(x)
    last = np.flatnonzero(ordered[1:] != ordered[:-1])  # Of each value but the largest.
    if len(last) >= _MOST_BINS:
        passed = np.cumsum(weight[np.argsort(x)])
        quantiles = passed[-1] * np.arange(1, _MOST_BINS) / _MOST_BINS
        ends = passed[last]
        after = np.searchsorted(ends, quantiles).clip(1, len(last) - 1)
        # The nearer end, so that a value with much weight is cut off on both sides.
        nearer = after - (quantiles - ends[after - 1] < ends[after] - quantiles)
        last = last[np.unique(nearer)]
    lower, upper = ordered[last], ordered[last + 1]
    midway = lower / 2 + upper / 2
    return np.where((lower <= midway) & (midway < upper), midway, lower)

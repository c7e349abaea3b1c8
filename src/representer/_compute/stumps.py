"""The loops of a boosting stage: weights from margins, sums by bin, and the best split.

`derivatives` is (functions, rows, 2): each row's weighted gradient G beside its curvature H, so
that one load fetches both. Under exponential loss the classes' weights are W± = (H ∓ G) / 2.
"""

import math

import numpy as np

from representer._compute.jit import loop, reduction, scalar
from representer._compute.simd import BYTES, LOG2_E, exp2, if_less, load, store
from representer._types import Array

# What a leaf holds: ½ log(W₊/W₋), a Newton step, or one class.
CONFIDENCE, NEWTON, VOTE = range(3)

_LANES = BYTES // 8
# A split must beat an earlier one by this share, so that rounding does not decide a tie.
_TIE = 1e-12


@reduction
def exponential(signs: Array, f: Array, weight: Array, derivatives: Array) -> float:
    """Write the derivatives of Σ w e^(−yf), over its largest e^(−yf), and return its logarithm."""
    n, width = f.shape
    y, scores, size = signs.ravel(), f.ravel(), f.size
    power, tops = np.empty(size + _LANES), np.full(_LANES, -np.inf)
    for i in range(size):
        power[i] = -y[i] * scores[i]
    power[size:] = power[0]
    for i in range(0, size, _LANES):
        store(
            tops, 0, _LANES, if_less(load(tops, 0), load(power, i), load(power, i), load(tops, 0))
        )
    top, total = tops.max(), 0.0
    for i in range(0, size, _LANES):
        store(power, i, _LANES, exp2(LOG2_E * (load(power, i) - top)))
    for k in range(width):
        out = derivatives[k].ravel()
        for i in range(n):
            place = np.uint64(i * width + k)
            share = weight[i] * power[place]
            out[2 * i], out[2 * i + 1] = -y[place] * share, share
            total += share
    return top + math.log(total)


@loop
def group_by_bin(bins: Array, n_bins: int) -> tuple[Array, Array, int]:
    """The rows outside the commonest bin, in order of bin; how many each has; and that bin."""
    counts = np.zeros(n_bins, np.intp)
    for b in bins:
        counts[b] += 1
    commonest = counts.argmax()
    counts[commonest] = 0
    place, rows = np.cumsum(counts) - counts, np.empty(counts.sum(), np.uint32)
    for i, b in enumerate(bins):
        if b != commonest:
            rows[place[b]] = i
            place[b] += 1
    return rows, counts, int(commonest)


@loop
def sum_by_bin(derivatives: Array, rows: Array, starts: Array) -> Array:
    """G and H, as (bins, functions, 2). Bin b has `rows[starts[b]:starts[b + 1]]`."""
    sums = np.empty((len(starts) - 1, len(derivatives), 2))
    for k in range(len(derivatives)):
        pairs = derivatives[k].ravel().view(np.complex128)
        for b in range(len(sums)):
            own = rows[starts[b] : starts[b + 1]]
            even = odd = 0j  # Two chains of additions run side by side.
            for i in range(len(own) // 2):
                even += pairs[own[2 * i]]
                odd += pairs[own[2 * i + 1]]
            if len(own) % 2:
                even += pairs[own[-1]]
            sums[b, k, 0], sums[b, k, 1] = (even + odd).real, (even + odd).imag
    return sums


@reduction
def sum_all(derivatives: Array) -> Array:
    total = np.empty((len(derivatives), 2))
    for k in range(len(derivatives)):
        flat, gradient, curvature = derivatives[k].ravel(), 0.0, 0.0
        for i in range(derivatives.shape[1]):
            gradient += flat[2 * i]
            curvature += flat[2 * i + 1]
        total[k, 0], total[k, 1] = gradient, curvature
    return total


@scalar
def _merit(side: Array, leaf: int, smoothing: Array) -> float:
    """How much a leaf with these sums lowers the loss, up to a constant."""
    merit = 0.0
    for k in range(len(side)):
        gradient, curvature = side[k, 0], max(side[k, 1], 0.0)
        if leaf == CONFIDENCE:  # 2√(W₊W₋) is what is left of the loss.
            merit += curvature - math.sqrt(max(curvature**2 - gradient**2, 0.0))
        elif leaf == NEWTON:
            merit += gradient**2 / (curvature + smoothing[k])
        else:
            merit = max(merit, abs(gradient) if len(side) == 1 else -gradient)
    return merit


@loop
def best_split(
    sums: Array, total: Array, first_bins: Array, commonest: Array, leaf: int, smoothing: Array
) -> tuple[int, int, Array]:
    """The best column, its last bin below the split, and the sums of the two sides.

    Each column's commonest bin arrives empty, and is filled by subtraction. The bin is −1 if no
    column has two.
    """
    best, best_column, best_bin = -1.0, 0, -1
    sides, below, above = np.zeros((2, len(total), 2)), np.empty_like(total), np.empty_like(total)
    sides[0] = total
    for j in range(len(commonest)):
        for k in range(len(total)):
            for part in range(2):
                rest = total[k, part]
                for b in range(first_bins[j], first_bins[j + 1]):
                    rest -= sums[b, k, part]
                sums[commonest[j], k, part], below[k, part] = rest, 0.0
        for b in range(first_bins[j], first_bins[j + 1] - 1):
            for k in range(len(total)):
                for part in range(2):
                    below[k, part] += sums[b, k, part]
                    above[k, part] = total[k, part] - below[k, part]
            merit = _merit(below, leaf, smoothing) + _merit(above, leaf, smoothing)
            if merit > best * (1 + _TIE):
                best, best_column, best_bin = merit, j, b
                for k in range(len(total)):
                    for part in range(2):
                        sides[0, k, part], sides[1, k, part] = below[k, part], above[k, part]
    return best_column, best_bin, sides


@loop
def two_valued(n_rows: int, usual: Array, rows: Array, other: Array) -> Array:
    """A stump's values: `other` at `rows`, and `usual` at the rest."""
    values = np.empty((n_rows, len(usual)))
    for k in range(len(usual)):
        column, common, rare = values[:, k], usual[k], other[k]
        for i in range(n_rows):
            column[i] = common
        for row in rows:
            column[row] = rare
    return values


@reduction
def error_rate(values: Array, y: Array, derivatives: Array) -> float:
    """The weighted share of rows whose class is not the one that `values` favours."""
    wrong = total = 0.0
    if values.shape[1] == 1:
        scores, flat = values.ravel(), derivatives.ravel()
        for i in range(len(y)):
            weight = abs(flat[2 * i])
            wrong += weight * ((scores[i] > 0) != (y[i] > 0))
            total += weight
    else:
        for i in range(len(y)):
            weight = abs(derivatives[y[i], i, 0])
            wrong += weight * (values[i].argmax() != y[i])
            total += weight
    return wrong / total if total else 0.0

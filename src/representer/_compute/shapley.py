"""Shapley values of h = Σ α K(·, z) for a radial kernel, which is a product over columns.

With aⱼ and bⱼ the factors of column j at the row and at the baseline, the value of column j is

    Σ α (aⱼ − bⱼ) ∫₀¹ Πₖ≠ⱼ (bₖ + t·(aₖ − bₖ)) dt.

Points are packed in panels, one vector wide: `panels[p, k, lane]` is feature k of point
p·lanes + lane. The features of column j run from `edges[j]` to `edges[j + 1]`.
"""

from typing import Any

import numpy as np

from representer._compute.jit import loop, scalar
from representer._compute.simd import BYTES, LOG2_E, exp2, load, store
from representer._types import Array

_LANES = BYTES // 8
# e to minus this power is nothing, beside one.
_FAINT = 30.0


@scalar
def _factor(x: Array, panel: Array, first: int, end: int) -> Any:
    """exp(−‖x − z‖²) over some features, of which there must be at least one."""
    apart = load(panel, first * _LANES) - x[first]
    squares = apart * apart
    for k in range(first + 1, end):
        apart = load(panel, k * _LANES) - x[k]
        squares = squares + apart * apart
    return exp2(-LOG2_E * squares)


@loop
def factors(x: Array, points: Array, edges: Array) -> Array:
    """Panels of each column's factor between one row and the points."""
    out = np.ones((len(points), len(edges) - 1, _LANES))
    for p in range(len(points)):
        for j in range(len(edges) - 1):
            if edges[j] < edges[j + 1]:
                factor = _factor(x, points[p], edges[j], edges[j + 1])
                store(out[p], j * _LANES, _LANES, factor)
    return out


@scalar
def _integrate(
    alpha: Any,
    start: Array,
    change: Array,
    end: int,
    rule: tuple[Array, Array],
    before: Array,
    total: Array,
) -> None:
    """Add to each column's `total`, by the products before and after it. Division would fail on a
    factor of zero.
    """
    nodes, weights = rule
    for node in range(len(nodes)):
        t, product = nodes[node], alpha
        for at in range(0, end, _LANES):
            store(before, at, _LANES, product)
            product = product * (load(start, at) + t * load(change, at))
        product = 0.0 * alpha + weights[node]
        for at in range(end - _LANES, -1, -_LANES):
            step = load(change, at)
            store(total, at, _LANES, load(total, at) + step * load(before, at) * product)
            product = product * (load(start, at) + t * step)


@loop
def radial_values(
    X: Array,
    moved: Array,
    functions: Array,
    expansion: tuple[Array, Array, Array],
    at_baseline: Array,
    rule: tuple[Array, Array],
) -> Array:
    """A value for each row and column, of the function that `functions` names for that row.

    `moved` marks the columns in which a row differs from the baseline; the others only scale α.
    `expansion` is (points, α, edges), and `rule` is a quadrature's nodes and weights on [0, 1].
    """
    points, coef, edges = expansion
    values = np.zeros(moved.shape)
    start, change, before, total = np.empty((4, moved.shape[1], _LANES))
    for i in range(len(X)):
        x, columns = X[i], np.flatnonzero(moved[i])
        end = len(columns) * _LANES
        total[:] = 0.0
        for p in range(len(points)):
            panel, at = points[p], 0
            alpha = load(coef, (p * coef.shape[1] + functions[i]) * _LANES)
            for j in range(moved.shape[1]):
                b = load(at_baseline, (p * moved.shape[1] + j) * _LANES)
                if moved[i, j]:
                    store(start, at, _LANES, b)
                    store(change, at, _LANES, _factor(x, panel, edges[j], edges[j + 1]) - b)
                    at += _LANES
                else:
                    alpha = alpha * b
            _integrate(alpha, start, change, end, rule, before, total)
        for k in range(len(columns)):
            values[i, columns[k]] = total[k].sum()
    return values


@loop
def mixture_values(
    at_row: Array,
    at_baseline: Array,
    coef: Array,
    mixture: tuple[Array, Array],
    rule: tuple[Array, Array],
) -> Array:
    """One row's values under Σ w·exp(−γ Σⱼ dⱼ), where `mixture` has the rising γ and each w.

    The distances d are (columns, points), from the row and from the baseline. The points fill
    whole panels, and the first column stands for all those in which the two do not differ.
    """
    (gammas, weights), (count, width) = mixture, at_row.shape
    start, change, before = np.empty((3, count, _LANES))
    total, nearest = np.zeros((count, _LANES)), np.minimum(at_row, at_baseline).sum(axis=0)
    for first in range(0, width, _LANES):
        reach = nearest[first : first + _LANES].min()
        for k in range(len(gammas)):
            if gammas[k] * reach > _FAINT:
                break
            rate = -LOG2_E * gammas[k]
            alpha = weights[k] * load(coef, first) * exp2(rate * load(at_row, first))
            for j in range(1, count):
                b = exp2(rate * load(at_baseline, j * width + first))
                a = exp2(rate * load(at_row, j * width + first))
                store(start, (j - 1) * _LANES, _LANES, b)
                store(change, (j - 1) * _LANES, _LANES, a - b)
            _integrate(alpha, start, change, (count - 1) * _LANES, rule, before, total)
    return total[:-1].sum(axis=1)

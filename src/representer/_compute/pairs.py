"""The learnt kernel between pairs of rows, and its gradient, in registers.

A row has c coordinates and q categories. Its fields are, in order:

    smooth (c), steps (c), codes (q), smooth sizes (q), step sizes (q), and the sums of those sizes

and, only while the kernel is being learnt, main (c) and level variances (q). With r² the squared
distance between the smooth coordinates and s the city-block distance between the steps, each plus
both rows' sizes wherever their codes differ,

    K = a·e^(−r) + b·(1 + 2r + 4r²/3)·e^(−2r) + c·e^(−s).

One side comes as rows, and the other in panels: `panels[p, field, lane]` is row p·lanes + lane.
"""

from typing import Any

import numpy as np

from representer._compute.jit import loop, reduction, scalar
from representer._compute.simd import (
    BYTES,
    LOG2_E,
    absolute,
    aligned,
    aligned_zeros,
    exp2,
    if_equal,
    if_less,
    load,
    sqrt,
    store,
)
from representer._types import Array

# The panels swept for each row: they should stay in the first-level cache.
_SWEEP_BYTES = 2**14
# Closer than this, two rows are on the cusp of e^(−r), which has no slope.
CUSP = 1e-3
# Rows whose slopes wait in that cache while each column sums over them.
_RUN = 64


def joined(
    smooth: Array, steps: Array, codes: Array, smooth_sizes: Array, step_sizes: Array, *main: Array
) -> Array:
    """Rows of fields."""
    sums = (sizes.sum(axis=1, keepdims=True) for sizes in (smooth_sizes, step_sizes))
    fields = smooth, steps, codes, smooth_sizes, step_sizes, *sums, *main
    out = np.empty((len(smooth), sum(part.shape[1] for part in fields)), smooth.dtype)
    return np.concatenate(fields, axis=1, out=out, casting="unsafe")


def panels_of(rows: Array) -> Array:
    """The last is filled up with zeros."""
    lanes = BYTES // rows.itemsize
    padded = np.zeros((-(-len(rows) // lanes) * lanes, rows.shape[1]), rows.dtype)
    padded[: len(rows)] = rows
    panels = aligned((len(padded) // lanes, rows.shape[1], lanes), rows.dtype)
    panels[...] = padded.reshape(-1, lanes, rows.shape[1]).transpose(0, 2, 1)
    return panels


def places(X: Array, columns: Array, knots: Array) -> Array:
    """Each cell's piece of its curve, plus the share of the way along it. A gap is past the end."""
    cells = np.divide(X.T[columns], 2, dtype=float, order="C")  # Halves cannot overflow.
    out = np.zeros(cells.shape)
    _places(cells, np.divide(knots, 2, order="C"), knots.argmax(axis=1), out)
    return out.T


@loop
def _places(cells: Array, knots: Array, lasts: Array, out: Array) -> None:
    """A short curve repeats its last knot."""
    for c in range(len(cells)):
        for k in range(1, lasts[c]):
            for i in range(cells.shape[1]):
                out[c, i] += knots[c, k] <= cells[c, i]
        for i in range(cells.shape[1]):
            piece, x = np.uintp(out[c, i]), cells[c, i]
            low = knots[c, piece]
            share = (x - low) / (knots[c, piece + np.uintp(1)] - low) if lasts[c] else 0.0
            share = 0.0 if share < 0 else 1.0 if share > 1 else share
            out[c, i] = knots.shape[1] if x != x else out[c, i] + share


@reduction
def nearer(numbers: Array, a: int, b: int, entries: Array, sides: Array, rows: Array) -> Array:
    """How much further each of these rows is from row a than from row b, plus its levels' sides."""
    out = np.empty(len(rows))
    for place in range(len(rows)):
        i, apart, side = np.uintp(rows[place]), np.float32(0), 0.0
        for k in range(numbers.shape[1]):
            apart += abs(numbers[i, k] - numbers[a, k]) - abs(numbers[i, k] - numbers[b, k])
        for k in range(entries.shape[1]):
            side += sides[np.uintp(entries[i, k])]
        out[place] = apart + side
    return out


@scalar
def _distances(x: Array, panel: Array, c: int, q: int) -> tuple[Any, Any]:
    lanes, end = BYTES // x.itemsize, 2 * c + 3 * q
    squares = load(panel, end * lanes) + x[end]
    blocks = load(panel, (end + 1) * lanes) + x[end + 1]
    for k in range(c):
        apart = load(panel, k * lanes) - x[np.uintp(k)]
        squares = squares + apart * apart
        blocks = blocks + absolute(load(panel, (c + k) * lanes) - x[np.uintp(c + k)])
    whole = squares
    for k in range(2 * c, 2 * c + q):
        same = if_equal(load(panel, k * lanes), x[np.uintp(k)], 2.0, 0.0)
        squares = squares - same * x[np.uintp(k + q)]
        blocks = blocks - same * x[np.uintp(k + 2 * q)]
    # The square root would magnify what cancellation leaves of a zero distance.
    noise = 16 * np.finfo(x.dtype).eps
    return sqrt(if_less(squares, noise * whole, 0.0, squares)), absolute(blocks)


@scalar
def _parts(r: Any, s: Any) -> tuple[Any, Any, Any]:
    laplace = exp2(-LOG2_E * r)
    return laplace, (1.0 + r * (2.0 + r * (4 / 3))) * laplace * laplace, exp2(-LOG2_E * s)


@loop
def fill(rows: Array, panels: Array, c: int, q: int, shares: Array, out: Array) -> None:
    """Write K. `shares` is (a, b, c)."""
    (n, m), lanes = out.shape, BYTES // out.itemsize
    sweep = max(1, _SWEEP_BYTES // (BYTES * panels.shape[1]))
    for first in range(0, len(panels), sweep):
        for i in range(n):
            for p in range(first, min(first + sweep, len(panels))):
                r, s = _distances(rows[i], panels[p], c, q)
                laplace, matern, steps = _parts(r, s)
                K = shares[0] * laplace + shares[1] * matern + shares[2] * steps
                store(out, i * m + p * lanes, m - p * lanes, K)


@loop
def add_with_main_effects(
    blocks: Array, in_panels: Array, c: int, q: int, shares: Array, squares: Array
) -> None:
    """Add K, less half the city-block distance between the main coordinates, plus the variance of
    each shared level. Each block has a square of whole panels, and the lower ones are written.
    """
    lanes, main = BYTES // squares.itemsize, 2 * c + 3 * q + 2
    for which in range(len(blocks)):
        rows, panels, out = blocks[which], in_panels[which], squares[which]
        for p in range(len(panels)):
            panel = panels[p]
            for i in range(p * lanes, len(rows)):
                x, at = rows[i], i * out.shape[1] + p * lanes
                r, s = _distances(x, panel, c, q)
                apart = 0.0 * r
                for k in range(main, main + c):
                    apart = apart + absolute(load(panel, k * lanes) - x[np.uintp(k)])
                K = load(out, at) - 0.5 * apart
                for k in range(2 * c, 2 * c + q):
                    variance = x[np.uintp(k + main - c)]
                    K = if_equal(load(panel, k * lanes), x[np.uintp(k)], K + variance, K)
                laplace, matern, steps = _parts(r, s)
                store(
                    out, at, lanes, K + shares[0] * laplace + shares[1] * matern + shares[2] * steps
                )


@reduction
def subtract_and_apply(R: Array, z: Array, W: Array, out: Array) -> None:
    """Add each R z, from the lower triangle of R, which is also taken from that of W."""
    for b in range(len(z)):
        for i in range(z.shape[1]):
            total, own = 0.0, z[b, i]
            for j in range(i):
                total += R[b, i, j] * z[b, j]
                out[b, j] += R[b, i, j] * own
                W[b, i, j] -= R[b, i, j]
            out[b, i] += total + R[b, i, i] * own
            W[b, i, i] -= R[b, i, i]


@loop
def finish_weights(squares: Array, alphas: Array, factor: float) -> None:
    """From the lower triangle of each W, make the whole of factor·(W + AᵀA)."""
    tile, n = BYTES // squares.itemsize, squares.shape[1]
    for which in range(len(squares)):
        W, A = squares[which], alphas[which]
        for first in range(0, n, tile):
            for i in range(first, first + tile):
                for p in range(0, first + tile, tile):
                    total = load(W, i * n + p)
                    for k in range(len(A)):
                        total = total + A[k, i] * load(A, k * n + p)
                    store(W, i * n + p, tile, factor * total)
            for j in range(first + tile):
                for i in range(max(first, j + 1), first + tile):
                    W[np.uintp(j), np.uintp(i)] = W[np.uintp(i), np.uintp(j)]


@scalar
def _add(panel: Array, field: int, amount: Any) -> None:
    at = field * (BYTES // panel.itemsize)
    store(panel, at, BYTES, load(panel, at) + amount)


def gradient(
    rows: Array, panels: Array, c: int, q: int, shares: Array, W: Array
) -> tuple[Array, Array]:
    """Of Σ W ∘ (what `add_with_main_effects` adds), for a symmetric W of each block.

    It is by the fields of the panels, and by the shares.
    """
    lanes = BYTES // W.itemsize
    by_field, by_share = aligned_zeros(panels.shape, W.dtype), aligned_zeros((3, lanes), W.dtype)
    # For each row of a run: twice the slopes in r² and in s, as it is on both sides of W; then W.
    slopes, columns = aligned((_RUN, 3, lanes), W.dtype), np.ascontiguousarray(rows.mT)
    _gradient(rows, columns, panels, (c, q), shares, W, slopes, by_field, by_share)
    return by_field, by_share.sum(axis=1)


@loop
def _gradient(
    blocks: Array,
    by_column: Array,
    panels: Array,
    counts: tuple[int, int],
    shares: Array,
    squares: Array,
    slopes: Array,
    by_field: Array,
    by_share: Array,
) -> None:
    c, q = counts
    lanes, end = BYTES // squares.itemsize, 2 * c + 3 * q
    for turn in range(len(panels) * panels.shape[1]):
        which, p = divmod(turn, panels.shape[1])
        rows, columns, W = blocks[which], by_column[which], squares[which]
        panel, out = panels[which, p], by_field[which, p]
        for first in range(0, len(rows), _RUN):
            count = min(_RUN, len(rows) - first)
            for i in range(count):
                w = load(W, (first + i) * W.shape[1] + p * lanes)
                r, s = _distances(rows[first + i], panel, c, q)
                laplace, matern, steps = _parts(r, s)
                _add(by_share, 0, w * laplace)
                _add(by_share, 1, w * matern)
                _add(by_share, 2, w * steps)
                cusp = if_less(r, CUSP, 0.0, shares[0] / r)
                smooth = -1.0 * w * laplace * (cusp + shares[1] * (4 / 3 + 8 / 3 * r) * laplace)
                steps = -2.0 * shares[2] * w * steps
                _add(out, end, smooth)
                _add(out, end + 1, steps)
                store(slopes, 3 * i * lanes, lanes, smooth)
                store(slopes, (3 * i + 1) * lanes, lanes, steps)
                store(slopes, (3 * i + 2) * lanes, lanes, w)
            _through_curves(columns, first, count, panel, c, q, slopes, out)
            _through_levels(columns, first, count, panel, c, q, slopes, out)


@scalar
def _through_curves(
    columns: Array, first: int, count: int, panel: Array, c: int, q: int, slopes: Array, out: Array
) -> None:
    lanes = BYTES // panel.itemsize
    for k in range(c):
        smooth, step = load(panel, k * lanes), load(panel, (c + k) * lanes)
        by_smooth = by_step = by_main = 0.0 * step
        for i in range(count):
            row, at = np.uintp(first + i), 3 * i * lanes
            by_smooth = by_smooth + load(slopes, at) * (smooth - columns[np.uintp(k), row])
            theirs = columns[np.uintp(c + k), row]  # Both curves rise, so one sign serves both.
            sign = if_less(theirs, step, 1.0, if_less(step, theirs, -1.0, 0.0))
            by_step = by_step + load(slopes, at + lanes) * sign
            by_main = by_main - load(slopes, at + 2 * lanes) * sign
        _add(out, k, 2.0 * by_smooth)
        _add(out, c + k, by_step)
        _add(out, 2 * c + 3 * q + 2 + k, by_main)


@scalar
def _through_levels(
    columns: Array, first: int, count: int, panel: Array, c: int, q: int, slopes: Array, out: Array
) -> None:
    lanes = BYTES // panel.itemsize
    for k in range(2 * c, 2 * c + q):
        code = load(panel, k * lanes)
        by_smooth = by_step = by_main = 0.0 * code
        for i in range(count):
            same = if_equal(code, columns[np.uintp(k), np.uintp(first + i)], 1.0, 0.0)
            by_smooth = by_smooth - load(slopes, 3 * i * lanes) * same
            by_step = by_step - load(slopes, (3 * i + 1) * lanes) * same
            by_main = by_main + load(slopes, (3 * i + 2) * lanes) * same
        _add(out, k + q, by_smooth)
        _add(out, k + 2 * q, by_step)
        _add(out, k + c + 3 * q + 2, by_main)

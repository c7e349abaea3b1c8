"""The gradient of the marginal likelihood of blocks of rows, by expectation propagation.

Each row's likelihood is replaced by a Gaussian *site*: a target z with a noise variance. The site
is fitted to the row's *cavity*, which is what the other rows say of its score. With Σ the noise,
R = (K + Σ)⁻¹ and α = Rz, the gradient by anything in K is Σ W ∘ ∂K, where W = ½(ααᵀ − R).

The same R gives the next cavities, so one factorisation serves both. Classes share the kernel, and
have a site each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from representer._compute import curves, pairs
from representer._compute.inverse import LANES
from representer._compute.marginal import blocks_of
from representer._types import Array
from representer.losses import Loss
from representer.solvers.gp.grid import Cells, Grid
from representer.solvers.gp.hyperparameters import MAIN, Gradient, Hyperparameters, Tables

# A row with this much noise is as good as absent.
_NO_ROW = 1e9
# A site is never vaguer than this, or its cavity would be lost in rounding.
_LEAST_PRECISION = 1e-4
# Nor is a cavity ever surer than this.
_LEAST_VARIANCE = 1e-4
# The share of a new cavity that replaces the old. All at once, the sites would oscillate.
_RENEWAL = 0.7


class Targets(NamedTuple):
    """Columns. `mean` and `variance` are the cavities, with a column for each function."""

    y: Array
    weight: Array
    prior_mean: Array
    mean: Array
    variance: Array

    def take(self, rows: Array) -> "Targets":
        return Targets(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class Propagation:
    """Under one kernel."""

    grid: Grid
    loss: Loss
    scales: Hyperparameters
    tables: Tables  # In float32.

    def of_blocks(
        self, cells: Cells, targets: Targets, blocks: Sequence[Array], functions: Array
    ) -> Gradient:
        """The sum of their gradients, each as estimated from its row of `functions`.

        Their rows' cavities are renewed in place. Blocks are padded alike, with rows of no weight.
        """
        size = -(-max(map(len, blocks)) // LANES) * LANES
        rows = np.concatenate([block.take(np.arange(size), mode="clip") for block in blocks])
        is_real = (np.arange(size) < np.c_[list(map(len, blocks))]).ravel()
        batch, shape = _Batch(self, cells.take(rows), size), (len(blocks), size)
        dispersion, alphas, by_dispersion = float(np.exp(self.scales.dispersion[0])), [], 0.0
        y, weight, prior_mean, mean, variance = targets.take(rows)
        for turn in functions.T:
            own = np.arange(len(rows)), turn.repeat(size)
            precision, z = self.loss.site(y, mean, variance, weight / dispersion)
            precision, z = _bounded(precision[own], z[own], mean[own])
            given = np.where(is_real, 1 / precision, _NO_ROW), is_real * (z - prior_mean[own])
            found = batch.algebra.solve(*(each.reshape(shape) for each in given))
            alpha, pivots, noise = map(np.ravel, found)
            alphas.append(found[0])

            # A row of several copies keeps all but one of them in its cavity.
            alone = np.maximum(1 / pivots - noise, _LEAST_VARIANCE)
            left_out = z - alpha / pivots
            if self.loss.has_dispersion:
                by_dispersion += self._by_dispersion(
                    y, is_real * weight[:, 0] / dispersion, mean, own, left_out, alone
                )
            others = precision * (1 - 1 / np.maximum(weight[:, 0], 1))
            spread = 1 / (1 / alone + others)
            centre = spread * (left_out / alone + others * z)
            mean[own] += _RENEWAL * is_real * (centre - mean[own])
            variance[own] += _RENEWAL * is_real * (spread - variance[own])
        real = rows[is_real]
        targets.mean[real], targets.variance[real] = mean[is_real], variance[is_real]
        A, factor = np.stack(alphas, axis=1, dtype=np.float32), mean.shape[1] / len(alphas) / 2
        return batch.gradient(A, factor, by_dispersion)

    def _by_dispersion(
        self,
        y: Array,
        weight: Array,
        mean: Array,
        own: tuple[Array, Array],
        centre: Array,
        variance: Array,
    ) -> float:
        """With each site taken at its cavity's centre, which has not seen the row's target.

        Under a log link, the joint mode would let the mean of every zero fall towards zero, and
        the dispersion after it. Under squared loss the two are the same.
        """
        mean = mean.copy()
        mean[own] = centre
        precision, z = (each[own] for each in self.loss.site(y, mean, 0 * mean, weight[:, None]))
        share = 1 / (1 + precision * variance)
        surprise = np.minimum(precision * share * (z - centre) ** 2, len(y))
        return float(np.sum((precision > _LEAST_PRECISION) * share * (surprise - 1)) / 2)


def _bounded(precision: Array, z: Array, mean: Array) -> tuple[Array, Array]:
    """With the same pull on the score."""
    bounded = np.maximum(precision, _LEAST_PRECISION)
    return bounded, mean + (z - mean) * (precision / bounded)


class _Batch:
    """Its main effects are Brownian: ½(|h| + |h′| − |h − h′|) along each main curve h."""

    def __init__(self, evidence: Propagation, cells: Cells, size: int) -> None:
        self.grid, self.cells, scales = evidence.grid, cells, evidence.scales
        self.counts = cells.places.shape[1], cells.entries.shape[1]
        self.shares, self.constant = np.exp(scales.share, dtype=np.float32), np.exp(scales.constant)
        lines, sizes, trends = evidence.tables
        bent = curves.on_each(cells.places, np.concatenate([lines, trends]))
        sizes, self.main = sizes[:, cells.entries], bent[MAIN]
        rows = pairs.joined(*bent[:MAIN], cells.entries, *sizes[:MAIN], self.main, sizes[MAIN])
        # The first two columns are for the terms that depend on one row alone.
        half = (np.abs(self.main).sum(axis=1, keepdims=True) + self.constant) / 2
        left, self.right = (
            np.concatenate([*first, *bent[len(lines) :]], axis=1, dtype=np.float32)
            for first in ((half, half**0), (half**0, half))
        )
        rows, left, right = (a.reshape(-1, size, a.shape[1]) for a in (rows, left, self.right))
        self.algebra = blocks_of(rows, left, right, self.counts, self.shares)

    def gradient(self, alphas: Array, factor: float, by_dispersion: float) -> Gradient:
        (c, q), (places, entries) = self.counts, self.cells
        fields, by_share, weighted = self.algebra.gradient(alphas, factor)
        smooth, steps, _, smooth_size, step_size, sums, main, variances = np.split(
            fields.reshape(len(places), -1), np.cumsum([c, c, q, q, q, 2, c]), axis=1
        )
        weighted = weighted.reshape(self.right.shape)
        totals = weighted[:, :1]
        by_place = np.array([smooth, steps, main + totals * np.sign(self.main)])
        by_entry = smooth_size + sums[:, :1], step_size + sums[:, 1:], variances
        n_entries = len(self.grid.owners)
        return Gradient(
            curves.by_knot_of_each(places, by_place, self.grid.knots.shape[1]),
            np.array([np.bincount(entries.ravel(), each.ravel(), n_entries) for each in by_entry]),
            np.einsum("ij,ij->j", self.right, weighted)[2:].reshape(len(self.grid.trends), c),
            by_share * self.shares,
            totals.sum() * self.constant,
            np.array([by_dispersion]),
        )

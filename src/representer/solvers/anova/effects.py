"""A term while it is being fitted, and the quadratic that several of them share."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from representer._compute.scatter import add_cross
from representer._compute.threads import parallel_map
from representer._types import Array
from representer.solvers.anova.margins import Margin

# The prior variance that a new term's kernels start with, in squared units of the score. It starts
# smooth, and turns rough only on evidence.
_FIRST_SMOOTH, _FIRST_ROUGH = 1.0, 0.01
# The kernels of a term in several columns are products of these.
_JOINT_SHAPES = ("linear", "broad", "steps")


class Effect:
    """Its table, flattened, is `theta`, whose prior is Σ tau[k]·kernels[k].

    `price` is the evidence that it must add to stay. `direction` is ±1 if it must be monotone.
    """

    def __init__(self, margins: Sequence[Margin], price: float, direction: int = 0) -> None:
        self.margins, self.price, self.direction = tuple(margins), price, direction
        if len(margins) == 1:
            self.kernels = np.array(list(margins[0].kernels.values()))
        else:
            products = ([margin.like(shape) for margin in margins] for shape in _JOINT_SHAPES)
            self.kernels = np.array([reduce(np.kron, factors) for factors in products])
        names = margins[0].kernels if len(margins) == 1 else _JOINT_SHAPES
        self.shapes = [(len(margins), name) for name in names]
        first = [_FIRST_SMOOTH if name in ("linear", "broad") else _FIRST_ROUGH for name in names]
        self.tau = np.array(first) / len(margins) ** 2
        self.theta, self.variance = np.zeros((2, self.kernels.shape[1]))

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(margin.axis.column for margin in self.margins)

    def on(self, X: Array) -> "Effect":
        """A copy with the same knots, prior and table, for other rows."""
        other = copy.copy(self)
        other.margins = tuple(replace(m, place=m.axis.locate(X)) for m in self.margins)
        other.__dict__.pop("design", None)
        return other

    @cached_property
    def design(self) -> tuple[Array, Array]:
        """The slots that each row touches, and its shares in them: both (entries, rows)."""
        slots, shares = np.zeros((1, 1), np.intp), np.ones((1, len(self.margins[0].place[0])))
        for margin in self.margins:
            slot, share = margin.place
            slots = slots * margin.axis.size + slot
            if share is not None:
                slots = np.vstack([slots, slots + (share > 0)])
                shares = np.vstack([shares * (1 - share), shares * share])
        return slots.astype(np.uint32), shares

    def at_rows(self, theta: Array) -> Array:
        slots, shares = self.design
        return (theta[slots] * shares).sum(axis=0)

    def totals(self, by_row: Array) -> Array:
        slots, shares = self.design
        return np.bincount(slots.ravel(), (shares * by_row).ravel(), len(self.theta))


@dataclass(frozen=True)
class Quadratic:
    """The loss near the present fit, as ½θᵀHθ − pullᵀθ, once the intercept has been minimised out.

    That intercept is `level` − meanᵀθ.
    """

    H: Array
    pull: Array
    mean: Array
    level: float
    spans: dict[Effect, slice]

    @classmethod
    def around(
        cls, effects: Sequence[Effect], scores: Array, gradient: Array, curvature: Array
    ) -> "Quadratic":
        edges = np.cumsum([0, *(len(effect.theta) for effect in effects)])
        spans = {effect: slice(*edges[k : k + 2]) for k, effect in enumerate(effects)}
        H, pull, mean = np.empty((edges[-1], edges[-1])), *np.empty((2, edges[-1]))
        level = float((working := curvature * scores - gradient).sum() / curvature.sum())

        def fill(k: int) -> None:
            effect = effects[k]
            pull[spans[effect]] = effect.totals(working - level * curvature)
            mean[spans[effect]] = effect.totals(curvature) / curvature.sum()
            for other in effects[k:]:
                block = np.zeros((len(effect.theta), len(other.theta)))
                add_cross(*effect.design, *other.design, curvature, block)
                H[spans[effect], spans[other]], H[spans[other], spans[effect]] = block, block.T

        parallel_map(fill, range(len(effects)))
        H -= np.outer(curvature.sum() * mean, mean)
        return cls(H, pull, mean, level, spans)

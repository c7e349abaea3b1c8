"""Move the points off the rows, and learn the metric, for K = exp(−γ‖(x − z)A‖²).

Gradient steps on α, z and A together are unstable. So α is solved for inside every step (variable
projection). At its optimum the objective's gradient in z and A is just the partial one. With r the
loss's gradient and Gᵢⱼ = Kᵢⱼ·(rᵢ·αⱼ), that is

    ∂/∂zⱼ = 2γ Σᵢ Gᵢⱼ (xᵢ − zⱼ) AAᵀ,        ∂/∂A = −2γ Σᵢⱼ Gᵢⱼ (xᵢ − zⱼ)ᵀ(xᵢ − zⱼ) A,

and the penalty adds the same sums with the points as rows and r = λα.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from representer._types import Array
from representer.kernels import Metric, Radial
from representer.rows import Block
from representer.solvers.greedy import Growth
from representer.solvers.lbfgs import MEMORY, converge, quasi_newton_direction
from representer.solvers.state import State
from representer.solvers.watch import report

# Steps in all, and steps in a row that may fail to lower the validation loss.
_MOST_STEPS, _PATIENCE = 150, 12
# The first step's length, in kernel widths for each point.
_FIRST_STEP = 0.1
# Each step's weights are fitted this closely: the gradient is only as good as they are.
_INNER_TOL = 1e-5
_MOST_BACKTRACKS = 5


def refine(state: State, what: str, growth: Growth) -> State:
    """The step that validates best. `what` is "points", "scale" (one a column) or "full"."""
    shape = _Shape.of(state, what)
    place = shape.start
    best = state = shape.fitted(state, place, growth)
    gradient, strikes = shape.gradient(state), 0
    history: deque[tuple[Array, Array, Array]] = deque(maxlen=MEMORY)

    for _ in range(_MOST_STEPS):
        if strikes == _PATIENCE or not gradient.any() or growth.deadline.passed():
            break
        first = _FIRST_STEP * np.sqrt(len(state.basis)) / np.linalg.norm(gradient)
        step = quasi_newton_direction(gradient, gradient, history) * (1 if history else first)
        for _ in range(_MOST_BACKTRACKS):
            if (moved := shape.fitted(state, place + step, growth)).objective < state.objective:
                break
            step = step / 3
        else:
            break
        change = shape.gradient(moved) - gradient
        if step @ change > 0:
            history.append((step, change, change))
        state, place, gradient = moved, place + step, gradient + change
        # With no rows held out, every step that lowers the objective counts as better.
        better = state.held_loss < best.held_loss or not state.rows.total_held
        best, strikes = (state, 0) if better else (best, strikes + 1)
        report(f"refining {len(state.basis):,} points, objective {state.objective:.6g}")
    return best


@dataclass(frozen=True)
class _Shape:
    """The points and the metric as one vector, in units that make its parts about equally stiff."""

    radial: Radial
    origin: Array
    start: Array
    points_shape: tuple[int, int]
    metric_shape: tuple[int, ...]
    learns_metric: bool

    @classmethod
    def of(cls, state: State, what: str) -> "_Shape":
        radial, points, origin = state.basis.kernel, state.basis.points, state.basis.origin
        assert isinstance(radial, Radial)
        assert origin is not None
        metric = np.eye(points.shape[1]) if what == "full" else np.ones(points.shape[1])
        start = np.r_[(points - origin).ravel() * np.sqrt(radial.gamma), 0 * metric.ravel()]
        return cls(radial, origin, start, points.shape, metric.shape, what != "points")

    @property
    def _metric_unit(self) -> float:
        """A change in one column's scale moves every point, each by its share of a width."""
        return float(np.sqrt(self.points_shape[1] / self.points_shape[0]))

    def fitted(self, state: State, place: Array, growth: Growth) -> State:
        points, change = np.split(place, [np.prod(self.points_shape)])
        points = self.origin + points.reshape(self.points_shape) / np.sqrt(self.radial.gamma)
        change = self._metric_unit * change.reshape(self.metric_shape)
        matrix = np.exp(change) if change.ndim == 1 else np.eye(len(change)) + change
        kernel = Metric(self.radial, matrix) if self.learns_metric else replace(self.radial)
        start = replace(state, basis=state.basis.moved(kernel, points), theta=state.theta.copy())
        return converge(start, growth.seed, growth.deadline, _INNER_TOL)[0]

    def gradient(self, state: State) -> Array:
        basis, alpha, gamma = state.basis, state.theta[1:], self.radial.gamma
        Z, (m, width) = basis.points - self.origin, self.points_shape

        def of_block(block: Block) -> Array:
            residual = block.weight * state.loss.gradient(block.y, state.scores(block))
            K = basis.design(block)[1:]
            G = K * (alpha.astype(K.dtype) @ residual.T.astype(K.dtype))
            return _moments(G, (block.X - self.origin).astype(K.dtype), Z)

        of_penalty = _moments(state.lam * basis.gram * (alpha @ alpha.T), Z, Z)
        of_penalty[:m] *= 2  # Each point is on both sides of its own block.
        pulls, scatter = np.split(state.rows.sum(of_block) + of_penalty, [m])

        A = basis.kernel.matrix if isinstance(basis.kernel, Metric) else np.ones(width)
        if A.ndim == 1:
            by_point, by_metric = pulls * A**2, np.diag(scatter) * A**2 * self.learns_metric
        else:
            by_point, by_metric = pulls @ A @ A.T, scatter @ A
        by_metric = -2 * gamma * self._metric_unit * by_metric
        return np.r_[2 * np.sqrt(gamma) * by_point.ravel(), by_metric.ravel()]


def _moments(G: Array, X: Array, Z: Array) -> Array:
    """Σᵢ Gⱼᵢ(xᵢ − zⱼ) for each point, above Σᵢⱼ Gⱼᵢ(xᵢ − zⱼ)ᵀ(xᵢ − zⱼ)."""
    toward = G @ X
    pulls = toward - G.sum(axis=1)[:, None] * Z
    return np.vstack([pulls, (X.T * G.sum(axis=0)) @ X - Z.T @ toward - pulls.T @ Z])

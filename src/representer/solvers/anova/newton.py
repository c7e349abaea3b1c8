"""Newton's method on the tables, choosing the priors on each step's quadratic."""

from dataclasses import dataclass, field

import numpy as np

from representer._types import Array
from representer.losses import Loss, Squared
from representer.solvers.anova.effects import Effect, Quadratic
from representer.solvers.anova.posterior import Posterior
from representer.solvers.intercept import best_shift
from representer.solvers.watch import Deadline, report

# Newton steps, and updates of the priors within each. Both end sooner, once a step or an update
# is worth less than this many units of log likelihood.
_MOST_STEPS, _MOST_UPDATES, _SETTLED = 15, 6, 0.1
# The last fit, with the priors fixed, goes on to this.
_CONVERGED = 1e-4
# A standardised target's noise is taken to be at least this, or the algebra would lose its digits.
_LEAST_NOISE = 1e-7


@dataclass
class AnovaFit:
    """The terms so far, with the scores that they give."""

    y: Array
    weight: Array
    loss: Loss
    deadline: Deadline
    effects: list[Effect] = field(default_factory=list)

    def __post_init__(self) -> None:
        zero = np.zeros(len(self.y))
        self.intercept = best_shift(
            lambda b: float(self.weight @ self.loss.gradient(self.y, zero + b))
        )
        self.scores, self.degrees_of_freedom = zero + self.intercept, 1.0

    def continue_from(self, other: "AnovaFit", X: Array) -> "AnovaFit":
        """Take over the terms and priors of a fit to other rows, and finish on these."""
        self.effects, self.intercept = [effect.on(X) for effect in other.effects], other.intercept
        self.scores = sum((e.at_rows(e.theta) for e in self.effects), self.intercept + 0 * self.y)
        self.degrees_of_freedom = other.degrees_of_freedom
        self.finish()
        return self

    def derivatives(self) -> tuple[Array, Array]:
        """Each row's gradient and curvature of the negative log likelihood."""
        weight = self.weight / self._dispersion()
        return weight * self.loss.gradient(self.y, self.scores), weight * self.loss.curvature(
            self.y, self.scores
        )

    def learn(self) -> None:
        """Fit the tables and their priors, and drop the terms that do not pay."""
        for step in range(_MOST_STEPS):
            quadratic = Quadratic.around(self.effects, self.scores, *self.derivatives())
            posterior, n_before = Posterior(self.effects, quadratic), len(self.effects)
            for _ in range(_MOST_UPDATES if self.effects and not self.deadline.passed() else 0):
                posterior.update_priors()
                before, posterior = posterior.evidence, Posterior(self.effects, quadratic)
                if posterior.evidence - before < _SETTLED:
                    break
            # The first quadratic is too far from the optimum to judge a term by.
            if step and len(kept := posterior.worthwhile()) < n_before:
                self.effects, posterior = kept, Posterior(kept, quadratic)
            size = self._step(posterior, monotone=False)
            report(f"{len(self.effects)} terms, {self.degrees_of_freedom:.0f} degrees of freedom")
            settled = size < _SETTLED * (1 + len(self.effects)) and len(self.effects) == n_before
            if (step and settled) or self.deadline.passed():
                break

    def finish(self) -> None:
        """Converge with the priors fixed and the constraints on, and keep the variances."""
        for _ in range(_MOST_STEPS):
            quadratic = Quadratic.around(self.effects, self.scores, *self.derivatives())
            posterior = Posterior(self.effects, quadratic)
            if self._step(posterior, monotone=True) < _CONVERGED or self.deadline.passed():
                break
        for effect in self.effects:
            effect.variance = posterior.variances(effect)
            if sign := effect.direction:  # The solver is right to rounding. This makes it exact.
                effect.theta[:-1] = sign * np.maximum.accumulate(sign * effect.theta[:-1])

    def _step(self, posterior: Posterior, monotone: bool) -> float:
        """Move towards the posterior's mode, as far as the quadratic holds. Returns ½ΔᵀHΔ."""
        quadratic, tables = posterior.quadratic, posterior.tables(monotone)
        intercept = quadratic.level - sum(
            quadratic.mean[quadratic.spans[e]] @ t for e, t in tables.items()
        )
        change = sum((e.at_rows(table) for e, table in tables.items()), intercept - self.scores)
        gradient, curvature = self.derivatives()
        slope, size = float(gradient @ change), float(curvature @ change**2) / 2

        # The tables of dropped terms are gone, so only a whole step is right once any are.
        length, now = 1.0, self._log_loss(self.scores)
        while len(tables) == len(quadratic.spans) and length > 1e-3:
            if (
                self._log_loss(self.scores + length * change)
                <= now + length * (slope + 1.9 * size) + 1
            ):
                break
            length /= 2
        for effect, table in tables.items():
            effect.theta = effect.theta + length * (table - effect.theta)
        self.intercept += length * (intercept - self.intercept)
        self.scores = self.scores + length * change
        self.degrees_of_freedom = posterior.degrees_of_freedom
        return size

    def _log_loss(self, scores: Array) -> float:
        return float(self.weight @ self.loss.value(self.y, scores)) / self._dispersion()

    def _dispersion(self) -> float:
        """What the loss is divided by to be a negative log likelihood: 2σ² for squared loss."""
        if not isinstance(self.loss, Squared):
            return 1.0
        left = max(float(self.weight.sum()) - self.degrees_of_freedom, 1.0)
        return 2 * max(float(self.weight @ (self.y - self.scores) ** 2) / left, _LEAST_NOISE)

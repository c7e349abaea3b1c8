"""Choose the kernel's width. The estimator's own path chooses λ and the number of points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from representer._compute.matrices import total_variance
from representer.estimators import ImportVectorClassifier
from representer.kernels import Radial
from representer.model.examples import Examples
from representer.solvers.watch import Deadline

# Widths are g in γ = g / Σ column variances. The search starts here, and moves by this factor.
_FIRST_WIDTH, _WIDTH_STEP = 0.5, 3.0
_MOST_WIDTH_STEPS = 4
# A width must lower the validation loss by this share for the search to go on.
_WORTH_A_STEP = 0.002
# Widths are compared on this many rows and points. Their order rarely changes with more.
_TRIAL_ROWS, _TRIAL_POINTS = 10_000, 260
# The share of a time limit that the search may take.
_SEARCH_TIME = 0.4


@dataclass(frozen=True)
class Tuner:
    rows: Examples
    validation: Examples | None
    max_points: int | None
    seed: int
    deadline: Deadline
    on_fit: Callable[[bool], None]  # Told before each fit whether it is the last.

    def tuned(self) -> Any:
        variance = total_variance(self.rows.X, self.rows.weight) or 1.0
        sample, search = self.rows.at_most(_TRIAL_ROWS), self.deadline.part(_SEARCH_TIME)
        trial_points = min(self.max_points or _TRIAL_POINTS, _TRIAL_POINTS)
        trials: dict[int, Any] = {}

        def loss_at(step: int) -> float:
            if step not in trials:
                self.on_fit(False)
                kernel = Radial(_FIRST_WIDTH * _WIDTH_STEP**step / variance)
                trials[step] = self._fit(kernel, sample, trial_points, search)
            return self._loss(trials[step])

        best = trials[descend_steps(loss_at, search)]
        had_room = best.n_points_ < trial_points or trial_points == self.max_points
        if sample is self.rows and had_room and not best.timed_out_:
            return best
        self.on_fit(True)
        final = self._fit(best.kernel, self.rows, self.max_points, self.deadline.part(0.85))
        # Cut short, the fit on all rows may not have caught up with the trial.
        behind = final.timed_out_ and self._loss(final) > self._loss(best)
        return best if behind else final

    def _fit(self, kernel: Radial, rows: Examples, max_points: int | None, limit: Deadline) -> Any:
        estimator = ImportVectorClassifier(
            kernel, max_points=max_points, max_time=limit.remaining(), random_state=self.seed
        )
        given = {}
        if self.validation is not None:
            copies = self.validation.weight.astype(int)
            given = {
                "X_val": np.repeat(self.validation.X, copies, axis=0),
                "y_val": np.repeat(self.validation.y, copies),
            }
        estimator.fit(rows.X, rows.y, rows.weight, **given)
        if estimator.timed_out_:
            limit.cut_short()
        return estimator

    def _loss(self, estimator: Any) -> float:
        return float(np.fmin.reduce(estimator.path_["validation_loss"], initial=np.inf))


def descend_steps(loss_at: Callable[[int], float], deadline: Deadline) -> int:
    """Walk the whole numbers from zero, in whichever direction lowers the loss, while it does."""
    best, lowest = 0, loss_at(0)
    for direction in (1, -1):
        while abs(best) < _MOST_WIDTH_STEPS and not deadline.passed():
            loss = loss_at(best + direction)
            worthwhile = loss < lowest * (1 - _WORTH_A_STEP)
            if loss < lowest:
                best, lowest = best + direction, loss
            if not worthwhile:
                break
        if best:
            break
    return best

"""Kernel machines with a coefficient on every row."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from representer._compute.threads import using
from representer._types import Array
from representer.estimators import _checks, _problem
from representer.estimators._base import LogisticMachine, path_of, warn_unconverged
from representer.losses import Loss
from representer.solvers.ivm import choose_lam_for_full_fit
from representer.solvers.newton import solve_full
from representer.solvers.path import Stage
from representer.solvers.watch import Deadline

# A gap below this share of the objective is no cause for a warning, whatever `tol` asks.
_HARMLESS_GAP = 1e-6


class KernelLogisticRegression(LogisticMachine):
    """Logistic regression in a kernel's space, with every row as a point.

    It is the exact solution that `ImportVectorClassifier` approaches, and shares that class's
    parameters and attributes, except as below. Time grows as N², and memory is bounded.

    Parameters
    ----------
    lam : float or "auto"
        "auto" takes λ from the import vector machine's path, which is kept in `path_`.
    tol : float
        Stop once the objective is certified within this share of its minimum.
    cache_size : float
        Megabytes of kernel values to keep. The rest are recomputed on each pass.

    Attributes
    ----------
    gap_ : float
        The objective is at most this far above its minimum.
    n_iter_ : int
        Newton steps.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_checks.KERNEL_CONSTRAINTS,
        **_checks.LAM_CONSTRAINTS,
        **_checks.CLASS_CONSTRAINTS,
        **_checks.RUN_CONSTRAINTS,
        "tol": [_checks.NOT_NEGATIVE],
        "cache_size": [_checks.POSITIVE],
    }

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        lam: float | str = "auto",
        tol: float = 1e-12,
        cache_size: float = 1024,
        reference: Any = None,
        class_weight: Any = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.lam = lam
        self.tol = tol
        self.cache_size = cache_size
        self.reference = reference
        self.class_weight = class_weight
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Fit. `X_val` and `y_val` serve only to choose λ."""
        self._validate_params()
        deadline = Deadline(self.max_time)
        with using(self.n_jobs):
            problem = _problem.classification(self, X, y, sample_weight, X_val, y_val)
            self._solve(problem, *self._adopt_classes(problem), deadline)
        return self

    def _solve(
        self, problem: _problem.Problem, loss: Loss, columns: Array, deadline: Deadline
    ) -> None:
        stages: list[Stage] = []
        if self.lam == "auto":
            seed = _checks.seed_of(self.random_state)
            folds = problem.folds(seed)
            lam, stages = choose_lam_for_full_fit(
                folds, problem.kernel, loss, seed, deadline.part(0.5)
            )
            del folds  # Their kernel values make way for the full matrix's.
        else:
            lam = float(self.lam)
        solution = solve_full(
            problem.X,
            problem.y,
            problem.weight,
            problem.kernel,
            loss,
            lam,
            tol=self.tol,
            budget=self.cache_size * 2**20,
            deadline=deadline,
        )

        f, order = solution.expansion, np.argsort(problem.index)
        self.expansion_ = problem.public(
            replace(f, points=f.points[order], coef=f.coef[order]), columns
        )
        self.support_ = problem.index[order]
        self.lam_, self.objective_ = lam, solution.objective
        self.gap_, self.n_iter_ = solution.gap, solution.n_steps
        self.path_ = path_of(stages, problem)
        self.timed_out_ = deadline.reached
        if not deadline.reached and self.gap_ > max(self.tol, _HARMLESS_GAP) * abs(self.objective_):
            warn_unconverged(
                f"The fit stalled with a gap of {self.gap_:.3g}. Scale the columns, or raise lam."
            )

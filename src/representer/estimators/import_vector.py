"""The import vector machine."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from representer._compute.threads import using
from representer._types import Array
from representer.estimators import _checks, _problem
from representer.estimators._base import LogisticMachine, path_of, warn_unconverged
from representer.expansion import Expansion
from representer.kernels import Precomputed
from representer.losses import Loss
from representer.solvers.certificate import certified_gap
from representer.solvers.greedy import Growth
from representer.solvers.ivm import DEFAULT_MAX_POINTS, refit, solve_ivm
from representer.solvers.watch import Deadline


class ImportVectorClassifier(LogisticMachine):
    """Kernel logistic regression on a few greedily chosen rows, the import points.

    It minimises Σ wᵢ L(yᵢ, f(xᵢ)) + λ‖h‖², where f = b + h and h = Σ αⱼ K(·, zⱼ).

    Parameters
    ----------
    kernel : "rbf", "matern", "poly", "linear", "precomputed", a `Kernel` or a callable
    gamma, degree, coef0
        For a named kernel, as in scikit-learn. "scale" is 1 / Σ weighted column variances.
    lam : float or "auto"
        λ. "auto" follows a path from a large λ down, and keeps the best on validation data.
    max_points : int, optional
        By default 2,048.
    step : int, optional
        Points added a round. 1 scores every row for each point. By default, blocks that grow.
    stop : "validation", "decrease", "gap" or None
        Stop when the validation loss no longer falls by `tol` of itself; when a round lowers the
        objective by less than that; when the objective is certified within `tol` of the full
        fit's; or only at `max_points`.
    tol : float
    reference : a class, optional
        With three classes or more, fix this one's function at zero and fit the other M − 1.
    class_weight : dict or "balanced", optional
    max_time : float, optional
        Seconds after which the best model so far is returned, and `timed_out_` is set.
    n_jobs : int, optional
        Threads. By default as many as BLAS may use. The result does not depend on it.
    random_state : int, RandomState or None

    Attributes
    ----------
    expansion_ : Expansion
        `kernel`, `points`, `coef` and `intercept`.
    support_ : array
        The row numbers of the points, in the order they were added.
    n_points_, lam_, objective_, classes_, loss_, timed_out_
    path_ : dict
        `lam`, `n_points`, `objective`, `validation_loss` and `support` at each stage.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_checks.KERNEL_CONSTRAINTS,
        **_checks.LAM_CONSTRAINTS,
        **_checks.CLASS_CONSTRAINTS,
        **_checks.RUN_CONSTRAINTS,
        "max_points": [_checks.COUNT, None],
        "step": [_checks.COUNT, None],
        "stop": [StrOptions({"validation", "decrease", "gap"}), None],
        "tol": [_checks.NOT_NEGATIVE],
    }

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        lam: float | str = "auto",
        max_points: int | None = None,
        step: int | None = None,
        stop: str | None = "validation",
        tol: float = 1e-3,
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
        self.max_points = max_points
        self.step = step
        self.stop = stop
        self.tol = tol
        self.reference = reference
        self.class_weight = class_weight
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Fit. Without `X_val`, some rows are held out for choices, and rejoin the final fit."""
        self._validate_params()
        deadline = Deadline(self.max_time)
        with using(self.n_jobs):
            problem = _problem.classification(self, X, y, sample_weight, X_val, y_val)
            self._solve(problem, *self._adopt_classes(problem), deadline)
        return self

    def _solve(
        self, problem: _problem.Problem, loss: Loss, columns: Array, deadline: Deadline
    ) -> None:
        lam = None if self.lam == "auto" else float(self.lam)
        limit = min(self.max_points or DEFAULT_MAX_POINTS, len(problem.y))
        growth = Growth(limit, self.step, _checks.seed_of(self.random_state), deadline)
        chooses = lam is None or self.stop == "validation"
        folds = problem.folds(growth.seed) if chooses else [problem.rows()]
        solution = solve_ivm(folds, problem.kernel, loss, lam, growth, self.stop, self.tol)

        self.expansion_ = problem.public(solution.expansion, columns)
        self.support_ = problem.index[solution.final.support]
        self.lam_, self.objective_ = solution.final.lam, solution.final.objective
        self.path_ = path_of(solution.path, problem)
        self.timed_out_ = deadline.reached
        if not (solution.converged or deadline.reached):
            warn_unconverged("The coefficients did not converge. Scale the columns, or raise lam.")
        if self.stop == "gap" and not (solution.stopped or deadline.reached):
            warn_unconverged(
                f"{limit} points are not within tol of the full fit. Raise max_points."
            )

    def _refitted(self, X: Any, y: Any, sample_weight: Any, deadline: Deadline) -> Expansion:
        """The same kernel, λ and points, fitted to more rows of the same classes."""
        problem = _problem.classification(self, X, y, sample_weight)
        loss, columns = self._adopt_classes(problem)
        start = self._in_columns(np.argsort(columns))
        state = refit(problem.rows(), start, loss, self.lam_, deadline)
        return problem.public(state.expansion(), columns)

    def _in_columns(self, order: Array) -> Expansion:
        f = self.expansion_
        coef = f.coef.reshape(self.n_points_, len(order))
        return replace(f, coef=coef[:, order], intercept=np.atleast_1d(f.intercept)[order])

    def certify(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """An upper bound on this model's objective minus that of the full fit, on these rows.

        It takes some passes of O(N²) time, and no N² memory. Divide by `objective_` for a share.
        """
        check_is_fitted(self, "expansion_")
        X, y = _problem.check_pair(self, X, y)
        codes = _problem.codes_of(y, self.classes_, "y")
        weight = _checks.check_weight(sample_weight, len(y))
        totals = np.bincount(codes, weight, len(self.classes_))
        weight = weight * _checks.class_factors(self.class_weight, self.classes_, totals)[codes]
        y = _problem.encode(codes, np.arange(len(self.classes_)))

        f = self._in_columns(np.arange(self.loss_.n_functions))
        if isinstance(f.kernel, Precomputed):
            f, X = replace(f, kernel=_problem.lookup(X)), np.arange(len(y), dtype=float)[:, None]
        with using(self.n_jobs):
            return certified_gap(f, _problem.alike(X, f.points), y, weight, self.loss_, self.lam_)

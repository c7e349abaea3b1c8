"""How each method is tuned, and then refitted on every row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from representer import estimators
from representer.model.examples import Examples
from representer.model.tuning import Tuner, validation_loss

# Widths are compared on this many rows and points. Their order rarely changes with more.
_TRIAL_ROWS, _TRIAL_POINTS = 10_000, 260
# An SVM's time grows as the square of its rows, so its trials get fewer.
_SVM_TRIAL_ROWS = 6_000
# The share of the time left that a fit may take when a cheap refit follows, and a dear one.
_MOST_TIME, _HALF_TIME = 0.85, 0.45


@dataclass(frozen=True)
class Request:
    classes: bool
    max_points: int | None


@dataclass(frozen=True)
class Tuned:
    estimator: Any  # Fitted to the tuning rows.
    path: dict[str, Any]
    refit: Callable[[Examples], Any]  # The same model, fitted to more rows.


def ivm(tuner: Tuner, request: Request) -> Tuned:
    kind = (
        estimators.ImportVectorClassifier if request.classes else estimators.ImportVectorRegressor
    )
    limit = min(request.max_points or _TRIAL_POINTS, _TRIAL_POINTS)
    best = tuner.best_trial(kind(max_points=limit), _TRIAL_ROWS)
    had_room = best.n_points_ < limit or limit == request.max_points
    if len(tuner.rows.y) > _TRIAL_ROWS or not had_room or best.timed_out_:
        final = tuner.fit(kind(best.kernel, max_points=request.max_points), _MOST_TIME)
        # Cut short, the fit on all rows may not have caught up with the trial.
        best = min(final, best, key=validation_loss) if final.timed_out_ else final
    return Tuned(
        best, best.path_, lambda rows: best._refitted(rows.X, rows.y, rows.weight, tuner.deadline)
    )


def klr(tuner: Tuner, request: Request) -> Tuned:
    """The import vector machine chooses the width and λ, at a small part of the cost."""
    guide = ivm(tuner, request).estimator
    kind = estimators.KernelLogisticRegression if request.classes else estimators.KernelRegressor
    return _exact(tuner, kind(guide.kernel, lam=guide.lam_, tol=1e-6), guide.path_)


def svm(tuner: Tuner, request: Request) -> Tuned:
    kind = (
        estimators.SupportVectorClassifier if request.classes else estimators.SupportVectorRegressor
    )
    best = tuner.best_trial(kind(lam="auto"), _SVM_TRIAL_ROWS)
    chosen = clone(best).set_params(
        lam=best.lam_, **{"probability": True} if request.classes else {}
    )
    return _exact(tuner, chosen, best.path_)


def _exact(tuner: Tuner, estimator: Any, path: dict[str, Any]) -> Tuned:
    fitted = tuner.fit(estimator, _HALF_TIME)

    def refit(rows: Examples) -> Any:
        if rows.n_rows == tuner.rows.n_rows or fitted.timed_out_:
            return fitted
        final = tuner.fit(estimator, 1.0, rows)
        return fitted if final.timed_out_ else final

    return Tuned(fitted, path, refit)


METHODS = {"ivm": ivm, "klr": klr, "svm": svm}

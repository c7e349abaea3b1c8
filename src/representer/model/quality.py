"""Judge a model beside a plain logistic or linear regression."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

from representer._types import Array
from representer.model.examples import Examples
from representer.tables import Scaling

# A linear model has learnt what it can from this many rows, and more would slow the whole job.
_BASELINE_ROWS = 50_000
# Under a time limit it gets this many for each second, so that it takes a small share.
_ROWS_PER_SECOND = 2_000


def baseline_quality(
    training: Examples, judging: Examples, scaling: Scaling, n_classes: int, max_time: float | None
) -> dict[str, float]:
    seconds = np.inf if max_time is None else max(1, max_time)
    rows = training.at_most(int(min(_BASELINE_ROWS, _ROWS_PER_SECOND * seconds))).scaled(scaling)
    linear = LogisticRegression(max_iter=300) if n_classes else Ridge()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        linear.fit(rows.X, rows.y, rows.weight)
    X = scaling.transform(judging.X)
    return measure(linear.predict_proba(X) if n_classes else linear.predict(X), judging)


def measure(estimates: Array, rows: Examples) -> dict[str, float]:
    """`estimates` are quantities, or a column of probabilities for each class."""
    return (_of_quantities if estimates.ndim == 1 else _of_classes)(estimates, rows.y, rows.weight)


def _of_quantities(estimates: Array, y: Array, weight: Array) -> dict[str, float]:
    miss, spread = np.abs(estimates - y), y - np.average(y, weights=weight)
    rmse, deviation = (float(np.sqrt(np.average(e**2, weights=weight))) for e in (miss, spread))
    measures = {"rmse": rmse, "mae": float(np.average(miss, weights=weight))}
    return measures | ({"r2": 1 - (rmse / deviation) ** 2} if y.min() < y.max() else {})


def _of_classes(p: Array, y: Array, weight: Array) -> dict[str, float]:
    losses = -np.log(np.maximum(p[np.arange(len(y)), y], np.finfo(float).eps))
    measures = {
        "log_loss": float(np.average(losses, weights=weight)),
        "error": float(np.average(p.argmax(axis=1) != y, weights=weight)),
    }
    if p.shape[1] == 2 and y.min() < y.max():
        measures["auc"] = float(roc_auc_score(y, p[:, 1], sample_weight=weight))
    return measures

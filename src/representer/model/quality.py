"""Judge a model beside a plain logistic regression."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from representer._types import Array
from representer.model.examples import Examples

# A linear model has learnt what it can from this many rows, and more would slow the whole job.
_BASELINE_ROWS = 50_000


def baseline_predictions(training: Examples, X: Array) -> Array:
    rows = training.at_most(_BASELINE_ROWS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression(max_iter=300).fit(rows.X, rows.y, rows.weight).predict_proba(X)


def measure(p: Array, rows: Examples) -> dict[str, float]:
    y, weight = rows.y, rows.weight
    losses = -np.log(np.maximum(p[np.arange(len(y)), y], np.finfo(float).eps))
    measures = {
        "log_loss": float(np.average(losses, weights=weight)),
        "error": float(np.average(p.argmax(axis=1) != y, weights=weight)),
    }
    if p.shape[1] == 2 and y.min() < y.max():
        measures["auc"] = float(roc_auc_score(y, p[:, 1], sample_weight=weight))
    return measures

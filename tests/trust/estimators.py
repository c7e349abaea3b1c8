"""One of every estimator, and data for it."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

import representer as rp
from tests.samples import classes, quantities

CLASSIFIERS = [
    rp.ImportVectorClassifier(),
    rp.ImportVectorClassifier(lam=0.1, max_points=8, refine=True),
    rp.KernelLogisticRegression(),
    rp.KernelClassifier(loss="exponential"),
    rp.KernelClassifier(loss="hinge", lam=0.5, tol=1e-10),
    rp.SupportVectorClassifier(probability=True, tol=1e-8),
    rp.SmoothingSpline(loss="deviance"),
    rp.AnovaClassifier(),
    rp.BoostedClassifier(30),
    rp.BoostedClassifier(30, weak_learner="kernel", loss="deviance"),
]
REGRESSORS = [
    rp.ImportVectorRegressor(),
    rp.KernelRegressor(),
    rp.KernelRegressor(loss="quantile", lam=0.5),
    rp.SupportVectorRegressor(tol=1e-8),
    rp.SmoothingSpline(),
    rp.AnovaRegressor(),
]


def over(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: "".join(repr(model).split()))


every_classifier, every_regressor = over(CLASSIFIERS), over(REGRESSORS)
every_estimator = over(CLASSIFIERS + REGRESSORS)
with_a_kernel = over(
    [
        m
        for m in CLASSIFIERS + REGRESSORS
        if "kernel" in m.get_params() and not getattr(m, "refine", False)
    ]
)
taking_sparse = over([m for m in CLASSIFIERS + REGRESSORS if get_tags(m).input_tags.sparse])


def data_for(model, n_rows, n_classes=2, seed=0):
    return (
        classes(n_rows, n_classes, 2, seed) if is_classifier(model) else quantities(n_rows, 2, seed)
    )


def fitted(model, *data, **params):
    return clone(model).set_params(**params).fit(*data)


def scores(model, X):
    """Probabilities where there are any, and always a column for each class."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    f = model.decision_function(X) if is_classifier(model) else model.predict(X)
    return np.column_stack([-f, f]) if is_classifier(model) and f.ndim == 1 else f


def held_out_losses(model, X, y):
    """For each row: the log loss where there is one, and otherwise the squared error."""
    if hasattr(model, "predict_proba"):
        return -np.log(model.predict_proba(X)[np.arange(len(y)), y])
    return (model.predict(X) - y) ** 2.0

"""What every classifier owes to scikit-learn's conventions, and to its users."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import representer as rp
from tests.samples import classes, radial

CLASSIFIERS = [
    rp.ImportVectorClassifier(),
    rp.KernelLogisticRegression(),
    rp.KernelClassifier(loss="exponential"),
    rp.SupportVectorClassifier(probability=True),
]
EXACT = [
    rp.ImportVectorClassifier(lam=0.1, stop=None),
    rp.KernelLogisticRegression(lam=0.1),
    rp.SupportVectorClassifier(tol=1e-9),
]
ESTIMATORS = [
    *CLASSIFIERS,
    rp.BoostedClassifier(),
    rp.BoostedClassifier(30, weak_learner="kernel", loss="deviance"),
    rp.ImportVectorClassifier(lam=0.1, max_points=5, refine=True),
    rp.AnovaClassifier(),
    rp.AnovaRegressor(),
    rp.SupportVectorClassifier(),
    rp.SupportVectorClassifier("linear"),
    rp.KernelClassifier(loss="hinge"),
    rp.SupportVectorRegressor(),
    rp.ImportVectorRegressor(),
    rp.KernelRegressor(),
    rp.SmoothingSpline(),
    rp.SmoothingSpline(loss="deviance"),
    rp.SmoothingSpline(loss="poisson"),
    rp.KernelRegressor(loss="quantile"),
    rp.ImportVectorRegressor(loss="poisson"),
]

every_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
every_exact_classifier = pytest.mark.parametrize("model", EXACT, ids=repr)


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_classifier
def test_a_grid_search_reaches_the_kernel_through_a_pipeline(model):
    X, y = classes(200)
    pipeline = make_pipeline(StandardScaler(), clone(model).set_params(kernel=rp.kernels.Radial()))
    name = f"{pipeline.steps[-1][0]}__kernel__gamma"
    search = GridSearchCV(pipeline, {name: [300.0, 0.5]}, cv=2).fit(X, y)
    assert search.best_params_ == {name: 0.5}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


@every_exact_classifier
def test_class_weights_are_sample_weights(model):
    X, y = classes(100)
    by_class = clone(model).set_params(gamma=1, class_weight={1: 3}).fit(X, y)
    by_row = clone(model).set_params(gamma=1).fit(X, y, 1 + 2 * y)
    assert_allclose(by_class.decision_function(X), by_row.decision_function(X), atol=1e-6)


@every_exact_classifier
def test_wide_sparse_rows_give_the_dense_model(model):
    X = sparse.random_array((90, 300), density=0.03, rng=0).tocsc()
    y = X @ np.random.default_rng(0).standard_normal(300) > 0
    from_sparse, from_dense = (clone(model).fit(rows, y) for rows in (X, X.toarray()))
    assert sparse.issparse(from_sparse.expansion_.points)
    for rows in (X, X.toarray()):
        assert_allclose(
            from_sparse.decision_function(rows), from_dense.decision_function(rows), atol=1e-5
        )


@every_exact_classifier
def test_a_precomputed_or_callable_kernel_equals_the_named_one(model):
    X, y = classes(90, 3)

    def predictions(kernel, rows):
        fresh = clone(model).set_params(kernel=kernel, gamma=0.7)
        return cross_val_predict(fresh, rows, y, cv=2, method="decision_function")

    named = predictions("rbf", X)
    assert_allclose(predictions("precomputed", radial(X, X, 0.7)), named, atol=1e-5)
    assert_allclose(predictions(lambda A, B: radial(A, B, 0.7), X), named, atol=1e-5)


def test_a_precomputed_kernel_takes_validation_rows_and_certifies():
    X, y = classes(200)
    K = radial(X, X[:120], 0.7)
    model = rp.ImportVectorClassifier("precomputed").fit(
        K[:120], y[:120], X_val=K[120:], y_val=y[120:]
    )
    full = rp.KernelLogisticRegression(gamma=0.7, lam=model.lam_).fit(X[:120], y[:120])
    assert model.certify(K[:120], y[:120]) >= model.objective_ - full.objective_ > 0


@every_classifier
def test_no_time_still_gives_a_model_that_says_so(model):
    X, y = classes(300)
    model = clone(model).set_params(max_time=0).fit(X, y)
    assert model.timed_out_
    assert np.isfinite(model.predict_proba(X)).all()

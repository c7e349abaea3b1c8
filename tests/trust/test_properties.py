"""What holds at every solution, checked from the public attributes with plain NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

import representer as rp
from tests.samples import classes, quantities, radial

problems = given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(12, 80),
    lam=st.sampled_from([0.01, 0.1, 1.0, 10.0]),
    gamma=st.sampled_from([0.1, 1.0, 5.0]),
)
quick = settings(max_examples=20)


def two_classes(n_rows, seed):
    X, y = classes(n_rows, seed=seed)
    y[:2] = 0, 1
    return X, 2 * y - 1, np.random.default_rng(seed).uniform(0.5, 2, n_rows)


def coefficients(model, n_rows):
    return np.bincount(model.support_, model.expansion_.coef, n_rows)


@quick
@problems
def test_an_svm_meets_its_kkt_conditions_and_its_gap_is_the_duality_gap(seed, n_rows, lam, gamma):
    X, y, weight = two_classes(n_rows, seed)
    model = rp.SupportVectorClassifier(lam=lam, gamma=gamma, tol=1e-8).fit(X, y, weight)
    beta, K = coefficients(model, n_rows), radial(X, X, gamma)
    margin, share = y * model.decision_function(X), y * beta * 2 * lam / weight
    assert abs(beta.sum()) < 1e-8
    assert -1e-9 < share.min() <= share.max() < 1 + 1e-9
    assert margin[share < 1 - 1e-7].min(initial=1) > 1 - 1e-6
    assert margin[share > 1e-7].max(initial=1) < 1 + 1e-6
    primal = weight @ np.maximum(1 - margin, 0) + lam * beta @ K @ beta
    dual = weight @ share - lam * beta @ K @ beta
    assert_allclose([model.objective_, model.gap_], [primal, primal - dual], atol=1e-6)


@quick
@problems
def test_a_regression_svm_meets_its_kkt_conditions(seed, n_rows, lam, gamma):
    X, y = quantities(n_rows, seed=seed)
    model = rp.SupportVectorRegressor(lam=lam, gamma=gamma, tol=1e-8).fit(X, y)
    share, miss = 2 * lam * coefficients(model, n_rows), y - model.predict(X)
    assert abs(share.sum()) < 1e-8
    assert_allclose(share[abs(miss) > 0.1 + 1e-6], np.sign(miss)[abs(miss) > 0.1 + 1e-6])
    assert not share[abs(miss) < 0.1 - 1e-6].any()


@quick
@problems
def test_logistic_fits_are_stationary_in_every_function_that_they_may_use(seed, n_rows, lam, gamma):
    X, y, weight = two_classes(n_rows, seed)
    full = rp.KernelLogisticRegression(lam=lam, gamma=gamma).fit(X, y, weight)
    few = rp.ImportVectorClassifier(lam=lam, gamma=gamma, max_points=6, stop=None).fit(X, y, weight)
    for model in full, few:
        residual = -weight * y * expit(-y * model.decision_function(X))
        pull = residual + 2 * lam * coefficients(model, n_rows)
        assert_allclose(
            np.r_[residual.sum(), radial(X[model.support_], X, gamma) @ pull], 0, atol=1e-4
        )
    assert -1e-8 <= few.objective_ - full.objective_ <= few.certify(X, y, weight) + 1e-8


@quick
@problems
def test_the_objective_never_rises_as_points_are_added(seed, n_rows, lam, gamma):
    kinds = rp.ImportVectorClassifier, rp.ImportVectorRegressor
    for kind, (X, y) in zip(
        kinds, [two_classes(n_rows, seed)[:2], quantities(n_rows, seed=seed)], strict=True
    ):
        for step in 1, None:
            model = kind(lam=lam, gamma=gamma, step=step, stop=None, max_points=20).fit(X, y)
            objectives = np.r_[model.path_["objective"], model.objective_]
            assert np.diff(objectives).max() <= 1e-9 * objectives[0]


@quick
@problems
def test_exact_fits_ignore_the_order_of_rows_and_of_columns(seed, n_rows, lam, gamma):
    X, y, weight = two_classes(n_rows, seed)
    order = np.random.default_rng(seed).permutation(n_rows)
    options = {"lam": lam, "gamma": gamma}
    for model in (
        rp.KernelLogisticRegression(**options),
        rp.SupportVectorClassifier(tol=1e-9, **options),
    ):
        expected = model.fit(X, y, weight).decision_function(X)
        model.fit(X[order, ::-1], y[order], weight[order])
        assert_allclose(model.decision_function(X[:, ::-1]), expected, atol=1e-5)

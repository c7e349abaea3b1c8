import numpy as np
import pytest
from numpy.testing import assert_allclose

from representer import KernelLogisticRegression
from tests.samples import classes, logistic_on_features, radial


@pytest.mark.parametrize(
    ("lam", "objective", "error"), [(0.5, 100.08345, 0.2269), (0.1, 83.75478, 0.2212)]
)
def test_the_mixture_data_gives_the_reference_values(mixture, lam, objective, error):
    model = KernelLogisticRegression(gamma=1, lam=lam).fit(mixture.X, mixture.y)
    assert model.objective_ == pytest.approx(objective, abs=5e-6)
    assert mixture.test_error(model) == pytest.approx(error, abs=5e-5)


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "cache_size"),
    [(150, 2, 1024), (150, 4, 1024), (1400, 2, 1024), (1400, 2, 2), (600, 3, 1024)],
    ids=["newton", "newton, classes", "cg", "cg, little memory", "cg, classes"],
)
def test_it_equals_a_linear_model_on_the_kernels_features(n_rows, n_classes, cache_size):
    X, y = classes(n_rows, n_classes)
    weight = np.random.default_rng(0).uniform(0.5, 2, n_rows)
    p, objective = logistic_on_features(radial(X, X, 0.5), y, 0.2, weight)
    model = KernelLogisticRegression(gamma=0.5, lam=0.2, cache_size=cache_size).fit(X, y, weight)
    assert_allclose(model.predict_proba(X), p, atol=1e-5)
    assert model.objective_ == pytest.approx(objective, rel=1e-9)
    assert model.gap_ < 1e-9 * objective


@pytest.mark.parametrize("n_rows", [120, 800])
def test_the_reference_form_has_m_minus_1_functions_that_satisfy_their_equations(n_rows):
    X, y = classes(n_rows, 3)
    model = KernelLogisticRegression(gamma=1, lam=0.3, reference=1).fit(X, y)
    residual = (np.eye(3)[y] - model.predict_proba(X))[:, [0, 2]]
    alpha = model.expansion_.coef
    assert_allclose(radial(X, X, 1) @ (residual - 2 * 0.3 * alpha), 0, atol=1e-4)
    assert_allclose(residual.sum(axis=0), 0, atol=1e-8)
    assert not model.decision_function(X)[:, 1].any()


def test_an_automatic_lam_is_larger_for_noise_than_for_signal():
    X, y = classes(400)
    signal, noise = (KernelLogisticRegression().fit(X, labels).lam_ for labels in (y, y[::-1]))
    assert noise > 10 * signal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import representer as rp
from representer.kernels import Polynomial, Precomputed, Radial, Sigmoid

X, y = rp.datasets.Mixture().sample(120)
NEW = np.random.default_rng(1).standard_normal((50, 2))


def test_a_kernel_of_finite_rank_is_recovered_at_new_points():
    spectrum = rp.Spectrum(Polynomial(2), X)
    on_rows, phi = spectrum.eigenfunctions(X), spectrum.eigenfunctions(NEW)
    assert_allclose(on_rows.T @ on_rows / len(X), np.eye(6), atol=1e-10)
    assert_allclose(phi * spectrum.eigenvalues @ phi.T, (1 + NEW @ NEW.T) ** 2, atol=1e-9)


def test_radial_eigenvalues_on_normal_rows_are_the_known_geometric_series():
    rows = norm.ppf((np.arange(400) + 0.5) / 400)[:, None]
    # For exp(−(x − z)²) under the standard normal, Mercer's eigenvalues are ½, ¼, ⅛, …
    assert_allclose(rp.Spectrum(Radial(1), rows).eigenvalues[:4], 0.5 ** np.arange(1, 5), rtol=0.01)


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (rp.SupportVectorClassifier(gamma=1.0), y),
        (rp.KernelLogisticRegression(gamma=1.0, lam=0.1), y + (X[:, 0] > 1)),
    ],
)
def test_a_fit_and_its_norm_are_the_same_in_the_eigenbasis(model, labels):
    f = model.fit(X, labels).expansion_
    spectrum = rp.Spectrum(f.kernel, X)
    assert_allclose(
        f.intercept + spectrum.eigenfunctions(NEW) @ spectrum.coefficients(f), f(NEW), atol=1e-4
    )
    assert spectrum.squared_norm(f) == pytest.approx(np.vdot(f.coef, f.kernel(f.points) @ f.coef))
    assert rp.Spectrum(f.kernel, NEW[:10]).squared_norm(f) < f.squared_norm()


def test_misuse_is_named():
    model = rp.SupportVectorClassifier(gamma=1.0).fit(X, y)
    for use, message in [
        (lambda: rp.Spectrum(Sigmoid(), X), "indefinite"),
        (lambda: rp.Spectrum("rbf", X), "at any point"),
        (lambda: rp.Spectrum(Precomputed(), X), "at any point"),
        (lambda: rp.Spectrum(Radial(), np.ones((5_001, 1))), "limit of 5,000"),
        (lambda: rp.Spectrum(Radial(2), X).coefficients(model.expansion_), "function's kernel"),
        (lambda: rp.Spectrum(Radial(1), X).coefficients(model), "expansion_"),
    ]:
        with pytest.raises(ValueError, match=message):
            use()

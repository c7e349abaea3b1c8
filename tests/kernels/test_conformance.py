"""Every kernel passes these, against scikit-learn's formula for it."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Matern as TheirMatern
from sklearn.metrics.pairwise import laplacian_kernel, linear_kernel, polynomial_kernel, rbf_kernel

from representer.kernels import Anova, Function, Linear, Matern, Polynomial, Radial
from tests.samples import radial

KERNELS = {
    "linear": (Linear(), linear_kernel),
    "polynomial": (Polynomial(5, 0.3, 2), lambda X, Z: polynomial_kernel(X, Z, 5, 0.3, 2)),
    "radial": (Radial(0.4), lambda X, Z: rbf_kernel(X, Z, 0.4)),
    **{f"matern {nu}": (Matern(0.125, nu), TheirMatern(2.0, nu=nu)) for nu in (0.5, 1.5, 2.5)},
    "anova": (
        Anova(Radial(0.5), order=2),
        lambda X, Z: sum(
            np.mean(
                [rbf_kernel(X[:, c], Z[:, c], 0.5) for c in combinations(range(4), size)], axis=0
            )
            for size in (1, 2)
        ),
    ),
    "function": (Function(laplacian_kernel), laplacian_kernel),
    "sum": (Radial(1) + 2 * Linear() + 1, lambda X, Z: rbf_kernel(X, Z, 1) + 2 * X @ Z.T + 1),
    "product on columns": (
        Radial(1).on([0, 2]) * Linear().on(1),
        lambda X, Z: rbf_kernel(X[:, [0, 2]], Z[:, [0, 2]], 1) * np.outer(X[:, 1], Z[:, 1]),
    ),
}
every_kernel = pytest.mark.parametrize(("kernel", "formula"), KERNELS.values(), ids=KERNELS)


def rows(count, seed=0, width=4):
    return np.random.default_rng(seed).standard_normal((count, width))


@every_kernel
def test_a_block_equals_the_formula_dense_sparse_and_in_float32(kernel, formula):
    X, Z = rows(701), rows(403, 1)
    K = formula(X, Z)
    assert_allclose(kernel(X, Z), K, rtol=1e-11, atol=1e-11)
    assert_allclose(kernel(sparse.csr_array(X), Z), K, rtol=1e-11, atol=1e-11)
    assert_allclose(kernel.block(X, Z, Z[0], np.float32), K, atol=2e-5 * np.abs(K).max())


@every_kernel
def test_it_is_positive_semi_definite_with_the_stated_diagonal(kernel, formula):
    X = rows(150)
    assert np.linalg.eigvalsh(kernel(X)).min() > -1e-10 * kernel(X).max()
    assert_allclose(kernel.diag(X), np.diag(formula(X, X)), rtol=1e-11)


@every_kernel
def test_it_survives_cloning(kernel, formula):
    assert clone(kernel) == kernel
    assert clone(kernel) is not kernel


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 9), st.sampled_from("fd"))
def test_ragged_edges_of_the_compiled_loop_are_right(n, m, width, dtype):
    X, Z = rows(n, 0, width), rows(m, 1, width)
    assert_allclose(Radial(0.2).block(X, Z, Z[0], dtype), radial(X, Z, 0.2), atol=1e-5)


def test_the_exponential_is_accurate_over_its_whole_range():
    X = np.sqrt(np.linspace(0, 300, 5001))[:, None]
    assert_allclose(Radial(1)(X, [[0.0]]), np.exp(-(X**2)), rtol=5e-13)
    assert 0 <= Radial(1)([[1e150]], [[0.0]])[0, 0] < 1e-100


def test_a_timestamp_column_does_not_cancel_to_noise():
    X = rows(50).round(3)
    assert_allclose(Radial(1)(X + np.array([1.7e9, 0, 0, 0])), radial(X, X, 1), atol=1e-6)


def test_nested_parameters_can_be_set_and_are_checked():
    kernel = (Radial().on([0]) + Linear()).set_params(left__kernel__gamma=3.0)
    assert kernel == Radial(3.0).on([0]) + Linear()
    with pytest.raises(ValueError, match="gamma must be"):
        kernel.set_params(left__kernel__gamma=-1)
    with pytest.raises(ValueError, match="no parameter 'width'"):
        kernel.set_params(width=1)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Matern(nu=2), "nu must be"),
        (lambda: -1 * Linear(), "constant must be"),
        (lambda: Linear().on(["age"]), "by number"),
        (lambda: Linear().on([9])(rows(3)), "X has 4 columns"),
        (lambda: Radial()(rows(3), rows(3, width=2)), "Z has 2"),
        (lambda: Function(lambda X, Z: 1.0)(rows(3)), "one value for each pair"),
    ],
)
def test_misuse_is_named(use, message):
    with pytest.raises(ValueError, match=message):
        use()

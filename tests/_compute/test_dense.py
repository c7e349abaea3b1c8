import numpy as np
import pytest
from numpy.testing import assert_allclose

from representer._compute import dense, products


@pytest.mark.parametrize("size", [1, 7, 97, 600])
def test_tiled_algebra_equals_numpy(size):
    A = np.random.default_rng(size).standard_normal((size, size + 30))
    H = A @ A.T
    W = dense.whitener(H, np.zeros(size))
    assert_allclose(W, np.linalg.inv(np.linalg.cholesky(H)), atol=1e-10)
    assert_allclose(dense.gram(A), H, atol=1e-10)
    assert_allclose(dense.product(H, A), H @ A, atol=1e-8)
    assert_allclose(dense.lower_product(W, A), W @ A, atol=1e-10)


def test_a_dependent_coordinate_is_left_out_of_the_whitener():
    A = np.random.default_rng(0).standard_normal((3, 9))[[0, 1, 0, 2]]
    W = dense.whitener(A @ A.T, np.full(4, 1e-9))
    assert_allclose(W @ A @ A.T @ W.T, np.diag([1, 1, 0, 1]), atol=1e-12)


def test_picking_by_gain_is_forward_selection():
    rng = np.random.default_rng(0)
    A, target = rng.standard_normal((40, 12)), rng.standard_normal((40, 2))
    chosen = []
    for _ in range(5):
        others = set(range(12)) - set(chosen)
        chosen.append(
            min(others, key=lambda j: np.linalg.lstsq(A[:, [*chosen, j]], target)[1].sum())
        )
    assert dense.pick_by_gain(A.T @ A, target.T @ A, np.zeros(12), 5).tolist() == chosen


def test_a_float32_block_is_summed_in_float64():
    rng = np.random.default_rng(0)
    K, v = rng.random((203, 203), np.float32), rng.standard_normal((203, 1))
    assert_allclose(products.times(K, v), K.astype(float) @ v, atol=1e-12)
    assert_allclose(products.transpose_times(K, v), K.T.astype(float) @ v, atol=1e-12)

"""The few operations that differ between dense and sparse rows, without importing SciPy."""

from collections.abc import Sequence

import numpy as np

from representer._compute.jit import loop, scalar
from representer._types import Array, Matrix

# A float64's bits, shifted past the sign, are above this only for a NaN. All NaNs hash alike.
_INFINITE_SIZE, _ANY_NAN = np.uint64(0x7FF << 53), np.uint64(0x7FF8 << 48)


def is_sparse(X: Matrix) -> bool:
    return hasattr(X, "tocsr")


def to_dense(X: Matrix) -> Array:
    return X.toarray() if is_sparse(X) else X


def stack(parts: Sequence[Matrix]) -> Matrix:
    if not any(map(is_sparse, parts)):
        return np.concatenate(parts)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")


def inner_products(A: Matrix, B: Matrix, out: Array) -> None:
    """Write A Bᵀ to `out`."""
    if is_sparse(A) or is_sparse(B):
        out[...] = to_dense(A @ B.T)
    else:
        np.matmul(A, B.T, out=out)


def squared_norms(X: Matrix) -> Array:
    if is_sparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


def total_variance(X: Matrix, weight: Array) -> float:
    """The sum of the columns' weighted variances."""
    share = weight / weight.sum()
    mean = share @ X
    if is_sparse(X):
        return float(share @ squared_norms(X) - mean @ mean)
    chunk = max(1, 2**18 // X.shape[1])
    starts = range(0, len(X), chunk)
    return float(sum(share[i : i + chunk] @ squared_norms(X[i : i + chunk] - mean) for i in starts))


def hash_rows(X: Matrix) -> Array:
    """Two 64-bit words a row, which depend on its values alone: not its place or its storage."""
    if is_sparse(X):
        return _hash_sparse(X.data.view(np.uint64), X.indices, X.indptr)
    return _hash_dense(np.ascontiguousarray(X, np.float64).view(np.uint64))


def uniform_from(keys: Array, salt: int) -> Array:
    """A number in (0, 1) for each 64-bit key: random to all appearances, but repeatable."""
    return _uniform(keys, np.uint64(salt))


@scalar
def _mix(word: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser: every bit of the input reaches every bit of the output."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@scalar
def _add_cell(words: Array, column: int, bits: np.uint64) -> None:
    size = bits << np.uint64(1)
    if size:  # Zeros of either sign are skipped, as a sparse row skips them.
        cell = _ANY_NAN if size > _INFINITE_SIZE else bits
        first = _mix(cell + _mix(np.uint64(column + 1)))
        words[0] += first
        words[1] += _mix(first ^ cell)


@loop
def _hash_dense(bits: Array) -> Array:
    words = np.zeros((bits.shape[0], 2), np.uint64)
    for i in range(bits.shape[0]):
        row = words[i]
        for j in range(bits.shape[1]):
            _add_cell(row, j, bits[i, j])
    return words


@loop
def _hash_sparse(bits: Array, columns: Array, starts: Array) -> Array:
    words = np.zeros((starts.size - 1, 2), np.uint64)
    for i in range(starts.size - 1):
        row = words[i]
        for k in range(starts[i], starts[i + 1]):
            _add_cell(row, columns[k], bits[k])
    return words


@loop
def _uniform(keys: Array, salt: np.uint64) -> Array:
    out = np.empty(keys.size)
    offset = _mix(salt + np.uint64(1))
    for i in range(keys.size):
        out[i] = (np.int64(_mix(keys[i] + offset) >> np.uint64(12)) + 0.5) * 2.0**-52
    return out

"""Rank candidate terms without fitting any: score tests, all from two matrix products.

A candidate is a parent term times a column. Its features are products of theirs. If it is useless,
each feature's total gradient over its standard error is standard normal.
"""

import numpy as np

from representer._compute import dense
from representer._types import Array


def evidence_for_products(
    parents: Array, columns: Array, gradient: Array, curvature: Array
) -> Array:
    """The evidence for each parent with each column. Both are (rows, terms, features).

    Features are in order of smoothness, so the test is tried on the first few as well as on all.
    """
    left, right = (side.reshape(len(gradient), -1) for side in (parents, columns))
    pull = dense.product(left.T * gradient.astype(left.dtype), right)
    # The squared gradient guards against a cell whose few rows the model is sure of, and wrong.
    information = ((curvature + gradient**2) / 2).astype(left.dtype)
    variance = dense.product(left.T**2 * information, right**2)
    shape = (*parents.shape[1:], *columns.shape[1:])
    usable = (variance > 1e-6 * information.sum()).reshape(shape)
    squares = (pull**2 / np.maximum(variance, 1e-30)).reshape(shape) * usable

    best = np.zeros((parents.shape[1], columns.shape[1]))
    for first in (1, 2, max(shape[1], shape[3])):
        count = usable[:, :first, :, :first].sum(axis=(1, 3))
        excess = np.maximum(
            squares[:, :first, :, :first].sum(axis=(1, 3)) / np.maximum(count, 1), 1
        )
        best = np.maximum(best, count * (excess - 1 - np.log(excess)) / 2)
    return best

"""The dense product of two sparse matrices."""

from typing import Any

import numpy as np

from representer._compute.jit import loop
from representer._types import Array


def dense_product(A: Any, B: Any) -> Array:
    """A B, for two CSR matrices. SciPy would build a sparse result first."""
    out = np.zeros((A.shape[0], B.shape[1]))
    left, right = ((M.indptr.astype(np.intp), M.indices.astype(np.uint32), M.data) for M in (A, B))
    _add_product(*left, *right, out)
    return out


@loop
def _add_product(
    starts: Array,
    slots: Array,
    shares: Array,
    firsts: Array,
    columns: Array,
    values: Array,
    out: Array,
) -> None:
    for i in range(len(out)):
        for a in range(starts[i], starts[i + 1]):
            slot, share = slots[np.uintp(a)], shares[np.uintp(a)]
            for b in range(firsts[slot], firsts[slot + 1]):
                out[i, columns[np.uintp(b)]] += share * values[np.uintp(b)]

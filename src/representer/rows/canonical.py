"""One form for a training set, whatever its row order, its repeats and its class names.

Equal rows become one row with their total weight, rows of no weight go, and the rest are ordered
by a hash of their values. Any sampling that follows therefore treats a weight of three and three
copies of a row alike.
"""

from dataclasses import dataclass

import numpy as np

from representer._compute.matrices import hash_rows
from representer._types import Array, Matrix


@dataclass(frozen=True)
class Distinct:
    index: Array  # For each distinct row, the first of the caller's rows that equals it.
    inverse: Array  # For each of the caller's rows, its distinct row, or −1 if it has no weight.
    weight: Array
    group: Array  # Equal for rows with equal X, and rising from zero.
    strata: Array  # The place of each row's class in an order that depends on rows, not names.


def distinct_rows(X: Matrix, y: Array, weight: Array, classes: bool) -> Distinct:
    """Merge equal rows. With `classes`, y holds class numbers. 128 bits of hash stand for a row."""
    kept = np.flatnonzero(weight > 0)
    words = hash_rows(X)[kept]
    order = np.argsort(words[:, 0], kind="stable")
    kept, words = kept[order], words[order]
    group = np.cumsum(np.r_[False, (words[1:] != words[:-1]).any(axis=1)])

    target = y[kept]
    if classes:
        class_order = _order_classes(words[:, 0], group, target, weight[kept])
        rank = np.zeros(target.max() + 1, np.intp)
        rank[class_order] = np.arange(len(class_order))
        target = rank[target]
    strata = target if classes else np.zeros(len(kept), np.intp)
    inverse = np.full(len(y), -1)
    if group[-1] + 1 == len(kept):
        inverse[kept] = group
        return Distinct(kept, inverse, weight[kept], group, strata)

    order = np.lexsort((weight[kept], target, group))  # Weights too, so that they add up alike.
    kept, target = kept[order], target[order]
    is_new = np.r_[True, (np.diff(group) != 0) | (np.diff(target) != 0)]
    starts, inverse[kept] = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    first, total = np.minimum.reduceat(kept, starts), np.add.reduceat(weight[kept], starts)
    return Distinct(first, inverse, total, group[starts], strata[order][starts])


def _order_classes(keys: Array, group: Array, y: Array, weight: Array) -> Array:
    def signature(label: int) -> tuple[int, float]:
        rows = np.flatnonzero(y == label)
        distinct = rows[np.r_[True, np.diff(group[rows]) != 0]]
        return int(keys[distinct].sum()), float(weight[rows] @ (1.0 + group[rows]))

    return np.array(sorted(np.flatnonzero(np.bincount(y)).tolist(), key=signature))

"""The size of a sample that stands in for all the rows, and the rows that it must not miss."""

import numpy as np

from representer._types import Array

# A sample has about this many features in all, so that its copies take a few hundred MB.
_CELLS, FEWEST_ROWS, MOST_ROWS = 2_500_000, 2000, 100_000
_ROWS_PER_CLASS = 5


def sample_rows(n_features: int) -> int:
    return min(max(_CELLS // n_features, FEWEST_ROWS), MOST_ROWS)


def first_of_each_class(classes: Array) -> Array:
    """A mask of each class's first few rows."""
    order = np.argsort(classes, kind="stable")
    kept = np.empty(len(order), bool)
    kept[order] = (
        np.arange(len(order)) - np.searchsorted(classes[order], classes[order]) < _ROWS_PER_CLASS
    )
    return kept

"""Where a column's knots go, and the robust score by which its values are compared."""

import numpy as np

from representer._types import Array

# Knots follow the ranks, but for this share that follows the values, so that a long tail has some.
_BY_VALUE = 0.2
# The score is linear within this many robust deviations of the median, and logarithmic beyond.
_KNEE = 3.0


def robust_score(values: Array, mass: Array) -> Array:
    """Of sorted distinct values, in robust deviations. A wild one cannot squeeze the others."""
    unit, mass = values / (np.abs(values).max() or 1.0), mass / mass.sum()  # Nothing overflows.
    low, median, high = unit[np.searchsorted(np.cumsum(mass)[:-1], [0.25, 0.5, 0.75])]
    spread = max((high - low) / 1.35, np.sqrt(mass @ (unit - mass @ unit) ** 2) / 3, 1e-300)
    return _KNEE * np.arcsinh((unit - median) / (_KNEE * spread))


def knot_places(values: Array, mass: Array, count: int) -> Array:
    """The places of up to `count` knots among sorted distinct values, both ends included."""
    if len(values) <= count:
        return np.arange(len(values))
    score = robust_score(values, mass)
    for _ in range(4):  # A crowded value needs only one knot.
        mass = np.minimum(mass, mass.sum() / count)
    rank = np.cumsum(mass) - mass / 2
    along = (1 - _BY_VALUE) * rank / np.ptp(rank) + _BY_VALUE * score / np.ptp(score)
    inner = np.searchsorted(along, np.linspace(along[0], along[-1], count)[1:-1])
    return np.unique(np.r_[0, inner, len(values) - 1])

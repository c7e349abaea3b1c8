"""The best intercept of a loss with one function, where Newton's method alone may not reach it."""

from collections.abc import Callable

from scipy.optimize import brentq

# Steps that grow fourfold pass any float64 target within this many.
_MOST_STEPS = 250


def best_shift(slope: Callable[[float], float]) -> float:
    """Where a convex function's `slope` crosses zero. Huber's is flat almost everywhere."""
    first = slope(0.0)
    near, far = 0.0, -1.0 if first > 0 else 1.0
    for _ in range(_MOST_STEPS if first else 0):
        if slope(far) * first <= 0:
            return float(brentq(slope, near, far, xtol=1e-14, disp=False))
        near, far = far, 4 * far
    return 0.0

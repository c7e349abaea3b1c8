"""Losses for classes."""

from dataclasses import dataclass

import numpy as np

from representer._compute import logistic
from representer._types import Array
from representer.losses.base import Loss


class _Fused(Loss):
    """A loss whose value and gradient share their costly part."""

    def value(self, y: Array, f: Array) -> Array:
        return self.value_and_gradient(y, f)[0]

    def gradient(self, y: Array, f: Array) -> Array:
        return self.value_and_gradient(y, f)[1]


@dataclass(frozen=True)
class Deviance(_Fused):
    """L = log(1 + e^(−yf)). The score estimates the log-odds."""

    def value_and_gradient(self, y: Array, f: Array) -> tuple[Array, Array]:
        y, f = np.asarray(y, np.float64), np.asarray(f, np.float64)
        if y.shape != f.shape:
            y, f = (side.copy() for side in np.broadcast_arrays(y, f))
        value, gradient = logistic.deviance(y.ravel(), f.ravel())
        return value.reshape(f.shape), gradient.reshape(f.shape)

    def curvature(self, y: Array, f: Array) -> Array:
        smaller = self.gradient(-np.ones(np.shape(f)), -np.abs(f))
        return smaller * (1 - smaller)

    def predict(self, f: Array) -> Array:
        return _softmax(np.column_stack([np.zeros(len(f)), f]))[0]


@dataclass(frozen=True)
class Multinomial(_Fused):
    """L = log Σₖ e^(fₖ) − f_y, where y is a class's number.

    There is a function for each class, and they sum to zero. With a `reference` class, its
    function is fixed at zero and left out, and the others are log-odds against it.
    """

    n_classes: int
    reference: int | None = None

    @property
    def n_functions(self) -> int:
        return self.n_classes - (self.reference is not None)

    def value_and_gradient(self, y: Array, f: Array) -> tuple[Array, Array]:
        scores = self.scores(f)
        gradient, log_total = _softmax(scores)
        observed = np.arange(len(f)), y.ravel().astype(np.intp)
        gradient[observed] -= 1
        return (log_total - scores[observed]).reshape(y.shape), self._free(gradient)

    def curvature(self, y: Array, f: Array) -> Array:
        p = self._free(self.predict(f))
        return p * (1 - p)

    def curvature_times(self, y: Array, f: Array, direction: Array) -> Array:
        p = self._free(self.predict(f))
        return p * (direction - (p * direction).sum(axis=1, keepdims=True))

    def predict(self, f: Array) -> Array:
        return _softmax(self.scores(f))[0]

    def identify(self, coef: Array) -> Array:
        return coef - coef.mean(axis=-1, keepdims=True) if self.reference is None else coef

    def scores(self, f: Array) -> Array:
        """A score for every class, the reference included."""
        return f if self.reference is None else np.insert(f, self.reference, 0.0, axis=1)

    def _free(self, columns: Array) -> Array:
        return columns if self.reference is None else np.delete(columns, self.reference, axis=1)


def _softmax(scores: Array) -> tuple[Array, Array]:
    return logistic.softmax(np.ascontiguousarray(scores, np.float64))

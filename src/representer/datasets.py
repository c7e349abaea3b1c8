"""Data whose true probabilities are known, so that a classifier can be held to the Bayes rule."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import softmax

from representer._lazy import cached_property
from representer._types import Array
from representer.kernels.base import require_positive

__all__ = ["Mixture"]

# With this many nodes around each centre, an error rate is right to about 0.0002.
_NODES = 2_000
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


class Mixture:
    """Equally likely classes in the plane, each a mixture of round Gaussians.

    The defaults are the recipe in Hastie, Tibshirani and Friedman's *The Elements of Statistical
    Learning*: ten centres a class, drawn with unit variance about (1, 0) and (0, 1).

    Parameters
    ----------
    n_classes : int
        The means about which their centres are drawn are the corners of a regular polygon.
    n_centres : int
        For each class.
    variance : float
        Of a row about its centre, in each coordinate. More of it makes the classes overlap more.
    separation : float
        The distance between neighbouring classes' means.
    random_state : int, Generator or None
        Draws the centres.

    Attributes
    ----------
    centres : array of shape (n_classes, n_centres, 2)
    """

    def __init__(
        self,
        n_classes: int = 2,
        *,
        n_centres: int = 10,
        variance: float = 0.2,
        separation: float = 2**0.5,
        random_state: Any = 0,
    ) -> None:
        _require_count("n_classes", n_classes, 2)
        _require_count("n_centres", n_centres, 1)
        require_positive("variance", variance)
        require_positive("separation", separation, or_zero=True)
        angles = 2 * np.pi * np.arange(n_classes) / n_classes - np.pi / 4
        means = 0.5 + _from_polar(separation / (2 * np.sin(np.pi / n_classes)), angles)
        rng = np.random.default_rng(random_state)
        self.centres: Array = rng.normal(means[:, None], size=(n_classes, n_centres, 2))
        self.variance = variance

    def sample(self, n_rows: int = 200, random_state: Any = 0) -> tuple[Array, Array]:
        """X and y, shuffled, with the classes 0, 1, … as equal in size as can be."""
        _require_count("n_rows", n_rows, 1)
        # A child stream, so that the seed of the centres may be used again here.
        (rng,) = np.random.default_rng(random_state).spawn(1)
        n_classes, n_centres, _ = self.centres.shape
        y = rng.permutation(n_rows) % n_classes
        return rng.normal(
            self.centres[y, rng.integers(n_centres, size=n_rows)], self.variance**0.5
        ), y

    def predict_proba(self, X: ArrayLike) -> Array:
        """The true P(y | x), a column for each class."""
        X = np.asarray(X, np.float64)
        if X.ndim != 2 or X.shape[1] != 2:
            raise ValueError(
                f"A mixture is in the plane: X needs two columns, not shape {X.shape}."
            )
        distances = cdist(X, self.centres.reshape(-1, 2), "sqeuclidean")
        shares = softmax(distances / (-2 * self.variance), axis=1)
        return shares.reshape(len(X), len(self.centres), -1).sum(axis=2)

    def predict(self, X: ArrayLike) -> Array:
        """The Bayes rule."""
        return self.predict_proba(X).argmax(axis=1)

    def error(self, predict: Callable[[Array], ArrayLike]) -> float:
        """The test error of a rule such as `model.predict`: an integral, with no sampling noise."""
        nodes, truth = self._quadrature
        chosen = np.asarray(predict(nodes))[:, None] == np.arange(len(self.centres))
        if not chosen.any(axis=1).all():
            raise ValueError(f"The rule must return classes from 0 to {len(self.centres) - 1}.")
        return float(1 - truth[chosen].mean())

    @property
    def bayes_error(self) -> float:
        """The least error of any rule, and so a measure of how much the classes overlap."""
        return self.error(self.predict)

    @cached_property
    def _quadrature(self) -> tuple[Array, Array]:
        """Nodes of equal mass, in a sunflower spiral about each centre, and P(y | x) at them."""
        steps = np.arange(_NODES)
        radii = np.sqrt(-2 * self.variance * np.log((steps + 0.5) / _NODES))
        nodes = self.centres[:, :, None] + _from_polar(radii, _GOLDEN_ANGLE * steps)
        return nodes.reshape(-1, 2), self.predict_proba(nodes.reshape(-1, 2))


def _from_polar(radii: Array | float, angles: Array) -> Array:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _require_count(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")

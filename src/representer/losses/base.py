"""What a loss is."""

from abc import ABC, abstractmethod

from representer._types import Array


class Loss(ABC):
    """A convex function L(y, f) of a row's target and score.

    y is a column, and f has a column for each fitted function. Most losses have one function and
    work elementwise. For two classes, y is −1 or +1.
    """

    @property
    def n_functions(self) -> int:
        return 1

    @abstractmethod
    def value(self, y: Array, f: Array) -> Array:
        """L, in the shape of y."""

    @abstractmethod
    def gradient(self, y: Array, f: Array) -> Array:
        """∂L/∂f, in the shape of f."""

    @abstractmethod
    def curvature(self, y: Array, f: Array) -> Array:
        """The diagonal of ∂²L/∂f², in the shape of f."""

    def predict(self, f: Array) -> Array:
        """The inverse link: what f estimates. For classes, a column of probabilities for each."""
        return f

    def value_and_gradient(self, y: Array, f: Array) -> tuple[Array, Array]:
        return self.value(y, f), self.gradient(y, f)

    def curvature_times(self, y: Array, f: Array, direction: Array) -> Array:
        """Each row's ∂²L/∂f² applied to its row of `direction`."""
        return self.curvature(y, f) * direction

    def identify(self, coef: Array) -> Array:
        """Remove from coefficients any part that the loss cannot see."""
        return coef

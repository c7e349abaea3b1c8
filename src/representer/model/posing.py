"""How rows are put to the estimators, and how their function is brought back."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from representer._types import Array
from representer.losses import Deviance
from representer.losses.base import LARGEST_EXPONENT, Fused
from representer.model.column_order import in_table_order
from representer.model.examples import Examples
from representer.tables import Scaling


@dataclass(frozen=True)
class DevianceWithOffset(Fused):
    """L = log(1 + e^(−s(f + o))), for a class s = ±1 and an offset o.

    A loss sees only (y, f), so both travel in the one target y = s·eᵒ, and the regressors fit it.
    """

    rewards_certainty = True

    @staticmethod
    def targets(rows: Examples) -> Array:
        return (2 * rows.y - 1) * np.exp(np.clip(rows.offset, -LARGEST_EXPONENT, LARGEST_EXPONENT))

    def value_and_gradient(self, y: Array, f: Array) -> tuple[Array, Array]:
        return Deviance().value_and_gradient(np.sign(y), f + np.log(np.abs(y)))

    def curvature(self, y: Array, f: Array) -> Array:
        return Deviance().curvature(y, f + np.log(np.abs(y)))


@dataclass(frozen=True)
class Posing:
    """A quantity is fitted less its offset and in standard units, so ε and λ suit any table."""

    n_classes: int
    has_offset: bool
    scaling: Scaling | None
    order: Array  # The features, as the estimators get them.
    mean: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(
        cls, rows: Examples, n_classes: int, has_offset: bool, scaling: Scaling | None, order: Array
    ) -> Self:
        """`order` is that of the schema's columns."""
        if scaling is not None:
            order = np.argsort(np.argsort(order)[scaling.sources], kind="stable")
        if n_classes:
            return cls(n_classes, has_offset, scaling, order)
        mean = float(np.average(rest := rows.y - rows.offset, weights=rows.weight))
        spread = float(np.sqrt(np.average((rest - mean) ** 2, weights=rows.weight)))
        return cls(0, has_offset, scaling, order, mean, spread or 1.0)

    def posed(self, rows: Examples) -> Examples:
        rows = replace(rows, X=np.take(rows.scaled(self.scaling).X, self.order, axis=1))
        if not self.n_classes:
            return replace(rows, y=(rows.y - rows.offset - self.mean) / self.spread)
        return replace(rows, y=DevianceWithOffset.targets(rows)) if self.has_offset else rows

    def restored(self, function: Any) -> Any:
        function = in_table_order(function, self.order)
        return function if self.n_classes else function.rescaled(self.spread, self.mean)

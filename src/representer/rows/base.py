"""The whole of what a solver may do with the rows: combine a function of blocks, and take a few."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np

from representer._types import Array, Matrix
from representer.rows.cache import Cache
from representer.rows.checkpoint import remembered

Result = TypeVar("Result")

# Long enough to hide Python's overhead, and short enough that a block's kernel values are still
# in cache when the gradient reads them a second time.
BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows. `y`, `weight` and `held` are columns.

    `weight` counts towards the fit and `held` towards the validation loss. `cache` holds work
    that could be redone, so losing it changes no result.
    """

    ids: Array
    X: Matrix
    y: Array
    weight: Array
    held: Array
    cache: Cache = field(default_factory=Cache)

    @classmethod
    def of(cls, ids: Array, X: Matrix, y: Array, weight: Array, held: Array) -> Self:
        y, weight, held = (
            column.astype(float, copy=False)[:, None] for column in (y, weight, held)
        )
        return cls(ids, X, y, weight, held)


class Rows(ABC):
    """Numbered rows, in blocks whose bounds and order are fixed, so that sums are repeatable.

    A checkpoint records the work on rows that have a `name`. Rows with the same name must not be
    worked on at the same time.
    """

    n_rows: int
    total_held: float
    name: str | None = None

    def named(self, name: str) -> Self:
        self.name = name
        return self

    def reduce(
        self, function: Callable[[Block], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """`function` of each block, combined in order. Results are numbers, or a few arrays."""
        return self.remembered(lambda: self._reduce(function, combine))

    def sum(self, function: Callable[[Block], Any]) -> Any:
        return self.reduce(function, operator.add)

    def count(self) -> tuple[float, float]:
        """The rows that have weight, and their total weight."""
        n_rows, total = self.sum(lambda b: np.array([np.count_nonzero(b.weight), b.weight.sum()]))
        return float(n_rows), float(total)

    def remembered(self, work: Callable[[], Result]) -> Result:
        """The result of some long work on these rows, which a checkpoint may hold already."""
        return remembered(self.name, work)

    @abstractmethod
    def take(self, ids: Array) -> Block:
        """The rows with these numbers."""

    @abstractmethod
    def at_hand(self, seed: int) -> Block:
        """Every row or, if they are not in memory, a sample that is weighted to stand for them."""

    @abstractmethod
    def restored(self) -> "Rows":
        """The training rows, with what was held out of them given back."""

    @abstractmethod
    def _reduce(
        self, function: Callable[[Block], Result], combine: Callable[[Result, Result], Result]
    ) -> Result: ...

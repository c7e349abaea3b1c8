"""The whole of what a solver may do with the rows: map over blocks, sum over them, take a few."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from representer._types import Array, Matrix

Result = TypeVar("Result")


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
    cache: dict[str, Any] = field(default_factory=dict)


class Rows(ABC):
    """Numbered rows, in blocks whose bounds and order are fixed, so that sums are repeatable."""

    n_rows: int
    total_held: float

    @abstractmethod
    def map(self, function: Callable[[Block], Result]) -> list[Result]:
        """`function` of each block, in order. Results should be small."""

    @abstractmethod
    def sum(self, function: Callable[[Block], Any]) -> Any:
        """The sum of `function` over the blocks, added in order."""

    @abstractmethod
    def take(self, ids: Array) -> Block:
        """The rows with these numbers."""

    @abstractmethod
    def restored(self) -> "Rows":
        """The training rows, with what was held out of them given back."""

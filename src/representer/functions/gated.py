"""One function for the rows of known groups, and another for those of new ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from representer._types import Array, Matrix
from representer.functions.base import Function
from representer.functions.expansion import Expansion
from representer.functions.terms import Term
from representer.graph.inputs import Source
from representer.graph.nodes import Node, apply, where
from representer.splits.base import Split, Typical


@dataclass(frozen=True, eq=False)
class Gated(Function):
    """`new`, which has no points, scores the rows whose level of `column` is new or missing."""

    column: int
    known: Function
    new: Function

    def __call__(self, X: Matrix) -> Array:
        return self.at(X, X)

    def at(self, values: Array, features: Array) -> Array:
        scores, is_new = self.known.at(values, features), _is_new(values[:, self.column])
        if is_new.any():
            scores[is_new] = self.new.at(values[is_new], features[is_new])
        return scores

    @property
    def reads_values(self) -> bool:
        return True

    @property
    def reads_features(self) -> bool:
        return self.known.reads_features

    def columns_used(self, n_columns: int) -> Array:
        used = self.known.columns_used(n_columns) | self.new.columns_used(n_columns)
        return np.asarray(used | (np.arange(n_columns) == self.column))

    def rescaled(self, factor: float, shift: Any) -> "Gated":
        return self._each(lambda f: f.rescaled(factor, shift))

    def reordered(self, columns: Array, features: Array) -> "Gated":
        moved = self._each(lambda f: f.reordered(columns, features))
        return replace(moved, column=int(columns[self.column]))

    def with_outputs(self, order: Array) -> "Gated":
        return self._each(lambda f: f.with_outputs(order))

    def describe(self, names: Sequence[str]) -> dict[str, Any]:
        facts = self.known.describe(names)
        return facts | {"knots": facts.get("knots", 0) + self.new.describe(names)["knots"]}

    def readable_terms(self) -> tuple[Term, ...]:
        return self.known.readable_terms()

    def expansions(self) -> tuple[Expansion, ...]:
        return self.known.expansions()

    def graph(self, sources: Sequence[Source]) -> list[Node]:
        mark = sources[self.column].by_level(lambda codes: 1.0 * _is_new(codes), "is_new")
        both = zip(self.new.graph(sources), self.known.graph(sources), strict=True)
        return [where(apply(">", mark, 0), *pair) for pair in both]

    def split(self, typical: Typical) -> Split:
        row = typical.values, typical.features(typical.values)
        step = np.ravel(self.new.at(*row) - self.at(*row))
        return _GatedSplit(self.column, self.known.split(typical), self.new.split(typical), step)

    def _each(self, change: Callable[[Function], Function]) -> "Gated":
        return Gated(self.column, change(self.known), change(self.new))


@dataclass(frozen=True, eq=False)
class _GatedSplit(Split):
    """A new group's column gets the `step` between the two functions at the typical row."""

    column: int
    known: Split
    new: Split
    step: Array

    @property
    def rows_at_once(self) -> int:
        return self.known.rows_at_once

    def __call__(self, values: Array, chosen: Array) -> tuple[Array, Array]:
        (out, is_exact), rows = self.known(values, chosen), _is_new(values[:, self.column])
        if rows.any():
            out[rows], is_exact[rows] = self.new(values[rows], chosen[rows])
            out[rows, self.column] = self.step[chosen[rows]]
        return out, is_exact


def _is_new(codes: Array) -> Array:
    return np.asarray(~(codes >= 0))

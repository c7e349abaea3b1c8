"""The fitted parts of a default model, and their weighted sum."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from representer.functions import Function, FunctionSum
from representer.functions.expansion import Expansion
from representer.functions.terms import Terms, sum_of_main_effects
from representer.recipe import Part, Stage
from representer.solvers.additive.state import AdditiveState


class FittedPart(NamedTuple):
    """In the solver's terms, and before the part's weight. The intercept is in `terms`."""

    part: Part
    terms: Terms
    points: Expansion | None = None

    @classmethod
    def of(cls, stage: Stage, state: AdditiveState) -> "FittedPart":
        return cls(Part(stage), state.terms())

    @property
    def n_points(self) -> int:
        return self.points.n_points if self.points else 0

    def times(self, factor: float) -> "FittedPart":
        return self._replace(part=replace(self.part, weight=factor * self.part.weight))


def weighted_sum(parts: Sequence[FittedPart]) -> Function:
    """With one table for each column."""
    effects = sum_of_main_effects([each.terms.rescaled(each.part.weight, 0) for each in parts])
    points = [each.part.weight * each.points for each in parts if each.points]
    if len(points) == 1 and not effects.terms:
        return points[0].rescaled(1, effects.intercept)
    # Even tables alone stay a sum: they are not centred, as those of an ANOVA model are.
    return FunctionSum((effects, *points))

"""The import vector machine with nothing given: a race between recipes, on ever more points."""

from representer.solvers.search.course import Course, Part
from representer.solvers.search.entrant import Entrant
from representer.solvers.search.race import race

__all__ = ["Course", "Entrant", "Part", "race"]

"""The ANOVA model: an additive model of main effects and a few interactions, for a person to read.

The additive solver fits it. This package chooses its terms, keeps them monotone, and bins them.
"""

from representer.solvers.anova.selection import AnovaOptions, Plan, solve_anova
from representer.solvers.anova.solution import AnovaSolution

__all__ = ["AnovaOptions", "AnovaSolution", "Plan", "solve_anova"]

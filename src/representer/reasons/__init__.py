"""Why each row got its score: one contribution for each column, adding up to score − baseline."""

from representer.reasons.explainer import explain
from representer.reasons.explanation import Explanation

__all__ = ["Explanation", "explain"]

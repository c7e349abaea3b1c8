"""The default method: lines, then an additive model, then a kernel, each judged on unseen rows."""

from representer.learners.auto.learner import Staged

__all__ = ["Staged"]

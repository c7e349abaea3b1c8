"""Thin scikit-learn classes: each checks its input, calls a solver and keeps the result."""

from representer.estimators.full import KernelLogisticRegression
from representer.estimators.import_vector import ImportVectorClassifier

__all__ = ["ImportVectorClassifier", "KernelLogisticRegression"]

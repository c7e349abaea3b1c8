"""Thin scikit-learn classes: each checks its input, calls a solver and keeps the result."""

from representer.estimators.full import KernelClassifier, KernelLogisticRegression, KernelRegressor
from representer.estimators.import_vector import ImportVectorClassifier, ImportVectorRegressor
from representer.estimators.support_vector import SupportVectorClassifier, SupportVectorRegressor
from representer.estimators.support_vector_path import SupportVectorPath

__all__ = [
    "ImportVectorClassifier",
    "ImportVectorRegressor",
    "KernelClassifier",
    "KernelLogisticRegression",
    "KernelRegressor",
    "SupportVectorClassifier",
    "SupportVectorPath",
    "SupportVectorRegressor",
]

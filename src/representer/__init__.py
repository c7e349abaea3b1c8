"""Kernel machines with few points and honest probabilities.

Names are imported on first use, so that scoring a file does not pay for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from representer import kernels, losses
    from representer.errors import RepresenterError
    from representer.estimators import (
        ImportVectorClassifier,
        ImportVectorRegressor,
        KernelClassifier,
        KernelLogisticRegression,
        KernelRegressor,
        SupportVectorClassifier,
        SupportVectorPath,
        SupportVectorRegressor,
    )
    from representer.model import Model, fit, load, save

__version__ = "0.1.0"

__all__ = [
    "ImportVectorClassifier",
    "ImportVectorRegressor",
    "KernelClassifier",
    "KernelLogisticRegression",
    "KernelRegressor",
    "Model",
    "RepresenterError",
    "SupportVectorClassifier",
    "SupportVectorPath",
    "SupportVectorRegressor",
    "fit",
    "kernels",
    "load",
    "losses",
    "save",
]

_HOMES = {"RepresenterError": "errors"} | dict.fromkeys(["Model", "fit", "load", "save"], "model")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'representer' has no attribute {name!r}")
    if name in ("kernels", "losses"):
        return import_module(f"representer.{name}")
    return getattr(import_module(f"representer.{_HOMES.get(name, 'estimators')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""Losses. Each sees only the targets y and the scores f. Subclass `Loss` for one of your own."""

from representer.losses.base import Loss, PiecewiseLinear
from representer.losses.classification import Deviance, Exponential, Hinge, SquaredHinge
from representer.losses.log_link import Gamma, Poisson, Tweedie
from representer.losses.multiclass import Multinomial, OneVersusRest
from representer.losses.regression import Clipped, EpsilonInsensitive, Huber, Quantile, Squared

__all__ = [
    "Clipped",
    "Deviance",
    "EpsilonInsensitive",
    "Exponential",
    "Gamma",
    "Hinge",
    "Huber",
    "Loss",
    "Multinomial",
    "OneVersusRest",
    "PiecewiseLinear",
    "Poisson",
    "Quantile",
    "Squared",
    "SquaredHinge",
    "Tweedie",
]

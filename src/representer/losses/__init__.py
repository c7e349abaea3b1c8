"""Losses. Each sees only the targets y and the scores f."""

from representer.losses.base import Loss
from representer.losses.classification import Deviance, Multinomial

__all__ = ["Deviance", "Loss", "Multinomial"]

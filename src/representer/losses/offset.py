"""Fit a function on top of scores that are already given."""

from dataclasses import dataclass

import numpy as np

from representer._types import Array
from representer.losses.base import LARGEST_EXPONENT, Fused, Loss
from representer.losses.classification import Deviance
from representer.losses.regression import Squared


@dataclass(frozen=True)
class DevianceWithOffset(Fused):
    """L = log(1 + e^(−s(f + o))), for a class s = ±1 and an offset o.

    A loss sees only (y, f), so both travel in the one target y = s·eᵒ, and the regressors fit it.
    """

    rewards_certainty = True

    def value_and_gradient(self, y: Array, f: Array) -> tuple[Array, Array]:
        return Deviance().value_and_gradient(np.sign(y), f + np.log(np.abs(y)))

    def curvature(self, y: Array, f: Array) -> Array:
        return Deviance().curvature(y, f + np.log(np.abs(y)))


def with_offset(loss: Loss, y: Array, offset: Array) -> tuple[Loss, Array]:
    """A loss and targets that give L(y, f + offset), for squared loss or the deviance."""
    if isinstance(loss, Squared):
        return loss, y - offset
    return DevianceWithOffset(), y * np.exp(np.clip(offset, -LARGEST_EXPONENT, LARGEST_EXPONENT))

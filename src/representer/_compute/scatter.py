"""The Gram matrix of a design in which each row touches a few slots of each table."""

from representer._compute.jit import loop
from representer._types import Array


@loop
def add_cross(
    slots: Array, shares: Array, other_slots: Array, other_shares: Array, weight: Array, out: Array
) -> None:
    """out += Aᵀ diag(weight) B. Each design is (entries, rows) of slots, and of their shares."""
    for a in range(len(slots)):
        for b in range(len(other_slots)):
            for i in range(weight.size):
                out[slots[a, i], other_slots[b, i]] += weight[i] * shares[a, i] * other_shares[b, i]

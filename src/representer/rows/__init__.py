"""Where the training rows live, and how a solver reaches them."""

from representer.rows.base import Block, Rows
from representer.rows.memory import MemoryRows

__all__ = ["Block", "MemoryRows", "Rows"]

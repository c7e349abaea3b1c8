"""The main job: a raw table in, and a small tuned model out."""

from representer.model.model import Model
from representer.model.saving import load, save

__all__ = ["Model", "load", "save"]

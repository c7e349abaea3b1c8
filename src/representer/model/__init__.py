"""The main job: a raw table in, and a small tuned model out."""

from typing import TYPE_CHECKING, Any

from representer.model.model import Model
from representer.model.saving import load, save

if TYPE_CHECKING:
    from representer.model.fitting import fit

__all__ = ["Model", "fit", "load", "save"]


def __getattr__(name: str) -> Any:
    """Only fitting needs scikit-learn, which takes longer to import than most files to score."""
    if name != "fit":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from representer.model.fitting import fit

    return fit

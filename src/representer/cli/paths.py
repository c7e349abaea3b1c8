"""The model that a command reads, and the file that it writes."""

from pathlib import Path
from typing import TYPE_CHECKING

import representer as rp

if TYPE_CHECKING:
    from representer.model import Model


def load_model(path: str) -> "Model":
    model = rp.load(path)
    if not isinstance(model, rp.Model):
        raise rp.RepresenterError(
            f"{path} holds a bare {type(model).__name__}, which knows no column names. "
            "Open it in Python with representer.load."
        )
    return model


def check_output(output: str, *inputs: str | None) -> None:
    """Fail before the work rather than after it, and never write over an input."""
    path = Path(output)
    if path.is_dir():
        raise rp.RepresenterError(f"{output} is a folder. Give -o the name of a file.")
    if not path.absolute().parent.is_dir():
        raise rp.RepresenterError(f"{output} cannot be written: there is no folder {path.parent}.")
    if path.is_file() and any(
        name and Path(name).exists() and path.samefile(name) for name in inputs
    ):
        raise rp.RepresenterError(f"{output} is also an input. Give -o another name.")

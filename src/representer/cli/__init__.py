"""The `representer` command: arguments and terminal output, and no logic."""

from representer.cli.process import main

__all__ = ["main"]

"""Compile, in a second process, the loops that a default fit does not need at once.

A process compiles one loop at a time. This one fills the cache while the fit imports its
libraries and compiles its first loops. Each loop here has a single signature, so the two cannot
write different code under one name.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from representer._compute import dense, pairs
from representer._compute.inverse import LANES
from representer._compute.jit import is_cached
from representer._compute.marginal import HostBlocks
from representer._compute.threads import usable_cores


@contextmanager
def compiling_ahead() -> Iterator[bool]:
    """Yield whether this is the first fit since an install. Any helper ends with the block."""
    is_first = not is_cached(pairs.finish_weights)
    if not is_first or usable_cores() < 2 or not sys.executable:
        yield is_first
        return
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as helper:
        try:
            yield True
        finally:
            helper.kill()


def _compile() -> None:
    rows = np.zeros((1, LANES, 2), np.float32)
    blocks = HostBlocks(rows, rows, rows, (0, 0), np.ones(3, np.float32))
    blocks.solve(*np.ones((2, 1, LANES)))
    blocks.gradient(np.zeros((1, 1, LANES), np.float32), 1.0)
    dense.pick_by_gain(np.eye(2), np.ones((1, 2)), np.zeros(2), 1)


if __name__ == "__main__":
    _compile()

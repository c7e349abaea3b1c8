"""Work on a block that is kept while there is room for it, and redone when there is not."""

import os
import threading
from typing import Any

from representer import _memory
from representer._compute import device


class Cache(dict[str, Any]):
    """All caches share one budget. The first to fill keep their place.

    Passes visit the blocks in a cycle, so evicting the oldest would miss every time.
    """

    _lock = threading.RLock()  # A cache may be collected while its thread holds this.
    _total = 0
    _size = 0

    def settle(self) -> None:
        """Count what it holds, and drop it all if that does not fit."""
        gpu = device.current()
        room = _memory.spare() if gpu is None else min(_memory.spare(), gpu.memory // 2)
        size = sum(map(_bytes_in, self.values()))
        with self._lock:
            if Cache._total - self._size + size > room:
                self.clear()
                size = 0
            self._resize(size)

    def _resize(self, size: int) -> None:
        with self._lock:
            type(self)._total += size - self._size
            self._size = size

    def __del__(self) -> None:
        self._resize(0)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cache, ()


def _bytes_in(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_bytes_in, value))
    return getattr(value, "nbytes", 0)


def _forget_lock() -> None:
    Cache._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_lock)

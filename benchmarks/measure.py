"""Timing, and tables that show each figure beside its target."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

THREADS = 2
# A run this long is its own average. Shorter ones are repeated, for us and for the peers alike.
_LONG_SECONDS, _MOST_RUNS = 8.0, 5


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The shortest of a few runs, and the result of the last."""
    times: list[float] = []
    while len(times) < _MOST_RUNS and sum(times) < _LONG_SECONDS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def against(figure: str, target: str, met: bool) -> str:
    return f"{figure} ({target})" if met else f"{figure} (**missed** {target})"


def speedup(ours: float, theirs: float, target: float | None = None) -> str:
    ratio = theirs / ours
    return against(f"{ratio:.1f}×", f"{target:g}×", ratio >= target) if target else f"{ratio:.1f}×"


def print_table(title: str, rows: Iterable[dict[str, Any]]) -> None:
    print(f"\n{title}\n")
    for number, row in enumerate(rows):
        if not number:
            _print_line(list(row))
            _print_line(["---"] * len(row))
        _print_line(list(row.values()))


def _print_line(cells: Sequence[Any]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

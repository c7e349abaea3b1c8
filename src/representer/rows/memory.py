"""Rows in this process's memory, worked on by the thread pool."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from representer._compute.threads import parallel_map, spans
from representer._types import Array, Matrix
from representer.rows.base import Block, Result, Rows

# Long enough to hide Python's overhead, and short enough that a block's kernel values are still
# in cache when the gradient reads them a second time.
BLOCK_ROWS = 4096
# Blocks whose results wait in memory to be added up.
_BATCH = 64


class MemoryRows(Rows):
    """Rows of which a `share` of each weight is held out, or with `validation` rows beside them."""

    def __init__(
        self,
        X: Matrix,
        y: Array,
        weight: Array,
        share: Array | float = 0.0,
        validation: tuple[Matrix, Array, Array] | None = None,
    ) -> None:
        self.n_rows = X.shape[0]
        held = weight * share
        self._all = _block(0, X, y, weight - held, held)
        self._training = _cut(self._all)
        self._validation: list[Block] = []
        if validation is not None:
            X_val, y_val, weight_val = validation
            self._validation = _cut(_block(self.n_rows, X_val, y_val, 0 * weight_val, weight_val))
        self.total_held = sum(float(b.held.sum()) for b in self._training + self._validation)

    def map(self, function: Callable[[Block], Result]) -> list[Result]:
        return parallel_map(function, self._training + self._validation)

    def sum(self, function: Callable[[Block], Any]) -> Any:
        blocks, total = self._training + self._validation, 0
        for start in range(0, len(blocks), _BATCH):
            total = sum(parallel_map(function, blocks[start : start + _BATCH]), total)
        return total

    def take(self, ids: Array) -> Block:
        return _select(self._all, ids)

    def restored(self) -> "MemoryRows":
        rows = copy.copy(self)
        rows._all, rows._training = _restore(self._all), list(map(_restore, self._training))
        rows._validation, rows.total_held = [], 0.0
        return rows


def _block(start: int, X: Matrix, y: Array, weight: Array, held: Array) -> Block:
    ids = np.arange(start, start + X.shape[0])
    y, weight, held = (np.asarray(column, np.float64)[:, None] for column in (y, weight, held))
    return Block(ids, X, y, weight, held)


def _select(block: Block, rows: Array | slice) -> Block:
    return Block(
        block.ids[rows], block.X[rows], block.y[rows], block.weight[rows], block.held[rows]
    )


def _cut(block: Block) -> list[Block]:
    return [_select(block, rows) for rows in spans(len(block.ids), BLOCK_ROWS)]


def _restore(block: Block) -> Block:
    return replace(block, weight=block.weight + block.held, held=0 * block.held)

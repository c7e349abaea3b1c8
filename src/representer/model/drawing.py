"""Draw a sample from a table that is never in memory. It decides the encoding and the settings.

Each row's priority is a hash of its number, and the lowest are kept, so pieces can draw on their
own and in any order. The lowest few of each target value are kept too: no class is too rare.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from representer._compute.matrices import uniform_from
from representer._types import Array
from representer.errors import TableError
from representer.model.target import MOST_CLASSES
from representer.tables import CategoryColumn, Schema, Table
from representer.tables.dataset import Dataset
from representer.tables.folders import joined
from representer.tables.scaling import MOST_LEVELS

# The sample has at most this many rows, and this many features in all, within a few hundred MB.
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 100_000, 2_500_000, 2000
_ROWS_PER_CLASS = 5
# With the rows counted, pieces need offer only their share of the sample, times this.
_MARGIN = 1.2


@dataclass(frozen=True)
class Draw:
    table: Table
    priority: Array
    has_classes: bool  # Whether the target's values are still few enough to be classes.


@dataclass(frozen=True)
class Drawing:
    name: str
    target: str
    seed: int
    n_rows: int | None

    @classmethod
    def of(cls, dataset: Dataset, target: str, seed: int) -> "Drawing":
        return cls(dataset.name, target, seed, dataset.n_rows)

    def added(self, draw: Draw | None, batch: Table, first: int) -> Draw:
        """With the rows of a batch, which are numbered from `first`."""
        priority = uniform_from(np.arange(first, first + batch.n_rows, dtype=np.uint64), self.seed)
        new = Draw(batch, priority, draw is None or draw.has_classes)
        return self.merged(draw, self._trimmed(new, _rows_for(len(batch.columns))))

    def merged(self, first: Draw | None, second: Draw) -> Draw:
        draws = [second] if first is None else [first, second]
        both = Draw(
            joined([draw.table for draw in draws], self.name),
            np.concatenate([draw.priority for draw in draws]),
            all(draw.has_classes for draw in draws),
        )
        return self._trimmed(both, _rows_for(len(both.table.columns)))

    def sample(self, draw: Draw) -> Table:
        """Smaller still, if its categories make many features."""
        table, width = draw.table, len(draw.table.columns)
        with suppress(TableError):  # The fault is named later, if its column is used at all.
            columns = Schema.infer(self._trimmed(draw, _FEWEST_ROWS).table, table.columns).columns
            levels = (len(c.levels) for c in columns if isinstance(c, CategoryColumn))
            width += sum(min(count, MOST_LEVELS) for count in levels)
        return self._trimmed(draw, _rows_for(width)).table

    def _trimmed(self, draw: Draw, size: int) -> Draw:
        table, order = draw.table, np.argsort(draw.priority, kind="stable")
        kept, has_classes = np.zeros(len(order), bool), draw.has_classes
        kept[order[:size]] = True
        if self.n_rows:
            kept &= draw.priority < _MARGIN * size / self.n_rows
        if has_classes:
            values, codes = table.spellings(table.find(self.target))
            if has_classes := len(values) <= MOST_CLASSES:
                order = order[np.argsort(codes[order], kind="stable")]
                turn = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
                kept[order[turn < _ROWS_PER_CLASS]] = True
        kept[: not kept.any()] = True  # One row carries the piece's types.
        return Draw(replace(table.take(kept), parent=None), draw.priority[kept], has_classes)


def _rows_for(width: int) -> int:
    return min(max(_MOST_CELLS // width, _FEWEST_ROWS), _MOST_ROWS)

"""Which columns a model reads, and as what. Decided once, at fit, and saved in the model file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from representer._types import Array
from representer.tables._arrow import distinct
from representer.tables.columns import CategoryColumn, Column, infer_quantity
from representer.tables.gaps import find_gaps
from representer.tables.levels import find_levels
from representer.tables.numbers import try_numbers
from representer.tables.table import Table, quote

# Text with a new level in this share of its cells names rows; it does not group them.
UNIQUE_SHARE = 0.9
# In a tiny table even a true category may never repeat.
FEWEST_IDENTIFIERS = 10


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not all(isinstance(c, Column) and isinstance(c.name, str) for c in self.columns):
            raise ValueError("a schema must hold named columns")
        if len({column.name for column in self.columns}) < len(self.columns):
            raise ValueError("the columns of a schema must have different names")

    @classmethod
    def infer(cls, table: Table, columns: Sequence[str]) -> "Schema":
        """Type these columns, leaving out with a note those that can teach nothing."""
        kept: list[Column] = []
        notes = []
        for name in dict.fromkeys(table.find_all(columns)):
            if quantity := infer_quantity(table, name):
                kept.append(quantity)
            elif _identifies_rows(table, name):
                notes.append(f"Left out column {quote(name)}: nearly every row has its own text.")
            elif levels := find_levels(table, name):
                kept.append(CategoryColumn(name, levels))
                if _is_mostly_numbers(table, name):
                    notes.append(f"Column {quote(name)} mixes numbers and text: it is a category.")
            else:
                notes.append(f"Left out column {quote(name)}: it has no values.")
        return cls(tuple(kept), tuple(notes))

    def parse(self, table: Table) -> Array:
        """One float per cell: a number, days since 1970, or a level's code (−1 if it is new).

        A gap is NaN. Columns are matched by name.
        """
        names = table.find_all([column.name for column in self.columns])
        values = np.empty((table.n_rows, len(names)), order="F")  # filled and used by column
        for index, (column, name) in enumerate(zip(self.columns, names, strict=True)):
            values[:, index] = column.parse(table, name)
        return values


def _identifies_rows(table: Table, name: str) -> bool:
    """Whether the column is like an ID or a comment."""
    spellings, index = distinct(table.text(name))
    filled = ~find_gaps(spellings)
    return bool(filled.sum() >= max(FEWEST_IDENTIFIERS, UNIQUE_SHARE * filled[index].sum()))


def _is_mostly_numbers(table: Table, name: str) -> bool:
    values, unreadable = try_numbers(table, name)
    return bool(0 < unreadable.sum() <= np.isfinite(values).sum())

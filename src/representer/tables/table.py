"""A table's cells, and what a message needs in order to point at one."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from representer._types import Array
from representer.errors import TableError
from representer.tables._arrow import TEXT, from_numpy, literal
from representer.tables.options import TYPES, Options

# Enough to recognise a cell or a list, and short enough to keep a message on a line or two.
LONGEST_QUOTE = 60
LONGEST_LIST = 8
# What autocorrect makes of quotes and hyphens, and what was typed.
TYPED = str.maketrans("‘’“”–—", "''\"\"--")


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns as they were read. A `Schema` says what their cells mean."""

    name: str
    data: pa.Table = field(repr=False)
    row_numbers: Array = field(repr=False)
    notes: tuple[str, ...] = ()
    separator: str | None = None  # of a text file, where it hints at the decimal mark
    has_header: bool = True
    parent: "Table | None" = field(default=None, repr=False)
    options: Options = field(default_factory=Options, repr=False)

    def __post_init__(self) -> None:
        repeated = [name for name, count in Counter(self.columns).items() if count > 1]
        if repeated:
            raise TableError(
                f"{self.name}: more than one column is called {quote_all(repeated)}. "
                "Give each column its own name."
            )

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.data.column_names)

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    @property
    def whole(self) -> "Table":
        """The table before any `take`. Its other rows may show how a cell is to be read."""
        return self.parent or self

    def take(self, row_indices: Sequence[int] | Array) -> "Table":
        """Some of the rows, by index or by mask. They keep their row numbers."""
        rows = np.arange(self.n_rows)[row_indices]
        data = self.data.take(from_numpy(rows))
        return replace(self, data=data, row_numbers=self.row_numbers[rows], parent=self.whole)

    def find(self, name: str) -> str:
        """The column with this name or, failing that, the one that differs in case or spacing."""
        return self.find_all([name])[0]

    def find_all(self, names: Sequence[str]) -> list[str]:
        """`find` for several names, with one error for all that are absent."""
        exact = set(self.columns)
        found = [[name] if name in exact else self._like(name) for name in names]
        absent = [name for name, columns in zip(names, found, strict=True) if not columns]
        if absent:
            listed = ", ".join(map(quote, absent))
            raise TableError(f"{self.name} has no column {listed}. {self._suggest(absent)}")
        for name, columns in zip(names, found, strict=True):
            if len(columns) > 1:
                raise TableError(
                    f"{self.name}: {quote(name)} could be any of the columns {quote_all(columns)}. "
                    "Spell it exactly."
                )
        return [columns[0] for columns in found]

    def declared(self, column: str) -> str | None:
        """The type that the user or the file gives a column: "number", "category" or "date"."""
        return next((kind for kind in TYPES if column in getattr(self.options, kind)), None)

    def cells(self, column: str) -> pa.Array:
        """A column in the type that it was stored with."""
        return self.data.column(column).combine_chunks()

    def text(self, column: str) -> pa.Array:
        """A column as text, with no space around a cell and with "" for null."""
        cells = self.cells(column)
        try:
            text = cells.cast(TEXT)
        except pa.ArrowException:
            raise TableError(
                f"{self.name}, column {quote(column)}: cells of type {quote(str(cells.type))} "
                "cannot be used. Turn them into numbers, dates or text, or drop the column."
            ) from None
        return pc.utf8_trim_whitespace(pc.coalesce(text, literal("")) if text.null_count else text)

    def reject(self, column: str, faulty: Array, problem: str) -> None:
        """Raise an error about the first cell that the mask marks, if it marks any."""
        if faulty.any():
            row = int(faulty.argmax())
            cell = quote(self.text(column)[row].as_py())
            place = f"{self.name}, row {self.row_numbers[row]:,}, column {quote(column)}"
            raise TableError(f"{place}: {cell} {problem}")

    def _like(self, name: str) -> list[str]:
        return [column for column in self.columns if fold(column) == fold(name)]

    def _suggest(self, absent: list[str]) -> str:
        if not self.has_header:
            return (
                f"No header was found, so its columns are {quote_all(self.columns)}. "
                "Add a first line that names them, or use these names."
            )
        by_key = {fold(column): column for column in self.columns}
        close = [key for name in absent for key in difflib.get_close_matches(fold(name), by_key)]
        if close:
            return f"The nearest it has: {quote_all([by_key[k] for k in dict.fromkeys(close)])}."
        return f"Its columns are {quote_all(self.columns)}."


def fold(text: str) -> str:
    """What is left of a name when case, spacing and typography are ignored."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(TYPED).casefold().split())


def printable(text: str) -> str:
    """Escape line breaks and terminal controls."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def quote(text: str) -> str:
    ellipsis = "…" if len(text) > LONGEST_QUOTE else ""
    return f'"{printable(text[:LONGEST_QUOTE])}{ellipsis}"'


def quote_all(texts: Sequence[str]) -> str:
    rest = len(texts) - LONGEST_LIST
    return ", ".join(map(quote, texts[:LONGEST_LIST])) + (f" and {rest:,} more" if rest > 0 else "")

"""What a letter needs of each reason: the row's own value, the points lost, and a sentence."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from representer._types import Array
from representer.errors import RepresenterError
from representer.functions.axes import GAP_LABEL
from representer.tables import Table, read_table
from representer.tables.arrow import TEXT, from_numpy
from representer.tables.table import fold, quote, quote_all

_UNWORDED = "{column}: {value}"


def wording_of(given: Any, columns: Sequence[str]) -> list[str] | None:
    """A sentence for each column, from a mapping or from a table of `column` and `wording`."""
    if given is None:
        return None
    where = "The wording"
    if not isinstance(given, Mapping):
        table = read_table(given, names := ["column", "wording"])
        where = os.fspath(given) if isinstance(given, str | os.PathLike) else where
        pairs = list(zip(*(table.text(n).to_pylist() for n in table.find_all(names)), strict=True))
        if len(given := dict(pairs)) < len(pairs):
            raise RepresenterError(f"{where} has two rows for one column. Keep one of them.")
    places = {fold(name): k for k, name in enumerate(columns)} | {
        n: k for k, n in enumerate(columns)
    }
    found = [_UNWORDED] * len(columns)
    for name, sentence in given.items():
        if (place := places.get(str(name), places.get(fold(str(name))))) is None:
            raise RepresenterError(
                f"{where} names {quote(str(name))}, which is not among the model's columns: "
                f"{quote_all(columns)}."
            )
        found[place] = str(sentence) or _UNWORDED
    return found


def cells_at(rows: Table, sources: Sequence[str | None], places: Array) -> Array:
    """The table's own text, of the source that each of `places` names. −1 names none."""
    found = np.full(places.shape, None, object)
    for place in np.unique(places[places >= 0]).tolist():
        if (source := sources[place]) is None or not rows.has(source):
            continue
        column = rows.with_zeros([source]).cells(rows.with_zeros([source]).find_all([source])[0])
        if not pa.types.is_nested(column.type):
            which = np.nonzero(places == place)
            texts = column.take(from_numpy(which[0])).cast(TEXT).to_pylist()
            found[which] = [
                GAP_LABEL if text is None or text.strip() in ("", "nan") else text.strip()
                for text in texts
            ]
    return found


def sentences(wording: Sequence[str], reasons: Array, places: Array, values: Array) -> Array:
    """Only the two fields are filled in, and in one pass, so that nothing else is interpreted."""

    def sentence(place: int, column: str, value: str | None) -> str | None:
        if place < 0:
            return None
        if value is None and wording[place] == _UNWORDED:
            return column
        return (value or "").join(
            p.replace("{column}", column) for p in wording[place].split("{value}")
        )

    return np.asarray(np.frompyfunc(sentence, 3, 1)(places, reasons, values))

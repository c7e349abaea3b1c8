"""A table's labelled rows as numbers, and the part of them that is kept to judge the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from representer._types import Array
from representer.errors import TableError
from representer.model.target import Target
from representer.rows.canonical import distinct_rows
from representer.rows.holdout import held_out_shares
from representer.tables import Scaling, Schema, Table
from representer.tables.table import quote

# One row in five judges the model, until that is more than the second number: more adds little.
_TEST_PARTS, _ENOUGH_TEST_ROWS = 5, 10_000


@dataclass(frozen=True)
class Examples:
    """Rows with a weight, which counts their copies. `y` is a class's number or a quantity."""

    X: Array
    y: Array
    weight: Array
    strata: Array
    group: Array

    @property
    def n_rows(self) -> int:
        return round(self.weight.sum())

    def copies(self) -> tuple[Array, Array]:
        """X and y, with each row as often as the table had it."""
        counts = self.weight.astype(int)
        return np.repeat(self.X, counts, axis=0), np.repeat(self.y, counts)

    def scaled(self, scaling: Scaling | None) -> "Examples":
        return self if scaling is None else replace(self, X=scaling.transform(self.X))

    def split(self, n_parts: int, seed: int) -> tuple["Examples", "Examples"]:
        """The rest, which has every class, and one of `n_parts` parts, which may be empty."""
        shares = held_out_shares(self.group, self.strata, self.weight, seed, n_parts, 1)
        held = np.round(self.weight * (shares[0] if shares else 0))
        return self._with(self.weight - held), self._with(held)

    def at_most(self, n_rows: int) -> "Examples":
        """About that many rows. Their order is already random, and each class keeps a few."""
        if len(self.y) <= n_rows:
            return self
        order = np.argsort(self.strata, kind="stable")
        place = np.empty_like(order)
        place[order] = np.arange(len(order)) - np.searchsorted(
            self.strata[order], self.strata[order]
        )
        return self._with(self.weight * ((np.arange(len(order)) < n_rows) | (place < _TEST_PARTS)))

    def _with(self, weight: Array) -> "Examples":
        kept = weight > 0
        group = np.unique(self.group[kept], return_inverse=True)[1]
        return Examples(self.X[kept], self.y[kept], weight[kept], self.strata[kept], group)


@dataclass(frozen=True)
class Prepared:
    """`tuning` rows make every choice. `judging` rows are the rest, or the validation table."""

    schema: Schema
    scaling: Scaling
    everything: Examples
    tuning: Examples
    judging: Examples
    n_rows_without_target: int
    notes: tuple[str, ...]


def prepare(
    table: Table, target: Target, drop: Sequence[str], validation: Table | None, seed: int
) -> Prepared:
    left_out = {target.name, *table.find_all(drop)}
    known, y = target.read(table)
    labelled = table.take(known)
    schema = Schema.infer(labelled, [name for name in table.columns if name not in left_out])
    if not schema.columns:
        raise TableError(" ".join([f"{table.name} has no column to learn from.", *schema.notes]))
    notes = [*table.notes, *_unlabelled(table, target.name, known), *target.notes, *schema.notes]

    everything = _distinct(schema.parse(labelled), y, target)
    if validation is None:
        n_parts = max(_TEST_PARTS, len(everything.y) // _ENOUGH_TEST_ROWS)
        tuning, judging = everything.split(n_parts, seed + 1)
    else:
        given, y_given = target.read(validation)
        if not given.any():
            raise TableError(f"{validation.name}: no row has a value in {quote(target.name)}.")
        if y_given.min() == y_given.max():
            raise TableError(f"{validation.name}: the target has a single class or value.")
        notes += [*validation.notes, *_unlabelled(validation, target.name, given)]
        tuning, judging = (
            everything,
            _distinct(schema.parse(validation.take(given)), y_given, target),
        )

    scaling = Scaling.fit(schema, everything.copies()[0])
    return Prepared(schema, scaling, everything, tuning, judging, int(np.sum(~known)), tuple(notes))


def _distinct(values: Array, y: Array, target: Target) -> Examples:
    rows = distinct_rows(values, y, np.ones(len(y)), classes=target.classes is not None)
    return Examples(values[rows.index], y[rows.index], rows.weight, rows.strata, rows.group)


def _unlabelled(table: Table, target: str, known: Array) -> list[str]:
    if known.all():
        return []
    count, first = np.sum(~known), table.row_numbers[known.argmin()]
    rows = f"row {first:,}" if count == 1 else f"the first is row {first:,}"
    return [
        f"{table.name}: left out {count:,} row{'s' * int(count > 1)} with no value in the target "
        f"{quote(target)} ({rows})."
    ]

"""A table's labelled rows as features, and the part of them that is kept to judge the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from representer._types import Array
from representer.errors import TableError
from representer.rows.canonical import distinct_rows
from representer.rows.holdout import held_out_shares
from representer.tables import Scaling, Schema, Table, match_labels, read_labels
from representer.tables.table import quote

# One row in five judges the model, until that is more than the second number: more adds little.
_TEST_PARTS, _ENOUGH_TEST_ROWS = 5, 10_000
# Numbers with more distinct values than this are a quantity, and text with more is an ID.
_MOST_NUMERIC_CLASSES, _MOST_CLASSES = 30, 1000


@dataclass(frozen=True)
class Examples:
    """Rows with a weight, which counts their copies. `y` is a class's number."""

    X: Array
    y: Array
    weight: Array
    strata: Array
    group: Array

    @property
    def n_rows(self) -> int:
        return round(self.weight.sum())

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

    target: str
    classes: Array
    schema: Schema
    scaling: Scaling
    everything: Examples
    tuning: Examples
    judging: Examples
    n_rows_without_target: int
    notes: tuple[str, ...]


def prepare(
    table: Table, target: str, drop: Sequence[str], validation: Table | None, seed: int
) -> Prepared:
    target, dropped = table.find(target), table.find_all(drop)
    labels = read_labels(table, target)
    _check_classes(table, target, labels.classes)
    labelled = table.take(labels.known)
    schema = Schema.infer(labelled, [c for c in table.columns if c != target and c not in dropped])
    if not schema.columns:
        raise TableError(" ".join([f"{table.name} has no column to learn from.", *schema.notes]))
    notes = [*table.notes, *_unlabelled(table, target, labels.known), *schema.notes]

    everything = _distinct(schema.parse(labelled), labels.codes)
    if validation is None:
        n_parts = max(_TEST_PARTS, len(everything.y) // _ENOUGH_TEST_ROWS)
        tuning, judging = everything.split(n_parts, seed + 1)
    else:
        given = match_labels(validation, target, labels.classes)
        if not given.known.any():
            raise TableError(f"{validation.name}: no row has a value in {quote(target)}.")
        notes += [*validation.notes, *_unlabelled(validation, target, given.known)]
        tuning, judging = (
            everything,
            _distinct(schema.parse(validation.take(given.known)), given.codes),
        )

    scaling = Scaling.fit(schema, np.repeat(everything.X, everything.weight.astype(int), axis=0))
    everything, tuning, judging = (
        replace(part, X=scaling.transform(part.X)) for part in (everything, tuning, judging)
    )
    n_unlabelled = int(np.sum(~labels.known))
    return Prepared(
        target,
        labels.classes,
        schema,
        scaling,
        everything,
        tuning,
        judging,
        n_unlabelled,
        tuple(notes),
    )


def _distinct(values: Array, y: Array) -> Examples:
    values = np.where(np.isnan(values), np.nan, values)  # Every gap gets the same bits.
    rows = distinct_rows(values, y, np.ones(len(y)), classes=True)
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


def _check_classes(table: Table, target: str, classes: Array) -> None:
    place = f"{table.name}, column {quote(target)}"
    if not len(classes):
        raise TableError(f"{place}: the target has no values.")
    if len(classes) == 1:
        raise TableError(
            f"{place}: the target has a single class, {quote(str(classes[0]))}. It needs two."
        )
    if len(classes) > (_MOST_NUMERIC_CLASSES if classes.dtype.kind in "iuf" else _MOST_CLASSES):
        raise TableError(f"{place}: {len(classes):,} different values are too many to be classes.")

"""From a table to examples, and which of them fit, choose and judge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from representer import _limits
from representer._types import Array
from representer.errors import RepresenterError, TableError
from representer.model.column_order import canonical_order
from representer.model.controls import Controls, read_offset, read_weights
from representer.model.examples import Examples
from representer.model.target import Target
from representer.tables import CategoryColumn, Scaling, Schema, Table, suspicions
from representer.tables.table import quote

# One row in five judges the model, until that is more than the second number: more adds little.
_PARTS, _ENOUGH_TEST_ROWS = 5, 10_000
# Whole weights with at most this mean count rows. Others, such as exposures or survey weights,
# would claim far more evidence than the table has, so they are scaled to a mean of 1.
_MOST_MEAN_COUNT = 5


@dataclass(frozen=True)
class Holdout:
    """At most one of these. With none, rows are held out at random."""

    table: Table | None
    by_time: str | None
    by_group: str | None

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.table, self.by_time, self.by_group)) > 1:
            raise RepresenterError("Give only one of --validation, --by-time and --by-group.")

    @property
    def column(self) -> str | None:
        return self.by_group if self.by_time is None else self.by_time


@dataclass(frozen=True)
class Prepared:
    """A model fitted to `tuning` is judged on `judging`.

    If there are `choosing` rows, settings are those that do best on them when fitted to `fitting`.
    Otherwise `fitting` is `tuning`, and the estimators hold rows out of it themselves.
    """

    schema: Schema
    scaling: Scaling
    order: Array  # The canonical order of the schema's columns.
    everything: Examples
    tuning: Examples
    judging: Examples
    fitting: Examples
    choosing: Examples | None
    n_rows_without_target: int
    notes: tuple[str, ...]
    weight_unit: float  # What the table's weights were divided by.


def prepare(
    table: Table,
    target: Target,
    drop: Sequence[str],
    controls: Controls,
    holdout: Holdout,
    seed: int,
    is_sample: bool,
) -> Prepared:
    special = [
        name for name in (controls.weight, controls.offset, holdout.column) if name is not None
    ]
    if target.name in table.find_all(special):
        raise RepresenterError(f"The target {quote(target.name)} cannot have a second role.")
    left_out = {target.name, *table.find_all([*drop, *special])}
    known, y = target.read(table)
    labelled = table.take(known)
    _limits.FEATURES.check(len(table.columns) - len(left_out), table.name)
    schema = Schema.infer(labelled, [name for name in table.columns if name not in left_out])
    if not schema.columns:
        raise TableError(" ".join([f"{table.name} has no column to learn from.", *schema.notes]))
    values, is_classes = schema.parse(labelled), target.classes is not None
    unlabelled = [] if is_sample else _unlabelled(table, target.name, known)
    notes = [*table.notes, *unlabelled, *target.notes]
    notes += [f"From the sample: {note}" if is_sample else note for note in schema.notes]
    notes += suspicions(labelled, schema, values, target.name, y, is_classes)

    weight, counts, unit = _weights(labelled, controls.weight, [])
    order = canonical_order(values, counts * (weight > 0))

    def examples(rows: Table, values: Array, y: Array, key: Array) -> Examples:
        offset = np.zeros(len(y)) + controls.sign * read_offset(rows, controls.offset)
        return Examples.of(
            values, y, offset, key, *_weights(rows, controls.weight, notes)[:2], is_classes, order
        )

    everything = examples(labelled, values, y, _keys(labelled, holdout))
    _require_classes(everything, target, f"{table.name}: the rows that have weight")
    n_parts, choosing = max(_PARTS, len(everything.y) // _ENOUGH_TEST_ROWS), None
    if holdout.table is not None:
        given = holdout.table.with_missing(schema.missing)
        has_target, y = target.read(given)
        if len(np.unique(y)) < 2:
            raise TableError(f"{given.name}: {quote(target.name)} has a single value, or none.")
        notes += [*given.notes, *_unlabelled(given, target.name, has_target)]
        given = given.take(has_target)
        fitting = tuning = everything
        judging = choosing = examples(given, schema.parse(given), y, 0.0 * y)
    elif holdout.column is None:
        fitting, judging = tuning, _ = everything.split_at_random(n_parts, seed + 1)
    else:
        luck = None if holdout.by_group is None else seed
        tuning, judging = everything.split_by_key(n_parts, luck)
        fitting, choosing = tuning.split_by_key(_PARTS, luck)
        if not choosing.n_rows:
            raise TableError(
                f"{table.name}: validating by {quote(holdout.column)} needs three values of it."
            )
        _require_classes(fitting, target, f"Split by {quote(holdout.column)}, the rows left to fit")

    scaling = Scaling.fit(schema, everything.as_in_the_table())
    _limits.FEATURES.check(len(scaling.sources), f"{table.name}, with its categories encoded,")
    parts = everything, tuning, judging, fitting, choosing
    return Prepared(schema, scaling, order, *parts, int(np.sum(~known)), tuple(notes), unit)


def _weights(table: Table, column: str | None, notes: list[str]) -> tuple[Array, Array, float]:
    """Each row's weight, how many rows it counts as, and what the column was divided by."""
    ones = np.ones(table.n_rows)
    if column is None:
        return ones, ones, 1.0
    if not (weight := read_weights(table, column)).any():
        raise TableError(f"{table.name}, column {quote(table.find(column))}: every weight is zero.")
    if zeros := int(np.sum(weight == 0)):
        notes.append(f"{table.name}: rows with a weight of zero were left out ({zeros:,}).")
    mean = float(np.sort(weight[weight > 0]).mean())
    are_counts = mean <= _MOST_MEAN_COUNT and not (weight % 1).any()
    return (weight, weight, 1.0) if are_counts else (weight / mean, ones, mean)


def _keys(table: Table, holdout: Holdout) -> Array:
    if holdout.column is None:
        return np.zeros(table.n_rows)
    name = table.find(holdout.column)
    if holdout.by_group is not None:
        texts = np.array(table.text(name).to_pylist())
        keys = np.where(texts == "", np.nan, np.unique(texts, return_inverse=True)[1])
    else:
        schema = Schema.infer(table, [name])
        if not schema.columns or isinstance(schema.columns[0], CategoryColumn):
            raise TableError(
                f"{table.name}, column {quote(name)}: --by-time needs dates or numbers."
            )
        keys = schema.parse(table)[:, 0]
    table.reject(name, np.isnan(keys), "is a gap, but validation by this column needs every value.")
    return keys


def _require_classes(rows: Examples, target: Target, which: str) -> None:
    if target.classes is not None and len(absent := np.delete(target.classes, np.unique(rows.y))):
        raise TableError(f"{which} have none of the class {quote(str(absent[0]))}.")


def _unlabelled(table: Table, target: str, known: Array) -> list[str]:
    if known.all():
        return []
    count, first = np.sum(~known), table.row_numbers[known.argmin()]
    rows = f"row {first:,}" if count == 1 else f"the first is row {first:,}"
    return [
        f"{table.name}: left out {count:,} row{'s' * int(count > 1)} with no value in the target "
        f"{quote(target)} ({rows})."
    ]

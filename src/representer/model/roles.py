"""The part that each column plays in a fit, and what an analyst would query about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from representer._types import Array
from representer.errors import RepresenterError
from representer.model.controls import Controls
from representer.model.holding_out import Holdout
from representer.model.target import Target
from representer.tables import DateColumn, Schema, Table, suspicions
from representer.tables.dependence import group_notes, time_note
from representer.tables.table import quote


@dataclass(frozen=True)
class Roles:
    """What the user has said of the table's columns, and what the learner can take."""

    target: Target
    drop: Sequence[str]
    controls: Controls
    holdout: Holdout
    takes_features: bool
    takes_calendar: bool
    takes_weak_words: bool = False

    @property
    def is_open(self) -> bool:
        """Whether the target is a quantity of which the user has said nothing."""
        return self.target.classes is None and self.target.is_open and not self.controls.inputs

    def inputs(self, table: Table) -> list[str]:
        roles = self.controls.weight, *self.controls.inputs, self.holdout.column
        special = table.find_all([name for name in roles if name is not None])
        if self.target.name in special:
            raise RepresenterError(
                f"The target {quote(self.target.name)} cannot have a second role."
            )
        left_out = {self.target.name, *special, *table.find_all(self.drop)}
        return [name for name in table.columns if name not in left_out]


def queries(
    table: Table, roles: Roles, schema: Schema, values: Array, y: Array, followed: list[int]
) -> Iterator[str]:
    target, holdout = roles.target, roles.holdout
    is_classes, name = target.classes is not None, table.find(target.name)
    yield from suspicions(table, schema, values, target.name, y, is_classes)
    if holdout.table is None and holdout.column is None:
        yield from (time_note(schema.columns[j].name) for j in followed[:1])
        dates = {column.name for column in schema.columns if isinstance(column, DateColumn)}
        keys = [column for column in table.columns if column not in {name, *dates}]
        yield from group_notes(table, keys, schema, values, y, is_classes)

"""What a method is asked to do, checked against the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from representer import _limits
from representer._types import Array
from representer.errors import RepresenterError
from representer.model.controls import Controls
from representer.model.target import Target
from representer.tables import CategoryColumn, Schema, Table
from representer.tables.table import quote

# Checked before any tuning, and so before equal rows are merged.
_ROW_LIMITS = {"klr": _limits.FULL_ROWS, "svm": _limits.DUAL_ROWS}


@dataclass(frozen=True)
class Request:
    """Columns are places in the schema."""

    n_classes: int  # Zero for a quantity.
    has_offset: bool  # With two classes. A quantity's offset is simply subtracted.
    max_points: int | None
    categorical: frozenset[int]
    directions: Mapping[int, int]

    def in_order(self, order: Array) -> "Request":
        """For the columns X[:, order]."""
        place = {column: k for k, column in enumerate(order.tolist())}
        directions = {place[column]: sign for column, sign in self.directions.items()}
        return replace(
            self,
            categorical=frozenset(map(place.__getitem__, self.categorical)),
            directions=directions,
        )


def request_for(
    method: str,
    target: Target,
    schema: Schema,
    table: Table,
    controls: Controls,
    max_points: int | None,
    increasing: Sequence[str],
    decreasing: Sequence[str],
) -> Request:
    n_classes = 0 if target.classes is None else len(target.classes)
    if method == "boost" and not n_classes:
        raise RepresenterError(
            f"The method boost is for classes, and {quote(target.name)} is a quantity. Use anova."
        )
    if limit := _ROW_LIMITS.get(method):
        limit.check(table.n_rows, f"With the method {method}, {table.name}")
    has_offset = bool(n_classes) and controls.offset is not None
    if has_offset and method not in ("ivm", "klr", "anova"):
        raise RepresenterError(f"With classes, --offset needs ivm, klr or anova, and not {method}.")
    if (increasing or decreasing) and method != "anova":
        raise RepresenterError("--increasing and --decreasing need --method anova.")
    if (increasing or decreasing) and n_classes > 2:
        raise RepresenterError(
            f"--increasing and --decreasing need two classes or a quantity, not {n_classes}."
        )

    places = {column.name: place for place, column in enumerate(schema.columns)}
    categorical = frozenset(places[c.name] for c in schema.columns if isinstance(c, CategoryColumn))
    directions: dict[int, int] = {}
    for names, sign in ((increasing, controls.sign), (decreasing, -controls.sign)):
        for name in table.find_all(names):
            if name not in places:
                raise RepresenterError(f"Column {quote(name)} is not among the model's inputs.")
            if places[name] in categorical:
                raise RepresenterError(
                    f"Column {quote(name)} is an unordered category, so it cannot be monotone."
                )
            if directions.setdefault(places[name], sign) != sign:
                raise RepresenterError(f"Column {quote(name)} cannot both increase and decrease.")
    return Request(n_classes, has_offset, max_points, categorical, directions)

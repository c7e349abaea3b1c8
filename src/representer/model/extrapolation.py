"""Carry a straight effect on past the training rows, where a table would stay level."""

from dataclasses import replace

import numpy as np

from representer._types import Array
from representer.functions.axes import NumberAxis
from representer.functions.terms import Term
from representer.learners import Fit
from representer.model.finishing import scorer_of
from representer.model.preparing import Prepared
from representer.model.scoring import Scorer
from representer.splits.base import by_function
from representer.tables import DateColumn

# A column's effect is the mean score at this many of its values, over this many rows.
_VALUES, _ROWS = 13, 40
# Fewer distinct values cannot tell a line from a curve.
_FEWEST_VALUES = 5
# An effect is a line if one explains this share of it. Seasons blur that of a date.
_STRAIGHT, _STRAIGHT_IN_TIME = 0.98, 0.9
# A line goes on only if its rise is this share of the scores' deviation,
_NOTABLE = 0.1
# and then for this many times the range of the middle 90% of its values. A wild value adds nothing
# to that range, and so cannot take the score far.
_REACH = 20
# The columns with the largest effects are tried, up to this many, as each takes a scoring.
_MOST_COLUMNS = 50


def with_lines(fitted: Fit, data: Prepared, values: Array, of_numbers: bool) -> Fit:
    """Those of dates go on for as long again as these rows span. Past its reach, each is level."""
    scorer, rows, columns = scorer_of(fitted, data), values[:_ROWS], data.schema.columns
    sizes = np.array([np.inf if isinstance(column, DateColumn) else 0.0 for column in columns])
    for term in fitted.function.readable_terms() if of_numbers else ():
        (j,) = term.columns
        sizes[j] += term(rows).var() * (
            columns[j].has_range and isinstance(term.axes[0], NumberAxis)
        )
    least_rise, function = _NOTABLE * scorer.scores(rows).std(axis=0).max(), fitted.function
    for j in np.argsort(-sizes, kind="stable")[
        : min(_MOST_COLUMNS, np.count_nonzero(sizes))
    ].tolist():
        cells, is_date = values[~np.isnan(values[:, j]), j], isinstance(columns[j], DateColumn)
        if len(np.unique(cells)) < _FEWEST_VALUES or np.abs(cells).max() > 1e100:
            continue
        edge = 0.02 * is_date
        slope = _slope(
            scorer, rows, j, np.quantile(cells, np.linspace(edge, 1 - edge, _VALUES)), is_date
        )
        low, high, middle = cells.min(), cells.max(), np.ptp(np.quantile(cells, [0.05, 0.95]))
        if np.abs(slope).max() * middle <= least_rise:
            continue
        knots = np.array(
            [high, 2 * high - low]
            if is_date
            else [low - _REACH * middle, low, high, high + _REACH * middle]
        )
        table = np.multiply.outer(np.append(knots - knots.clip(low, high), 0), slope)
        if (np.diff(knots) > 0).all():
            function = function.plus(Term((NumberAxis(j, knots),), table, 0 * table))
    return replace(fitted, function=function)


def _slope(scorer: Scorer, rows: Array, column: int, probes: Array, is_date: bool) -> Array:
    """Of each of the function's outputs along a column, or zero unless its effect is a line."""
    grid = np.tile(rows, (len(probes), 1, 1))
    grid[:, :, column] = probes[:, None]
    scores = scorer.scores(grid.reshape(-1, rows.shape[1]))
    effect = by_function(scores).reshape(len(probes), len(rows), -1).mean(axis=1)
    probes, effect = probes - probes.mean(), effect - effect.mean(axis=0)
    slope = probes @ effect / (probes @ probes + 1e-300)
    share = _STRAIGHT_IN_TIME if is_date else _STRAIGHT
    is_straight = slope @ (probes @ effect) > share * np.sum(effect**2)
    return np.reshape(is_straight * slope, scores.shape[1:])

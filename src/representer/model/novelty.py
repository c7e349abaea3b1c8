"""What a later time or a new group adds to the width of an interval."""

from collections.abc import Sequence

import numpy as np

from representer._types import Array
from representer.data import Data
from representer.functions.axes import Axis, CategoryAxis, NumberAxis
from representer.functions.terms import Term, Terms
from representer.model.backtests import Outcome
from representer.model.dependence import Dependence
from representer.model.finishing import scorer_of
from representer.model.preparing import Prepared
from representer.model.scoring import Scorer

# Intervals widen up to these horizons, as shares of the training rows' span.
_HORIZONS = np.array([0, 0.002, 0.01, 0.03, 0.1, 0.2, 0.4, 1, 3])
# The later rows are cut into up to this many periods, of at least as many rows.
_PERIODS = 12


def recentred(errors: Array, values: Array, n_held: int, dependence: Dependence) -> Array:
    """The first rows are of a few periods or groups, which share an error whose sign is chance.

    That of each period is taken off, as `widened` allows for it. Groups make up for theirs in
    their spread, which the fitted ones show as well as the held.
    """
    errors, held = errors.copy(), errors[:n_held]
    if dependence.time is None:
        squares = max(np.mean(held**2), np.mean(errors**2))
        errors[:n_held] = (held - held.mean()) * np.sqrt(squares / (held.var() + 1e-300))
        return errors
    times, count = values[:n_held, dependence.time], min(_PERIODS, n_held // _PERIODS)
    periods = np.searchsorted(np.quantile(times, np.arange(1, count) / max(count, 1)), times)
    errors[:n_held] -= np.bincount(periods, held)[periods] / np.bincount(periods)[periods]
    return errors


def widened(
    spread: Terms,
    errors: Array,
    scorer: Scorer,
    data: Prepared,
    drift: float,
    backtests: Sequence[Outcome],
) -> Terms:
    """The log of the spread of these errors, with tables for the time and the group.

    The variance at a horizon is that of a random walk with this `drift`, or what the backtest
    showed if that is more. Up to half of the latter comes at once, and the rest grows.
    """
    noise, dependence = float(np.mean(errors**2)) + 1e-300, data.dependence
    tests = {
        bool(o.test.holdout.by_time): (*o.test[1:3], scorer_of(o.finished, data)) for o in backtests
    }
    tests |= {True: (data.training, data.judging, scorer)} if dependence.is_told else {}
    if (j := dependence.time) is not None and not data.everything.encoding.is_dateless:
        end = np.nanmax(times := data.everything.values[:, j])
        ahead = (end - np.nanmin(times)) * _HORIZONS
        fitted, held, model = tests.get(True, (None, data.judging, scorer))
        squares, by_score = _squares(model, held)
        added = drift * by_score / noise * ahead
        if fitted:
            horizons = held.values[:, j] - np.nanmax(fitted.values[:, j])
            excess = squares.mean() / noise - 1
            soonest = (
                squares[~(horizons > np.nanquantile(horizons, 1 / _PERIODS))].mean() / noise - 1
            )
            at_once = min(max(soonest, 0), excess / 2) * (ahead > 0)
            added = np.fmax(added, at_once + (excess - at_once) * ahead / np.nanmean(horizons))
        if (np.diff(end + ahead) > 0).all():
            spread = _with_variance(spread, NumberAxis(j, end + ahead), np.append(added, 0))
    if (j := dependence.known_groups) is not None and False in tests:
        codes, (_, held, model) = np.arange(float(data.schema.n_levels[j])), tests[False]
        added = max(_squares(model, held)[0].mean() / noise - 1, 0) * np.array([0, 1, 1])
        spread = _with_variance(spread, CategoryAxis(j, codes, np.zeros(len(codes), int)), added)
    return spread


def _squares(scorer: Scorer, rows: Data) -> tuple[Array, float]:
    """The squared errors in the spread's units, and what a unit of the score's would add."""
    family, mean = scorer.family, scorer.estimates(rows.values, rows.offset)
    unit = np.maximum(mean, 1e-100) ** family.spread_exponent
    by_score = np.mean((mean**family.has_factors / unit) ** 2)
    return ((rows.target - mean) / unit) ** 2, float(by_score)


def _with_variance(spread: Terms, axis: Axis, shares: Array) -> Terms:
    logs = np.log1p(np.column_stack([shares, shares])) / 2
    return spread.plus(Term((axis,), logs, 0 * logs))

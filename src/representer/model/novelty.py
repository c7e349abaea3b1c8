"""What a later time or a new group adds to the width of an interval."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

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
# The widening is right for intervals of this coverage, and near enough for others.
_COVERAGE = 0.9
# One series shows only a few independent stretches, so its drift is known this roughly.
_DRIFT_DOF = 4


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
    z: Array,
    scorer: Scorer,
    data: Prepared,
    drift: float,
    backtests: Sequence[Outcome],
) -> Terms:
    """The log of the spread, with tables for the time and the group. `z` are errors over it.

    The variance at a horizon is that of a random walk with this `drift`, or what the backtest
    showed if that is more. Up to half of the latter comes at once, and the rest grows.
    """
    noise, dependence, tables = _reach(z) + 1e-300, data.dependence, spread
    tests = {
        bool(o.test.holdout.by_time): (*o.test[1:3], scorer_of(o.finished, data)) for o in backtests
    }
    tests |= {True: (data.training, data.judging, scorer)} if dependence.is_told else {}
    if (j := dependence.time) is not None and not data.everything.encoding.is_dateless:
        end = np.nanmax(times := data.everything.values[:, j])
        ahead = (end - np.nanmin(times)) * _HORIZONS
        fitted, held, model = tests.get(True, (None, data.judging, scorer))
        errors, by_score = _standardised(model, held, spread)
        rate = drift * np.mean(by_score**2) * stdtrit(_DRIFT_DOF, (1 + _COVERAGE) / 2) ** 2
        added = rate / noise * ahead
        if fitted:
            horizons = held.values[:, j] - np.nanmax(fitted.values[:, j])
            soonest = errors[~(horizons > np.nanquantile(horizons, 1 / _PERIODS))]
            excess, early = (_reach(own) / noise - 1 for own in (errors, soonest))
            at_once = min(max(early, 0), excess / 2) * (ahead > 0)
            added = np.fmax(added, at_once + (excess - at_once) * ahead / np.nanmean(horizons))
        if (np.diff(end + ahead) > 0).all():
            tables = _with_variance(tables, NumberAxis(j, end + ahead), np.append(added, 0))
    if (j := dependence.known_groups) is not None and False in tests:
        codes, (_, held, model) = np.arange(float(data.schema.n_levels[j])), tests[False]
        excess = max(_reach(_standardised(model, held, spread)[0]) / noise - 1, 0)
        axis = CategoryAxis(j, codes, np.zeros(len(codes), int))
        tables = _with_variance(tables, axis, np.array([0, excess, excess]))
    return tables


def _reach(z: Array) -> float:
    """The square of an interval's half width. Variances would mislead, as the tails may differ."""
    return float(np.quantile(z**2, _COVERAGE))


def _standardised(scorer: Scorer, rows: Data, spread: Terms) -> tuple[Array, Array]:
    """The errors over their spread, and what a unit of error in the score would add to those."""
    family, mean = scorer.family, scorer.estimates(rows.values, rows.offset)
    below, above = np.exp(spread(np.column_stack([rows.values, mean]))).T
    unit = (
        np.where(rows.target < mean, below, above)
        * np.maximum(mean, 1e-100) ** family.spread_exponent
    )
    return (rows.target - mean) / unit, mean**family.has_factors / unit


def _with_variance(spread: Terms, axis: Axis, shares: Array) -> Terms:
    logs = np.log1p(np.column_stack([shares, shares])) / 2
    return spread.plus(Term((axis,), logs, 0 * logs))

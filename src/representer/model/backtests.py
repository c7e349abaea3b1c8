"""Judge a model on later rows or new groups, if it found a time or a group by itself.

A model that is good on shuffled rows may have learnt to tell the groups apart. If it then loses on
new groups to one that was made for them, that one scores their rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from representer._types import Array
from representer.data import Data
from representer.functions.gated import Gated
from representer.learners import Fit, Learner
from representer.model.baseline import fit_baseline
from representer.model.finishing import quality_of
from representer.model.holding_out import Backtest
from representer.model.preparing import Prepared
from representer.model.reference import Baseline
from representer.model.summary import Quality
from representer.model.trends import NO_BACKTEST, backtest_of_rules
from representer.solvers.watch import Deadline

# A model for new groups must save this share of the loss on them to be worth keeping.
_WORTH_A_MODEL = 0.01

# It makes a fit to some rows ready for rows beyond them.
Finish = Callable[[Fit, Data], Fit]
# It fits the model for new groups to some rows.
Fallback = Callable[[Data], Fit]


class Outcome(NamedTuple):
    test: Backtest
    fitted: Fit
    quality: Quality
    fallback: Fallback | None = None  # If that is what was judged.
    rules: Array = NO_BACKTEST  # How each way of carrying trends did.


def backtested(
    learner: Learner, tuned: Fit, data: Prepared, finish: Finish, deadline: Deadline
) -> Iterator[Outcome]:
    """With the settings of the tuned model, fitted to earlier rows or to other groups."""
    for test in data.backtests:
        if deadline.passed():
            return
        linear = fit_baseline(test.fitted, data.scaling, None)

        def judged(fitted: Fit, test: Backtest = test, linear: Baseline = linear) -> Outcome:
            fitted, split = finish(fitted, test.fitted), replace(data, judging=test.held)
            return Outcome(test, fitted, quality_of(fitted, linear, split, test.holdout))

        outcome = judged(fitted := learner.refit(tuned, test.fitted, deadline))
        if test.holdout.by_time:
            outcome = outcome._replace(rules=backtest_of_rules(fitted, data, *test[1:]))
        if test.holdout.by_group and (simple := learner.for_new_groups(tuned)):
            rows = replace(_anonymous(test.fitted, data), validation=_anonymous(test.held, data))
            other = judged(chosen := simple.tune(rows, deadline))
            if other.quality.loss < (1 - _WORTH_A_MODEL) * outcome.quality.loss:
                outcome = other._replace(
                    fallback=partial(_refitted, simple, chosen, data, finish, deadline)
                )
        if not deadline.reached:
            yield outcome


def with_fallback(fitted: Fit, rows: Data, data: Prepared, outcomes: list[Outcome]) -> Fit:
    """If the model has no column that names the groups, every row is taken to be of a new one."""
    for fallback in filter(None, (each.fallback for each in outcomes)):
        if (column := data.dependence.known_groups) is None:
            return fallback(rows)
        return replace(fitted, function=Gated(column, fitted.function, fallback(rows).function))
    return fitted


def _refitted(
    learner: Learner, tuned: Fit, data: Prepared, finish: Finish, deadline: Deadline, rows: Data
) -> Fit:
    """Of stored rows, the sample will do."""
    rows = replace(rows, store=None, n_stored=0)
    return finish(learner.refit(tuned, _anonymous(rows, data), deadline), rows)


def _anonymous(rows: Data, data: Prepared) -> Data:
    """Clustered by group, and with no column that names it."""
    values, dependence = rows.values.copy(), data.dependence
    if dependence.known_groups is not None:
        values[:, dependence.known_groups] = np.nan
    return replace(rows, values=values).encoded(clusters=dependence.groups)

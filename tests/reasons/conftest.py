from functools import cache

import numpy as np
import pandas as pd
import pytest

import representer as rp
from tests.recipes import fit_with
from tests.samples import loans


@pytest.fixture(scope="session")
def training():
    """Gaps in a number and in a category, a date, a constant, and three kinds of target."""
    table, rng = loans(240), np.random.default_rng(1)
    table.loc[::17, "job"] = None
    table["opened"] = pd.date_range("2020-01-01", periods=240).strftime("%Y-%m-%d")
    table["branch"] = 7.0
    mixed = (table.age - 45) / 10 * np.where(table.job == "driver", 1, -1)
    table["loss"] = 100 * mixed + table.income.fillna(0) / 500 + rng.normal(0, 10, 240)
    table["grade"] = pd.qcut(table.loss, 3, labels=["a", "b", "c"]).astype(str)
    return table


@pytest.fixture(scope="session")
def fitted(training):
    @cache
    def fit(method, target, **options):
        others = [name for name in ("outcome", "grade", "loss") if name != target]
        if method == "ivm" and target == "outcome":  # It is additive, and these tests need points.
            return fit_with("chosen", training.drop(columns=others), target, **options)
        return rp.fit(training.drop(columns=others), target, method=method, **options)

    return fit


@pytest.fixture
def rows(training):
    table = training.iloc[1:8].reset_index(drop=True)
    table.loc[0, "income"], table.loc[1, "job"], table.loc[2, "job"] = np.nan, None, "astronaut"
    table.loc[3, "age"], table.loc[4, "age"] = np.nan, 300
    return table

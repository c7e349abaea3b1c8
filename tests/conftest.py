from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data is not in ../shared/data")
    return SHARED


@dataclass
class Mixture:
    X: np.ndarray
    y: np.ndarray
    grid: np.ndarray
    prob: np.ndarray
    marginal: np.ndarray

    def test_error(self, model):
        return self.marginal @ np.where(model.predict(self.grid) == 1, 1 - self.prob, self.prob)


@pytest.fixture(scope="session")
def mixture(shared):
    rows, grid = (
        pd.read_csv(shared / "book" / f"{name}.csv") for name in ("mixture", "mixture-grid")
    )
    X, points = (frame[["x1", "x2"]].to_numpy() for frame in (rows, grid))
    return Mixture(X, rows.y.to_numpy(), points, grid.prob.to_numpy(), grid.marginal.to_numpy())

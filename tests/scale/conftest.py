import logging

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from tests.samples import classes


@pytest.fixture(scope="module")
def client():
    """Two workers, in processes of their own."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def table():
    """Long enough for two parts of a store. It has a category and gaps."""
    (X, y), rng = classes(70_000), np.random.default_rng(0)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(job=rng.choice(["x", "y"], len(y)))
    frame["y"] = np.where((y == 1) ^ (frame.job == "x"), "bad", "good")
    frame.loc[::50, "c"] = np.nan
    return frame


@pytest.fixture
def save_parts(tmp_path):
    def save(*frames):
        (folder := tmp_path / "data").mkdir()
        for k, frame in enumerate(frames):
            frame.to_parquet(folder / f"part-{9 + k}.parquet", index=False)
        (folder / "_SUCCESS").touch()
        return folder

    return save

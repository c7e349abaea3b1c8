"""`rp.fit` on 39 tables that it was not built on, over the better of CatBoost and a linear model.

The peers' losses are those in the data's index. Results are kept in `beyond.json`.
"""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import representer as rp
from benchmarks.data import FOLDER
from benchmarks.measure import print_table, summary_of
from benchmarks.suite import in_parallel, keep, loss_of

RESULTS = Path(__file__).with_name("beyond.json")
_KINDS = {
    "shuffled": "shuffled",
    "wide": "wide or text",
    "text": "wide or text",
    "time": "later rows",
    "group": "new groups",
}


def index() -> pd.DataFrame:
    tables = pd.read_csv(FOLDER / "beyond" / "index.csv", index_col="name")
    return tables.assign(peer=tables[["catboost_loss", "linear_loss"]].min(axis=1))


def problem(name: str) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """The training part, the test part, and the options for `rp.fit`."""
    train, test = (
        pd.read_parquet(FOLDER / "beyond" / f"{name}.{p}.parquet") for p in ("train", "test")
    )
    return train, test, json.loads(index().options[name])


def loss_on(model: rp.Model, test: pd.DataFrame) -> float:
    predict = model.predict if model.classes is None else model.predict_proba
    return loss_of(predict(test.drop(columns="target")), test.target, model.classes)


def run(names: Sequence[str]) -> None:
    kept = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    keep(RESULTS, kept := kept | dict(zip(names, in_parallel(_figures, names), strict=True)))
    results = pd.DataFrame(kept).T.join(index().kind.map(_KINDS))
    print_table("Our loss over the better peer's", _summaries(results))


def _figures(name: str) -> dict[str, float]:
    train, test, options = problem(name)
    start = time.perf_counter()
    model = rp.fit(train, "target", n_jobs=1, **options)
    seconds, ratio = time.perf_counter() - start, loss_on(model, test) / index().peer[name]
    return {"ratio": ratio, "fit": seconds, "points": model.n_points_}


def _summaries(results: pd.DataFrame) -> Iterator[dict[str, str]]:
    for kind in dict.fromkeys(_KINDS.values()):
        if len(own := results.ratio[results.kind == kind]):
            yield {"tables": kind} | summary_of(own.to_dict())

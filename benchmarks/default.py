"""`rp.fit` with no options against three tuned peers, on every table.

Results are kept in `results.json`, so one table can be run again and the rest still be shown.
"""

import json
import math
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from matplotlib.figure import Figure

import representer as rp
from benchmarks import peers
from benchmarks.data import CLASSIFICATION, REGRESSION, frames
from benchmarks.measure import against, print_table, timed
from benchmarks.peers import Result

RESULTS = Path(__file__).with_name("results.json")
FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "default.png"
MODELS = {"ours": "representer", "svm": "tuned SVM", "nystroem": "Nystroem", "lightgbm": "LightGBM"}

Results = dict[str, dict[str, Result]]


def run(names: list[str], with_peers: bool = True) -> None:
    kept = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for name in names:
        own = kept.setdefault(name, {})
        found = _peers(name) if with_peers or not own else {}
        own |= {model: asdict(result) for model, result in (found | {"ours": _ours(name)}).items()}
        own["size"] = list(map(len, frames(name)))
        RESULTS.write_text(json.dumps(kept, indent=1) + "\n")
    order = [name for name in CLASSIFICATION + REGRESSION if "ours" in kept.get(name, {})]
    sizes = {name: kept[name]["size"] for name in order}
    results = {name: {model: Result(**kept[name][model]) for model in MODELS} for name in order}
    print_table("Ours / tuned SVM / Nystroem / LightGBM", map(_row, results.items()))
    print_table(
        "Targets", [{"measure": k, "result": v} for k, v in _targets(results, sizes).items()]
    )
    _draw(results)


def _peers(name: str) -> dict[str, Result]:
    svm = peers.svm(name)
    return {
        "svm": svm,
        "nystroem": peers.nystroem(name, **svm.settings),
        "lightgbm": peers.lightgbm(name),
    }


def _ours(name: str) -> Result:
    train, test = frames(name)
    y = np.array(test.pop("target").tolist())
    rp.fit(train[:1000], "target", validation=train[:1000], max_points=8)  # Loads compiled loops.
    fitting, model = timed(lambda: rp.fit(train, "target"))
    predicting, _ = timed(lambda: model.predict(test))
    settings = model.summary.settings | {"knots": model.describe().get("knots", 0)}
    return Result(*peers.quality(model, test, y), model.n_points_, fitting, predicting, settings)


def _row(item: tuple[str, dict[str, Result]]) -> dict[str, str]:
    name, results = item

    def each(field: str, form: str, unit: float = 1) -> str:
        values = (getattr(result, field) for result in results.values())
        return " / ".join("–" if value is None else format(unit * value, form) for value in values)

    return {
        "data": name,
        "log loss, or RMSE": each("loss", ",.0f" if results["ours"].loss > 100 else ".4f"),
        "error, %": each("error", ".2f", 100) if name in CLASSIFICATION else "",
        "points": each("points", ",").rsplit(" / ", 2)[0],
        "fit, s": each("fit_seconds", ".1f"),
        "predict, ms": each("predict_seconds", ".1f", 1000),
        "SVM's g, C": "{g:g}, {C:g}".format(**results["svm"].settings),
    }


def _targets(results: Results, sizes: dict[str, list[int]]) -> dict[str, str]:
    classes, quantities = (
        [n for n in kind if n in results] for kind in (CLASSIFICATION, REGRESSION)
    )

    def ratios(field: str, peer: str, names: list[str] = classes) -> dict[str, float]:
        """The peer's figure over ours."""
        pairs = {name: (results[name][peer], results[name]["ours"]) for name in names}
        return {n: getattr(a, field) / getattr(b, field) for n, (a, b) in pairs.items()}

    def mean(found: dict[str, float], target: float) -> str:
        value = geometric_mean(found.values() or [math.nan])
        return against(f"{value:.2f}×", f"{target:g}×", value >= target)

    def least(found: dict[str, float], target: float) -> str:
        name, value = min(found.items(), key=lambda item: item[1], default=("none", math.nan))
        return against(f"{value:.2f}× on {name}", f"{target:.3g}×", value >= target)

    errors = {n: (results[n]["ours"].error, results[n]["svm"].error) for n in classes}
    worse = [
        name
        for name, (ours, svm) in errors.items()
        if ours > svm + max(0.003, math.sqrt(svm * (1 - svm) / sizes[name][1]))
    ]
    lower = sum(ours < svm for ours, svm in errors.values())
    large = [name for name in classes if sizes[name][0] >= 5000]
    return {
        "error over the SVM's by 0.3 points and a standard error": against(
            ", ".join(worse) or "none", "none", not worse
        ),
        "error below the SVM's": against(
            f"{lower} of {len(errors)}", "half", 2 * lower >= len(errors)
        ),
        "fewer points, mean": mean(ratios("points", "svm"), 20),
        "lower log loss than the SVM, least from 5,000 rows": least(
            ratios("loss", "svm", large), 1
        ),
        "lower log loss than LightGBM, mean": mean(ratios("loss", "lightgbm"), 1),
        "lower log loss than LightGBM, least": least(ratios("loss", "lightgbm"), 1 / 1.03),
        "faster than the grid search, mean": mean(ratios("fit_seconds", "svm"), 5),
        "faster than the grid search, least": least(ratios("fit_seconds", "svm"), 1),
        "predicts faster than the SVM, mean": mean(ratios("predict_seconds", "svm"), 10),
        "predicts faster than LightGBM, least": least(ratios("predict_seconds", "lightgbm"), 1),
        "lower RMSE than the SVR, least": least(ratios("loss", "svm", quantities), 1),
        "fewer points than the SVR, least": least(ratios("points", "svm", quantities), 10),
        "lower RMSE than LightGBM, mean": mean(ratios("loss", "lightgbm", quantities), 1),
    }


def _draw(results: Results) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    across = {"points": "points", "fit_seconds": "seconds to fit and tune"}
    for axes, (field, label) in zip(figure.subplots(1, 2), across.items(), strict=True):
        for k, (model, title) in enumerate(MODELS.items()):
            places = {
                name: (getattr(own[model], field), own[model].loss / own["svm"].loss)
                for name, own in results.items()
                if getattr(own[model], field)
            }
            if places:
                axes.scatter(*zip(*places.values(), strict=True), c=f"C{k}", s=18, label=title)
        axes.set(xscale="log", yscale="log", xlabel=label, ylabel="test loss over the tuned SVM's")
    axes.legend(title="a dot for each table")
    figure.savefig(FIGURE, dpi=90)

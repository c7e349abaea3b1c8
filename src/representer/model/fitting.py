"""`rp.fit`: read, encode, tune, judge on rows that chose nothing, and refit on every row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from representer._compute.threads import using
from representer.errors import RepresenterError
from representer.model.examples import Examples, Prepared, prepare
from representer.model.methods import METHODS
from representer.model.model import Model
from representer.model.quality import baseline_quality, measure
from representer.model.request import Request, request_for
from representer.model.summary import Quality, Summary
from representer.model.target import Target
from representer.model.tuning import Tuner
from representer.solvers.watch import Deadline, listening
from representer.tables import read_table


def fit(
    table: Any,
    target: str,
    *,
    method: str = "ivm",
    task: str | None = None,
    drop: str | Sequence[str] = (),
    increasing: str | Sequence[str] = (),
    decreasing: str | Sequence[str] = (),
    validation: Any = None,
    max_points: int | None = None,
    max_time: float | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    progress: Callable[[float, str], None] | None = None,
) -> Model:
    """Fit a tuned model of `target` on a table's other columns.

    Parameters
    ----------
    table, validation : a path, or a pandas, Polars or Arrow table
        With `validation`, its rows choose the settings and give the quality figures.
    method : "ivm", "klr", "svm", "anova", "spline" or "boost"
    task : "classification" or "regression", in place of the guess from the target's values
    drop : names of columns to leave out
    increasing, decreasing : with "anova", columns with which the score may only rise, or only fall
    max_points : the most points that the model may keep
    max_time : seconds after which the best model so far is returned
    n_jobs : threads, by default as many as BLAS may use
    random_state : the same seed gives the same model
    progress : called with a rough share of the work done, and a line of status
    """
    _check_options(method, task, max_points, max_time, random_state)
    target, deadline, bar = str(target), Deadline(max_time), _Progress(progress)
    with using(n_jobs), listening(bar.status):
        bar.step(0.0, "Reading")
        source = read_table(table, [target])
        given = None if validation is None else read_table(validation, [target])
        goal = Target.infer(source, target, task)
        data = prepare(source, goal, _names(drop), given, random_state)
        request = request_for(
            method, goal, data.schema, source, max_points, _names(increasing), _names(decreasing)
        )
        judging = data.judging if data.judging.n_rows else data.tuning

        bar.step(0.05, "Fitting the baseline")
        baseline = baseline_quality(data.tuning, judging, data.scaling, request.n_classes, max_time)
        scaling = None if method == "anova" else data.scaling  # Its terms take columns as they are.
        units = _Units() if request.n_classes else _Units.of(data.tuning)
        chooser = None if given is None else units.standard(data.judging.scaled(scaling))
        rows = units.standard(data.tuning.scaled(scaling))
        tuned = METHODS[method](Tuner(rows, chooser, random_state, deadline, bar.fit), request)
        scores = units.restored(tuned.fitted.function)(judging.scaled(scaling).X)
        estimates = tuned.fitted.link.probabilities(scores) if request.n_classes else scores

        bar.step(0.92, "Refitting on every row")
        final = tuned.refit(units.standard(data.everything.scaled(scaling)))

    summary = Summary(
        table=source.name,
        n_rows=data.everything.n_rows,
        n_rows_without_target=data.n_rows_without_target,
        seed=int(random_state),
        settings=final.settings | _directions(data, request),
        path={name: column for name, column in tuned.path.items() if name != "support"},
        quality=Quality(
            _source(data, given is not None), judging.n_rows, measure(estimates, judging), baseline
        ),
        timed_out=deadline.reached,
        notes=data.notes,
    )
    function = units.restored(final.function)
    return Model(
        method, goal.name, goal.classes, data.schema, scaling, function, final.link, summary
    )


def _directions(data: Prepared, request: Request) -> dict[str, list[str]]:
    named = {
        word: [
            data.schema.columns[j].name for j, given in request.directions.items() if given == sign
        ]
        for word, sign in (("increasing", 1), ("decreasing", -1))
    }
    return {word: names for word, names in named.items() if names}


@dataclass(frozen=True)
class _Units:
    """A quantity is fitted in standard units, so that ε and the search for λ suit any table."""

    mean: float = 0
    spread: float = 1

    @classmethod
    def of(cls, rows: Examples) -> "_Units":
        y = rows.copies()[1]
        return cls(float(y.mean()), float(y.std()) or 1.0)

    def restored(self, function: Any) -> Any:
        return function if self == _Units() else function.rescaled(self.spread, self.mean)

    def standard(self, rows: Examples) -> Examples:
        return rows if self == _Units() else replace(rows, y=(rows.y - self.mean) / self.spread)


def _source(data: Prepared, has_validation: bool) -> Any:
    return "validation" if has_validation else "held-out" if data.judging.n_rows else "training"


def _names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _check_options(method: str, task: Any, max_points: Any, max_time: Any, seed: Any) -> None:
    if method not in METHODS:
        raise RepresenterError(f"The method must be one of {', '.join(METHODS)}, not {method!r}.")
    if task not in (None, "classification", "regression"):
        raise RepresenterError(f"The task must be classification or regression, not {task!r}.")
    if max_points is not None and method not in ("ivm", "spline"):
        raise RepresenterError(f"The method {method} cannot limit its points. Use ivm for that.")
    if max_points is not None and not (isinstance(max_points, Integral) and int(max_points) > 0):
        raise RepresenterError(f"max_points must be a whole number above zero, not {max_points!r}.")
    if max_time is not None and not (isinstance(max_time, Real) and float(max_time) >= 0):
        raise RepresenterError(f"max_time must be a number of seconds, not {max_time!r}.")
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise RepresenterError(f"The seed must be a whole number from 0 to 2³² − 1, not {seed!r}.")


class _Progress:
    """The number of fits is not known ahead, so each closes a part of the distance that is left."""

    def __init__(self, callback: Callable[[float, str], None] | None) -> None:
        self.callback = callback or (lambda share, status: None)
        self.share, self.ceiling, self.title = 0.0, 0.0, ""

    def step(self, share: float, title: str, ceiling: float = 0.0) -> None:
        self.share, self.ceiling, self.title = max(share, self.share), ceiling, title
        self.callback(self.share, title)

    def fit(self, is_trial: bool) -> None:
        self.step(*((0.1, "Choosing the width", 0.5) if is_trial else (0.5, "Fitting", 0.92)))

    def status(self, status: str) -> None:
        self.share += max(0.0, self.ceiling - self.share) / 25
        self.callback(self.share, f"{self.title}: {status}")

"""The two halves of an estimator with a `loss`: what it predicts, apart from how it is solved."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from representer import losses
from representer._compute.threads import using
from representer._types import Array
from representer.estimators import _checks, _problem
from representer.estimators._base import KernelMachine, most_probable, parameters
from representer.estimators._problem import Problem
from representer.losses import Loss, Multinomial, OneVersusRest
from representer.rows.lazy import lazy_on_dask
from representer.solvers.watch import Deadline

_FOR_CLASSES = {
    "deviance": losses.Deviance,
    "hinge": losses.Hinge,
    "squared_hinge": losses.SquaredHinge,
    "exponential": losses.Exponential,
    "squared": losses.Squared,
}
_FOR_QUANTITIES = {
    "squared": losses.Squared,
    "huber": losses.Huber,
    "epsilon_insensitive": losses.EpsilonInsensitive,
    "quantile": losses.Quantile,
    "poisson": losses.Poisson,
}


@dataclass(frozen=True)
class Posed:
    problem: Problem
    loss: Loss  # As a solver sees it, with the classes by rank.
    columns: Array  # The solver's function for each of ours.


class _WithLoss:
    loss: Any
    loss_: Loss


@parameters
class LossMachine(_WithLoss, KernelMachine):
    lam: float | str = "auto"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Fit. Without `X_val`, some rows are held out for choices, and rejoin the final fit."""
        self._validate_params()
        deadline = Deadline(self.max_time)
        with using(self.n_jobs):
            posed = self._pose(X, y, sample_weight, X_val, y_val)
            posed.problem.check_definite()
            self._solve(posed, deadline)
        self.timed_out_ = deadline.reached
        return self

    def _pose(self, *data: Any) -> Posed:
        """Check the arguments of `fit`, and set `loss_`."""
        raise NotImplementedError

    def _targets(self, y: Array, weight: Array) -> tuple[Array, Array]:
        """Further targets and weights, as `loss_` takes them."""
        raise NotImplementedError

    def _solve(self, posed: Posed, deadline: Deadline) -> None:
        raise NotImplementedError


@parameters
class LossClassifier(ClassifierMixin, LossMachine):
    reference: Any = None
    class_weight: Any = None

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """The score of `classes_[1]` for two classes, and otherwise a score for each class."""
        scores = self._scores(X)
        return self.loss_.scores(scores) if isinstance(self.loss_, Multinomial) else scores

    @available_if(lambda self: self._gives_probabilities())
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        """A column of probabilities for each of `classes_`."""
        scores = self._scores(X)
        return self.loss_.probabilities(scores)

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """The most probable class."""
        scores = self.predict_proba(X) if self._gives_probabilities() else self.decision_function(X)
        return most_probable(self.classes_, scores)

    def _gives_probabilities(self) -> bool:
        return self.loss.has_probabilities if isinstance(self.loss, Loss) else self.loss != "hinge"

    def _pose(self, *data: Any) -> Posed:
        loss, problem = _resolve(self.loss, _FOR_CLASSES), _problem.classification(self, *data)
        self.classes_, names, rank = problem.classes, problem.classes.tolist(), problem.rank
        is_deviance = isinstance(loss, losses.Deviance)
        if self.reference is not None and not (is_deviance and self.reference in names):
            raise ValueError(
                f"reference={self.reference!r} needs the deviance, and a class from {names}."
            )
        if len(names) == 2:
            self.loss_ = loss
            return Posed(problem, loss, np.arange(1))
        if self.reference is None:
            self.loss_ = Multinomial(len(names)) if is_deviance else OneVersusRest(loss, len(names))
            return Posed(problem, self.loss_, rank)
        self.loss_ = Multinomial(len(names), place := names.index(self.reference))
        others = np.delete(rank, place)
        return Posed(
            problem, Multinomial(len(names), int(rank[place])), others - (others > rank[place])
        )

    def _targets(self, y: Array, weight: Array) -> tuple[Array, Array]:
        codes, n_classes = _problem.codes_of(y, self.classes_, "y"), len(self.classes_)
        totals = np.bincount(codes, weight, n_classes)
        factors = _checks.class_factors(self.class_weight, self.classes_, totals)
        return _problem.encode(codes, np.arange(n_classes)), weight * factors[codes]


@parameters
class LossRegressor(RegressorMixin, LossMachine):
    loss: Any = "squared"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", losses.Poisson())
        return tags

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """What the loss estimates: a mean, or a quantile."""
        scores = self._scores(X)
        return self.loss_.predict(scores)

    def _pose(self, *data: Any) -> Posed:
        self.loss_, problem = _resolve(self.loss, _FOR_QUANTITIES), _problem.regression(self, *data)
        self.loss_.check_targets(problem.y)
        return Posed(problem, self.loss_, np.arange(1))

    def _targets(self, y: Array, weight: Array) -> tuple[Array, Array]:
        return _checks.check_quantities(y, "y"), weight


def _resolve(loss: Any, named: dict[str, Any]) -> Loss:
    if isinstance(loss, str) and loss in named:
        return named[loss]()
    misplaced = {*_FOR_CLASSES.values(), *_FOR_QUANTITIES.values()} - set(named.values())
    if not isinstance(loss, Loss) or loss.n_functions != 1 or type(loss) in misplaced:
        raise ValueError(
            f"loss must be one of {list(named)}, or a Loss of that kind, not {loss!r}."
        )
    return loss

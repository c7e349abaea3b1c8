"""What the estimators share: scoring with a fitted expansion, and the logistic family's link."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from representer._compute.threads import using
from representer._types import Array
from representer.estimators import _checks
from representer.estimators._problem import Problem
from representer.expansion import Expansion
from representer.losses import Deviance, Loss, Multinomial
from representer.solvers.path import Stage


class KernelMachine(BaseEstimator):
    """An estimator whose fitted function is an `Expansion`."""

    kernel: Any
    n_jobs: int | None
    expansion_: Expansion

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = _checks.is_precomputed(self.kernel)
        return tags

    @property
    def n_points_(self) -> int:
        return len(self.expansion_.coef)

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "expansion_")
        X = _checks.check_rows(self, X)
        with using(self.n_jobs):
            return finite_scores(self.expansion_, X)


class LogisticMachine(ClassifierMixin, KernelMachine):
    """A classifier whose loss gives its probabilities."""

    reference: Any
    classes_: Array
    loss_: Loss

    def decision_function(self, X: Any) -> Array:
        """The score of `classes_[1]` for two classes, and otherwise a score for each class."""
        scores = self._scores(X)
        return self.loss_.scores(scores) if isinstance(self.loss_, Multinomial) else scores

    def predict_proba(self, X: Any) -> Array:
        """A column of probabilities for each of `classes_`."""
        scores = self._scores(X)
        return self.loss_.predict(scores)

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def _adopt_classes(self, problem: Problem) -> tuple[Loss, Array]:
        """Set `classes_` and `loss_`. Returns the loss as a solver sees it, with the classes by
        rank, and the solver's function for each of ours."""
        names, rank = problem.classes.tolist(), problem.rank
        if self.reference is not None and self.reference not in names:
            raise ValueError(f"reference={self.reference!r} is not one of the classes {names}.")
        self.classes_ = problem.classes
        if len(names) == 2:
            self.loss_ = Deviance()
            return self.loss_, np.arange(1)
        if self.reference is None:
            self.loss_ = Multinomial(len(names))
            return self.loss_, rank
        reference = names.index(self.reference)
        self.loss_ = Multinomial(len(names), reference)
        others = np.delete(rank, reference)
        return Multinomial(len(names), int(rank[reference])), others - (others > rank[reference])


def finite_scores(f: Expansion, X: Any) -> Array:
    scores = f(X)
    if not np.isfinite(scores).all():
        row = np.argwhere(~np.isfinite(scores))[0, 0]
        raise ValueError(f"The kernel is not finite at row {row} of X. Check that row's values.")
    return scores


def path_of(stages: Sequence[Stage], problem: Problem) -> dict[str, Any]:
    """Columns in the manner of `cv_results_`, with an entry for each stage of a fit."""
    return {
        "lam": np.array([stage.lam for stage in stages]),
        "n_points": np.array([len(stage.support) for stage in stages], np.intp),
        "objective": np.array([stage.objective for stage in stages]),
        "validation_loss": np.array([stage.validation_loss for stage in stages]),
        "support": [problem.index[stage.support] for stage in stages],
    }


def warn_unconverged(what: str) -> None:
    warnings.warn(what, ConvergenceWarning, stacklevel=4)

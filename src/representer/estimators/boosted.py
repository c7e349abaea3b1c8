"""Boosting."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from sklearn.base import is_classifier
from sklearn.utils import get_tags
from sklearn.utils._param_validation import HasMethods, StrOptions
from sklearn.utils.validation import check_is_fitted

from representer._types import Array
from representer.data import Data
from representer.estimators import _checks, _rows
from representer.estimators._base import Classifier, KernelMachine, finite, most_probable
from representer.functions.stages import lead
from representer.kernels import Kernel
from representer.learners import Boosting, Learner


@dataclass(eq=False, repr=False)
class BoostedClassifier(Classifier):
    """A sum of weak learners, f = Σⱼ gⱼ, fitted one stage at a time.

    Parameters
    ----------
    n_stages : int
        The most stages. A perfect vote, or a learner no better than chance, ends the fit sooner.
    weak_learner : "stump", "kernel", a `Kernel` or a scikit-learn classifier
        With a kernel, a stage is a + b·K(·, z) for one row z. "kernel" is radial, with γ at
        1 / Σ weighted column variances.
    loss : "exponential" or "deviance"
    algorithm : "auto", "real" or "discrete"
        Whether a stage gives scores or a vote. "auto" is real where the learner allows it.
    learning_rate : float
        Every stage is multiplied by it.
    early_stopping : "auto" or bool
        Keep the number of stages with the best validation loss. "auto" does if `X_val` is given.
        Without it, True holds rows out to choose the number, and then refits on all the rows.
    class_weight : dict or "balanced", optional
    max_time : float, optional
        Seconds after which the stages so far are returned, and `timed_out_` is set.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    random_state : int, RandomState or None

    Attributes
    ----------
    function_ : Stumps, KernelStages or LearnerStages
        f. For stumps, `function_.tables` has each column's `thresholds` and `values`.
    loss_ : Loss
        Its `probabilities` of f are `predict_proba`.
    estimator_weights_, estimator_errors_ : array
        Each stage's multiplier, and the weighted error of its own vote.
    path_ : dict
        The mean `training_loss` and `validation_loss` after each stage that was tried.
    n_stages_, classes_, timed_out_
    """

    n_stages: int = 200
    _: KW_ONLY
    weak_learner: Any = "stump"
    loss: str = "exponential"
    algorithm: str = "auto"
    learning_rate: float = 1.0
    early_stopping: bool | str = "auto"
    class_weight: Any = None
    max_time: float | None = None
    n_jobs: int | None = None
    random_state: Any = 0

    _parameter_constraints: ClassVar[dict[str, Any]] = _checks.CONSTRAINTS | {
        "n_stages": [_checks.COUNT],
        "weak_learner": [StrOptions({"stump", "kernel"}), Kernel, HasMethods(["fit", "predict"])],
        "loss": [StrOptions({"exponential", "deviance"})],
        "algorithm": [StrOptions({"auto", "real", "discrete"})],
        "learning_rate": [_checks.POSITIVE],
        "early_stopping": [StrOptions({"auto"}), "boolean"],
    }

    _function = "function_"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = (
            self._is_built_in() or get_tags(self.weak_learner).input_tags.sparse
        )
        return tags

    def margins(self, X: Any, y: Any) -> Array:
        """yf / Σⱼ max|gⱼ|, from −1 to 1, and positive where a row is classified correctly.

        With three classes or more, yf is the lead of the row's class over the best other.
        """
        codes = self._codes(X, y)
        return lead(self.decision_function(X), codes) / self.function_.sizes.sum()

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """`decision_function` after each stage."""
        X = self._checked(X)
        return map(finite, self.function_.staged(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """`predict_proba` after each stage."""
        return (self.loss_.probabilities(f) for f in self.staged_decision_function(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each stage."""
        return (most_probable(self.classes_, p) for p in self.staged_predict_proba(X))

    def staged_margins(self, X: Any, y: Any) -> Iterator[Array]:
        """`margins` after each stage."""
        codes = self._codes(X, y)
        stages = zip(self.staged_decision_function(X), self.function_.sizes.cumsum(), strict=True)
        return (lead(f, codes) / bound for f, bound in stages)

    def _codes(self, X: Any, y: Any) -> Array:
        check_is_fitted(self, "function_")
        return _checks.Classes(self.classes_).targets(_rows.check_pair(self, X, y)[1], "y")

    def _is_built_in(self) -> bool:
        return not hasattr(self.weak_learner, "__sklearn_tags__")

    def _check_learner(self) -> None:
        learner, name = self.weak_learner, type(self.weak_learner).__name__
        if _checks.is_precomputed(learner):
            raise ValueError(
                "A weak learner cannot be a precomputed kernel. Give the kernel itself."
            )
        if isinstance(learner, str | Kernel):
            if learner != "stump" and self.algorithm == "discrete":
                raise ValueError('A kernel function gives no vote. Use algorithm="real".')
        elif self._is_built_in() or not is_classifier(learner):
            raise ValueError(f"weak_learner must be a scikit-learn classifier, and {name} is not.")
        elif self.algorithm == "real" and not hasattr(learner, "predict_proba"):
            raise ValueError(f'{name} has no predict_proba. Use algorithm="discrete".')

    def _learner(self, data: Data) -> tuple[Learner, Data]:
        self._check_learner()
        weak, is_given = self.weak_learner, data.validation is not None
        if self._is_built_in() and weak != "stump":
            named = KernelMachine("rbf" if weak == "kernel" else weak)
            weak = _checks.resolve_kernel(named, data.X, data.count)
        has_scores = self._is_built_in() or hasattr(weak, "predict_proba")
        return Boosting(
            n_stages=self.n_stages,
            learning_rate=float(self.learning_rate),
            weak_learner=weak,
            exponential=self.loss == "exponential",
            discrete=self.algorithm == "discrete" or not has_scores,
            early_stopping=is_given if self.early_stopping == "auto" else bool(self.early_stopping),
            seed=_checks.seed_of(self.random_state),
        ), data

"""A caller's data as the solvers want it: checked, merged, and in canonical order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from representer._compute.matrices import is_sparse, to_dense
from representer._types import Array, Matrix
from representer.estimators import _checks
from representer.expansion import Expansion
from representer.kernels import Kernel, Precomputed
from representer.kernels.given import Lookup
from representer.rows import MemoryRows
from representer.rows.canonical import distinct_rows
from representer.rows.holdout import validation_shares


@dataclass(frozen=True)
class Problem:
    """Distinct rows. Two classes are −1 and +1 in `y`, and more are numbered by `rank`."""

    X: Matrix
    y: Array
    weight: Array
    kernel: Kernel
    index: Array  # The caller's number for each row.
    group: Array  # Equal for rows with equal X.
    classes: Array
    rank: Array  # Each class's place in an order that ignores its name.
    strata: Array  # The rank of each row's class.
    factors: Array  # Each class's weight.
    validation: tuple[Matrix, Array, Array] | None = None

    def rows(self) -> MemoryRows:
        return MemoryRows(self.X, self.y, self.weight)

    def folds(self, seed: int) -> list[MemoryRows]:
        """The rows, once for each way of holding some out."""
        if self.validation is not None:
            return [MemoryRows(self.X, self.y, self.weight, validation=self.validation)]
        counts = self.weight / self.factors[np.argsort(self.rank)][self.strata]
        shares = validation_shares(self.group, self.strata, counts, seed)
        return [MemoryRows(self.X, self.y, self.weight, share) for share in shares] or [self.rows()]

    def public(self, f: Expansion, columns: Array) -> Expansion:
        """A solver's result as the caller sees it. `columns` puts its functions in order."""
        kernel = Precomputed() if isinstance(f.kernel, Lookup) else f.kernel
        intercept = np.asarray(f.intercept)[columns]
        if len(columns) == 1:
            return Expansion(kernel, f.points, f.coef[:, 0].copy(), float(intercept[0]))
        return Expansion(kernel, f.points, np.ascontiguousarray(f.coef[:, columns]), intercept)


def classification(
    estimator: Any, X: Any, y: Any, sample_weight: Any, X_val: Any = None, y_val: Any = None
) -> Problem:
    """The problem that `fit` was given. A class with no weight is as if absent."""
    X, y = validate_data(estimator, X, y, accept_sparse="csr", dtype=np.float64)
    check_classification_targets(y)
    labels, codes = np.unique(y, return_inverse=True)
    counts = _checks.check_weight(sample_weight, len(y))
    factors = _checks.class_factors(estimator.class_weight, labels, np.bincount(codes, counts))
    present = np.bincount(codes, counts) * factors > 0
    if present.sum() < 2:
        found = f"one class, {labels[present].tolist()[0]!r}" if present.any() else "no class"
        raise ValueError(f"y has {found}, among rows with weight. At least two classes are needed.")

    codes, counts = np.where(present, present.cumsum() - 1, 0)[codes], counts * present[codes]
    X = _checks.dense_if_cheap(_checks.tidy(X))
    distinct = distinct_rows(X, codes, counts, classes=True)
    rank, codes = np.empty(present.sum(), np.intp), codes[distinct.index]
    rank[codes] = distinct.strata
    classes, factors = labels[present], factors[present]
    rows, kernel = _rows_and_kernel(estimator, X, distinct.index, distinct.weight)
    problem = Problem(
        X=rows,
        y=encode(codes, rank),
        weight=distinct.weight * factors[codes],
        kernel=kernel,
        index=distinct.index,
        group=distinct.group,
        classes=classes,
        rank=rank,
        strata=distinct.strata,
        factors=factors,
    )
    if X_val is None and y_val is None:
        return problem
    X_val, y_val = check_pair(estimator, X_val, y_val, "_val")
    codes = codes_of(y_val, classes, "y_val")
    return _with_validation(problem, X_val, encode(codes, rank), factors[codes])


def check_pair(estimator: Any, X: Any, y: Any, suffix: str = "") -> tuple[Matrix, Array]:
    """Further rows for an estimator that has seen its training rows."""
    if X is None or y is None:
        raise ValueError(f"Give both X{suffix} and y{suffix}.")
    check_consistent_length(X, y)
    return _checks.check_rows(estimator, X), column_or_1d(y)


def codes_of(y: Array, classes: Array, name: str) -> Array:
    labels, inverse = np.unique(y, return_inverse=True)
    place = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in place]:
        raise ValueError(f"{name} has {unknown[0]!r}, which is not a class of the training rows.")
    return np.array([place[label] for label in labels.tolist()])[inverse]


def encode(codes: Array, rank: Array) -> Array:
    return 2.0 * codes - 1 if len(rank) == 2 else rank[codes].astype(float)


def alike(X: Matrix, other: Matrix) -> Matrix:
    """X, stored as `other` is."""
    if not is_sparse(other):
        return to_dense(X)
    from scipy import sparse

    return sparse.csr_array(X)


def _rows_and_kernel(
    estimator: Any, X: Matrix, index: Array, weight: Array
) -> tuple[Matrix, Kernel]:
    if not _checks.is_precomputed(estimator.kernel):
        rows = X[index]
        return rows, _checks.resolve_kernel(estimator, rows, weight)
    return index[:, None].astype(float), lookup(X)


def lookup(X: Matrix) -> Lookup:
    if X.shape[0] != X.shape[1]:
        raise ValueError(f"A precomputed kernel must be a square matrix, not of shape {X.shape}.")
    return Lookup(to_dense(X))


def _with_validation(problem: Problem, X: Matrix, y: Array, weight: Array) -> Problem:
    if not isinstance(problem.kernel, Lookup):
        return replace(problem, validation=(alike(X, problem.X), y, weight))
    square = problem.kernel.matrix
    numbers = len(square) + np.arange(len(y), dtype=float)[:, None]
    kernel = Lookup(np.vstack([square, to_dense(X)]))
    return replace(problem, kernel=kernel, validation=(numbers, y, weight))

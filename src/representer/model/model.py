"""A table's encoding with a fitted function: what `fit` returns, and what a model file holds."""

import os
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from representer._compute.threads import spans
from representer._types import Array
from representer.errors import ModelFileError, RepresenterError
from representer.expansion import Expansion
from representer.formats import model_file
from representer.losses import Loss
from representer.model.saved_types import TYPES
from representer.model.summary import Summary
from representer.stages import Stumps
from representer.tables import Scaling, Schema, Table, read_table
from representer.terms import Terms
from representer.voting import PairwiseExpansion, Votes

# Features made at a time when scoring, so that memory does not grow with rows × features.
_FEATURES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Its methods take a path, or a pandas, Polars or Arrow table, and match columns by name."""

    method: str
    target: str
    classes: Array | None  # None for a quantity.
    schema: Schema
    scaling: Scaling | None  # None if the function takes the schema's values as they are.
    function: Expansion | PairwiseExpansion | Terms | Stumps
    link: Loss | Votes
    summary: Summary

    def __post_init__(self) -> None:
        if self.scaling is not None and not self.scaling.suits(self.schema):
            raise ValueError("its columns do not match their scaling")
        expected = (1,) if self.classes is None else (1, len(self.classes))
        if self._estimate(np.zeros((1, len(self.schema.columns)))).shape != expected:
            raise ValueError("its classes do not match its coefficients")

    @property
    def classes_(self) -> Array:
        if self.classes is None:
            raise AttributeError(f"{self.target!r} is a quantity, so the model has no classes.")
        return self.classes

    @property
    def n_points_(self) -> int:
        return (
            len(self.function.coef)
            if isinstance(self.function, Expansion | PairwiseExpansion)
            else 0
        )

    def predict_proba(self, table: Any) -> Array:
        """A row for each of the table's, and a column for each of `classes_`."""
        if self.classes is None:
            raise RepresenterError(f"{self.target!r} is a quantity, so it has no probabilities.")
        return self._estimates(table)

    def predict(self, table: Any) -> Array:
        """Each row's most probable class, or its estimated quantity."""
        return self.score_columns(table)["prediction"]

    def score_columns(self, table: Any) -> dict[str, Array]:
        """What `representer predict` writes: `prediction`, then `p_<class>` for each class."""
        estimates = self._estimates(table)
        if self.classes is None:
            return {"prediction": estimates}
        by_class = {f"p_{name}": estimates[:, k] for k, name in enumerate(self.classes.tolist())}
        return {"prediction": self.classes[estimates.argmax(axis=1)], **by_class}

    def _read(self, table: Any) -> Table:
        return read_table(table, [column.name for column in self.schema.columns], scoring=True)

    def _estimates(self, table: Any) -> Array:
        values = self.schema.parse(self._read(table))
        n_features = values.shape[1] if self.scaling is None else len(self.scaling.sources)
        n_pairs = 1 if self.classes is None else len(self.classes) ** 2 // 2
        parts = spans(len(values), _FEATURES_AT_ONCE // max(n_features, n_pairs))
        return np.concatenate([self._estimate(values[part]) for part in parts])

    def _estimate(self, values: Array) -> Array:
        scores = self.function(values if self.scaling is None else self.scaling.transform(values))
        if self.classes is None and isinstance(self.link, Loss):
            return self.link.predict(scores)
        return self.link.probabilities(scores)

    def describe(self) -> dict[str, Any]:
        """What `representer show --json` prints."""
        summary = asdict(self.summary)
        del summary["path"]
        return {
            "method": self.method,
            "target": self.target,
            "task": "regression" if self.classes is None else "classification",
            "classes": None if self.classes is None else self.classes.tolist(),
            "features": [column.name for column in self.schema.columns],
            "points": self.n_points_,
            **self._parts(),
            "holds_training_rows": self.n_points_ > 0,
            **summary,
        }

    def _parts(self) -> dict[str, Any]:
        """What a function that has no points is made of."""
        if isinstance(self.function, Stumps):
            return {"stages": len(self.function)}
        if not isinstance(self.function, Terms):
            return {}
        names = [column.name for column in self.schema.columns]
        terms = [" × ".join(names[j] for j in term.columns) for term in self.function.terms]
        return {"terms": terms, "knots": self.function.n_knots}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. Its points are training rows, so treat it as you treat the table."""
        save(self, path)

    def __repr__(self) -> str:
        return f"<Model {self.method} of {self.target!r}, {self.n_points_:,} points>"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a `Model` or a fitted estimator to a file, atomically and without pickle."""
    if not isinstance(model, Model):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)
    model_file.write(model, path, TYPES)


def load(path: str | os.PathLike[str]) -> Any:
    """The `Model` or estimator in a model file. Loading never runs code from the file."""
    model = model_file.read(path, TYPES)
    if not hasattr(model, "predict") or isinstance(model, Loss):
        raise ModelFileError(f"{os.fspath(path)} is damaged: it holds no model.")
    return model

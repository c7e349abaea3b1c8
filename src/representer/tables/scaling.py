"""Turn parsed values into features of comparable size, as a kernel needs them.

The fields of these classes are saved in model files.
"""

import math
from dataclasses import dataclass

import numpy as np

from representer._types import Array
from representer.tables.columns import CategoryColumn
from representer.tables.schema import Schema

# Rarer levels share one feature, so that a postcode does not add thousands.
MOST_LEVELS = 100
# In standard deviations: beyond any real value, yet its square is finite in float32.
FARTHEST = 1e12
NO_FEATURE = -1
# Rows transformed at a time, so that writing column by column stays within the cache.
BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Standardise:
    """(value − mean) / spread, with the median for a gap. No spread gives 0."""

    median: float
    mean: float
    spread: float
    marks_gaps: bool  # whether a second feature is 1 for a gap

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.median, self.mean, self.spread))) or self.spread < 0:
            raise ValueError("a scale must be finite, and its spread not negative")

    @classmethod
    def fit(cls, values: Array) -> "Standardise":
        # Sums in sorted order do not depend on the order of the rows; adding 0 turns −0 into 0.
        known = np.sort(values[~np.isnan(values)]) + 0.0
        n_gaps = len(values) - len(known)
        if len(known) == 0 or known[0] == known[-1]:
            constant = float(known[0]) if len(known) else 0.0
            return cls(constant, constant, 0.0, n_gaps > 0)
        # Dividing by a power of two is exact, and keeps squares from overflowing or vanishing.
        unit = math.ldexp(0.5, math.frexp(np.abs(known).max())[1])
        median = float(np.median(known / unit))
        filled = np.append(known / unit, np.full(n_gaps, median))
        mean, spread = float(filled.mean()), float(filled.std())
        return cls(median * unit, mean * unit, spread * unit, n_gaps > 0)

    @property
    def n_features(self) -> int:
        return 1 + self.marks_gaps

    def write(self, values: Array, features: Array) -> None:
        gaps = np.isnan(values)
        if self.spread > 0:
            with np.errstate(over="ignore"):
                # The difference of two halves cannot overflow.
                halves = np.where(gaps, self.median, values) / 2 - self.mean / 2
                features[:, 0] = np.clip(halves / self.spread * 2, -FARTHEST, FARTHEST)
        if self.marks_gaps:
            features[:, 1] = gaps


@dataclass(frozen=True)
class OneHot:
    """A 1 in the feature of the row's level. A level that was not seen at fit has none."""

    slots: tuple[int, ...]  # each level's feature, or NO_FEATURE
    marks_gaps: bool  # whether a last feature is 1 for a gap

    def __post_init__(self) -> None:
        used = set(self.slots) - {NO_FEATURE}
        if used != set(range(len(used))) or not all(isinstance(s, int) for s in self.slots):
            raise ValueError("the features of a category must be numbered from 0")

    @classmethod
    def fit(cls, codes: Array, n_levels: int) -> "OneHot":
        counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=n_levels)
        commonest = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
        slots = np.where(counts > 0, len(commonest), NO_FEATURE)
        slots[np.sort(commonest)] = np.arange(len(commonest))
        return cls(tuple(slots.tolist()), bool(np.isnan(codes).any()))

    @property
    def n_features(self) -> int:
        return max(self.slots, default=NO_FEATURE) + 1 + self.marks_gaps

    def write(self, codes: Array, features: Array) -> None:
        rows = np.flatnonzero(codes >= 0)
        slots = np.array(self.slots, np.int64)[codes[rows].astype(np.int64)]
        seen = slots != NO_FEATURE
        features[rows[seen], slots[seen]] = 1
        if self.marks_gaps:
            features[:, -1] = np.isnan(codes)


@dataclass(frozen=True)
class Scaling:
    """One encoder for each column of a schema. Their features stand side by side."""

    encoders: tuple[Standardise | OneHot, ...]

    def __post_init__(self) -> None:
        if not all(isinstance(encoder, Standardise | OneHot) for encoder in self.encoders):
            raise ValueError("a scaling must hold encoders")

    @classmethod
    def fit(cls, schema: Schema, values: Array) -> "Scaling":
        encoders = (
            OneHot.fit(cells, len(column.levels))
            if isinstance(column, CategoryColumn)
            else Standardise.fit(cells)
            for column, cells in zip(schema.columns, values.T, strict=True)
        )
        return cls(tuple(encoders))

    @property
    def sources(self) -> Array:
        """For each feature, the index of the schema column that it comes from."""
        return np.repeat(np.arange(len(self.encoders)), self._widths())

    def suits(self, schema: Schema) -> bool:
        """Whether this could have been fitted with that schema: a check for a loaded model."""
        ours = [len(e.slots) if isinstance(e, OneHot) else None for e in self.encoders]
        theirs = [len(c.levels) if isinstance(c, CategoryColumn) else None for c in schema.columns]
        return ours == theirs

    def transform(self, values: Array) -> Array:
        edges = np.cumsum([0, *self._widths()])
        features = np.zeros((len(values), edges[-1]))
        for start in range(0, len(values), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            for index, encoder in enumerate(self.encoders):
                encoder.write(values[rows, index], features[rows, edges[index] : edges[index + 1]])
        return features

    def _widths(self) -> Array:
        return np.array([encoder.n_features for encoder in self.encoders], np.int64)

"""The sizes past which input is refused. Each is far above real use. See docs/limits.md."""

from dataclasses import dataclass

from representer.errors import RepresenterError, TableError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    instead: str
    error: type[RepresenterError] = RepresenterError

    def check(self, size: float, whose: str) -> None:
        if size > self.most:
            raise self.error(
                f"{whose} is past the limit of {self.most:,} {self.what}. {self.instead}"
            )


_FEWER_COLUMNS = "Keep fewer columns, or give a sparse matrix to an estimator."
_THE_IVM = "Use an import vector machine, which takes any number."

COLUMNS = Limit(100_000, "columns", _FEWER_COLUMNS, TableError)
FEATURES = Limit(20_000, "features to fit", _FEWER_COLUMNS, TableError)
LEVELS = Limit(200_000, "levels", "Group its values, or pass it to --drop.", TableError)
# Arrow needs a whole row within one block.
LINE_BYTES = Limit(2**24, "bytes in a row", "Shorten its cells, or use Parquet.", TableError)
UNPACKED_BYTES = Limit(2**31, "bytes, unpacked", "Save it as plain CSV or Parquet.", TableError)
DENSE_CELLS = Limit(2**29, "cells, zeros included", _FEWER_COLUMNS, TableError)
SHEET_CELLS = Limit(
    10**8, "cells in a sheet", "Clear any stray far cell, or save it as CSV.", TableError
)
PIECE_CELLS = Limit(
    2**29, "cells for one worker", "Save it in smaller files, or as Parquet.", TableError
)

CLASSES = Limit(1000, "classes", "Merge rare classes, or fit a quantity.")
VOTING_CLASSES = Limit(300, "classes for an SVM", "Use an import vector machine.")
POINTS = Limit(20_000, "points", "Lower max_points.")
SPLINE_POINTS = Limit(10_000, "points for a spline", "Lower max_points.")

# Distinct rows for each exact method. Their time grows as the square, or for the last the cube.
DUAL_ROWS = Limit(1_000_000, "distinct rows for a kernel SVM", _THE_IVM)
FULL_ROWS = Limit(200_000, "distinct rows for a method that visits every pair", _THE_IVM)
PATH_ROWS = Limit(10_000, "distinct rows for the exact path", 'Use a sample, or lam="auto".')
SPECTRUM_ROWS = Limit(5000, "rows for a spectrum", "Use a sample.")

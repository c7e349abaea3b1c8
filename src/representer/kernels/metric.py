"""A kernel that measures distance in its own way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from representer._compute.device import Device
from representer._compute.matrices import to_dense
from representer._types import Array, Matrix
from representer.kernels.base import Kernel


@dataclass(eq=False)
class Metric(Kernel):
    """K = kernel(xA, zA). `matrix` is A, or for a scale per column its diagonal."""

    kernel: Kernel
    matrix: Array

    __eq__, __hash__ = object.__eq__, object.__hash__  # Arrays have no one answer to ==.

    def __post_init__(self) -> None:
        if np.ndim(self.matrix) not in (1, 2) or not np.isfinite(self.matrix).all():
            raise ValueError("A metric must be a finite matrix, or the diagonal of one.")

    def embed(self, X: Matrix, origin: Array | None, dtype: DTypeLike) -> Any:
        if X.shape[1] != len(self.matrix):
            raise ValueError(f"The metric is for {len(self.matrix)} columns, not {X.shape[1]}.")
        origin = np.zeros(X.shape[1]) if origin is None else origin
        return self.kernel.embed(self.applied(to_dense(X)), self.applied(origin), dtype)

    def on_device(self, gpu: Device, X: Matrix, Z: Matrix, origin: Array | None) -> Any:
        origin = np.zeros(X.shape[1]) if origin is None else origin
        left, right, centre = (self.applied(to_dense(side)) for side in (X, Z, origin[None]))
        return self.kernel.on_device(gpu, left, right, centre[0])

    def fill(self, A: Any, B: Any, out: Array) -> None:
        self.kernel.fill(A, B, out)

    def applied(self, X: Array) -> Array:
        return X * self.matrix if np.ndim(self.matrix) == 1 else X @ self.matrix

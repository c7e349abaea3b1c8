"""Names for the array types that every layer passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Rows by columns: a NumPy array or a SciPy CSR array, which share no static type.
Matrix: TypeAlias = Any


def is_dask(data: Any) -> bool:
    return hasattr(data, "to_delayed")

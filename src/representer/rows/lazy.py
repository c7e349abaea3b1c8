"""Score a Dask collection where its chunks are."""

from collections.abc import Callable
from typing import Any

from representer._types import Array


def by_partition(method: Callable[[Any], Array], X: Any, example: Array) -> Any:
    """A lazy Dask array of `method` of each chunk of rows. `example` is like its results."""
    import dask
    import dask.array as da

    if hasattr(X, "columns"):
        parts, lengths = X.to_delayed(), X.map_partitions(len).compute()
    else:
        X = X.rechunk({1: -1})
        parts, lengths = X.to_delayed().ravel(), X.chunks[0]
    lazy, shape = dask.delayed(method), example.shape[1:]
    chunks = [
        da.from_delayed(lazy(part), (length, *shape), example.dtype)
        for part, length in zip(parts, lengths, strict=True)
        if length
    ]
    return da.concatenate(chunks or [da.from_array(example[:0])])

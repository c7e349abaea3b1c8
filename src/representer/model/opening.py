"""Choose where a table's rows will live: in memory, in a temporary file, or on a cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from representer import _memory
from representer._compute import device
from representer._types import Array, is_dask
from representer.errors import RepresenterError, TableError
from representer.model.drawing import Draw, Drawing
from representer.model.stored import Recorder
from representer.rows.cluster import ClusterStore, connected, current_client, results_of
from representer.rows.stored import closing
from representer.rows.stores import DiskStore, MemoryStore, Store
from representer.solvers.watch import report
from representer.tables import Table, read_table
from representer.tables.dataset import Dataset, Piece, can_be_reread

Read = Callable[..., Iterator[Table]]

# The most that a fit in memory was seen to take for each cell of its table, besides its caches.
_BYTES_PER_CELL = 100
SCALING_METHODS = "ivm", "spline", "anova"


@dataclass(frozen=True)
class Opening:
    target: str
    method: str
    reading: Mapping[str, Any]
    cluster: Any
    merge: bool
    n_jobs: int | None
    seed: int


@dataclass(frozen=True)
class Opened:
    """`table` is every row, unless there is a way to `store` them: then it is a sample."""

    table: Table
    store: Callable[[Recorder], Store] | None = None


@contextmanager
def opened(source: Any, how: Opening) -> Iterator[Opened]:
    if is_dask(source) and not hasattr(source, "columns"):
        raise TableError("A Dask array has no column names. Give a Dask data frame.")
    is_spread = how.cluster is not None or is_dask(source)
    dataset = Dataset.of(source, [how.target], how.reading) if can_be_reread(source) else None
    room = max(_memory.spare(), _memory.budget() // 5)  # A small table is no worse than a sample.
    fits = dataset is None or dataset.n_cells * _BYTES_PER_CELL <= room
    if fits and how.merge and not is_spread:
        yield Opened(read_table(source, [how.target], **how.reading))
        return
    if how.method not in SCALING_METHODS:
        raise RepresenterError(
            f"The method {how.method} needs every row in one machine's memory"
            f"{'' if fits else ', and this table is too large for that'}. "
            "Use ivm, spline or anova, which can stream rows and run on a cluster."
        )
    with ExitStack() as stack:
        client = current_client() if is_dask(source) else None
        if (client or how.cluster is not None) and device.current():
            raise RepresenterError("A fit can use a GPU or a cluster, but not both.")
        if how.cluster is not None:
            client = stack.enter_context(connected(how.cluster, how.n_jobs))
        dataset = dataset or Dataset.of(source, [how.target], how.reading, client)
        reader = _Reader(dataset, client, MemoryStore if fits and not is_spread else DiskStore)
        sample = reader.sample(Drawing.of(dataset, how.target, how.seed))
        yield Opened(sample, lambda recorder: stack.enter_context(closing(reader.store(recorder))))


@dataclass
class _Reader:
    """Two passes over the pieces, each where the rows are: one draws, and one records."""

    dataset: Dataset
    client: Any
    local_store: Callable[[Iterator[Array]], Store]
    lengths: list[int] = field(default_factory=list)

    def sample(self, drawing: Drawing) -> Table:
        pieces, whole = self.dataset.pieces, None
        places = zip(pieces, self.dataset.starts, strict=True)
        jobs = [
            (partial(_draw, drawing, piece.read, start), piece.inputs) for piece, start in places
        ]
        here = (job(*piece.computed_inputs()) for (job, _), piece in zip(jobs, pieces, strict=True))
        for draw, length in results_of(self.client, jobs) if self.client else here:
            whole = whole if draw is None else drawing.merged(whole, draw)
            self.lengths.append(length)
            report(f"{sum(self.lengths):,} rows")
        if whole is None:
            raise TableError(f"{self.dataset.name} has no rows of data. Check how it was saved.")
        return drawing.sample(whole)

    def store(self, recorder: Recorder) -> Store:
        pieces: Sequence[Piece] = self.dataset.pieces
        if self.client:
            jobs = [(partial(_records, recorder, piece.read), piece.inputs) for piece in pieces]
            return ClusterStore.of_jobs(self.client, jobs, self.lengths, recorder.width)
        batches = (batch for piece in pieces for batch in piece.read(*piece.computed_inputs()))
        store = self.local_store(map(recorder, batches))
        pa.default_memory_pool().release_unused()
        return store


def _draw(drawing: Drawing, read: Read, start: int, *inputs: Any) -> tuple[Draw | None, int]:
    draw, length = None, 0
    for batch in read(*inputs):
        draw, length = drawing.added(draw, batch, start + length), length + batch.n_rows
    return draw, length


def _records(recorder: Recorder, read: Read, *inputs: Any) -> Array:
    return np.concatenate([recorder(batch) for batch in read(*inputs)])

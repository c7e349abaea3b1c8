"""Write columns as CSV, TSV or Parquet."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from representer._atomic import replacing
from representer._types import Array
from representer.errors import TableError
from representer.tables._arrow import TEXT, from_numpy, from_strings, literal, matches
from representer.tables.table import printable

# Rows turned into text at a time, which bounds the memory that the text takes.
BLOCK_ROWS = 1 << 16
FORMULA = r"\s*[-+=@].*|[\t\r].*"
PLAIN_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


def write_table(path: str | os.PathLike[str], columns: Mapping[str, Array]) -> None:
    """Write the format that the name ends in, or else CSV. A failure leaves any old file whole."""
    data = pa.table([_to_arrow(np.asarray(v)) for v in columns.values()], names=list(columns))
    suffix = Path(path).suffix.lower()
    try:
        with replacing(path) as file:
            if suffix == ".parquet":
                import pyarrow.parquet as pq  # slow to import, and most tables are text

                pq.write_table(data, file)
            else:
                _write_delimited(data, file, "\t" if suffix == ".tsv" else ",")
    except BrokenPipeError:
        raise  # the reader has had enough, which is no fault of the table
    except OSError as error:
        shown = printable(os.fspath(path))
        raise TableError(f"{shown} cannot be written: {error.strerror or error}.") from None


def _to_arrow(values: Array) -> pa.Array:
    if values.dtype.kind in "biuf":
        return from_numpy(values)
    return from_strings("" if value is None else str(value) for value in values.tolist())


def _write_delimited(data: pa.Table, file: BinaryIO, separator: str) -> None:
    header = _escape(from_strings(data.column_names), separator).to_pylist()
    file.write(f"{separator.join(header)}\n".encode())
    # An empty line would not be read back as a row.
    gap = literal('""' if data.num_columns == 1 else "")
    for block in data.to_batches(BLOCK_ROWS):
        cells = [pc.coalesce(_to_text(column, separator), gap) for column in block.columns]
        rows = pc.binary_join_element_wise(*cells, literal(separator))
        all_rows = pa.LargeListArray.from_arrays(from_numpy(np.array([0, len(rows)])), rows)
        if len(rows):
            file.write(pc.binary_join(all_rows, literal("\n"))[0].as_buffer())
            file.write(b"\n")


def _to_text(column: pa.Array, separator: str) -> pa.Array:
    if column.type != TEXT:
        return column.cast(TEXT)  # a float gets the fewest digits that read back exactly
    encoded = column.dictionary_encode()
    return _escape(encoded.dictionary, separator).take(encoded.indices)


def _escape(text: pa.Array, separator: str) -> pa.Array:
    """Put an apostrophe before what a spreadsheet would run, then quotes where CSV needs them."""
    nothing, mark = literal(""), literal('"')
    is_formula = from_numpy(matches(text, FORMULA) & ~matches(text, PLAIN_NUMBER))
    text = pc.if_else(is_formula, pc.binary_join_element_wise(literal("'"), text, nothing), text)
    quoted = pc.binary_join_element_wise(mark, pc.replace_substring(text, '"', '""'), mark, nothing)
    # A semicolon separates cells in the spreadsheets of many countries.
    return pc.if_else(pc.match_substring_regex(text, f'^$|["\r\n;{separator}]'), quoted, text)

"""Recognise a source by its content, and hand it to the reader for its kind."""

import bz2
import codecs
import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from representer.errors import TableError
from representer.tables._arrow import TEXT
from representer.tables.delimited import read_delimited
from representer.tables.table import Table, printable

# A data frame has no file name to go by in messages.
FRAME_NAME = "the table"

# The letters alone could be the name of a first column.
PARQUET_SIGNATURE = rb"PAR1(?![\t\r\n -~])"
COMPRESSIONS = {rb"\x1f\x8b": gzip.decompress, rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.decompress}
# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# How the files that we cannot read begin.
OTHER_FORMATS = {
    rb"PK\x03\x04": "an Excel or ODS workbook, or a zip archive",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb"(?i)(%[^\n]*\n|\s)*@relation\s": "an ARFF file",
    rb"[-+.\d]+( \d+:\S+)+ *\r?\n": "a LIBSVM file",
    rb'\s*(\[\s*)?\{\s*"': "a JSON file",
    rb"(?i)\s*<(\?xml|!doctype|html)": "an XML or HTML file",
    # A NUL among lines that have no other control character is a fault in a text file.
    rb"(?s)%PDF-|(?=.*\x00)([^\r\n]*\Z|.*[\x01-\x08\x0e-\x1f])": "a binary file",
}
# Room for the long comments that open some ARFF files.
SIGNATURE_BYTES = 1 << 16


def stream_table(source: Any, expected: Sequence[str] = (), **options: Any) -> Iterator[Table]:
    yield read_table(source, expected, scoring=True, **options)


def read_table(
    source: Any, expected: Sequence[str] = (), scoring: bool = False, **options: Any
) -> Table:
    """Read a path (delimited text or Parquet), or a pandas, Polars or Arrow table.

    `expected` holds names that the caller will look up: in text, a line with all of them is the
    header. With `scoring`, rows that could teach nothing are kept, since each needs its output.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source).expanduser(), expected, scoring)
    else:
        table = _from_arrow(FRAME_NAME, _frame_to_arrow(source))
    if table.n_rows == 0 or not table.columns:
        raise TableError(f"{table.name} has no rows of data. Check how it was saved.")
    return table


def _read_file(path: Path, expected: Sequence[str], scoring: bool) -> Table:
    name = printable(path.name or str(path))
    content = _decompress(name, _read_bytes(path))
    if re.match(PARQUET_SIGNATURE, content):
        return _read_parquet(name, content)
    encoding = _wide_encoding(content)
    if encoding is None:
        _refuse_other_formats(name, content[:SIGNATURE_BYTES])
    return read_delimited(name, _to_utf8(name, content, encoding), expected, scoring)


def _read_bytes(path: Path) -> bytes:
    shown = printable(str(path))
    if path.is_dir():
        raise TableError(f"{shown} is a folder. Name a CSV or Parquet file.")
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise TableError(f"{shown}: no such file. Check the path.") from None
    except OSError as error:
        raise TableError(f"{shown} cannot be read: {error.strerror}.") from None


def _decompress(name: str, content: bytes) -> bytes:
    for signature, decompress in COMPRESSIONS.items():
        if re.match(signature, content):
            try:
                return decompress(content)
            except (OSError, EOFError, ValueError, zlib.error):
                raise _damaged(name, "compressed") from None
    return content


def _read_parquet(name: str, content: bytes) -> Table:
    import pyarrow.parquet as pq  # slow to import, and most tables are text

    try:
        data = pq.ParquetFile(pa.BufferReader(content)).read()
        data.validate(full=True)
        # pandas saves an unnamed index as a column, which the frame itself does not have.
        index = [column for column in data.column_names if column.startswith("__index_level_")]
    except (pa.ArrowException, OSError, UnicodeError):
        raise _damaged(name, "Parquet") from None
    return _from_arrow(name, data.drop_columns(index))


def _damaged(name: str, kind: str) -> TableError:
    return TableError(f"{name}: this {kind} file is damaged or cut short. Copy or save it again.")


def _to_utf8(name: str, content: bytes, wide: str | None) -> bytes:
    content = content.removeprefix(codecs.BOM_UTF8)
    if not wide and content.isascii():
        return content
    for encoding in [wide] if wide else ["utf-8", "cp1252"]:
        try:
            return content.decode(encoding).encode()
        except UnicodeError:
            continue
    raise TableError(
        f"{name} is a binary file, or text in an unknown encoding. Save it as CSV in UTF-8."
    )


def _wide_encoding(content: bytes) -> str | None:
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero beside each Latin letter.
    if re.match(rb"([\t-~]\x00){4}", content):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(\x00[\t-~]){4}", content) else None


def _refuse_other_formats(name: str, start: bytes) -> None:
    for signature, kind in OTHER_FORMATS.items():
        if re.match(signature, start):
            raise TableError(f"{name} is {kind}, which cannot be read. Save it as CSV or Parquet.")


def _frame_to_arrow(frame: Any) -> pa.Table:
    pandas = sys.modules.get("pandas")  # whoever holds a pandas frame has imported pandas
    if pandas and isinstance(frame, pandas.DataFrame):
        columns = [_series_to_arrow(series) for _, series in frame.items()]
        return pa.table(columns, names=[str(name) for name in frame.columns])
    try:
        return pa.RecordBatchReader.from_stream(frame).read_all()
    except (TypeError, pa.ArrowException):
        raise TableError(
            f"A {type(frame).__name__} cannot be read as a table. "
            "Pass a path, or a pandas, Polars or Arrow table."
        ) from None


def _series_to_arrow(series: Any) -> pa.Array:
    with suppress(pa.ArrowException, TypeError, OverflowError):
        array = pa.array(series, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return array
    # Mixed types, and pandas' own such as intervals, are read as they would be from a CSV file.
    cells = zip(series, series.isna(), strict=True)
    return pa.array([None if gap else str(cell) for cell, gap in cells], TEXT)


def _from_arrow(name: str, data: pa.Table) -> Table:
    plain = pa.table([_plain(column) for column in data.columns], names=data.column_names)
    return Table(name, plain, np.arange(1, data.num_rows + 1))


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo the storage formats that say nothing about what the cells mean."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        values = TEXT if pa.types.is_string_view(kind.value_type) else kind.value_type
        with suppress(pa.ArrowNotImplementedError):  # refused later, if the column is used
            return _plain(column.cast(pa.dictionary(kind.index_type, values)).cast(values))
    if pa.types.is_string(kind) or pa.types.is_string_view(kind):
        return column.cast(TEXT)
    return column

"""Read tables whose columns have types of their own: Parquet, SAS and DataFrames."""

import hashlib
import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxreport.data.cells import TEXT, Column, Floats, Texts, as_array, clean
from pmxreport.data.request import Request
from pmxreport.data.table import Table
from pmxreport.faults import Refusal


def read_parquet(content: bytes, request: Request) -> Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    request.limit(file.metadata.num_rows)
    names = file.schema_arrow.names
    return _table(
        names, lambda i: file.read([names[i]]).column(0).combine_chunks(), file.metadata.num_rows, request
    )


def read_sas(content: bytes, request: Request, transport: bool) -> Table:
    """With pyreadstat, since pandas reads the zeros of a transport file as 5.4e-79."""
    import pyreadstat

    if transport and content.count(b"HEADER RECORD*******MEMB") > 1:
        raise Refusal(f"{request.name}: it holds several data sets. Export the one that you need alone.")
    if transport and len(content) % 80:
        raise Refusal(f"{request.name}: it ends in the middle of a record. Copy or export it again.")
    read: Any = pyreadstat.read_xport if transport else pyreadstat.read_sas7bdat
    try:
        names = read(io.BytesIO(content), metadataonly=True)[1].column_names
        wanted = [names[i] for i in request.positions(names)] or names[:1]
        frame, _ = read(io.BytesIO(content), usecols=wanted, disable_datetime_conversion=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise Refusal(
            f"{request.name}: it cannot be read as a SAS file ({error}). Export it again."
        ) from None
    return replace(read_frame(frame, request), header=names)


def read_frame(frame: Any, request: Request) -> Table:
    """An index that has a name counts as a column."""
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)

    def column(position: int) -> Any:
        series = frame.iloc[:, position]
        with suppress(pa.ArrowException, OverflowError):
            array = pa.chunked_array([pa.array(series)]).combine_chunks()
            kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
            if not isinstance(kind, pa.BaseExtensionType):
                return array
        # Numbers among text, or a type of pandas' own, such as the intervals of pandas.cut.
        return pa.array(series.astype(object).map(str, na_action="ignore"), TEXT)

    return _table(frame.columns, column, len(frame), request)


def frame_digest(frame: Any) -> str:
    """A SHA-256 of a DataFrame's names and values, which the same records give on any machine."""
    from pandas.util import hash_pandas_object

    values = frame.astype(dict.fromkeys(frame.select_dtypes(object, exclude="str"), str))
    rows = hash_pandas_object(values, index=any(frame.index.names)).to_numpy().astype("<u8")
    return hashlib.sha256(repr(list(frame.columns)).encode() + rows.tobytes()).hexdigest()


def _table(names: Iterable[Any], column: Callable[[int], Any], records: int, request: Request) -> Table:
    header = request.header([clean(str(name)) for name in names], 0)
    rows, where = np.arange(1, records + 1), f"{request.name}, row"
    return request.table(
        header, {i: Column(_cells(column(i)), rows, where) for i in request.positions(header)}, records
    )


def _cells(array: Any) -> Floats | Texts:
    """Floats where they lose nothing, and else the text that a CSV file would hold."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_float64(array.type) or pa.types.is_boolean(array.type):
        return as_array(array.cast(pa.float64()))
    if pa.types.is_timestamp(array.type):  # a date is its day alone, as a filter would write it
        array = pc.replace_substring_regex(array.cast(TEXT), r"( 00:00:00)?(\.0+)?$", "")
    elif pa.types.is_nested(array.type) or pa.types.is_duration(array.type):  # whose unit a number would lose
        array = pa.array([None if item is None else str(item) for item in array.to_pylist()], TEXT)
    return array.cast(TEXT).fill_null("")

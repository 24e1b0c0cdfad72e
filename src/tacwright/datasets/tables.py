"""Parquet files whose rows are flat dataclasses."""

import itertools
import typing
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

T = TypeVar("T")

_ROWS = 4096
_TYPES: dict[object, pa.DataType] = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    tuple[str, ...]: pa.list_(pa.string()),
}


def write_rows(path: Path, kind: type[T], rows: Iterable[T]) -> int:
    """Returns their number. The file appears whole or not at all."""
    types = typing.get_type_hints(kind)
    schema = pa.schema([(name, _TYPES[types[name]]) for name in _names(kind)])
    staging, count, rest = path.with_name(f".{path.name}.part"), 0, iter(rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(staging, schema, compression="zstd") as writer:
        while batch := list(itertools.islice(rest, _ROWS)):
            columns = {name: [getattr(row, name) for row in batch] for name in schema.names}
            writer.write_table(pa.table(columns, schema=schema))
            count += len(batch)
    staging.replace(path)
    return count


def read_rows(path: Path, kind: type[T]) -> Iterator[T]:
    """For files that Tacwright wrote. A field that is newer than the file takes its default."""
    with pq.ParquetFile(path) as file:
        columns = [name for name in _names(kind) if name in file.schema_arrow.names]
        for batch in file.iter_batches(_ROWS, columns=columns):
            for row in batch.to_pylist():
                yield kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in row.items()})


def _names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]

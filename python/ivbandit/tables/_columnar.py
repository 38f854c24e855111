"""Parquet and Feather files, and folders of Parquet files."""

import dataclasses
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ivbandit.tables import _cells, _frames
from ivbandit.tables._cells import Cells
from ivbandit.tables._source import TYPED_ROWS, Chunk, Source

Batches = Callable[[list[str]], Iterator[pa.RecordBatch]]  # Takes the names of some columns.


def open_parquet(path: Path) -> Source:
    from pyarrow import parquet

    def opened() -> Any:
        return parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        with opened() as file:
            yield from file.iter_batches(TYPED_ROWS, columns=names, use_threads=False)

    with opened() as file:
        return _source(file.schema_arrow, batches, file.metadata.num_rows)


def open_dataset(path: Path, kind: str) -> Source:
    """In a folder, a name such as week=3 gives a column to the files below it."""
    from pyarrow import dataset

    found = dataset.dataset(path, format=kind, partitioning="hive")
    if not found.files:
        raise ValueError("the folder has no Parquet files")
    schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        for part in found.get_fragments():
            yield from part.to_batches(
                schema, names, batch_size=TYPED_ROWS, batch_readahead=1, use_threads=False
            )

    return _source(schema, batches, None)


def _source(schema: pa.Schema, batches: Batches, rows: int | None) -> Source:
    # Arrow has no periods or bins, and Parquet forgets categories of numbers. pandas notes them.
    noted = {
        column["field_name"]: column["pandas_type"] == "categorical"
        for column in (schema.pandas_metadata or {}).get("columns", ())
        if column["pandas_type"] == "categorical"
        or column["numpy_type"].startswith(("period", "interval"))
    }

    def cells_of(name: str, batch: pa.RecordBatch) -> Cells:
        if name not in noted:
            return _cells.of_arrow(name, batch[name])
        if noted[name] and not pa.types.is_nested(batch[name].type):
            return dataclasses.replace(_cells.of_arrow(name, batch[name]), declared=True)
        alone = pa.table({name: batch[name]}, metadata=schema.metadata).to_pandas()
        return _frames.cells_of(name, alone.reset_index()[name])

    def read(positions: list[int], labels: Collection[int]) -> Iterator[Chunk]:
        names, first = [schema.names[at] for at in positions], 1
        for batch in batches(names):
            yield Chunk(first + np.arange(len(batch)), [cells_of(name, batch) for name in names])
            first += len(batch)

    numeric = {
        at
        for at, field in enumerate(schema)
        if _cells.is_numeric(field.type) and field.name not in noted
    }
    return Source(schema.names, read, rows, numeric)

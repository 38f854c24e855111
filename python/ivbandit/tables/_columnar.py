"""Parquet and Feather files, and folders of Parquet files."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ivbandit.tables import _cells, _frames
from ivbandit.tables._cells import Cells
from ivbandit.tables._source import TYPED_ROWS, Chunk, Source

Batches = Callable[[list[str]], Iterator[pa.RecordBatch]]  # Takes the names of some columns.

_TASK_ROWS = 1 << 16  # A task on a worker costs about as much as reading so many rows.
_VERSIONED = {
    "_delta_log": "a Delta table; read it by deltalake.DeltaTable(path).to_pyarrow_table()",
    "metadata/*.metadata.json": "an Iceberg table; read it with pyiceberg",
    ".hoodie": "a Hudi table; read it with the package hudi",
}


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

    _refuse_versioned(path.resolve())
    found = dataset.dataset(path.resolve(), format=kind, partitioning="hive")
    if not found.files:
        raise ValueError("the folder has no Parquet files")
    # A folder's name is text, as in a CSV file. Arrow would take both 007 and 7 for the number 7.
    stored = next(found.get_fragments()).physical_schema
    if keys := [each for each in found.schema if each.name not in stored.names]:
        inferred = found.partitioning.schema
        as_text = pa.schema(
            each.with_type(pa.string()) if each in keys else each for each in inferred
        )
        found = dataset.dataset(
            path.resolve(), format=kind, partitioning=dataset.partitioning(as_text, flavor="hive")
        )
    files = list(found.get_fragments())
    schemas = [found.schema, *(file.physical_schema for file in files)]
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise ValueError(f"its files disagree on the type of a column ({error})") from None
    whole = _source(schema, partial(_batches_of, files, schema), None)
    if not path.is_dir():
        return whole
    starts = np.cumsum([0, *(file.metadata.num_rows for file in files)]).tolist()
    parts = [
        _source(schema, partial(_batches_of, files[a:b], schema), starts[b] - starts[a], starts[a])
        for a, b in itertools.pairwise(_cuts(starts))
    ]
    return dataclasses.replace(whole, rows=starts[-1], parts=parts)


def _refuse_versioned(path: Path) -> None:
    """Such a table keeps the files of its old versions, and only its log says which are live."""
    for folder in (path, *path.parents) if path.is_dir() else ():
        for pattern, kind in _VERSIONED.items():
            if next(folder.glob(pattern), None):
                raise ValueError(f"it may hold deleted rows, as it is {kind} and pass the result")
        if "=" not in folder.name and folder.name != "data":
            return


def _cuts(starts: list[int]) -> list[int]:
    """The files with which parts begin, and their number. `starts` has the rows before each.

    Small parts waste time on tasks, and large ones on waiting for the last. The root balances them.
    """
    least, cuts = max(math.isqrt(starts[-1] * _TASK_ROWS), _TASK_ROWS), [0]
    for at, start in enumerate(starts):
        if start - starts[cuts[-1]] >= least and starts[-1] - start >= _TASK_ROWS:
            cuts.append(at)
    return [*cuts, len(starts) - 1]


def _batches_of(files: list[Any], schema: pa.Schema, names: list[str]) -> Iterator[pa.RecordBatch]:
    for file in files:
        yield from file.to_batches(
            schema, names, batch_size=TYPED_ROWS, batch_readahead=1, use_threads=False
        )


def _source(schema: pa.Schema, batches: Batches, rows: int | None, before: int = 0) -> Source:
    noted = _noted(schema)
    numeric = {
        at
        for at, field in enumerate(schema)
        if _cells.is_numeric(field.type) and field.name not in noted
    }
    return Source(schema.names, partial(_chunks, schema, batches, before), rows, numeric)


def _noted(schema: pa.Schema) -> dict[str, bool]:
    # Arrow has no periods or bins, and Parquet forgets categories of numbers. pandas notes them.
    return {
        column["field_name"]: column["pandas_type"] == "categorical"
        for column in (schema.pandas_metadata or {}).get("columns", ())
        if column["pandas_type"] == "categorical"
        or column["numpy_type"].startswith(("period", "interval"))
    }


def _chunks(
    schema: pa.Schema, batches: Batches, before: int, positions: list[int], labels: Collection[int]
) -> Iterator[Chunk]:
    noted = _noted(schema)

    def cells_of(name: str, batch: pa.RecordBatch) -> Cells:
        if name not in noted:
            return _cells.of_arrow(name, batch[name])
        if noted[name] and not pa.types.is_nested(batch[name].type):
            return dataclasses.replace(_cells.of_arrow(name, batch[name]), declared=True)
        alone = pa.table({name: batch[name]}, metadata=schema.metadata).to_pandas()
        return _frames.cells_of(name, alone.reset_index()[name])

    names, first = [schema.names[at] for at in positions], before + 1
    for batch in batches(names):
        yield Chunk(first + np.arange(len(batch)), [cells_of(name, batch) for name in names])
        first += len(batch)

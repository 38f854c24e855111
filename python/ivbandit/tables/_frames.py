"""Data frames: pandas, Polars, Arrow, and dictionaries of columns."""

import sys
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ivbandit.tables import _cells
from ivbandit.tables._cells import Cells
from ivbandit.tables._source import TYPED_ROWS, Chunk, Source


def open_frame(frame: Any) -> Source:
    """Only the columns that are read get converted, so the others can hold anything."""
    if _is(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    if _is(frame, "polars", "DataFrame"):
        frame = {series.name: series for series in frame}
    elif _is(frame, "pandas", "DataFrame"):
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        columns = [(name, frame.index.get_level_values(name).to_series()) for name in levels]
        return _of_columns([*frame.items(), *columns], len(frame))
    elif hasattr(frame, "__arrow_c_stream__"):
        table = pa.table(frame)
        return _of_columns(list(zip(table.column_names, table.columns, strict=True)), len(table))
    if not isinstance(frame, Mapping):
        raise TypeError(f"the log must be a path or a data frame, got {type(frame).__name__}")
    sizes = {len(column) for column in frame.values()}
    if len(sizes) > 1:
        raise ValueError(f"the columns differ in length, from {min(sizes)} to {max(sizes)}")
    return _of_columns(list(frame.items()), max(sizes, default=0))


def cells_of(name: str, column: Any) -> Cells:
    if _is(column, "pandas", "Series"):
        return _of_pandas(name, column)
    if _is(column, "polars", "Series"):
        column = column.to_arrow()
    elif isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biufMm":
        column = pa.array(column.astype(column.dtype.newbyteorder("="), copy=False))
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _cells.of_arrow(name, column)
    return _cells.of_values(name, list(column))


def _is(thing: Any, package: str, kind: str) -> bool:
    return package in sys.modules and isinstance(thing, getattr(sys.modules[package], kind))


def _of_columns(columns: list[tuple[Any, Any]], rows: int) -> Source:
    names = [str(name) for name, _ in columns]

    def read(positions: list[int], labels: Collection[int]) -> Iterator[Chunk]:
        slicers = [getattr(columns[at][1], "iloc", columns[at][1]) for at in positions]
        for start in range(0, rows, TYPED_ROWS):
            stop = min(start + TYPED_ROWS, rows)
            parts = zip(positions, slicers, strict=True)
            cells = [cells_of(names[at], column[start:stop]) for at, column in parts]
            yield Chunk(np.arange(start, stop) + 1, cells)

    numeric = {at for at, (_, column) in enumerate(columns) if _is_numeric(column)}
    return Source(names, read, rows, numeric)


def _is_numeric(column: Any) -> bool:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _cells.is_numeric(column.type)
    if _is(column, "polars", "Series"):
        return bool(column.dtype.is_numeric())
    return getattr(getattr(column, "dtype", None), "kind", "O") in "biuf"


def _of_pandas(name: str, series: Any) -> Cells:
    pd = sys.modules["pandas"]
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.CategoricalDtype | pd.PeriodDtype | pd.IntervalDtype):
        coded = series.astype("category").cat
        codes = coded.codes.to_numpy()
        levels = _cells.of_values(name, coded.categories.tolist())
        return levels.categories(pa.array(codes, mask=codes < 0))
    if series.dtype == object:
        return _cells.of_values(name, series.to_numpy(na_value=None).tolist())
    return _cells.of_arrow(name, pa.array(series, from_pandas=True))
